/*
 * AAPCS64. A value made of one to four floats or vectors of one size takes a vector register for
 * each. Any other takes general registers if it has up to 16 bytes, and else goes by reference.
 * Once a value has not fitted in its kind of register, no later one takes that kind.
 */
#include "capture/symbols/passing.h"

enum { MEMBERS_MAX = 4, RESULT_ADDRESS = 8, WORD = 8 };

const struct bank PASSING_C_ARGUMENTS = { { 0, 1, 2, 3, 4, 5, 6, 7 }, 8, 8 };
const struct bank PASSING_C_RESULTS = { { 0, 1 }, 2, 2 };
const struct bank PASSING_GO = { { 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15 }, 16, 16 };

/* Fills in its members, which in a union are fewer than its leaves. Returns how many, or 0. */
static unsigned float_members(const struct shape *shape, struct leaf members[MEMBERS_MAX])
{
	uint32_t each = shape->count ? shape->leaves->size : 0, seen = 0;

	if (!each || shape->size % each || shape->size / each > MEMBERS_MAX)
		return 0;
	for (const struct leaf *leaf = shape->leaves; leaf < shape->leaves + shape->count; leaf++) {
		if (leaf->kind == LEAF_INTEGER || leaf->size != each || each > 2 * WORD ||
		    leaf->offset % each || leaf->offset >= shape->size)
			return 0;
		seen |= 1U << leaf->offset / each;
		members[leaf->offset / each] = *leaf;
	}
	return seen == (1U << shape->size / each) - 1 ? shape->size / each : 0;
}

static unsigned words_of(const struct shape *shape, struct leaf words[2])
{
	unsigned count = 0;

	for (uint32_t offset = 0; offset < shape->size; offset += WORD)
		words[count++] =
			(struct leaf){ offset, MIN(WORD, shape->size - offset), LEAF_INTEGER };
	return count;
}

/* A union of many leaves may be all floats. */
bool passing_is_unclear(const struct convention *convention, const struct shape *shape)
{
	(void)convention;
	if (shape->is_nontrivial)
		return false;
	return shape->is_overfull && !shape_has_leaf(shape, LEAF_INTEGER) &&
	       shape->size <= (uint64_t)MEMBERS_MAX * shape->leaves->size;
}

struct location passing_c_argument(struct convention *convention, const struct shape *shape)
{
	const struct bank *bank = &PASSING_C_ARGUMENTS;
	struct allotment *used = &convention->arguments;
	struct leaf parts[MEMBERS_MAX];
	unsigned floats = float_members(shape, parts);
	bool is_wide = shape->alignment > WORD;
	struct location location;

	if (shape->is_nontrivial || (!floats && shape->size > 2 * (uint64_t)WORD))
		return convention_by_reference(convention);
	if (!floats && is_wide)
		used->integers += used->integers % 2;
	if (convention_in_registers(bank, used, parts, floats ? floats : words_of(shape, parts),
				    shape->size, &location))
		return location;
	if (floats)
		used->vectors = bank->vector_count;
	else
		used->integers = bank->integer_count;
	return convention_on_stack(convention, used, shape->size, is_wide ? 2 * WORD : WORD);
}

/* The callee need not give the address back, so it is taken from the entry. */
struct location passing_result_in_memory(struct convention *convention)
{
	struct location location = { .is_by_reference = true };

	(void)convention;
	location_add(&location, RESULT_ADDRESS, 0, WORD);
	return location;
}

struct location passing_c_result(struct convention *convention, const struct shape *shape)
{
	struct leaf parts[MEMBERS_MAX];
	unsigned floats = float_members(shape, parts);
	struct location location;

	if (shape->is_nontrivial || (!floats && shape->size > 2 * (uint64_t)WORD))
		return passing_result_in_memory(convention);
	return convention_in_registers(&PASSING_C_RESULTS, &convention->results, parts,
				       floats ? floats : words_of(shape, parts), shape->size,
				       &location)
		       ? location
		       : LOCATION_NOT_KNOWN;
}
