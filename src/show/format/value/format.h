/*
 * Calls and signals formatted as text or JSON: what lies between a line's prefix and its suffix.
 * Everything appended is safe for a terminal, and the JSON is valid UTF-8.
 */
#ifndef STRATA_FORMAT_VALUE_FORMAT_H
#define STRATA_FORMAT_VALUE_FORMAT_H

#include "core/base/buf.h"
#include "event.h"
#include "show/decode/style.h"

/*
 * The name, "(" and the arguments that are known at entry: `read(3, `. Returns true if that is all
 * of them, so that format_exit will add nothing.
 */
bool format_entry(struct buf *out, const struct style *style, struct call *call);

/* After format_entry, for a call that returned: the other arguments, without the ")". */
void format_exit(struct buf *out, const struct style *style, struct call *call);

/*
 * For a function with calls inside it, whose opening line can't wait for its exit. The opening is
 * the name and all arguments, with outputs as addresses: `fgets(0x7ffd3a1c, 80, 0x55e2a0)`. The
 * outputs are what it wrote, `s="one\n"`, or nothing.
 */
void format_opening(struct buf *out, const struct style *style, struct call *call);
void format_outputs(struct buf *out, const struct style *style, struct call *call);

/* What follows "= " for a call that returned. False, with nothing added, for a void function. */
bool format_result(struct buf *out, const struct style *style, struct call *call);

/* " (INJECTED)" and the like, after a result. */
void format_faults(struct buf *out, const struct call *call);

/* Its name, or else its number. */
void format_signal(struct buf *out, int signal);

/* An EVENT_LOST: `lost 3 events: REASON`. */
void format_loss(struct buf *out, const struct event *event);

/* The `{si_signo=...}` of an EVENT_SIGNAL. */
void format_siginfo(struct buf *out, const struct style *style, const struct event *event);

/* An untrusted name, unquoted, with control characters and bad UTF-8 escaped. */
void format_name(struct buf *out, const char *name);

/*
 * `"args":{...}`, and for a call that returned `,"ret":...` with "errno" and notes as they apply.
 */
void format_json_call(struct buf *out, const struct style *style, struct call *call);

/* The object for an EVENT_SIGNAL's siginfo. */
void format_json_siginfo(struct buf *out, const struct style *style, const struct event *event);

/* A quoted JSON string from which `bytes` can be recovered exactly. */
void format_json_string(struct buf *out, const void *bytes, size_t size);

/* Adds "exact", if it is needed, to the object that opens at `start` and is not yet closed. */
void format_json_exact(struct buf *out, size_t start);

/* Does that for the object on the last line, and ends both. */
void format_json_line_end(struct buf *out);

#endif
