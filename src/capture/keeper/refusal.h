/* Finds out why a thread can't be traced, and what the user can do about that. */
#ifndef STRATA_KEEPER_REFUSAL_H
#define STRATA_KEEPER_REFUSAL_H

#include <stdbool.h>
#include <sys/types.h>

/*
 * io_uring and vhost add threads that never leave the kernel. They stop for a tracer like others,
 * but a remote call in one would never be made.
 */
bool thread_is_kernel_worker(pid_t tid);

/* Prints one line. `action` is as in "can't attach to", and `error` is that of PTRACE_SEIZE. */
void refusal_explain(const char *action, pid_t tid, int error);

#endif
