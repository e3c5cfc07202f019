/*
 * Waking a sleeping tracer costs more than all else in a stop. So while stops come in quick
 * succession the keeper polls for the next one, as long as no other thread wants its processor.
 */
#ifndef STRATA_PTRACE_SPIN_H
#define STRATA_PTRACE_SPIN_H

#include <stdbool.h>
#include <stdint.h>

struct spin {
	uint64_t turn_ns, end_ns;
	bool is_cut_short; /* Its caller had other work to do. */
};

/* Returns false if the keeper should sleep instead. It spins for at most `patience_ns`. */
bool spin_begin(struct spin *spin, uint64_t patience_ns);

/* Comes before each poll. Returns false if there is to be no other. */
bool spin_turn(struct spin *spin);

void spin_end(const struct spin *spin, bool has_paid);

#endif
