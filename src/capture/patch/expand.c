#include "capture/patch/expand.h"

#include <errno.h>

#include "capture/patch/details.h"
#include "capture/patch/stacks.h"
#include "capture/ptrace/tracer.h"
#include "ring.h"

static void chunk_expand(const struct ring_chunk *head, struct cursor content,
			 struct captured *captured)
{
	static struct buf bytes;
	bool is_stack = head->attribute == CHUNK_FRAMES;

	bytes.size = 0;
	if (is_stack)
		stacks_expand(content, head->key, &bytes);
	else if (head->attribute == CHUNK_DEVICE)
		details_expand_device(content, &bytes);
	else if (head->attribute == CHUNK_SOCKET)
		details_expand_socket(content, &bytes);
	captured_add(captured,
		     &(struct chunk){ is_stack ? 0 : head->key, (const uint8_t *)bytes.bytes,
				      bytes.size, bytes.size ? 0 : ENODATA,
				      is_stack ? ATTRIBUTE_STACK : ATTRIBUTE_FD_DETAIL,
				      head->phase });
}

void expand_chunks(struct cursor chunks, enum phase phase, struct captured *captured)
{
	struct ring_chunk head;
	const uint8_t *bytes;

	if (!tracer.options->stacks && !tracer.options->fd_details)
		return;
	while (cursor_copy(&chunks, &head, sizeof head) &&
	       cursor_take(&chunks, roundup((size_t)head.size, sizeof(uint64_t)), &bytes))
		if (head.phase == phase && head.attribute >= CHUNK_FRAMES)
			chunk_expand(&head, (struct cursor){ bytes, head.size }, captured);
}
