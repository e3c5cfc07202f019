/* Finds the calls among a ring's records that are over already, and passes them on without frames.
 */
#ifndef STRATA_PATCH_PLAIN_H
#define STRATA_PATCH_PLAIN_H

#include "capture/patch/rings.h"

/*
 * Passes on and consumes some of the records with which the ring's window begins, up to
 * `last_ticks`. Returns how many.
 */
size_t plain_drain(struct ring *ring, uint64_t last_ticks);

#endif
