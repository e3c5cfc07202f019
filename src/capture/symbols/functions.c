/*
 * One list of an image's functions. Symbol tables name them first, Go's table names what those
 * leave out, and .eh_frame gives bounds to the rest. The best name for an address comes first.
 */
#include <inttypes.h>
#include <lzma.h>

#include "capture/symbols/debugfile.h"
#include "capture/symbols/dynamic.h"
#include "capture/symbols/ehframe.h"
#include "capture/symbols/entry.h"
#include "capture/symbols/gotable.h"
#include "capture/symbols/idioms.h"
#include "capture/symbols/span.h"
#include "core/base/text.h"

/* A symbol can lie inside another, as a second entry point does. */
enum { MOST_NESTED = 8 };

struct candidate {
	struct image_function function;
	bool is_old_version;
};

struct candidates {
	VEC(struct candidate) all;
};

struct functions {
	VEC(struct image_function) all;
	VEC(char *) made_names;
	bool has_read_all;
};

static struct functions *functions_of(struct image *image)
{
	if (!image->functions)
		image->functions = xcalloc(1, sizeof *image->functions);
	return image->functions;
}

static const char *keep(struct image *image, char *name)
{
	VEC_PUSH(&image->functions->made_names, name);
	return name;
}

/* Assembly often leaves out the type, but then so do labels, so unwind tables must vouch for it. */
static bool names_function(struct image *image, const struct elf_symbol *symbol)
{
	if (!symbol->is_defined || !*symbol->name || symbol_is_mapping(symbol))
		return false;
	if (symbol->type == STT_NOTYPE) {
		const struct fde *fde = ehframe_find(image, symbol->value);
		struct code_range code = image_range(image, symbol->value, SIGNAL_RETURN_SIZE);

		if ((!fde || fde->start != symbol->value) && !scan_is_signal_return(&code))
			return false;
	} else if (!symbol_is_function(symbol)) {
		return false;
	}
	return image_code_kind(image, symbol->value) == CODE_PLAIN;
}

/* Go's linker marks the ends of the code with symbols that claim to be functions. */
static bool is_marker(const char *name)
{
	return !strcmp(name, "runtime.text") || !strcmp(name, "runtime.etext") ||
	       !strcmp(name, "go.buildid") || !strcmp(name, "go:buildid");
}

static void add_symbols(struct candidates *found, struct image *image, const struct symtab *table,
			bool are_exported)
{
	struct elf_symbol symbol;

	for (size_t i = 1; symtab_get(table, i, &symbol); i++) {
		if (!names_function(image, &symbol) || is_marker(symbol.name))
			continue;

		const char *version = strchr(symbol.name + 1, '@');
		struct candidate candidate = {
			.function = { .address = symbol.value,
				      .size = symbol.size,
				      .name = version ? keep(image, xstrndup(symbol.name,
									     version - symbol.name))
						      : symbol.name,
				      .is_global = symbol.binding != STB_LOCAL,
				      .is_ifunc = symbol.type == STT_GNU_IFUNC,
				      .is_exported = are_exported && symbol.binding != STB_LOCAL },
			.is_old_version = symbol.is_old_version || (version && version[1] != '@'),
		};

		candidate.function.is_weak = symbol.binding == STB_WEAK || candidate.is_old_version;
		VEC_PUSH(&found->all, candidate);
	}
}

/* Lower is better: the name that a programmer would have written, as `malloc` is. */
static uint64_t demerit(const struct candidate *candidate)
{
	const struct image_function *function = &candidate->function;
	const char *name = function->name;
	uint64_t underscores = starts_with(name, "_Z") ? 0 : MIN(strspn(name, "_"), 7);

	return (uint64_t)!function->is_exported << 40 | (uint64_t)candidate->is_old_version << 39 |
	       underscores << 36 | (uint64_t)(strchr(name, '.') != NULL) << 35 |
	       (uint64_t)!function->is_global << 34 | (uint32_t)strlen(name);
}

static int compare_candidates(const void *left, const void *right)
{
	const struct candidate *a = left, *b = right;
	int order = span_compare(a, b);

	if (order)
		return order;
	if (demerit(a) != demerit(b))
		return demerit(a) < demerit(b) ? -1 : 1;
	return strcmp(a->function.name, b->function.name);
}

static void sort_candidates(struct candidates *found)
{
	if (found->all.count)
		qsort(found->all.items, found->all.count, sizeof *found->all.items,
		      compare_candidates);
}

static bool is_covered(const struct candidates *named, size_t count, uint64_t address)
{
	const struct candidate *below =
		span_floor(named->all.items, count, sizeof *named->all.items, address);

	return below && address - below->function.address < MAX(below->function.size, 1);
}

static void add_go_functions(struct candidates *found, struct image *image)
{
	const struct go_function *go;
	size_t count = gotable_functions(image, &go), named = found->all.count;

	for (size_t i = 0; i < count; i++)
		if (!is_covered(found, named, go[i].start) && !is_marker(go[i].name) &&
		    image_code_kind(image, go[i].start) == CODE_PLAIN)
			VEC_PUSH(&found->all,
				 (struct candidate){ .function = { .address = go[i].start,
								   .size = go[i].end - go[i].start,
								   .name = go[i].name } });
	if (found->all.count > named)
		sort_candidates(found);
}

/* Without section headers, a PLT is known by its size and its first instruction. */
static bool looks_like_plt(struct image *image, const struct fde *fde)
{
	return !image->file->sections.count && (fde->end - fde->start) % 8 == 0 &&
	       idiom_is_plt(elffile_at(image->file, fde->start, 8));
}

static void add_unnamed(struct candidates *found, struct image *image)
{
	size_t named = found->all.count;

	VEC_FOR_EACH (fde, &ehframe_of(image)->fdes) {
		/* A signal trampoline's entry starts one byte before its symbol. */
		if (is_covered(found, named, fde->start) ||
		    (fde->end - fde->start > 1 && is_covered(found, named, fde->start + 1)) ||
		    image_code_kind(image, fde->start) != CODE_PLAIN || looks_like_plt(image, fde))
			continue;

		struct image_function function = {
			.address = fde->start,
			.size = fde->end - fde->start,
			.name = keep(image, xasprintf("%s+0x%" PRIx64, image->name, fde->start)),
			.is_unnamed = true,
		};

		VEC_PUSH(&found->all, (struct candidate){ .function = function });
	}
	if (found->all.count > named)
		sort_candidates(found);
}

/* A symbol with no size reaches as far as its unwind entry, or else to the next function. */
static uint64_t size_by_neighbours(struct image *image, uint64_t address, uint64_t next)
{
	const struct fde *fde = ehframe_find(image, address);

	if (fde)
		return MIN(fde->end, next) - address;
	VEC_FOR_EACH (section, &image->file->sections)
		if (section->header.sh_flags & SHF_EXECINSTR &&
		    address - section->header.sh_addr < section->header.sh_size)
			next = MIN(next, section->header.sh_addr + section->header.sh_size);
	return next == UINT64_MAX ? 1 : next - address;
}

static uint64_t name_key(const char *name)
{
	return lzma_crc64((const uint8_t *)name, strlen(name), 0);
}

/* Lists the `count` names of one address, which share a size and a verdict. */
static void add_group(struct functions *functions, struct entry_judge *judge,
		      const struct candidate *group, size_t count, uint64_t next)
{
	uint64_t address = group->function.address, size = 0;
	struct map listed = { 0 };
	const char *doubt = NULL;

	for (size_t i = 0; i < count; i++) {
		size = MAX(size, group[i].function.size);
		doubt = doubt ? doubt : entry_doubt_of_name(judge, address, group[i].function.name);
	}
	size = size ? size : size_by_neighbours(judge->image, address, next);
	doubt = doubt ? doubt : entry_doubt_of_code(judge, address);
	for (size_t i = 0; i < count; i++) {
		struct image_function function = group[i].function;

		function.size = size;
		function.not_called = doubt;
		function.is_alias = i > 0;
		function.is_go = gotable_find(judge->image, address);
		/* Both tables have the exported names. A linker can fold thousands into one. */
		uint64_t key = count > 1 ? name_key(function.name) : 0;

		if (map_get(&listed, key))
			continue;
		if (i + 1 < count)
			map_put(&listed, key, (void *)function.name);
		VEC_PUSH(&functions->all, function);
	}
	map_free(&listed);
}

static void read_functions(struct functions *functions, struct image *image)
{
	struct candidates found = { 0 };
	struct entry_judge judge = { .image = image };
	struct symtab own = symtab_of_file(image->file);
	struct symtab full = own.count ? own : symtab_of_file(debugfile_of(image));

	add_symbols(&found, image, dynamic_symbols(image), true);
	add_symbols(&found, image, &full, false);
	sort_candidates(&found);
	add_go_functions(&found, image);
	add_unnamed(&found, image);

	const struct candidate *all = found.all.items;

	for (size_t first = 0, end = 0; first < found.all.count; first = end) {
		while (end < found.all.count && !span_compare(&all[first], &all[end]))
			end++;
		add_group(functions, &judge, &all[first], end - first,
			  end < found.all.count ? all[end].function.address : UINT64_MAX);
	}
	map_free(&judge.by_opening);
	free(found.all.items);
}

size_t image_functions(struct image *image, const struct image_function **functions)
{
	struct functions *known = functions_of(image);

	if (!known->has_read_all)
		read_functions(known, image);
	known->has_read_all = true;
	*functions = known->all.items;
	return known->all.count;
}

const struct image_function *image_function_at(struct image *image, uint64_t address)
{
	const struct image_function *first;

	image_functions(image, &first);

	const struct image_function *function = SPAN_FLOOR(&image->functions->all, address);

	for (int tries = 0; function && tries < MOST_NESTED; tries++) {
		while (function->is_alias)
			function--;
		if (address - function->address < function->size)
			return function;
		function = function == first ? NULL : function - 1;
	}
	return NULL;
}

void functions_free(struct functions *functions)
{
	VEC_FOR_EACH (name, &functions->made_names)
		free(*name);
	free(functions->made_names.items);
	free(functions->all.items);
	free(functions);
}
