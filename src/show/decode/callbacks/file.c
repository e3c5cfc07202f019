/* Modes, devices and handles. */
#include <stdio.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "core/base/alloc.h"
#include "show/decode/walk.h"

static bool mode_has_names(mode_t mode)
{
	if (!(mode & S_IFMT))
		return mode & (S_ISUID | S_ISGID | S_ISVTX);
	return S_ISREG(mode) || S_ISDIR(mode) || S_ISLNK(mode) || S_ISCHR(mode) || S_ISBLK(mode) ||
	       S_ISFIFO(mode) || S_ISSOCK(mode);
}

/* With no names, or a file type that has none, the whole mode is one octal number. */
CALLBACK(file_mode)
{
	mode_t mode = via->number;
	char octal[16];

	if (mode_has_names(mode) || (!(mode & S_IFMT) && !walk->sink->glue)) {
		walk_number(walk, via->type, mode);
		return;
	}
	emit_number(walk, NUMBER_OCTAL, mode);
	snprintf(octal, sizeof octal, "%#03o", mode);
	if (walk->style->constants == CONSTANTS_VERBOSE && !(mode & S_IFMT))
		emit_comment(walk, octal);
}

CALLBACK(device)
{
	emit_open(walk, GROUP_FORMULA);
	emit_term(walk, "makedev(", "major");
	emit_number(walk, NUMBER_HEX, major(via->number));
	emit_term(walk, ", ", "minor");
	emit_number(walk, NUMBER_HEX, minor(via->number));
	emit_glue(walk, ")");
	emit_close(walk, GROUP_FORMULA);
}

/* file_handle(size): -s does not cut it, but the kernel's own limit does. */
CALLBACK(file_handle)
{
	enum { HANDLE_SIZE_MAX = 128 };
	uint64_t size = MIN(via->args[0], HANDLE_SIZE_MAX);

	if (!region_load(walk, via->region, size)) {
		emit_missing(walk, via->region);
		return;
	}
	emit_value(walk, &(struct value){ .kind = VALUE_DATA,
					  .format = DATA_BLOB,
					  .bytes = size ? via->region->bytes : (const uint8_t *)"",
					  .size = size,
					  .is_cut = via->args[0] > HANDLE_SIZE_MAX });
}
