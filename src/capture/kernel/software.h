/* The kernel's software events, such as page faults. They need no tracefs. */
#ifndef STRATA_KERNEL_SOFTWARE_H
#define STRATA_KERNEL_SOFTWARE_H

#include "capture/kernel/kernel.h"

/* Traces those that the set has, and returns how many. */
size_t software_select(struct nameset *set);

bool software_counts_switches(void);

void software_list(struct nameset *set, kernel_lister *add, void *context);

#endif
