#include "capture/kernel/perf_ring.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "core/base/alloc.h"

enum { TAIL_STEP = 4096 };

int perf_open(struct perf_event_attr attr, int tid, int cpu)
{
	attr.size = sizeof attr;
	attr.use_clockid = true;
	attr.clockid = CLOCK_MONOTONIC;

	long fd = syscall(SYS_perf_event_open, &attr, tid, cpu, -1, PERF_FLAG_FD_CLOEXEC);

	return fd < 0 ? -errno : (int)fd;
}

struct perf_event_attr perf_dummy(void)
{
	return (struct perf_event_attr){
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_DUMMY,
		.disabled = true,
		.exclude_kernel = true,
	};
}

/* The ring belongs to a counter of our own, so that it outlasts any traced thread. */
static int ring_map(struct perf_ring *ring, int cpu, size_t size, unsigned wakeups)
{
	struct perf_event_attr attr = perf_dummy();

	attr.watermark = true;
	attr.wakeup_watermark = size / wakeups;

	int fd = perf_open(attr, 0, cpu);

	if (fd < 0)
		return -fd;

	void *start = mmap(NULL, getpagesize() + size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	int error = errno;

	if (start == MAP_FAILED) {
		close(fd);
		return error;
	}
	*ring = (struct perf_ring){ .fd = fd,
				    .cpu = cpu,
				    .control = start,
				    .data = (uint8_t *)start + getpagesize(),
				    .size = size };
	return 0;
}

int perf_ring_open(struct perf_ring *ring, int cpu, size_t size, unsigned wakeups)
{
	size_t page_size = getpagesize();
	int error;

	size = MAX(size, page_size);
	do {
		error = ring_map(ring, cpu, size, wakeups);
		size /= 2;
	} while ((error == EPERM || error == ENOMEM) && size >= page_size);
	return error;
}

void perf_ring_refresh(struct perf_ring *ring)
{
	ring->head = __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
}

const struct perf_event_header *perf_ring_at(struct perf_ring *ring, uint64_t position)
{
	uint64_t offset = position & (ring->size - 1), room = ring->size - offset;
	const struct perf_event_header *record = (const void *)(ring->data + offset);

	if (position >= ring->head)
		return NULL;
	if (record->size <= room)
		return record;
	ring->joined.size = 0;
	buf_add(&ring->joined, record, room);
	buf_add(&ring->joined, ring->data, record->size - room);
	return (const void *)ring->joined.bytes;
}

void perf_ring_copy(const struct perf_ring *ring, uint64_t position, void *into, size_t size)
{
	uint64_t offset = position & (ring->size - 1);
	size_t first = size < ring->size - offset ? size : ring->size - offset;

	memcpy(mempcpy(into, ring->data + offset, first), ring->data, size - first);
}

/* The kernel reads the tail for each record that it writes, so it is moved in large steps. */
void perf_ring_consume(struct perf_ring *ring, uint64_t size)
{
	ring->tail += size;
	if (ring->tail != ring->head && ring->tail % TAIL_STEP >= size)
		return;

	uint64_t head = __atomic_load_n(&ring->control->data_head, __ATOMIC_RELAXED);

	ring->was_crowded |= head - ring->control->data_tail > ring->size / 2;
	__atomic_store_n(&ring->control->data_tail, ring->tail, __ATOMIC_RELEASE);
}
