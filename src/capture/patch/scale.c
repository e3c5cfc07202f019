/* Reads the processor's counter and the stream's clock together, and keeps their ratio. */
#include "capture/patch/scale.h"

#include "core/stream/stream.h"

enum { READINGS = 3, JUMP_MIN_NS = 10 * NS_PER_MS, JUMP_REMEMBERED_NS = 100 * NS_PER_MS };

struct scale scale;

/* An interrupt between the two clocks would shift every record, so the closest reading counts. */
static void clocks_read(void)
{
	uint64_t least = UINT64_MAX;

	for (int i = 0; i < READINGS; i++) {
		uint64_t before = ticks_now(), ns = stream_now(), width = ticks_now() - before;

		if (width < least) {
			least = width;
			scale.ticks = before + width / 2;
			scale.ns = ns;
		}
	}
}

static uint64_t ticks_in(uint64_t length_ns)
{
	return scale.ns_per_tick ? ((__uint128_t)length_ns << 32) / scale.ns_per_tick : 0;
}

/* A virtual machine may be paused or moved without a suspend. NTP changes the rate by far less. */
static bool has_jumped(uint64_t last_ticks, uint64_t last_ns)
{
	uint64_t passed_ns = scale.ns - last_ns,
		 counted_ns = scale_length_ns(scale.ticks - last_ticks);

	return scale.ns_per_tick && MAX(passed_ns, counted_ns) - MIN(passed_ns, counted_ns) >
					    JUMP_MIN_NS + passed_ns / 8;
}

/* A record that is nearer to the old count than to the new one was made before the jump. */
static void jump_note(uint64_t last_ticks, uint64_t last_ns)
{
	uint64_t passed = ticks_in(scale.ns - last_ns), expected = last_ticks + passed;
	uint64_t distance = MAX(scale.ticks, expected) - MIN(scale.ticks, expected);
	uint64_t margin = MIN(ticks_in(JUMP_MIN_NS), distance / 2);

	scale.jump.from = last_ticks - margin;
	scale.jump.span = margin + MIN(passed, distance / 2);
	scale.jump.shift = scale.ticks - expected;
	scale.jump.until_ns = scale.ns + JUMP_REMEMBERED_NS;
}

void scale_update(void)
{
	static uint64_t known_suspended_ns;
	uint64_t last_ticks = scale.ticks, last_ns = scale.ns;

	clocks_read();

	uint64_t suspended_ns = stream_note_suspend();
	bool is_new_range = suspended_ns != known_suspended_ns || has_jumped(last_ticks, last_ns);

	known_suspended_ns = suspended_ns;
	if (is_new_range)
		jump_note(last_ticks, last_ns);
	else if (scale.ns > scale.jump.until_ns)
		scale.jump.span = 0;
	if (!scale.first_ticks || is_new_range) {
		scale.first_ticks = scale.ticks;
		scale.first_ns = scale.ns;
	} else if (scale.ticks > scale.first_ticks) {
		scale.ns_per_tick = ((__uint128_t)(scale.ns - scale.first_ns) << 32) /
				    (scale.ticks - scale.first_ticks);
	}

	uint64_t horizon_ns = stream_horizon_ns();

	/* A later call would be passed on without the kernel's records that belong inside it. */
	if (horizon_ns && horizon_ns < scale.ns && scale.ns_per_tick) {
		scale.ticks -= ticks_in(scale.ns - horizon_ns);
		scale.ns = horizon_ns;
	}
}
