#include "core/base/intern.h"

#include <stdlib.h>
#include <string.h>

/* As FNV-1a, but a word at a time: some callers have hundreds of bytes for each event. */
static uint64_t hash_of(const uint8_t *bytes, size_t size)
{
	uint64_t hash = 0xcbf29ce484222325;
	size_t done = 0;

	for (uint64_t word; done + sizeof word <= size; done += sizeof word) {
		memcpy(&word, bytes + done, sizeof word);
		hash = (hash ^ word) * 0x9e3779b97f4a7c15;
		hash ^= hash >> 32;
	}
	for (; done < size; done++)
		hash = (hash ^ bytes[done]) * 0x100000001b3;
	return hash;
}

uint32_t intern_add(struct intern *intern, const void *bytes, size_t size)
{
	uint64_t key = hash_of(bytes, size);
	struct interned *text;

	for (; (text = map_get(&intern->by_hash, key)); key++)
		if (text->size == size && memcmp(text->bytes, bytes, size) == 0)
			return text->number;
	text = xmalloc(sizeof *text + size);
	text->number = intern->texts.count;
	text->size = size;
	memcpy(text->bytes, bytes, size);
	VEC_PUSH(&intern->texts, text);
	map_put(&intern->by_hash, key, text);
	return text->number;
}

const char *intern_string(struct intern *intern, const char *text)
{
	uint32_t number = intern_add(intern, text, strlen(text) + 1);

	return intern->texts.items[number]->bytes;
}

void intern_free(struct intern *intern)
{
	VEC_FOR_EACH (text, &intern->texts)
		free(*text);
	free(intern->texts.items);
	map_free(&intern->by_hash);
}
