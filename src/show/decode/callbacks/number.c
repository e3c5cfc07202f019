/* Ways to show a number that several families share. */
#include <stdio.h>

#include "show/decode/walk.h"

/* shifted(bits): a field of flags, moved down. */
CALLBACK(shifted)
{
	walk_number(walk, via->type, via->number >> via->args[0]);
}

CALLBACK(big_endian)
{
	walk_number(walk, via->type, __builtin_bswap64(via->number) >> (64 - 8 * via->type->size));
}

/* padded_hex(width): as C's "%#0*x". */
CALLBACK(padded_hex)
{
	char text[24];

	snprintf(text, sizeof text, "%#0*llx", (int)via->args[0], (unsigned long long)via->number);
	emit_formatted(walk, text, via->number);
}

/* A multiple of 1024 as a product. */
CALLBACK(kibibytes)
{
	char text[32];

	if (via->number <= 1024 || via->number % 1024) {
		walk_number(walk, via->type, via->number);
		return;
	}
	snprintf(text, sizeof text, "%llu*1024", (unsigned long long)via->number / 1024);
	if (walk->sink->glue)
		emit_constant_as(walk, text, NUMBER_UNSIGNED, via->number);
	else
		emit_number(walk, NUMBER_UNSIGNED, via->number);
}

/* instead(type(T), number): another value in place of this one. */
CALLBACK(instead)
{
	walk_number(walk, walk_type(walk, via->args[0]), via->args[1]);
}

/* if_nameless(type(enum), mask, type(T)): as T, unless the enum has a name for those bits. */
CALLBACK(if_nameless)
{
	const struct type *names = walk_type(walk, via->args[0]);
	bool has_name = enum_name(walk->tables, names, via->number & via->args[1]);

	walk_number(walk, has_name ? via->type : walk_type(walk, via->args[2]), via->number);
}

/* strace's -X raw leaves some zeros out, as in statx's "|0x900". */
CALLBACK(blank_if_raw_zero)
{
	if (!via->number && walk->style->constants == CONSTANTS_RAW && walk->sink->glue)
		emit_name(walk, "", 0);
	else
		walk_number(walk, via->type, via->number);
}

/* With names, whatever -X says. */
CALLBACK(with_names)
{
	walk_with_names(walk, via->type, via->region);
}

/*
 * bit_names(type(enum)): a mask whose bits' numbers have names. Text gathers those with none into a
 * number, which is that of their own 32-bit word.
 */
CALLBACK(bit_names)
{
	const struct type *names = walk_type(walk, via->args[0]);
	struct group flags = { .kind = GROUP_FLAGS, .number = via->number };
	uint64_t nameless = 0;

	walk->sink->open(walk->sink, &flags);
	for (uint64_t left = via->number; left; left &= left - 1) {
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
	if (nameless && nameless == via->number)
		emit_comment(walk, tables_text(walk->tables, names->text));
	walk->sink->close(walk->sink, &flags);
}

/* name_or(type(T)), on an enum: its name whatever -X says, or else the number as T. */
CALLBACK(name_or)
{
	const char *name = enum_name(walk->tables, via->type, via->number);

	if (name)
		emit_name(walk, name, via->number);
	else
		walk_number(walk, walk_type(walk, via->args[0]), via->number);
}

/* in_seconds(digits): a count of such fractions of a second. */
CALLBACK(in_seconds)
{
	int64_t count = via->number;
	uint64_t size = count < 0 ? 0 - via->number : via->number, unit = 1;
	char text[48];

	walk_number(walk, via->type, count);
	for (int64_t i = 0; i < via->args[0]; i++)
		unit *= 10;
	snprintf(text, sizeof text, "%s%llu.%0*llu s", count < 0 ? "-" : "",
		 (unsigned long long)(size / unit), (int)via->args[0],
		 (unsigned long long)(size % unit));
	if (count)
		emit_comment(walk, text);
}
