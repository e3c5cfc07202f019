/*
 * A short cut for the text of plain values: integers, and pointers to data, that lie in registers.
 * Most hot calls have no others, and are then formatted without a walk. Each function returns
 * false, with nothing added, if the walk is needed after all.
 */
#ifndef STRATA_FORMAT_VALUE_PLAIN_H
#define STRATA_FORMAT_VALUE_PLAIN_H

#include "show/format/value/format.h"

/* Follows the result of a function with no known type. */
#define RAW_RESULT_MARK " (raw)"

/* As format_entry, whose result it gives in `is_whole`. */
bool format_plain_entry(struct buf *out, const struct style *style, struct call *call,
			bool *is_whole);

/* The result of a call that has one and did not fail. */
bool format_plain_result(struct buf *out, const struct style *style, const struct call *call);

#endif
