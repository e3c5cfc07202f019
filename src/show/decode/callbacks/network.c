/* The parts of socket addresses and options. */
#include <arpa/inet.h>
#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "core/base/alloc.h"
#include "show/decode/walk.h"

enum { UNIX_PATH_SIZE = 108, HARDWARE_ADDRESS_MAX = 32 };
/* What a sockaddr_storage leaves for sll_addr. */
enum { PACKET_ADDRESS_MAX = 116 };

/* On 4 bytes or 16. */
CALLBACK(ip_address)
{
	char text[INET6_ADDRSTRLEN] = "";
	struct in6_addr address;

	memcpy(&address, via->region->bytes, via->type->size);
	inet_ntop(via->type->size == 4 ? AF_INET : AF_INET6, &address, text, sizeof text);
	emit_data(walk, DATA_TEXT, text, strlen(text));
}

/* A name that starts with a NUL is abstract, and every byte of it counts. */
CALLBACK(unix_path)
{
	struct region *region = via->region;
	uint64_t size = MIN(region->room, UNIX_PATH_SIZE);

	if (!region_load(walk, region, size)) {
		emit_unreadable(walk, region);
	} else if (size == 0 || region->bytes[0]) {
		walk_data(walk, DATA_PATH, region, size);
	} else {
		emit_open(walk, GROUP_FORMULA);
		emit_term(walk, "@", "abstract");
		emit_data(walk, DATA_TEXT, region->bytes + 1, size - 1);
		emit_close(walk, GROUP_FORMULA);
	}
}

CALLBACK(interface)
{
	struct view name =
		captured_attribute(walk->captured, walk->phase, ATTRIBUTE_INTERFACE, via->number);

	if (name.error || name.size == 0) {
		walk_number(walk, via->type, via->number);
		return;
	}
	emit_wrap_open(walk, "if_nametoindex(");
	emit_data(walk, DATA_TEXT, name.bytes, strnlen((const char *)name.bytes, name.size));
	emit_wrap_close(walk, ")");
}

/* Bytes between colons. Text shows no more than `most`, as strace's does. */
static void link_address_show(struct walk *walk, struct region *region, uint64_t size,
			      uint64_t most)
{
	enum constant_style style = walk->style->constants;
	char text[3 * HARDWARE_ADDRESS_MAX + 1] = ":";

	if (size > HARDWARE_ADDRESS_MAX || !region_load(walk, region, size)) {
		walk_data(walk, DATA_BLOB, region, size);
		return;
	}
	for (uint64_t i = 0; i < size && (!walk->sink->glue || i < most); i++)
		snprintf(text + 3 * i, sizeof text - 3 * i, ":%02x", region->bytes[i]);
	if (style == CONSTANTS_ABBREV || (style == CONSTANTS_VERBOSE && !walk->sink->glue)) {
		emit_name(walk, text + 1, 0);
		return;
	}
	emit_data(walk, DATA_BLOB, region->bytes, size);
	if (style == CONSTANTS_VERBOSE && size)
		emit_comment(walk, text + 1);
}

/* link_address(most) */
CALLBACK(link_address)
{
	link_address_show(walk, via->region, via->type->size ? via->type->size : via->region->room,
			  via->args[0]);
}

/* leading_link_address(length): the start of an array, which may be none of it. */
CALLBACK(leading_link_address)
{
	uint64_t size = MIN(via->type->size, (uint64_t)via->args[0]);

	link_address_show(walk, via->region, size, size);
}

/* packet_address(length), on an array of bytes that -s does not cut, though its room may. */
CALLBACK(packet_address)
{
	struct region rest = *via->region;
	uint64_t length = via->args[0], count = MIN(length, MIN(rest.room, PACKET_ADDRESS_MAX));

	if (!region_load(walk, &rest, count)) {
		emit_unreadable(walk, &rest);
		return;
	}
	emit_open(walk, GROUP_ARRAY);
	for (uint64_t i = 0; i < count; i++, rest = region_after(&rest, 1))
		walk_value(walk, walk_type(walk, via->type->inner), &rest);
	if (count < length)
		emit_more(walk, NULL);
	emit_close(walk, GROUP_ARRAY);
}

/* The lowest port is in the lower half and the highest in the upper. Zero is no bound. */
CALLBACK(port_range)
{
	unsigned low = via->number & UINT16_MAX, high = via->number >> 16 & UINT16_MAX;
	char text[16];

	walk_number(walk, via->type, via->number);
	snprintf(text, sizeof text, "%.0u..%.0u", low, high);
	if (via->number && (!high || low <= high) && walk->style->constants != CONSTANTS_RAW)
		emit_comment(walk, text);
}

/* icmp_filter(type(enum)): a bit for each type of message. Missing bytes count as all ones. */
CALLBACK(icmp_filter)
{
	uint32_t bits = UINT32_MAX;
	uint64_t size = MIN(via->region->room, sizeof bits);

	if (size == 0 || !region_load(walk, via->region, size)) {
		emit_number(walk, NUMBER_POINTER, via->region->address);
		return;
	}
	memcpy(&bits, via->region->bytes, size);

	bool is_inverted = __builtin_popcount(bits) > 16;
	enum group_kind kind = is_inverted ? GROUP_SET_EXCEPT : GROUP_SET;

	emit_open(walk, kind);
	for (uint32_t left = is_inverted ? ~bits : bits; left; left &= left - 1)
		walk_number(walk, walk_type(walk, via->args[0]), __builtin_ctz(left));
	emit_close(walk, kind);
}

/* counted_from(type(enum), first, last): `first` has a name, and the others count from it. */
CALLBACK(counted_from)
{
	uint64_t first = via->args[1], last = via->args[2], number = via->number;
	const struct type *names = walk_type(walk, via->args[0]);
	char text[64];

	if (number <= first || number >= last) {
		walk_number(walk, names, number);
		return;
	}

	const char *name = enum_name(walk->tables, names, first);
	unsigned distance = number - first;

	if (walk->style->constants == CONSTANTS_VERBOSE && walk->sink->glue)
		snprintf(text, sizeof text, "%#x /* %s */+%u", (unsigned)first, name, distance);
	else
		snprintf(text, sizeof text, "%s+%u", name, distance);
	emit_constant_as(walk, text, NUMBER_HEX, number);
}

enum { CALL_SIGN_LENGTH = 6, CALL_SIGN_TEXT_SIZE = 16, DIGIPEATERS_MAX = 8 };
enum call_sign { CALL_SIGN_SOUND, CALL_SIGN_ODD, CALL_SIGN_UNPRINTABLE };

/* Six capitals or digits, padded with spaces, and a station's number. All are shifted up a bit. */
static enum call_sign call_sign_format(const uint8_t *bytes, char text[CALL_SIGN_TEXT_SIZE])
{
	enum call_sign kind = CALL_SIGN_SOUND;
	int length = 0;

	for (int i = 0; i < CALL_SIGN_LENGTH; i++) {
		int letter = bytes[i] >> 1;

		if (!isprint(letter))
			return CALL_SIGN_UNPRINTABLE;
		if ((bytes[i] & 1) ||
		    (letter != ' ' && (length < i || !(isupper(letter) || isdigit(letter)))))
			kind = CALL_SIGN_ODD;
		text[i] = (char)letter;
		length = letter == ' ' ? length : i + 1;
	}

	int station = bytes[CALL_SIGN_LENGTH] >> 1 & 0xf;

	if (!length && station)
		kind = CALL_SIGN_ODD;
	if (length || station)
		snprintf(text + length, CALL_SIGN_TEXT_SIZE - length, "-%d", station);
	else
		snprintf(text, CALL_SIGN_TEXT_SIZE, "*");
	return kind;
}

CALLBACK(ax25_address)
{
	enum constant_style style = walk->style->constants;
	char text[CALL_SIGN_TEXT_SIZE];
	enum call_sign kind = call_sign_format(via->region->bytes, text);

	if (kind == CALL_SIGN_SOUND && style == CONSTANTS_ABBREV) {
		emit_name(walk, text, 0);
		return;
	}
	emit_open(walk, GROUP_STRUCT);
	emit_key(walk, "ax25_call");
	emit_data(walk, DATA_BLOB, via->region->bytes, via->type->size);
	emit_close(walk, GROUP_STRUCT);
	if (kind == CALL_SIGN_ODD || (kind == CALL_SIGN_SOUND && style == CONSTANTS_VERBOSE))
		emit_comment(walk, text);
}

/* digipeaters(type(address)), on their count, inline: as many as follow it within the room. */
CALLBACK(digipeaters)
{
	const struct type *address = walk_type(walk, via->args[0]);
	struct region rest = region_after(via->region, via->type->size);
	int64_t left = MIN((int64_t)via->number, DIGIPEATERS_MAX);

	emit_key(walk, "fsa_digipeater");
	emit_open(walk, GROUP_ARRAY);
	for (uint64_t most = walk_element_limit(walk);
	     left > 0 && most && rest.room >= address->size; left--, most--) {
		walk_value(walk, address, &rest);
		rest = region_after(&rest, address->size);
	}
	if (left > 0)
		emit_more(walk, NULL);
	emit_close(walk, GROUP_ARRAY);
}
