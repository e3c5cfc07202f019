/*
 * An ELF file's headers, and checked access to its contents. libelf and libdw read the snapshot
 * directly, so whatever they are to see must have been asked for here first.
 */
#ifndef STRATA_SYMBOLS_ELFFILE_H
#define STRATA_SYMBOLS_ELFFILE_H

#include <gelf.h>
#include <sys/stat.h>

#include "abi.h"
#include "capture/symbols/snapshot.h"
#include "core/base/alloc.h"
#include "core/base/cursor.h"

struct section {
	const char *name;
	GElf_Shdr header;
};

struct elffile {
	struct snapshot snapshot;
	Elf *elf;
	GElf_Ehdr header;
	enum abi abi;
	unsigned word_size;
	VEC(GElf_Phdr) segments;
	VEC(struct section) sections; /* By index. */
};

/* Both return NULL with the reason in *why. The second takes over the snapshot either way. */
struct elffile *elffile_open(const char *path, struct stat *status, const char **why);
struct elffile *elffile_of_snapshot(struct snapshot *snapshot, const char **why);
void elffile_free(struct elffile *file);

/* `file`, if it has something to load. Otherwise it is freed, and *why says so. NULL passes. */
struct elffile *elffile_if_loadable(struct elffile *file, const char **why);

/* The first of its kind, or NULL. */
const GElf_Phdr *elffile_segment(const struct elffile *file, uint32_t type);
const GElf_Shdr *elffile_section(const struct elffile *file, const char *name);
const GElf_Shdr *elffile_section_of_type(const struct elffile *file, uint32_t type);

/* These cursors are empty if the bytes are not all there. `section` may be NULL. */
struct cursor elffile_range(struct elffile *file, uint64_t offset, uint64_t size);
struct cursor elffile_contents(struct elffile *file, const GElf_Shdr *section);

/* What is loaded at `address`: `size` bytes, or fewer if the segment ends first. */
struct cursor elffile_at(struct elffile *file, uint64_t address, uint64_t size);

/* Bytes of the file as an array for the gelf functions, which also take the NULL of a failure. */
Elf_Data *elffile_table(struct elffile *file, struct cursor bytes, Elf_Type type);

/* Calls `take` with the body of each note of that owner and type, until it returns false. */
void elffile_notes(struct elffile *file, const char *owner, uint32_t type,
		   bool (*take)(void *context, struct cursor body), void *context);

/* The body of the first such note; empty if there is none. */
struct cursor elffile_note(struct elffile *file, const char *owner, uint32_t type);

/* The string at `offset` in a table of them, or "". */
static inline const char *string_at(struct cursor table, uint64_t offset)
{
	const uint8_t *skipped;
	const char *text;

	return cursor_take(&table, offset, &skipped) && cursor_string(&table, &text) ? text : "";
}

/* The integer at `offset`, or 0. */
static inline uint64_t uint_at(struct cursor table, uint64_t offset, size_t size)
{
	const uint8_t *skipped;
	uint64_t value;

	return cursor_take(&table, offset, &skipped) && cursor_uint(&table, size, &value) ? value
											  : 0;
}

static inline int64_t sign_extended(uint64_t value, size_t size)
{
	unsigned spare = 64 - 8 * size;

	return (int64_t)(value << spare) >> spare;
}

#endif
