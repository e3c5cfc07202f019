/* Each symbol's signature is looked for once, at its first call, and kept by the symbol's id. */
#include "core/desc/signature.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/alloc.h"
#include "core/base/diag.h"
#include "core/base/intern.h"
#include "core/base/nameset.h"
#include "core/desc/descriptions.h"
#include "core/desc/syscalls.h"

struct known {
	bool is_known;
	struct function_signature signature;
};

static VEC(struct known) by_id;

/* Any other library's `warn` or `compress` may be anything. */
static bool module_is_described(const char *module)
{
	static const char *const patterns[] = {
		"libc[.-]*",      "libm[.-]*",       "libpthread[.-]*", "libdl[.-]*",
		"librt[.-]*",     "libutil[.-]*",    "ld[.-]*so*",      "libstdc++[.-]*",
		"libc++*",        "libgcc_s[.-]*",   "libz[.-]*",       "libssl[.-]*",
		"libcrypto[.-]*", "lib*malloc*.so*", "lib*san.so*",
	};

	for (size_t i = 0; i < ARRAY_LENGTH(patterns); i++)
		if (fnmatch(patterns[i], module, 0) == 0)
			return true;
	return false;
}

/* Functions that share a body have a prototype only if they were declared together. */
static const struct entry *prototype_find(const struct tables *tables, const char *name)
{
	const struct entry *common = NULL;

	for (const char *end;; name = end + strlen(NAME_ALTERNATIVE)) {
		end = strstr(name, NAME_ALTERNATIVE);

		char *one = xstrndup(name, end ? (size_t)(end - name) : strlen(name));
		const struct entry *entry = tables_find_name(tables, OWNER_FUNCTIONS, one);

		free(one);
		if (!entry || (common && common->value != entry->value))
			return NULL;
		common = entry;
		if (!end)
			return common;
	}
}

static uint32_t prototype_of(const struct symbol *symbol)
{
	const struct tables *tables = &descriptions[symbol->abi];
	const struct entry *entry = prototype_find(tables, symbol->name);

	/* A record from the kernel has no registers to which a namesake's prototype could apply. */
	if (!entry || layer_is_kernel(symbol->layer))
		return 0;
	if ((tables_type(tables, entry->value)->traits & TRAIT_BUILT_IN) &&
	    symbol->layer != LAYER_USDT && symbol->module[0] &&
	    !module_is_described(symbol->module))
		return 0;
	return entry->value;
}

static uint32_t description_parse(const struct symbol *symbol)
{
	struct parsed parsed =
		descriptions_load_symbol(symbol->abi, symbol->name, symbol->description);

	if (!parsed.error)
		return parsed.last_function;
	diag_warn(
		"can't use the types that the program gives for %s (describe it with --prototypes)",
		parsed.error);
	free(parsed.error);
	return 0;
}

/* Many functions are described alike, and the types of each text stay in the tables for good. */
static uint32_t signature_from_description(const struct symbol *symbol)
{
	static struct intern texts[ABI_COUNT];
	static VEC(uint32_t) types[ABI_COUNT];
	uint32_t number =
		intern_add(&texts[symbol->abi], symbol->description, strlen(symbol->description));

	VEC_REACH(&types[symbol->abi], number);
	if (!types[symbol->abi].items[number])
		types[symbol->abi].items[number] = description_parse(symbol);
	return types[symbol->abi].items[number];
}

static bool prototype_fits(const struct tables *tables, const struct type *prototype,
			   const struct type *noted)
{
	if (prototype->count != noted->count)
		return false;
	for (uint32_t i = 0; i < noted->count; i++)
		if (tables_type(tables, tables_fields(tables, prototype)[i].type)->size >
		    tables_type(tables, tables_fields(tables, noted)[i].type)->size)
			return false;
	return true;
}

/* A probe's note says where its arguments are, and a prototype what they are. */
static uint32_t signature_of_probe(const struct symbol *symbol, uint32_t noted, uint32_t prototype)
{
	struct tables *tables = &descriptions[symbol->abi];
	struct type signature = *tables_type(tables, noted);

	if (!prototype_fits(tables, tables_type(tables, prototype), &signature)) {
		if (!(tables_type(tables, prototype)->traits & TRAIT_BUILT_IN))
			diag_warn(
				"the prototype of %s does not fit the probe; give it %u arguments, "
				"none larger than 'readelf -n' says",
				symbol->name, signature.count);
		return noted;
	}

	struct field *fields = xcalloc(signature.count + 1, sizeof *fields);

	memcpy(fields, tables_fields(tables, &signature), (signature.count + 1) * sizeof *fields);
	for (uint32_t i = 0; i < signature.count; i++) {
		struct field typed = tables_fields(tables, tables_type(tables, prototype))[i];

		typed.site = fields[i].site;
		typed.location = fields[i].location;
		fields[i] = typed;
	}
	signature.traits |= tables_type(tables, prototype)->traits & TRAIT_HAS_CALLBACK;
	signature.first = tables_add_fields(tables, fields, signature.count + 1);
	free(fields);
	return tables_add_type(tables, &signature);
}

static struct nameset *preferred;

void signatures_prefer_prototypes(const char *functions)
{
	nameset_include(&preferred, functions);
}

bool signature_prefers_prototype(const struct symbol *symbol)
{
	return preferred && nameset_match(preferred, &(struct candidate){ symbol->name, NULL,
									  symbol->module, true });
}

static struct function_signature signature_choose(const struct symbol *symbol)
{
	if (symbol->description && !symbol->description[0])
		return (struct function_signature){ 0 };

	uint32_t prototype = prototype_of(symbol);
	bool is_users = prototype && !(tables_type(&descriptions[symbol->abi], prototype)->traits &
				       TRAIT_BUILT_IN);

	if ((is_users || (prototype && signature_prefers_prototype(symbol))) && !symbol->is_point)
		return (struct function_signature){ prototype, false };

	uint32_t own = symbol->description ? signature_from_description(symbol) : 0;

	if (own && prototype && symbol->layer == LAYER_USDT)
		own = signature_of_probe(symbol, own, prototype);
	/* A point may lie anywhere in a function, where the convention no longer holds. */
	if (own || symbol->is_point)
		return (struct function_signature){ own, own != 0 };
	return (struct function_signature){ prototype, false };
}

/* Kept out of line, so that a look-up that is not the first is a few instructions. */
__attribute__((noinline)) static void signature_learn(const struct symbol *symbol)
{
	VEC_REACH(&by_id, symbol->id);
	by_id.items[symbol->id] = (struct known){ true, signature_choose(symbol) };
}

struct function_signature signature_of_symbol(const struct symbol *symbol)
{
	if (symbol->id >= by_id.count || !by_id.items[symbol->id].is_known)
		signature_learn(symbol);
	return by_id.items[symbol->id].signature;
}

const struct type *signature_of_call(const struct call *call)
{
	if (call->symbol)
		return tables_type(&descriptions[call->symbol->abi],
				   signature_of_symbol(call->symbol).type);

	const struct entry *entry =
		tables_find(&descriptions[call->abi], OWNER_SYSCALLS,
			    syscall_effective(call->abi, call->number, call->regs[0]));

	return tables_type(&descriptions[call->abi], entry ? entry->value : 0);
}

bool signature_has_bare_path(const struct tables *tables, const struct type *signature)
{
	bool follows_dirfd = false;

	for (uint32_t i = 0; i < signature->count && !(signature->traits & TRAIT_FUNCTION); i++) {
		const struct type *type =
			tables_type(tables, tables_fields(tables, signature)[i].type);
		const struct type *target = tables_type(tables, type->inner);

		if (type->kind == TYPE_POINTER && type->format == DIRECTION_IN && !follows_dirfd &&
		    target->kind == TYPE_DATA && target->format == DATA_PATH)
			return true;
		follows_dirfd = type->kind == TYPE_NUMBER && type->format == NUMBER_DIRFD;
	}
	return false;
}
