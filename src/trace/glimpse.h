/*
 * What /proc shows of a thread that sleeps, with no need to wake it. That is less than its
 * registers, but some threads can't be stopped, and to stop others would show.
 */
#ifndef STRATA_TRACE_GLIMPSE_H
#define STRATA_TRACE_GLIMPSE_H

#include "trace/task.h"

struct glimpse {
	enum abi abi;
	int64_t number; /* Of its system call, or -1. */
	uint64_t args[SYSCALL_ARGUMENTS], sp, ip;
};

/* False if it is running. */
bool glimpse_take(struct glimpse *glimpse, pid_t tid);

/* Whether to wake the thread would cut a transfer short, or start a long timeout again. */
bool glimpse_is_fragile(const struct glimpse *glimpse, struct task *task);

/* How long the sleeping thread has slept at least. 0 if the scheduler does not say. */
uint64_t glimpse_slept_ns(pid_t tid);

/* A number that changes whenever the thread has run and slept again. */
uint64_t glimpse_sleeps(pid_t tid);

#endif
