/* Debug sections that are compressed with zstd, which libelf reads only in some of its builds. */
#ifndef STRATA_SYMBOLS_ZSTD_SECTIONS_H
#define STRATA_SYMBOLS_ZSTD_SECTIONS_H

#include "capture/symbols/elffile.h"

bool zstd_sections_exist(struct elffile *file);

/* A file in memory with only the debug sections of `file`, unpacked. NULL if one is damaged. */
struct elffile *zstd_sections_unpack(struct elffile *file);

#endif
