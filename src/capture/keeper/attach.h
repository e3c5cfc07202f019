/*
 * Takes hold of processes with PTRACE_SEIZE. Threads are listed again until no new one turns up,
 * since a thread that is not seized yet can make others, which would die of our breakpoints.
 */
#ifndef STRATA_KEEPER_ATTACH_H
#define STRATA_KEEPER_ATTACH_H

#include <stdbool.h>
#include <sys/types.h>

/* Each says why if it fails. */
bool attach_command(pid_t pid);
bool attach_running(pid_t tid);

#endif
