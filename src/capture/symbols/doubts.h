/*
 * An optimiser need not pass what a function does not use, and may describe a parameter by what it
 * becomes. These functions take out of a location the bytes that may not be the ones that were
 * passed.
 */
#ifndef STRATA_SYMBOLS_DOUBTS_H
#define STRATA_SYMBOLS_DOUBTS_H

#include "capture/symbols/prologue.h"
#include "capture/symbols/signature.h"

/* The registers that DWARF gives to more than one argument, or to two parts of one. */
uint64_t shared_registers(const struct parameters *arguments);

/*
 * Changes the stated locations. `keeps_order` is false if the registers may be handed out
 * otherwise.
 */
void doubt_assigned(struct parameters *arguments, bool is_gcc, bool keeps_order);

/* What is left of an argument's conventional location in code that LLVM has optimised. */
struct location doubt_unused_registers(const struct parameter *argument,
				       const struct prologue *prologue);

/* By the verdict so far. */
bool is_passed_on_stack(const struct parameter *argument, enum abi abi);

/* Changes the verdict on an argument of code that LLVM has optimised. */
void doubt_unread_stack(struct parameter *argument, enum abi abi, uint64_t stack_reads);

/* Changes the verdict on an argument of optimised code that the caller builds and points to. */
void doubt_unbuilt(struct parameter *argument, const struct prologue *prologue);

#endif
