/*
 * Checks of what must hold in the keeper. An assert would kill the keeper, and with it every task
 * that is bound to it. So a broken invariant is reported once, and the keeper goes on until it has
 * ended the trace by the usual release. Under the sanitizers it aborts, so that a test fails.
 */
#ifndef STRATA_PTRACE_INVARIANT_H
#define STRATA_PTRACE_INVARIANT_H

#include <stdbool.h>

#define INVARIANT(condition) ((condition) ? (void)0 : invariant_break(__func__, #condition))

void invariant_break(const char *where, const char *what);
bool invariant_is_broken(void);

#endif
