/* What aarch64 adds to capture/patch/thread_pointer.h. */
#ifndef STRATA_PATCH_AARCH64_THREAD_POINTER_H
#define STRATA_PATCH_AARCH64_THREAD_POINTER_H

#include "capture/patch/thread_pointer.h"

/* The stopped task looked for its thread state by `key`, and found none. */
void thread_pointer_learn(struct task *task, uint64_t key);

#endif
