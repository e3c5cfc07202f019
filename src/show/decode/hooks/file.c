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
HOOK(file_mode)
{
	mode_t mode = hooked->number;
	char octal[16];

	if (mode_has_names(mode) || (!(mode & S_IFMT) && !walk->sink->glue)) {
		walk_number(walk, hooked->type, mode);
		return;
	}
	emit_number(walk, NUMBER_OCTAL, mode);
	snprintf(octal, sizeof octal, "%#03o", mode);
	if (walk->style->constants == CONSTANTS_VERBOSE && !(mode & S_IFMT))
		emit_comment(walk, octal);
}

HOOK(device)
{
	emit_open(walk, GROUP_FORMULA);
	emit_term(walk, "makedev(", "major");
	emit_number(walk, NUMBER_HEX, major(hooked->number));
	emit_term(walk, ", ", "minor");
	emit_number(walk, NUMBER_HEX, minor(hooked->number));
	emit_glue(walk, ")");
	emit_close(walk, GROUP_FORMULA);
}

/* file_handle(size): -s does not cut it, but the kernel's own limit does. */
HOOK(file_handle)
{
	enum { HANDLE_SIZE_MAX = 128 };
	uint64_t size = MIN(hooked->args[0], HANDLE_SIZE_MAX);

	if (!place_load(walk, hooked->place, size)) {
		emit_missing(walk, hooked->place);
		return;
	}
	emit_value(walk,
		   &(struct value){ .kind = VALUE_DATA,
				    .format = DATA_BLOB,
				    .bytes = size ? hooked->place->bytes : (const uint8_t *)"",
				    .size = size,
				    .is_cut = hooked->args[0] > HANDLE_SIZE_MAX });
}
