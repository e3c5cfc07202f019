/* What layers are called, and sets of signals. */
#ifndef STRATA_EVENT_NAMES_H
#define STRATA_EVENT_NAMES_H

#include <string.h>

#include "event.h"

enum { SIGNAL_MAX = 64 };

static inline const char *layer_name(enum layer layer)
{
	static const char *const names[LAYER_COUNT] = { "syscall", "lib",   "func",  "usdt",
							"event",   "kfunc", "sample" };

	return names[layer];
}

/* Signal N is bit N - 1. A number that is no signal can't be named, so it is never left out. */
static inline bool signal_set_has(uint64_t set, int signal)
{
	return signal < 1 || signal > SIGNAL_MAX || (set >> (signal - 1) & 1);
}

/* The reason of an EVENT_LOST that is no fault. Saved files hold it. */
#define LOST_ON_PURPOSE "not kept by --last"

static inline bool loss_is_on_purpose(const struct event *event)
{
	return strcmp(event->lost.reason, LOST_ON_PURPOSE) == 0;
}

#endif
