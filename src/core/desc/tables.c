/* Look-ups in compiled descriptions, and additions to them. */
#include "core/desc/tables.h"

#include <string.h>

#include "core/base/alloc.h"

static uint32_t bucket_of(uint32_t owner, uint64_t hash)
{
	return (hash + ((uint64_t)owner << 20)) * 0x9e3779b97f4a7c15 >> (64 - BUCKET_BITS);
}

static uint64_t name_hash(const char *name)
{
	uint64_t hash = 0;

	while (*name)
		hash = hash * 131 + (uint8_t)*name++;
	return hash;
}

const struct entry *tables_find(const struct tables *tables, uint32_t owner, uint64_t key)
{
	for (uint32_t i = tables->buckets.items[bucket_of(owner, key)]; i;) {
		const struct entry *entry = &tables->entries.items[i];

		if (entry->key == key && entry->owner == owner)
			return entry;
		i = entry->next;
	}
	return NULL;
}

const struct entry *tables_next(const struct tables *tables, uint32_t owner,
				const struct entry *after)
{
	const struct type *span = tables_type(tables, owner - OWNER_FIRST_TYPE);
	const struct entry *entries = tables->entries.items;
	const struct entry *end = entries + MIN(span->first + span->size, tables->entries.count);

	for (const struct entry *entry = after ? after + 1 : entries + span->first; entry < end;
	     entry++)
		if (entry->owner == owner && tables_find(tables, owner, entry->key) == entry)
			return entry;
	return NULL;
}

static bool entry_is_named(const struct tables *tables, const struct entry *entry, enum owner owner,
			   const char *name)
{
	return entry->owner == owner && strcmp(tables_text(tables, entry->key), name) == 0;
}

const struct entry *tables_find_name(const struct tables *tables, enum owner owner,
				     const char *name)
{
	for (uint32_t i = tables->buckets.items[bucket_of(owner, name_hash(name))]; i;) {
		const struct entry *entry = &tables->entries.items[i];

		if (entry_is_named(tables, entry, owner, name))
			return entry;
		i = entry->next;
	}
	return NULL;
}

uint32_t tables_find_built_in(const struct tables *tables, const char *name)
{
	uint32_t oldest = 0;

	for (uint32_t i = tables->buckets.items[bucket_of(OWNER_TYPES, name_hash(name))]; i;) {
		const struct entry *entry = &tables->entries.items[i];

		if (entry_is_named(tables, entry, OWNER_TYPES, name))
			oldest = entry->value;
		i = entry->next;
	}
	return oldest;
}

const struct type *type_core(const struct tables *tables, const struct type *type)
{
	while (type->kind >= TYPE_SIZED && type->kind <= TYPE_CALLBACK)
		type = tables_type(tables, type->inner);
	return type;
}

int64_t expr_apply(enum expr_op op, int64_t a, int64_t b)
{
	switch (op) {
	case EXPR_OR_ELSE:
		return a || b;
	case EXPR_AND_THEN:
		return a && b;
	case EXPR_OR:
		return a | b;
	case EXPR_XOR:
		return a ^ b;
	case EXPR_AND:
		return a & b;
	case EXPR_EQUAL:
		return a == b;
	case EXPR_UNEQUAL:
		return a != b;
	case EXPR_LESS:
		return a < b;
	case EXPR_AT_MOST:
		return a <= b;
	case EXPR_GREATER:
		return a > b;
	case EXPR_AT_LEAST:
		return a >= b;
	case EXPR_LEFT:
		return (uint64_t)a << (b & 63);
	case EXPR_RIGHT:
		return a >> (b & 63);
	case EXPR_ADD:
		return (uint64_t)a + b;
	case EXPR_SUBTRACT:
		return (uint64_t)a - b;
	case EXPR_MULTIPLY:
		return (uint64_t)a * b;
	case EXPR_DIVIDE:
		return b == 0 ? 0 : b == -1 ? (int64_t)(0 - (uint64_t)a) : a / b;
	case EXPR_REMAINDER:
		return b == 0 || b == -1 ? 0 : a % b;
	case EXPR_MIN:
		return MIN(a, b);
	case EXPR_MAX:
		return MAX(a, b);
	default:
		return 0;
	}
}

/* `items`, on the heap and with room for `more`. */
static void *table_room(const void *items, uint32_t count, uint32_t *capacity, size_t more,
			size_t item_size)
{
	bool is_constant = *capacity == 0;

	if (count + more <= *capacity)
		return (void *)items;
	*capacity = count + more + (more ? count / 2 : 0);

	void *room = xreallocarray(is_constant ? NULL : (void *)items, *capacity, item_size);

	if (is_constant && count)
		memcpy(room, items, count * item_size);
	return room;
}

#define TABLE_ROOM(table, more)                                                                    \
	((void *)((table)->items = table_room((table)->items, (table)->count, &(table)->capacity,  \
					      more, sizeof *(table)->items)))

/* Its value is the index of the first new item. */
#define TABLE_ADD(table, from, more)                                                               \
	(memcpy((char *)TABLE_ROOM(table, more) + (table)->count * sizeof *(from), from,           \
		(more) * sizeof *(from)),                                                          \
	 ((table)->count += (more)) - (more))

void tables_init(struct tables *tables, enum abi abi)
{
	static const uint32_t no_buckets[BUCKET_COUNT];
	static const struct entry no_entry;

	*tables = (struct tables){ .abi = abi,
				   .entries = { &no_entry, 1, 0 },
				   .buckets = { no_buckets, BUCKET_COUNT, 0 },
				   .texts = { "", 1, 0 } };
	tables_add_type(tables, &(struct type){ .kind = TYPE_VOID });
	tables_add_fields(tables, &(struct field){ 0 }, 1);
	tables_add_expr(tables, (struct expr){ 0 });
}

uint32_t tables_add_type(struct tables *tables, const struct type *type)
{
	struct type copy = *type; /* It may lie in the table that is about to move. */

	return TABLE_ADD(&tables->types, &copy, 1);
}

uint32_t tables_add_fields(struct tables *tables, const struct field *fields, uint32_t count)
{
	return count ? TABLE_ADD(&tables->fields, fields, count) : 0;
}

uint32_t tables_add_expr(struct tables *tables, struct expr expr)
{
	return TABLE_ADD(&tables->exprs, &expr, 1);
}

void tables_set_expr(struct tables *tables, uint32_t index, struct expr expr)
{
	struct expr *exprs = TABLE_ROOM(&tables->exprs, 0);

	exprs[index] = expr;
}

uint32_t tables_add_text(struct tables *tables, const char *text)
{
	uint32_t size = strlen(text) + 1;

	return size > 1 ? TABLE_ADD(&tables->texts, text, size) : 0;
}

static void owner_span_widen(struct tables *tables, uint32_t owner, uint32_t entry)
{
	struct type *span =
		(struct type *)TABLE_ROOM(&tables->types, 0) + (owner - OWNER_FIRST_TYPE);
	uint32_t end = MAX(span->first + span->size, entry + 1);

	span->first = span->size ? MIN(span->first, entry) : entry;
	span->size = end - span->first;
}

void tables_add_entry(struct tables *tables, uint32_t owner, uint64_t key, int64_t value)
{
	uint64_t hash = owner < OWNER_SYSCALLS ? name_hash(tables_text(tables, key)) : key;
	uint32_t *buckets = TABLE_ROOM(&tables->buckets, 0);
	uint32_t *bucket = &buckets[bucket_of(owner, hash)];
	struct entry entry = { key, value, owner, *bucket };

	*bucket = TABLE_ADD(&tables->entries, &entry, 1);
	if (owner >= OWNER_FIRST_TYPE)
		owner_span_widen(tables, owner, *bucket);
}

void tables_forget_names(struct tables *tables, uint32_t first)
{
	uint32_t count = tables->entries.count;

	if (first == count)
		return;

	struct entry *entries = TABLE_ROOM(&tables->entries, 0);
	uint32_t *buckets = TABLE_ROOM(&tables->buckets, 0);

	/* Unlink them all, newest first, then add back those that are not names. */
	for (uint32_t i = count; i-- > first;) {
		const struct entry *entry = &entries[i];
		bool is_name = entry->owner < OWNER_SYSCALLS;
		uint64_t hash = is_name ? name_hash(tables_text(tables, entry->key)) : entry->key;

		buckets[bucket_of(entry->owner, hash)] = entry->next;
	}
	tables->entries.count = first;
	for (uint32_t i = first; i < count; i++)
		if (entries[i].owner >= OWNER_SYSCALLS)
			tables_add_entry(tables, entries[i].owner, entries[i].key,
					 entries[i].value);
}
