/* Each rule here answers something that gcc or LLVM does, which tests/signatures provokes. */
#include "capture/symbols/doubts.h"

#include "capture/symbols/passing.h"
#include "capture/symbols/rules.h"

static bool is_read_only(struct parameter *argument)
{
	Dwarf_Attribute attribute;
	Dwarf_Die type;

	return die_flag(&argument->die, DW_AT_artificial) ||
	       (dwarf_formref_die(dwarf_attr_integrate(&argument->die, DW_AT_type, &attribute),
				  &type) &&
		dwarf_tag(&type) == DW_TAG_const_type);
}

uint64_t shared_registers(const struct parameters *arguments)
{
	uint64_t seen = 0, shared = 0;

	VEC_FOR_EACH (argument, &arguments->all) {
		const struct location *stated = &argument->stated.location;
		uint64_t own = 0;

		for (unsigned i = 0; stated->kind == LOCATION_VALUE && i < stated->count; i++) {
			uint64_t bit = stated->pieces[i].base < BASE_IP
					       ? 1ULL << stated->pieces[i].base
					       : 0;

			shared |= own & bit;
			own |= bit;
		}
		shared |= seen & argument->stated.registers;
		seen |= argument->stated.registers;
	}
	return shared;
}

/* Those of the registers that come after `registers`' last when arguments are handed out. */
static uint64_t registers_after(uint64_t registers)
{
	uint64_t after = 0;

	for (unsigned i = PASSING_C_ARGUMENTS.integer_count;
	     i-- > 0 && !(registers >> PASSING_C_ARGUMENTS.integers[i] & 1);)
		after |= 1ULL << PASSING_C_ARGUMENTS.integers[i];
	return after;
}

/* LLVM drops and splits parameters but keeps their order. These registers are stated out of it. */
static uint64_t disordered_registers(const struct parameters *arguments)
{
	uint64_t all = registers_after(0), disordered = 0;

	for (size_t i = 0; i < arguments->all.count; i++) {
		for (size_t j = i + 1; j < arguments->all.count; j++) {
			uint64_t earlier = arguments->all.items[i].stated.registers & all;
			uint64_t later = arguments->all.items[j].stated.registers & all;

			if (later & ~registers_after(earlier))
				disordered |= earlier | later;
		}
	}
	return disordered;
}

/*
 * If a function begins by assigning to a parameter, DWARF may state only the new value: a constant,
 * a sum, or another argument's register. LLVM always does, and gcc where it writes no list or a
 * constant was propagated.
 */
void doubt_assigned(struct parameters *arguments, bool is_gcc, bool keeps_order)
{
	uint64_t borrowed =
		shared_registers(arguments) | (keeps_order ? disordered_registers(arguments) : 0);

	VEC_FOR_EACH (argument, &arguments->all) {
		struct location *stated = &argument->stated.location;
		bool is_first_value = is_gcc && argument->stated.when == STATED_AT_ENTRY;
		uint32_t doubtful = 0;

		if (stated->kind != LOCATION_VALUE || is_read_only(argument))
			continue;
		for (unsigned i = 0; i < stated->count; i++) {
			const struct piece *piece = &stated->pieces[i];

			if (piece->base >= BASE_IP ||
			    (!is_first_value && (piece->offset || borrowed >> piece->base & 1)))
				doubtful |= 1U << i;
		}
		location_forget(stated, doubtful);
	}
}

/*
 * LLVM has callers pass anything at all for an argument that is not used, and to LLVM each register
 * of a struct is an argument.
 */
struct location doubt_unused_registers(const struct parameter *argument,
				       const struct prologue *prologue)
{
	uint64_t used = argument->stated.registers | prologue->used;
	struct location location = argument->conventional;
	uint32_t unused = 0;

	for (unsigned i = 0; i < location.count; i++)
		if (location.pieces[i].base >= BASE_IP || !(used >> location.pieces[i].base & 1))
			unused |= 1U << i;
	location_forget(&location, unused);
	return location;
}

bool is_passed_on_stack(const struct parameter *argument, enum abi abi)
{
	return argument->location.kind == LOCATION_MEMORY &&
	       argument->location.pieces->base == dwarf_sp(abi);
}

/* A small value may be several arguments to LLVM. A large one is copied whole, or not at all. */
void doubt_unread_stack(struct parameter *argument, enum abi abi, uint64_t stack_reads)
{
	enum { LARGEST_SPLIT = 16 };
	struct location *location = &argument->location;
	uint64_t word = abi_word_size(abi), first = location->pieces->offset / word;
	uint64_t size = location->is_by_reference ? word : argument->shape.size;
	byte_set unread = 0;

	for (uint64_t i = 0; i * word < MIN(size, BYTE_SET_SIZE); i++)
		if (first + i >= 64 || !(stack_reads >> (first + i) & 1))
			unread |= byte_range(i * word, word);
	if (!(byte_range(0, size) & ~unread))
		location->kind = LOCATION_UNKNOWN;
	else if (size <= LARGEST_SPLIT)
		location->missing |= unread;
}

/*
 * The caller may skip building each member that the function does not read before it writes it. A
 * string points into itself, which keeps it whole.
 */
void doubt_unbuilt(struct parameter *argument, const struct prologue *prologue)
{
	struct location *location = &argument->location;
	unsigned pointer = location->pieces->base;
	bool is_in_register = pointer < BASE_VECTOR && !location->pieces->offset;

	if (!argument->stated.is_moved && !(is_in_register && prologue->used >> pointer & 1))
		location->kind = LOCATION_UNKNOWN;
	else if (!type_is_cxx_string(&argument->type))
		location->missing |= ~(is_in_register ? prologue->loaded[pointer] : 0);
	if (!(byte_range(0, argument->shape.size) & ~location->missing))
		location->kind = LOCATION_UNKNOWN;
}
