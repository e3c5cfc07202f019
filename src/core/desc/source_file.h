/* Reads a file of descriptions. */
#ifndef STRATA_DESC_SOURCE_FILE_H
#define STRATA_DESC_SOURCE_FILE_H

#include "core/base/buf.h"

/* Appends the file's contents to `text`. Fails with a message. */
void source_file_read(struct buf *text, const char *path);

#endif
