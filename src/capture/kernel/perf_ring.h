/* The ring into which the kernel writes the records of one processor's counters. */
#ifndef STRATA_KERNEL_PERF_RING_H
#define STRATA_KERNEL_PERF_RING_H

#include <linux/perf_event.h>
#include <stdbool.h>

#include "core/base/buf.h"

struct perf_ring {
	int fd, cpu;
	struct perf_event_mmap_page *control;
	const uint8_t *data;
	uint64_t size, head, tail;
	bool was_crowded;  /* It may have dropped records. Its reader clears this. */
	struct buf joined; /* A record that wraps around. */
};

/* perf_event_open on the stream's clock. Returns a descriptor, or a negative errno. */
int perf_open(struct perf_event_attr attr, int tid, int cpu);

/* A counter that counts nothing, and needs no privilege. */
struct perf_event_attr perf_dummy(void);

/*
 * Makes a ring of `size` bytes, a power of two and at least a page, or as much as may be locked.
 * Its descriptor becomes readable after every 1/`wakeups` of that. Returns 0 or an errno.
 */
int perf_ring_open(struct perf_ring *ring, int cpu, size_t size, unsigned wakeups);

/* Learns of new records. */
void perf_ring_refresh(struct perf_ring *ring);

/* The record at `position`, which starts at `tail`, or NULL. It is good until the next look. */
const struct perf_event_header *perf_ring_at(struct perf_ring *ring, uint64_t position);

/* Copies the first bytes of such a record, and leaves the last look good. */
void perf_ring_copy(const struct perf_ring *ring, uint64_t position, void *into, size_t size);

/* Gives the kernel back the room of that many bytes. */
void perf_ring_consume(struct perf_ring *ring, uint64_t size);

#endif
