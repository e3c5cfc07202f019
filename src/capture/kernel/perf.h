/*
 * perf_event_open as a source of records. Each *counter* is opened on every traced thread, for each
 * processor, and all write to one ring for each processor. The kernel hands them on to children if
 * those are followed. What a full ring drops is reported here.
 */
#ifndef STRATA_KERNEL_PERF_H
#define STRATA_KERNEL_PERF_H

#include <linux/perf_event.h>
#include <sys/types.h>

#include "core/base/cursor.h"

/* What the counter did not ask for is 0. Pointers are good until `take` returns. */
struct perf_sample {
	pid_t pid, tid;
	uint64_t time_ns; /* The stream's. */
	uint64_t ip, address, period;
	uint32_t cpu;
	bool is_in_kernel;
	const uint64_t *chain; /* With the kernel's PERF_CONTEXT marks. */
	size_t chain_length;
	const uint8_t *raw;
	size_t raw_size;
	struct cursor
		rest; /* What follows PERF_SAMPLE_RAW, such as the user's registers and stack. */
};

/* Embed this in a struct that lasts. */
struct perf_counter {
	/*
	 * What to count, how often to sample, and what to exclude. Samples always have the thread
	 * and the time. The clock, inheritance and enabling are set here.
	 */
	struct perf_event_attr attr;
	const char *name;   /* For messages. */
	const char *filter; /* For a tracepoint, in the kernel's syntax; or NULL. */
	void (*take)(struct perf_counter *self, const struct perf_sample *sample);
	/* If it has attr.sample_id_all: gets the records that are no samples, each in its turn. */
	void (*note)(const struct perf_event_header *record);
};

/* 0 if the kernel would let this process count that on itself, or else an errno. */
int perf_check(const struct perf_counter *counter);

/* The same, after narrowing it to the program's own code, which a plain user may be allowed. */
int perf_check_without_kernel(struct perf_counter *counter);

/* What to do about an errno of perf_check. */
const char *perf_remedy(int error);

/* Call before merge_enable, or from the `start` of a source. */
void perf_add(struct perf_counter *counter);

/*
 * Within a `take`: whether the thread goes straight on to a sample of `counter`, with no other of
 * the counter in hand between.
 */
bool perf_leads_to(const struct perf_counter *counter);

/* Has the counters closed as soon as the stream ends, since they keep probes from being removed. */
void perf_close_at_stop(void);

#endif
