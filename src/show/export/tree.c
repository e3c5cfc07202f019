/*
 * When a stretch ends, what the calls inside it did not take is added to its self time, wherever
 * they lie in the tree. Totals are summed from those at the end.
 */
#include "show/export/tree.h"

#include <stdlib.h>
#include <string.h>

#include "core/base/path.h"
#include "core/event/notes.h"
#include "core/event/sample.h"
#include "core/event/stack.h"
#include "show/decode/decode.h"

/* What a call's notes hold of the present stretch. */
enum { NOTE_NODE, NOTE_SINCE_NS, NOTE_INSIDE_NS };

static const char CUT_SHORT[] = "[cut short]";

typedef VEC(uint32_t) index_list;

/* A map's values are never NULL, so an index is kept as one more. */
static void index_put(struct map *map, uint64_t key, uint32_t index)
{
	map_put(map, key, (void *)((uintptr_t)index + 1));
}

static bool index_get(const struct map *map, uint64_t key, uint32_t *index)
{
	uintptr_t kept = (uintptr_t)map_get(map, key);

	*index = kept - 1;
	return kept;
}

static uint32_t frame_named(struct tree *tree, const char *name, const char *module)
{
	tree->text.size = 0;
	buf_add(&tree->text, name, strlen(name) + 1);
	buf_add(&tree->text, module, strlen(module) + 1);

	uint32_t frame = intern_add(&tree->texts, tree->text.bytes, tree->text.size);
	const char *kept = tree->texts.texts.items[frame]->bytes;

	if (frame == tree->frames.count)
		VEC_PUSH(&tree->frames, (struct tree_frame){ kept, kept + strlen(name) + 1 });
	return frame;
}

/* A symbol's name may be long, so it is hashed only once. */
static uint32_t frame_called(struct tree *tree, const struct call *call)
{
	uint32_t frame;

	if (!call->symbol)
		return frame_named(tree, decode_name(call), "");
	if (!index_get(&tree->frames_by_callee, call->symbol->id, &frame)) {
		frame = frame_named(tree, call->symbol->name, call->symbol->module);
		index_put(&tree->frames_by_callee, call->symbol->id, frame);
	}
	return frame;
}

static uint32_t frame_unwound(struct tree *tree, const struct stack_frame *native)
{
	char name[STACK_NAME_SIZE];

	return frame_named(tree, stack_frame_name(native, name), path_name(native->module));
}

static uint32_t node_under(struct tree *tree, uint32_t parent, uint32_t frame)
{
	uint64_t key = (uint64_t)parent << 32 | frame;
	uint32_t node;

	if (index_get(&tree->children, key, &node))
		return node;

	struct tree_node *above = &tree->nodes.items[parent];
	struct tree_node fresh = { .parent = parent,
				   .next_sibling = above->first_child,
				   .frame = frame,
				   .depth = above->depth + 1 };

	above->first_child = node = tree->nodes.count;
	VEC_PUSH(&tree->nodes, fresh);
	index_put(&tree->children, key, node);
	return node;
}

static uint32_t node_step(struct tree *tree, uint32_t from, uint32_t frame)
{
	const struct tree_node *node = &tree->nodes.items[from];

	if (node->depth == TREE_DEPTH_MAX)
		from = node_under(tree, from, frame_named(tree, "[deeper]", ""));
	else if (node->depth > TREE_DEPTH_MAX)
		from = node->parent;
	return node_under(tree, from, frame);
}

uint32_t tree_child(struct tree *tree, uint32_t parent, const char *name, const char *module)
{
	uint32_t node = node_step(tree, parent, frame_named(tree, name, module));

	tree->nodes.items[node].is_heading = true;
	return node;
}

uint32_t tree_node_of(const struct tree *tree, struct call *call)
{
	return call_notes(call, tree->stage)[NOTE_NODE];
}

/* The innermost comes first. */
static index_list frames_of_stack(struct tree *tree, struct captured *captured, bool skips_stub)
{
	struct view stack = captured_attribute(captured, AT_ENTRY, ATTRIBUTE_STACK, 0);
	struct stack_reader reader = stack_read(stack.bytes, stack.size);
	index_list frames = { 0 };

	for (struct stack_frame native; stack_next(&reader, &native); skips_stub = false)
		if (native.symbol[0] || !skips_stub)
			VEC_PUSH(&frames, frame_unwound(tree, &native));
	if (reader.cut && frames.count)
		VEC_PUSH(&frames, frame_named(tree, CUT_SHORT, ""));
	return frames;
}

/*
 * Follows the path to `around` for as long as the outermost `frames` agree with it, and uses those
 * up. A traced call that has left no frame, as after a tail call, stays on the path.
 */
static uint32_t path_share(const struct tree *tree, uint32_t around, index_list *frames)
{
	const struct tree_node *nodes = tree->nodes.items;
	uint32_t path[TREE_DEPTH_MAX + 2], length = 0, node = around;

	for (; node != TREE_ROOT && !nodes[node].is_heading; node = nodes[node].parent)
		path[length++] = node;
	for (; length; node = path[--length]) {
		const struct tree_node *next = &nodes[path[length - 1]];

		if (frames->count && next->frame == frames->items[frames->count - 1])
			frames->count--;
		else if (!next->is_traced)
			break;
	}
	return node;
}

/* Frees `frames`. */
static uint32_t path_follow(struct tree *tree, uint32_t around, index_list frames)
{
	uint32_t node = frames.count ? path_share(tree, around, &frames) : around;

	while (frames.count)
		node = node_step(tree, node, frames.items[--frames.count]);
	free(frames.items);
	return node;
}

static uint32_t node_find(struct tree *tree, uint32_t base, struct call *call)
{
	uint32_t frame = frame_called(tree, call);
	uint32_t around = call->parent ? tree_node_of(tree, call->parent) : base, node = around;

	/* A library call is caught in a PLT, which has no name. */
	if (tree->has_stacks)
		node = path_follow(
			tree, around,
			frames_of_stack(tree, &call->captured, call->layer == LAYER_LIB));
	/* A function is the innermost frame of its own stack. */
	if (node != around && tree->nodes.items[node].frame == frame)
		return node;
	return node_step(tree, node, frame);
}

static void stretch_begin(struct tree *tree, uint32_t base, struct call *call, uint64_t time_ns)
{
	uint32_t node = node_find(tree, base, call);
	uint64_t *notes = call_notes(call, tree->stage);

	tree->nodes.items[node].is_traced = true;
	tree->nodes.items[node].layer = call->layer;
	notes[NOTE_NODE] = node;
	notes[NOTE_SINCE_NS] = time_ns;
	notes[NOTE_INSIDE_NS] = 0;
}

static struct tree_node *stretch_end(struct tree *tree, struct call *call, uint64_t time_ns)
{
	const uint64_t *notes = call_notes(call, tree->stage);
	struct tree_node *node = &tree->nodes.items[notes[NOTE_NODE]];
	uint64_t length_ns = time_ns - MIN(time_ns, notes[NOTE_SINCE_NS]);

	/* Only a damaged file has calls that outlast the one around them. */
	node->self_ns += length_ns - MIN(length_ns, notes[NOTE_INSIDE_NS]);
	if (call->parent)
		call_notes(call->parent, tree->stage)[NOTE_INSIDE_NS] += length_ns;
	return node;
}

static bool frame_is_of(const struct tree *tree, uint32_t frame, const char *module)
{
	return !strcmp(tree->frames.items[frame].module, module);
}

/* How many of a sample's frames, from the innermost, are known to lie inside the call `around`. */
static size_t frames_inside(struct tree *tree, const index_list *frames, const struct call *around)
{
	const uint32_t *items = frames->items, own = frame_called(tree, around);
	size_t foreign = 0;

	while (foreign < frames->count && (frame_is_of(tree, items[foreign], MODULE_KERNEL) ||
					   frame_is_of(tree, items[foreign], MODULE_STRATA)))
		foreign++;
	if (!around->symbol)
		return foreign;
	for (size_t i = 0; i < frames->count; i++)
		if (items[i] == own || (i < foreign && !strcmp(tree->frames.items[items[i]].name,
							       around->symbol->name)))
			return i;
	if (frames->count && items[frames->count - 1] == frame_named(tree, CUT_SHORT, ""))
		return frames->count;
	/* A library may run a call under another name. The outermost frame is start-up code. */
	for (size_t i = foreign; around->layer == LAYER_LIB && i + 2 < frames->count; i++)
		if (frame_is_of(tree, items[i], around->symbol->module) &&
		    !frame_is_of(tree, items[i + 1], around->symbol->module))
			return i + 1;
	return foreign;
}

static void claim_add(struct tree *tree, uint32_t from, uint32_t to, uint64_t cpu_ns)
{
	uint64_t key = (uint64_t)from << 32 | to;
	uint32_t claim;

	if (!index_get(&tree->claims_by_nodes, key, &claim)) {
		claim = tree->claims.count;
		index_put(&tree->claims_by_nodes, key, claim);
		VEC_PUSH(&tree->claims, (struct tree_claim){ from, to, 0 });
	}
	tree->claims.items[claim].cpu_ns += cpu_ns;
}

static void sample_place(struct tree *tree, uint32_t base, struct call *sample)
{
	index_list frames = frames_of_stack(tree, &sample->captured, false);
	uint32_t around = sample->parent ? tree_node_of(tree, sample->parent) : base, node = around;

	if (sample->parent)
		frames.count = frames_inside(tree, &frames, sample->parent);
	else if (!frames.count)
		VEC_PUSH(&frames, frame_called(tree, sample));
	while (frames.count)
		node = node_step(tree, node, frames.items[--frames.count]);
	free(frames.items);
	if (sample->parent)
		claim_add(tree, around, node, sample_ns(sample));
	else
		tree->nodes.items[node].self_ns += sample_ns(sample);
	tree->nodes.items[node].samples++;
	tree->has_samples = true;
}

/*
 * Samples are an estimate, so they may ask for more than a call took. Then they share what it has.
 */
static void claims_settle(struct tree *tree)
{
	struct tree_node *nodes = tree->nodes.items;
	struct {
		uint64_t asked_ns, had_ns;
	} *accounts = xcalloc(tree->nodes.count, sizeof *accounts);

	VEC_FOR_EACH (claim, &tree->claims) {
		accounts[claim->from].asked_ns += claim->cpu_ns;
		accounts[claim->from].had_ns = nodes[claim->from].self_ns;
	}
	VEC_FOR_EACH (claim, &tree->claims) {
		uint64_t asked_ns = accounts[claim->from].asked_ns;
		uint64_t had_ns = accounts[claim->from].had_ns, moved_ns = claim->cpu_ns;

		if (asked_ns > had_ns)
			moved_ns = (uint64_t)((long double)moved_ns * had_ns / asked_ns);
		moved_ns = MIN(moved_ns, nodes[claim->from].self_ns);
		nodes[claim->from].self_ns -= moved_ns;
		nodes[claim->to].self_ns += moved_ns;
	}
	free(accounts);
}

void tree_take(struct tree *tree, uint32_t base, const struct event *event)
{
	struct call *call = event->call;
	struct tree_node *node;

	switch (event->type) {
	case EVENT_ENTER:
	case EVENT_RESUME:
		if (call->layer != LAYER_SAMPLE)
			stretch_begin(tree, base, call, event_call_clock_ns(event));
		break;
	case EVENT_SUSPEND:
		stretch_end(tree, call, event_call_clock_ns(event));
		break;
	case EVENT_EXIT:
		if (call->layer == LAYER_SAMPLE) {
			sample_place(tree, base, call);
			break;
		}
		node = stretch_end(tree, call, call->exit_ns);
		node->calls++;
		node->errors += call->end == CALL_RETURNED && decode_error(call);
		break;
	default:
		break;
	}
}

static void node_pour(struct tree_node *node, struct tree_node *into)
{
	if (node->is_traced) {
		into->is_traced = true;
		into->layer = node->layer;
	}
	into->calls += node->calls;
	into->errors += node->errors;
	into->samples += node->samples;
	into->self_ns += node->self_ns;
	node->calls = node->errors = node->samples = node->self_ns = 0;
}

void tree_pour(struct tree *tree, struct tree *into, uint32_t base)
{
	struct tree_node *nodes = tree->nodes.items;
	struct {
		bool is_needed; /* It has something to move, or a node below it has. */
		uint32_t twin;
	} *moves = xcalloc(tree->nodes.count, sizeof *moves);

	for (size_t i = tree->nodes.count; i-- > 1;) {
		moves[i].is_needed |= nodes[i].calls || nodes[i].samples || nodes[i].self_ns;
		moves[nodes[i].parent].is_needed |= moves[i].is_needed;
	}
	moves[TREE_ROOT].twin = base;
	for (size_t i = 1; i < tree->nodes.count; i++) {
		const struct tree_frame *frame = tree_frame_of(tree, i);

		if (!moves[i].is_needed)
			continue;
		moves[i].twin = node_under(into, moves[nodes[i].parent].twin,
					   frame_named(into, frame->name, frame->module));
		node_pour(&nodes[i], &into->nodes.items[moves[i].twin]);
	}
	VEC_FOR_EACH (claim, &tree->claims)
		claim_add(into, moves[claim->from].twin, moves[claim->to].twin, claim->cpu_ns);
	tree->claims.count = 0;
	map_free(&tree->claims_by_nodes);
	into->has_samples |= tree->has_samples;
	free(moves);
}

void tree_finish(struct tree *tree)
{
	claims_settle(tree);
	for (size_t i = tree->nodes.count; i-- > 1;) {
		struct tree_node *node = &tree->nodes.items[i];

		node->total_ns += node->self_ns;
		tree->nodes.items[node->parent].total_ns += node->total_ns;
	}
}

struct tree *tree_new(bool has_stacks)
{
	struct tree *tree = xcalloc(1, sizeof *tree);

	tree->has_stacks = has_stacks;
	tree->stage = tree;
	VEC_PUSH(&tree->nodes, (struct tree_node){ .frame = frame_named(tree, "", "") });
	return tree;
}

void tree_free(struct tree *tree)
{
	free(tree->frames.items);
	free(tree->nodes.items);
	map_free(&tree->children);
	free(tree->claims.items);
	map_free(&tree->claims_by_nodes);
	intern_free(&tree->texts);
	buf_free(&tree->text);
	map_free(&tree->frames_by_callee);
	free(tree);
}
