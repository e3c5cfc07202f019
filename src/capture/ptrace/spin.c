/*
 * Each turn yields, in case a tracee is waiting for this very processor. If a yield gives away a
 * whole time slice, every processor has work, and the keeper does not spin for a good while.
 */
#include "capture/ptrace/spin.h"

#include <sched.h>

#include "core/base/units.h"
#include "core/stream/stream.h"

enum {
	SPIN_NS = 400 * NS_PER_US, /* It outlasts an exec or an exit in the kernel. */
	SLICE_LOST_NS = NS_PER_MS,
	SLICE_LOST_FACTOR = 50,
	CREDIT_MAX = 8,
	RETRY_PERIOD = 32, /* Waits between tries, once spinning has stopped paying. */
};

static int credit = CREDIT_MAX;
static uint64_t barred_until_ns;

bool spin_begin(struct spin *spin, uint64_t patience_ns)
{
	static unsigned waits;
	uint64_t now = stream_now();

	*spin = (struct spin){ now, now + MIN(patience_ns, SPIN_NS), patience_ns < SPIN_NS };
	return patience_ns && now >= barred_until_ns && (credit || ++waits % RETRY_PERIOD == 0);
}

bool spin_turn(struct spin *spin)
{
	if (spin->turn_ns >= spin->end_ns)
		return false;
	sched_yield();

	uint64_t now = stream_now(), lost_ns = now - spin->turn_ns;

	if (lost_ns > SLICE_LOST_NS)
		barred_until_ns = now + SLICE_LOST_FACTOR * lost_ns;
	spin->turn_ns = now;
	return true;
}

void spin_end(const struct spin *spin, bool has_paid)
{
	if (has_paid)
		credit = MIN(credit + 2, CREDIT_MAX);
	else if (!spin->is_cut_short)
		credit = MAX(credit - 1, 0);
}
