/* The System V conventions of x86-64 and i386. */
#include "capture/symbols/passing.h"

enum { AX = 0, DX = 1, I386_DX = 2 };

const struct bank PASSING_C_ARGUMENTS = { { 5, 4, 1, 2, 8, 9 }, 6, 8 };
const struct bank PASSING_C_RESULTS = { { AX, DX }, 2, 2 };
const struct bank PASSING_GO = { { 0, 3, 2, 5, 4, 8, 9, 10, 11 }, 9, 15 };

/* x86-64: each eight bytes go in a general register if any integer is in them, else in a vector. */
static bool in_eightbytes(const struct bank *bank, struct allotment *used,
			  const struct shape *shape, struct location *location)
{
	struct leaf words[2];
	unsigned count = 0;

	if (shape->size > 16 || shape->is_misaligned || shape_has_leaf(shape, LEAF_X87))
		return false;
	if (shape->count == 1 && shape->leaves->kind == LEAF_VECTOR)
		return convention_in_registers(bank, used, shape->leaves, 1, shape->size, location);
	for (uint32_t offset = 0; offset < shape->size; offset += 8) {
		struct leaf word = { offset, MIN(8, shape->size - offset), LEAF_FLOAT };
		bool is_used = false;

		for (const struct leaf *leaf = shape->leaves; leaf < shape->leaves + shape->count;
		     leaf++) {
			if (leaf->offset >= offset + 8 || leaf->offset + leaf->size <= offset)
				continue;
			is_used = true;
			word.kind = leaf->kind == LEAF_INTEGER ? LEAF_INTEGER : word.kind;
		}
		if (is_used)
			words[count++] = word;
	}
	return convention_in_registers(bank, used, words, count, shape->size, location);
}

/*
 * Wide vectors go in registers or not by the compiler's flags, and a union of them is no clearer.
 */
bool passing_is_unclear(const struct convention *convention, const struct shape *shape)
{
	if (shape->is_nontrivial)
		return false;
	if (shape_has_leaf(shape, LEAF_VECTOR))
		return convention->abi == ABI_I386 || shape->size > 16 || shape->count > 1;
	return shape->is_overfull && shape->size <= 16;
}

/* The caller passes the address of room for it, and gets that address back. */
struct location passing_result_in_memory(struct convention *convention)
{
	struct location location = { .is_by_reference = true };

	convention_by_reference(convention);
	location_add(&location, AX, 0, abi_word_size(convention->abi));
	return location;
}

struct location passing_c_argument(struct convention *convention, const struct shape *shape)
{
	enum abi abi = convention->abi;
	struct location location;

	if (shape->is_nontrivial)
		return convention_by_reference(convention);
	/* Compilers differ on whether an empty class takes a slot there. */
	if (abi == ABI_I386 && shape->size && !shape->count)
		return convention_lose_track(convention);
	if (abi == ABI_I386)
		return convention_on_stack(convention, &convention->arguments, shape->size, 4);
	if (in_eightbytes(&PASSING_C_ARGUMENTS, &convention->arguments, shape, &location))
		return location;
	if (convention->splits_int128 && !shape->is_record && shape->size == 16 &&
	    shape->leaves->kind == LEAF_INTEGER) {
		/* Half of it takes the last register, which clang goes on to count as free. */
		if (convention->arguments.integers < PASSING_C_ARGUMENTS.integer_count)
			return convention_lose_track(convention);
		return convention_on_stack(convention, &convention->arguments, shape->size, 8);
	}
	/*
	 * DWARF does not say that a struct is packed, and then it would have no padding before it.
	 */
	convention->arguments.is_stack_lost |= shape->is_record && shape->alignment > 8 &&
					       (convention->arguments.stack_bytes + 7) / 8 % 2;
	return convention_on_stack(convention, &convention->arguments, shape->size,
				   MAX(8, shape->alignment));
}

static struct location i386_result(struct convention *convention, const struct shape *shape)
{
	struct location location = LOCATION_NOT_KNOWN;

	if (shape->is_record || (shape->count == 2 && shape->size > 8))
		return passing_result_in_memory(convention);
	if (shape->count == 1 && shape->leaves->kind == LEAF_FLOAT) {
		location_add(&location, BASE_VECTOR + (shape->size == 4), 0, shape->size);
		return location;
	}
	if (shape->count == 1 && shape->leaves->kind != LEAF_INTEGER)
		return LOCATION_NOT_KNOWN;
	location_add(&location, AX, 0, MIN(shape->size, 4));
	if (shape->size > 4)
		location_add(&location, I386_DX, 0, 4);
	return location;
}

struct location passing_c_result(struct convention *convention, const struct shape *shape)
{
	struct location location;

	if (shape->is_nontrivial)
		return passing_result_in_memory(convention);
	if (convention->abi == ABI_I386)
		return i386_result(convention, shape);
	if (shape_has_leaf(shape, LEAF_X87) && (!shape->is_record || shape->count == 1))
		return LOCATION_NOT_KNOWN;
	if (in_eightbytes(&PASSING_C_RESULTS, &convention->results, shape, &location))
		return location;
	return passing_result_in_memory(convention);
}
