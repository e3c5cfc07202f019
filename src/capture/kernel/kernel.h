/* The kernel's layers, as an extension of the tracer. */
#ifndef STRATA_KERNEL_KERNEL_H
#define STRATA_KERNEL_KERNEL_H

#include "capture/kernel/options.h"
#include "capture/ptrace/options.h"

/*
 * Comes before the other extensions, and before anything is launched: it fails with a message if
 * privilege or support is missing.
 */
void kernel_enable(const struct kernel_options *options, const struct trace_options *trace);

typedef void kernel_lister(void *context, const char *name, const char *fields);

/* Passes each event of the set to `add`. */
void kernel_list_events(struct nameset *set, kernel_lister *add, void *context);

/* Visits the events and functions that kernel_enable has chosen. */
void kernel_visit_symbols(void (*visit)(const struct symbol *symbol));

#endif
