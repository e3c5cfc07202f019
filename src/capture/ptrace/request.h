/*
 * The ptrace requests. Each is logged under -d, and each result is checked.
 *
 * A task can be killed at any moment, even at a stop, and a request then fails with ESRCH. That
 * marks a stopped task STOP_GONE. Any other failure is a broken invariant, unless the request is
 * one that the kernel may refuse. Registers are transferred by capture/arch, and checked here.
 */
#ifndef STRATA_PTRACE_REQUEST_H
#define STRATA_PTRACE_REQUEST_H

#include <signal.h>
#include <sys/ptrace.h>

#include "capture/ptrace/task.h"

/* Debian 12's headers lack these. */
enum { REQUEST_SET_DISPATCH = 0x4210, REQUEST_GET_DISPATCH };

/* For a request that the kernel may refuse, or a thread that is no task. It returns as ptrace. */
long request_try(int request, pid_t tid, uintptr_t address, uintptr_t data);

/* These return false if the task is gone. */
bool request_make(struct task *task, int request, uintptr_t address, uintptr_t data);
bool request_siginfo(struct task *task, siginfo_t *info);
bool request_syscall_info(struct task *task, struct __ptrace_syscall_info *info);

/* Also false if the kernel refuses PTRACE_O_SUSPEND_SECCOMP. */
bool request_options(struct task *task, long options);

/* A plain PTRACE_INTERRUPT. A task that may be asleep in a call needs task_interrupt instead. */
void request_interrupt(struct task *task);

/* Logs and checks a request that has just been made and has set errno. Returns `is_done`. */
bool request_check(struct task *task, const char *name, bool is_done);

#endif
