/* What statmount writes: a struct, and then the strings that its fields give the offsets of. */
#include "core/base/alloc.h"
#include "show/decode/walk.h"

enum { STATMOUNT_SIZE = 512, STATMOUNT_TEXT_MAX = 1 << 20 };

/* The text from an offset on, loaded. With no room if there is none. */
static struct place text_from(struct walk *walk, uint64_t offset)
{
	struct place text = walk->scope->place;
	uint64_t size =
		text.loaded >= sizeof(uint32_t) ? place_uint(&text, 0, sizeof(uint32_t)) : 0;

	text.room = MIN(MIN(text.room, size), STATMOUNT_TEXT_MAX);
	text = place_after(&text, STATMOUNT_SIZE);
	if (!place_load(walk, &text, text.room))
		text.room = 0;
	return place_after(&text, offset);
}

/* Returns how many bytes the string takes. */
static uint64_t emit_string(struct walk *walk, const struct place *text)
{
	size_t length = strnlen((const char *)text->bytes, text->room);

	emit_value(walk, &(struct value){ .kind = VALUE_DATA,
					  .format = DATA_TEXT,
					  .bytes = text->bytes,
					  .size = MIN(length, text->room - 1),
					  .is_cut = length == text->room });
	return length + 1;
}

HOOK(mount_string)
{
	struct place text = text_from(walk, hooked->number);

	if (text.room)
		emit_string(walk, &text);
	else
		walk_number(walk, hooked->type, hooked->number);
}

/* mount_strings(count): one after another. */
HOOK(mount_strings)
{
	struct place text = text_from(walk, hooked->number);

	if (!text.room) {
		walk_number(walk, hooked->type, hooked->number);
		return;
	}
	emit_open(walk, GROUP_ARRAY);
	for (uint64_t i = 0; i < (uint64_t)hooked->args[0]; i++) {
		if (!text.room) {
			text.error = EFAULT;
			emit_missing(walk, &text);
			break;
		}
		if (i == walk_element_limit(walk)) {
			emit_more(walk, NULL);
			break;
		}
		text = place_after(&text, emit_string(walk, &text));
	}
	emit_close(walk, GROUP_ARRAY);
}
