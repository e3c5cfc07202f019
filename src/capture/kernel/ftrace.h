/* The run's private tracefs instance, and the records in its buffers. */
#ifndef STRATA_KERNEL_FTRACE_H
#define STRATA_KERNEL_FTRACE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Its bytes are good until the next call of ftrace_peek or ftrace_consume. */
struct ftrace_record {
	uint64_t time_ns; /* The stream's. */
	void *bytes;
	bool follows_loss;
	uint64_t lost; /* How many records, if that is known. */
};

/* Makes the instance, with recording off. Fails with a message. */
void ftrace_create(void);
bool ftrace_offers(const char *tracer);

/* Adds to one of the instance's files. Returns 0 or an errno. */
int ftrace_write(const char *file, const char *text);

/* The same before anything is launched: it fails with a message. */
void ftrace_set(const char *file, const char *text);

/* The instance can't be removed between these two. */
void ftrace_open(void);
void ftrace_close(void);

/* Has ftrace_peek look again at the buffers that it found empty. */
void ftrace_refresh(void);

/* The oldest record of all processors, or NULL. */
const struct ftrace_record *ftrace_peek(void);
void ftrace_consume(void);

#endif
