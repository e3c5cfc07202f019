/* What aarch64 adds to capture/patch/state_pointer.h. */
#ifndef STRATA_PATCH_AARCH64_STATE_POINTER_H
#define STRATA_PATCH_AARCH64_STATE_POINTER_H

#include "capture/patch/state_pointer.h"

/* The stopped task looked for its thread state by `key`, and found none. */
void state_pointer_learn(struct task *task, uint64_t key);

#endif
