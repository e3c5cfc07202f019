/* Turns one record into the events that stops would have given. The record is untrusted. */
#ifndef STRATA_PATCH_INGEST_H
#define STRATA_PATCH_INGEST_H

#include "capture/patch/scale.h"
#include "capture/probe/site.h"
#include "capture/ptrace/overhead.h"
#include "ring.h"
#include "shortcut.h"

/* Returns false if the agent can't have written it. */
bool ingest_record(struct task *task, const struct ring_record *record, uint64_t time_ns);

/* The same for the entry or the exit of a plain call that is over, and so needs no frame. */
void ingest_plain(struct task *task, const struct ring_record *record,
		  const struct bare_event *event);

/*
 * After a hit at `site`: if the call that began there has outputs, makes sure that its return site
 * will copy them, and returns its frame.
 */
const struct frame *ingest_expect_outputs(struct task *task, const struct site *site);

extern uint64_t ingest_least_gap_ns;

/* How much of the `gap_ns` since the thread's last record was the agent's. */
static inline uint64_t ingest_overhead_ns(const struct ring_record *record, uint64_t gap_ns)
{
	uint64_t work_ns = record->work ? scale_length_ns(work_unpack(record->work)) : 0;

	work_ns += overhead_unseen_ns(&ingest_least_gap_ns, gap_ns);
	return MIN(gap_ns, work_ns);
}

#endif
