/*
 * What reports print with. Text is a few short, ranked lists. JSON is an object a line, for every
 * entry, with raw numbers: bytes and nanoseconds.
 */
#ifndef STRATA_REPORT_ANSWER_H
#define STRATA_REPORT_ANSWER_H

#include <stdbool.h>

#include "core/base/buf.h"

struct answer {
	struct buf *out;
	bool json;
	size_t top;         /* --top, or 0. */
	const char *report; /* The name of the one that is printing. */
	size_t start;       /* Where in `out` its text begins. */
};

void answer_begin(struct answer *answer, const char *report, bool is_titled);

/* How many of a list's `count` entries to print, if `usual` suit it. In JSON, all. */
size_t answer_shown(const struct answer *answer, size_t count, size_t usual);

/* In text: a list's heading, set off from what came before. It ends the line. */
__attribute__((format(printf, 2, 3))) void answer_heading(struct answer *answer, const char *format,
							  ...);

/* In text: "... and N more", unless `left` is 0. */
void answer_more(struct answer *answer, size_t left);

/* In either form: something that limits the answer. It may quote untrusted text. */
__attribute__((format(printf, 2, 3))) void answer_note(struct answer *answer, const char *format,
						       ...);

/* Text for people, to pass straight to printf: `size_text(bytes).text`. */
struct figure {
	char text[48];
};

struct figure size_text(uint64_t bytes);                    /* 12 B, 3.4 KiB */
struct figure duration_text(uint64_t time_ns);              /* 850 us, 12.3 ms, 1.20 s */
struct figure count_text(uint64_t count, const char *noun); /* 1 file, 2 files, 3 processes */
struct figure error_text(int error);                        /* ENOENT */

/* Untrusted text, with control characters and bad UTF-8 escaped. */
void answer_text(struct answer *answer, const char *text);

/* Starts a line's object: {"kind":KIND,"report":NAME. End it with answer_close. */
void answer_open(struct answer *answer, const char *kind);
void answer_close(struct answer *answer);

/* Members. `key` is NULL within an array. A NULL string is left out, and so is a false flag. */
void answer_string(struct answer *answer, const char *key, const char *text);
void answer_number(struct answer *answer, const char *key, int64_t number);
void answer_flag(struct answer *answer, const char *key, bool is_set);

/* Starts and ends a member that is an array or an object: `bracket` is one of []{}. */
void answer_nest(struct answer *answer, const char *key, char bracket);
void answer_unnest(struct answer *answer, char bracket);

#endif
