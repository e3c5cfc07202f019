/* Finds the calls among a ring's records that can take the shortcut of include/shortcut.h. */
#ifndef STRATA_PATCH_SHORTCUT_H
#define STRATA_PATCH_SHORTCUT_H

#include "capture/patch/rings.h"

/*
 * Passes on and consumes some of the records with which the ring's window begins, up to
 * `last_ticks`. Returns how many.
 */
size_t shortcut_drain(struct ring *ring, uint64_t last_ticks);

#endif
