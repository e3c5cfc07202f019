/*
 * The container of a saved run: a header, then blocks that are compressed and checked each alone.
 */
#ifndef STRATA_FILE_BLOCKS_H
#define STRATA_FILE_BLOCKS_H

#include <zstd.h>

#include "core/base/cursor.h"
#include "core/base/writer.h"

struct block_writer {
	struct writer writer;
	ZSTD_CCtx *zstd;
};

void block_writer_start(struct block_writer *writer);

/* Empties `block`. */
void block_write(struct block_writer *writer, struct buf *block);
void block_writer_close(struct block_writer *writer);

struct block_reader {
	int fd;
	const char *name;
	/* Runs before each read, which on a pipe may wait. */
	void (*before_read)(struct block_reader *self);
	struct buf input, block;
	size_t used;     /* Of `input`. */
	uint64_t total;  /* How much has been read. */
	uint64_t wasted; /* How much has been unpacked only to fail its check, at most. */
	bool at_end;
	bool lacks_header; /* It is damaged, which has been said. */
	ZSTD_DCtx *zstd;
};

/* Fails with a message unless the input is a saved run, of a version that is known. */
void block_reader_start(struct block_reader *reader);

/* The next whole block, good until the next call. Damage is passed over. False at the end. */
bool block_read(struct block_reader *reader, struct cursor *block);
void block_reader_close(struct block_reader *reader);

#endif
