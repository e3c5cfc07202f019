/* The part of following a prologue that all machines share: the frame, and the parameters in it. */
#include "capture/symbols/prologue.h"

#include <stdlib.h>

#include "capture/symbols/rules.h"

static const struct location UNKNOWN = { .kind = LOCATION_UNKNOWN };

void prologue_free(struct prologue *prologue)
{
	free(prologue->frame.items);
}

static struct frame_byte *frame_find(struct prologue *prologue, int64_t at)
{
	VEC_FOR_EACH (byte, &prologue->frame)
		if (byte->at == at)
			return byte;
	return NULL;
}

/* What the caller left above the return address. */
static struct origin origin_on_stack(enum abi abi, int64_t at)
{
	if (at < abi_registers(abi)->pushed)
		return (struct origin){ 0 };
	return (struct origin){ ORIGIN_MEMORY, dwarf_sp(abi), at };
}

struct origin prologue_load(struct prologue *prologue, enum abi abi, int64_t at)
{
	const struct frame_byte *byte = frame_find(prologue, at);

	return byte ? byte->latest : origin_on_stack(abi, at);
}

void prologue_store(struct prologue *prologue, int64_t at, struct origin origin)
{
	struct frame_byte *byte = frame_find(prologue, at);

	prologue->has_frame |= origin.kind != ORIGIN_UNKNOWN;
	if (byte)
		byte->latest = origin;
	else
		VEC_PUSH(&prologue->frame, ((struct frame_byte){ at, origin, origin }));
}

static bool origin_follows(const struct origin *origin, const struct origin *first, int64_t by)
{
	return origin->kind == first->kind && origin->base == first->base &&
	       origin->offset == first->offset + by;
}

/* How many of these bytes are a register's lowest, in order. */
static unsigned register_run(const struct origin *bytes, uint64_t count)
{
	unsigned run = 0;

	if (bytes->kind != ORIGIN_REGISTER || bytes->offset)
		return 0;
	while (run < MIN(count, sizeof(uint64_t)) && origin_follows(&bytes[run], bytes, run))
		run++;
	return run;
}

bool origin_is_pointer(const struct origin bytes[sizeof(uint64_t)])
{
	return register_run(bytes, sizeof(uint64_t)) == sizeof(uint64_t) &&
	       bytes->base < BASE_VECTOR;
}

static struct location gather_registers(const struct origin *bytes, uint64_t size)
{
	struct location location = UNKNOWN;

	for (uint64_t done = 0, run; done < size; done += run) {
		run = register_run(bytes + done, size - done);
		if (run ? !location_add(&location, bytes[done].base, 0, run)
			: !location_add_gap(&location, done, run = 1))
			return UNKNOWN;
	}
	return location;
}

static struct location gather(const struct origin *bytes, uint64_t size)
{
	if (bytes->kind != ORIGIN_MEMORY)
		return gather_registers(bytes, size);

	struct location location = location_in_memory(bytes->base, bytes->offset);

	for (uint64_t i = 0; i < size; i++)
		if (!origin_follows(&bytes[i], bytes, (int64_t)i))
			location.missing |= byte_range(i, 1);
	return location;
}

/* The address in the frame that an operation pushes. */
static bool frame_address(const struct prologue *prologue, enum abi abi, Dwarf_Die *function,
			  const Dwarf_Op *op, int64_t *at)
{
	uint64_t reg = (uint64_t)op->atom - DW_OP_breg0;
	Dwarf_Attribute attribute;
	Dwarf_Op *base;
	size_t count;

	if (op->atom == DW_OP_fbreg) {
		if (dwarf_getlocation(dwarf_attr(function, DW_AT_frame_base, &attribute), &base,
				      &count) != 0 ||
		    count != 1)
			return false;
		reg = (uint64_t)base->atom - DW_OP_reg0;
	}
	*at = (int32_t)op->number + (reg == dwarf_sp(abi) ? prologue->sp : prologue->fp);
	return reg == dwarf_sp(abi) || (reg == dwarf_fp(abi) && prologue->has_fp);
}

struct location prologue_location(struct prologue *prologue, enum abi abi, Dwarf_Die *function,
				  Dwarf_Die *parameter, uint64_t size)
{
	struct origin bytes[BYTE_SET_SIZE];
	Dwarf_Attribute attribute;
	Dwarf_Addr base, start, end;
	Dwarf_Op *ops;
	size_t count;
	int64_t at;

	if (!prologue->has_frame || !size || size > BYTE_SET_SIZE ||
	    !dwarf_attr(parameter, DW_AT_location, &attribute) ||
	    dwarf_getlocations(&attribute, 0, &base, &start, &end, &ops, &count) <= 0 || !count ||
	    !frame_address(prologue, abi, function, ops, &at))
		return UNKNOWN;

	bool is_by_reference = count == 2 && ops[1].atom == DW_OP_deref;

	if (count != 1 && !is_by_reference)
		return UNKNOWN;
	size = is_by_reference ? abi_word_size(abi) : size;
	/* Where a pointer to a large value comes on the stack, LLVM may state that as the value. */
	if (at >= 0 && size > abi_word_size(abi))
		return UNKNOWN;
	for (int64_t i = 0; i < (int64_t)size; i++) {
		const struct frame_byte *byte = frame_find(prologue, at + i);

		bytes[i] = byte && at < 0 ? byte->first : origin_on_stack(abi, at + i);
	}

	struct location location = gather(bytes, size);

	location.is_by_reference = is_by_reference;
	return location.missing == byte_range(0, size) || (is_by_reference && location.missing)
		       ? UNKNOWN
		       : location;
}
