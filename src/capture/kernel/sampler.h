/* --sample: the layer that takes a thread's stack whenever it has used a period of CPU time. */
#ifndef STRATA_KERNEL_SAMPLER_H
#define STRATA_KERNEL_SAMPLER_H

#include <stdbool.h>

/* Comes before merge_enable. It fails with a message if the kernel will not do it. */
void sampler_enable(unsigned hz, bool with_source_lines);

#endif
