/* The kernel's layers. */
#ifndef STRATA_KERNEL_KERNEL_H
#define STRATA_KERNEL_KERNEL_H

#include "capture/kernel/options.h"
#include "capture/ptrace/options.h"
#include "capture/ptrace/task.h"

/*
 * Comes before anything is launched: it fails with a message if privilege or support is missing.
 */
void kernel_enable(const struct kernel_options *options, const struct trace_options *trace);

typedef void kernel_lister(void *context, const char *name, const char *fields);

/* Passes each event of the set to `add`. */
void kernel_list_events(struct nameset *set, kernel_lister *add, void *context);

/* Visits the events and functions that kernel_enable has chosen. */
void kernel_visit_symbols(void (*visit)(const struct symbol *symbol));

/* The keeper calls these. They do nothing if no kernel layer is traced. */
void kernel_start(void);
void kernel_task_shown(struct task *task, enum attach_cause cause);
void kernel_task_stopped(struct task *task);
void kernel_space_ready(struct task *task);
void kernel_task_resumes(struct task *task);
uint64_t kernel_poll(void);
void kernel_finish(void);
void kernel_end(void);

#endif
