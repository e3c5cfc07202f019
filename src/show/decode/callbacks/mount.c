/* What statmount writes: a struct, and then the strings that its fields give the offsets of. */
#include "core/base/alloc.h"
#include "show/decode/walk.h"

enum { STATMOUNT_SIZE = 512, STATMOUNT_TEXT_MAX = 1 << 20 };

/* The text from an offset on, loaded. With no room if there is none. */
static struct region text_from(struct walk *walk, uint64_t offset)
{
	struct region text = walk->scope->region;
	uint64_t size =
		text.loaded >= sizeof(uint32_t) ? region_uint(&text, 0, sizeof(uint32_t)) : 0;

	text.room = MIN(MIN(text.room, size), STATMOUNT_TEXT_MAX);
	text = region_after(&text, STATMOUNT_SIZE);
	if (!region_load(walk, &text, text.room))
		text.room = 0;
	return region_after(&text, offset);
}

/* Returns how many bytes the string takes. */
static uint64_t emit_string(struct walk *walk, const struct region *text)
{
	size_t length = strnlen((const char *)text->bytes, text->room);

	emit_value(walk, &(struct value){ .kind = VALUE_DATA,
					  .format = DATA_TEXT,
					  .bytes = text->bytes,
					  .size = MIN(length, text->room - 1),
					  .is_cut = length == text->room });
	return length + 1;
}

CALLBACK(mount_string)
{
	struct region text = text_from(walk, via->number);

	if (text.room)
		emit_string(walk, &text);
	else
		walk_number(walk, via->type, via->number);
}

/* mount_strings(count): one after another. */
CALLBACK(mount_strings)
{
	struct region text = text_from(walk, via->number);

	if (!text.room) {
		walk_number(walk, via->type, via->number);
		return;
	}
	emit_open(walk, GROUP_ARRAY);
	for (uint64_t i = 0; i < (uint64_t)via->args[0]; i++) {
		if (!text.room) {
			text.error = EFAULT;
			emit_missing(walk, &text);
			break;
		}
		if (i == walk_element_limit(walk)) {
			emit_more(walk, NULL);
			break;
		}
		text = region_after(&text, emit_string(walk, &text));
	}
	emit_close(walk, GROUP_ARRAY);
}
