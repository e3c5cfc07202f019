/* What an image is made of, for this folder alone. Each part is read when first asked for. */
#ifndef STRATA_SYMBOLS_PARTS_H
#define STRATA_SYMBOLS_PARTS_H

#include <stdlib.h>

#include "capture/symbols/debug_guard.h"
#include "capture/symbols/elffile.h"
#include "capture/symbols/image.h"
#include "core/base/map.h"

struct image {
	struct elffile *file;
	char *path;
	const char *name;
	pid_t pid; /* The last process seen to map it, under whose root its debug file may be. */
	VEC(struct image_code) code;
	bool has_read_code;

	size_t holds, pins;
	struct map memos;         /* By the address of their kind. */
	struct known_file *known; /* How locate.c finds it again, or NULL. */

	/* Each belongs to the file of its name. */
	struct debugfile *debugfile;
	struct describe *describe;
	struct dynamic *dynamic;
	struct ehframe *ehframe;
	struct functions *functions;
	struct gotable *gotable;
	struct lookup *lookup;
	struct rules *rules;
	struct source *source;
	struct usdt *usdt;
	struct variables *variables;
};

/* It takes over `file`, and is held once. */
struct image *image_new(struct elffile *file, const char *path);

/* Each frees one part, which is not NULL. */
void debugfile_free(struct debugfile *debugfile);
void describe_free(struct describe *describe);
void dynamic_free(struct dynamic *dynamic);
void ehframe_free(struct ehframe *ehframe);
void functions_free(struct functions *functions);
void gotable_free(struct gotable *gotable);
void lookup_free(struct lookup *lookup);
void rules_free(struct rules *rules);
void source_free(struct source *source);
void usdt_free(struct usdt *usdt);
void variables_free(struct variables *variables);

/* The image is about to be freed, and must not be found again. */
void locate_forget(struct image *image);

enum code_kind { CODE_NONE, CODE_PLAIN, CODE_PLT };

/* What is at `address`, by the headers alone. */
enum code_kind image_code_kind(const struct image *image, uint64_t address);

#endif
