/* What to trace in the kernel. */
#ifndef STRATA_KERNEL_OPTIONS_H
#define STRATA_KERNEL_OPTIONS_H

#include "core/base/alloc.h"
#include "core/base/nameset.h"

/* A set is NULL if it was not given. */
struct kernel_options {
	struct nameset *events; /* -e event */
	unsigned sample_hz;     /* 0 without --sample. */
	struct nameset *kfuncs; /* -e kfunc */
	VEC(const char *) kprobes;
};

#endif
