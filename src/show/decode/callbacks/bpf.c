/*
 * The argument of bpf(2). The kernel takes any size of it: what is missing counts as zero, and what
 * it does not know must be zero.
 */
#include <stdio.h>

#include "core/base/alloc.h"
#include "show/decode/walk.h"

enum { ATTR_SIZE_MAX = 4096, BATCH_COUNT_OFFSET = 32 };

/*
 * Where the fields end that apply and begin within `given` bytes. A struct with no `min` came
 * into the kernel at once, so all of it counts as given.
 */
static uint64_t fields_end(struct walk *walk, const struct type *type, struct region region,
			   uint64_t given)
{
	if (type->kind == TYPE_CALLBACK)
		type = walk_type(walk, type->inner);
	if (type->kind != TYPE_STRUCT)
		return type->size;

	const struct scope *outer = walk->scope;
	struct scope scope = { tables_fields(walk->tables, type), region };
	uint64_t end = 0;

	if (type->min_size == type->size)
		given = UINT64_MAX;
	walk->scope = &scope;
	for (const struct field *field = scope.fields; field < scope.fields + type->count;
	     field++) {
		uint64_t at = field->location;

		if (field->site != SITE_OFFSET || at >= given ||
		    (field->condition && !walk_evaluate(walk, field->condition)))
			continue;

		uint64_t size = fields_end(walk, walk_type(walk, field->type),
					   region_after(&region, at), given - at);

		end = MAX(end, at + size);
	}
	walk->scope = outer;
	return end;
}

static void emit_extra_data(struct walk *walk, const struct region *attr, uint64_t start)
{
	struct region extra = region_after(attr, start);
	char comment[48];

	if (region_is_zero(&extra, extra.room))
		return;
	if (walk->sink->glue && !walk->style->verbose) {
		emit_more(walk, NULL);
		return;
	}
	emit_key(walk, "extra_data");
	emit_data(walk, DATA_BLOB, extra.bytes, extra.room);
	snprintf(comment, sizeof comment, "bytes %u..%u", (unsigned)start,
		 (unsigned)attr->room - 1);
	emit_comment(walk, comment);
}

/* `padded` has the bytes of `given`, and then zeros. */
static void attr_emit(struct walk *walk, const struct type *type, const struct region *given,
		      struct region padded)
{
	const struct scope *outer = walk->scope;
	struct scope scope = { tables_fields(walk->tables, type), padded };
	uint64_t known = fields_end(walk, type, padded, UINT64_MAX);
	bool has_returned = walk->has_returned;

	scope.region.room = MAX(given->room, fields_end(walk, type, padded, given->room));
	walk->scope = &scope;
	emit_open(walk, GROUP_STRUCT);
	for (const struct field *field = scope.fields; field < scope.fields + type->count;
	     field++) {
		/* No field may look for its other phase in memory that the call was not given. */
		if (scope.region.room > given->room &&
		    field->location + walk_type(walk, field->type)->size > given->room) {
			scope.region.phase = AT_ENTRY;
			walk->has_returned &= given->phase == AT_EXIT;
		}
		walk_field(walk, field);
	}
	emit_extra_data(walk, given, known);
	emit_close(walk, GROUP_STRUCT);
	walk->scope = outer;
	walk->has_returned = has_returned;
}

static void attr_walk(struct walk *walk, const struct type *type, struct region *given)
{
	uint8_t bytes[ATTR_SIZE_MAX] = { 0 };
	struct region padded = *given;

	if (!given->room || given->room > sizeof bytes) {
		emit_number(walk, NUMBER_POINTER, given->address);
		return;
	}
	if (!region_load(walk, given, given->room)) {
		emit_unreadable(walk, given);
		return;
	}
	padded.bytes = memcpy(bytes, given->bytes, given->room);
	padded.loaded = padded.room = sizeof bytes;
	attr_emit(walk, type, given, padded);
}

/* On one command's view of the union. */
CALLBACK(bpf_attr)
{
	attr_walk(walk, via->type, via->region);
}

/* After the argument of a batch command: how many elements were done, unless it was all. */
CALLBACK(bpf_batch_after)
{
	struct region before = region_at(walk, via->number + BATCH_COUNT_OFFSET, sizeof(uint32_t));
	struct region after = before;

	after.phase = AT_EXIT;
	if (!region_load(walk, &before, before.room) || !region_load(walk, &after, after.room) ||
	    !memcmp(before.bytes, after.bytes, after.room))
		return;
	walk->sink->key(walk->sink, "attr_after", FIELD_AFTER);
	walk_value(walk, via->type, via->region);
}

/* bpf_text(size): a string in a buffer, which is cut if it fills it. */
CALLBACK(bpf_text)
{
	const struct region *region = via->region;
	uint64_t size = via->args[0], limit = walk->style->string_limit;
	struct view text = { .bytes = (const uint8_t *)"" };

	if (size)
		text = captured_string(walk->captured, region->phase, region->address,
				       MIN(size, limit + 1));
	if (text.error) {
		walk_value(walk, via->type, via->region);
		return;
	}
	emit_value(walk,
		   &(struct value){ .kind = VALUE_DATA,
				    .format = DATA_CHARS,
				    .bytes = text.bytes,
				    .size = MIN(text.size, limit),
				    .is_cut = text.size > limit || (size && text.size == size) });
}

static bool view_equals(struct view view, const char *text)
{
	return !view.error && view.size == strlen(text) && !memcmp(view.bytes, text, view.size);
}

/* bpf_info(fd, size, type(for a map), type(for a program)): only /proc tells which it is. */
CALLBACK(bpf_info)
{
	struct region info = region_at(walk, via->number, via->args[1]);
	struct view path = { 0 };

	if (walk->style->verbose && info.address)
		path = captured_attribute(walk->captured, AT_ENTRY, ATTRIBUTE_FD_PATH,
					  via->args[0]);
	if (view_equals(path, "anon_inode:bpf-map"))
		attr_walk(walk, walk_type(walk, via->args[2]), &info);
	else if (view_equals(path, "anon_inode:bpf-prog"))
		attr_walk(walk, walk_type(walk, via->args[3]), &info);
	else
		emit_number(walk, NUMBER_POINTER, info.address);
}
