/* The kernel's functions by address. They are read at the first question. */
#ifndef STRATA_KERNEL_KALLSYMS_H
#define STRATA_KERNEL_KALLSYMS_H

#include <stdbool.h>

#include "core/base/buf.h"

/* The function that `address` lies in, or NULL if there is none or the kernel hides it. */
const char *kallsyms_find(uint64_t address, uint64_t *offset);

/* False if the kernel hides all addresses. */
bool kallsyms_are_shown(void);

/* Adds the kernel's part of a perf call chain to an ATTRIBUTE_STACK. */
void kallsyms_add_frames(struct buf *stack, const uint64_t *chain, size_t length);

#endif
