#include "capture/probe/probed.h"

#include <stdlib.h>

#include "capture/probe/code.h"
#include "core/base/buf.h"
#include "core/base/diag.h"
#include "core/base/intern.h"
#include "core/desc/signature.h"
#include "core/desc/tables.h"
#include "core/event/call.h"

/* All that is probed in one image. */
struct owned {
	VEC(struct probed *) all;
	struct map library_calls; /* By the hash of the name. */
};

static void owned_clear(void *memo)
{
	struct owned *owned = memo;

	VEC_FOR_EACH (probed, &owned->all) {
		free((char *)(*probed)->symbol.name);
		free((char *)(*probed)->linkage_name);
		free(*probed);
	}
	free(owned->all.items);
	map_free(&owned->library_calls);
}

static struct owned *owned_by(struct image *image)
{
	static const struct image_memo kind = { sizeof(struct owned), owned_clear };
	static struct owned by_none;

	return image ? image_memo(image, &kind) : &by_none;
}

struct probed *probed_new(enum layer layer, enum abi abi, struct image *image, const char *name)
{
	struct probed *probed = xcalloc(1, sizeof *probed);

	probed->image = image;
	probed->symbol = (struct symbol){
		.layer = layer,
		.abi = abi,
		.name = xstrdup(name),
		.module = image ? image_name(image) : "",
	};

	struct owned *owned = owned_by(image);

	VEC_PUSH(&owned->all, probed);
	return probed;
}

static uint64_t name_hash(const char *name)
{
	uint64_t hash = 0;

	while (*name)
		hash = hash * 131 + (uint8_t)*name++;
	return hash;
}

struct probed *probed_library_call(enum abi abi, struct image *image, const char *name)
{
	uint64_t hash = name_hash(name);
	struct map *library_calls = &owned_by(image)->library_calls;
	struct probed *first = map_get(library_calls, hash), *probed;

	for (probed = first; probed; probed = probed->next)
		if (probed->symbol.abi == abi && strcmp(probed->linkage_name, name) == 0)
			return probed;
	probed = probed_new(LAYER_LIB, abi, image, demangle(name));
	probed->linkage_name = xstrdup(name);
	probed->next = first;
	map_put(library_calls, hash, probed);
	return probed;
}

/* A prototype knows a library's buffers and failures better than DWARF does. */
static const struct image_function *library_function(const struct probed *probed)
{
	const struct tables *tables = &descriptions[probed->symbol.abi];

	if (!probed->image || tables_find_name(tables, OWNER_FUNCTIONS, probed->symbol.name))
		return NULL;

	uint64_t address = image_lookup(probed->image, probed->linkage_name);
	const struct image_function *function = image_function_at(probed->image, address);

	if (!function || function->address != address || function->is_ifunc)
		return NULL;

	/* The import tells which function is called, but the body's types may be another's. */
	char *folded = image_folded_name(probed->image, function);
	bool is_folded = folded != NULL;

	free(folded);
	return is_folded ? NULL : function;
}

/*
 * The stream's symbols outlast images. Equal ones are made once, so a library that is loaded again
 * and again, or rebuilt, adds none. Namesakes in one module differ by their address.
 */
static const struct symbol *symbol_share(const struct probed *probed)
{
	static struct intern strings, keys;
	static VEC(struct symbol *) symbols;
	static struct buf key;
	struct symbol symbol = probed->symbol;

	symbol.name = intern_string(&strings, symbol.name);
	symbol.module = intern_string(&strings, symbol.module);
	if (symbol.description)
		symbol.description = intern_string(&strings, symbol.description);

	const uint64_t identity[] = {
		(uintptr_t)symbol.name,
		(uintptr_t)symbol.module,
		(uintptr_t)symbol.description,
		probed->function ? probed->function->address : 0,
		(symbol.layer * ABI_COUNT + symbol.abi) * 2 + symbol.is_point,
	};

	key.size = 0;
	buf_add(&key, identity, sizeof identity);
	if (symbol.layer == LAYER_USDT)
		buf_add(&key, &probed->loans, sizeof probed->loans);
	if (probed->linkage_name)
		buf_text(&key, probed->linkage_name);

	uint32_t number = intern_add(&keys, key.bytes, key.size);

	if (number == symbols.count) {
		symbol.id = symbol_next_id();
		VEC_PUSH(&symbols, xmemdup(&symbol, sizeof symbol));
	}
	return symbols.items[number];
}

/* The names say it of every later one. */
static void explain_shared_body(const struct symbol *symbol)
{
	static bool has_explained;

	if (!has_explained)
		diag_warn(
			"several functions share one body in %s and can't be told apart, so a call "
			"of any of them is shown as '%s'",
			symbol->module, symbol->name);
	has_explained = true;
}

const struct symbol *probed_symbol(struct probed *probed)
{
	if (probed->shown)
		return probed->shown;

	const struct image_function *function =
		probed->linkage_name ? library_function(probed) : probed->function;

	if (probed->shares_body)
		explain_shared_body(&probed->symbol);
	else if (function && !signature_prefers_prototype(&probed->symbol))
		probed->symbol.description = image_describe(probed->image, function);
	probed->shown = symbol_share(probed);
	return probed->shown;
}

bool probed_loops_to_entry(struct probed *probed)
{
	const struct image_function *function = probed->function;

	if (function && probed->loop == LOOP_UNKNOWN) {
		struct code_range body =
			image_range(probed->image, function->address, function->size);

		probed->loop =
			scan_jumps_to(&body, scan_entry_body(&body)) ? LOOP_TO_ENTRY : LOOP_NONE;
	}
	return probed->loop == LOOP_TO_ENTRY;
}
