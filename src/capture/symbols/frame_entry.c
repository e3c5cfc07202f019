/*
 * Runs each rule as capture/symbols/unwind_cursor.c would, but on terms in place of numbers. The
 * frame's ip is a constant, so the expression of a PLT comes down to an offset from sp.
 */
#include "capture/symbols/frame_entry.h"

#include <dwarf.h>

#include "capture/symbols/cached_frame.h"
#include "capture/symbols/unwind_cursor.h"
#include "core/event/stack.h"

enum { MOST_TERMS = 8 };

/* A short rule whose offset may still be too large. With BASE_ZERO, it is a constant. */
struct term {
	enum base base;
	uint64_t offset;
	bool is_loaded;
};

struct terms {
	uint64_t ip;
	struct term stack[MOST_TERMS];
	size_t depth;
};

static bool push(struct terms *terms, enum base base, uint64_t offset)
{
	if (terms->depth == MOST_TERMS)
		return false;
	terms->stack[terms->depth++] = (struct term){ base, offset, false };
	return true;
}

static bool push_register(struct terms *terms, uint64_t reg, uint64_t offset)
{
	if (reg == dwarf_register_count(ABI_NATIVE))
		return push(terms, BASE_ZERO, terms->ip + offset);
	if (reg == dwarf_sp(ABI_NATIVE))
		return push(terms, BASE_SP, offset);
	if (reg == dwarf_fp(ABI_NATIVE))
		return push(terms, BASE_FP, offset);
	return reg == frame_spare_register() && push(terms, BASE_SPARE, offset);
}

/* Nothing more can be done to a term once it is loaded. */
static bool pop(struct terms *terms, struct term *term)
{
	if (!terms->depth)
		return false;
	*term = terms->stack[--terms->depth];
	return !term->is_loaded;
}

static bool load(struct terms *terms)
{
	struct term address;

	if (!pop(terms, &address))
		return false;
	terms->stack[terms->depth++].is_loaded = true;
	return true;
}

static bool combine(struct terms *terms, uint8_t atom)
{
	struct term a, b;
	uint64_t offset;

	return pop(terms, &b) && pop(terms, &a) && b.base == BASE_ZERO &&
	       (a.base == BASE_ZERO || atom == DW_OP_plus || atom == DW_OP_minus) &&
	       unwind_compute(atom, a.offset, b.offset, &offset) && push(terms, a.base, offset);
}

static bool term_op_run(struct terms *terms, const Dwarf_Op *op)
{
	switch (op->atom) {
	case DW_OP_call_frame_cfa:
		return push(terms, BASE_CFA, 0);
	case DW_OP_breg0 ... DW_OP_breg31:
		return push_register(terms, op->atom - DW_OP_breg0, op->number);
	case DW_OP_bregx:
		return push_register(terms, op->number, op->number2);
	case DW_OP_lit0 ... DW_OP_lit31:
		return push(terms, BASE_ZERO, op->atom - DW_OP_lit0);
	case DW_OP_const1u ... DW_OP_consts:
		return push(terms, BASE_ZERO, op->number);
	case DW_OP_plus_uconst:
		return push(terms, BASE_ZERO, op->number) && combine(terms, DW_OP_plus);
	case DW_OP_deref:
		return load(terms);
	default:
		return combine(terms, op->atom);
	}
}

/* `same` is where RULE_SAME finds the value, or BASE_COUNT if it makes no sense. */
static bool rule_run(struct terms *terms, const struct rule *rule, enum base same)
{
	switch (rule->kind) {
	case RULE_SAME:
		return same != BASE_COUNT && push(terms, same, 0);
	case RULE_SAVED:
		return push(terms, BASE_CFA, rule->offset) && load(terms);
	case RULE_REGISTER:
		return push_register(terms, rule->reg, rule->offset);
	case RULE_ADDRESS:
	case RULE_VALUE:
		for (size_t i = 0; i < rule->op_count; i++)
			if (!term_op_run(terms, &rule->ops[i]))
				return false;
		return rule->kind == RULE_VALUE ? terms->depth > 0 : load(terms);
	default:
		return same != BASE_COUNT && push(terms, BASE_ZERO, 0);
	}
}

static bool shorten(const struct rule *rule, uint64_t ip, enum base same, struct short_rule *made)
{
	struct terms terms = { .ip = ip };

	if (!rule_run(&terms, rule, same))
		return false;

	struct term term = terms.stack[terms.depth - 1];

	*made = (struct short_rule){ (int32_t)term.offset, term.base, term.is_loaded };
	return made->offset == (int64_t)term.offset;
}

static bool short_rules_make(const struct frame_rules *rules, uint64_t ip, struct short_rules *made)
{
	return shorten(&rules->cfa, ip, BASE_COUNT, &made->cfa) && made->cfa.base != BASE_CFA &&
	       shorten(&rules->ip, ip, BASE_COUNT, &made->ip) &&
	       shorten(&rules->regs[dwarf_sp(ABI_NATIVE)], ip, BASE_CFA, &made->sp) &&
	       shorten(&rules->regs[dwarf_fp(ABI_NATIVE)], ip, BASE_FP, &made->fp) &&
	       shorten(&rules->regs[frame_spare_register()], ip, BASE_SPARE, &made->spare);
}

bool frame_entry_make(const struct walked_frame *walked, struct frame_entry *entry,
		      struct buf *shown)
{
	const struct cached_frame *cached = walked->cached;
	const struct frame_rules *rules = cached->rules;

	buf_add(shown, cached->frames.bytes, cached->frames.size);
	if (!rules && cached->cut)
		stack_add_cut(shown, cached->cut);
	entry->arrival = walked->arrival;
	entry->is_last = !rules;
	entry->callers_arrival =
		rules && rules->is_signal_frame ? ARRIVAL_EXACT : ARRIVAL_AFTER_CALL;
	entry->ends_at_zero = cached->fde && entry->callers_arrival == ARRIVAL_AFTER_CALL;
	return !rules || short_rules_make(rules, walked->ip, &entry->rules);
}
