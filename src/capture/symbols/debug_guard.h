/*
 * All reading of DWARF, unwind tables, debug files and mangled names is under this guard. Once it
 * has failed, every image is like one that has none of those, until the trace has ended.
 */
#ifndef STRATA_SYMBOLS_DEBUG_GUARD_H
#define STRATA_SYMBOLS_DEBUG_GUARD_H

#include "core/base/guard.h"

extern struct guard debug_info_guard;

#endif
