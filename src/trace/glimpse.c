#include "trace/glimpse.h"

#include <sched.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/proc.h"
#include "trace/blocking.h"
#include "trace/stream.h"

enum { LONG_TIMEOUT_NS = 200 * NS_PER_MS };

bool glimpse_take(struct glimpse *glimpse, pid_t tid)
{
	char *text = proc_text(tid, "syscall"), *next;

	*glimpse = (struct glimpse){ .number = strtoll(text, &next, 10) };
	if (next == text)
		return false;
	for (size_t i = 0; glimpse->number >= 0 && i < SYSCALL_ARGUMENTS; i++)
		glimpse->args[i] = strtoull(next, &next, 16);
	glimpse->sp = strtoull(next, &next, 16);
	glimpse->ip = strtoull(next, &next, 16);
	glimpse->abi = abi_of_addresses(glimpse->sp, glimpse->ip);
	return glimpse->ip != 0;
}

bool glimpse_is_fragile(const struct glimpse *glimpse, struct task *task)
{
	const struct blocking *blocking = blocking_find(glimpse->abi, glimpse->number);

	return blocking &&
	       (blocking_moves_all(blocking, glimpse->args) ||
		blocking_examine(blocking, task, glimpse->abi, glimpse->args).timeout_ns >=
			LONG_TIMEOUT_NS);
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
uint64_t glimpse_slept_ns(pid_t tid)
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

uint64_t glimpse_sleeps(pid_t tid)
{
	return proc_number(proc_text(tid, "status"), "\nvoluntary_ctxt_switches:", 10);
}
