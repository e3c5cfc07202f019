#include "capture/kernel/kfunc.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <tracefs.h>
#include <unistd.h>

#include "capture/kernel/claim.h"
#include "capture/kernel/ftrace.h"
#include "capture/kernel/kallsyms.h"
#include "capture/kernel/kfunc_nest.h"
#include "capture/kernel/kprobe.h"
#include "capture/kernel/merge.h"
#include "core/base/diag.h"

/* The kernel takes some milliseconds to remove each. */
enum { RETURN_PROBES_MAX = 64 };

enum { FLAGS_OF_INTERRUPTS = 0x08 | 0x40 }; /* Hard and non-maskable. */
#define FIRST_PID_NAMESPACE 0xEFFFFFFCU

/* How every record starts. */
struct record_head {
	uint16_t type;
	uint8_t flags, preempt_count;
	int32_t tid;
};

/* How to read one type of record. */
struct form {
	enum { FORM_ENTRY, FORM_RETURN, FORM_GRAPH_ENTRY, FORM_GRAPH_EXIT } kind;
	struct tep_format_field *address, *context; /* The context is the caller or the depth. */
	struct kfunc *function;                     /* Of a return probe. */
};

static struct tep_handle *formats;
static struct map forms; /* By type. */
static struct buf new_tids;

static void form_add(const char *group, const char *name, struct form form)
{
	int size = 0;
	char *text = tracefs_event_file_read(NULL, group, name, "format", &size);
	struct tep_event *event = NULL;
	bool is_entry = form.kind == FORM_ENTRY;

	if (text && tep_parse_format(formats, &event, text, size, group) == 0) {
		form.address = tep_find_field(event, is_entry ? "ip" : "func");
		form.context = tep_find_field(event, is_entry ? "parent_ip" : "depth");
	}
	free(text);
	if (!event || (!form.function && !(form.address && form.context)))
		diag_fail("kfunc: can't read the format of %s:%s; try -e kprobe", group, name);
	map_put(&forms, event->id, xmemdup(&form, sizeof form));
}

static uint64_t field_value(struct tep_format_field *field, const void *record)
{
	unsigned long long value = 0;

	tep_read_number_field(field, record, &value);
	return value;
}

/* Whether it was still in strata's own code, ahead of the command's exec. `task` may be NULL. */
static bool was_launching(const struct task *task, uint64_t time_ns)
{
	return task && task->birth.is_launching &&
	       (task->syscall.policy != POLICY_EXEC || time_ns < task->syscall.entry_ns);
}

static void record_take(const struct ftrace_record *record)
{
	struct record_head head;

	memcpy(&head, record->bytes, sizeof head);

	const struct form *form = map_get(&forms, head.type);
	struct passage passage = {
		.thread = form ? merge_thread_at(head.tid, record->time_ns) : NULL,
		.time_ns = record->time_ns,
		.is_in_interrupt = head.flags & FLAGS_OF_INTERRUPTS,
	};

	if (!passage.thread || was_launching(merge_task_of(passage.thread), record->time_ns))
		return;
	if (form->kind == FORM_RETURN) {
		passage.function = form->function;
		nest_return(&passage);
		return;
	}

	uint64_t context = field_value(form->context, record->bytes);

	passage.function = kfunc_at(field_value(form->address, record->bytes));
	if (form->kind == FORM_ENTRY)
		nest_enter_from(&passage, kfunc_at(context));
	else if (form->kind == FORM_GRAPH_ENTRY)
		nest_enter_at_depth(&passage, (int)context);
	else
		nest_leave_at_depth(&passage, (int)context);
}

static void take(void)
{
	const struct ftrace_record *record = ftrace_peek();

	if (record->follows_loss) {
		nest_abandon_all(0);
		merge_lose(record->lost, "the kernel's buffer of functions was full");
	}
	record_take(record);
	ftrace_consume();
}

static uint64_t next_ns(void)
{
	const struct ftrace_record *record = ftrace_peek();

	return record ? record->time_ns : FOREVER;
}

static void set_or_warn(const char *file, const char *text)
{
	int error = ftrace_write(file, text);

	if (error)
		diag_warn("kernel functions may be missing: can't set %s: %s", file,
			  strerror(error));
}

static void start(void)
{
	ftrace_open();
	if (tracer.options->is_system_wide) {
		buf_printf(&new_tids, "%d\n", getpid());
		/*
		 * Before Linux 5.7 there is no such file, and merge_thread_at leaves the keeper
		 * out.
		 */
		ftrace_write("set_ftrace_notrace_pid", buf_string(&new_tids));
		new_tids.size = 0;
	} else if (tracer.options->follow) {
		/* Not before now, or the keeper would have inherited the front's entry in the
		 * filter. */
		set_or_warn("options/function-fork", "1");
		set_or_warn("options/event-fork", "1");
	}
	set_or_warn("tracing_on", "1");
}

static void task_shown(struct task *task, enum attach_cause cause)
{
	if (cause != ATTACH_BORN && !tracer.options->is_system_wide)
		buf_printf(&new_tids, "%d\n", task->tid);
}

/* A change of the filters is slow, so threads are added together, before the first goes on. */
static void refresh(void)
{
	if (new_tids.size) {
		set_or_warn("set_event_pid", buf_string(&new_tids));
		set_or_warn("set_ftrace_pid", buf_string(&new_tids));
		new_tids.size = 0;
	}
	ftrace_refresh();
}

static bool return_probe_add(struct kfunc *function)
{
	char *event = kprobe_define_return(function->name);

	if (!event) {
		diag_warn("the kernel won't probe the return of %s, so only its entries are shown",
			  function->name);
		return false;
	}

	char *file = xasprintf("events/%s/%s/enable", claim_name("kfunc"), event);

	form_add(claim_name("kfunc"), event, (struct form){ FORM_RETURN, .function = function });
	ftrace_set(file, "1");
	free(file);
	free(event);
	return function->has_return_probe = true;
}

/* Returns whether any function has one. */
static bool return_probes_add(const struct selection *selection)
{
	bool has_any = false;

	if (!kprobes_are_offered()) {
		diag_warn("kernel functions are shown by their entries alone: this kernel has no "
			  "kprobes, nor function_graph for a private buffer");
	} else if (selection->functions.count > RETURN_PROBES_MAX) {
		diag_warn(
			"kernel functions are shown by their entries alone; select at most %d, not "
			"%zu, or use Linux 6.10 or later",
			RETURN_PROBES_MAX, selection->functions.count);
	} else {
		VEC_FOR_EACH (function, &selection->functions)
			has_any |= return_probe_add(*function);
	}
	return has_any;
}

static void tracer_choose(struct selection *selection)
{
	if (ftrace_offers("function_graph")) {
		form_add("ftrace", "funcgraph_entry", (struct form){ .kind = FORM_GRAPH_ENTRY });
		form_add("ftrace", "funcgraph_exit", (struct form){ .kind = FORM_GRAPH_EXIT });
		ftrace_set("current_tracer", "function_graph");
		return;
	}
	form_add("ftrace", "function", (struct form){ .kind = FORM_ENTRY });
	if (return_probes_add(selection))
		diag_warn("only the selected kernel functions are timed, not what they call: this "
			  "kernel has no function_graph for a private buffer (Linux 6.10 has)");
	else
		ftrace_set("set_ftrace_filter", buf_string(&selection->lines));
	ftrace_set("current_tracer", "function");
}

static void check_surroundings(void)
{
	struct stat namespace;
	bool is_enabled = true;
	FILE *setting = fopen("/proc/sys/kernel/ftrace_enabled", "re");

	if (setting) {
		is_enabled = fgetc(setting) != '0';
		fclose(setting);
	}
	if (!is_enabled)
		diag_fail("kfunc: function tracing is off; set the sysctl kernel.ftrace_enabled to "
			  "1");
	if (stat("/proc/self/ns/pid", &namespace) == 0 && namespace.st_ino != FIRST_PID_NAMESPACE)
		diag_fail("kfunc: the kernel's function tracer knows only the host's pids; run "
			  "strata outside this pid namespace, or use -e kprobe");
	if (!kallsyms_are_shown())
		diag_fail("kfunc: the kernel hides its functions' addresses; set the sysctl "
			  "kernel.kptr_restrict to 1");
}

/* An empty filter would let every thread through, so the front, which only waits, stays in it. */
static void filters_start(void)
{
	char *pid = xasprintf("%d\n", getpid());

	ftrace_set("set_ftrace_pid", pid);
	ftrace_set("set_event_pid", pid);
	free(pid);
}

void kfunc_enable(struct nameset *set, const struct trace_options *trace)
{
	static const struct kernel_source source = {
		.start = start,
		.task_shown = task_shown,
		.refresh = refresh,
		.next_ns = next_ns,
		.take = take,
		.stop = ftrace_close,
	};
	struct selection *selection = kfuncs_select(set);

	nameset_report_unmatched(set, "kernel function", "see --list=kfunc");
	if (!selection->functions.count && diag_has_spoken())
		exit(EXIT_FAILURE);
	if (!selection->functions.count)
		return;
	check_surroundings();
	formats = tep_alloc();
	ftrace_create();
	if (!trace->is_system_wide)
		filters_start();
	tracer_choose(selection);
	merge_add(&source);
}

void kfunc_list(struct nameset *set, void (*visit)(const char *name, void *context), void *context)
{
	const struct selection *selection = kfuncs_select(set);

	VEC_FOR_EACH (function, &selection->functions)
		visit((*function)->name, context);
}
