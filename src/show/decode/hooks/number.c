/* Ways to show a number that several families share. */
#include <stdio.h>

#include "show/decode/walk.h"

/* shifted(bits): a field of flags, moved down. */
HOOK(shifted)
{
	walk_number(walk, hooked->type, hooked->number >> hooked->args[0]);
}

HOOK(big_endian)
{
	walk_number(walk, hooked->type,
		    __builtin_bswap64(hooked->number) >> (64 - 8 * hooked->type->size));
}

/* padded_hex(width): as C's "%#0*x". */
HOOK(padded_hex)
{
	char text[24];

	snprintf(text, sizeof text, "%#0*llx", (int)hooked->args[0],
		 (unsigned long long)hooked->number);
	emit_spelled(walk, text, hooked->number);
}

/* A multiple of 1024 as a product. */
HOOK(kibibytes)
{
	char text[32];

	if (hooked->number <= 1024 || hooked->number % 1024) {
		walk_number(walk, hooked->type, hooked->number);
		return;
	}
	snprintf(text, sizeof text, "%llu*1024", (unsigned long long)hooked->number / 1024);
	if (walk->sink->glue)
		emit_constant_as(walk, text, NUMBER_UNSIGNED, hooked->number);
	else
		emit_number(walk, NUMBER_UNSIGNED, hooked->number);
}

/* instead(type(T), number): another value in place of this one. */
HOOK(instead)
{
	walk_number(walk, walk_type(walk, hooked->args[0]), hooked->args[1]);
}

/* if_nameless(type(enum), mask, type(T)): as T, unless the enum has a name for those bits. */
HOOK(if_nameless)
{
	const struct type *names = walk_type(walk, hooked->args[0]);
	bool has_name = enum_name(walk->tables, names, hooked->number & hooked->args[1]);

	walk_number(walk, has_name ? hooked->type : walk_type(walk, hooked->args[2]),
		    hooked->number);
}

/* strace's -X raw leaves some zeros out, as in statx's "|0x900". */
HOOK(blank_if_raw_zero)
{
	if (!hooked->number && walk->style->constants == CONSTANTS_RAW && walk->sink->glue)
		emit_name(walk, "", 0);
	else
		walk_number(walk, hooked->type, hooked->number);
}

/* With names, whatever -X says. */
HOOK(with_names)
{
	walk_with_names(walk, hooked->type, hooked->place);
}

/*
 * bit_names(type(enum)): a mask whose bits' numbers have names. Text gathers those with none into a
 * number, which is that of their own 32-bit word.
 */
HOOK(bit_names)
{
	const struct type *names = walk_type(walk, hooked->args[0]);
	struct group flags = { .kind = GROUP_FLAGS, .number = hooked->number };
	uint64_t nameless = 0;

	walk->sink->open(walk->sink, &flags);
	for (uint64_t left = hooked->number; left; left &= left - 1) {
		int bit = __builtin_ctzll(left);

		if (walk->sink->glue && !enum_name(walk->tables, names, bit)) {
			nameless |= UINT64_C(1) << bit;
			continue;
		}
		emit_wrap_open(walk, "1<<");
		walk_number(walk, names, bit);
		emit_wrap_close(walk, "");
	}
	if (nameless)
		emit_number(walk, NUMBER_HEX, (uint32_t)nameless ? nameless : nameless >> 32);
	if (nameless && nameless == hooked->number)
		emit_comment(walk, tables_text(walk->tables, names->text));
	walk->sink->close(walk->sink, &flags);
}

/* name_or(type(T)), on an enum: its name whatever -X says, or else the number as T. */
HOOK(name_or)
{
	const char *name = enum_name(walk->tables, hooked->type, hooked->number);

	if (name)
		emit_name(walk, name, hooked->number);
	else
		walk_number(walk, walk_type(walk, hooked->args[0]), hooked->number);
}

/* in_seconds(digits): a count of such fractions of a second. */
HOOK(in_seconds)
{
	int64_t count = hooked->number;
	uint64_t size = count < 0 ? 0 - hooked->number : hooked->number, unit = 1;
	char text[48];

	walk_number(walk, hooked->type, count);
	for (int64_t i = 0; i < hooked->args[0]; i++)
		unit *= 10;
	snprintf(text, sizeof text, "%s%llu.%0*llu s", count < 0 ? "-" : "",
		 (unsigned long long)(size / unit), (int)hooked->args[0],
		 (unsigned long long)(size % unit));
	if (count)
		emit_comment(walk, text);
}
