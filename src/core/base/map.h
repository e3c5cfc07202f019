/* A hash table from 64-bit keys to pointers that are not NULL. All zero is empty. */
#ifndef STRATA_BASE_MAP_H
#define STRATA_BASE_MAP_H

#include <stddef.h>
#include <stdint.h>

struct map_entry {
	uint64_t key;
	void *value;
};

struct map {
	struct map_entry *entries;
	size_t count, capacity; /* The capacity is 0 or a power of two. */
};

void *map_get(const struct map *map, uint64_t key);
void map_put(struct map *map, uint64_t key, void *value);

/* Returns the value that was removed, or NULL. */
void *map_remove(struct map *map, uint64_t key);

/* A NULL-terminated copy of the values, for a walk that changes the map. The caller frees it. */
void **map_values(const struct map *map);

/* Frees the table, not the values. */
void map_free(struct map *map);

/* The first entry in use after `entry` (NULL: from the start), or NULL. */
struct map_entry *map_next(const struct map *map, struct map_entry *entry);

#define MAP_FOR_EACH(entry, map)                                                                   \
	for (struct map_entry * (entry) = map_next(map, NULL); (entry);                            \
	     (entry) = map_next(map, entry))

#endif
