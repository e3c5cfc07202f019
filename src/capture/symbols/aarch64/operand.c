/*
 * An operand is a number, a register, or [BASE], [BASE, OFFSET] or [BASE, INDEX, EXTENSION SHIFT].
 */
#include "capture/symbols/operand.h"

#include <ctype.h>
#include <stdlib.h>

#include "capture/arch/aarch64/encoding.h"
#include "capture/symbols/lookup.h"

enum { VECTOR_ARGUMENTS = 8, SHIFT_MAX = 4 };

/* The slot that holds the register for this probe, or NO_SLOT if all are spoken for. */
static int slot_for(struct operand_slots *slots, unsigned reg)
{
	int own = register_slot(ABI_AARCH64, reg), slot = abi_registers(ABI_AARCH64)->sp_slot;

	for (int i = 0; i < GENERAL_SLOTS; i++)
		if (slots->used & 1U << i &&
		    (slots->loans.registers[i] ? slots->loans.registers[i] == reg : i == own))
			return i;
	if (own != NO_SLOT && !(slots->used & 1U << own))
		slot = own;
	else
		do
			slot--;
		while (slot >= 0 &&
		       slots->used & 1U << slot); /* Slot 0 goes last, so x0 never borrows. */
	if (slot < 0)
		return NO_SLOT;
	slots->used |= 1U << slot;
	slots->loans.registers[slot] = slot == own ? 0 : reg;
	return slot;
}

/* The number after one of `letters`, or -1. */
static int take_numbered(struct operand *operand, const char *letters, unsigned long limit)
{
	const char *name = operand->next;
	char *end;

	if (!*name || !strchr(letters, *name) || !isdigit((unsigned char)name[1]))
		return -1;

	unsigned long number = strtoul(name + 1, &end, 10);

	operand->next = end;
	return number < limit ? (int)number : -1;
}

static bool add_register(struct operand *operand)
{
	if (operand_take(operand, "sp")) {
		buf_text(operand->out, "$sp");
		return true;
	}
	if (operand_take(operand, "xzr") || operand_take(operand, "wzr")) {
		buf_char(operand->out, '0');
		return true;
	}

	int reg = take_numbered(operand, "xw", REG_SP);
	int slot = reg < 0 ? NO_SLOT : slot_for(operand->slots, reg);

	buf_printf(operand->out, "$%d", slot);
	return slot != NO_SLOT;
}

static bool add_number(struct operand *operand)
{
	operand_take(operand, "#");

	bool is_negative = operand_take(operand, "-");
	char *end;

	if (!isdigit((unsigned char)*operand->next))
		return false;

	uint64_t number = strtoull(operand->next, &end, 0);

	operand->next = end;
	buf_hex(operand->out, is_negative ? -number : number);
	return true;
}

static bool is_at_number(const struct operand *operand)
{
	return *operand->next && strchr("#-0123456789", *operand->next);
}

/* :lo12:SYMBOL+OFFSET. Code is moved by whole pages, so the file's address gives these bits. */
static bool add_low_bits(struct operand *operand)
{
	size_t length = strcspn(operand->next, "+-]");
	char *name = xstrndup(operand->next, length), *end;
	uint64_t address = lookup_unique(operand->image, name);

	free(name);
	buf_hex(operand->out, (address + strtoll(operand->next + length, &end, 0)) & 0xfff);
	operand->next = end;
	return address;
}

static bool add_index(struct operand *operand)
{
	buf_text(operand->out, "(((");
	if (!add_register(operand))
		return false;

	bool is_extended = operand_take_comma(operand);

	if (is_extended && operand_take(operand, "sxtw"))
		buf_text(operand->out, " & 0xffffffff) ^ 0x80000000) - 0x80000000)");
	else if (is_extended && operand_take(operand, "uxtw"))
		buf_text(operand->out, " & 0xffffffff)))");
	else if (!is_extended || operand_take(operand, "lsl") || operand_take(operand, "sxtx"))
		buf_text(operand->out, ")))");
	else
		return false;
	if (!operand_take(operand, " "))
		return true;
	operand_take(operand, "#");
	if (*operand->next < '0' || *operand->next > '0' + SHIFT_MAX)
		return false;
	buf_printf(operand->out, " * %d", 1 << (*operand->next++ - '0'));
	return true;
}

static bool add_offset(struct operand *operand)
{
	buf_text(operand->out, " + ");
	if (operand_take(operand, "#:lo12:") || operand_take(operand, ":lo12:"))
		return add_low_bits(operand);
	return is_at_number(operand) ? add_number(operand) : add_index(operand);
}

bool operand_add_location(struct operand *operand, size_t size)
{
	if (operand_take(operand, "[")) {
		buf_text(operand->out, " @ ");
		return add_register(operand) &&
		       (!operand_take_comma(operand) || add_offset(operand)) &&
		       operand_take(operand, "]");
	}
	buf_text(operand->out, " = ");
	if (size > sizeof(uint64_t))
		return false;
	if (is_at_number(operand))
		return add_number(operand);
	if (!*operand->next || !strchr("vdsq", *operand->next) || operand->next[1] == 'p')
		return add_register(operand);

	int vector = take_numbered(operand, "vdsq", VECTOR_ARGUMENTS);

	buf_printf(operand->out, "$v%d", vector);
	return vector >= 0;
}
