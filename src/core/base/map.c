/* Open addressing with linear probing, at most half full. Removal closes the gap that it leaves. */
#include "core/base/map.h"

#include <stdlib.h>

#include "core/base/alloc.h"

enum { FIRST_CAPACITY = 16 };

static size_t home_of(const struct map *map, uint64_t key)
{
	return (key * 0x9e3779b97f4a7c15 >> 32) & (map->capacity - 1);
}

/* The entry that holds `key`, or the free one where it belongs. */
static struct map_entry *entry_for(const struct map *map, uint64_t key)
{
	size_t index = home_of(map, key);

	while (map->entries[index].value && map->entries[index].key != key)
		index = (index + 1) & (map->capacity - 1);
	return &map->entries[index];
}

void *map_get(const struct map *map, uint64_t key)
{
	return map->count ? entry_for(map, key)->value : NULL;
}

static void map_grow(struct map *map)
{
	struct map old = *map;
	size_t capacity = MAX(FIRST_CAPACITY, 2 * old.capacity);

	map->entries = xcalloc(capacity, sizeof *map->entries);
	map->capacity = capacity;
	MAP_FOR_EACH (entry, &old)
		*entry_for(map, entry->key) = *entry;
	free(old.entries);
}

void map_put(struct map *map, uint64_t key, void *value)
{
	if (2 * (map->count + 1) > map->capacity)
		map_grow(map);

	struct map_entry *entry = entry_for(map, key);

	map->count += !entry->value;
	*entry = (struct map_entry){ key, value };
}

void *map_remove(struct map *map, uint64_t key)
{
	if (!map->count)
		return NULL;

	size_t mask = map->capacity - 1, gap = entry_for(map, key) - map->entries;
	void *value = map->entries[gap].value;

	if (!value)
		return NULL;
	for (size_t next = (gap + 1) & mask; map->entries[next].value; next = (next + 1) & mask) {
		size_t from_home = (next - home_of(map, map->entries[next].key)) & mask;

		if (from_home >= ((next - gap) & mask)) {
			map->entries[gap] = map->entries[next];
			gap = next;
		}
	}
	map->entries[gap].value = NULL;
	map->count--;
	return value;
}

struct map_entry *map_next(const struct map *map, struct map_entry *entry)
{
	for (size_t index = entry ? entry - map->entries + 1 : 0; index < map->capacity; index++)
		if (map->entries[index].value)
			return &map->entries[index];
	return NULL;
}

void **map_values(const struct map *map)
{
	void **values = xcalloc(map->count + 1, sizeof *values), **next = values;

	MAP_FOR_EACH (entry, map)
		*next++ = entry->value;
	return values;
}

void map_free(struct map *map)
{
	free(map->entries);
	*map = (struct map){ 0 };
}
