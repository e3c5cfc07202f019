/*
 * The description language. An input is a text, a NUL, a byte each for the view and the ABI, and
 * the actor's part. The text's last function is planned, called and shown.
 */
#include "actor.h"
#include "core/base/alloc.h"
#include "core/desc/planner.h"
#include "fuzz.h"

void fuzz_descriptions(struct cursor input)
{
	struct symbol symbol = { .layer = LAYER_FUNC, .name = "f", .module = "" };
	struct actor actor;

	if (!cursor_string(&input, &symbol.description))
		return;
	/* A copy of its own, so that reading past its end is seen. */
	symbol.description = xstrdup(symbol.description);
	actor_start(&actor, &input);
	symbol.abi = fuzz_take(&input, 1) % ABI_COUNT;

	const struct style *style = actor.showing.style;
	struct call *call = actor_make_call(&actor, &input, symbol.layer, symbol.abi);

	if (symbol.abi == ABI_X86_64)
		plan_for_symbol(&(struct plan_needs){ .data = true,
						      .verbose = style->verbose,
						      .fd_paths = style->fd_paths,
						      .string_limit = style->string_limit },
				&symbol);
	call->symbol = &symbol;
	actor_perform(&actor, call);
	actor_finish(&actor, NULL);
}
