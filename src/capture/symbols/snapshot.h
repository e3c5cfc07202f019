/*
 * A private copy of a file, made one extent at a time as it is asked for. It holds no descriptor.
 * Bytes that were handed out never change or vanish, whatever happens to the file, and a NUL
 * follows the last of them.
 */
#ifndef STRATA_SYMBOLS_SNAPSHOT_H
#define STRATA_SYMBOLS_SNAPSHOT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct snapshot {
	uint8_t *bytes; /* Zero where nothing was asked for yet. */
	size_t size;
	uint8_t *source; /* The mapped file, which only the kernel may touch; or NULL. */
	bool *is_copied; /* For each extent. NULL if the snapshot is not of a file. */
	size_t copied_size;
	bool has_missed; /* Bytes were asked for while the file was closed. */
};

/* Both return false and set errno if they fail. A blank one is for the caller to fill. */
bool snapshot_of_file(struct snapshot *snapshot, int fd, size_t size);
bool snapshot_blank(struct snapshot *snapshot, size_t size);
void snapshot_free(struct snapshot *snapshot);

/* Lets go of the file. What was copied stays, and the rest can't be had until it is reopened. */
void snapshot_close(struct snapshot *snapshot);

/* `fd` must be of the same file, unchanged. False if it can't be mapped, or starts differently. */
bool snapshot_reopen(struct snapshot *snapshot, int fd);

/* NULL if the range is not all in the file, or no longer is. */
const uint8_t *snapshot_bytes(struct snapshot *snapshot, uint64_t offset, uint64_t size);

/* Copies a range out without keeping it. False as above. */
bool snapshot_peek(struct snapshot *snapshot, uint64_t offset, void *into, size_t size);

/* Whether the file still holds all that was copied from it. */
bool snapshot_is_current(const struct snapshot *snapshot);

#endif
