/* Values in the ioctls of video devices, the console's keyboard and trusted environments. */
#include <linux/keyboard.h>
#include <stdio.h>

#include "show/decode/walk.h"

enum { TEE_MESSAGE_MAX = 4096, TEE_PARAMETER_SIZE = 32 };

struct literal {
	char text[sizeof "'\\xff'"];
};

/* A byte as a C constant. With `names_spaces`, white space has its own escapes, such as '\n'. */
static struct literal character_literal(uint8_t byte, bool names_spaces)
{
	struct literal literal;

	if (byte == '\'' || byte == '\\')
		snprintf(literal.text, sizeof literal.text, "'\\%c'", byte);
	else if (byte >= ' ' && byte <= '~')
		snprintf(literal.text, sizeof literal.text, "'%c'", byte);
	else if (names_spaces && byte >= '\t' && byte <= '\r')
		snprintf(literal.text, sizeof literal.text, "'\\%c'", "tnvfr"[byte - '\t']);
	else
		snprintf(literal.text, sizeof literal.text, "'\\x%02x'", byte);
	return literal;
}

/* A character that text escapes in hexadecimal. */
CALLBACK(hex_escaped)
{
	if (walk->sink->glue)
		emit_name(walk, character_literal(via->number, true).text, via->number);
	else
		walk_number(walk, via->type, via->number);
}

/* On an enum of codes of four characters: text spells those out, and adds the name. */
CALLBACK(fourcc)
{
	uint32_t code = via->number;
	const char *name = enum_name(walk->tables, via->type, code);
	char text[64];

	if (!walk->sink->glue || walk->style->constants == CONSTANTS_RAW) {
		walk_number(walk, via->type, code);
		return;
	}
	snprintf(text, sizeof text, "v4l2_fourcc(%s, %s, %s, %s)",
		 character_literal(code, false).text, character_literal(code >> 8, false).text,
		 character_literal(code >> 16, false).text,
		 character_literal(code >> 24, false).text);
	emit_name(walk, text, code);
	if (name)
		emit_comment(walk, name);
}

/* class_offset(type(class)): a control as its class and the rest, if that class has a name. */
CALLBACK(class_offset)
{
	const struct type *classes = walk_type(walk, via->args[0]);
	uint64_t offset = via->number & 0xffff, base = via->number - offset;

	if (!enum_name(walk->tables, classes, base)) {
		walk_number(walk, via->type, via->number);
		return;
	}
	emit_open(walk, GROUP_FORMULA);
	emit_term(walk, "", "base");
	walk_number(walk, classes, base);
	emit_term(walk, "+", "offset");
	emit_number(walk, NUMBER_HEX, offset);
	emit_close(walk, GROUP_FORMULA);
}

/* On flags that are shown part by part: under -X raw they are one number. */
CALLBACK(whole_if_raw)
{
	if (walk->style->constants == CONSTANTS_RAW)
		emit_number(walk, NUMBER_HEX, via->number);
	else
		walk_number(walk, via->type, via->number);
}

/* asked_as(type(T), number at entry): that number as T, and then this one if it is another. */
CALLBACK(asked_as)
{
	const struct type *asked = walk_type(walk, via->args[0]);

	if ((uint64_t)via->args[1] == via->number) {
		walk_number(walk, asked, via->number);
		return;
	}
	emit_open(walk, GROUP_CHANGE);
	emit_key(walk, "before");
	walk_number(walk, asked, via->args[1]);
	emit_key(walk, "after");
	walk_number(walk, via->type, via->number);
	emit_close(walk, GROUP_CHANGE);
}

static bool key_type_has_character(uint8_t type)
{
	return type == KT_LATIN || type == KT_META || type == KT_LETTER || type == KT_DEAD2;
}

/* key_action(type(types)), on an enum: text has the number, and its name or macro as a comment. */
CALLBACK(key_action)
{
	uint8_t type = KTYP(via->number), value = KVAL(via->number);
	const char *name = enum_name(walk->tables, via->type, via->number);
	const char *type_name = enum_name(walk->tables, walk_type(walk, via->args[0]), type);
	char text[48];

	if (!walk->sink->glue || walk->style->constants == CONSTANTS_RAW) {
		walk_number(walk, via->type, via->number);
		return;
	}
	if (!type_name)
		snprintf(text, sizeof text, "K(%#x, %#x)", type, value);
	else if (key_type_has_character(type))
		snprintf(text, sizeof text, "K(%s, %s)", type_name,
			 character_literal(value, true).text);
	else
		snprintf(text, sizeof text, "K(%s, %#x)", type_name, value);
	emit_number(walk, NUMBER_HEX, via->number);
	emit_comment(walk, name ? name : text);
}

/* or_missing(type(T)), on the rest of a struct: a T, which may lie in memory that is unmapped. */
CALLBACK(or_missing)
{
	const struct type *type = walk_type(walk, via->args[0]);

	if (region_load(walk, via->region, type->size))
		walk_value(walk, type, via->region);
	else
		emit_missing(walk, via->region);
}

/*
 * The fixed part of a message ends with its count of parameters, and the kernel refuses the message
 * unless they fill its length exactly. One that can't be read is left to be shown as such.
 */
static bool tee_message_is_refused(struct walk *walk, struct region *message, uint64_t fixed_size)
{
	uint32_t count;

	if (fixed_size < sizeof count || message->room < fixed_size ||
	    message->room > TEE_MESSAGE_MAX)
		return true;
	if (!region_fetch(walk, message, fixed_size))
		return false;
	count = region_uint(message, fixed_size - sizeof count, sizeof count);
	return message->room - fixed_size != (uint64_t)count * TEE_PARAMETER_SIZE;
}

/* tee_exchange(length, type(message), type(answer)), on a pointer to the one and then the other. */
CALLBACK(tee_exchange)
{
	const struct type *type = walk_type(walk, via->args[1]);
	struct region message = region_at(walk, via->number, via->args[0]);
	enum phase outer = walk->phase;

	if (!via->number || tee_message_is_refused(walk, &message, type->size)) {
		emit_number(walk, NUMBER_POINTER, via->number);
		return;
	}
	if (message.loaded < type->size || !walk->has_returned || walk->has_failed) {
		walk_value(walk, type, &message);
		return;
	}
	emit_open(walk, GROUP_CHANGE);
	emit_key(walk, "before");
	walk_value(walk, type, &message);
	emit_key(walk, "after");
	walk->phase = AT_EXIT;
	walk_target(walk, walk_type(walk, via->args[2]), via->number);
	walk->phase = outer;
	emit_close(walk, GROUP_CHANGE);
}
