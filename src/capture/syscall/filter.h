/* Our seccomp filter, which lets the calls that nobody needs to see run without a stop. */
#ifndef STRATA_SYSCALL_FILTER_H
#define STRATA_SYSCALL_FILTER_H

#include <linux/filter.h>
#include <stdbool.h>

/* Tells our filter's stops from those that a program's own filter asks for. */
enum { FILTER_MARK = 0x5d7a };

/* Why the command gets no filter, or NULL if it does. */
const char *filter_refusal(void);

/* Builds it from the tracer's options and needs. The caller frees program->filter. */
bool filter_build(struct sock_fprog *program);

/* Puts it on the calling thread. */
void filter_load(const struct sock_fprog *program);

#endif
