#include "capture/symbols/rules.h"

#include <dwarf.h>
#include <stdlib.h>

#include "capture/symbols/debugfile.h"
#include "capture/symbols/ehframe.h"
#include "capture/symbols/idioms.h"
#include "core/base/map.h"

struct rules {
	struct map by_address;
};

/* Stands for an address that has no rules. */
static struct frame_rules none;

static struct rule expression_rule(const Dwarf_Op *ops, size_t count, bool is_value)
{
	return (struct rule){ .kind = is_value ? RULE_VALUE : RULE_ADDRESS,
			      .ops = xmemdup(ops, count * sizeof *ops),
			      .op_count = count };
}

static struct rule cfa_rule(const Dwarf_Op *ops, size_t count)
{
	if (count == 1 && ops->atom == DW_OP_bregx)
		return (struct rule){ .kind = RULE_REGISTER,
				      .reg = ops->number,
				      .offset = (int64_t)ops->number2 };
	return expression_rule(ops, count, true);
}

/* libdw gives every rule as an expression; the common ones are worth recognising. */
static struct rule register_rule(Dwarf_Frame *frame, int reg)
{
	Dwarf_Op room[3], *ops;
	size_t count;

	if (dwarf_frame_register(frame, reg, room, &ops, &count) != 0)
		return (struct rule){ .kind = RULE_UNDEFINED };
	if (!count)
		return (struct rule){ .kind = ops ? RULE_UNDEFINED : RULE_SAME };
	if (ops->atom == DW_OP_call_frame_cfa &&
	    (count == 1 || (count == 2 && ops[1].atom == DW_OP_plus_uconst)))
		return (struct rule){ .kind = RULE_SAVED,
				      .offset = count == 2 ? (int64_t)ops[1].number : 0 };
	if (count == 1 && ops->atom == DW_OP_regx)
		return (struct rule){ .kind = RULE_REGISTER, .reg = ops->number };

	bool is_value = ops[count - 1].atom == DW_OP_stack_value;

	return expression_rule(ops, count - is_value, is_value);
}

static void read_registers(Dwarf_Frame *frame, enum abi abi, struct frame_rules *rules)
{
	for (unsigned reg = 0; reg < dwarf_register_count(abi); reg++) {
		struct rule *rule = &rules->regs[reg];

		*rule = register_rule(frame, (int)reg);
		/* libdw's defaults lose %rbx, which a frame that says nothing of it preserves. */
		if (rule->kind == RULE_UNDEFINED)
			rule->kind = RULE_SAME;
	}

	/* Its default for the stack pointer spells out the CFA. */
	struct rule *sp = &rules->regs[dwarf_sp(abi)];

	if (sp->kind == RULE_VALUE && sp->op_count == 1 && sp->ops->atom == DW_OP_call_frame_cfa) {
		free(sp->ops);
		*sp = (struct rule){ .kind = RULE_SAME };
	}
}

GUARDABLE static bool cfi_read(Dwarf_CFI *cfi, enum abi abi, uint64_t address,
			       struct frame_rules *rules)
{
	Dwarf_Frame *frame;
	Dwarf_Op *ops;
	size_t count;

	if (!cfi || dwarf_cfi_addrframe(cfi, address, &frame) != 0)
		return false;
	*rules = (struct frame_rules){ 0 };

	int ip = dwarf_frame_info(frame, NULL, NULL, &rules->is_signal_frame);
	bool is_valid = ip >= 0 && dwarf_frame_cfa(frame, &ops, &count) == 0 && count;

	if (is_valid) {
		rules->cfa = cfa_rule(ops, count);
		rules->ip = register_rule(frame, ip);
		if (rules->ip.kind == RULE_SAME && !CALL_PUSHES)
			rules->ip = (struct rule){ .kind = RULE_REGISTER, .reg = ip };
		read_registers(frame, abi, rules);
	}
	free(frame);
	return is_valid;
}

bool rules_from_cfi(Dwarf_CFI *cfi, enum abi abi, uint64_t address, struct frame_rules *rules)
{
	volatile bool has_rules = false;

	GUARDED(&debug_info_guard, has_rules = cfi_read(cfi, abi, address, rules));
	return has_rules;
}

void rules_release(struct frame_rules *rules)
{
	free(rules->cfa.ops);
	free(rules->ip.ops);
	for (size_t reg = 0; reg < MOST_REGISTERS; reg++)
		free(rules->regs[reg].ops);
}

static bool rules_from_go(struct image *image, uint64_t address, struct frame_rules *rules)
{
	const struct go_function *function = gotable_find(image, address);
	uint64_t size;

	if (!function || !gotable_frame_size(image, address, &size))
		return false;
	*rules = idiom_go_rules(image_abi(image), function, (int64_t)size);
	if (function->is_outermost)
		rules->ip.kind = RULE_UNDEFINED;
	return true;
}

static bool rules_from_any(struct image *image, uint64_t address, struct frame_rules *rules)
{
	enum abi abi = image_abi(image);

	return rules_from_go(image, address, rules) ||
	       (ehframe_find(image, address) &&
		rules_from_cfi(ehframe_of(image)->cfi, abi, address, rules)) ||
	       rules_from_cfi(dwarf_getcfi(debugfile_dwarf(image)), abi, address, rules);
}

const struct frame_rules *rules_at(struct image *image, uint64_t address)
{
	if (!image->rules)
		image->rules = xcalloc(1, sizeof *image->rules);

	struct frame_rules *known = map_get(&image->rules->by_address, address), rules;

	if (!known) {
		known = rules_from_any(image, address, &rules) ? xmemdup(&rules, sizeof rules)
							       : &none;
		map_put(&image->rules->by_address, address, known);
	}
	return known == &none ? NULL : known;
}

void rules_free(struct rules *rules)
{
	MAP_FOR_EACH (entry, &rules->by_address) {
		if (entry->value == &none)
			continue;
		rules_release(entry->value);
		free(entry->value);
	}
	map_free(&rules->by_address);
	free(rules);
}
