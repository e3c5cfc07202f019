/*
 * Runs code as if in a new process, at a small part of the cost of a fork. strata keeps state in
 * static variables, frees little of it, and refuses bad input by exiting. So after each run its
 * variables are put back, what it allocated is freed, and what it opened is closed.
 */
#ifndef STRATA_FUZZ_FRESH_H
#define STRATA_FUZZ_FRESH_H

#include "core/base/cursor.h"

/* Takes the present state for the one to go back to. */
void fresh_prepare(void);

/* exit() ends only the run. Each message on stderr is checked, and dropped. */
void fresh_run(void (*run)(struct cursor input), struct cursor input);

#endif
