#include "capture/probe/imports.h"

#include <stdlib.h>

#include "capture/arch/scan.h"

struct search {
	struct slot_scan scan;
	struct imports *imports;
};

static int import_compare(const void *key, const void *element)
{
	uint64_t wanted = *(const uint64_t *)key,
		 slot = ((const struct image_import *)element)->slot;

	return (wanted > slot) - (wanted < slot);
}

const struct image_import *imports_at(const struct imports *imports, uint64_t slot)
{
	if (!imports->count)
		return NULL;
	return bsearch(&slot, imports->all, imports->count, sizeof *imports->all, import_compare);
}

/* A pointer in the program's data may be changed, so a call through it proves nothing. */
static bool search_is_slot(struct slot_scan *scan, uint64_t slot)
{
	const struct image_import *import =
		imports_at(CONTAINER_OF(scan, struct search, scan)->imports, slot);

	return import && import->kind != IMPORT_DATA;
}

static void search_found(struct slot_scan *scan, uint64_t slot, const struct insn *branch)
{
	struct imports *imports = CONTAINER_OF(scan, struct search, scan)->imports;
	const struct image_import *import = imports_at(imports, slot);
	struct import_uses *uses = &imports->uses[import - imports->all];

	if (branch)
		VEC_PUSH(&uses->branches,
			 (struct branch){ branch->address,
					  insn_is_call(branch) ? branch->size : 0 });
	else if (import->kind == IMPORT_GOT)
		uses->is_taken = true;
}

static void search_code(struct imports *imports, struct image *image)
{
	struct search search = {
		.scan = { .first = imports->all[0].slot,
			  .last = imports->all[imports->count - 1].slot,
			  .is_slot = search_is_slot,
			  .found = search_found },
		.imports = imports,
	};
	const struct image_code *sections;
	size_t count = image_code(image, &sections);

	for (const struct image_code *next = sections; next < sections + count; next++) {
		search.scan.is_plt = next->is_plt;
		search.scan.got = next->is_plt ? image_got(image) : 0;
		scan_slot_uses(&(struct code_range){ image_abi(image), next->address, next->size,
						     next->bytes },
			       &search.scan);
	}
}

static void imports_clear(void *memo)
{
	struct imports *imports = memo;

	for (size_t i = 0; i < imports->count; i++)
		free(imports->uses[i].branches.items);
	free(imports->uses);
}

const struct imports *imports_of(struct image *image)
{
	static const struct image_memo kind = { sizeof(struct imports), imports_clear };
	struct imports *imports = image_memo(image, &kind);

	if (imports->is_made)
		return imports;
	imports->is_made = true;
	imports->count = image_imports(image, &imports->all);
	imports->uses = xcalloc(imports->count, sizeof *imports->uses);
	/* i386 code reaches its GOT through any register, so no search can tell what it reads. */
	for (size_t i = 0; i < imports->count; i++)
		imports->uses[i].is_taken =
			imports->all[i].kind == IMPORT_DATA ||
			(imports->all[i].kind == IMPORT_GOT && image_abi(image) == ABI_I386);
	if (imports->count)
		search_code(imports, image);
	return imports;
}
