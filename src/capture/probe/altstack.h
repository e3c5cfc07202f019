/*
 * The alternate stacks on which a thread's signal handlers are running. Their bounds come from the
 * signal's frame, so they are known after an attach too. A stack is forgotten as soon as the thread
 * has left it, since its memory may then become part of the thread's own stack.
 */
#ifndef STRATA_PROBE_ALTSTACK_H
#define STRATA_PROBE_ALTSTACK_H

#include "capture/probe/frames.h"

/* The task is stopped at a handler's first instruction. */
void altstack_handler_entered(struct task *task);

/* It is about to call sigreturn with that stack pointer. */
void altstack_handler_returns(struct chain *chain, uint64_t sp);

/* Which of the stacks holds `address`, counting from 1 for the outermost, or 0 for none. */
static inline size_t altstack_level(const struct chain *chain, uint64_t address)
{
	size_t level = chain->signal_stacks.count;

	while (level &&
	       !range_overlaps(chain->signal_stacks.items[level - 1].range, range_of(address, 1)))
		level--;
	return level;
}

/* Forgets the stacks that a thread at `sp` has left. */
static inline void altstack_note_sp(struct chain *chain, uint64_t sp)
{
	chain->signal_stacks.count = altstack_level(chain, sp);
}

#endif
