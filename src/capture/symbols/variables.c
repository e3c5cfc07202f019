/* Each image's data symbols, by address, from its own tables and its debug file's. */
#include "capture/symbols/variables.h"

#include "capture/symbols/debugfile.h"
#include "capture/symbols/dynamic.h"
#include "capture/symbols/span.h"

struct variable {
	uint64_t address, size;
	const char *name;
};

struct variables {
	VEC(struct variable) all;
};

static void add_table(struct variables *variables, struct symtab table)
{
	struct elf_symbol symbol;

	for (size_t i = 1; symtab_get(&table, i, &symbol); i++)
		if (symbol.is_defined && symbol.type == STT_OBJECT && symbol.size && symbol.name[0])
			VEC_PUSH(&variables->all,
				 (struct variable){ symbol.value, symbol.size, symbol.name });
}

static const struct variable *variable_at(struct image *image, uint64_t address)
{
	if (!image->variables) {
		image->variables = xcalloc(1, sizeof *image->variables);
		add_table(image->variables, *dynamic_symbols(image));
		add_table(image->variables, symtab_of_file(image->file));
		add_table(image->variables, symtab_of_file(debugfile_of(image)));
		SPAN_SORT(&image->variables->all);
	}

	const struct variable *variable = SPAN_FLOOR(&image->variables->all, address);

	return variable && address - variable->address < variable->size ? variable : NULL;
}

/* Zeroed data has no file behind it, so an image is found by its code, which lies below. */
static const struct mapping *code_below(const struct maps *maps, uint64_t address)
{
	const struct mapping *code = NULL;

	VEC_FOR_EACH (mapping, &maps->all)
		if (mapping->start <= address && mapping->is_executable && mapping->inode)
			code = mapping;
	return code;
}

static bool name_in_image(struct image *image, const struct mapping *code, uint64_t address,
			  struct buf *name)
{
	uint64_t bias, start, end;

	if (!image_bias(image, code, &bias))
		return false;
	image_extent(image, &start, &end);
	address -= bias;
	if (address < start || address >= end)
		return false;

	const struct variable *variable = variable_at(image, address);
	char *bare = variable ? xstrndup(variable->name, strcspn(variable->name, "@")) : NULL;
	uint64_t offset = variable ? address - variable->address : address;

	buf_text(name, bare ? demangle(bare) : image_name(image));
	if (offset)
		buf_printf(name, "+%#jx", (uintmax_t)offset);
	free(bare);
	return true;
}

bool variable_name(pid_t tid, const struct maps *maps, uint64_t address, struct buf *name)
{
	const struct mapping *code = code_below(maps, address);
	const char *why;
	struct image *image = code ? image_of_mapping(tid, code, &why) : NULL;
	bool is_named = image && name_in_image(image, code, address, name);

	image_release(image);
	return is_named;
}

void variables_free(struct variables *variables)
{
	free(variables->all.items);
	free(variables);
}
