/* A target takes one input, as a new process of strata would. docs/reliability.md has the method.
 */
#ifndef STRATA_FUZZ_H
#define STRATA_FUZZ_H

#include "core/base/cursor.h"

void fuzz_decoders(struct cursor input);
void fuzz_descriptions(struct cursor input);
void fuzz_elf(struct cursor input);
void fuzz_options(struct cursor input);
void fuzz_ring(struct cursor input);
void fuzz_saved(struct cursor input);

/* Reports a finding that is no crash, and aborts. */
_Noreturn void fuzz_fail(const char *what, struct cursor captured);

/* Tells libFuzzer of something that an input reached and that coverage of code can't show. */
void fuzz_note_feature(uint64_t hash);

/* The next `size` bytes as a number, or 0 once the input has run out. */
static inline uint64_t fuzz_take(struct cursor *input, size_t size)
{
	uint64_t value;

	cursor_uint(input, size, &value);
	return value;
}

#endif
