#include "show/report/hang/deadlock.h"

#include <stdlib.h>

#include "core/base/map.h"

/* A thread, which leads to its blockers, or a process, which leads to its threads. */
struct node {
	struct waiter *waiter; /* NULL for a process. */
	VEC(struct node *) next;
	bool has_unseen_blocker;
	bool is_stuck;
	const struct node *reached_from;
	const struct node *leads_to;
};

struct graph {
	struct node *nodes;
	size_t count;
	cycles cycles;
};

typedef VEC(struct node *) nodes;

static void link_blockers(struct node *node, const struct map *threads, const struct map *processes)
{
	VEC_FOR_EACH (blocker, &node->waiter->reason.blockers) {
		struct node *other = blocker->tid ? map_get(threads, blocker->tid)
						  : map_get(processes, blocker->pid);

		if (other && (blocker->tid || other->next.count == (size_t)blocker->threads))
			VEC_PUSH(&node->next, other);
		else
			node->has_unseen_blocker = true;
	}
}

static bool has_unseen_owner(const struct node *node)
{
	const struct wait_reason *reason = &node->waiter->reason;
	enum wait_kind kind = reason->state.kind;

	if (reason->blockers.count)
		return node->has_unseen_blocker &&
		       (reason->state.is_closed || wait_reason_is_on_lock(kind));
	return wait_reason_is_on_lock(kind) && !reason->state.is_orphaned;
}

static struct graph graph_of(struct waiter *waiters, size_t count)
{
	struct graph graph = { .nodes = xcalloc(2 * count, sizeof *graph.nodes), .count = count };
	struct map threads = { 0 }, processes = { 0 };

	for (size_t i = 0; i < count; i++) {
		struct node *process = map_get(&processes, waiters[i].pid);

		if (!process)
			map_put(&processes, waiters[i].pid, process = &graph.nodes[graph.count++]);
		graph.nodes[i].waiter = &waiters[i];
		map_put(&threads, waiters[i].tid, &graph.nodes[i]);
		VEC_PUSH(&process->next, &graph.nodes[i]);
	}
	for (size_t i = 0; i < count; i++) {
		link_blockers(&graph.nodes[i], &threads, &processes);
		waiters[i].has_unseen_owner = has_unseen_owner(&graph.nodes[i]);
	}
	map_free(&threads);
	map_free(&processes);
	return graph;
}

static bool may_be_stuck(const struct node *node, bool allows_doubt)
{
	const struct wait_reason *reason = node->waiter ? &node->waiter->reason : NULL;

	return !reason ||
	       (reason->state.is_closed && node->next.count && !node->has_unseen_blocker &&
		(allows_doubt || (!reason->state.is_timed && !reason->doubt.size)));
}

static void mark_stuck(struct graph *graph, bool allows_doubt)
{
	struct node *end = graph->nodes + graph->count;

	for (struct node *node = graph->nodes; node < end; node++) {
		node->is_stuck = may_be_stuck(node, allows_doubt);
		node->reached_from = node->leads_to = NULL;
	}
	for (bool has_changed = true; has_changed;) {
		has_changed = false;
		for (struct node *node = graph->nodes; node < end; node++)
			for (size_t i = 0; node->is_stuck && i < node->next.count; i++)
				if (!node->next.items[i]->is_stuck) {
					node->is_stuck = false;
					has_changed = true;
				}
	}
}

/* `start` and all that it leads to, nearest first. */
static nodes reach(struct node *start)
{
	nodes reached = { 0 };

	start->reached_from = start;
	VEC_PUSH(&reached, start);
	for (size_t i = 0; i < reached.count; i++)
		VEC_FOR_EACH (next, &reached.items[i]->next)
			if ((*next)->reached_from != start) {
				(*next)->reached_from = start;
				VEC_PUSH(&reached, *next);
			}
	return reached;
}

static void mark_leading_to(const struct node *start, const nodes *reached)
{
	for (bool has_changed = true; has_changed;) {
		has_changed = false;
		for (size_t i = reached->count; i-- > 0;) {
			struct node *node = reached->items[i];

			VEC_FOR_EACH (next, &node->next)
				if (node->leads_to != start &&
				    (*next == start || (*next)->leads_to == start)) {
					node->leads_to = start;
					has_changed = true;
				}
		}
	}
}

/* A thread that waits for its own process, whose others are in a deadlock, is only behind that. */
static bool is_behind_others(const struct cycle *cycle, const nodes *reached)
{
	const struct wait_reason *reason = &cycle->members.items[0]->reason;

	return cycle->members.count == 1 && reached->count > 2 && !reason->blockers.items[0].tid;
}

static void add_cycle_through(struct graph *graph, struct node *start)
{
	nodes reached = reach(start);
	struct cycle cycle = { 0 };

	mark_leading_to(start, &reached);
	VEC_FOR_EACH (node, &reached)
		if ((*node)->leads_to == start && (*node)->waiter)
			VEC_PUSH(&cycle.members, (*node)->waiter);
	if (cycle.members.count && !is_behind_others(&cycle, &reached)) {
		VEC_PUSH(&graph->cycles, cycle);
		VEC_FOR_EACH (member, &cycle.members)
			(*member)->cycle = graph->cycles.count;
	} else {
		free(cycle.members.items);
	}
	free(reached.items);
}

cycles deadlocks_find(struct waiter *waiters, size_t count)
{
	struct graph graph = graph_of(waiters, count);

	for (int allows_doubt = 0; allows_doubt <= 1; allows_doubt++) {
		mark_stuck(&graph, allows_doubt);
		for (size_t i = 0; i < count; i++) {
			waiters[i].is_stuck |= graph.nodes[i].is_stuck && !allows_doubt;
			if (graph.nodes[i].is_stuck && !waiters[i].cycle)
				add_cycle_through(&graph, &graph.nodes[i]);
		}
	}
	for (size_t i = 0; i < graph.count; i++)
		free(graph.nodes[i].next.items);
	free(graph.nodes);
	return graph.cycles;
}
