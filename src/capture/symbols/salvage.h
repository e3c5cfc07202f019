/*
 * An ELF file put together from a process's memory: the vDSO, or a library that is deleted or
 * unreadable. It has only what the loader maps: exports, imports and unwind tables.
 */
#ifndef STRATA_SYMBOLS_SALVAGE_H
#define STRATA_SYMBOLS_SALVAGE_H

#include "capture/symbols/elffile.h"
#include "capture/symbols/maps.h"

/* NULL, with the reason in *why, if it fails. */
struct elffile *salvage_file(pid_t pid, const struct mapping *mapping, const char **why);

/* Whether two of them came from the same file, whatever was since written to either process. */
bool salvage_alike(struct elffile *one, struct elffile *other);

#endif
