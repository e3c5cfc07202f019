/* Makes up a call over random but plausible memory, and runs a plan on it. It is seeded. */
#ifndef STRATA_TESTS_REHEARSAL_H
#define STRATA_TESTS_REHEARSAL_H

#include "core/base/buf.h"
#include "core/desc/tables.h"
#include "event.h"
#include "plan.h"
#include "show/decode/style.h"

struct rehearsal {
	const struct style *style;
	const struct plan *plan;
	const struct symbol *symbol; /* NULL for the system call `number`. */
	int number;
	uint32_t signature;
};

/* False if the plan declines. Fails the test if its copies are not shown as the memory is. */
bool rehearsal_run(const struct rehearsal *rehearsal);

#endif
