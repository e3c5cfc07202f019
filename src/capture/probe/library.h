/*
 * Library calls. They are caught in the caller, at each branch through its GOT, so the library's
 * calls to itself cost nothing and two names for one function stay apart. A function whose address
 * the caller holds is watched at its own entry as well.
 */
#ifndef STRATA_PROBE_LIBRARY_H
#define STRATA_PROBE_LIBRARY_H

#include "capture/probe/site.h"

/* Probes the imports that the modules from `first_new` on make, or are the first to define. */
void library_bind(struct task *task, size_t first_new);

/* The module's GOT is filled in: probes what it points to, and the imports that nothing defined. */
void library_settle(struct task *task, struct module *module);

/* The caller got `address` for `name` from dlsym. */
void library_looked_up(struct task *task, const char *name, uint64_t address);

/* Whether calls from `address` are traced. */
bool library_is_caller(const struct task *task, uint64_t address);

/* Whether the call that returns there is a traced caller's, made through a pointer. */
bool library_called_by_pointer(const struct task *task, uint64_t return_address);

#endif
