#include "capture/kernel/bell.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include "capture/kernel/merge.h"

static VEC(struct perf_ring) rings; /* By processor. */
static VEC(int) descriptors;
static bool is_broken, is_armed;

void bell_watch(int tid, int cpu, bool inherits)
{
	struct perf_event_attr attr = perf_dummy();

	VEC_REACH(&rings, (size_t)cpu);

	struct perf_ring *ring = &rings.items[cpu];

	if (!ring->control && perf_ring_open(ring, cpu, getpagesize(), getpagesize()) == 0)
		merge_wake_on(ring->fd);
	attr.context_switch = true;
	attr.inherit = inherits;
	attr.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED;

	int fd = ring->control ? perf_open(attr, tid, cpu) : -1;

	if (fd >= 0)
		VEC_PUSH(&descriptors, fd);
	is_broken |= fd < 0 || ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, ring->fd) != 0;
}

static void arm(bool on)
{
	is_armed = on;
	VEC_FOR_EACH (fd, &descriptors)
		ioctl(*fd, on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
}

/* A thread's counter has time only while the thread runs. */
static uint64_t running_ns(void)
{
	uint64_t sum_ns = 0, count_and_time[2];

	VEC_FOR_EACH (fd, &descriptors)
		if (read(*fd, count_and_time, sizeof count_and_time) == sizeof count_and_time)
			sum_ns += count_and_time[1];
	return sum_ns;
}

bool bell_rest(void)
{
	static uint64_t ran_ns;

	if (is_broken || !descriptors.count)
		return false;
	VEC_FOR_EACH (ring, &rings) {
		if (!ring->control)
			continue;
		perf_ring_refresh(ring);
		perf_ring_consume(ring, ring->head - ring->tail);
	}
	if (!is_armed) {
		arm(true);
		ran_ns = running_ns();
		return false;
	}
	if (running_ns() != ran_ns)
		arm(false);
	return is_armed;
}
