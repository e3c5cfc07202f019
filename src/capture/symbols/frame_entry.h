/* Puts what is known of a frame in the short form that the agent can follow: see frame_table.h. */
#ifndef STRATA_SYMBOLS_FRAME_ENTRY_H
#define STRATA_SYMBOLS_FRAME_ENTRY_H

#include "capture/symbols/unwind.h"

/*
 * For a native frame: fills in all but the entry's address and number, and appends to `shown` what
 * a stack gets from the frame. Returns false if the short form can't say exactly the same.
 */
bool frame_entry_make(const struct walked_frame *walked, struct frame_entry *entry,
		      struct buf *shown);

#endif
