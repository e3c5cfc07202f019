/*
 * Where a machine's jump can't always lead straight to its trampoline, it leads to a *hop*, which
 * jumps on. These are a space's hops. x86/offset.h places them; aarch64 has none.
 */
#ifndef STRATA_FAST_HOP_H
#define STRATA_FAST_HOP_H

#include "fast/agent.h"

enum { HOP_AREA_SIZE = 64 << 10 };

struct hop_area *hop_area_at(const struct agent *agent, uint64_t address);

/* The site whose hop is at `ip`, or 0. */
uint64_t hop_site_at(const struct task *task, uint64_t ip);

#endif
