/* All the data that a system call read or wrote, for -e read and -e write. */
#ifndef STRATA_DECODE_PAYLOAD_H
#define STRATA_DECODE_PAYLOAD_H

#include "event.h"
#include "show/decode/style.h"

struct payload_buffer {
	bool is_vectored;
	uint64_t index; /* Among its iovecs. */
	uint64_t size;  /* Never 0. */
	struct view data;
};

/* Embed this first in a reader's own struct. */
struct payload_reader {
	/* Only for the calls that carry several messages. May be NULL. */
	void (*message)(struct payload_reader *self, uint64_t index, uint64_t buffer_count);
	void (*buffer)(struct payload_reader *self, const struct payload_buffer *buffer);
};

/* At a call's exit. With no reader, it only captures the data. */
void payload_read(const struct dumps *dumps, struct call *call, struct payload_reader *reader);

/* Adds the calls that may have something to dump. */
void payload_add_calls(const struct dumps *dumps, struct syscall_set *set);

#endif
