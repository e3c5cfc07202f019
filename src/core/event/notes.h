/*
 * Notes are the state that a stage keeps about one call, from its entry to its exit. They lie in
 * the call itself, so a stage needs no table of open calls.
 *
 * Each stage has a slot of its own, which it claims the first time that it asks. So any stages may
 * see the same call, also two of one kind, as long as at most CALL_NOTE_SLOTS of them take notes.
 * Nothing is registered beforehand or given back afterwards.
 */
#ifndef STRATA_EVENT_NOTES_H
#define STRATA_EVENT_NOTES_H

#include <assert.h>

#include "event.h"

/* The CALL_NOTE_WORDS that belong to `stage`, which is any address that names it. Zero at first. */
static inline uint64_t *call_notes(struct call *call, const void *stage)
{
	struct note_slot *slot = call->notes.slots;

	for (; slot->stage != stage; slot++)
		if (!slot->stage) {
			assert(slot < call->notes.slots + CALL_NOTE_SLOTS);
			*slot = (struct note_slot){ .stage = stage };
			slot[1].stage = NULL;
			break;
		}
	return slot->words;
}

static inline void call_notes_clear(struct call *call)
{
	call->notes.decode[0] = call->notes.decode[1] = 0;
	call->notes.arrival_ns = 0;
	call->notes.slots[0].stage = NULL;
}

#endif
