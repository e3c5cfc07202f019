/*
 * -e kfunc: the selected kernel functions and all that they call, from a private tracefs instance.
 *
 * The kernel's own choice of a graph's roots (set_graph_function) is global, so every function of
 * the traced threads is recorded, and the choice is made here. There are three methods, by what an
 * instance is offered:
 *   - function_graph, since Linux 6.10, times every function;
 *   - the function tracer gives every entry, and return probes time the selected functions;
 *   - without return probes, only the selected functions' entries are recorded.
 */
#ifndef STRATA_KERNEL_KFUNC_H
#define STRATA_KERNEL_KFUNC_H

#include "capture/ptrace/options.h"
#include "core/base/nameset.h"

/* Adds a source. Fails with a message if privilege or support is missing. */
void kfunc_enable(struct nameset *set, const struct trace_options *trace);

/* Visits the name of each function of the set. */
void kfunc_list(struct nameset *set, void (*visit)(const char *name, void *context), void *context);

#endif
