#include "capture/ptrace/proc_snapshot.h"

#include <sched.h>
#include <stdlib.h>
#include <unistd.h>

#include "capture/syscall/blocking.h"
#include "core/base/proc.h"
#include "core/stream/stream.h"

enum { LONG_TIMEOUT_NS = 200 * NS_PER_MS };

bool proc_snapshot_take(struct proc_snapshot *proc_snapshot, pid_t tid)
{
	char *text = proc_text(tid, "syscall"), *next;

	*proc_snapshot = (struct proc_snapshot){ .number = strtoll(text, &next, 10) };
	if (next == text)
		return false;
	for (size_t i = 0; proc_snapshot->number >= 0 && i < SYSCALL_ARGUMENTS; i++)
		proc_snapshot->args[i] = strtoull(next, &next, 16);
	proc_snapshot->sp = strtoull(next, &next, 16);
	proc_snapshot->ip = strtoull(next, &next, 16);
	proc_snapshot->abi = abi_of_addresses(proc_snapshot->sp, proc_snapshot->ip);
	return proc_snapshot->ip != 0;
}

bool proc_snapshot_is_fragile(const struct proc_snapshot *proc_snapshot, struct task *task)
{
	const struct blocking *blocking = blocking_find(proc_snapshot->abi, proc_snapshot->number);

	return blocking &&
	       (blocking_moves_all(blocking, proc_snapshot->args) ||
		blocking_examine(blocking, task, proc_snapshot->abi, proc_snapshot->args)
				.timeout_ns >= LONG_TIMEOUT_NS);
}

/* When the thread last ran, by its processor's clock, which is given in milliseconds. Or 0. */
static uint64_t last_run_ns(pid_t tid)
{
	const char *line = strstr(proc_text(tid, "sched"), "\nse.exec_start");
	const char *colon = line ? strchr(line, ':') : NULL;

	return colon ? strtoull(colon + 1, NULL, 10) * NS_PER_MS : 0;
}

/* The fields of /proc/TID/stat are counted from the end of the name, which is the second. */
static int last_processor(pid_t tid)
{
	enum { NAME_FIELD = 2, PROCESSOR_FIELD = 39 };
	const char *field = strrchr(proc_text(tid, "stat"), ')');

	for (int i = NAME_FIELD; field && i < PROCESSOR_FIELD; i++)
		field = strchr(field + 1, ' ');
	return field ? (int)strtol(field, NULL, 10) : -1;
}

/*
 * Each processor's scheduler clock leaves out its own interrupts and stolen time, so the clocks
 * drift apart. We move to the thread's processor, where our own last run is the present time.
 */
uint64_t proc_snapshot_slept_ns(pid_t tid)
{
	int processor = last_processor(tid);
	uint64_t then_ns = last_run_ns(tid);
	cpu_set_t own, one;

	if (!then_ns || processor < 0 || sched_getaffinity(0, sizeof own, &own) != 0 ||
	    !CPU_ISSET(processor, &own))
		return 0;
	CPU_ZERO(&one);
	CPU_SET(processor, &one);
	if (sched_setaffinity(0, sizeof one, &one) != 0)
		return 0;

	uint64_t now_ns = last_run_ns(gettid());

	sched_setaffinity(0, sizeof own, &own);
	return now_ns > then_ns + NS_PER_MS ? now_ns - then_ns - NS_PER_MS : 0;
}

uint64_t proc_snapshot_sleeps(pid_t tid)
{
	return proc_number(proc_text(tid, "status"), "\nvoluntary_ctxt_switches:", 10);
}
