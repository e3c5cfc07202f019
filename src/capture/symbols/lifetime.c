/*
 * Owns images, from their making to their freeing. One that is neither held nor pinned is idle: it
 * has no file open, and keeps what was worked out for it in case the same file is mapped again, as
 * a compiler is all through a build. The idle ones are bounded in number and size, and the one that
 * has been idle longest is freed first.
 */
#include <assert.h>

#include "capture/symbols/debugfile.h"
#include "core/base/compat.h"

enum { IDLE_IMAGES_MAX = 128, IDLE_BYTES_MAX = 64 << 20 };

struct idle_image {
	struct image *image;
	size_t size;
};

struct memo {
	const struct image_memo *kind;
	max_align_t contents[];
};

struct guard debug_info_guard = { .part = "the reader of debug information" };

static VEC(struct idle_image) idle; /* Oldest first. */
static size_t idle_bytes;

struct image *image_new(struct elffile *file, const char *path)
{
	struct image *image = xcalloc(1, sizeof *image);

	image->file = file;
	image->path = xstrdup(path);
	image->name = basename(image->path);
	image->holds = 1;
	return image;
}

void *image_memo(struct image *image, const struct image_memo *kind)
{
	struct memo *memo = map_get(&image->memos, (uintptr_t)kind);

	if (!memo) {
		memo = xcalloc(1, sizeof *memo + kind->size);
		memo->kind = kind;
		map_put(&image->memos, (uintptr_t)kind, memo);
	}
	return memo->contents;
}

#define PART_FREE(image, part) ((image)->part ? part##_free((image)->part) : (void)0)

GUARDABLE static void image_free(struct image *image)
{
	locate_forget(image);
	MAP_FOR_EACH (entry, &image->memos) {
		struct memo *memo = entry->value;

		if (memo->kind->clear)
			memo->kind->clear(memo->contents);
		free(memo);
	}
	map_free(&image->memos);
	PART_FREE(image, debugfile);
	PART_FREE(image, describe);
	PART_FREE(image, dynamic);
	PART_FREE(image, ehframe);
	PART_FREE(image, functions);
	PART_FREE(image, gotable);
	PART_FREE(image, lookup);
	PART_FREE(image, rules);
	PART_FREE(image, source);
	PART_FREE(image, usdt);
	PART_FREE(image, variables);
	elffile_free(image->file);
	free(image->code.items);
	free(image->path);
	free(image);
	demangle_trim();
}

/* After a failure, a part may be half made. */
static void image_free_guarded(struct image *image)
{
	GUARDED(&debug_info_guard, image_free(image));
}

static bool is_unused(const struct image *image)
{
	return !image->holds && !image->pins;
}

static void idle_remove(const struct image *image)
{
	size_t kept = 0;

	VEC_FOR_EACH (each, &idle) {
		if (each->image == image)
			idle_bytes -= each->size;
		else
			idle.items[kept++] = *each;
	}
	idle.count = kept;
}

/* The newest stays however large it is, since it is the likeliest to be wanted again. */
static void idle_add(struct image *image)
{
	size_t size = image->file->snapshot.copied_size + debugfile_copied_size(image);

	VEC_PUSH(&idle, (struct idle_image){ image, size });
	idle_bytes += size;
	while (idle.count > IDLE_IMAGES_MAX || (idle_bytes > IDLE_BYTES_MAX && idle.count > 1)) {
		struct image *oldest = idle.items[0].image;

		idle_remove(oldest);
		image_free_guarded(oldest);
	}
}

void image_hold(struct image *image)
{
	if (!image)
		return;
	if (is_unused(image))
		idle_remove(image);
	image->holds++;
}

void image_release(struct image *image)
{
	if (!image)
		return;
	assert(image->holds);
	if (--image->holds == 0)
		snapshot_close(&image->file->snapshot);
	if (is_unused(image))
		idle_add(image);
}

void image_pin(struct image *image)
{
	if (!image)
		return;
	assert(!is_unused(image));
	image->pins++;
}

void image_unpin(struct image *image)
{
	if (!image)
		return;
	assert(image->pins);
	image->pins--;
	if (is_unused(image))
		idle_add(image);
}
