/* The names of a process's static variables. */
#ifndef STRATA_SYMBOLS_VARIABLES_H
#define STRATA_SYMBOLS_VARIABLES_H

#include "capture/symbols/maps.h"
#include "core/base/buf.h"

/*
 * Appends the name of the variable at `address`: `mutex_a`, or `table+0x40` within one. Data of a
 * file that has no symbol for it is `libc.so.6+0x1d3c60`. False on the heap, a stack and the like.
 */
bool variable_name(pid_t tid, const struct maps *maps, uint64_t address, struct buf *name);

#endif
