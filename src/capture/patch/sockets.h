/*
 * Netlink's data is decoded by its socket's protocol, which only the tracer can learn. So the agent
 * sends and receives only on a descriptor that a stop has shown to be plain: no netlink socket.
 * All that is forgotten whenever the process makes one.
 */
#ifndef STRATA_PATCH_SOCKETS_H
#define STRATA_PATCH_SOCKETS_H

#include "capture/ptrace/task.h"

/* At the entry stop of a call whose first argument is `first`. */
void sockets_syscall_entered(struct task *task, enum policy policy, uint32_t first);

#endif
