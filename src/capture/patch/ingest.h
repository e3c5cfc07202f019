/* Turns one record into the events that stops would have given. The record is untrusted. */
#ifndef STRATA_PATCH_INGEST_H
#define STRATA_PATCH_INGEST_H

#include "capture/probe/site.h"
#include "ring.h"

/* Returns false if the agent can't have written it. */
bool ingest_record(struct task *task, const struct ring_record *record, uint64_t time_ns);

/*
 * After a hit at `site`: if the call that began there has outputs, makes sure that its return site
 * will copy them, and returns its frame.
 */
const struct frame *ingest_expect_outputs(struct task *task, const struct site *site);

/* Takes the agent's work on a record off its thread's clock. ingest_record does this by itself. */
void ingest_charge(struct task *task, const struct ring_record *record);

#endif
