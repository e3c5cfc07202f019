/* Answers a decoder's questions from the live system. */
#ifndef STRATA_LIVE_READER_H
#define STRATA_LIVE_READER_H

#include "event.h"

/* `self` is a task's. What depends on the task's state is answered only while it is stopped. */
size_t live_reader_ask(struct live_reader *self, enum attribute attribute, uint64_t key,
		       uint8_t *into, size_t size, int *error);

#endif
