/* What getdents writes: records that give their own lengths, which only injection makes wrong. */
#include <limits.h>
#include <stdio.h>

#include "core/base/alloc.h"
#include "show/decode/walk.h"

callback_function callback_terminated;

/* Of a record whose name starts at `least`, and after whose start `room` bytes were filled. */
static void emit_length_comment(struct walk *walk, const char *lead, uint64_t length,
				uint64_t least, uint64_t room)
{
	char comment[64];

	if (length >= least && length <= room)
		return;
	snprintf(comment, sizeof comment, "%s%llu bytes %s", lead,
		 (unsigned long long)(length < least ? least - length : length - room),
		 length < least ? "underflow" : "overflow");
	emit_comment(walk, comment);
}

/* entry_length(where the name starts) */
CALLBACK(entry_length)
{
	walk_number(walk, via->type, via->number);
	emit_length_comment(walk, "", via->number, via->args[0], walk->scope->region.room);
}

/* Text cuts a name at NAME_MAX bytes. Only FUSE makes longer ones. */
CALLBACK(entry_name)
{
	struct via name = *via;

	name.args[0] = walk->sink->glue ? NAME_MAX + 1 : 0;
	callback_terminated(walk, &name);
}

/* entry_type(type(T)), on the rest of an old record: its last byte. */
CALLBACK(entry_type)
{
	struct region last = region_after(via->region, via->region->room - 1);

	walk_value(walk, walk_type(walk, via->args[0]), &last);
}

/* Goes past the next record. False if there is no telling where the one after it lies. */
static bool entry_skip(struct walk *walk, const struct type *entry, struct region *rest)
{
	uint64_t length = record_length(walk, entry, rest);

	if (length >= entry->size)
		*rest = region_after(rest, length);
	return length >= entry->size;
}

static bool entry_load(struct walk *walk, const struct type *entry, struct region *rest)
{
	return rest->room >= entry->size && region_load(walk, rest, entry->size);
}

static void emit_entry_count(struct walk *walk, const struct type *entry, struct region rest)
{
	unsigned long long count = 0;
	char comment[32];

	emit_number(walk, NUMBER_POINTER, rest.address);
	while (rest.address && entry_load(walk, entry, &rest)) {
		count++;
		emit_length_comment(walk, "d_reclen ", record_length(walk, entry, &rest),
				    entry->size, rest.room);
		if (!entry_skip(walk, entry, &rest))
			break;
	}
	snprintf(comment, sizeof comment, "%llu%s entries", count, rest.room ? "+" : "");
	emit_comment(walk, comment);
}

static void emit_entries(struct walk *walk, const struct type *entry, struct region rest)
{
	bool goes_on = true;

	emit_open(walk, GROUP_ARRAY);
	while (goes_on && entry_load(walk, entry, &rest)) {
		uint64_t length = MIN(record_length(walk, entry, &rest), rest.room);

		walk_value(walk, entry, &rest);
		if (length > rest.loaded && length < rest.room && walk->sink->glue &&
		    rest.error == EFAULT) {
			emit_more(walk, NULL);
			goes_on = false;
		} else {
			goes_on = entry_skip(walk, entry, &rest);
		}
	}
	if (goes_on && rest.room >= entry->size)
		emit_more(walk, &rest);
	else if (goes_on && rest.room)
		walk_data(walk, DATA_BLOB, &rest, rest.room);
	emit_close(walk, GROUP_ARRAY);
}

/* directory(type(entry), size), on the buffer's address. Without -v, just how many there are. */
CALLBACK(directory)
{
	const struct type *entry = walk_type(walk, via->args[0]);
	uint64_t filled = walk->has_returned ? walk->call->results[RESULT_INT] : UINT64_MAX;
	struct region all = { .room = filled, .address = via->number, .phase = AT_EXIT };
	bool is_text = walk->sink->glue;

	if (filled > (uint64_t)via->args[1] || walk->style->is_shallow ||
	    (!all.address && filled && walk->style->verbose))
		emit_number(walk, NUMBER_POINTER, all.address);
	else if (all.address && !region_load(walk, &all, filled) && all.loaded < entry->size &&
		 (walk->style->verbose || !is_text || all.error != EFAULT))
		emit_unreadable(walk, &all);
	else if (!walk->style->verbose)
		emit_entry_count(walk, entry, all);
	else if (filled && filled < entry->size && is_text)
		walk_data(walk, DATA_BLOB, &all, filled);
	else
		emit_entries(walk, entry, all);
}
