/* Where stubs go: areas within a jump's reach of the code that they stand in for. */
#ifndef STRATA_PROBE_AREA_H
#define STRATA_PROBE_AREA_H

#include "capture/probe/code.h"

/*
 * What is not used of strata's memory for code should trap, since a jump in a copy of the program's
 * code may land there: see capture/probe/copies.h.
 */
bool area_fill_with_traps(struct task *task, struct range range);

/* Starts an empty stub near `address`, mapping an area if there is none. False if that fails. */
bool area_open_stub(struct task *task, uint64_t address, struct stub *stub);

/* Writes the stub, which must be the last one opened, and frees it. False if it is broken. */
bool area_commit_stub(struct task *task, struct stub *stub);

/* Maps an area near `address` now, in case a seccomp filter forbids it later. */
bool area_reserve(struct task *task, uint64_t address);

/* The mark of the stub's instruction at `ip`, or NULL. It moves when the next stub is committed. */
const struct mark *area_mark_at(const struct code *code, uint64_t ip);

/* The program's address for `ip`: itself, unless it is in a stub. */
uint64_t area_original_ip(const struct task *task, uint64_t ip);

/* For when they are unmapped. Each site gets a new stub at its next hit. */
void areas_forget(struct code *code);

#endif
