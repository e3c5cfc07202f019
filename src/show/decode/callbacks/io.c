/* Vectored I/O, messages, sendfile's offset, and the results of poll. */
#include <stdio.h>

#include "core/base/alloc.h"
#include "show/decode/walk.h"

/* iov_filled(size): the iovecs within hold only that much data, in order. */
CALLBACK(iov_filled)
{
	uint64_t outer = walk->data_left;

	walk->data_left = via->args[0];
	walk_value(walk, via->type, via->region);
	walk->data_left = outer;
}

/* iov_data(iov_len), on iov_base. */
CALLBACK(iov_data)
{
	bool is_read = walk->data_left != UINT64_MAX;
	struct region data =
		region_at(walk, via->number, MIN((uint64_t)via->args[0], walk->data_left));

	if (is_read)
		walk->data_left -= data.room;
	if (!data.address || (is_read && walk->has_failed))
		emit_number(walk, NUMBER_POINTER, data.address);
	else if (walk->data_type)
		walk_value(walk, walk->data_type, &data);
	else
		walk_data(walk, DATA_BYTES, &data, data.room);
}

/* For an inline msg_len, sent_length(count): only the messages that were sent have one. */
CALLBACK(sent_length)
{
	if ((int64_t)walk->element >= via->args[0])
		return;
	emit_key(walk, "msg_len");
	walk_number(walk, via->type, via->number);
}

/* On msg_name. The kernel fills no more than msg_namelen, which follows it, offered at entry. */
CALLBACK(received_name)
{
	struct region offered = { .address = via->region->address + via->type->size,
				  .room = sizeof(int32_t),
				  .phase = AT_ENTRY };
	struct region name = region_at(walk, via->number, UINT64_MAX);
	const struct type *type = type_resolve(walk, walk_type(walk, via->type->inner), &name);

	if (region_load(walk, &offered, offered.room))
		name.room = MIN(name.room, region_uint(&offered, 0, offered.room));
	if (name.address && name.room >= type->min_size && !walk->style->is_shallow)
		walk_value(walk, type, &name);
	else
		emit_number(walk, NUMBER_POINTER, name.address);
}

/* Moves on to an entry that has revents or can't be read. False if there is none. */
static bool ready_find(struct region *rest, uint32_t entry_size)
{
	enum { REVENTS_OFFSET = 6, REVENTS_SIZE = 2 };

	while (rest->room && rest->loaded >= entry_size &&
	       !region_uint(rest, REVENTS_OFFSET, REVENTS_SIZE))
		*rest = region_after(rest, entry_size);
	return rest->room != 0;
}

/* For an inline note, poll_ready(nfds, type(entry)), on a pointer: the entries with revents. */
CALLBACK(poll_ready)
{
	const struct type *entry = walk_type(walk, via->args[1]);
	struct region rest = region_at(walk, via->number, via->args[0] * entry->size);

	region_load(walk, &rest, rest.room);
	if (!ready_find(&rest, entry->size))
		return;
	walk->sink->key(walk->sink, "ready", FIELD_BARE);
	emit_open(walk, GROUP_ARRAY);
	for (uint64_t shown = 0; ready_find(&rest, entry->size); shown++) {
		if (rest.loaded < entry->size) {
			emit_unreadable(walk, &rest);
			break;
		}
		if (shown == walk_element_limit(walk)) {
			emit_more(walk, NULL);
			break;
		}
		walk_value(walk, entry, &rest);
		rest = region_after(&rest, entry->size);
	}
	emit_close(walk, GROUP_ARRAY);
}

static bool offset_load(struct walk *walk, const struct via *via, enum phase phase,
			uint64_t *offset)
{
	struct region region = { .room = UINT64_MAX, .address = via->number, .phase = phase };

	return !walk->style->is_shallow &&
	       region_number(walk, &region, walk_type(walk, via->type->inner), offset);
}

/*
 * Two inline callbacks that show an `inout` offset between them, since text breaks off within it
 * while the call blocks: "[5", and then " => 15]". offset_given(type(the inout pointer)) comes
 * first.
 */
CALLBACK(offset_given)
{
	uint64_t offset;

	emit_key(walk, "offset");
	if (!walk->sink->glue) {
		walk_value(walk, walk_type(walk, via->args[0]), via->region);
	} else if (offset_load(walk, via, AT_ENTRY, &offset)) {
		emit_wrap_open(walk, "[");
		emit_number(walk, NUMBER_UNSIGNED, offset);
		emit_wrap_close(walk, "");
	} else {
		walk_value(walk, via->type, via->region);
	}
}

CALLBACK(offset_moved)
{
	uint64_t offset;
	char text[32];

	if (!offset_load(walk, via, AT_ENTRY, &offset))
		return;
	if (walk->has_returned && !walk->has_failed && walk->call->results[RESULT_INT] &&
	    offset_load(walk, via, AT_EXIT, &offset)) {
		snprintf(text, sizeof text, " => %llu", (unsigned long long)offset);
		emit_glue(walk, text);
	}
	emit_glue(walk, "]");
}
