/*
 * What /proc shows of a thread that sleeps, with no need to wake it. That is less than its
 * registers, but some threads can't be stopped, and to stop others would show.
 */
#ifndef STRATA_PTRACE_PROC_SNAPSHOT_H
#define STRATA_PTRACE_PROC_SNAPSHOT_H

#include "capture/ptrace/task.h"

struct proc_snapshot {
	enum abi abi;
	int64_t number; /* Of its system call, or -1. */
	uint64_t args[SYSCALL_ARGUMENTS], sp, ip;
};

/* False if it is running. */
bool proc_snapshot_take(struct proc_snapshot *proc_snapshot, pid_t tid);

/* How long the sleeping thread has slept at least. 0 if the scheduler does not say. */
uint64_t proc_snapshot_slept_ns(pid_t tid);

/* A number that changes whenever the thread has run and slept again. */
uint64_t proc_snapshot_sleeps(pid_t tid);

#endif
