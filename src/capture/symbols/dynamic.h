/* What the dynamic loader reads of an image. It needs no section headers. */
#ifndef STRATA_SYMBOLS_DYNAMIC_H
#define STRATA_SYMBOLS_DYNAMIC_H

#include "capture/symbols/parts.h"
#include "capture/symbols/symtab.h"

const struct symtab *dynamic_symbols(struct image *image);

/* The definition of `name` in .dynsym, of the default version if there are several. */
bool dynamic_find(struct image *image, const char *name, struct elf_symbol *symbol);

/* The address in the word at `address`, which in a PIE may be known to a relocation alone. */
uint64_t dynamic_pointer_at(struct image *image, uint64_t address);

/*
 * The lowest address above `after` of a writable word that points to `target` once it is relocated,
 * or 0. lld leaves such a word zero in the file.
 */
uint64_t dynamic_next_pointer_to(struct image *image, uint64_t target, uint64_t after);

#endif
