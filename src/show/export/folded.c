/* A line for each stack that has time of its own: `main;load_config;fopen 1234`, in nanoseconds. */
#include <stdlib.h>

#include "show/export/profile.h"
#include "show/format/value/format.h"

/* The format has no escapes, so a `;` in a name, as in Rust's `[u8; 4]`, becomes `:`. */
static void add_frame(struct buf *path, const char *name)
{
	size_t start = path->size;

	format_name(path, name[0] ? name : "[unknown]");
	for (size_t i = start; i < path->size; i++)
		if (path->bytes[i] == ';')
			path->bytes[i] = ':';
	buf_char(path, ';');
}

static bool node_is_written(const struct profile *profile, const struct tree_node *node)
{
	if (node->depth > DEPTH_OF_THREAD)
		return true;
	return profile->is_of_many &&
	       (node->depth == DEPTH_OF_PROCESS ||
		node->frame != profile->tree->nodes.items[node->parent].frame);
}

/* In the order of a walk that goes down first. TREE_ROOT after the last. */
static uint32_t node_after(const struct tree_node *nodes, uint32_t node)
{
	if (nodes[node].first_child)
		return nodes[node].first_child;
	while (node && !nodes[node].next_sibling)
		node = nodes[node].parent;
	return nodes[node].next_sibling;
}

static void folded_write(struct profile *profile)
{
	const struct tree_node *nodes = profile->tree->nodes.items;
	size_t *path_sizes = xcalloc(profile->tree->nodes.count, sizeof *path_sizes);
	struct buf path = { 0 }, *out = &profile->writer.buf;

	for (uint32_t node = TREE_ROOT; (node = node_after(nodes, node));) {
		path.size = path_sizes[nodes[node].parent];
		if (node_is_written(profile, &nodes[node]))
			add_frame(&path, tree_frame_of(profile->tree, node)->name);
		path_sizes[node] = path.size;
		if (!nodes[node].self_ns)
			continue;
		buf_add(out, buf_string(&path), path.size - strlen(";"));
		buf_printf(out, " %ju\n", (uintmax_t)nodes[node].self_ns);
		if (out->size >= WRITER_FULL)
			writer_flush(&profile->writer);
	}
	buf_free(&path);
	free(path_sizes);
}

struct consumer *folded_new(const struct output_options *options, int fd)
{
	return profile_new(options, fd, folded_write);
}
