/*
 * The program's code is its own. Before a system call lets it write, move or discard some of its
 * code, strata's changes there are taken out. So the program reads, saves and patches only its own
 * bytes. The breakpoints come back when the code can no longer be written, wherever it still begins
 * as its file does.
 */
#ifndef STRATA_PROBE_REWRITING_H
#define STRATA_PROBE_REWRITING_H

#include "capture/probe/code.h"

/* Whether the call discards breakpoints, which other threads would run past until it has ended. */
bool rewriting_call_runs_alone(struct task *task);

/* For a space that has its struct code. */
void rewriting_call_entered(struct task *task);
void rewriting_call_exited(struct task *task, int64_t result);

/* Whether the program has made some of those bytes writable while it was traced. */
bool rewriting_is_open(const struct code *code, uint64_t address, size_t size);

#endif
