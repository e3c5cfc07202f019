/*
 * Fields give the layout, and the kernel's print format says what more is known of each: names for
 * its values, its base, or that it is an address. Only the live system can name a function, so
 * such a field is *spelled*: its text is put after the record, and the field says where, as the
 * kernel's own strings do.
 */
#include "capture/kernel/format.h"

#include <arpa/inet.h>
#include <errno.h>
#include <event-parse.h>
#include <stdlib.h>
#include <string.h>

#include "capture/kernel/kallsyms.h"
#include "capture/kernel/mount.h"
#include "core/base/alloc.h"
#include "core/base/map.h"
#include "core/base/text.h"

/* Where the record lies in the captured data. The upper half of a string's locator is its size. */
enum { RECORD_ADDRESS = 0x1000, LOCATOR_SHIFT = 16, LOCATOR_MASK = 0xffff };

enum spelling { SPELLING_NONE, SPELLING_FUNCTION, SPELLING_IPV4, SPELLING_IPV6 };

struct spelled {
	size_t offset;
	enum spelling spelling;
};

struct event_format {
	struct tep_event *event;
	struct buf description;
	VEC(struct spelled) spelled;
};

/* How the kernel prints a field. */
struct usage {
	const char *conversion; /* From its letter on, or "". */
	const struct tep_print_flag_sym *names;
	bool are_flags;
	const char *zero_name;
};

static bool is_operator(const struct tep_print_arg *arg, const char *operator)
{
	return arg && arg->type == TEP_PRINT_OP && strcmp(arg->op.op, operator) == 0;
}

static bool is_field(const struct tep_print_arg *arg, const char *name, bool may_be_masked)
{
	while (arg && (arg->type == TEP_PRINT_TYPE || (may_be_masked && is_operator(arg, "&"))))
		arg = arg->type == TEP_PRINT_TYPE ? arg->typecast.item : arg->op.left;
	return arg && arg->type == TEP_PRINT_FIELD && strcmp(arg->field.name, name) == 0;
}

static void usage_note(struct usage *usage, const struct tep_print_arg *arg, const char *name,
		       const char *conversion)
{
	const struct tep_print_arg *otherwise = NULL;

	if (is_operator(arg, "?") && is_operator(arg->op.right, ":")) {
		otherwise = arg->op.right->op.right;
		arg = arg->op.right->op.left;
	}
	if (!arg || usage->names)
		return;
	if (arg->type == TEP_PRINT_FLAGS && is_field(arg->flags.field, name, true)) {
		usage->names = arg->flags.flags;
		usage->are_flags = true;
		if (otherwise && otherwise->type == TEP_PRINT_ATOM)
			usage->zero_name = otherwise->atom.atom;
	} else if (arg->type == TEP_PRINT_SYMBOL && is_field(arg->symbol.field, name, false)) {
		usage->names = arg->symbol.symbols;
	} else if (!*usage->conversion && is_field(arg, name, false)) {
		usage->conversion = conversion;
	}
}

static struct usage usage_of(const struct tep_format_field *field)
{
	const struct tep_print_fmt *print = &field->event->print_fmt;
	const struct tep_print_arg *arg = print->args;
	const char *text = field->event->flags & TEP_EVENT_FL_FAILED ? NULL : print->format;
	struct usage usage = { .conversion = "" };

	while (arg && text && (text = strchr(text, '%'))) {
		for (text++; *text && strchr("#+-. *0123456789hlLzZ", *text); text++)
			if (*text == '*' && arg)
				arg = arg->next;
		if (*text == '%') {
			text++;
		} else if (arg) {
			usage_note(&usage, arg, field->name, text);
			arg = arg->next;
		}
	}
	return usage;
}

/* Older versions of libtraceevent have no flag for this, and take it for a plain array. */
static bool is_relative(const struct tep_format_field *field)
{
	return starts_with(field->type, "__rel_loc");
}

static bool is_dynamic(const struct tep_format_field *field)
{
	return (field->flags & TEP_FIELD_IS_DYNAMIC) || is_relative(field);
}

static enum spelling spelling_of(const struct tep_format_field *field, const char *conversion)
{
	if (is_dynamic(field))
		return SPELLING_NONE;
	if (field->flags & TEP_FIELD_IS_ARRAY)
		return field->size == 4 && starts_with(conversion, "pI4")    ? SPELLING_IPV4
		       : field->size == 16 && starts_with(conversion, "pI6") ? SPELLING_IPV6
									     : SPELLING_NONE;
	/* The addresses of a page fault are printed as functions, and seldom are the kernel's. */
	return field->size == 8 &&
			       (starts_with(conversion, "pS") || starts_with(conversion, "ps")) &&
			       strcmp(field->event->system, "exceptions") != 0
		       ? SPELLING_FUNCTION
		       : SPELLING_NONE;
}

static void add_number_type(struct buf *out, const struct tep_format_field *field, unsigned size,
			    char letter)
{
	bool is_signed = (field->flags & TEP_FIELD_IS_SIGNED) || letter == 'd';

	if (size == 8 && (letter == 'p' || (field->flags & TEP_FIELD_IS_POINTER)))
		buf_text(out, "ptr");
	else if (size == 4 && strcmp(field->type, "pid_t") == 0)
		buf_text(out, "pid");
	else if (size == 1 && strcmp(field->type, "bool") == 0)
		buf_text(out, "bool");
	else
		buf_printf(out, "%c%u",
			   letter == 'x' || letter == 'X' ? 'x'
			   : is_signed                    ? 'i'
							  : 'u',
			   8 * size);
}

static bool name_is_plain(const char *name)
{
	return name && *name && !strpbrk(name, "\"\\\n");
}

/* A value that the kernel left as a name of its own source can't be used. */
static void declare_names(struct buf *out, const struct tep_format_field *field,
			  const struct usage *usage)
{
	uint64_t all = 0;

	buf_printf(out, "%s names_%d: ", usage->are_flags ? "flags" : "enum", field->offset);
	add_number_type(out, field, field->size, usage->are_flags ? 'x' : 'u');
	buf_text(out, " {");
	if (name_is_plain(usage->zero_name))
		buf_printf(out, " \"%s\" 0;", usage->zero_name);
	for (const struct tep_print_flag_sym *name = usage->names; name; name = name->next) {
		char *end = NULL;
		uint64_t value = name->value ? strtoull(name->value, &end, 0) : 0;

		if (!end || end == name->value || !name_is_plain(name->str))
			continue;
		if (usage->are_flags && field->size < 8)
			value &= (UINT64_C(1) << 8 * field->size) - 1;
		buf_printf(out, " \"%s\" %#jx;", name->str, (uintmax_t)value);
		all |= value;
	}
	/* The bit above the scheduler's states marks a thread that was preempted. */
	if (usage->zero_name && strcmp(field->name, "prev_state") == 0)
		buf_printf(out, " \"R+\" %#jx;", (uintmax_t)all + 1);
	buf_text(out, " }\n");
}

static bool is_number_size(unsigned size)
{
	return size == 1 || size == 2 || size == 4 || size == 8;
}

/* `size` is an expression for how many bytes it has. */
static void add_array_type(struct buf *out, const struct tep_format_field *field, const char *size)
{
	unsigned each = field->elementsize;

	if (strstr(field->type, "char") && !strstr(field->type, "unsigned") && each <= 1) {
		buf_printf(out, "text[%s]", size);
	} else if (each > 1 && is_number_size(each) && (field->flags & TEP_FIELD_IS_ARRAY)) {
		add_number_type(out, field, each, strstr(field->type, "unsigned long") ? 'x' : 'u');
		buf_printf(out, "[(%s) / %u]", size, each);
	} else {
		buf_printf(out, "blob[%s]", size);
	}
}

static void add_placed_field(struct buf *out, const struct tep_format_field *field, bool is_spelled)
{
	int base = is_relative(field) ? field->offset + field->size : 0;
	char *size = xasprintf("place_%d >> %d", field->offset, LOCATOR_SHIFT);

	buf_printf(out, "place_%d: u32 @ %d hidden, \"%s\": ", field->offset,
		   RECORD_ADDRESS + field->offset, field->name);
	if (is_spelled)
		buf_printf(out, "text[%s]", size);
	else
		add_array_type(out, field, size);
	buf_printf(out, " @ %d + (place_%d & %d)", RECORD_ADDRESS + base, field->offset,
		   LOCATOR_MASK);
	free(size);
}

static void add_field(struct event_format *format, struct buf *out,
		      const struct tep_format_field *field)
{
	struct usage usage = usage_of(field);
	enum spelling spelling = spelling_of(field, usage.conversion);
	char size[16];

	if (spelling)
		VEC_PUSH(&format->spelled, (struct spelled){ field->offset, spelling });
	if (spelling || is_dynamic(field)) {
		add_placed_field(out, field, spelling);
		return;
	}
	buf_printf(out, "\"%s\": ", field->name);
	snprintf(size, sizeof size, "%d", field->size);
	if ((field->flags & TEP_FIELD_IS_ARRAY) || !is_number_size(field->size)) {
		add_array_type(out, field, size);
	} else if (usage.names) {
		declare_names(&format->description, field, &usage);
		buf_printf(out, "names_%d", field->offset);
	} else {
		add_number_type(out, field, field->size, *usage.conversion);
	}
	buf_printf(out, " @ %d", RECORD_ADDRESS + field->offset);
}

static void describe(struct event_format *format)
{
	struct buf fields = { 0 };

	for (const struct tep_format_field *field = format->event->format.fields; field;
	     field = field->next) {
		/* A kprobe starts with its own address, which its name gives already. */
		if (starts_with(field->name, "__probe_"))
			continue;
		add_field(format, &fields, field);
		if (field->next)
			buf_text(&fields, ", ");
	}
	buf_printf(&format->description, "func event(%s)\n", buf_string(&fields));
	buf_free(&fields);
}

static struct tep_event *event_parse(const char *group, const char *name)
{
	static struct tep_handle *parser;
	char *path = xasprintf("%s/events/%s/%s/format", mount_tracefs(), group, name);
	FILE *file = fopen(path, "re");
	struct tep_event *event = NULL;
	char *text = NULL;
	size_t room = 0;

	free(path);
	if (!file)
		return NULL;
	if (!parser && (parser = tep_alloc())) {
#ifndef LACKS_TEP_SET_LOGLEVEL
		tep_set_loglevel(TEP_LOG_NONE);
#endif
		tep_set_long_size(parser, sizeof(long));
	}

	ssize_t size = getdelim(&text, &room, '\0', file);

	if (parser && size > 0)
		tep_parse_format(parser, &event, text, size, group);
	free(text);
	fclose(file);
	errno = EBADMSG;
	return event;
}

struct event_format *format_read(const char *group, const char *name)
{
	static VEC(struct event_format *) all;
	struct tep_event *event = event_parse(group, name);

	if (!event)
		return NULL;

	struct event_format *format = xcalloc(1, sizeof *format);

	format->event = event;
	describe(format);
	VEC_PUSH(&all, format);
	return format;
}

uint64_t format_id(const struct event_format *format)
{
	return format->event->id;
}

const char *format_description(const struct event_format *format)
{
	return format->description.bytes;
}

size_t format_offset(const struct event_format *format, const char *field, size_t size)
{
	const struct tep_format_field *found = tep_find_field(format->event, field);

	return found && (size_t)found->size == size ? found->offset : 0;
}

void format_list_fields(const struct event_format *format, struct buf *out)
{
	for (const struct tep_format_field *field = format->event->format.fields; field;
	     field = field->next)
		buf_printf(out, "%s %s%s",
			   starts_with(field->type, "__data_loc ") ? strchr(field->type, ' ') + 1
								   : field->type,
			   field->name, field->next ? ", " : "");
}

static const char *function_text(uint64_t address)
{
	static struct map known;
	char *text = map_get(&known, address);
	uint64_t offset = 0;

	if (text)
		return text;

	const char *name = kallsyms_find(address, &offset);

	text = !name    ? xasprintf("%#jx", (uintmax_t)address)
	       : offset ? xasprintf("%s+%#jx", name, (uintmax_t)offset)
			: xstrdup(name);
	map_put(&known, address, text);
	return text;
}

static void add_spelled(struct buf *record, const struct spelled *field)
{
	char room[INET6_ADDRSTRLEN];
	const char *value = record->bytes + field->offset, *text;
	uint64_t address;

	if (field->spelling == SPELLING_FUNCTION) {
		memcpy(&address, value, sizeof address);
		text = function_text(address);
	} else {
		text = inet_ntop(field->spelling == SPELLING_IPV4 ? AF_INET : AF_INET6, value, room,
				 sizeof room);
	}

	size_t size = strlen(text) + 1;
	uint32_t locator = size << LOCATOR_SHIFT | record->size;

	memcpy(record->bytes + field->offset, &locator, sizeof locator);
	buf_add(record, text, size);
}

void format_add_record(const struct event_format *format, struct captured *captured,
		       const uint8_t *record, size_t size)
{
	static struct buf copy;

	if (format->spelled.count) {
		copy.size = 0;
		buf_add(&copy, record, size);
		VEC_FOR_EACH (field, &format->spelled)
			add_spelled(&copy, field);
		record = (const uint8_t *)copy.bytes;
		size = copy.size;
	}
	captured_add(captured, &(struct chunk){ RECORD_ADDRESS, record, size, 0, ATTRIBUTE_MEMORY,
						AT_ENTRY });
}
