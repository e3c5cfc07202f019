/* Turns one record into the events that stops would have given. The record is untrusted. */
#ifndef STRATA_FAST_REPLAY_H
#define STRATA_FAST_REPLAY_H

#include "probe/site.h"
#include "ring.h"

/* Returns false if the agent can't have written it. */
bool replay_record(struct task *task, const struct ring_record *record, uint64_t time_ns);

/*
 * After a hit at `site`: if the call that began there has outputs, makes sure that its return site
 * will copy them, and returns its frame.
 */
const struct frame *replay_expect_outputs(struct task *task, const struct site *site);

/* Takes the agent's work on a record off its thread's clock. replay_record does this by itself. */
void replay_charge(struct task *task, const struct ring_record *record);

#endif
