/*
 * What the keeper does while its output is blocked. As a rule it waits, and the tracees wait with
 * it, so no line is lost and memory does not grow. But a tracee can act on a signal only if the
 * keeper serves it, so for a while after one the output goes to the backlog of core/base/backlog.h.
 *
 * Output is dropped in one case: a fatal signal has ended the trace, the tracees have been let go,
 * and the reader still takes nothing.
 */
#ifndef STRATA_KEEPER_PRESSURE_H
#define STRATA_KEEPER_PRESSURE_H

#include <stdbool.h>
#include <stdint.h>

enum urgency {
	URGENCY_SIGNAL, /* The command has a signal to act on. */
	URGENCY_FATAL,  /* It is one that is likely to end the command. */
	URGENCY_END,    /* A signal has ended the trace. */
};

/* `listen` runs amid a blocked write, to call pressure_note for any news. It must not write. */
void pressure_start(void (*listen)(void));

void pressure_note(enum urgency urgency);

/* Works off the backlog. */
void pressure_relieve(void);

/* How long the keeper may sleep before it does that. */
uint64_t pressure_patience(void);

/* Writes the rest, once the tracees are let go. If the trace was cut, says so and returns false. */
bool pressure_finish(void);

/* After pressure_finish: whether the trace ended by, or soon after, a fatal signal. */
bool pressure_is_leaving(void);

#endif
