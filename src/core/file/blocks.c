/*
 * The header and each block's length are zstd's skippable frames, so that `zstd -t` can check a
 * file. After damage the reader looks for the next block's marker, byte by byte.
 */
#include "core/file/blocks.h"

#include <errno.h>
#include <poll.h>
#include <unistd.h>

#include "core/base/alloc.h"
#include "core/base/diag.h"
#include "core/file/format.h"

enum { COMPRESSION_LEVEL = 1 };
enum { READ_SIZE = 128 << 10, WORD_SIZE = 4 };

/* Forged frames can overlap, so that each few bytes of a file claim a whole block's work. */
enum { WASTE_ALLOWED = 256 << 20, WASTE_PER_BYTE = 64 };

static const char file_marker[] = { 0x53, 0x2a, 0x4d, 0x18, 12,  0,   0,    0,
				    's',  't',  'r',  'a',  't', 'a', '\r', '\n' };
static const char block_marker[] = { 0x54, 0x2a, 0x4d, 0x18, 4, 0, 0, 0 };

enum { BLOCK_HEAD_SIZE = sizeof block_marker + WORD_SIZE };
enum { HEADER_SIZE = sizeof file_marker + WORD_SIZE, HEADER_SEARCH_MAX = 1 << 20 };

void block_writer_start(struct block_writer *writer)
{
	writer->zstd = ZSTD_createCCtx();
	if (!writer->zstd)
		alloc_fail();
	ZSTD_CCtx_setParameter(writer->zstd, ZSTD_c_checksumFlag, 1);
	ZSTD_CCtx_setParameter(writer->zstd, ZSTD_c_compressionLevel, COMPRESSION_LEVEL);
	buf_add(&writer->writer.buf, file_marker, sizeof file_marker);
	buf_add(&writer->writer.buf, &(uint32_t){ FORMAT_VERSION }, WORD_SIZE);
}

void block_write(struct block_writer *writer, struct buf *block)
{
	struct buf *out = &writer->writer.buf;
	size_t room = ZSTD_compressBound(block->size);
	char *frame = buf_room(out, BLOCK_HEAD_SIZE + room) + BLOCK_HEAD_SIZE;
	size_t size = ZSTD_compress2(writer->zstd, frame, room, block->bytes, block->size);

	block->size = 0;
	if (ZSTD_isError(size)) /* The room is always enough, so nothing else can be the cause. */
		alloc_fail();
	buf_add(out, block_marker, sizeof block_marker);
	buf_add(out, &(uint32_t){ size }, WORD_SIZE);
	out->size += size;
	writer_flush(&writer->writer);
}

void block_writer_close(struct block_writer *writer)
{
	ZSTD_freeCCtx(writer->zstd);
	writer_close(&writer->writer);
}

static void input_read(struct block_reader *reader)
{
	struct buf *input = &reader->input;

	if (reader->used) {
		input->size -= reader->used;
		memmove(input->bytes, input->bytes + reader->used, input->size);
		reader->used = 0;
	}
	reader->before_read(reader);

	ssize_t count = read(reader->fd, buf_room(input, READ_SIZE), READ_SIZE);

	if (count > 0) {
		input->size += count;
		reader->total += count;
	} else if (count == 0) {
		reader->at_end = true;
	} else if (errno == EAGAIN) {
		poll(&(struct pollfd){ .fd = reader->fd, .events = POLLIN }, 1, -1);
	} else if (errno != EINTR) {
		diag_warn("cannot read %s: %s; name a readable file that --save wrote",
			  reader->name, strerror(errno));
		reader->at_end = true;
	}
}

/* The input that has not been used: at least `size` bytes, unless it ends first. */
static struct cursor input_peek(struct block_reader *reader, size_t size)
{
	while (reader->input.size - reader->used < size && !reader->at_end)
		input_read(reader);
	return (struct cursor){ (const uint8_t *)reader->input.bytes + reader->used,
				reader->input.size - reader->used };
}

static bool take_marked_word(struct cursor *in, const char *marker, size_t size, uint64_t *word)
{
	const uint8_t *bytes;

	return cursor_take(in, size, &bytes) && memcmp(bytes, marker, size) == 0 &&
	       cursor_uint(in, WORD_SIZE, word);
}

/* What does not start as a saved run still is one, if a block's marker comes soon. */
static void header_do_without(struct block_reader *reader)
{
	struct cursor in = input_peek(reader, HEADER_SIZE + sizeof block_marker);

	if (in.left && in.left < HEADER_SIZE &&
	    !memcmp(in.next, file_marker, MIN(in.left, sizeof file_marker)))
		return;
	while (!memmem(in.next, in.left, block_marker, sizeof block_marker)) {
		if (reader->at_end || in.left > HEADER_SEARCH_MAX)
			diag_fail("%s is not a saved run; name a file that --save wrote",
				  reader->name);
		in = input_peek(reader, in.left + 1);
	}
	diag_warn("%s has a damaged header, and is read as version %d; if it is a copy, copy it "
		  "again",
		  reader->name, FORMAT_VERSION);
	reader->lacks_header = true;
}

void block_reader_start(struct block_reader *reader)
{
	struct cursor in = input_peek(reader, HEADER_SIZE);
	uint64_t version;

	if (!take_marked_word(&in, file_marker, sizeof file_marker, &version))
		header_do_without(reader);
	else if (version >= FORMAT_VERSION_OLDEST && version <= FORMAT_VERSION)
		reader->used = HEADER_SIZE;
	else
		diag_fail("%s has format version %ju, and this strata reads versions up to %d; "
			  "load it with "
			  "the strata that saved it",
			  reader->name, (uintmax_t)version, FORMAT_VERSION);
	reader->zstd = ZSTD_createDCtx();
	if (!reader->zstd)
		alloc_fail();
}

/* Decompresses the frame of `size` bytes that follows the block's head. */
static bool block_unpack(struct block_reader *reader, size_t size)
{
	if (size > ZSTD_COMPRESSBOUND(BLOCK_SIZE_MAX))
		return false;

	struct cursor in = input_peek(reader, BLOCK_HEAD_SIZE + size);
	const uint8_t *head, *frame;

	if (!cursor_take(&in, BLOCK_HEAD_SIZE, &head) || !cursor_take(&in, size, &frame))
		return false;

	unsigned long long whole = ZSTD_getFrameContentSize(frame, size);

	reader->block.size = 0;
	if (whole > BLOCK_SIZE_MAX)
		return false;
	if (ZSTD_decompressDCtx(reader->zstd, buf_room(&reader->block, whole), whole, frame,
				size) != whole) {
		reader->wasted += whole + size;
		return false;
	}
	reader->block.size = whole;
	return true;
}

bool block_read(struct block_reader *reader, struct cursor *block)
{
	for (;; reader->used++) {
		struct cursor in = input_peek(reader, BLOCK_HEAD_SIZE);
		uint64_t size;

		if (in.left < BLOCK_HEAD_SIZE ||
		    reader->wasted > WASTE_ALLOWED + WASTE_PER_BYTE * reader->total)
			return false;
		if (take_marked_word(&in, block_marker, sizeof block_marker, &size) &&
		    block_unpack(reader, size)) {
			reader->used += BLOCK_HEAD_SIZE + size;
			*block = (struct cursor){ (const uint8_t *)reader->block.bytes,
						  reader->block.size };
			return true;
		}
	}
}

void block_reader_close(struct block_reader *reader)
{
	ZSTD_freeDCtx(reader->zstd);
	buf_free(&reader->input);
	buf_free(&reader->block);
}
