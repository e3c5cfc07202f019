/* Ways to show a run of bytes that several families share. */
#include <stdio.h>

#include "core/base/alloc.h"
#include "show/decode/walk.h"

enum {
	PAGE_BYTES = 4096,
	PADDED_SIZE_MAX = 512,
	CPU_SET_BYTES = 128,
	BITMAP_BYTES_MAX = 128 << 10
};

/* Shows a struct as if it had `room` bytes, of which those past its own room were zero. */
static void walk_padded(struct walk *walk, const struct via *via, uint64_t room)
{
	uint8_t bytes[PADDED_SIZE_MAX] = { 0 };
	struct region region = *via->region;

	if (region.room < room && room <= sizeof bytes && region_load(walk, &region, region.room)) {
		region.bytes = memcpy(bytes, region.bytes, region.room);
		region.loaded = region.room = room;
	}
	walk_value(walk, via->type, &region);
}

/* The struct, with zeros for what a short buffer lacks. */
CALLBACK(zero_padded)
{
	walk_padded(walk, via, via->type->size);
}

/* The struct, with zeros for the rest of a number within which its room ends. */
CALLBACK(field_padded)
{
	const struct field *fields = tables_fields(walk->tables, via->type);
	uint64_t room = via->region->room;

	for (const struct field *field = fields; field < fields + via->type->count; field++) {
		uint64_t size = walk_type(walk, field->type)->size;

		if (field->site == SITE_OFFSET && field->location < via->region->room &&
		    size <= sizeof(uint64_t))
			room = MAX(room, field->location + size);
	}
	walk_padded(walk, via, room);
}

/* On a fixed array: it is shown only if all of it can be read, and yet -s cuts it. */
CALLBACK(whole)
{
	struct region unloaded = *via->region;

	if (unloaded.address)
		unloaded.loaded = 0;
	walk_value(walk, via->type, &unloaded);
}

/* On a msgbuf, whose room is one byte too large: its address, unless its text starts readable. */
CALLBACK(ipc_message)
{
	uint64_t size = MIN(via->region->room - 1, 2 * (uint64_t)via->type->size);

	if (region_load(walk, via->region, size))
		walk_value(walk, via->type, via->region);
	else
		emit_unreadable(walk, via->region);
}

/* terminated, terminated(size): text that is marked as cut, a byte early, if it has no NUL. */
CALLBACK(terminated)
{
	struct region text = *via->region;

	if (via->type->size)
		text.room = via->type->size;
	if (via->args[0])
		text.room = MIN(text.room, (uint64_t)via->args[0]);
	if (text.room > PAGE_BYTES || !region_load(walk, &text, text.room) ||
	    (text.room && memchr(text.bytes, '\0', text.room))) {
		walk_value(walk, via->type, via->region);
		return;
	}
	emit_value(walk, &(struct value){ .kind = VALUE_DATA,
					  .format = via->type->format,
					  .bytes = text.room ? text.bytes : (const uint8_t *)"",
					  .size = text.room ? text.room - 1 : 0,
					  .is_cut = true });
}

/* On chars[]: a name that fills its room is marked as cut, since the kernel takes no more. */
CALLBACK(cut_if_full)
{
	struct region *region = via->region;
	uint64_t limit = walk->style->string_limit, size = MIN(region->room, limit + 1);
	struct view name = captured_string(walk->captured, region->phase, region->address, size);

	if (name.error || name.size < size) {
		walk_value(walk, via->type, region);
		return;
	}
	emit_value(walk, &(struct value){ .kind = VALUE_DATA,
					  .format = DATA_CHARS,
					  .bytes = name.bytes,
					  .size = MIN(size, limit),
					  .is_cut = true });
}

/* first_elements(most), on an array: the kernel takes no more, so -v shows no more. */
CALLBACK(first_elements)
{
	walk_array(walk, via->type, via->region,
		   MIN(walk_element_limit(walk), (uint64_t)via->args[0]));
}

/* On a fixed array that -s does not cut. */
CALLBACK(all_elements)
{
	walk_array(walk, via->type, via->region, via->type->size);
}

/* all_or_none(most): the kernel copies all the room, up to `most` bytes, or none of it. */
CALLBACK(all_or_none)
{
	struct region *region = via->region;

	/* A saved run may have only the parts that are shown. */
	if (region_load(walk, region, MIN(region->room, (uint64_t)via->args[0])) ||
	    region->error == NOT_CAPTURED)
		walk_value(walk, via->type, region);
	else
		emit_unreadable(walk, region);
}

/* For an inline field: the struct goes on, but is not decoded. */
CALLBACK(left_out)
{
	(void)via;
	emit_more(walk, NULL);
}

/* uncut(most): data that -s does not cut. */
CALLBACK(uncut)
{
	uint64_t size = MIN(via->region->room, (uint64_t)via->args[0]);

	if (size && region_load(walk, via->region, size))
		emit_data(walk, via->type->format, via->region->bytes, size);
	else
		walk_data(walk, via->type->format, via->region, size);
}

/* Data that may be a C string with its NUL. */
CALLBACK(without_last_nul)
{
	struct region *region = via->region;
	uint64_t size = region->room;
	enum hex_strings hex = walk->style->hex;
	bool ends_in_nul = size && size - 1 <= walk->style->string_limit &&
			   region_load(walk, region, size) && region->bytes[size - 1] == '\0';

	/* As in strace, the byte after the last that -s allows must be there too. */
	if (size > walk->style->string_limit &&
	    !region_load(walk, region, walk->style->string_limit + UINT64_C(1)) &&
	    region->error == EFAULT) {
		emit_unreadable(walk, region);
		return;
	}
	/* Only text drops it, and not in hexadecimal. */
	if (ends_in_nul && walk->sink->glue && hex != HEX_NON_ASCII && hex != HEX_ALL)
		size--;
	walk_data(walk, DATA_BYTES, region, size);
}

static bool tail_is_zero(struct walk *walk, struct region *region, uint64_t size)
{
	return region_load(walk, region, size) && region_is_zero(region, size);
}

/*
 * unknown_tail(offset): what a newer program put past the known end of a struct, unless all zero.
 */
CALLBACK(unknown_tail)
{
	struct region *region = via->region;
	uint64_t offset = via->args[0], size = MIN(region->room, PAGE_BYTES - offset);
	char label[64];

	if (tail_is_zero(walk, region, size))
		return;
	if (region->loaded < size && walk->sink->glue) {
		walk->sink->key(walk->sink, "extra", FIELD_BARE);
		emit_name(walk, "???", 0);
		return;
	}
	snprintf(label, sizeof label, "/* bytes %llu..%llu */ ", (unsigned long long)offset,
		 (unsigned long long)(offset + size - 1));
	walk->sink->key(walk->sink, "extra", FIELD_BARE);
	if (region->loaded < size) {
		emit_missing(walk, region);
		return;
	}
	emit_wrap_open(walk, label);
	walk_data(walk, DATA_BLOB, region, size);
	emit_wrap_close(walk, "");
}

/* clone_results(has ids, size, known size), after clone3's argument: unless they say nothing. */
CALLBACK(clone_results)
{
	uint64_t size = MIN((uint64_t)via->args[1], PAGE_BYTES);
	struct region whole = { .room = size, .address = via->number, .phase = AT_EXIT };
	struct region tail = region_after(&whole, via->args[2]);

	if (!via->args[0] && tail_is_zero(walk, &tail, tail.room))
		return;
	walk->sink->key(walk->sink, "cl_args_after", FIELD_AFTER);
	walk_value(walk, via->type, via->region);
}

/* indexed(type(enum)): a fixed array, with the name of each index. */
CALLBACK(indexed)
{
	const struct type *element = walk_type(walk, via->type->inner);

	emit_open(walk, GROUP_ARRAY);
	for (uint32_t i = 0; i < via->type->size / element->size; i++) {
		struct region region = region_after(via->region, i * element->size);

		walk_indexed(walk, walk_type(walk, via->args[0]), i, element, &region);
	}
	emit_close(walk, GROUP_ARRAY);
}

/* The numbers of the first `most` bits that are set, each as `type`. Returns how many they were. */
static uint64_t emit_bits(struct walk *walk, const struct region *region, uint64_t bits,
			  const struct type *type, uint64_t most)
{
	uint64_t shown = 0;

	for (uint64_t bit = 0; bit < bits && shown < most; bit++)
		if (region->bytes[bit / 8] >> bit % 8 & 1) {
			walk_number(walk, type, bit);
			shown++;
		}
	return shown;
}

static uint64_t emit_bitmap(struct walk *walk, const struct region *region, uint64_t bits,
			    const struct type *type, uint64_t most)
{
	emit_open(walk, GROUP_SET);

	uint64_t shown = emit_bits(walk, region, bits, type, most);

	emit_close(walk, GROUP_SET);
	return shown;
}

static const struct type bit_number = { .kind = TYPE_NUMBER, .format = NUMBER_UNSIGNED, .size = 4 };

/* Text cuts a set that is larger than libc's, as strace does. */
CALLBACK(cpu_numbers)
{
	struct region *set = via->region;
	uint64_t size = MIN(set->room, walk->sink->glue ? CPU_SET_BYTES : BITMAP_BYTES_MAX);

	if (!region_load(walk, set, size) && set->loaded < CPU_SET_BYTES) {
		emit_unreadable(walk, set);
		return;
	}
	size = MIN(size, set->loaded);
	emit_open(walk, GROUP_SET);
	emit_bits(walk, set, 8 * size, &bit_number, UINT64_MAX);
	if (size < set->room)
		emit_more(walk, NULL);
	emit_close(walk, GROUP_SET);
}

/* The kernel reads whole words. A saved run may have only the bytes that count. */
static bool fd_set_load(struct walk *walk, struct region *set, int64_t *count)
{
	uint32_t word = abi_word_size(walk->tables->abi);

	*count = MIN(*count, 8 * BITMAP_BYTES_MAX);
	if (!set->address || *count <= 0)
		return false;

	uint64_t size = (*count + 7) / 8;

	return region_fetch(walk, set, align_up(size, word)) ||
	       (set->error == NOT_CAPTURED && region_fetch(walk, set, size));
}

/* fd_set(nfds, type(fd)), on a pointer. */
CALLBACK(fd_set)
{
	struct region set = region_at(walk, via->number, UINT64_MAX);
	int64_t count = via->args[0];

	if (fd_set_load(walk, &set, &count))
		emit_bitmap(walk, &set, count, walk_type(walk, via->args[1]), UINT64_MAX);
	else if (set.error)
		emit_unreadable(walk, &set);
	else
		emit_number(walk, NUMBER_POINTER, set.address);
}

/* select_ready(nfds, readfds, writefds, exceptfds, timeout): as many as the result counts. */
CALLBACK(select_ready)
{
	static const char *const names[] = { "in", "out", "except" };
	uint64_t left = walk->call->results[RESULT_INT];

	for (size_t i = 0; i < ARRAY_LENGTH(names) && left; i++) {
		struct region set = region_at(walk, via->args[i + 1], UINT64_MAX);
		int64_t count = via->args[0], bit = 0;

		if (!fd_set_load(walk, &set, &count))
			continue;
		while (bit < count && !(set.bytes[bit / 8] >> bit % 8 & 1))
			bit++;
		if (bit == count)
			continue;
		emit_key(walk, names[i]);
		left -= emit_bitmap(walk, &set, count, &bit_number, left);
	}
	/* A set that is passed twice holds only the kernel's last answer, which may be empty. */
	if (left == walk->call->results[RESULT_INT] && !via->args[4] && walk->sink->glue) {
		walk->sink->key(walk->sink, "ready", FIELD_BARE);
		emit_name(walk, "", 0);
	}
}
