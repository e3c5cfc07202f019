/* The data of -e read and -e write, for a call that has ended. */
#ifndef STRATA_FORMAT_DUMP_H
#define STRATA_FORMAT_DUMP_H

#include "core/base/buf.h"
#include "show/decode/payload.h"

/* strace's lines of hexadecimal and text. */
void dump_format(struct buf *out, const struct dumps *dumps, struct call *call);

/* `,"dump":[...]`, if there is any. */
void dump_format_json(struct buf *out, const struct dumps *dumps, struct call *call);

#endif
