/* Colours for the text. */
#ifndef STRATA_FORMAT_PAINT_H
#define STRATA_FORMAT_PAINT_H

#include "core/base/writer.h"

enum role {
	ROLE_SYSCALL,
	ROLE_ARGNAME,
	ROLE_ARGVAL,
	ROLE_CALL,
	ROLE_CONST,
	ROLE_COMMENT,
	ROLE_PUNCT,
	ROLE_RETVAL,
	ROLE_ERROR,
	ROLE_COUNT,
};

struct palette {
	char codes[ROLE_COUNT][64]; /* SGR parameters, such as "1;33". */
};

/* Ends the prefix of a line that is to be painted. It is not written, and no text holds it. */
enum { PAINT_MARK = '\1' };

/* The default, changed by what `settings`, which may be NULL, says in STRACE_COLORS's form. */
struct palette palette_parse(const char *settings);

enum line_part { PART_PREFIX, PART_START, PART_ARGUMENTS, PART_RESULT };

/* Paints one run of lines. */
struct painter {
	struct writer_filter filter;
	const struct palette *palette;
	enum line_part part; /* Of a line that is left open. */
};

struct painter painter_new(const struct palette *palette);

#endif
