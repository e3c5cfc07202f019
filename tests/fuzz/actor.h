/* A made-up thread, whose registers, memory and facts all come from the input. */
#ifndef STRATA_FUZZ_ACTOR_H
#define STRATA_FUZZ_ACTOR_H

#include "showing.h"

struct actor {
	struct live_reader live_reader;
	struct cursor memory;
	size_t given;   /* How many bytes of it have been read. */
	uint64_t shift; /* Of the memory at a call's exit. */
	struct showing showing;
	struct captured captured;
	uint64_t time_ns;
};

/* Takes a byte of the input, which picks the view. */
void actor_start(struct actor *actor, struct cursor *input);

/* A call with registers and results from the input. The rest of that is the memory. */
struct call *actor_make_call(struct actor *actor, struct cursor *input, enum layer layer,
			     enum abi abi);
void actor_perform(struct actor *actor, struct call *call);
void actor_take_signal(struct actor *actor, enum abi abi, int signal);

/* Ends the run, and checks what was shown. `on_key` is as for check_json. */
void actor_finish(struct actor *actor, void (*on_key)(uint64_t hash));

#endif
