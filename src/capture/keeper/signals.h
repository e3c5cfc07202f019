/*
 * Signal-delivery stops. A signal that a trap of ours or the agent has raised is handled here and
 * never reaches the program. Any other is shown, and is delivered in the program's own code.
 */
#ifndef STRATA_KEEPER_SIGNALS_H
#define STRATA_KEEPER_SIGNALS_H

#include "capture/keeper/stop.h"
#include "capture/ptrace/task.h"

/* The handling of a signal-delivery stop. */
void signals_stopped(struct task *task, const struct stop *stop);

/* Whether the launched command has just had this classic signal from `sender`. */
bool signals_came_lately(int signal, pid_t sender);

#endif
