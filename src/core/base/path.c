#include "core/base/path.h"

#include <stdbool.h>

static void components_append(struct buf *whole, const char *path, size_t size, bool has_no_links)
{
	bool can_go_up = true;

	for (const char *end = path + size, *next; path < end; path = next + (next < end)) {
		next = memchr(path, '/', end - path);
		next = next ? next : end;

		size_t length = next - path;

		if (can_go_up && length == 2 && memcmp(path, "..", 2) == 0) {
			while (whole->size && whole->bytes[--whole->size] != '/')
				continue;
		} else if (length > 1 || (length && *path != '.')) {
			buf_char(whole, '/');
			buf_add(whole, path, length);
			can_go_up = has_no_links;
		}
	}
}

void path_append(struct buf *whole, const char *path, size_t size)
{
	components_append(whole, path, size, true);
}

void path_append_unresolved(struct buf *whole, const char *path)
{
	components_append(whole, path, strlen(path), false);
}

const char *path_finish(struct buf *whole)
{
	return whole->size ? buf_string(whole) : "/";
}

size_t path_link_length(const char *link, size_t size)
{
	static const char mark[] = " (deleted)";
	size_t mark_size = sizeof mark - 1;

	if (size > mark_size && memcmp(link + size - mark_size, mark, mark_size) == 0)
		return size - mark_size;
	return size;
}
