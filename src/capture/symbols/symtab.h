/* A table of ELF symbols with its strings. All zero is empty. */
#ifndef STRATA_SYMBOLS_SYMTAB_H
#define STRATA_SYMBOLS_SYMTAB_H

#include "capture/symbols/elffile.h"

struct symtab {
	Elf_Data *symbols;
	size_t count;
	struct cursor strings;
	struct cursor versions; /* Of .dynsym: 16 bits for each symbol. */
};

struct elf_symbol {
	const char *name; /* In .symtab it may end in @VERSION. */
	uint64_t value, size;
	uint8_t type, binding;
	bool is_defined;
	bool is_old_version; /* A program that is linked today would not get it. */
};

struct symtab symtab_of_bytes(struct elffile *file, struct cursor symbols, struct cursor strings);

/* The file's .symtab. `file` may be NULL. */
struct symtab symtab_of_file(struct elffile *file);

bool symtab_get(const struct symtab *table, size_t index, struct elf_symbol *symbol);

/* $x and $d, with or without a suffix, mark where instructions and data begin. */
static inline bool symbol_is_mapping(const struct elf_symbol *symbol)
{
	const char *name = symbol->name;

	return symbol->type == STT_NOTYPE && name[0] == '$' && (name[1] == 'x' || name[1] == 'd') &&
	       (!name[2] || name[2] == '.');
}

static inline bool symbol_is_function(const struct elf_symbol *symbol)
{
	return symbol->type == STT_FUNC || symbol->type == STT_GNU_IFUNC;
}

#endif
