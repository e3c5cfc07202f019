/* C++ and Rust names, by libiberty. Each is worked out once, and kept until there are too many. */
#include "capture/symbols/demangle.h"

#include <libiberty/demangle.h>
#include <lzma.h>
#include <stdlib.h>
#include <string.h>

#include "capture/symbols/debug_guard.h"
#include "core/base/buf.h"
#include "core/base/map.h"
#include "core/base/text.h"

/* Back references let a short name stand for an enormous one. */
enum { LONGEST_SHOWN = 1 << 16, KEPT_MAX = 1 << 14 };

static struct map shown_by_hash;
static char not_mangled[] = "";

static void append(const char *text, size_t size, void *context)
{
	struct buf *shown = context;

	if (shown->size < LONGEST_SHOWN)
		buf_add(shown, text, size);
}

/* What a compiler adds to the name of a copy or a part, such as .cold or .isra.0; or "". */
static const char *clone_suffix(const char *name)
{
	/* Rust's older names have dots inside, and end in E. */
	const char *last_part = strstr(name, "17h");

	while (last_part && strstr(last_part + 1, "17h"))
		last_part = strstr(last_part + 1, "17h");
	return strchrnul(last_part ? last_part : name, '.');
}

/* An older libiberty takes no Rust name that has a suffix. */
static bool rust_name_append(const char *name, struct buf *shown)
{
	struct buf stem = { 0 };

	buf_add(&stem, name, clone_suffix(name) - name);

	bool is_rust = rust_demangle_callback(buf_string(&stem), 0, append, shown);

	buf_free(&stem);
	return is_rust;
}

/* NULL if it is not mangled after all. */
GUARDABLE static char *demangled(const char *name)
{
	struct buf shown = { 0 };

	/* Rust goes first, since its older names are also valid C++. */
	if (!rust_name_append(name, &shown)) {
		shown.size = 0;
		if (!cplus_demangle_v3_callback(name, DMGL_ANSI, append, &shown))
			shown.size = 0;
	}

	char *text = NULL;

	if (shown.size && shown.size < LONGEST_SHOWN) {
		if (!starts_with(clone_suffix(name), ".llvm."))
			buf_text(&shown, clone_suffix(name));
		text = strdup(buf_string(&shown));
	}
	buf_free(&shown);
	return text;
}

static char *demangled_under_guard(const char *name)
{
	char *volatile text = NULL;

	GUARDED(&debug_info_guard, text = demangled(name));
	return text;
}

const char *demangle(const char *name)
{
	if (name[0] != '_' || (name[1] != 'Z' && name[1] != 'R'))
		return name;

	uint64_t hash = lzma_crc64((const uint8_t *)name, strlen(name), 0);
	char *shown = map_get(&shown_by_hash, hash);

	if (!shown) {
		shown = demangled_under_guard(name);
		shown = shown ? shown : not_mangled;
		map_put(&shown_by_hash, hash, shown);
	}
	return shown == not_mangled ? name : shown;
}

void demangle_trim(void)
{
	if (shown_by_hash.count <= KEPT_MAX)
		return;
	MAP_FOR_EACH (entry, &shown_by_hash)
		if (entry->value != not_mangled)
			free(entry->value);
	map_free(&shown_by_hash);
}
