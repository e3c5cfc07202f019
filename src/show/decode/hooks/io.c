/* Vectored I/O, messages, sendfile's offset, and the results of poll. */
#include <stdio.h>

#include "core/base/alloc.h"
#include "show/decode/walk.h"

/* iov_filled(size): the iovecs within hold only that much data, in order. */
HOOK(iov_filled)
{
	uint64_t outer = walk->data_left;

	walk->data_left = hooked->args[0];
	walk_value(walk, hooked->type, hooked->place);
	walk->data_left = outer;
}

/* iov_data(iov_len), on iov_base. */
HOOK(iov_data)
{
	bool is_read = walk->data_left != UINT64_MAX;
	struct place data =
		place_at(walk, hooked->number, MIN((uint64_t)hooked->args[0], walk->data_left));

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
HOOK(sent_length)
{
	if ((int64_t)walk->element >= hooked->args[0])
		return;
	emit_key(walk, "msg_len");
	walk_number(walk, hooked->type, hooked->number);
}

/* On msg_name. The kernel fills no more than msg_namelen, which follows it, offered at entry. */
HOOK(received_name)
{
	struct place offered = { .address = hooked->place->address + hooked->type->size,
				 .room = sizeof(int32_t),
				 .phase = AT_ENTRY };
	struct place name = place_at(walk, hooked->number, UINT64_MAX);
	const struct type *type = type_resolve(walk, walk_type(walk, hooked->type->inner), &name);

	if (place_load(walk, &offered, offered.room))
		name.room = MIN(name.room, place_uint(&offered, 0, offered.room));
	if (name.address && name.room >= type->min_size && !walk->style->is_shallow)
		walk_value(walk, type, &name);
	else
		emit_number(walk, NUMBER_POINTER, name.address);
}

/* Moves on to an entry that has revents or can't be read. False if there is none. */
static bool ready_find(struct place *rest, uint32_t entry_size)
{
	enum { REVENTS_OFFSET = 6, REVENTS_SIZE = 2 };

	while (rest->room && rest->loaded >= entry_size &&
	       !place_uint(rest, REVENTS_OFFSET, REVENTS_SIZE))
		*rest = place_after(rest, entry_size);
	return rest->room != 0;
}

/* For an inline note, poll_ready(nfds, type(entry)), on a pointer: the entries with revents. */
HOOK(poll_ready)
{
	const struct type *entry = walk_type(walk, hooked->args[1]);
	struct place rest = place_at(walk, hooked->number, hooked->args[0] * entry->size);

	place_load(walk, &rest, rest.room);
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
		rest = place_after(&rest, entry->size);
	}
	emit_close(walk, GROUP_ARRAY);
}

static bool offset_load(struct walk *walk, const struct hooked *hooked, enum phase phase,
			uint64_t *offset)
{
	struct place place = { .room = UINT64_MAX, .address = hooked->number, .phase = phase };

	return !walk->style->is_shallow &&
	       place_number(walk, &place, walk_type(walk, hooked->type->inner), offset);
}

/*
 * Two inline hooks that show an `inout` offset between them, since text breaks off within it while
 * the call blocks: "[5", and then " => 15]". offset_given(type(the inout pointer)) comes first.
 */
HOOK(offset_given)
{
	uint64_t offset;

	emit_key(walk, "offset");
	if (!walk->sink->glue) {
		walk_value(walk, walk_type(walk, hooked->args[0]), hooked->place);
	} else if (offset_load(walk, hooked, AT_ENTRY, &offset)) {
		emit_wrap_open(walk, "[");
		emit_number(walk, NUMBER_UNSIGNED, offset);
		emit_wrap_close(walk, "");
	} else {
		walk_value(walk, hooked->type, hooked->place);
	}
}

HOOK(offset_moved)
{
	uint64_t offset;
	char text[32];

	if (!offset_load(walk, hooked, AT_ENTRY, &offset))
		return;
	if (walk->has_returned && !walk->has_failed && walk->call->results[RESULT_INT] &&
	    offset_load(walk, hooked, AT_EXIT, &offset)) {
		snprintf(text, sizeof text, " => %llu", (unsigned long long)offset);
		emit_glue(walk, text);
	}
	emit_glue(walk, "]");
}
