/* What the rest of strata asks about a call, apart from formatting it. */
#ifndef STRATA_DECODE_DECODE_H
#define STRATA_DECODE_DECODE_H

#include "event.h"
#include "show/decode/style.h"

/* Untrusted for a symbol. An unknown system call's name lasts until this is next called. */
const char *decode_name(const struct call *call);

/* The same, but text calls a socketcall whose arguments can't be read by its own name. */
const char *decode_text_name(struct call *call);

/* The errno that a returned call failed with, the kernel's restart codes included, or 0. */
int decode_error(struct call *call);

/*
 * Asks for all the captured data that showing `event` in `style`, in any format, will need. A stage
 * that passes an event on later than it came, or saves it, calls this while the tracee is still
 * stopped.
 */
void decode_gather(const struct style *style, const struct event *event);

/* Where a thread was at EVENT_SIGNAL or EVENT_STOPPED. 0 if that is not known. */
uint64_t decode_signal_ip(const struct event *event);

/* At those and at EVENT_EXITED, sets `number` to the last system call, if that is known. */
void decode_last_syscall(const struct event *event, uint64_t *number);

/* "SIGINT", "SIGRT_2"; NULL for a number that is no signal. */
const char *signal_name(int signal);

/* "ENOENT"; NULL for an unknown one. */
const char *error_name(int error);

#endif
