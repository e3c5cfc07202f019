/* Taking hold of processes. */
#ifndef STRATA_KEEPER_ATTACH_H
#define STRATA_KEEPER_ATTACH_H

#include <stdbool.h>
#include <sys/types.h>

/* Each says why if it fails. */
bool attach_command(pid_t pid);
bool attach_running(pid_t tid);

#endif
