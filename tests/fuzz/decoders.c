/*
 * The built-in descriptions and their callbacks, in every ABI. An input has a byte each for the
 * view and the ABI, two for the callee, two for each choice among its cases, and then the actor's
 * part.
 *
 * One walk decodes every call, so coverage of code says little. Callees, cases and the names in
 * JSON count as coverage too.
 */
#include "actor.h"
#include "core/base/alloc.h"
#include "core/desc/signature.h"
#include "fuzz.h"

enum { CASE_DEPTH = 2, FIRST_FUNCTION = SYSCALL_LIMIT, SIGNALS = 70 };

static uint32_t entry_pick(const struct tables *tables, uint32_t owner, uint64_t choice)
{
	VEC(uint32_t) owned = { 0 };

	for (uint32_t i = 1; i < tables->entries.count; i++)
		if (tables->entries.items[i].owner == owner)
			VEC_PUSH(&owned, i);
	return owned.count ? owned.items[choice % owned.count] : 0;
}

/* Chance would never find the number of an ioctl. A choice of 0 leaves the register alone. */
static void cases_choose(struct call *call, uint64_t choices)
{
	const struct tables *tables = &descriptions[call->abi];
	const struct type *signature = signature_of_call(call);

	for (; signature->shared && (uint16_t)choices; choices >>= 16) {
		uint32_t index = entry_pick(tables, signature->owner, (uint16_t)choices);

		if (!index)
			return;
		call->regs[signature->shared - 1] = tables->entries.items[index].key;
		signature = tables_type(tables, tables->entries.items[index].value);
		fuzz_note_feature(tables->entries.items[index].value);
	}
}

static struct symbol function_pick(enum abi abi, uint64_t choice)
{
	const struct tables *tables = &descriptions[abi];
	uint32_t index = entry_pick(tables, OWNER_FUNCTIONS, choice);

	return (struct symbol){ .layer = LAYER_LIB,
				.abi = abi,
				.name = tables_text(tables, tables->entries.items[index].key),
				.module = "" };
}

void fuzz_decoders(struct cursor input)
{
	struct actor actor;
	struct symbol symbol;

	actor_start(&actor, &input);

	enum abi abi = fuzz_take(&input, 1) % ABI_COUNT;
	uint64_t callee = fuzz_take(&input, 2), choices = fuzz_take(&input, 2 * CASE_DEPTH);
	bool is_syscall = callee < FIRST_FUNCTION;
	struct call *call =
		actor_make_call(&actor, &input, is_syscall ? LAYER_SYSCALL : LAYER_LIB, abi);

	if (is_syscall) {
		call->number = callee;
		for (int i = 0; i < CALL_REGS; i++)
			call->regs[i] = number_narrow(call->regs[i], abi_word_size(abi), false);
		cases_choose(call, choices);
	} else {
		symbol = function_pick(abi, callee - FIRST_FUNCTION);
		call->symbol = &symbol;
	}
	fuzz_note_feature(signature_of_call(call) - tables_type(&descriptions[abi], 0));
	actor_perform(&actor, call);
	actor_take_signal(&actor, abi, (int)(choices % SIGNALS));
	actor_finish(&actor, fuzz_note_feature);
}
