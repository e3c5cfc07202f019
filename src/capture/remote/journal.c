#include "capture/remote/journal.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/shm.h>
#include <unistd.h>

#include "capture/ptrace/tracer.h"
#include "capture/remote/batch.h"
#include "capture/remote/call.h"
#include "capture/remote/call_list.h"
#include "capture/symbols/maps.h"
#include "core/base/proc.h"
#include "core/desc/syscalls.h"

/* Fields of /proc/PID/stat. */
enum { STAT_STACK_START = 28, STAT_HEAP_START = 47 };

/* The kernel keeps this much free below a stack. */
enum { STACK_GUARD_GAP = 1 << 20 };

/* A stack without a limit is left this fraction of the addresses below it. */
enum { STACK_SHARE = 128 };

void journal_fork(struct space *child, const struct task *parent)
{
	const struct journal *from = task_space(parent)->journal;
	struct journal *journal = child->journal;

	journal->limits = from->limits;
	journal->heap = from->heap;
	journal->stack_reach = from->stack_reach;
	journal->changed_at = ++tracer.clock;
	VEC_FOR_EACH (mapping, &from->mappings)
		if (mapping->made_at <= parent->resumed_at)
			VEC_PUSH(&journal->mappings, *mapping);
}

void journal_free(struct journal *journal)
{
	free(journal->mappings.items);
	free(journal);
}

bool journal_can_map(const struct task *task)
{
	const struct space *space = task_space(task);

	return !space->allstop_jobs && !task_find(space->journal->reserved_for) && !task->signal &&
	       remote_call_is_possible(task);
}

/* However far its limit is raised, the stack ends at the files that are mapped below it. */
static uint64_t find_stack_floor(pid_t tid, uint64_t top)
{
	struct maps maps = { 0 };
	uint64_t floor = 0;

	maps_read(&maps, tid);
	VEC_FOR_EACH (mapping, &maps.all)
		if (mapping->inode && mapping->is_executable && mapping->end < top)
			floor = mapping->end;
	maps_free(&maps);
	return floor;
}

static bool is_in_stack_room(struct task *task, struct range range)
{
	struct journal *journal = task_space(task)->journal;
	struct range *reach = &journal->stack_reach;

	if (!reach->end)
		reach->end = task->life == TASK_AFTER_EXEC
				     ? regs_sp(task_regs(task))
				     : proc_stat_field(task->tid, STAT_STACK_START);

	uint64_t room = MIN(journal->limits.stack, reach->end / STACK_SHARE) + STACK_GUARD_GAP;

	if (!reach->end || !range_overlaps(range, (struct range){ reach->end - room, reach->end }))
		return false;
	if (!reach->start)
		reach->start = find_stack_floor(task->tid, reach->end);
	return range_overlaps(range, *reach);
}

static int64_t call_on_range(struct task *task, const char *name, struct range range, int third)
{
	return remote_call(
		task, name,
		(uint64_t[SYSCALL_ARGUMENTS]){ range.start, range.end - range.start, third });
}

static bool may_unmap(struct task *task, struct range range)
{
	return remote_call_is_allowed(
		task, "munmap",
		(uint64_t[SYSCALL_ARGUMENTS]){ range.start, range.end - range.start }, 0);
}

/* After mlockall(MCL_FUTURE), the kernel locks each new mapping. An exec ends that. */
static bool unlock(struct task *task, struct range range)
{
	return task->life == TASK_AFTER_EXEC ||
	       !proc_number(proc_text(task->tid, "status"), "\nVmLck:", 10) ||
	       call_on_range(task, "munlock", range, 0) == 0;
}

static uint64_t mapped_size(const struct journal *journal)
{
	uint64_t size = 0;

	VEC_FOR_EACH (mapping, &journal->mappings)
		size += mapping->range.end - mapping->range.start;
	return size;
}

static int check_range(struct task *task, struct range range)
{
	const struct journal *journal = task_space(task)->journal;
	uint64_t deferred_size = batch_defers_calls(task) ? mapped_size(journal) : 0;

	if (!journal_can_map(task))
		return -EBUSY;
	if (!deferred_size)
		journal_note_limits(task);
	if (limits_are_near(&journal->limits, task->tid, deferred_size + range.end - range.start))
		return -ENOMEM;
	if (is_in_stack_room(task, range))
		return -EEXIST;
	return may_unmap(task, range) ? 0 : -EPERM;
}

/* `result` is that of the call which was to map the range. */
static int record(struct task *task, struct range range, int64_t result)
{
	struct journal *journal = task_space(task)->journal;

	/* A seccomp filter can answer 0 for a call that it has not made. */
	if ((uint64_t)result != range.start)
		return result < 0 ? (int)result : -EPERM;
	if (!unlock(task, range)) {
		call_on_range(task, "munmap", range, 0);
		return -EAGAIN;
	}
	if (!journal->heap.start)
		journal->heap = range_of(proc_stat_field(task->tid, STAT_HEAP_START), 0);
	journal->changed_at = ++tracer.clock;
	VEC_PUSH(&journal->mappings, (struct journal_mapping){ range, journal->changed_at });
	task_space(task)->is_altered = true;
	if (journal->mappings.count == 1 && journal_is_limited(journal))
		journal->has_new_limit = true;
	return 0;
}

/* Makes the call that maps `maps`, or leaves it to the batch and takes it to succeed. */
static int64_t call_or_defer(struct task *task, const char *name, const uint64_t *args,
			     struct range maps)
{
	if (!batch_defers_calls(task) || !remote_call_is_allowed(task, name, args, 0))
		return remote_call(task, name, args);
	batch_defer_call(name, args, maps.start, maps);
	return (int64_t)maps.start;
}

int journal_map(struct task *task, uint64_t start, uint64_t size, int protection)
{
	int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED_NOREPLACE;
	struct range range = range_of(start, size);
	int error = check_range(task, range);

	if (error)
		return error;
	return record(task, range,
		      call_or_defer(task, task->process->abi == ABI_I386 ? "mmap2" : "mmap",
				    (uint64_t[]){ start, size, protection, flags, -1, 0 }, range));
}

int journal_attach(struct task *task, int segment, uint64_t start)
{
	struct range range = range_of(start, getpagesize());
	int error = check_range(task, range);

	if (error)
		return error;
	return record(task, range,
		      call_or_defer(task, "shmat",
				    (uint64_t[SYSCALL_ARGUMENTS]){ segment, start, SHM_RDONLY },
				    range));
}

void journal_wipe_on_fork(struct task *task)
{
	const struct journal *journal = task_space(task)->journal;
	struct range newest = journal->mappings.items[journal->mappings.count - 1].range;

	call_or_defer(task, "madvise",
		      (uint64_t[SYSCALL_ARGUMENTS]){ newest.start, newest.end - newest.start,
						     MADV_WIPEONFORK },
		      (struct range){ 0 });
}

void journal_strike(struct task *task, struct range range)
{
	struct journal *journal = task_space(task)->journal;
	size_t kept = 0;

	VEC_FOR_EACH (mapping, &journal->mappings)
		if (mapping->range.start != range.start)
			journal->mappings.items[kept++] = *mapping;
	journal->mappings.count = kept;
}

/* The kernel kills a thread whose selector for syscall user dispatch it can't read. */
static bool holds_selector(const struct space *space, struct range range)
{
	SPACE_FOR_EACH_TASK (task, space)
		if (task->patch.selector && task->life != TASK_EXITING &&
		    range_overlaps(range, range_of(task->patch.selector, 1)))
			return true;
	return false;
}

/* A child that is not followed would otherwise take two stops for each mapping. */
static bool unmap_by_list(struct task *task)
{
	const struct journal *journal = task_space(task)->journal;
	struct listed_call calls[CALL_LIST_MAX];
	size_t count = 0;

	if (journal->mappings.count > CALL_LIST_MAX || task->patch.selector ||
	    !remote_call_list_is_possible(task) || !journal_can_unmap(task))
		return false;
	VEC_FOR_EACH (mapping, &journal->mappings)
		calls[count++] = (struct listed_call){
			.number = syscall_number(ABI_NATIVE, "munmap"),
			.args = { mapping->range.start, mapping->range.end - mapping->range.start },
		};
	return count && remote_call_list(task, calls, count);
}

void journal_unmap_all(struct task *task, bool is_in_private_code)
{
	struct journal *journal = task_space(task)->journal;

	if (is_in_private_code && unmap_by_list(task))
		journal->mappings.count = 0;
	/* What can't be unmapped is left to the program, and is never written again. */
	VEC_FOR_EACH (mapping, &journal->mappings)
		if (!holds_selector(task_space(task), mapping->range))
			call_on_range(task, "munmap", mapping->range, 0);
	journal->mappings.count = 0;
	journal->changed_at = ++tracer.clock;
}

bool journal_overlaps(const struct journal *journal, struct range range)
{
	VEC_FOR_EACH (mapping, &journal->mappings)
		if (range_overlaps(mapping->range, range))
			return true;
	return false;
}

bool journal_can_unmap(struct task *task)
{
	VEC_FOR_EACH (mapping, &task_space(task)->journal->mappings)
		if (!may_unmap(task, mapping->range))
			return false;
	return true;
}

void journal_note_limits(struct task *task)
{
	struct journal *journal = task_space(task)->journal;
	bool was_limited = journal_is_limited(journal);

	journal->limits = limits_read(task->tid);
	if (was_limited == journal_is_limited(journal))
		return;
	journal->changed_at = ++tracer.clock;
	if (!was_limited)
		journal->has_new_limit = true;
}
