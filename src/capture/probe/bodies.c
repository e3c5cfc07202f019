/*
 * Claims are kept with the image that defines the functions, so they hold for every process that
 * maps it. A function is claimed before its first call can arrive, so no call gets a wrong name.
 */
#include "capture/probe/bodies.h"

#include <stdlib.h>

#include "capture/probe/modules.h"
#include "core/base/buf.h"
#include "core/base/nameset.h"

struct body {
	VEC(struct probed *) functions;
	struct probed *shown; /* NULL while none of them is selected. */
};

static void bodies_clear(void *memo)
{
	struct map *bodies = memo;

	MAP_FOR_EACH (entry, bodies) {
		free(((struct body *)entry->value)->functions.items);
		free(entry->value);
	}
	map_free(bodies);
}

static struct body *body_of(struct image *definer, uint64_t file_address, enum opening opening)
{
	static const struct image_memo kind = { sizeof(struct map), bodies_clear };
	struct map *bodies = image_memo(definer, &kind);
	uint64_t key = file_address * OPENING_COUNT + opening;

	if (!map_get(bodies, key))
		map_put(bodies, key, xcalloc(1, sizeof(struct body)));
	return map_get(bodies, key);
}

/* The aliases of an IFUNC share its resolver, and are one function. */
static bool is_same_function(const struct probed *a, const struct probed *b)
{
	return strcmp(a->symbol.name, b->symbol.name) == 0 ||
	       (a->resolver && a->resolver == b->resolver);
}

static bool body_add(struct body *body, struct probed *function)
{
	VEC_FOR_EACH (known, &body->functions)
		if (is_same_function(*known, function))
			return false;
	VEC_PUSH(&body->functions, function);
	return true;
}

/* A selected function's name comes first. */
static struct probed *body_show(const struct body *body)
{
	struct probed *first = NULL;
	struct buf name = { 0 };

	VEC_FOR_EACH (function, &body->functions)
		if (!first && !(*function)->is_unselected)
			first = *function;
	if (!first || body->functions.count == 1)
		return first;
	buf_text(&name, first->symbol.name);
	VEC_FOR_EACH (function, &body->functions)
		if (*function != first)
			buf_printf(&name, NAME_ALTERNATIVE "%s", (*function)->symbol.name);

	struct probed *shared =
		probed_new(first->symbol.layer, first->symbol.abi, first->image, buf_string(&name));

	shared->shares_body = true;
	buf_free(&name);
	return shared;
}

void bodies_claim(struct task *task, uint64_t address, enum opening opening,
		  struct probed *function)
{
	const struct module *module = code_module_at(code_of(task), address);
	struct probe probe = { 0 };

	if (!module)
		return;

	struct body *body = body_of(function->image, address - module->bias, opening);

	if (body_add(body, function))
		body->shown = body_show(body);
	if (!body->shown)
		return;
	modules_pin(code_of(task), address, function->image);
	probe.openings[opening] = body->shown;

	struct site *site = site_add_entry(task, address, &probe);
	const struct probed *former = site ? site->probe.openings[opening] : NULL;

	/* A site keeps what it was given first. That is right only if it is the code's own name. */
	if (former && former != body->shown && !former->function && body->shown->shares_body) {
		site->probe.openings[opening] = NULL;
		site_add_entry(task, address, &probe);
	}
}
