/* Fault injection into system calls at the user's wish: -e inject and -e fault. */
#ifndef STRATA_SYSCALL_FAULT_H
#define STRATA_SYSCALL_FAULT_H

#include "capture/ptrace/task.h"

/* Whether some injection names this call. */
bool fault_concerns(enum abi abi, uint64_t number);

/* For a call that is about to be shown. */
void fault_entered(struct task *task, struct call *call);

/* Returns the result that the program is to get, and marks the call. */
int64_t fault_exited(struct task *task, struct call *call, int64_t result);

/* Makes an injected signal that is about to be delivered come from the kernel, as in strace. */
void fault_signalled(struct task *task, siginfo_t *info);

#endif
