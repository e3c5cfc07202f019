/*
 * No table lists the functions that were inlined or folded, so this reads every DWARF entry of an
 * image, once. That is slow, and callers ask only when the symbols alone can't answer.
 */
#include "capture/symbols/definitions.h"

#include <lzma.h>

#include "capture/symbols/debugfile.h"
#include "capture/symbols/source.h"
#include "core/base/text.h"

struct definitions {
	struct map defined; /* A set, by `definition_key`. */
	struct map bodies;  /* The symbols of inlined functions' own bodies, by origin. */
	struct map seen;    /* The set of `origins`. */
	VEC(Dwarf_Die) origins;
	VEC(const char *) inlined;
	bool is_read;
};

/* A symbol may have a suffix, such as .isra.0, that the function's name in DWARF lacks. */
static uint64_t definition_key(const char *name, uint64_t address)
{
	return lzma_crc64((const uint8_t *)name, strcspn(name, "."), 0) + address;
}

static const char *symbol_name_of(Dwarf_Die *function)
{
	const char *mangled = die_string(function, DW_AT_linkage_name);

	return *mangled ? mangled : die_string(function, DW_AT_name);
}

static bool find_origin(Dwarf_Die *copy, Dwarf_Die *origin)
{
	Dwarf_Attribute attribute;

	return dwarf_formref_die(dwarf_attr(copy, DW_AT_abstract_origin, &attribute), origin);
}

static void add_function(struct definitions *all, struct image *image, Dwarf_Die *die)
{
	Dwarf_Addr base, start, end;
	Dwarf_Die origin;

	if (dwarf_hasattr(die, DW_AT_declaration))
		return;
	if (dwarf_ranges(die, 0, &base, &start, &end) <= 0 || start <= 1 ||
	    image_code_kind(image, start) == CODE_NONE)
		start = 0;
	map_put(&all->defined, definition_key(symbol_name_of(die), start), all);

	const struct image_function *body =
		start && find_origin(die, &origin) ? image_function_at(image, start) : NULL;

	if (body && starts_with(body->name, "_Z"))
		map_put(&all->bodies, (uintptr_t)origin.addr, (void *)body->name);
}

static void add_inlined_copy(struct definitions *all, Dwarf_Die *copy)
{
	Dwarf_Die origin;

	if (!find_origin(copy, &origin) || map_get(&all->seen, (uintptr_t)origin.addr))
		return;
	map_put(&all->seen, (uintptr_t)origin.addr, all);
	VEC_PUSH(&all->origins, origin);
}

static void add_children(struct definitions *all, struct image *image, Dwarf_Die *parent, int depth)
{
	DIE_FOR_EACH_CHILD (child, parent) {
		int tag = dwarf_tag(child);

		if (tag == DW_TAG_subprogram)
			add_function(all, image, child);
		else if (tag == DW_TAG_inlined_subroutine)
			add_inlined_copy(all, child);
		if (depth < MOST_DIE_DEPTH && tag != DW_TAG_enumeration_type &&
		    !(tag == DW_TAG_subprogram && dwarf_hasattr(child, DW_AT_declaration)))
			add_children(all, image, child, depth + 1);
	}
}

/* gcc gives a static C++ function no linkage name, but the symbol of its own body has one. */
static void name_inlined(struct definitions *all)
{
	VEC_FOR_EACH (origin, &all->origins) {
		const char *name = symbol_name_of(origin);
		const char *symbol = map_get(&all->bodies, (uintptr_t)origin->addr);

		if (*name)
			VEC_PUSH(&all->inlined, symbol && !starts_with(name, "_Z") ? symbol : name);
	}
	map_free(&all->bodies);
	map_free(&all->seen);
	free(all->origins.items);
}

static void definitions_clear(void *memo)
{
	struct definitions *all = memo;

	map_free(&all->defined);
	free(all->inlined.items);
}

GUARDABLE static const struct definitions *definitions_of(struct image *image)
{
	static const struct image_memo kind = { sizeof(struct definitions), definitions_clear };
	struct definitions *all = image_memo(image, &kind);
	Dwarf *dwarf = debugfile_dwarf(image);
	Dwarf_Die unit;

	if (all->is_read)
		return all;
	all->is_read = true;
	/* An assembler makes an entry for each symbol, even for an alias. */
	for (Dwarf_CU *cu = NULL; !dwarf_get_units(dwarf, cu, &cu, NULL, NULL, &unit, NULL);)
		if (unit.addr && dwarf_srclang(&unit) != DW_LANG_Mips_Assembler)
			add_children(all, image, &unit, 0);
	name_inlined(all);
	return all;
}

bool definitions_have(struct image *image, const struct image_function *function)
{
	const struct map *defined = &definitions_of(image)->defined;

	return map_get(defined, definition_key(function->name, function->address)) ||
	       map_get(defined, definition_key(function->name, 0));
}

size_t image_inlined_functions(struct image *image, const char *const **names)
{
	static const struct definitions none;
	const struct definitions *volatile all = &none;

	GUARDED(&debug_info_guard, all = definitions_of(image));
	*names = all->inlined.items;
	return all->inlined.count;
}
