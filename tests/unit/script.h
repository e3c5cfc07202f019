/* Makes up a stream of events, as a producer would, for the tests of the stages. */
#ifndef STRATA_TESTS_SCRIPT_H
#define STRATA_TESTS_SCRIPT_H

#include "event.h"

enum { SCRIPT_THREADS = 3, SCRIPT_FIRST_TID = 100, SCRIPT_STEP_NS = 7000 };

/* Threads count from 0. Each event comes one step after the last. */
struct script {
	struct consumer *consumer;
	uint64_t time_ns;
	struct call *innermost[SCRIPT_THREADS];
	struct captured captured;
};

/* Starts the stream, and attaches that many threads. */
struct script script_start(struct consumer *consumer, int threads);
void script_send(struct script *script, int thread, struct event event);

/* A call with all registers zero: of `symbol`, or if that is NULL the system call `number`. */
struct call *script_call(const struct symbol *symbol, uint64_t number);

/* `type` is EVENT_ENTER or EVENT_RESUME. */
void script_open(struct script *script, int thread, enum event_type type, struct call *call);
void script_exit(struct script *script, int thread, enum call_end end, uint64_t result);
struct call *script_suspend(struct script *script, int thread);

#endif
