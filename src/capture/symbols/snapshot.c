/*
 * A mapping keeps hold of the file in place of a descriptor. Touching it would raise SIGBUS once
 * the file is truncated, so the kernel does the copying, and answers with an error instead.
 */
#include "capture/symbols/snapshot.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/uio.h>
#include <unistd.h>

#include "core/base/alloc.h"

enum { EXTENT = 16384, MOST_EXTENTS_AT_ONCE = 4096 };

bool snapshot_blank(struct snapshot *snapshot, size_t size)
{
	void *bytes = mmap(NULL, size + 1, PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

	if (bytes == MAP_FAILED)
		return false;
	*snapshot = (struct snapshot){ .bytes = bytes, .size = size, .copied_size = size };
	return true;
}

bool snapshot_of_file(struct snapshot *snapshot, int fd, size_t size)
{
	void *source = mmap(NULL, size, PROT_READ, MAP_PRIVATE, fd, 0);

	if (source == MAP_FAILED)
		return false;
	if (!snapshot_blank(snapshot, size)) {
		munmap(source, size);
		return false;
	}
	snapshot->source = source;
	snapshot->copied_size = 0;
	snapshot->is_copied = xcalloc(size / EXTENT + 1, sizeof(bool));
	return true;
}

void snapshot_close(struct snapshot *snapshot)
{
	if (snapshot->source)
		munmap(snapshot->source, snapshot->size);
	snapshot->source = NULL;
}

void snapshot_free(struct snapshot *snapshot)
{
	snapshot_close(snapshot);
	munmap(snapshot->bytes, snapshot->size + 1);
	free(snapshot->is_copied);
}

static bool copy_safely(void *into, void *from, size_t size)
{
	struct iovec local = { into, size }, remote = { from, size };
	ssize_t got = process_vm_readv(getpid(), &local, 1, &remote, 1, 0);

	/* Some sandboxes refuse that call. */
	if (got < 0 && errno != EFAULT) {
		int fd = open("/proc/self/mem", O_RDONLY | O_CLOEXEC);

		if (fd < 0)
			return false;
		got = pread(fd, into, size, (off_t)(uintptr_t)from);
		close(fd);
	}
	return got == (ssize_t)size;
}

bool snapshot_peek(struct snapshot *snapshot, uint64_t offset, void *into, size_t size)
{
	if (offset > snapshot->size || size > snapshot->size - offset)
		return false;
	if (snapshot->source)
		return copy_safely(into, snapshot->source + offset, size);
	if (!snapshot_bytes(snapshot, offset, size))
		return false;
	memcpy(into, snapshot->bytes + offset, size);
	return true;
}

const uint8_t *snapshot_bytes(struct snapshot *snapshot, uint64_t offset, uint64_t size)
{
	if (offset > snapshot->size || size > snapshot->size - offset)
		return NULL;

	size_t end = snapshot->is_copied ? (offset + size + EXTENT - 1) / EXTENT : 0;

	for (size_t first = offset / EXTENT; first < end; first++) {
		size_t count = 0, at = first * EXTENT;

		while (first + count < end && count < MOST_EXTENTS_AT_ONCE &&
		       !snapshot->is_copied[first + count])
			count++;
		if (count && !snapshot->source) {
			snapshot->has_missed = true;
			return NULL;
		}
		if (count && !copy_safely(snapshot->bytes + at, snapshot->source + at,
					  MIN(count * EXTENT, snapshot->size - at)))
			return NULL;
		memset(snapshot->is_copied + first, true, count);
		snapshot->copied_size += count * EXTENT;
	}
	return snapshot->bytes + offset;
}

static bool extent_is_current(const struct snapshot *snapshot, size_t at)
{
	size_t size = MIN(EXTENT, snapshot->size - at);
	uint8_t now[EXTENT];

	return !snapshot->is_copied[at / EXTENT] ||
	       (copy_safely(now, snapshot->source + at, size) &&
		memcmp(now, snapshot->bytes + at, size) == 0);
}

bool snapshot_is_current(const struct snapshot *snapshot)
{
	for (size_t at = 0; snapshot->source && at < snapshot->size; at += EXTENT)
		if (!extent_is_current(snapshot, at))
			return false;
	return true;
}

/* The first extent has the build id, which tells files apart where all have one fixed time. */
bool snapshot_reopen(struct snapshot *snapshot, int fd)
{
	void *source = mmap(NULL, snapshot->size, PROT_READ, MAP_PRIVATE, fd, 0);

	if (source == MAP_FAILED)
		return false;
	snapshot->source = source;
	if (!extent_is_current(snapshot, 0))
		snapshot_close(snapshot);
	return snapshot->source;
}
