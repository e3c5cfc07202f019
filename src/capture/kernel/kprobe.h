/*
 * Probes in the kernel's code. Once defined, each is a tracepoint in the run's own group (see
 * capture/kernel/claim.h). The kernel parses what they fetch, and it alone says what is wrong with
 * that.
 */
#ifndef STRATA_KERNEL_KPROBE_H
#define STRATA_KERNEL_KPROBE_H

#include <stdbool.h>

bool kprobes_are_offered(void);

/* Defines and traces [p[:NAME] | r[COUNT][:NAME]] PLACE [FETCH...], or fails with a message. */
void kprobe_add(const char *text);

/* Defines a probe of the function's returns. Returns its event's name, or NULL if it is refused. */
char *kprobe_define_return(const char *function);

#endif
