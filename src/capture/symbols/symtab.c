#include "capture/symbols/symtab.h"

enum { VERSION_HIDDEN = 0x8000 };

struct symtab symtab_of_bytes(struct elffile *file, struct cursor symbols, struct cursor strings)
{
	return (struct symtab){
		.symbols = elffile_table(file, symbols, ELF_T_SYM),
		.count = symbols.left / gelf_fsize(file->elf, ELF_T_SYM, 1, EV_CURRENT),
		.strings = strings,
	};
}

struct symtab symtab_of_file(struct elffile *file)
{
	const GElf_Shdr *section = file ? elffile_section_of_type(file, SHT_SYMTAB) : NULL;

	if (!section || section->sh_link >= file->sections.count)
		return (struct symtab){ 0 };
	return symtab_of_bytes(
		file, elffile_contents(file, section),
		elffile_contents(file, &file->sections.items[section->sh_link].header));
}

bool symtab_get(const struct symtab *table, size_t index, struct elf_symbol *symbol)
{
	GElf_Sym raw;

	if (index >= table->count || !gelf_getsym(table->symbols, (int)index, &raw))
		return false;
	*symbol = (struct elf_symbol){
		.name = string_at(table->strings, raw.st_name),
		.value = raw.st_value,
		.size = raw.st_size,
		.type = GELF_ST_TYPE(raw.st_info),
		.binding = GELF_ST_BIND(raw.st_info),
		.is_defined = raw.st_shndx != SHN_UNDEF,
		.is_old_version = uint_at(table->versions, 2 * index, 2) & VERSION_HIDDEN,
	};
	return true;
}
