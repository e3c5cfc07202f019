/*
 * Turns the kernel's records of functions into nested calls. Each thread has a stack of *frames*,
 * one for each function that it is known to be in. A frame is shown if its function is selected or
 * the frame below it is shown. An interrupt is no part of the function that it interrupts, and what
 * strata's own stops and probes run is never shown.
 */
#ifndef STRATA_KERNEL_KFUNC_NEST_H
#define STRATA_KERNEL_KFUNC_NEST_H

#include "capture/kernel/kfunc_set.h"
#include "core/stream/thread.h"

/* A thread came to a function's start or end. */
struct passage {
	struct thread *thread;
	struct kfunc *function;
	uint64_t time_ns;
	bool is_in_interrupt;
};

/* From function_graph, which gives both ends and the depth. */
void nest_enter_at_depth(const struct passage *passage, int depth);
void nest_leave_at_depth(const struct passage *passage, int depth);

/*
 * From the function tracer, which gives a start and its caller. A function has ended by the time
 * that one of those around it makes another call, or that a return probe of theirs fires.
 */
void nest_enter_from(const struct passage *passage, struct kfunc *caller);
void nest_return(const struct passage *passage);

/* Records are missing, so no frame can be trusted. */
void nest_abandon_all(uint64_t time_ns);

#endif
