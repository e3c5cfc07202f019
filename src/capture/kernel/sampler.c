/*
 * A timer in the kernel copies the thread's registers and the top of its stack, so the thread gets
 * no signal and makes no stop. The copy is unwound later, when the process may have other code or
 * be gone. So each process has an unwinder that follows the kernel's own records of mappings, forks
 * and execs, which come in order with the samples.
 */
#include "capture/kernel/sampler.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/sysmacros.h>

#include "capture/kernel/kallsyms.h"
#include "capture/kernel/merge.h"
#include "capture/kernel/perf.h"
#include "capture/kernel/sample_stack.h"
#include "capture/kernel/user_regs.h"
#include "core/base/diag.h"
#include "core/base/intern.h"
#include "core/base/path.h"
#include "core/event/stack.h"
#include "core/stream/stream.h"

enum { STACK_COPY_SIZE = 32 << 10 };

struct mmap_record {
	struct perf_event_header header;
	int32_t pid, tid;
	uint64_t start, size, offset;
	uint32_t major, minor;
	uint64_t inode, generation;
	uint32_t protection, flags;
	char path[];
};

struct comm_record {
	struct perf_event_header header;
	int32_t pid, tid;
};

/* Of a birth or an exit. */
struct task_record {
	struct perf_event_header header;
	int32_t pid, parent_pid, tid, parent_tid;
};

static struct map unwinders; /* By pid. */
static bool wants_lines;

/* Starts the process over, with the code that `parent` has, if that is not NULL. */
static struct unwinder *unwinder_renew(pid_t pid, const struct unwinder *parent)
{
	struct unwinder *unwinder = unwinder_new_for_past(parent, wants_lines);

	unwinder_free(map_get(&unwinders, pid));
	map_put(&unwinders, pid, unwinder);
	return unwinder;
}

static struct unwinder *unwinder_of(pid_t pid)
{
	struct unwinder *unwinder = map_get(&unwinders, pid);

	return unwinder ? unwinder : unwinder_renew(pid, NULL);
}

static void mapping_note(const struct mmap_record *record)
{
	struct mapping mapping = {
		.start = record->start,
		.end = record->start + record->size,
		.offset = record->inode ? record->offset : 0,
		.device = makedev(record->major, record->minor),
		.inode = record->inode,
		.is_executable = true,
		.is_shared = record->flags & MAP_SHARED,
		.path = xstrdup(strcmp(record->path, "//anon") ? record->path : ""),
	};

	mapping_drop_deleted_mark(&mapping, (pid_t)record->pid);
	unwinder_note_mapping(unwinder_of(record->pid), &mapping);
	free(mapping.path);
}

static void record_note(const struct perf_event_header *record)
{
	const struct task_record *task = (const void *)record;

	switch (record->type) {
	case PERF_RECORD_MMAP2:
		mapping_note((const void *)record);
		break;
	case PERF_RECORD_COMM:
		if (record->misc & PERF_RECORD_MISC_COMM_EXEC)
			unwinder_renew(((const struct comm_record *)record)->pid, NULL);
		break;
	case PERF_RECORD_FORK:
		if (task->pid != task->parent_pid)
			unwinder_renew(task->pid, map_get(&unwinders, task->parent_pid));
		break;
	case PERF_RECORD_EXIT:
		if (task->pid == task->tid)
			unwinder_free(map_remove(&unwinders, task->pid));
		break;
	case PERF_RECORD_THROTTLE:
		merge_lose(0, "samples came faster than kernel.perf_event_max_sample_rate");
		break;
	case PERF_RECORD_LOST: /* A change of code may be among them. */
		MAP_FOR_EACH (entry, &unwinders)
			unwinder_forget(entry->value);
		break;
	default:
		break;
	}
}

/* False if the thread has no registers or no stack in a program, as midway through exec or exit. */
static bool start_read(struct unwind_start *start, const struct perf_sample *sample)
{
	struct cursor in = sample->rest;
	uint64_t room, size;

	if (!user_regs_read(&in, sample->is_in_kernel, start) ||
	    !cursor_copy(&in, &room, sizeof room) || !cursor_take(&in, room, &start->copy.next) ||
	    !cursor_copy(&in, &size, sizeof size))
		return false;
	start->copy.left = MIN(size, room);
	return true;
}

/* That of the innermost function that was not inlined. */
static const struct symbol *symbol_of_stack(const struct buf *stack)
{
	static struct intern keys;
	static VEC(struct symbol *) symbols;
	static struct buf key;
	struct stack_reader reader = stack_read((const uint8_t *)stack->bytes, stack->size);
	struct stack_frame frame;
	char room[STACK_NAME_SIZE];
	bool has_frame;

	do
		has_frame = stack_next(&reader, &frame);
	while (has_frame && frame.is_inlined);

	const char *name = has_frame ? stack_frame_name(&frame, room) : "[unknown]";

	key.size = 0;
	buf_printf(&key, "%s%c%s%c", name, '\0', has_frame ? path_name(frame.module) : "", '\0');

	uint32_t number = intern_add(&keys, key.bytes, key.size);

	if (number == symbols.count) {
		struct symbol *symbol = merge_symbol_new(LAYER_SAMPLE, name);

		symbol->module = keys.texts.items[number]->bytes + strlen(name) + 1;
		symbol->is_point = true;
		VEC_PUSH(&symbols, symbol);
	}
	return symbols.items[number];
}

static void sample_take(struct perf_counter *self, const struct perf_sample *sample)
{
	static struct buf stack;
	struct thread *thread = merge_thread_at(sample->tid, sample->time_ns);
	struct unwind_start start = { .tid = sample->tid };

	if (!thread)
		return;
	stack.size = 0;
	kallsyms_add_frames(&stack, sample->chain, sample->chain_length);
	if (start_read(&start, sample))
		sample_stack_walk(merge_task_of(thread), unwinder_of(sample->pid), start,
				  sample->is_in_kernel, &stack);
	else
		stack_add_cut(&stack, "the thread was in no program");

	struct call *call = merge_call_new(symbol_of_stack(&stack));

	call->ip = sample->ip;
	call->system_ns = self->attr.sample_period;
	captured_add(&call->captured, &(struct chunk){ .attribute = ATTRIBUTE_STACK,
						       .bytes = (const uint8_t *)stack.bytes,
						       .size = stack.size });
	stream_enter(thread, call, sample->time_ns);
	stream_exit(thread, call, CALL_PASSED, sample->time_ns);
}

void sampler_enable(unsigned hz, bool with_source_lines)
{
	static struct perf_counter counter = {
		.attr = {
			.type = PERF_TYPE_SOFTWARE,
			.config = PERF_COUNT_SW_TASK_CLOCK,
			.sample_type = PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER |
				       PERF_SAMPLE_STACK_USER,
			.sample_stack_user = STACK_COPY_SIZE,
			.exclude_callchain_user = true,
			.mmap = true,
			.mmap2 = true,
			.comm = true,
			.comm_exec = true,
			.task = true,
			.sample_id_all = true,
		},
		.name = "samples",
		.take = sample_take,
		.note = record_note,
	};

	wants_lines = with_source_lines;
	counter.attr.sample_regs_user = user_regs_for_stacks;
	counter.attr.sample_period = NS_PER_S / hz;

	int error = perf_check(&counter);

	/* A plain user may be allowed the program's own time, but not its time in the kernel. */
	if (error == EACCES || error == EPERM)
		error = perf_check_without_kernel(&counter);
	if (error)
		diag_fail("can't take samples: %s; %s", strerror(error), perf_remedy(error));
	if (counter.attr.exclude_kernel)
		diag_warn("samples leave out time in the kernel; to have it, %s",
			  perf_remedy(EACCES));
	else /* Reading the kernel's symbols is slow, and best done before a ring can fill. */
		kallsyms_find(0, &(uint64_t){ 0 });
	perf_add(&counter);
}
