/*
 * Saved files. An input is a byte that picks the view, and then a whole file, or else the contents
 * of blocks with BLOCK between them. Those are framed here, so that no checksum stands in the way.
 */
#include "core/base/alloc.h"
#include "core/base/buf.h"
#include "fuzz.h"
#include "showing.h"

enum { RAW_BLOCK_MAX = 128 << 10, FRAME_HEAD_SIZE = 12 };

static const char file_head[20] = "\x53\x2a\x4d\x18\x0c\0\0\0strata\r\n\1\0\0\0";
static const char block_marker[8] = "\x54\x2a\x4d\x18\x04\0\0\0";
static const char separator[5] = "BLOCK";

/* A zstd frame that states its size and has one block, which is not compressed. */
static void block_add(struct buf *file, const uint8_t *bytes, uint32_t size)
{
	buf_add(file, block_marker, sizeof block_marker);
	buf_add(file, &(uint32_t){ FRAME_HEAD_SIZE + size }, 4);
	buf_text(file, "\x28\xb5\x2f\xfd\xa0");
	buf_add(file, &size, 4);
	buf_add(file, &(uint32_t){ size << 3 | 1 }, 3);
	buf_add(file, bytes, size);
}

static struct cursor file_of(struct cursor blocks)
{
	struct buf file = { 0 };
	const uint8_t *bytes;

	buf_add(&file, file_head, sizeof file_head);
	do {
		const uint8_t *end = memmem(blocks.next, blocks.left, separator, sizeof separator);
		size_t size = end ? (size_t)(end - blocks.next) : blocks.left;

		block_add(&file, blocks.next, MIN(size, RAW_BLOCK_MAX));
		cursor_take(&blocks, size, &bytes);
	} while (cursor_take(&blocks, sizeof separator, &bytes));
	return (struct cursor){ (const uint8_t *)file.bytes, file.size };
}

void fuzz_saved(struct cursor input)
{
	const char *view = showing_view(fuzz_take(&input, 1));
	bool is_file = input.left > 4 && memcmp(input.next, file_head, 4) == 0;

	showing_load(is_file ? input : file_of(input), view);
}
