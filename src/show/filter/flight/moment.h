/* An event as the flight recorder keeps it: one packed allocation, with its captured data. */
#ifndef STRATA_FILTER_FLIGHT_MOMENT_H
#define STRATA_FILTER_FLIGHT_MOMENT_H

#include "event.h"

struct moment {
	struct moment *before, *after; /* On the timeline. */
	struct moment *earlier;        /* In its group: see timeline.h. */
	union {
		struct moment *next_to_go; /* Of the last of a group. */
		struct call *copy;         /* Of an entry that was dumped: what later stages saw. */
	};
	uint64_t dropped_before; /* How many events there were between `before` and this. */
	uint64_t time_ns;
	int32_t pid, tid;
	uint32_t size; /* Of `packed`. */
	uint8_t type, abi;
	bool is_dumped : 1, ends_group : 1;
	bool is_of_root : 1; /* The ATTACH of a thread that was launched or seized. */
	uint8_t packed[];
};

/*
 * Keeps the event's chunks from `first_chunk` on. `ticket` names the call of a SUSPEND or a RESUME.
 * The caller frees it.
 */
struct moment *moment_pack(const struct event *event, uint32_t first_chunk, uint64_t ticket);

/* The memory that it takes, with the allocator's share. */
static inline size_t moment_cost(const struct moment *moment)
{
	return sizeof *moment + moment->size + 2 * sizeof(size_t);
}

/* Its type, thread and time, with neither call nor captured data. */
struct event moment_head(const struct moment *moment);

struct call *moment_unpack_entry(const struct moment *moment);
void moment_unpack_exit(const struct moment *moment, struct call *call);
uint64_t moment_unpack_ticket(const struct moment *moment);
uint64_t moment_unpack_overhead_ns(const struct moment *moment);

/* For any other type. The event is good as long as `moment` and `captured` are. */
struct event moment_unpack_other(const struct moment *moment, struct captured *captured);

#endif
