/* What the ioctls of Btrfs return: identifiers, counters, and the results of searches. */
#include <stdio.h>

#include "core/base/alloc.h"
#include "show/decode/walk.h"

enum { UUID_BYTES = 16 };

/* On 16 bytes: their usual form, which is a string wherever it is not text. */
CALLBACK(uuid)
{
	char text[2 * UUID_BYTES + sizeof "----"];
	size_t length = 0;

	for (int i = 0; i < UUID_BYTES; i++) {
		bool starts_group = i == 4 || i == 6 || i == 8 || i == 10;

		length += snprintf(text + length, sizeof text - length, "%s%02x",
				   starts_group ? "-" : "", via->region->bytes[i]);
	}
	if (walk->sink->glue)
		emit_name(walk, text, 0);
	else
		emit_data(walk, DATA_TEXT, text, length);
}

/* in_text_as(type(T)): a number that only text shows as T. */
CALLBACK(in_text_as)
{
	walk_number(walk, walk->sink->glue ? walk_type(walk, via->args[0]) : via->type,
		    via->number);
}

/* pointing_to(type(T)): as `in T`, but what follows `=>` is shown even if T can't be read. */
CALLBACK(pointing_to)
{
	walk_target(walk, walk_type(walk, via->args[0]), via->number);
}

/* Thousandths, with the percentage as a comment. */
CALLBACK(per_mille)
{
	char text[32];

	walk_number(walk, via->type, via->number);
	if (via->number > 1000)
		return;
	snprintf(text, sizeof text, "%u.%u%%", (unsigned)via->number / 10,
		 (unsigned)via->number % 10);
	emit_comment(walk, text);
}

/* first_indexed(type(enum), count): the used part of a fixed array, with each index's name. */
CALLBACK(first_indexed)
{
	const struct type *element = walk_type(walk, via->type->inner);
	uint64_t count = via->args[1], known = via->type->size / element->size;

	emit_open(walk, GROUP_ARRAY);
	for (uint64_t i = 0; i < MIN(count, known); i++) {
		struct region region = region_after(via->region, i * element->size);

		walk_indexed(walk, walk_type(walk, via->args[0]), i, element, &region);
	}
	if (count > known)
		emit_more(walk, NULL);
	emit_close(walk, GROUP_ARRAY);
}

/*
 * btrfs_items(type(header), count, size): the headers of the items that a search found. Each ends
 * with the length of the item's data, which follows it unaligned and is not shown.
 */
CALLBACK(btrfs_items)
{
	const struct type *header = walk_type(walk, via->args[0]);
	uint64_t count = via->args[1], shown = 0, limit = walk_element_limit(walk);
	struct region rest = *via->region;

	rest.room = MIN(rest.room, (uint64_t)via->args[2]);
	emit_open(walk, GROUP_ARRAY);
	for (; shown < count; shown++) {
		if (rest.room < header->size || shown == limit || walk_is_spent(walk)) {
			emit_more(walk, NULL);
			break;
		}
		if (!region_load(walk, &rest, header->size)) {
			emit_more(walk, &rest);
			break;
		}

		uint64_t length = region_uint(&rest, header->size - 4, 4);

		walk_value(walk, header, &rest);
		rest = region_after(&rest, header->size + length);
	}
	emit_close(walk, GROUP_ARRAY);
}

static void path_walk(struct walk *walk, const struct via *via, uint64_t index,
		      struct region *offset)
{
	uint64_t address = via->region->address + region_uint(offset, 0, sizeof(uint64_t));
	struct region path = region_at(walk, address, UINT64_MAX);

	(void)index;
	walk_data(walk, DATA_PATH, &path, path.room);
}

/* btrfs_paths(count), on an array of offsets from its own start: the paths that lie there. */
CALLBACK(btrfs_paths)
{
	walk_elements(walk, via, via->args[0], path_walk);
}
