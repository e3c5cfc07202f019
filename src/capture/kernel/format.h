/*
 * A tracepoint's format, as tracefs gives it, turned into a description. A record then becomes a
 * point call whose captured data is the record's bytes, so that showing it needs no tracefs.
 */
#ifndef STRATA_KERNEL_FORMAT_H
#define STRATA_KERNEL_FORMAT_H

#include "core/base/buf.h"
#include "event.h"

struct event_format;

/* Of events/GROUP/NAME in tracefs, or NULL with errno set. It lasts. */
struct event_format *format_read(const char *group, const char *name);

/* What perf_event_open knows it by. */
uint64_t format_id(const struct event_format *format);

const char *format_description(const struct event_format *format);

/* Where the field lies in a record, or 0 if it has none of that name and size. */
size_t format_offset(const struct event_format *format, const char *field, size_t size);

/* Appends `TYPE NAME, ...`, as the kernel declares them. */
void format_list_fields(const struct event_format *format, struct buf *out);

/* Adds a record to the captured data that the description reads. */
void format_add_record(const struct event_format *format, struct captured *captured,
		       const uint8_t *record, size_t size);

#endif
