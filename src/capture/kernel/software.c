#include "capture/kernel/software.h"

#include <errno.h>

#include "capture/kernel/merge.h"
#include "capture/kernel/point.h"
#include "core/base/diag.h"

static struct software {
	struct point point;
	const char *name;
	uint64_t config;
	bool is_fault;
} events[] = {
	{ .name = "software:page-faults", PERF_COUNT_SW_PAGE_FAULTS, true },
	{ .name = "software:minor-faults", PERF_COUNT_SW_PAGE_FAULTS_MIN, true },
	{ .name = "software:major-faults", PERF_COUNT_SW_PAGE_FAULTS_MAJ, true },
	{ .name = "software:context-switches", PERF_COUNT_SW_CONTEXT_SWITCHES, false },
	{ .name = "software:cpu-migrations", PERF_COUNT_SW_CPU_MIGRATIONS, false },
};

static bool is_selected(struct nameset *set, const struct software *event)
{
	return nameset_match(
		set, &(struct candidate){ event->name, strchr(event->name, ':') + 1, "", true });
}

static void take(struct perf_counter *counter, const struct perf_sample *sample)
{
	struct task *task = task_find(sample->tid);

	if (task && task->kernel.yielded_ns &&
	    counter->attr.config == PERF_COUNT_SW_CONTEXT_SWITCHES) {
		task->kernel.yielded_ns = 0;
		return;
	}

	struct thread *thread = merge_thread_at(sample->tid, sample->time_ns);
	struct call *call = thread ? point_call((struct point *)counter, sample) : NULL;

	if (!call)
		return;
	call->regs[0] = sample->address;
	call->regs[1] = sample->cpu;
	point_pass(thread, call, sample->time_ns);
}

/* Without privilege, the faults that the program takes in its own code can still be had. */
static void counter_check(struct perf_counter *counter, const struct software *event)
{
	static bool has_warned;
	int error = perf_check(counter);

	if (error == EACCES && event->is_fault) {
		error = perf_check_without_kernel(counter);
		if (!error && !has_warned)
			diag_warn("page faults within system calls are left out; to see them, %s",
				  perf_remedy(EACCES));
		has_warned = true;
	}
	if (error)
		diag_fail("can't trace %s: %s; %s", event->name, strerror(error),
			  perf_remedy(error));
}

size_t software_select(struct nameset *set)
{
	size_t count = 0;

	for (struct software *event = events; event < events + ARRAY_LENGTH(events); event++) {
		if (!is_selected(set, event))
			continue;
		event->point.counter = (struct perf_counter){
			.attr = { .type = PERF_TYPE_SOFTWARE,
				  .config = event->config,
				  .sample_type = PERF_SAMPLE_ADDR },
			.take = take,
		};
		counter_check(&event->point.counter, event);
		point_add(&event->point, event->name,
			  event->is_fault ? "func event(address: addr = $0, ip: addr = $ip)"
					  : "func event(cpu: u32 = $1)");
		count++;
	}
	return count;
}

bool software_counts_switches(void)
{
	for (size_t i = 0; i < ARRAY_LENGTH(events); i++)
		if (events[i].config == PERF_COUNT_SW_CONTEXT_SWITCHES && events[i].point.symbol)
			return true;
	return false;
}

void software_list(struct nameset *set, kernel_lister *add, void *context)
{
	for (size_t i = 0; i < ARRAY_LENGTH(events); i++)
		if (is_selected(set, &events[i]))
			add(context, events[i].name,
			    events[i].is_fault ? "void * address, void * ip" : "u32 cpu");
}
