/* --dump-on: the calls and signals at which the flight recorder dumps. */
#ifndef STRATA_FILTER_FLIGHT_TRIGGER_H
#define STRATA_FILTER_FLIGHT_TRIGGER_H

#include "core/base/alloc.h"
#include "core/base/nameset.h"
#include "core/desc/syscalls.h"
#include "event.h"

/* All zero never fires. */
struct trigger {
	uint64_t signals;
	struct syscall_set syscalls;
	struct nameset *names; /* Of calls in any layer, or NULL. */
	bool is_negated;       /* It fires at the calls that those two do not have. */

	/* What `names` has said of each. */
	uint8_t syscall_verdicts[ABI_COUNT][SYSCALL_LIMIT];
	VEC(uint8_t) symbol_verdicts;
};

/* A call fires at its entry, since it may never end, and at its exit, for its result. */
bool trigger_fires(struct trigger *trigger, const struct event *event);

/* Warns of each name that no call has had. */
void trigger_report(struct trigger *trigger);

#endif
