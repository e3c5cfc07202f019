/*
 * A call's paths and descriptors are whatever its description says they are, so this is a sink. A
 * relative path starts at the dirfd before it, or else at the working folder. Only captured data is
 * consulted, never the file system, so a loaded run is narrowed as the live one would be.
 */
#include "show/filter/files.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <unistd.h>

#include "core/base/path.h"
#include "core/base/text.h"
#include "core/desc/signature.h"
#include "core/desc/syscalls.h"
#include "core/event/attributes.h"
#include "show/decode/call.h"

#define NO_FOLDER INT64_MIN

struct search {
	struct sink sink;
	const struct files *files;
	struct captured *captured;
	int64_t folder;         /* Where a path would start if it came next, */
	int64_t default_folder; /* and where if no dirfd came before it. */
	bool is_at_link_text;   /* The next value is only the text of a new symbolic link. */
	bool found;
};

/* Resolves as much of `path` as exists, and appends the rest as it is. */
static void path_resolve(struct buf *whole, const char *path)
{
	for (size_t length = strlen(path); length > 0; length--) {
		if (path[length] && path[length] != '/')
			continue;

		char *start = xstrndup(path, length), *real = realpath(start, NULL);

		free(start);
		if (real) {
			path_append(whole, real, strlen(real));
			free(real);
			path += length;
			break;
		}
	}
	path_append(whole, path, strlen(path));
}

static void pattern_add(struct files *files, struct path_pattern pattern, const char *text)
{
	VEC_FOR_EACH (known, &files->patterns)
		if (strcmp(known->text, text) == 0 && known->is_tree == pattern.is_tree)
			return;
	pattern.text = xstrdup(text);
	VEC_PUSH(&files->patterns, pattern);
}

const char *files_add_path(struct files *files, const char *path)
{
	static struct buf whole;
	size_t length = strlen(path);
	struct path_pattern pattern = { NULL, strpbrk(path, "*?[") != NULL,
					path[length - 1] == '/' };
	char *folder = path[0] == '/' ? NULL : getcwd(NULL, 0);
	char *given = xstrndup(path, length > 1 && pattern.is_tree ? length - 1 : length);
	char *absolute = folder ? xasprintf("%s/%s", folder, given) : xstrdup(given);

	files->is_active = true;
	pattern_add(files, pattern, given);
	whole.size = 0;
	path_append(&whole, absolute, strlen(absolute));
	pattern_add(files, pattern, path_finish(&whole));
	whole.size = 0;
	path_resolve(&whole, absolute);
	pattern_add(files, pattern, path_finish(&whole));

	bool is_same = strcmp(given, path_finish(&whole)) == 0;

	free(folder);
	free(given);
	free(absolute);
	return is_same ? NULL : path_finish(&whole);
}

static bool pattern_matches(const struct path_pattern *pattern, const char *path)
{
	size_t length = strlen(pattern->text);

	if (strncmp(pattern->text, path, length) == 0 &&
	    (!path[length] ||
	     (pattern->is_tree && (path[length] == '/' || path[length - 1] == '/'))))
		return true;
	return pattern->is_glob &&
	       fnmatch(pattern->text, path, pattern->is_tree ? FNM_LEADING_DIR : 0) == 0;
}

static void search_try(struct search *search, const char *path)
{
	VEC_FOR_EACH (pattern, &search->files->patterns)
		search->found |= pattern_matches(pattern, path);
}

/* Replaces `path` with a descriptor's. False if it has none. */
static bool descriptor_path(struct search *search, int64_t fd, struct buf *path)
{
	struct view link = fd_path_attribute(search->captured, AT_ENTRY, fd);

	path->size = 0;
	buf_add(path, link.bytes, link.size);
	return !link.error;
}

static void search_descriptor(struct search *search, int64_t fd)
{
	static struct buf path;

	search->found |= fdset_has(&search->files->fds, (int)fd);
	if (fd >= 0 && search->files->patterns.count && descriptor_path(search, fd, &path))
		search_try(search, buf_string(&path));
}

static void search_path(struct search *search, const char *name, size_t size)
{
	static struct buf path;

	path.size = 0;
	buf_add(&path, name, size);
	search_try(search, buf_string(&path));
	path.size = 0;
	if (*name != '/' &&
	    (search->folder == NO_FOLDER || !descriptor_path(search, search->folder, &path)))
		return;
	if (path.size == 1)
		path.size = 0; /* The root. */
	path_append(&path, name, size);
	search_try(search, path_finish(&path));
}

static void search_value(struct sink *self, const struct value *value)
{
	struct search *search = (struct search *)self;
	bool is_dirfd = value->kind == VALUE_NUMBER && value->format == NUMBER_DIRFD;

	if (search->is_at_link_text)
		search->is_at_link_text = false;
	else if (is_dirfd || (value->kind == VALUE_NUMBER && value->format == NUMBER_FD))
		search_descriptor(search, (int64_t)value->number);
	else if (value->kind == VALUE_DATA && value->format == DATA_PATH && value->size &&
		 search->files->patterns.count)
		search_path(search, (const char *)value->bytes, value->size);
	search->folder = is_dirfd ? (int64_t)value->number : search->default_folder;
}

bool files_concern(const struct files *files, struct call *call)
{
	/* Every element of an array, and no data. */
	static const struct style style = { .verbose = true };
	struct search search = { .sink = no_sink, .files = files, .captured = &call->captured };
	const char *name = syscall_name(call->abi, call->number);
	struct decoding decoding;

	search.sink.value = search_value;
	search.is_at_link_text = name && starts_with(name, "symlink");
	decoding_start(&decoding, &style, call, AT_ENTRY, &search.sink);
	if (!decoding.walk.signature)
		return false;
	search.folder = search.default_folder =
		signature_has_bare_path(decoding.walk.tables, decoding.walk.signature) ? AT_FDCWD
										       : NO_FOLDER;
	decoding_send_arguments(&decoding, ARGUMENTS_ALL);
	return search.found;
}
