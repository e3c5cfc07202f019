#include "capture/ptrace/spin.h"

#include <fcntl.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "core/base/units.h"
#include "core/stream/stream.h"

enum {
	SLICE_LOST_FACTOR = 50,
	CREDIT_MAX = 8,
	RETRY_PERIOD = 32, /* Waits between tries, once spinning has stopped paying. */
};
#define KNOB(n, d)                                                                                 \
	({                                                                                         \
		static long v = -1;                                                                \
		if (v < 0)                                                                         \
			v = getenv(n) ? atol(getenv(n)) : d;                                       \
		v;                                                                                 \
	})

static int credit = CREDIT_MAX;
static uint64_t barred_until_ns, last_ns;

static bool crowded(void)
{
	static int fd = -1;
	char text[128] = "";
	if (!KNOB("LOAD", 0))
		return false;
	if (fd < 0)
		fd = open("/proc/loadavg", O_RDONLY | O_CLOEXEC);
	if (pread(fd, text, 127, 0) <= 0)
		return false;
	char *slash = strchr(text, '/');
	while (slash[-1] != ' ')
		slash--;
	return atoi(slash) > 2;
}

bool spin_begin(struct spin *spin, uint64_t patience_ns)
{
	static unsigned waits;
	uint64_t now = stream_now(), limit = KNOB("SPIN", 500) * NS_PER_US;

	*spin = (struct spin){ now, now, now + MIN(patience_ns, limit), patience_ns < limit };
	return patience_ns && now >= barred_until_ns && (credit || ++waits % RETRY_PERIOD == 0);
}

bool spin_turn(struct spin *spin)
{
	if (spin->turn_ns >= spin->end_ns)
		return false;
	if (crowded())
		return !(spin->is_cut_short = true);
	if (KNOB("YIELD", 1))
		sched_yield();

	uint64_t now = stream_now(), lost_ns = now - spin->turn_ns;

	if (lost_ns > (uint64_t)KNOB("LOST", 500) * NS_PER_US)
		barred_until_ns = now + SLICE_LOST_FACTOR * lost_ns;
	last_ns = spin->turn_ns;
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

uint64_t spin_last_ns(void)
{
	return last_ns;
}
