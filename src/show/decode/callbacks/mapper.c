/*
 * The buffers of the device mapper's ioctls. Text shows one as a list of its header and its
 * records. Every other sink gets the header's fields, with the records in one more named "data".
 *
 * Offsets come from the tracee, so each record must lie within data_size and past the one before.
 */
#include <linux/dm-ioctl.h>
#include <stddef.h>

#include "core/base/alloc.h"
#include "show/decode/walk.h"

/* As dm_records in ioctl_mapper.desc. */
enum records {
	NO_RECORDS,
	TARGETS_GIVEN,
	TARGETS_FOUND,
	DEVICES,
	VERSIONS,
	DEPENDENCIES,
	MESSAGE,
	STRING,
	RESPONSE,
};

enum {
	HEADER_BYTES = offsetof(struct dm_ioctl, data),
	VERSION_BYTES = 12,
	EVENTS_SINCE_MINOR = 37
};

/* The positions of the header's fields that only some commands use. */
enum { OPTIONAL_FIELDS = 0x7f << 7 };

#define HEADER_WORD(region, member) region_uint(region, offsetof(struct dm_ioctl, member), 4)

static const struct layout {
	const char *misplaced;
	uint32_t size;    /* Of a record's fixed part. */
	uint32_t next_at; /* Where it says how far off the next one is, if `is_chained`. */
	bool is_chained;
} layouts[] = {
	[TARGETS_GIVEN] = { "misplaced struct dm_target_spec", 40, 20, true },
	[TARGETS_FOUND] = { "misplaced struct dm_target_spec", 40, 20, true },
	[DEVICES] = { "misplaced struct dm_name_list", 12, 8, true },
	[VERSIONS] = { "misplaced struct dm_target_versions", 16, 0, true },
	[DEPENDENCIES] = { "misplaced struct dm_target_deps", 8, 0, false },
	[MESSAGE] = { "misplaced struct dm_target_msg", 8, 0, false },
	[STRING] = { "misplaced string", 0, 0, false },
	[RESPONSE] = { "misplaced string", 0, 0, false },
};

struct buffer {
	struct region region; /* Its room is data_size, and its header is loaded. */
	enum records records;
	const struct type *record_type; /* For DEVICES, that of a record's first field. */
	uint64_t start;
};

/* Shows the text that fills `text` or ends within it. Returns its size with its NUL, or else 0. */
static uint64_t text_walk(struct walk *walk, struct region text)
{
	uint64_t limit = walk->style->string_limit, size = MIN(text.room, limit + 1);
	bool is_loaded = region_load(walk, &text, size);
	uint64_t loaded = MIN(size, text.loaded);
	uint64_t length = loaded ? strnlen((const char *)text.bytes, loaded) : 0;

	if (length == loaded && !is_loaded) {
		emit_unreadable(walk, &text);
		return 0;
	}
	emit_value(walk, &(struct value){ .kind = VALUE_DATA,
					  .format = DATA_CHARS,
					  .bytes = length ? text.bytes : (const uint8_t *)"",
					  .size = MIN(length, limit),
					  .is_cut = size && length == size });
	return length < size ? length + 1 : 0;
}

/* dm_text(offset), on a whole record: the text from there on. */
CALLBACK(dm_text)
{
	text_walk(walk, region_after(via->region, via->args[0]));
}

/* On a pointer: text has a plain number for NULL, and for a buffer too small to hold a version. */
CALLBACK(dm_request)
{
	struct region header = region_at(walk, via->number, HEADER_BYTES);
	bool is_empty = !header.address || (region_load(walk, &header, HEADER_BYTES) &&
					    HEADER_WORD(&header, data_size) < VERSION_BYTES);

	if (is_empty && walk->sink->glue)
		emit_number(walk, NUMBER_ADDRESS, via->number);
	else
		walk_value(walk, via->type, via->region);
}

static void emit_misplaced(struct walk *walk, const struct buffer *buffer)
{
	if (!walk->sink->glue) {
		emit_value(walk, &(struct value){ .kind = VALUE_UNKNOWN });
		return;
	}
	emit_name(walk, "???", 0);
	emit_comment(walk, layouts[buffer->records].misplaced);
}

/* The count of a device's events follows its name, if there is room before the next record. */
static void device_walk(struct walk *walk, const struct buffer *buffer, uint64_t offset)
{
	const struct layout *layout = &layouts[DEVICES];
	struct region record = region_after(&buffer->region, offset);

	region_load(walk, &record, layout->size);
	emit_open(walk, GROUP_STRUCT);
	emit_key(walk, "dev");
	walk_number(walk, buffer->record_type, region_uint(&record, 0, sizeof(uint64_t)));
	emit_key(walk, "name");

	uint64_t name_size = text_walk(walk, region_after(&record, layout->size));
	uint64_t event_at = align_up(offset + layout->size + name_size, 8);
	struct region event = region_after(&buffer->region, event_at);

	if (name_size && HEADER_WORD(&buffer->region, version[1]) >= EVENTS_SINCE_MINOR &&
	    event_at + 4 <= offset + region_uint(&record, layout->next_at, 4) && event.room >= 4 &&
	    region_load(walk, &event, 4)) {
		emit_key(walk, "event_nr");
		emit_number(walk, NUMBER_UNSIGNED, region_uint(&event, 0, 4));
	}
	emit_close(walk, GROUP_STRUCT);
}

static void dependencies_walk(struct walk *walk, const struct buffer *buffer, struct region record)
{
	uint64_t count = region_uint(&record, 0, 4);

	if (layouts[DEPENDENCIES].size + count * sizeof(uint64_t) > record.room) {
		emit_misplaced(walk, buffer);
		return;
	}
	record.room = UINT64_MAX; /* Or an empty array at the very end would be left out. */
	walk_value(walk, buffer->record_type, &record);
}

/* False, after saying so, if there is no record at `offset`. */
static bool record_walk(struct walk *walk, const struct buffer *buffer, uint64_t offset,
			struct region *record)
{
	uint32_t size = layouts[buffer->records].size;

	*record = region_after(&buffer->region, offset);
	if (offset + size > buffer->region.room) {
		emit_misplaced(walk, buffer);
		return false;
	}
	if (!region_load(walk, record, size)) {
		emit_unreadable(walk, record);
		return false;
	}
	if (buffer->records == DEPENDENCIES) {
		dependencies_walk(walk, buffer, *record);
	} else if (buffer->records == DEVICES) {
		device_walk(walk, buffer, offset);
	} else if (size) {
		walk_value(walk, buffer->record_type, record);
	} else {
		emit_open(walk, GROUP_STRUCT);
		emit_key(walk, "string");
		text_walk(walk, *record);
		emit_close(walk, GROUP_STRUCT);
	}
	return true;
}

static bool records_are_targets(const struct buffer *buffer)
{
	return buffer->records == TARGETS_GIVEN || buffer->records == TARGETS_FOUND;
}

/* Targets are counted. In the other lists, the last record has no distance to a next one. */
static void records_walk(struct walk *walk, const struct buffer *buffer)
{
	const struct layout *layout = &layouts[buffer->records];
	uint64_t offset = buffer->start, limit = walk_element_limit(walk);
	struct region record;

	for (uint64_t shown = 1; record_walk(walk, buffer, offset, &record); shown++) {
		uint64_t next = layout->is_chained ? region_uint(&record, layout->next_at, 4) : 0;
		uint64_t end = offset + layout->size;

		if (records_are_targets(buffer)
			    ? shown == HEADER_WORD(&buffer->region, target_count)
			    : !next)
			return;
		offset = next + (buffer->records == TARGETS_FOUND ? buffer->start : offset);
		if (shown >= limit || walk_is_spent(walk)) {
			emit_more(walk, NULL);
			return;
		}
		if (offset <= end) {
			emit_misplaced(walk, buffer);
			return;
		}
	}
}

static bool buffer_has_records(const struct buffer *buffer)
{
	const struct region *header = &buffer->region;

	if (buffer->records == NO_RECORDS || HEADER_WORD(header, version[0]) != DM_VERSION_MAJOR ||
	    header->room < HEADER_BYTES)
		return false;
	if (records_are_targets(buffer))
		return HEADER_WORD(header, target_count) != 0;
	if (buffer->records == RESPONSE)
		return HEADER_WORD(header, flags) & DM_DATA_OUT_FLAG;
	return buffer->records == STRING || buffer->start != header->room;
}

/*
 * Text has records only with -v, and so has every sink if they may hold a key, as the table of
 * dm-crypt does. The request says so, and the kernel clears that flag in its reply.
 */
static bool records_are_wanted(struct walk *walk, const struct buffer *buffer)
{
	struct region request = { .room = HEADER_BYTES,
				  .address = buffer->region.address,
				  .phase = AT_ENTRY };

	if (walk->style->verbose || walk->sink->glue)
		return walk->style->verbose;
	return region_load(walk, &request, HEADER_BYTES) &&
	       !(HEADER_WORD(&request, flags) & DM_SECURE_DATA_FLAG);
}

static void header_walk(struct walk *walk, const struct via *via)
{
	const struct scope *outer = walk->scope;
	struct scope scope = { tables_fields(walk->tables, via->type), *via->region };
	uint64_t unused = OPTIONAL_FIELDS & ~via->args[0];

	walk->scope = &scope;
	for (uint32_t i = 0; i < via->type->count; i++)
		if (!(unused >> i & 1))
			walk_field(walk, &scope.fields[i]);
	walk->scope = outer;
}

static void data_walk(struct walk *walk, const struct buffer *buffer)
{
	if (records_are_wanted(walk, buffer))
		records_walk(walk, buffer);
	else
		emit_more(walk, NULL);
}

/* dm_message(fields, records, type(record)), on a dm_ioctl. Those after the first may be left out.
 */
CALLBACK(dm_message)
{
	struct buffer buffer = { *via->region, via->args[1], walk_type(walk, via->args[2]),
				 HEADER_WORD(via->region, data_start) };

	buffer.region.room = HEADER_WORD(via->region, data_size);
	if (walk->sink->glue) {
		emit_open(walk, GROUP_ARRAY);
		emit_open(walk, GROUP_STRUCT);
		header_walk(walk, via);
		emit_close(walk, GROUP_STRUCT);
		if (buffer_has_records(&buffer))
			data_walk(walk, &buffer);
		emit_close(walk, GROUP_ARRAY);
		return;
	}
	emit_open(walk, GROUP_STRUCT);
	header_walk(walk, via);
	if (buffer_has_records(&buffer)) {
		emit_key(walk, "data");
		emit_open(walk, GROUP_ARRAY);
		data_walk(walk, &buffer);
		emit_close(walk, GROUP_ARRAY);
	}
	emit_close(walk, GROUP_STRUCT);
}
