/* The values of options. Each function fails with a message, and a suggestion, on a mistake. */
#ifndef STRATA_CLI_OPTIONS_VALUES_H
#define STRATA_CLI_OPTIONS_VALUES_H

#include <stdbool.h>
#include <stdint.h>

#include "core/base/fdset.h"

struct given {
	const char *option; /* As the user spelled it, for messages. */
	const char *value;  /* NULL if there is none. */
};

static inline bool given_is_letter(struct given given)
{
	return given.option[2] == '\0';
}

/* A list of these ends with a NULL name. */
struct word {
	const char *name;
	uint64_t meaning;
};

uint64_t value_number(struct given given, uint64_t least, uint64_t most);

/* A number and a unit: 10ms, 1.5s. */
uint64_t value_duration_ns(struct given given);

/* strace's form of that: a bare number is microseconds, and no unit is longer than a second. */
uint64_t value_microseconds_ns(struct given given);

/* Bytes, 1K at least: 4096, 64K, 1.5M, 2GiB. */
uint64_t value_size(struct given given);

uint64_t value_word(struct given given, const struct word *words);

/* The same, where capitals make another word. */
uint64_t value_exact_word(struct given given, const struct word *words);

/* The union of the meanings of some words, or `all` or `none`, with a leading `!` to negate it. */
uint64_t value_word_set(struct given given, const struct word *words);

/* The same for signals, by name or number. Signal N is bit N - 1. */
uint64_t value_signal_set(struct given given);

/* The same for descriptors. It replaces `set`. */
void value_fdset(struct given given, struct fdset *set);

/* Moves the next item of a list into `item`, which the caller frees. False after the last. */
bool value_next_item(const char **list, const char *separators, char **item);

#endif
