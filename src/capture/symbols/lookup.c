/* .dynsym comes with a hash table, and one pass over .symtab makes one for it. */
#include "capture/symbols/lookup.h"

#include "capture/symbols/dynamic.h"
#include "capture/symbols/idioms.h"

enum { ACCESSOR_SIZE_MAX = 24 };

struct lookup {
	struct symtab symbols;
	uint32_t *buckets,
		*earlier; /* Chains of indexes, each from the last symbol to the first. */
};

static struct lookup *lookup_of(struct image *image)
{
	if (image->lookup)
		return image->lookup;

	struct lookup *lookup = image->lookup = xcalloc(1, sizeof *lookup);
	struct elf_symbol symbol;

	lookup->symbols = symtab_of_file(image->file);
	lookup->buckets = xcalloc(lookup->symbols.count, sizeof *lookup->buckets);
	lookup->earlier = xcalloc(lookup->symbols.count, sizeof *lookup->earlier);
	for (size_t i = 1; symtab_get(&lookup->symbols, i, &symbol); i++) {
		if (!symbol.is_defined || symbol.type == STT_FILE)
			continue;

		uint32_t *bucket =
			&lookup->buckets[elf_gnu_hash(symbol.name) % lookup->symbols.count];

		lookup->earlier[i] = *bucket;
		*bucket = i;
	}
	return lookup;
}

/* Returns how many there are. Global symbols follow local ones, so the last is the one to keep. */
static size_t find_in_symtab(struct image *image, const char *name, struct elf_symbol *symbol)
{
	const struct lookup *lookup = lookup_of(image);
	struct elf_symbol each;
	size_t count = 0;

	if (!lookup->symbols.count)
		return 0;
	for (size_t i = lookup->buckets[elf_gnu_hash(name) % lookup->symbols.count]; i;
	     i = lookup->earlier[i])
		if (symtab_get(&lookup->symbols, i, &each) && !strcmp(each.name, name) && !count++)
			*symbol = each;
	return count;
}

static bool find_symbol(struct image *image, const char *name, struct elf_symbol *symbol)
{
	return dynamic_find(image, name, symbol) || find_in_symtab(image, name, symbol);
}

uint64_t lookup_unique(struct image *image, const char *name)
{
	struct elf_symbol symbol;

	return find_in_symtab(image, name, &symbol) > 1 ? 0 : image_lookup(image, name);
}

uint64_t image_lookup(struct image *image, const char *name)
{
	struct elf_symbol symbol;

	return find_symbol(image, name, &symbol) && symbol.type != STT_TLS ? symbol.value : 0;
}

bool image_is_data(struct image *image, uint64_t address)
{
	struct elf_symbol symbol, last = { .name = "$x" };

	for (size_t i = 1; symtab_get(&lookup_of(image)->symbols, i, &symbol); i++)
		if (symbol_is_mapping(&symbol) && symbol.value <= address &&
		    (symbol.value > last.value ||
		     (symbol.value == last.value && symbol.name[1] == 'x')))
			last = symbol;
	return last.name[1] == 'd' && image_code_kind(image, last.value) != CODE_NONE;
}

/* musl's errno is a field of the thread's descriptor, whose offset only its accessor knows. */
static bool errno_in_descriptor(struct image *image, uint64_t *below)
{
	struct code_range accessor =
		image_range(image, image_lookup(image, "__errno_location"), ACCESSOR_SIZE_MAX);

	if (!scan_errno_offset(&accessor, below))
		return false;
	*below = -*below;
	return true;
}

bool image_static_errno(struct image *image, uint64_t *below)
{
	const GElf_Phdr *tls = elffile_segment(image->file, PT_TLS);
	struct elf_symbol symbol;

	if (!tls || !image_is_static(image) || !find_symbol(image, "errno", &symbol) ||
	    symbol.type != STT_TLS)
		return errno_in_descriptor(image, below);
	*below = -(idiom_tls_offset(tls) + symbol.value);
	return true;
}

void lookup_free(struct lookup *lookup)
{
	free(lookup->buckets);
	free(lookup->earlier);
	free(lookup);
}
