#include "capture/patch/frame_lessons.h"

#include <stdlib.h>

#include "capture/symbols/image.h"
#include "core/base/map.h"

/* A frame shows its file's path, so lessons serve only where all of the mapping is the same. */
struct frame_lessons {
	char *path;
	uint64_t offset, size;
	VEC(struct frame_entry) entries;
	struct map known; /* The entries' keys. */
};

static void lessons_clear(void *memo)
{
	struct frame_lessons *lessons = memo;

	free(lessons->path);
	free(lessons->entries.items);
	map_free(&lessons->known);
}

static struct frame_lessons *lessons_of(const struct walked_frame *walked)
{
	static const struct image_memo kind = { sizeof(struct frame_lessons), lessons_clear };
	const struct mapping *mapping = walked->mapping;
	struct frame_lessons *lessons = walked->image ? image_memo(walked->image, &kind) : NULL;

	if (!lessons)
		return NULL;
	if (!lessons->path)
		*lessons = (struct frame_lessons){ .path = xstrdup(mapping->path),
						   .offset = mapping->offset,
						   .size = mapping->end - mapping->start };
	return lessons->offset == mapping->offset &&
			       lessons->size == mapping->end - mapping->start &&
			       strcmp(lessons->path, mapping->path) == 0
		       ? lessons
		       : NULL;
}

/* Such a constant may have come from the frame's address. */
static bool is_constant(struct short_rule rule)
{
	return rule.base == BASE_ZERO && rule.offset;
}

void frame_lessons_add(const struct walked_frame *walked, struct frame_entry entry)
{
	struct frame_lessons *lessons = lessons_of(walked);
	const struct short_rules *rules = &entry.rules;

	entry.address -= walked->mapping->start;

	uint64_t key = frame_key(entry.address, entry.arrival);

	if (!lessons || lessons->entries.count == FRAME_LESSONS_MAX ||
	    map_get(&lessons->known, key) || is_constant(rules->cfa) || is_constant(rules->ip) ||
	    is_constant(rules->sp) || is_constant(rules->fp) || is_constant(rules->spare))
		return;
	map_put(&lessons->known, key, lessons);
	VEC_PUSH(&lessons->entries, entry);
}

const struct frame_entry *frame_lessons_for(const struct walked_frame *walked, size_t *count)
{
	const struct frame_lessons *lessons = lessons_of(walked);

	*count = lessons ? lessons->entries.count : 0;
	return lessons ? lessons->entries.items : NULL;
}
