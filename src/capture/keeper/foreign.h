/*
 * A machine may run programs whose calls strata can't read, as aarch64 does those of AArch32. Such
 * a process is never shown. It is let go, or only served if it carries our seccomp filter.
 */
#ifndef STRATA_KEEPER_FOREIGN_H
#define STRATA_KEEPER_FOREIGN_H

#include "capture/ptrace/task.h"

/* Going by its file, so that it need not be stopped. */
bool foreign_is_running(pid_t tid);

/* Takes the stopped task's ABI from its registers, or finds that it has none of ours. */
void foreign_examine(struct task *task);

/* Ends its trace, with a word to the user, if it is foreign. */
void foreign_leave_out(struct task *task);

#endif
