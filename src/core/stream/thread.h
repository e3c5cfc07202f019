/* A thread as the stream knows it, whichever source its events come from. */
#ifndef STRATA_STREAM_THREAD_H
#define STRATA_STREAM_THREAD_H

#include "event.h"

struct thread {
	bool is_shown;          /* Its events are in the stream. */
	struct call *innermost; /* Its innermost open call outside the kernel. */
	struct call *current;   /* Its innermost open call of any layer. */
	struct live_reader live_reader;
};

#endif
