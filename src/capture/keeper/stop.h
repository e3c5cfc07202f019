/*
 * A stop from its wait status to its end. Each status is classified into a `struct stop`, which
 * does not change afterwards, and stop_handle dispatches it. When that returns, the task has been
 * resumed, detached or freed, or it is held by an all-stop or a delay, or it was found to be gone.
 *
 * task->stop begins as the stop's kind, and then follows what is done to the task. A remote call,
 * for one, leaves it at an exit stop.
 */
#ifndef STRATA_KEEPER_STOP_H
#define STRATA_KEEPER_STOP_H

#include <signal.h>
#include <sys/ptrace.h>

#include "capture/ptrace/task.h"
#include "capture/ptrace/wait.h"

struct stop {
	enum stop_kind kind;
	int signal;           /* Of a signal-delivery stop or a group stop. */
	int event;            /* PTRACE_EVENT_*, or 0. */
	bool is_first;        /* The task has not stopped before. */
	bool was_interrupted; /* We had sent it PTRACE_INTERRUPT. */
	uint64_t time_ns;
	/* These are all zero if the task was killed before they could be read. */
	union {
		struct __ptrace_syscall_info syscall; /* Of STOP_ENTRY and STOP_EXIT. */
		siginfo_t siginfo;                    /* Of STOP_SIGNAL. */
	};
};

/* What a wait status alone says. It does not tell a system call's exit from its entry. */
struct stop stop_of_status(int status);

/* Whether the kernel can report `stop` for a task whose task->stop is `before`. */
bool stop_may_follow(enum stop_kind before, const struct stop *stop);

/* Handles one wait status. */
void stop_handle(const struct waited *waited);

/* Handles the statuses that are ready, but no more than there are tasks. */
void stop_handle_ready(void);

#endif
