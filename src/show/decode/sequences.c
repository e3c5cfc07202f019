/* The walk over strings and arrays: what -s cuts, and what may end at an unreadable page. */
#include <errno.h>
#include <string.h>

#include "core/base/alloc.h"
#include "core/desc/extent.h"
#include "show/decode/walk.h"

enum { ARRAY_WINDOW = 64 << 10 };

/* Finds the text's end, looking at up to `size` bytes. False if there is none to be read. */
static bool text_load(struct walk *walk, struct region *region, uint64_t *size)
{
	if (region->loaded >= *size) {
		*size = *size ? strnlen((const char *)region->bytes, *size) : 0;
		return true;
	}

	struct view view = captured_string(walk->captured, region->phase, region->address, *size);

	region->bytes = view.bytes;
	region->loaded = *size = view.size;
	region->error = view.error;
	return !view.error;
}

void walk_data(struct walk *walk, enum data_format format, struct region *region, uint64_t size)
{
	bool is_text = format >= DATA_CHARS;
	uint64_t limit = extent_of_data(format, walk->style->string_limit);

	size = MIN(MIN(size, region->room), limit + 1);
	if (is_text ? !text_load(walk, region, &size)
		    : !region_load(walk, region, MIN(size, limit))) {
		emit_unreadable(walk, region);
		return;
	}
	emit_value(walk, &(struct value){ .kind = VALUE_DATA,
					  .format = format,
					  .bytes = size ? region->bytes : (const uint8_t *)"",
					  .size = MIN(size, limit),
					  .is_cut = size > limit });
}

uint64_t walk_element_limit(const struct walk *walk)
{
	return extent_of_array(walk->style->verbose, walk->style->string_limit);
}

/* Loads the next element, and with it those that will follow, so that one read serves them all. */
static bool element_load(struct walk *walk, const struct type *element, struct region *rest,
			 uint64_t count)
{
	uint64_t size = MIN(element->size, rest->room);
	uint64_t ahead = type_is_record(element) ? rest->room : MIN(count, ARRAY_WINDOW) * size;

	if (size <= rest->loaded)
		return true;
	region_fetch(walk, rest, MAX(size, MIN(MIN(ahead, rest->room), ARRAY_WINDOW)));
	return size <= rest->loaded;
}

/* Returns the distance to the next element, or 0 if a record's length rules out any more. */
static uint64_t element_walk(struct walk *walk, const struct type *element, struct region region)
{
	uint64_t stride = element->size;

	if (type_is_record(element)) {
		stride = record_length(walk, element, &region);
		stride = stride < element->min_size ? 0 : align_up(stride, element->align);
	} else {
		region.room = MIN(region.room, stride);
	}
	walk_value(walk, element, &region);
	return stride;
}

/* Whether it ends before the addresses do. */
static bool array_can_exist(const struct region *region, uint64_t count, const struct type *element)
{
	uint64_t size, end;

	return !__builtin_mul_overflow(count, element->size, &size) &&
	       !__builtin_add_overflow(region->address, size, &end);
}

/* Only the text of a system call cuts a short array within a struct, as strace does. */
static bool array_is_spared(const struct walk *walk, const struct type *type,
			    const struct type *element, const struct region *region)
{
	return element->kind != TYPE_STRUCT && type->size && region->loaded &&
	       (!walk->sink->glue || !walk->call || walk->call->symbol);
}

void walk_array(struct walk *walk, const struct type *type, struct region *region, uint64_t limit)
{
	struct region rest = *region;
	const struct type *element = type_resolve(walk, walk_type(walk, type->inner), &rest);
	uint64_t count = type->expr ? (uint64_t)walk_evaluate(walk, type->expr) : UINT64_MAX;

	if (type_is_record(element))
		limit = ELEMENTS_MAX;
	else if (array_is_spared(walk, type, element, region))
		limit = MAX(limit, ELEMENTS_SPARED);
	if (rest.room > INT64_MAX && type->expr && !array_can_exist(region, count, element)) {
		emit_number(walk, NUMBER_POINTER, region->address);
		return;
	}
	if (count && rest.room >= element->min_size &&
	    !element_load(walk, element, &rest, MIN(count, limit + 1))) {
		emit_unreadable(walk, &rest);
		return;
	}
	emit_open(walk, GROUP_ARRAY);
	for (uint64_t i = 0; i < count && rest.room >= MAX(1, element->min_size); i++) {
		bool is_loaded = element_load(walk, element, &rest, MIN(count, limit + 1) - i);

		if (!is_loaded || i == limit || walk_is_spent(walk)) {
			emit_more(walk, is_loaded ? NULL : &rest);
			break;
		}

		uint64_t outer = walk->element;

		walk->element = i;

		uint64_t stride = element_walk(walk, element, rest);

		walk->element = outer;
		rest = region_after(&rest, stride ? stride : element->min_size);
		if (type_is_record(element) && rest.room &&
		    (!stride || rest.room < element->min_size)) {
			rest.error = EINVAL; /* What is left is no record. */
			emit_more(walk, &rest);
		}
		if (!stride)
			break;
	}
	emit_close(walk, GROUP_ARRAY);
}

void walk_elements(struct walk *walk, const struct via *via, uint64_t count, element_function *show)
{
	uint64_t size = walk_type(walk, via->type->inner)->size;
	uint64_t shown = MIN(count, walk_element_limit(walk)), index = 0;
	struct region rest = *via->region;

	if (!region_load(walk, &rest, shown * size) && rest.loaded < size) {
		emit_unreadable(walk, &rest);
		return;
	}
	emit_open(walk, GROUP_ARRAY);
	for (; index < shown && rest.loaded >= size && !walk_is_spent(walk); index++) {
		show(walk, via, index, &rest);
		rest = region_after(&rest, size);
	}
	if (index < count)
		emit_more(walk, index < shown && rest.loaded < size ? &rest : NULL);
	emit_close(walk, GROUP_ARRAY);
}

void walk_indexed(struct walk *walk, const struct type *names, uint64_t index,
		  const struct type *element, struct region *region)
{
	emit_open(walk, GROUP_FORMULA);
	emit_term(walk, "[", "index");
	walk_number(walk, names, index);
	emit_term(walk, "]=", "value");
	walk_value(walk, element, region);
	emit_close(walk, GROUP_FORMULA);
}
