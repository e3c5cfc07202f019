/*
 * The tree of call stacks, with the calls and the time of each: what a flame graph draws.
 *
 * A node is a path from the root, so memory grows with distinct stacks and not with calls. A call
 * lies under the call around it or, if its native stack was captured (-k), under the frames
 * between. Its time is added up in stretches, each from when it comes onto a thread to when it
 * leaves, so a suspended coroutine costs nothing.
 *
 * A sample between calls adds its CPU time under its stack. One inside a call adds nothing: it
 * moves some of that call's own time to the frames within it.
 *
 * Nodes and frames are known by their indexes. A parent comes before its children, so a loop serves
 * where recursion would.
 */
#ifndef STRATA_EXPORT_TREE_H
#define STRATA_EXPORT_TREE_H

#include "core/base/alloc.h"
#include "core/base/buf.h"
#include "core/base/intern.h"
#include "core/base/map.h"
#include "event.h"

enum {
	TREE_ROOT = 0, /* Its name is "". As a child or a sibling, it stands for none. */
	/*
	 * Formats write out every path, which is quadratic in depth. Calls that lie deeper than
	 * this are gathered by name under one "[deeper]" node.
	 */
	TREE_DEPTH_MAX = 1024,
};

/* A function, a system call or a heading. The strings are untrusted. */
struct tree_frame {
	const char *name;
	const char *module; /* Without folders, or "". */
};

struct tree_node {
	uint32_t parent, first_child, next_sibling;
	uint32_t frame, depth;
	bool is_heading; /* tree_child made it. Native stacks start below it. */
	bool is_traced;  /* Calls of `layer` ended here. If not, it is only on the way to some. */
	enum layer layer;
	uint64_t calls, errors, samples;
	uint64_t self_ns, total_ns; /* Good after tree_finish. */
};

/* The time that samples ask to have moved from the node of a call to one below it. */
struct tree_claim {
	uint32_t from, to;
	uint64_t cpu_ns;
};

struct tree {
	VEC(struct tree_node) nodes;
	VEC(struct tree_frame) frames;
	struct map children; /* By parent and frame. */
	struct map frames_by_callee;
	struct intern texts; /* Each frame's name and module. */
	struct buf text;
	VEC(struct tree_claim) claims;
	struct map claims_by_nodes;
	/* Whose notes on a call it uses: its own, unless calls move between it and other trees. */
	const void *stage;
	bool has_stacks, has_samples;
};

/* `has_stacks` is -k. */
struct tree *tree_new(bool has_stacks);
void tree_free(struct tree *tree);

/* The node of that name under `parent`, which is made if it is new. */
uint32_t tree_child(struct tree *tree, uint32_t parent, const char *name, const char *module);

/*
 * Give it every event. The stacks of that event's thread start at `base`: TREE_ROOT, or a heading
 * from tree_child.
 */
void tree_take(struct tree *tree, uint32_t base, const struct event *event);

/* Where an open call lies. */
uint32_t tree_node_of(const struct tree *tree, struct call *call);

/* Moves all that `tree` has counted to below the node `base` of `into`. Open calls stay. */
void tree_pour(struct tree *tree, struct tree *into, uint32_t base);

/* Once, at EVENT_END. */
void tree_finish(struct tree *tree);

static inline const struct tree_frame *tree_frame_of(const struct tree *tree, uint32_t node)
{
	return &tree->frames.items[tree->nodes.items[node].frame];
}

#endif
