/* Starts the command, in the very state that strata was started in. */
#ifndef STRATA_KEEPER_LAUNCH_H
#define STRATA_KEEPER_LAUNCH_H

#include <signal.h>
#include <sys/types.h>

/* What strata has changed in itself, and the command must not inherit. */
struct inheritance {
	sigset_t mask;
	struct sigaction on_child;
};

/*
 * Forks the command's process, which waits for a byte on *gate before it runs exec, and exits if
 * the gate closes. Under -D it is the caller's process that does so, and a new one that returns.
 * Fails with a message if there is no such command or user.
 */
pid_t launch_command(const struct inheritance *inheritance, int *gate);

/* Where PATH has the command, for the caller to free. Fails with a message if it is not there. */
char *launch_search(const char *name);

#endif
