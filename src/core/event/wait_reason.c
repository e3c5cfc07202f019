/*
 * The bytes are the state, four strings and the blockers. Only the strata that wrote them reads
 * them.
 */
#include "core/event/wait_reason.h"

#include <stdlib.h>

void wait_reason_pack(const struct wait_reason *reason, struct buf *out)
{
	const struct buf *texts[] = { &reason->call, &reason->object, &reason->note,
				      &reason->doubt };

	buf_add(out, &reason->state, sizeof reason->state);
	for (size_t i = 0; i < ARRAY_LENGTH(texts); i++) {
		if (texts[i]->size)
			buf_add(out, texts[i]->bytes, strnlen(texts[i]->bytes, texts[i]->size));
		buf_char(out, '\0');
	}
	VEC_FOR_EACH (blocker, &reason->blockers)
		buf_add(out, blocker, sizeof *blocker);
}

bool wait_reason_unpack(struct wait_reason *reason, struct cursor in)
{
	struct buf *texts[] = { &reason->call, &reason->object, &reason->note, &reason->doubt };
	bool is_whole = cursor_copy(&in, &reason->state, sizeof reason->state);

	for (size_t i = 0; i < ARRAY_LENGTH(texts); i++) {
		const char *text = "";

		is_whole = is_whole && cursor_string(&in, &text);
		buf_text(texts[i], text);
		buf_string(texts[i]);
	}
	for (struct blocker blocker; cursor_copy(&in, &blocker, sizeof blocker);)
		VEC_PUSH(&reason->blockers, blocker);
	return is_whole;
}

void wait_reason_free(struct wait_reason *reason)
{
	free(reason->blockers.items);
	buf_free(&reason->call);
	buf_free(&reason->object);
	buf_free(&reason->note);
	buf_free(&reason->doubt);
}
