/* An ioctl's request, and the argument of one that has no description. */
#include <linux/ioctl.h>
#include <stdio.h>

#include "core/base/alloc.h"
#include "show/decode/walk.h"

enum { NAME_SIZE = 64 };
enum { EVDEV_BITS = 0x20, EVDEV_GET_AXIS = 0x40, EVDEV_SET_AXIS = 0xc0, EVDEV_AXES = 0x40 };
enum { PART_DIRECTION, PART_SIZED_NAMES, PART_EVENT_TYPES, PART_AXES };

static void code_format(const struct walk *walk, char text[NAME_SIZE], uint32_t names,
			uint32_t code)
{
	const struct type *type = walk_type(walk, names);
	const char *name = enum_name(walk->tables, type, code);

	if (name)
		snprintf(text, NAME_SIZE, "%s", name);
	else if (walk->style->constants == CONSTANTS_VERBOSE)
		snprintf(text, NAME_SIZE, "%#x", code);
	else
		snprintf(text, NAME_SIZE, "%#x /* %s */", code,
			 tables_text(walk->tables, type->text));
}

static bool evdev_format(const struct walk *walk, const struct via *via, char *text, size_t size)
{
	uint32_t request = via->number, number = _IOC_NR(request);
	bool reads = _IOC_DIR(request) == _IOC_READ, writes = _IOC_DIR(request) == _IOC_WRITE;
	char code[NAME_SIZE] = "0";

	if (reads && number >= EVDEV_BITS && number < EVDEV_GET_AXIS) {
		if (number > EVDEV_BITS)
			code_format(walk, code, via->args[PART_EVENT_TYPES], number - EVDEV_BITS);
		snprintf(text, size, "EVIOCGBIT(%s, %u)", code, _IOC_SIZE(request));
		return true;
	}
	if (!(reads || writes) || number - (reads ? EVDEV_GET_AXIS : EVDEV_SET_AXIS) >= EVDEV_AXES)
		return false;
	code_format(walk, code, via->args[PART_AXES], number % EVDEV_AXES);
	snprintf(text, size, "%s(%s)", reads ? "EVIOCGABS" : "EVIOCSABS", code);
	return true;
}

/* Some headers make requests with a macro that takes arguments. False if this is none of those. */
static bool macro_format(const struct walk *walk, const struct via *via, char *text, size_t size)
{
	uint32_t request = via->number, direction = _IOC_DIR(request);
	const char *name = enum_name(walk->tables, walk_type(walk, via->args[PART_SIZED_NAMES]),
				     request & ~IOCSIZE_MASK);

	if (name)
		snprintf(text, size, "%s(%u)", name, _IOC_SIZE(request));
	else if (_IOC_TYPE(request) == 'M' && (direction == _IOC_READ || direction == _IOC_WRITE))
		snprintf(text, size, "MIXER_%s(%u)", direction == _IOC_READ ? "READ" : "WRITE",
			 _IOC_NR(request));
	else
		return _IOC_TYPE(request) == 'E' && evdev_format(walk, via, text, size);
	return true;
}

/* ioctl_parts(type(direction), type(sized names), type(event), type(axis)): one with no name. */
CALLBACK(ioctl_parts)
{
	uint64_t request = via->number;
	char text[2 * NAME_SIZE];

	if (macro_format(walk, via, text, sizeof text)) {
		emit_name(walk, text, request);
		return;
	}
	emit_open(walk, GROUP_FORMULA);
	emit_term(walk, "_IOC(", "dir");
	walk_number(walk, walk_type(walk, via->args[PART_DIRECTION]), _IOC_DIR(request));
	emit_term(walk, ", ", "type");
	emit_number(walk, NUMBER_HEX, _IOC_TYPE(request));
	emit_term(walk, ", ", "nr");
	emit_number(walk, NUMBER_HEX, _IOC_NR(request));
	emit_term(walk, ", ", "size");
	emit_number(walk, NUMBER_HEX, _IOC_SIZE(request));
	emit_glue(walk, ")");
	emit_close(walk, GROUP_FORMULA);
}

/*
 * evdev_request, with the arguments of ioctl_parts: under -X verbose the macro is itself in a
 * comment, so a code in it that has no name gets no comment of its own.
 */
CALLBACK(evdev_request)
{
	char text[2 * NAME_SIZE];

	if (walk->style->constants == CONSTANTS_VERBOSE &&
	    !enum_name(walk->tables, via->type, via->number) &&
	    evdev_format(walk, via, text, sizeof text))
		emit_constant_as(walk, text, NUMBER_HEX, via->number);
	else
		walk_number(walk, via->type, via->number);
}

static bool descriptor_is_terminal(struct walk *walk, int fd)
{
	static const char *const starts[] = { "/dev/pts/", "/dev/tty", "/dev/ptmx",
					      "/dev/console" };

	if (fd < 0)
		return false;

	struct view path = captured_attribute(walk->captured, AT_ENTRY, ATTRIBUTE_FD_PATH, fd);

	for (size_t i = 0; !path.error && i < ARRAY_LENGTH(starts); i++)
		if (path.size >= strlen(starts[i]) &&
		    memcmp(path.bytes, starts[i], strlen(starts[i])) == 0)
			return true;
	return false;
}

/* terminal_request(fd): on a terminal, only the last of the request's names. */
CALLBACK(terminal_request)
{
	const char *names = enum_name(walk->tables, via->type, via->number);
	const char *last = names ? strrchr(names, ' ') : NULL;

	if (last && descriptor_is_terminal(walk, (int)via->args[0]))
		emit_constant_as(walk, last + 1, NUMBER_HEX, via->number);
	else
		walk_number(walk, via->type, via->number);
}

static struct region region_in_phase(uint64_t address, uint64_t size, enum phase phase)
{
	return (struct region){ .room = size, .address = address, .phase = phase };
}

/* The types of request of which strace decodes some. It shows no bytes for the others of them. */
static bool type_is_decoded(uint8_t type)
{
	static const char types[] = "\x03\x12\x15!\"$=>EIKLMORTVWXfiopu"
				    "\x89\x8a\x94\xa4\xaa\xab\xae\xb4\xb7\xfd\xff";

	return memchr(types, type, sizeof types - 1);
}

/* ioctl_data(request), on a pointer: the bytes that the request's size and direction speak of. */
CALLBACK(ioctl_data)
{
	uint32_t request = via->args[0], size = _IOC_SIZE(request);
	struct region before = region_in_phase(via->number, size, AT_ENTRY);
	struct region after = region_in_phase(via->number, size, AT_EXIT);

	if (!via->number || !size || (walk->sink->glue && type_is_decoded(_IOC_TYPE(request))) ||
	    (_IOC_DIR(request) == _IOC_READ && !walk->has_returned)) {
		emit_number(walk, NUMBER_ADDRESS, via->number);
	} else if (_IOC_DIR(request) == _IOC_READ) {
		walk_data(walk, DATA_BLOB, &after, size);
	} else if (_IOC_DIR(request) == _IOC_WRITE || !walk->has_returned ||
		   !region_load(walk, &before, MIN(size, walk->style->string_limit))) {
		walk_data(walk, DATA_BLOB, &before, size);
	} else {
		emit_open(walk, GROUP_CHANGE);
		emit_key(walk, "before");
		walk_data(walk, DATA_BLOB, &before, size);
		emit_key(walk, "after");
		walk_data(walk, DATA_BLOB, &after, size);
		emit_close(walk, GROUP_CHANGE);
	}
}

/*
 * zeroed_beforehand(alone), on an `out` pointer to what must be zero at entry: if it was not, it is
 * shown as it was too, or with `alone` only so.
 */
CALLBACK(zeroed_beforehand)
{
	const struct type *target = walk_type(walk, via->type->inner);
	uint64_t size =
		target->kind == TYPE_SIZED ? walk_evaluate(walk, target->expr) : target->size;
	struct region before = region_in_phase(via->number, size, AT_ENTRY);

	if (!via->number || !region_load(walk, &before, size) || region_is_zero(&before, size)) {
		walk_value(walk, via->type, via->region);
		return;
	}
	if (via->args[0]) {
		walk_value(walk, target, &before);
		return;
	}
	emit_open(walk, GROUP_CHANGE);
	emit_key(walk, "before");
	walk_value(walk, target, &before);
	emit_key(walk, "after");
	walk_value(walk, via->type, via->region);
	emit_close(walk, GROUP_CHANGE);
}
