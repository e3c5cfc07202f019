/* The walk over numbers, enums and flags. */
#include <ctype.h>
#include <fcntl.h>
#include <string.h>

#include "core/event/attributes.h"
#include "show/decode/real.h"
#include "show/decode/walk.h"

/* The ATTRIBUTE_PID of the process in a pidfd's detail, which ends in its id. */
static struct view pidfd_target(struct walk *walk, const struct view *detail)
{
	uint32_t id = 0;

	for (size_t i = 1; i < detail->size; i++)
		if (isdigit(detail->bytes[i]))
			id = id * 10 + (detail->bytes[i] - '0');
	return captured_attribute(walk->captured, walk->phase, ATTRIBUTE_PID,
				  id_key(ID_OUR_THREAD, id));
}

/* `key` is that of the descriptor's attributes. */
static void emit_descriptor(struct walk *walk, enum number_format format, int64_t fd, int64_t key)
{
	struct value value = { .kind = VALUE_NUMBER, .format = format, .number = fd };
	struct view detail, target;

	if (walk->style->fd_paths && (fd >= 0 || (format == NUMBER_DIRFD && fd == AT_FDCWD))) {
		struct view path =
			captured_attribute(walk->captured, walk->phase, ATTRIBUTE_FD_PATH, key);

		value.bytes = path.bytes;
		value.size = path.error ? 0 : path.size;
		value.has_own_mark = fd_path_has_own_mark(walk->captured, walk->phase, key, path);
	}
	if (value.size && fd >= 0 && walk->style->fd_details) {
		detail = captured_attribute(walk->captured, walk->phase, ATTRIBUTE_FD_DETAIL, key);
		if (detail.size && (detail.bytes[0] & walk->style->fd_details))
			value.detail = &detail;
	}
	if (value.detail && walk->style->pid_names && detail.bytes[0] == DETAIL_PIDFD) {
		target = pidfd_target(walk, &detail);
		value.pidfd_target = target.size >= sizeof(int32_t) ? &target : NULL;
	}
	if (walk->style->only_details && !value.detail)
		value.size = 0;
	if (walk->style->constants == CONSTANTS_RAW)
		value.format = NUMBER_FD;
	walk->sink->value(walk->sink, &value);
}

/* Without -y it is a plain number, so that nothing takes it for one of the tracee's own. */
static void emit_owned_descriptor(struct walk *walk, int32_t fd, int32_t owner, uint64_t how)
{
	uint64_t key = (uint64_t)owner << 32 | how | (uint32_t)fd;

	if (walk->style->fd_paths && fd >= 0 && fd_key_has_owner(key))
		emit_descriptor(walk, NUMBER_FD, fd, (int64_t)key);
	else
		emit_number(walk, NUMBER_SIGNED, fd);
}

/* fd_of_process(pid): a descriptor in the table of that process. */
CALLBACK(fd_of_process)
{
	emit_owned_descriptor(walk, (int32_t)via->number, (int32_t)via->args[0], 0);
}

/* fd_of_pidfd(pidfd): likewise, of the process that it refers to. */
CALLBACK(fd_of_pidfd)
{
	emit_owned_descriptor(walk, (int32_t)via->number, (int32_t)via->args[0], FD_KEY_BY_PIDFD);
}

/* A field that is shown as it was at entry may be met only at exit, which is as good for an id. */
static struct view id_attribute(struct walk *walk, uint64_t key)
{
	struct view view = captured_attribute(walk->captured, walk->phase, ATTRIBUTE_PID, key);

	if (view.error == NOT_CAPTURED && walk->has_returned && walk->phase == AT_ENTRY)
		return captured_attribute(walk->captured, AT_EXIT, ATTRIBUTE_PID, key);
	return view;
}

static void emit_id(struct walk *walk, enum number_format format, int64_t number)
{
	bool is_negated = format == NUMBER_PID_OR_PGID && number < -1;
	uint64_t id = is_negated ? -(uint64_t)number : (uint64_t)number;
	enum id_kind kind = format == NUMBER_SID                  ? ID_SESSION
			    : format == NUMBER_PGID || is_negated ? ID_GROUP
								  : ID_THREAD;
	struct view detail = { 0 };

	if (id && id <= INT32_MAX &&
	    (kind == ID_THREAD ? style_tells_pids(walk->style) : walk->style->pid_translation))
		detail = id_attribute(walk, id_key(kind, id));
	emit_value(walk,
		   &(struct value){ .kind = VALUE_NUMBER,
				    .format = NUMBER_PID,
				    .is_group = kind != ID_THREAD,
				    .number = number,
				    .detail = detail.size >= sizeof(int32_t) ? &detail : NULL });
}

static void emit_real(struct walk *walk, const void *bytes, uint32_t size)
{
	long double real = real_read(walk->tables->abi, bytes, size);

	emit_value(walk, &(struct value){ .kind = VALUE_REAL, .real = &real, .size = size });
}

static void walk_plain_number(struct walk *walk, const struct type *type, uint64_t number)
{
	if (type->format == NUMBER_FD || type->format == NUMBER_DIRFD)
		emit_descriptor(walk, type->format, number, (int32_t)number);
	else if (format_is_id(type->format))
		emit_id(walk, type->format, (int64_t)number);
	else if (type->format == NUMBER_FLOAT)
		emit_real(walk, &number, type->size);
	else if (type->format == NUMBER_UID && number == number_narrow(-1, type->size, false))
		emit_number(walk, NUMBER_UID, -1);
	else
		emit_number(walk, type->format, number);
}

void walk_long_number(struct walk *walk, const struct type *type, const struct region *region)
{
	if (type->format == NUMBER_FLOAT)
		emit_real(walk, region->bytes, type->size);
	else
		emit_value(walk, &(struct value){ .kind = VALUE_WIDE,
						  .format = type->format,
						  .bytes = region->bytes });
}

const char *enum_name(const struct tables *tables, const struct type *type, uint64_t number)
{
	const struct entry *entry = tables_find(tables, type->owner, number);

	return entry ? tables_text(tables, entry->value) : NULL;
}

static void walk_nameless(struct walk *walk, const struct type *type, uint64_t number, bool hints)
{
	walk_number(walk, walk_type(walk, type->inner), number);
	if (hints && type->text)
		emit_comment(walk, tables_text(walk->tables, type->text));
}

static uint64_t flag_mask(const struct walk *walk, const struct field *flag)
{
	return tables_expr(walk->tables, flag->location)->value;
}

static void walk_flags(struct walk *walk, const struct type *type, uint64_t number)
{
	const struct field *flag = tables_fields(walk->tables, type), *end = flag + type->count;
	struct group group = { .kind = GROUP_FLAGS, .number = number };
	uint64_t left = number_narrow(number, type->size, false);
	bool is_first = true;

	walk->sink->open(walk->sink, &group);
	for (; flag < end; flag++) {
		uint64_t mask = flag_mask(walk, flag);

		if (flag->name) {
			if (mask ? (left & mask) != mask : number != 0 || !is_first)
				continue;
			emit_name(walk, tables_text(walk->tables, flag->name), mask);
		} else if (flag->type) {
			if (!(left & mask) && (flag->traits & FIELD_OPTIONAL))
				continue;
			walk_number(walk, walk_type(walk, flag->type), left & mask);
		} else {
			mask = left;
			for (const struct field *later = flag; later < end; later++)
				mask &= ~flag_mask(walk, later);
			if (!mask)
				continue;
			walk_nameless(walk, type, mask, is_first);
		}
		left &= ~mask;
		is_first = false;
	}
	if (left)
		walk_nameless(walk, type, left, is_first);
	walk->sink->close(walk->sink, &group);
}

static bool type_is_all_fields(const struct walk *walk, const struct type *type)
{
	for (uint32_t i = 0; i < type->count; i++)
		if (tables_fields(walk->tables, type)[i].name)
			return false;
	return type->kind == TYPE_FLAGS && type->count;
}

/* Kept out of line, so that a plain number does not pay for its stack frame. */
__attribute__((noinline)) static void walk_named_number(struct walk *walk, const struct type *type,
							uint64_t number)
{
	const char *name = type->kind == TYPE_ENUM ? enum_name(walk->tables, type, number) : NULL;

	if (walk->style->constants && (type->kind == TYPE_ENUM || type->kind == TYPE_FLAGS) &&
	    !type_is_all_fields(walk, type)) {
		walk_raw_number(walk, type, number);
	} else if (name) {
		emit_name(walk, name, number);
	} else if (type->kind == TYPE_ENUM) {
		walk_nameless(walk, type, number, true);
	} else if (type->kind == TYPE_FLAGS && !walk_is_spent(walk)) {
		walk->steps++;
		walk_flags(walk, type, number);
	} else {
		struct scratch scratch;
		struct region region = region_of_number(number, &scratch);

		walk_value(walk, type, &region);
	}
}

void walk_number(struct walk *walk, const struct type *type, uint64_t number)
{
	number = number_narrow(number, type->size, type->traits & TRAIT_SIGNED);
	if (type->kind == TYPE_NUMBER && type->size <= sizeof number)
		walk_plain_number(walk, type, number);
	else
		walk_named_number(walk, type, number);
}
