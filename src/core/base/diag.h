/*
 * strata's own messages: one line on stderr that names the cause and the remedy. Control characters
 * and bad UTF-8 are escaped, so a message may quote untrusted text.
 */
#ifndef STRATA_BASE_DIAG_H
#define STRATA_BASE_DIAG_H

#include <stdbool.h>

/*
 * Messages begin with `argv0`, which must last. Under another name, such as that of a link called
 * strace, it is shown whole, as strace does. strata's own name is shown without its folder.
 */
void diag_set_name(const char *argv0);
const char *diag_name(void);

__attribute__((format(printf, 1, 2))) void diag_warn(const char *format, ...);

/* Also exits with status 1. Not for use while there are tracees, which must be released first. */
__attribute__((format(printf, 1, 2))) _Noreturn void diag_fail(const char *format, ...);

/* Has `failed` run before diag_fail exits. It may jump away instead of returning. */
void diag_on_failure(void (*failed)(void));

/* Has `prepare` run before each message, so that a trace on stderr can finish its line. */
void diag_before(void (*prepare)(void *context), void *context);

/*
 * Shows `text` on the last line of the terminal at stderr, until the next message. NULL erases it.
 */
void diag_status(const char *text);

bool diag_has_spoken(void);

#endif
