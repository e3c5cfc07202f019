/* A file is read to its end, and not by its size, so that it may be a pipe. */
#include "core/desc/source_file.h"

#include <errno.h>
#include <stdio.h>

#include "core/base/diag.h"

enum { STEP = 64 << 10, SIZE_MAX_MIB = 16 };

void source_file_read(struct buf *text, const char *path)
{
	FILE *file = fopen(path, "re");
	size_t got = 1;

	while (file && got > 0 && text->size <= SIZE_MAX_MIB << 20) {
		got = fread(buf_room(text, STEP), 1, STEP, file);
		text->size += got;
	}
	if (!file || ferror(file))
		diag_fail("can't read descriptions from '%s': %s; name a readable file", path,
			  strerror(errno));
	if (got > 0)
		diag_fail("'%s' is over %d MiB; name a file of descriptions, or split it", path,
			  SIZE_MAX_MIB);
	fclose(file);
}
