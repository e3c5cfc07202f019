/*
 * Calls and signals spelled as text or JSON: what lies between a line's prefix and its suffix.
 * Everything appended is safe for a terminal, and the JSON is valid UTF-8.
 */
#ifndef STRATA_SPELL_SPELL_H
#define STRATA_SPELL_SPELL_H

#include "base/buf.h"
#include "decode/style.h"
#include "event.h"

/*
 * The name, "(" and the arguments that are known at entry: `read(3, `. Returns true if that is all
 * of them, so that spell_exit will add nothing.
 */
bool spell_entry(struct buf *out, const struct style *style, struct call *call);

/* After spell_entry, for a call that returned: the other arguments, without the ")". */
void spell_exit(struct buf *out, const struct style *style, struct call *call);

/*
 * For a function with calls inside it, whose opening line can't wait for its exit. The opening is
 * the name and all arguments, with outputs as addresses: `fgets(0x7ffd3a1c, 80, 0x55e2a0)`. The
 * outputs are what it wrote, `s="one\n"`, or nothing.
 */
void spell_opening(struct buf *out, const struct style *style, struct call *call);
void spell_outputs(struct buf *out, const struct style *style, struct call *call);

/* What follows "= " for a call that returned. False, with nothing added, for a void function. */
bool spell_result(struct buf *out, const struct style *style, struct call *call);

/* " (INJECTED)" and the like, after a result. */
void spell_tampering(struct buf *out, const struct call *call);

/* Its name, or else its number. */
void spell_signal(struct buf *out, int signal);

/* An EVENT_LOST: `lost 3 events: REASON`. */
void spell_loss(struct buf *out, const struct event *event);

/* The `{si_signo=...}` of an EVENT_SIGNAL. */
void spell_siginfo(struct buf *out, const struct style *style, const struct event *event);

/* An untrusted name, unquoted, with control characters and bad UTF-8 escaped. */
void spell_name(struct buf *out, const char *name);

/*
 * `"args":{...}`, and for a call that returned `,"ret":...` with "errno" and notes as they apply.
 */
void spell_json_call(struct buf *out, const struct style *style, struct call *call);

/* The object for an EVENT_SIGNAL's siginfo. */
void spell_json_siginfo(struct buf *out, const struct style *style, const struct event *event);

/* A quoted JSON string from which `bytes` can be recovered exactly. */
void spell_json_string(struct buf *out, const void *bytes, size_t size);

/* Adds "exact", if it is needed, to the object that opens at `start` and is not yet closed. */
void spell_json_exact(struct buf *out, size_t start);

/* Does that for the object on the last line, and ends both. */
void spell_json_line_end(struct buf *out);

#endif
