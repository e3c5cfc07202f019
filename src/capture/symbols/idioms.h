/* What a machine's compilers, linkers and kernel leave in code that has no tables to say so. */
#ifndef STRATA_SYMBOLS_IDIOMS_H
#define STRATA_SYMBOLS_IDIOMS_H

#include "capture/symbols/gotable.h"
#include "capture/symbols/rules.h"

/* The rules at a function's first instruction, and those of a chain of frame pointers. */
const struct frame_rules *idiom_just_called(enum abi abi);
const struct frame_rules *idiom_frame_chain(enum abi abi);

/* The rules at `address` that the code itself shows, or NULL. `function` may be NULL. */
const struct frame_rules *idiom_rules(struct image *image, const struct image_function *function,
				      uint64_t address);

/* Those of a signal trampoline that `ip` is in or just past, if no table can be trusted for it. */
const struct frame_rules *idiom_signal_rules(struct image *image, uint64_t ip);

/* Those of a Go function that has lowered its stack pointer by `size`. */
struct frame_rules idiom_go_rules(enum abi abi, const struct go_function *function, int64_t size);

/* Whether the code of an unwind entry starts as a PLT does. */
bool idiom_is_plt(struct cursor code);

/* How far from the thread pointer the executable's own thread-local storage starts. */
int64_t idiom_tls_offset(const GElf_Phdr *tls);

#endif
