#include "capture/symbols/convention.h"

#include "capture/symbols/passing.h"
#include "capture/symbols/rules.h"

static uint64_t aligned(uint64_t value, uint64_t alignment)
{
	return (value + alignment - 1) & -alignment;
}

struct location convention_lose_track(struct convention *convention)
{
	convention->is_lost = true;
	return LOCATION_NOT_KNOWN;
}

struct location convention_on_stack(const struct convention *convention, struct allotment *used,
				    uint64_t size, uint64_t alignment)
{
	enum abi abi = convention->abi;
	uint64_t offset = aligned(used->stack_bytes, alignment);
	/* Go leaves room for a return address even where none is pushed. */
	uint64_t first = convention->language == LANGUAGE_GO ? abi_word_size(abi)
							     : abi_registers(abi)->pushed;

	used->stack_bytes = offset + size;
	if (used->is_stack_lost)
		return LOCATION_NOT_KNOWN;
	return location_in_memory(dwarf_sp(abi), (int64_t)(first + offset));
}

bool convention_in_registers(const struct bank *bank, struct allotment *used,
			     const struct leaf *leaves, unsigned count, uint64_t size,
			     struct location *location)
{
	struct allotment after = *used;
	bool is_captured = true;
	uint64_t done = 0;

	*location = (struct location){ .kind = LOCATION_VALUE };
	for (const struct leaf *leaf = leaves; leaf < leaves + count; leaf++) {
		bool is_integer = leaf->kind == LEAF_INTEGER;

		if (is_integer ? after.integers == bank->integer_count
			       : after.vectors == bank->vector_count)
			return false;

		unsigned base = is_integer ? bank->integers[after.integers++]
					   : BASE_VECTOR + after.vectors++;

		if (leaf->offset > done)
			is_captured &= location_add(location, BASE_ZERO, 0, leaf->offset - done);
		is_captured &= (is_integer ? register_slot(ABI_NATIVE, base) != NO_SLOT
					   : base < BASE_IP) &&
			       location_add(location, base, 0, leaf->size);
		done = leaf->offset + leaf->size;
	}
	if (done < size)
		is_captured &= location_add(location, BASE_ZERO, 0, size - done);
	if (!is_captured || !count)
		*location = LOCATION_NOT_KNOWN;
	*used = after;
	return true;
}

bool shape_has_leaf(const struct shape *shape, enum leaf_kind kind)
{
	for (unsigned i = 0; i < shape->count; i++)
		if (shape->leaves[i].kind == kind)
			return true;
	return false;
}

struct location convention_by_reference(struct convention *convention)
{
	uint32_t word = abi_word_size(convention->abi);
	const struct shape pointer = { .size = word,
				       .alignment = word,
				       .is_known = true,
				       .count = 1,
				       .leaves = { { 0, word, LEAF_INTEGER } } };
	struct location location = convention_argument(convention, &pointer);

	location.is_by_reference = true;
	return location;
}

/*
 * Rust promises no convention. In every version, though, a scalar or a pair of words is passed as
 * C would pass it, and a result of more than two words goes through memory.
 */
static bool rust_is_like_c(const struct convention *convention, const struct shape *shape)
{
	if (convention->abi != ABI_NATIVE)
		return false;
	if (!shape->size)
		return true;
	if (shape->has_overlap)
		return false;
	/*
	 * Whether a float in a struct keeps its kind of register depends on repr, which DWARF
	 * lacks.
	 */
	if (shape->count == 1 && shape->size <= 8 && shape->leaves->size == shape->size)
		return shape->leaves->kind == LEAF_INTEGER ||
		       (!shape->is_record && !shape->has_array);
	return shape->size == 16 && shape->count == 2 && !shape->has_array && !shape->has_wrapper &&
	       shape->leaves[0].size == 8 && shape->leaves[1].size == 8 &&
	       shape->leaves[0].offset == 0 && shape->leaves[1].offset == 8 &&
	       !shape_has_leaf(shape, LEAF_FLOAT) &&
	       convention->arguments.integers + 2 <= PASSING_C_ARGUMENTS.integer_count;
}

static struct location rust_result(struct convention *convention, const struct shape *shape)
{
	if (rust_is_like_c(convention, shape))
		return passing_c_result(convention, shape);
	if (shape->size <= 8 && convention->abi == ABI_NATIVE)
		return LOCATION_NOT_KNOWN;
	/* A pair with a 128-bit integer in it may still come in registers. */
	if (shape->size > 16 && shape->alignment <= 8 && convention->abi == ABI_NATIVE)
		return passing_result_in_memory(convention);
	return convention_lose_track(convention);
}

static uint64_t go_alignment(const struct convention *convention, const struct shape *shape)
{
	return MIN(shape->alignment, abi_word_size(convention->abi));
}

/* Go gives each scalar a register of its own. */
static bool go_in_registers(const struct convention *convention, struct allotment *used,
			    const struct shape *shape, struct location *location)
{
	return convention->has_go_registers && shape->size && !shape->has_long_array &&
	       !shape->is_overfull &&
	       convention_in_registers(&PASSING_GO, used, shape->leaves, shape->count, shape->size,
				       location);
}

static struct location go_argument(struct convention *convention, const struct shape *shape)
{
	uint64_t alignment = go_alignment(convention, shape);
	struct location location;

	convention->go_value_bytes += shape->size;
	if (!go_in_registers(convention, &convention->arguments, shape, &location))
		return convention_on_stack(convention, &convention->arguments, shape->size,
					   alignment);
	convention->go_spill_bytes = aligned(convention->go_spill_bytes, alignment) + shape->size;
	return location;
}

/* A trace has two general and two vector registers of a result, and none of the stack. */
static struct location go_result(struct convention *convention, const struct shape *shape)
{
	struct location location;

	if (!go_in_registers(convention, &convention->results, shape, &location)) {
		convention->go_value_bytes += shape->size;
		convention_on_stack(convention, &convention->results, shape->size,
				    go_alignment(convention, shape));
		return LOCATION_NOT_KNOWN;
	}
	for (struct piece *piece = location.pieces; piece < location.pieces + location.count;
	     piece++) {
		if (piece->base == PASSING_GO.integers[1])
			piece->base =
				PASSING_C_RESULTS
					.integers[1]; /* The language's name for the second one. */
		else if (piece->base != PASSING_GO.integers[0] && piece->base != BASE_ZERO &&
			 piece->base != BASE_VECTOR && piece->base != BASE_VECTOR + 1)
			return LOCATION_NOT_KNOWN;
	}
	return location;
}

struct location convention_go_in(const struct convention *convention, const struct shape *shape,
				 uint64_t registers)
{
	struct allotment used = { 0 };
	struct location location;

	while (used.integers < PASSING_GO.integer_count &&
	       !(registers >> PASSING_GO.integers[used.integers] & 1))
		used.integers++;
	while (used.vectors < BASE_VECTORS && !(registers >> (BASE_VECTOR + used.vectors) & 1))
		used.vectors++;
	if (!shape->is_known || !go_in_registers(convention, &used, shape, &location) ||
	    location_registers(&location) != registers)
		return LOCATION_NOT_KNOWN;
	return location;
}

uint64_t convention_go_bytes(const struct convention *convention)
{
	uint64_t word = abi_word_size(convention->abi);

	return aligned(convention->arguments.stack_bytes, word) +
	       aligned(convention->results.stack_bytes, word) +
	       aligned(convention->go_spill_bytes, word);
}

struct location convention_result(struct convention *convention, const struct shape *shape)
{
	if (convention->is_lost || !shape->is_known || passing_is_unclear(convention, shape))
		return convention_lose_track(convention);
	if (convention->language == LANGUAGE_GO)
		return go_result(convention, shape);
	return convention->language == LANGUAGE_RUST ? rust_result(convention, shape)
						     : passing_c_result(convention, shape);
}

struct location convention_argument(struct convention *convention, const struct shape *shape)
{
	if (convention->is_lost || !shape->is_known || passing_is_unclear(convention, shape))
		return convention_lose_track(convention);
	if (convention->language == LANGUAGE_GO)
		return go_argument(convention, shape);
	if (convention->language == LANGUAGE_RUST && !rust_is_like_c(convention, shape))
		return convention_lose_track(convention);
	return passing_c_argument(convention, shape);
}
