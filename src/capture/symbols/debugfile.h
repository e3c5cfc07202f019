/* What was stripped from an image and kept elsewhere on this machine. The network is not asked. */
#ifndef STRATA_SYMBOLS_DEBUGFILE_H
#define STRATA_SYMBOLS_DEBUGFILE_H

#include <elfutils/libdw.h>

#include "capture/symbols/parts.h"

/* The file that its build id or .gnu_debuglink names, or else its MiniDebugInfo, or NULL. */
struct elffile *debugfile_of(struct image *image);

/* Its DWARF, from itself or from that file, or NULL. */
Dwarf *debugfile_dwarf(struct image *image);

/* How many bytes of its debug files are in memory. */
size_t debugfile_copied_size(const struct image *image);

#endif
