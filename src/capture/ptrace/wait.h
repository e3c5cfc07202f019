/*
 * Wait statuses, in a fair order. The kernel always offers the first ready task of its list, so all
 * that are ready are queued before any is handled.
 *
 * To ask for any task's status, the kernel *searches* that whole list. In a *crowd* of tasks that
 * would cost more than the stop, so the likely ones are asked by id, and searches are rationed.
 */
#ifndef STRATA_PTRACE_WAIT_H
#define STRATA_PTRACE_WAIT_H

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

enum { SYSCALL_STOP_SIGNAL = SIGTRAP | 0x80 };

struct waited {
	pid_t tid;
	int status;
	uint64_t system_ns; /* If the options ask for it. */
};

/* The next status, without blocking. */
bool wait_next(struct waited *waited);

/* Like wait_next, but may overlook a status until wait_patience is over. */
bool wait_next_likely(struct waited *waited);

/* The last moment at which no status is known to have been waiting. A sleep ends at such a one. */
uint64_t wait_quiet_ns(void);
void wait_note_quiet(void);

/* Like wait_next_likely, but keeps trying for a while, if that has been paying: see spin.h. */
bool wait_next_eagerly(struct waited *waited, uint64_t patience_ns);

/* How long the tracer may sleep, given that a status may have been overlooked. */
uint64_t wait_patience(void);

/* The task is likely to have a status soon. */
void wait_expect(pid_t tid);

/* How many statuses have been taken from the kernel, be they handled or still queued. */
uint64_t wait_count(void);

/* Blocks for one task's next status. False if that task is gone, or a zombie. */
bool wait_for(pid_t tid, struct waited *waited);

/* Looks at a status without taking it; si_pid is 0 if none is ready. False if it is no tracee. */
bool wait_peek(pid_t tid, siginfo_t *change);

/* Whether a status of the task is queued, or may yet come. */
bool wait_is_possible(pid_t tid);

/*
 * False if the task has been killed since its stop. It then moves on to its exit stop by itself, so
 * whatever ptrace has just told of it may be about that one.
 */
bool wait_still_holds(pid_t tid);

/* The message of the task's event stop. False if it has been killed since that stop. */
bool wait_event_message(pid_t tid, unsigned long *message);

/* Queues a status that was taken too early. */
void wait_put_back(const struct waited *waited);

#endif
