/* The stage that writes one JSON object a line. docs/json.md describes the fields. */
#ifndef STRATA_FORMAT_JSON_H
#define STRATA_FORMAT_JSON_H

#include "core/base/buf.h"
#include "event.h"
#include "show/format/options.h"

/* It owns `fd`. */
struct consumer *json_new(const struct output_options *options, int fd);

/* The rest is for formats that carry the same fields. Each field is formatted after a comma. */

/* NULL for an event that has no object. */
const char *json_kind(const struct event *event);

/* "name", "module" and "abi". */
void json_format_callee(struct buf *out, const struct call *call);

/* What the object has beyond its kind, name, thread, times and depth. */
void json_format_details(struct buf *out, const struct output_options *options,
			 const struct event *event);

/* `key` and a signal's name. */
void json_format_signal(struct buf *out, const char *key, int signal);

/* Makes an object of the fields from `start` on. */
void json_enclose(struct buf *out, size_t start);

#endif
