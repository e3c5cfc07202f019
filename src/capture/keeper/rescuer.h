/*
 * The rescuer takes the breakpoints out of the tracees if the keeper dies, so that a thread which
 * comes to one later goes on. The agent does that too, but only once a thread has entered it: see
 * capture/patch/orphan.h.
 *
 * It is a process that shares the keeper's memory and descriptors, and sleeps while the keeper
 * lives. So it needs no record of its own, and costs nothing until then. The keeper may have died
 * at any instruction, so the rescuer writes only where it finds a trap, and only what is safe to
 * write under running threads.
 */
#ifndef STRATA_KEEPER_RESCUER_H
#define STRATA_KEEPER_RESCUER_H

/* Sets tracer.rescuer, unless no process can be made. */
void rescuer_start(void);

/* Ends it, and reaps it. */
void rescuer_stop(void);

#endif
