#include "show/report/files/searches.h"

#include <fnmatch.h>
#include <stdbool.h>
#include <stdlib.h>

#include "core/base/path.h"
#include "core/base/text.h"

/* How many other names a thread may look up amid a search, as ld.so does with its cache. */
enum { PATIENCE = 4 };

struct open_search {
	struct search search;
	char *key;
	const char *latest;
	unsigned idle;
};

struct trail {
	struct open_search open[PATIENCE + 1];
	size_t count;
};

/* The forms in which Python seeks a module, a linker a library, and a compiler a header. */
static const struct {
	const char *pattern, *stands_for;
} endings[] = {
	{ ".cpython-*.so", ".py" }, { ".cpython-*.pyc", ".py" }, { ".abi3.so", ".py" },
	{ ".pyc", ".py" },          { ".h.gch", ".h" },
};

/* The start of the component that ends at `end`. */
static const char *component_before(const char *path, const char *end)
{
	while (end > path && end[-1] != '/')
		end--;
	return end;
}

/* What all the paths of one search have in common. The caller frees it. */
static char *key_of(const char *path)
{
	const char *name = path_name(path), *ending = strchrnul(name, '.');
	int stem = (int)(ending - name);
	bool is_library = starts_with(name, "lib");

	for (size_t i = 0; i < ARRAY_LENGTH(endings); i++)
		if (fnmatch(endings[i].pattern, ending, 0) == 0)
			ending = endings[i].stands_for;
	if (strcmp(ending, is_library ? ".a" : ".so") == 0)
		ending = is_library ? ".so" : ".py";
	if (!starts_with(name, "__init__.") || name == path)
		return xasprintf("%.*s%s", stem, name, ending);

	const char *end = name - 1, *package = component_before(path, end);

	if (package > path && starts_with(package, "__pycache__/")) {
		end = package - 1;
		package = component_before(path, end);
	}
	return xasprintf("%.*s%s", (int)(end - package), package, ending);
}

/* The whole components that end both paths, as a part of the first. */
static const char *common_end(const char *path, const char *other)
{
	const char *at = path + strlen(path), *other_at = other + strlen(other);

	while (at > path && other_at > other && at[-1] == other_at[-1])
		at--, other_at--;
	if (at == path && (other_at == other || other_at[-1] == '/'))
		return path;
	at = strchrnul(at, '/');
	return at + (*at == '/');
}

static void search_try(struct search *search, const char *path)
{
	if (map_get(&search->tried_set, (uintptr_t)path))
		return;
	map_put(&search->tried_set, (uintptr_t)path, search);
	VEC_PUSH(&search->tried, path);
}

static struct search *search_for(struct searches *searches, const char *sought, const char *found)
{
	struct buf pair = { 0 };

	buf_printf(&pair, "%s%c%s", sought, '\0', found ? found : "");

	uint32_t number = intern_add(&searches->pairs, pair.bytes, pair.size);

	buf_free(&pair);
	if (number == searches->all.count)
		VEC_PUSH(&searches->all,
			 xmemdup(&(struct search){ .sought = xstrdup(sought), .found = found },
				 sizeof(struct search)));
	return searches->all.items[number];
}

static void open_search_free(struct open_search *open)
{
	free(open->search.tried.items);
	map_free(&open->search.tried_set);
	free(open->key);
}

static void search_end(struct searches *searches, struct open_search *open, const char *found)
{
	const char *sought = found ? found : open->latest;

	VEC_FOR_EACH (path, &open->search.tried)
		sought = common_end(sought, *path);

	struct search *search = search_for(searches, *sought ? sought : open->key, found);

	search->misses += open->search.misses;
	search->time_ns += open->search.time_ns;
	VEC_FOR_EACH (path, &open->search.tried)
		search_try(search, *path);
	open_search_free(open);
}

/* Ends the searches that are overdue, and returns the one for `key`, or NULL. */
static struct open_search *trail_advance(struct searches *searches, struct trail *trail,
					 const char *key)
{
	struct open_search *match = NULL;
	size_t kept = 0;

	for (size_t i = 0; i < trail->count; i++) {
		struct open_search *open = &trail->open[i];

		open->idle = strcmp(open->key, key) == 0 ? 0 : open->idle + 1;
		if (open->idle > PATIENCE) {
			search_end(searches, open, NULL);
			continue;
		}
		if (!open->idle)
			match = &trail->open[kept];
		trail->open[kept++] = *open;
	}
	trail->count = kept;
	return match;
}

static bool path_is_within(const char *path, const char *folder)
{
	size_t length = strlen(folder);

	return strncmp(path, folder, length) == 0 && path[length] == '/';
}

/* After a miss, ld.so asks whether the folder is there at all. That belongs to the search. */
static struct open_search *search_within(struct trail *trail, const char *folder)
{
	for (struct open_search *open = trail->open; open < trail->open + trail->count; open++)
		if (!open->idle && path_is_within(open->latest, folder))
			return open;
	return NULL;
}

/* gcc asks for the folder first. Takes that miss back, and returns what it cost. */
static struct search folder_miss_withdraw(struct trail *trail, const char *path)
{
	struct open_search *last = trail->count ? &trail->open[trail->count - 1] : NULL;

	if (!last || last->idle || last->search.misses > 1 || !path_is_within(path, last->latest))
		return (struct search){ 0 };
	trail->count--;
	open_search_free(last);
	return (struct search){ .misses = 1, .time_ns = last->search.time_ns };
}

static struct open_search *search_continue(struct searches *searches, struct trail *trail,
					   const char *path)
{
	char *key = key_of(path);
	struct open_search *open = trail_advance(searches, trail, key);

	if (open) {
		free(key);
	} else {
		open = &trail->open[trail->count++];
		*open = (struct open_search){ .key = key };
	}
	open->latest = path;
	search_try(&open->search, path);
	return open;
}

void searches_miss(struct searches *searches, struct trail **trail, const char *path,
		   uint64_t time_ns)
{
	if (!*trail)
		*trail = xcalloc(1, sizeof **trail);

	struct search earlier = folder_miss_withdraw(*trail, path);
	struct open_search *open = search_within(*trail, path);

	if (!open)
		open = search_continue(searches, *trail, path);
	open->search.misses += earlier.misses + 1;
	open->search.time_ns += earlier.time_ns + time_ns;
}

void searches_hit(struct searches *searches, struct trail *trail, const char *path)
{
	if (!trail || !trail->count || search_within(trail, path))
		return;

	char *key = key_of(path);
	struct open_search *open = trail_advance(searches, trail, key);

	free(key);
	if (!open)
		return;
	search_end(searches, open, path);
	*open = trail->open[--trail->count];
}

void searches_give_up(struct searches *searches, struct trail **trail)
{
	for (size_t i = 0; *trail && i < (*trail)->count; i++)
		search_end(searches, &(*trail)->open[i], NULL);
	free(*trail);
	*trail = NULL;
}
