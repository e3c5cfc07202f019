/* Descriptions that are loaded at run time, on top of the built-in ones. */
#ifndef STRATA_DESC_DESCRIPTIONS_H
#define STRATA_DESC_DESCRIPTIONS_H

#include "core/base/alloc.h"
#include "core/base/buf.h"
#include "core/desc/parse.h"

typedef VEC(struct buf) description_texts;

/* Loads every *.desc of the config folder, then `paths`. Fails with a message on a mistake. */
void descriptions_load_users(const char *const *paths, size_t count);

/* The text of each of those files, in order. */
description_texts descriptions_of_user(void);

/* Compiles such a text. Returns NULL, or an error that the caller frees. */
char *descriptions_load_text(enum abi machine, const char *name, const struct buf *text);

/*
 * Compiles a symbol's own description, which is untrusted. The names that it declares don't last.
 */
struct parsed descriptions_load_symbol(enum abi abi, const char *name, const char *text);

#endif
