/*
 * No traced process has a debug file open, so strata does not keep one open either: it copies the
 * symbols and closes the file, and opens it once more if DWARF is wanted.
 */
#include "capture/symbols/debugfile.h"

#include <errno.h>
#include <lzma.h>
#include <stdlib.h>

#include "capture/symbols/symtab.h"
#include "capture/symbols/zstd_sections.h"
#include "core/base/buf.h"
#include "core/base/compat.h"
#include "core/base/diag.h"
#include "core/base/proc_id.h"
#include "core/base/text.h"

#define DEBUG_FOLDER "/usr/lib/debug"

enum { XZ_STEP = 1 << 16, XZ_MOST_BYTES = 1 << 28 };

struct debugfile {
	struct elffile *file;
	char *path; /* NULL for MiniDebugInfo. */
	bool has_sought_file, has_sought_dwarf;
	struct elffile *dwarf_file; /* The same as `file`, opened again. */
	Dwarf *dwarf;
	struct elffile *shared_file; /* What dwz moved out of several debug files. */
	Dwarf *shared_dwarf;
	struct elffile *unpacked, *shared_unpacked; /* What libdw reads, if zstd was used. */
	char *mismatch; /* The last file that was found under the right name, but is another. */
};

/* What proves that a file is the one sought: a build id, or else a checksum. */
struct proof {
	struct cursor build_id;
	uint32_t crc;
};

static bool is_proven(struct elffile *file, const struct proof *proof)
{
	struct cursor id = elffile_note(file, "GNU", NT_GNU_BUILD_ID);

	if (proof->build_id.left && id.left)
		return id.left == proof->build_id.left &&
		       !memcmp(id.next, proof->build_id.next, id.left);

	struct cursor whole = elffile_range(file, 0, file->snapshot.size);

	return whole.left && lzma_crc32(whole.next, whole.left, 0) == proof->crc;
}

/* Looks under the process's root and then ours. */
static struct elffile *open_proven(const struct image *image, const char *path,
				   const struct proof *proof)
{
	char *rooted = xasprintf("/proc/%d/root%s", proc_id_of(image->pid), path);
	const char *paths[] = { rooted, path }, *why;
	struct elffile *file = NULL;
	struct stat status;

	for (size_t i = !image->pid; i < ARRAY_LENGTH(paths) && !file; i++) {
		file = elffile_open(paths[i], &status, &why);
		if (file && !is_proven(file, proof)) {
			free(image->debugfile->mismatch);
			image->debugfile->mismatch = xstrdup(path);
			elffile_free(file);
			file = NULL;
		}
	}
	free(rooted);
	return file;
}

static char *path_by_build_id(struct cursor id)
{
	struct buf path = { 0 };

	buf_text(&path, DEBUG_FOLDER "/.build-id/");
	for (size_t i = 0; i < id.left; i++)
		buf_printf(&path, "%02x%s", id.next[i], i ? "" : "/");
	buf_text(&path, ".debug");
	buf_char(&path, '\0');
	return path.bytes;
}

/* Takes over `path`. */
static void try_path(struct image *image, char *path, const struct proof *proof)
{
	struct debugfile *debug = image->debugfile;

	if (!debug->file && strcmp(path, image->path) != 0 &&
	    (debug->file = open_proven(image, path, proof)))
		debug->path = path;
	else
		free(path);
}

static int folder_length(const char *path)
{
	return (int)(basename(path) - path);
}

static struct cursor debug_link(struct elffile *file)
{
	return elffile_contents(file, elffile_section(file, ".gnu_debuglink"));
}

static struct proof proof_for(struct elffile *file)
{
	struct cursor link = debug_link(file);

	return (struct proof){ elffile_note(file, "GNU", NT_GNU_BUILD_ID),
			       uint_at(link, (strlen(string_at(link, 0)) + 4) & ~3UL, 4) };
}

static void explain_unread(const struct image *image, const char *why)
{
	diag_warn("the debug information of %s can't be read, so it shows no types or lines: %s",
		  image->name, why);
}

/* Says why the file that should be at `path` was not taken. */
static void explain_absent(const struct image *image, const char *path)
{
	const char *mismatch = image->debugfile->mismatch;
	char *why =
		xasprintf("%s %s; install the one from the same build", mismatch ? mismatch : path,
			  mismatch ? "is from another build" : "is missing");

	explain_unread(image, why);
	free(why);
}

static void seek_on_disk(struct image *image)
{
	const char *name = string_at(debug_link(image->file), 0), *path = image->path;
	struct proof proof = proof_for(image->file);
	int folder = folder_length(path);

	if (proof.build_id.left)
		try_path(image, path_by_build_id(proof.build_id), &proof);
	if (!*name || strchr(name, '/'))
		return;
	try_path(image, xasprintf("%.*s%s", folder, path, name), &proof);
	try_path(image, xasprintf("%.*s.debug/%s", folder, path, name), &proof);
	try_path(image, xasprintf(DEBUG_FOLDER "%.*s%s", folder, path, name), &proof);
}

static bool unpack_xz(struct cursor packed, struct buf *plain)
{
	lzma_stream stream = { .next_in = packed.next, .avail_in = packed.left };
	lzma_ret result = lzma_stream_decoder(&stream, XZ_MOST_BYTES, 0);

	while (result == LZMA_OK && plain->size < XZ_MOST_BYTES) {
		stream.next_out = (uint8_t *)buf_room(plain, XZ_STEP);
		stream.avail_out = XZ_STEP;
		result = lzma_code(&stream, LZMA_FINISH);
		plain->size += XZ_STEP - stream.avail_out;
	}
	lzma_end(&stream);
	return result == LZMA_STREAM_END && plain->size;
}

static struct elffile *unpack_mini(struct elffile *file)
{
	struct cursor packed = elffile_contents(file, elffile_section(file, ".gnu_debugdata"));
	struct elffile *mini = NULL;
	struct buf plain = { 0 };
	struct snapshot snapshot;
	const char *why;

	if (packed.left && unpack_xz(packed, &plain) && snapshot_blank(&snapshot, plain.size)) {
		memcpy(snapshot.bytes, plain.bytes, plain.size);
		mini = elffile_of_snapshot(&snapshot, &why);
	}
	buf_free(&plain);
	return mini;
}

static struct debugfile *state_of(struct image *image)
{
	if (!image->debugfile)
		image->debugfile = xcalloc(1, sizeof *image->debugfile);
	return image->debugfile;
}

static void file_close(struct elffile *file)
{
	if (file)
		snapshot_close(&file->snapshot);
}

GUARDABLE static struct elffile *file_seek(struct image *image)
{
	struct debugfile *debug = state_of(image);

	if (debug->has_sought_file)
		return debug->file;
	debug->has_sought_file = true;
	seek_on_disk(image);
	/* Most programs name a debug file that is not installed, which is no fault. */
	if (!debug->file && debug->mismatch)
		explain_absent(image, debug->mismatch);
	if (!debug->file)
		debug->file = unpack_mini(image->file);
	symtab_of_file(debug->file);
	file_close(debug->file);
	return debug->file;
}

struct elffile *debugfile_of(struct image *image)
{
	struct elffile *volatile file = NULL;

	GUARDED(&debug_info_guard, file = file_seek(image));
	return file;
}

static Dwarf *begin_dwarf(struct elffile *file, struct elffile **unpacked)
{
	bool has_some = false;

	if (!file)
		return NULL;
	VEC_FOR_EACH (section, &file->sections)
		if (starts_with(section->name, ".debug_") || starts_with(section->name, ".zdebug_"))
			has_some |= elffile_contents(file, &section->header).left > 0;
	if (zstd_sections_exist(file))
		file = *unpacked = zstd_sections_unpack(file);
	if (!has_some || !file)
		return NULL;
	errno = 0;

	Dwarf *dwarf = dwarf_begin_elf(file->elf, DWARF_C_READ, NULL);

	if (!dwarf && errno == ENOMEM)
		alloc_fail();
	/* libdw's own handler exits. */
	if (dwarf)
		dwarf_new_oom_handler(dwarf, alloc_fail);
	return dwarf;
}

/* Left to itself, libdw would look only under our own root, and would keep a descriptor. */
static bool attach_shared(struct image *image, struct elffile *file, const char *path)
{
	struct debugfile *debug = image->debugfile;
	struct cursor link = elffile_contents(file, elffile_section(file, ".gnu_debugaltlink"));
	const char *name;

	if (!cursor_string(&link, &name) || !link.left)
		return true;
	free(debug->mismatch);
	debug->mismatch = NULL;

	const struct proof proof = { .build_id = link };
	char *paths[] = { xasprintf("%.*s%s", *name == '/' ? 0 : folder_length(path), path, name),
			  path_by_build_id(link) };

	for (size_t i = 0; i < ARRAY_LENGTH(paths); i++) {
		if (!debug->shared_file)
			debug->shared_file = open_proven(image, paths[i], &proof);
		free(paths[i]);
	}
	debug->shared_dwarf = begin_dwarf(debug->shared_file, &debug->shared_unpacked);
	file_close(debug->shared_file);
	if (debug->shared_dwarf)
		dwarf_setalt(debug->dwarf, debug->shared_dwarf);
	else if (debug->shared_file)
		explain_unread(image, "its dwz file is damaged; install that again");
	else
		explain_absent(image, name);
	return debug->shared_dwarf;
}

static bool has_units(const struct elffile *file)
{
	return elffile_section(file, ".debug_info") || elffile_section(file, ".zdebug_info");
}

/* Entries that refer to a file that is not there would pass for nameless, or for void. */
static bool complete_dwarf(struct image *image, struct elffile *file, const char *path)
{
	Dwarf *dwarf = image->debugfile->dwarf;
	Dwarf_CU *first;

	if (has_units(file) && dwarf_get_units(dwarf, NULL, &first, NULL, NULL, NULL, NULL) != 0) {
		explain_unread(image,
			       "it is damaged, or compressed in an unknown way; build it again");
		return false;
	}
	/* libdw looks up such references in the wrong file. */
	if (elffile_section(file, ".debug_sup")) {
		explain_unread(
			image,
			"it refers to another file by .debug_sup; run dwz without --dwarf-5");
		return false;
	}
	return dwarf && attach_shared(image, file, path);
}

Dwarf *debugfile_dwarf(struct image *image)
{
	struct debugfile *debug = state_of(image);

	if (debug->has_sought_dwarf)
		return debug->dwarf;
	debug->has_sought_dwarf = true;

	bool is_apart = !has_units(image->file) && debugfile_of(image) && debug->path;

	if (is_apart) {
		struct proof proof = proof_for(image->file);

		debug->dwarf_file = open_proven(image, debug->path, &proof);
	}

	struct elffile *file = is_apart ? debug->dwarf_file : image->file;

	debug->dwarf = begin_dwarf(file, &debug->unpacked);
	if (file && !file->snapshot.has_missed &&
	    !complete_dwarf(image, file, is_apart ? debug->path : image->path)) {
		dwarf_end(debug->dwarf);
		debug->dwarf = NULL;
	}
	file_close(debug->dwarf_file);
	return debug->dwarf;
}

static size_t copied_size(const struct elffile *file)
{
	return file ? file->snapshot.copied_size : 0;
}

size_t debugfile_copied_size(const struct image *image)
{
	const struct debugfile *debug = image->debugfile;

	return debug ? copied_size(debug->file) + copied_size(debug->dwarf_file) +
			       copied_size(debug->shared_file) + copied_size(debug->unpacked) +
			       copied_size(debug->shared_unpacked)
		     : 0;
}

void debugfile_free(struct debugfile *debugfile)
{
	dwarf_end(debugfile->dwarf);
	dwarf_end(debugfile->shared_dwarf);
	elffile_free(debugfile->file);
	elffile_free(debugfile->dwarf_file);
	elffile_free(debugfile->shared_file);
	elffile_free(debugfile->unpacked);
	elffile_free(debugfile->shared_unpacked);
	free(debugfile->mismatch);
	free(debugfile->path);
	free(debugfile);
}
