/* Operands in AT&T syntax. */
#include "capture/symbols/operand.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>

#include "capture/symbols/lookup.h"
#include "core/base/text.h"

/* The DWARF number of one of the first eight registers, by any of its names, or -1. */
static int classic_register(enum abi abi, const char *name)
{
	static const char *const stems[ABI_COUNT][8] = {
		[ABI_X86_64] = { "ax", "dx", "cx", "bx", "si", "di", "bp", "sp" },
		[ABI_I386] = { "ax", "cx", "dx", "bx", "sp", "bp", "si", "di" },
	};

	name += *name == 'r' || *name == 'e';
	for (int number = 0; number < 8 && *name; number++) {
		const char *stem = stems[abi][number];

		if (!strncmp(name, stem, 2) ||
		    (stem[1] == 'x' && name[0] == stem[0] && (name[1] == 'l' || name[1] == 'h')))
			return number;
	}
	return -1;
}

static bool add_register(struct operand *operand)
{
	enum abi abi = image_abi(operand->image);

	if (!operand_take(operand, "%"))
		return false;

	const char *name = operand->next;
	int number = classic_register(abi, name);

	while (isalnum((unsigned char)*operand->next))
		operand->next++;
	if (starts_with(name, "xmm") && name[3] >= '0' && name[3] < '8' &&
	    operand->next == name + 4) {
		buf_printf(operand->out, "$xmm%c", name[3]);
		return true;
	}
	if (abi == ABI_X86_64 && name[0] == 'r' && isdigit((unsigned char)name[1]))
		number = (int)strtol(name + 1, NULL, 10);
	if (number < 0 || number > 15)
		return false;
	buf_printf(operand->out, "$%d%s", number, name[1] == 'h' ? " >> 8" : "");
	return true;
}

/* A symbol's address in the process is at a known distance from the probe's. */
static bool add_symbol(struct operand *operand)
{
	size_t length = strcspn(operand->next, "+-(@: ");
	char *name = xstrndup(operand->next, length);
	uint64_t address = length ? lookup_unique(operand->image, name) : 0;

	free(name);
	operand->next += length;
	operand->has_symbol = true;
	if (operand_take(operand, "@GOTOFF"))
		buf_printf(operand->out, "%" PRId64,
			   (int64_t)(address - image_got(operand->image)));
	else
		buf_printf(operand->out, "$ip + %" PRId64,
			   (int64_t)(address - operand->probe_address));
	return address;
}

/* Numbers and symbols, joined by + and -. There may be none. */
static bool add_sum(struct operand *operand)
{
	buf_char(operand->out, '0');
	while (*operand->next && *operand->next != '(') {
		bool is_negative = operand_take(operand, "-");
		char *end;

		operand_take(operand, "+");
		buf_text(operand->out, is_negative ? " - " : " + ");
		if (isdigit((unsigned char)*operand->next)) {
			buf_hex(operand->out, strtoull(operand->next, &end, 0));
			operand->next = end;
		} else if (is_negative || !add_symbol(operand)) {
			return false;
		}
	}
	return true;
}

/* DISPLACEMENT(BASE,INDEX,SCALE), of which any part may be missing. */
static bool add_address(struct operand *operand)
{
	if (!add_sum(operand))
		return false;
	if (operand_take(operand, "(%rip)"))
		return operand->has_symbol;
	if (!operand_take(operand, "("))
		return true;
	for (int i = 0; i < 2 && (!i || operand_take_comma(operand)); i++) {
		if (*operand->next == ',')
			continue;
		buf_text(operand->out, " + ");
		if (!add_register(operand))
			return false;
	}
	if (operand_take_comma(operand) && isdigit((unsigned char)*operand->next))
		buf_printf(operand->out, " * %c", *operand->next++);
	return operand_take(operand, ")");
}

bool operand_add_location(struct operand *operand, size_t size)
{
	bool is_register = *operand->next == '%';

	if (!is_register && !operand_take(operand, "$")) {
		buf_text(operand->out, " @ ");
		return add_address(operand);
	}
	buf_text(operand->out, " = ");
	if (!is_register)
		return size <= 8 && add_sum(operand);

	/* Of a value in two registers, the note names only one. */
	return size <= (strstr(operand->next, "xmm") ? 8 : operand->image->file->word_size) &&
	       add_register(operand);
}
