#include "capture/symbols/unwind_cursor.h"

#include <dwarf.h>

enum { MOST_OPERANDS = 32 };

void unwind_cursor_begin(struct unwind_cursor *cursor, const struct unwind_start *start)
{
	cursor->start = start;
	cursor->reach = 0;
	cursor->regs.ip = start->ip;
	memcpy(cursor->regs.general, start->regs, sizeof cursor->regs.general);
	for (size_t i = 0; i < CURSOR_PAGES; i++)
		cursor->pages[i].is_valid = false;
}

/* A page costs little more to fetch than a word, and holds many frames. */
static const uint8_t *page_at(struct unwind_cursor *cursor, uint64_t address)
{
	struct unwind_cursor_page *page = &cursor->pages[address / CURSOR_PAGE_SIZE % CURSOR_PAGES];

	if (!page->is_valid || page->address != address) {
		page->address = address;
		page->is_valid = cursor->start->read(cursor->start->context, address, page->bytes,
						     CURSOR_PAGE_SIZE) == CURSOR_PAGE_SIZE;
	}
	return page->is_valid ? page->bytes : NULL;
}

bool unwind_cursor_read(struct unwind_cursor *cursor, uint64_t address, size_t size,
			uint64_t *value)
{
	const struct unwind_start *start = cursor->start;
	uint64_t height = address - start->regs[dwarf_sp(start->abi)];

	*value = 0;
	if (height < UINT32_MAX)
		cursor->reach = MAX(cursor->reach, height + size);
	if (!start->read) {
		if (height >= start->copy.left || size > start->copy.left - height)
			return false;
		memcpy(value, start->copy.next + height, size);
		return true;
	}
	for (size_t done = 0; done < size;) {
		size_t into = (address + done) % CURSOR_PAGE_SIZE;
		size_t part = MIN(size - done, CURSOR_PAGE_SIZE - into);
		const uint8_t *page = page_at(cursor, address + done - into);

		if (!page)
			return false;
		memcpy((uint8_t *)value + done, page + into, part);
		done += part;
	}
	return true;
}

/* Evaluates the rules of one frame. */
struct machine {
	struct unwind_cursor *cursor;
	size_t word_size;
	uint64_t bias, cfa;
	uint64_t stack[MOST_OPERANDS];
	size_t depth;
};

static uint64_t wrapped(const struct machine *machine, uint64_t value)
{
	return machine->word_size == 4 ? (uint32_t)value : value;
}

static bool register_plus(const struct machine *machine, uint64_t reg, uint64_t offset,
			  uint64_t *value)
{
	const struct registers *regs = &machine->cursor->regs;
	unsigned count = dwarf_register_count(machine->cursor->start->abi);

	*value = wrapped(machine, (reg < count ? regs->general[reg] : regs->ip) + offset);
	return reg <= count;
}

static bool push(struct machine *machine, uint64_t value)
{
	if (machine->depth == MOST_OPERANDS)
		return false;
	machine->stack[machine->depth++] = wrapped(machine, value);
	return true;
}

static bool pop(struct machine *machine, uint64_t *value)
{
	if (!machine->depth)
		return false;
	*value = machine->stack[--machine->depth];
	return true;
}

bool unwind_compute(uint8_t atom, uint64_t a, uint64_t b, uint64_t *result)
{
	switch (atom) {
	case DW_OP_plus:
		*result = a + b;
		return true;
	case DW_OP_minus:
		*result = a - b;
		return true;
	case DW_OP_mul:
		*result = a * b;
		return true;
	case DW_OP_and:
		*result = a & b;
		return true;
	case DW_OP_or:
		*result = a | b;
		return true;
	case DW_OP_shl:
		*result = b < 64 ? a << b : 0;
		return true;
	case DW_OP_shr:
		*result = b < 64 ? a >> b : 0;
		return true;
	case DW_OP_ge:
		*result = (int64_t)a >= (int64_t)b;
		return true;
	default:
		return false;
	}
}

static bool run_binary(struct machine *machine, uint8_t atom)
{
	uint64_t a, b, result;

	if (!pop(machine, &b) || !pop(machine, &a))
		return false;
	if (atom == DW_OP_swap)
		return push(machine, b) && push(machine, a);
	return unwind_compute(atom, a, b, &result) && push(machine, result);
}

/* The operations that PLTs, realigned stacks, signal frames and hand-written code use. */
static bool run(struct machine *machine, const Dwarf_Op *op)
{
	uint64_t top;

	switch (op->atom) {
	case DW_OP_lit0 ... DW_OP_lit31:
		return push(machine, op->atom - DW_OP_lit0);
	case DW_OP_const1u ... DW_OP_consts:
		return push(machine, op->number);
	case DW_OP_addr:
		return push(machine, op->number + machine->bias);
	case DW_OP_call_frame_cfa:
		return push(machine, machine->cfa);
	case DW_OP_breg0 ... DW_OP_breg31:
		return register_plus(machine, op->atom - DW_OP_breg0, op->number, &top) &&
		       push(machine, top);
	case DW_OP_bregx:
		return register_plus(machine, op->number, op->number2, &top) && push(machine, top);
	case DW_OP_plus_uconst:
		return pop(machine, &top) && push(machine, top + op->number);
	case DW_OP_deref:
		return pop(machine, &top) &&
		       unwind_cursor_read(machine->cursor, top, machine->word_size, &top) &&
		       push(machine, top);
	case DW_OP_dup:
		return machine->depth && push(machine, machine->stack[machine->depth - 1]);
	case DW_OP_drop:
		return pop(machine, &top);
	default:
		return run_binary(machine, op->atom);
	}
}

static bool evaluate(struct machine *machine, const struct rule *rule, uint64_t *value)
{
	machine->depth = 0;
	for (size_t i = 0; i < rule->op_count; i++)
		if (!run(machine, &rule->ops[i]))
			return false;
	return pop(machine, value);
}

static bool follow(struct machine *machine, const struct rule *rule, uint64_t *value)
{
	uint64_t address;

	switch (rule->kind) {
	case RULE_SAME:
		return true;
	case RULE_SAVED:
		return unwind_cursor_read(machine->cursor,
					  wrapped(machine, machine->cfa + rule->offset),
					  machine->word_size, value);
	case RULE_REGISTER:
		return register_plus(machine, rule->reg, rule->offset, value);
	case RULE_ADDRESS:
		return evaluate(machine, rule, &address) &&
		       unwind_cursor_read(machine->cursor, address, machine->word_size, value);
	case RULE_VALUE:
		return evaluate(machine, rule, value);
	default:
		return false;
	}
}

/*
 * Tables go on saying where a register was saved after it is popped, and no copy has that address.
 */
static bool is_popped(const struct machine *machine, const struct rule *rule)
{
	const struct unwind_start *start = machine->cursor->start;

	return !start->read && rule->kind == RULE_SAVED &&
	       wrapped(machine, machine->cfa + rule->offset) < start->regs[dwarf_sp(start->abi)];
}

bool unwind_cursor_step(struct unwind_cursor *cursor, const struct frame_rules *rules,
			uint64_t bias)
{
	enum abi abi = cursor->start->abi;
	struct machine machine = { .cursor = cursor,
				   .word_size = abi_word_size(abi),
				   .bias = bias };
	struct registers caller = cursor->regs;

	if (!follow(&machine, &rules->cfa, &machine.cfa) ||
	    !follow(&machine, &rules->ip, &caller.ip))
		return false;
	caller.ip = address_unsigned(caller.ip);
	caller.general[dwarf_sp(abi)] = machine.cfa;

	/* A register that is lost matters only if a caller's rules need it, and then they fail. */
	for (unsigned reg = 0; reg < dwarf_register_count(abi); reg++)
		if (!is_popped(&machine, &rules->regs[reg]) &&
		    !follow(&machine, &rules->regs[reg], &caller.general[reg]))
			caller.general[reg] = 0;
	cursor->regs = caller;
	return true;
}
