/*
 * Of DWARF's expressions, those are understood that come to a register or an address plus a
 * constant, which at a first instruction is nearly all of them.
 */
#include "capture/symbols/location.h"

#include <inttypes.h>

#include "capture/symbols/rules.h"

struct reader {
	enum abi abi;
	Dwarf_Die *function;
	uint64_t site; /* Where the entry is watched. */
	Dwarf_Attribute *attribute;
	/* The expression is from a list, which says that it holds at the entry. */
	bool is_for_entry;
};

static const struct location UNKNOWN = { .kind = LOCATION_UNKNOWN },
			     IN_FRAME = { .kind = LOCATION_FRAME };

bool location_add(struct location *location, unsigned base, int64_t offset, uint64_t size)
{
	if (location->count == MOST_PIECES || size > 8)
		return false;
	location->kind = LOCATION_VALUE;
	location->pieces[location->count++] = (struct piece){ base, size, offset };
	return true;
}

bool location_add_gap(struct location *location, uint64_t done, uint64_t size)
{
	if (done > BYTE_SET_SIZE || size > BYTE_SET_SIZE - done)
		return false;
	location->missing |= byte_range(done, size);
	for (uint64_t part; size; size -= part) {
		part = MIN(size, sizeof(uint64_t));
		if (!location_add(location, BASE_ZERO, 0, part))
			return false;
	}
	return true;
}

void location_forget(struct location *location, uint32_t pieces)
{
	uint64_t done = 0;

	if (location->kind != LOCATION_VALUE)
		return;
	for (unsigned i = 0; i < location->count; done += location->pieces[i++].size) {
		if (!(pieces >> i & 1))
			continue;
		location->pieces[i] = (struct piece){ BASE_ZERO, location->pieces[i].size, 0 };
		location->missing |= byte_range(done, location->pieces[i].size);
	}
	if (location->missing == byte_range(0, done) ||
	    (location->missing && location->is_by_reference))
		*location = UNKNOWN;
}

uint64_t location_registers(const struct location *location)
{
	uint64_t registers = 0;

	for (unsigned i = 0; location->kind == LOCATION_VALUE && i < location->count; i++)
		if (location->pieces[i].base < BASE_IP)
			registers |= 1ULL << location->pieces[i].base;
	return registers;
}

static struct location value_of(unsigned base, int64_t offset, uint64_t size)
{
	struct location location = UNKNOWN;

	return location_add(&location, base, offset, size) ? location : UNKNOWN;
}

/*
 * A location with no list may hold only once the prologue is over. A register that a caller could
 * not have passed it in shows that it is such a one.
 */
static bool can_pass_arguments(enum abi abi, uint64_t reg)
{
	static const uint32_t registers[ABI_COUNT] = {
		[ABI_X86_64] = 0x3b6, [ABI_I386] = 0x7, [ABI_AARCH64] = 0x1ff
	};

	return registers[abi] >> reg & 1;
}

static struct location in_register(const struct reader *reader, uint64_t reg, uint64_t size)
{
	uint64_t vector = reg - abi_registers(reader->abi)->first_vector;

	if (vector < BASE_VECTORS)
		return value_of(BASE_VECTOR + vector, 0, size);
	if (reg >= dwarf_register_count(reader->abi) || size > abi_word_size(reader->abi))
		return UNKNOWN;
	if (!reader->is_for_entry && !can_pass_arguments(reader->abi, reg))
		return IN_FRAME;
	return register_slot(reader->abi, reg) == NO_SLOT ? UNKNOWN : value_of(reg, 0, size);
}

static bool names_register(const Dwarf_Op *op, uint64_t *reg)
{
	*reg = op->atom == DW_OP_regx ? op->number : (uint64_t)op->atom - DW_OP_reg0;
	return op->atom == DW_OP_regx || *reg < 32;
}

/* Only what is above the return address is there already. */
static struct location in_frame(const struct reader *reader, int64_t offset)
{
	int64_t pushed = abi_registers(reader->abi)->pushed;
	Dwarf_Attribute attribute;
	Dwarf_Op *base;
	size_t count;
	uint64_t reg;

	if (dwarf_getlocation(die_location(reader->function, DW_AT_frame_base, &attribute), &base,
			      &count) != 0 ||
	    count != 1 || offset < 0 || offset > INT32_MAX)
		return IN_FRAME;
	if (base->atom == DW_OP_call_frame_cfa)
		return location_in_memory(dwarf_sp(reader->abi), offset + pushed);
	/* Where no return address is pushed, the frame pointer is at no fixed distance from it. */
	if (pushed && names_register(base, &reg) && reg == dwarf_fp(reader->abi) &&
	    offset >= 2 * pushed)
		return location_in_memory(dwarf_sp(reader->abi), offset - pushed);
	return IN_FRAME;
}

static struct location from_register(const struct reader *reader, uint64_t reg, int64_t offset)
{
	if (reg >= dwarf_register_count(reader->abi))
		return UNKNOWN;
	/* With no list, it counts from where the prologue leaves the stack pointer. */
	if (reg == dwarf_sp(reader->abi) &&
	    (!reader->is_for_entry || offset < abi_registers(reader->abi)->pushed))
		return IN_FRAME;
	if (!reader->is_for_entry && !can_pass_arguments(reader->abi, reg))
		return IN_FRAME;
	return register_slot(reader->abi, reg) == NO_SLOT ? UNKNOWN
							  : location_in_memory(reg, offset);
}

static struct location from_entry_value(const struct reader *reader, const Dwarf_Op *op)
{
	Dwarf_Attribute inner;
	Dwarf_Op *ops;
	size_t count;
	uint64_t reg;

	if (dwarf_getlocation_attr(reader->attribute, op, &inner) != 0 ||
	    dwarf_getlocation(&inner, &ops, &count) != 0 || count != 1 ||
	    !names_register(ops, &reg))
		return UNKNOWN;
	return from_register(reader, reg, 0);
}

/* The number that one operation pushes, as an address. */
static struct location pushed_by(const struct reader *reader, const Dwarf_Op *op)
{
	switch (op->atom) {
	case DW_OP_lit0 ... DW_OP_lit31:
		return location_in_memory(BASE_ZERO, op->atom - DW_OP_lit0);
	case DW_OP_const1u ... DW_OP_consts:
		return location_in_memory(BASE_ZERO, (int64_t)op->number);
	case DW_OP_addr:
		return location_in_memory(BASE_IP, (int64_t)(op->number - reader->site));
	case DW_OP_breg0 ... DW_OP_breg31:
		return from_register(reader, op->atom - DW_OP_breg0, (int64_t)op->number);
	case DW_OP_fbreg:
		return in_frame(reader, (int64_t)op->number);
	case DW_OP_call_frame_cfa:
		return location_in_memory(dwarf_sp(reader->abi),
					  abi_registers(reader->abi)->pushed);
	case DW_OP_entry_value:
	case DW_OP_GNU_entry_value:
		return from_entry_value(reader, op);
	default:
		return UNKNOWN;
	}
}

static struct location implicit_value(const struct reader *reader, const Dwarf_Op *op,
				      uint64_t size)
{
	Dwarf_Block block;

	if (size > 8 || dwarf_getlocation_implicit_value(reader->attribute, op, &block) != 0)
		return UNKNOWN;
	return value_of(BASE_ZERO, uint_at((struct cursor){ block.data, block.length }, 0, size),
			size);
}

/* clang states a bool as its register, perhaps masked, and converted to one bit and back. */
static bool is_low_byte(const Dwarf_Op *ops, size_t count)
{
	bool is_masked = count == 6 && ops[1].atom == DW_OP_constu &&
			 (ops[1].number & 0xff) == 0xff && ops[2].atom == DW_OP_and;

	return (count == 4 || is_masked) && ops[count - 3].atom == DW_OP_convert &&
	       ops[count - 2].atom == DW_OP_convert && ops[count - 1].atom == DW_OP_stack_value;
}

static struct location read_simple(const struct reader *reader, const Dwarf_Op *ops, size_t count,
				   uint64_t size)
{
	uint64_t reg;

	if (!count)
		return UNKNOWN;
	if (count == 1 && names_register(ops, &reg))
		return in_register(reader, reg, size);
	if (count == 1 && ops->atom == DW_OP_implicit_value)
		return implicit_value(reader, ops, size);

	struct location location = pushed_by(reader, ops);

	if (count == 1 || location.kind != LOCATION_MEMORY)
		return location;
	if ((count == 2 && ops[1].atom == DW_OP_stack_value) ||
	    (size == 1 && is_low_byte(ops, count)))
		return value_of(location.pieces->base, location.pieces->offset, size);
	location.is_by_reference = true;
	return count == 2 && ops[1].atom == DW_OP_deref ? location : UNKNOWN;
}

static bool append_part(struct location *whole, const struct location *part, uint64_t done,
			uint64_t size)
{
	const struct piece *piece = part->pieces;

	if (whole->kind == LOCATION_MEMORY) {
		if (part->kind != LOCATION_MEMORY || part->is_by_reference ||
		    piece->base != whole->pieces->base ||
		    (uint64_t)piece->offset != whole->pieces->offset + done)
			whole->missing |= byte_range(done, size);
		return true;
	}
	if (part->kind == LOCATION_VALUE)
		return location_add(whole, piece->base, piece->offset, piece->size);
	return location_add_gap(whole, done, size);
}

/*
 * Pieces make a location if they are values, or in memory one after another. Any others are gaps.
 */
static struct location read_pieces(const struct reader *reader, const Dwarf_Op *ops, size_t count,
				   uint64_t size)
{
	struct location whole = UNKNOWN;
	uint64_t done = 0;

	for (size_t first = 0, end = 0; end < count; end++) {
		if (ops[end].atom == DW_OP_bit_piece)
			return UNKNOWN;
		if (ops[end].atom != DW_OP_piece)
			continue;

		struct location part =
			read_simple(reader, ops + first, end - first, ops[end].number);

		if (part.kind == LOCATION_FRAME)
			return IN_FRAME;
		if (!first && part.kind == LOCATION_MEMORY && !part.is_by_reference)
			whole = part;
		if (ops[end].number > size - done ||
		    !append_part(&whole, &part, done, ops[end].number))
			return UNKNOWN;
		done += ops[end].number;
		first = end + 1;
	}
	if (!append_part(&whole, &UNKNOWN, done, size - done))
		return UNKNOWN;
	location_forget(&whole, 0);
	return whole;
}

static struct location read_constant(Dwarf_Attribute *attribute, uint64_t size)
{
	Dwarf_Block block;
	Dwarf_Word value;

	if (dwarf_formblock(attribute, &block) == 0 && block.length == size && size <= 8)
		value = uint_at((struct cursor){ block.data, block.length }, 0, size);
	else if (dwarf_formudata(attribute, &value) != 0)
		return UNKNOWN;
	return value_of(BASE_ZERO, (int64_t)value, size);
}

static uint64_t registers_mentioned(enum abi abi, const Dwarf_Op *ops, size_t count)
{
	uint64_t registers = 0, reg;

	for (const Dwarf_Op *op = ops; op < ops + count; op++) {
		if (op->atom >= DW_OP_breg0 && op->atom <= DW_OP_breg31)
			reg = op->atom - DW_OP_breg0;
		else if (!names_register(op, &reg))
			continue;

		uint64_t vector = reg - abi_registers(abi)->first_vector;

		if (vector < BASE_VECTORS)
			registers |= 1ULL << (BASE_VECTOR + vector);
		else if (reg < dwarf_register_count(abi))
			registers |= 1ULL << reg;
	}
	return registers;
}

static bool has_entry_value(const Dwarf_Op *ops, size_t count)
{
	for (const Dwarf_Op *op = ops; op < ops + count; op++)
		if (op->atom == DW_OP_entry_value || op->atom == DW_OP_GNU_entry_value)
			return true;
	return false;
}

struct statement location_of_parameter(struct image *image, Dwarf_Die *function, uint64_t entry,
				       Dwarf_Die *parameter, uint64_t size)
{
	Dwarf_Attribute attribute;
	struct reader reader = { image_abi(image), function, image_entry_site(image, entry),
				 &attribute, false };
	struct statement statement = { .location = IN_FRAME, .when = STATED_LATER };
	Dwarf_Addr base, start, end;
	Dwarf_Op *ops;
	size_t count;

	if (dwarf_attr(parameter, DW_AT_const_value, &attribute))
		return (struct statement){ .location = read_constant(&attribute, size),
					   .when = STATED_ONCE };
	if (!die_location(parameter, DW_AT_location, &attribute))
		return (struct statement){ .location = UNKNOWN, .when = STATED_NOWHERE };

	/*
	 * A parameter that is changed before any instruction runs has an empty range for the value
	 * that was passed, so the first range counts even if it is empty.
	 */
	for (ptrdiff_t at = 0;
	     (at = dwarf_getlocations(&attribute, at, &base, &start, &end, &ops, &count)) > 0;) {
		uint64_t registers = registers_mentioned(reader.abi, ops, count);

		if (statement.when != STATED_LATER) {
			statement.is_moved |= count && !has_entry_value(ops, count) &&
					      registers != statement.registers;
		} else if (start == entry || (entry >= start && entry < end)) {
			reader.is_for_entry = end != (Dwarf_Addr)-1;
			statement.location = count && ops[count - 1].atom == DW_OP_piece
						     ? read_pieces(&reader, ops, count, size)
						     : read_simple(&reader, ops, count, size);
			statement.registers = registers;
			statement.when = reader.is_for_entry ? STATED_AT_ENTRY : STATED_ONCE;
			statement.is_entry_value = has_entry_value(ops, count);
		}
	}
	return statement;
}

static void write_piece(const struct piece *piece, struct buf *out)
{
	if (piece->base == BASE_ZERO) {
		buf_hex(out, piece->offset);
		return;
	}
	if (piece->base == BASE_IP)
		buf_text(out, "$ip");
	else if (piece->base >= BASE_VECTOR)
		buf_printf(out, "$xmm%u", piece->base - BASE_VECTOR);
	else
		buf_printf(out, "$%u", piece->base);
	if (piece->offset)
		buf_printf(out, " + %" PRId64, piece->offset);
}

void location_write(const struct location *location, bool is_scalar, struct buf *out)
{
	if (location->kind == LOCATION_MEMORY || (is_scalar && location->count == 1)) {
		buf_text(out, location->kind == LOCATION_MEMORY ? " @ " : " = ");
		write_piece(location->pieces, out);
		return;
	}
	for (unsigned i = 0; i < location->count; i++) {
		buf_text(out, i ? ", " : " = {");
		write_piece(&location->pieces[i], out);
		buf_printf(out, ": %u", location->pieces[i].size);
	}
	buf_char(out, '}');
}
