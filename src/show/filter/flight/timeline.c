#include "show/filter/flight/timeline.h"

#include <stdlib.h>

/* In eighths of the size. What a kind leaves unused serves the others. */
static const size_t shares[RARITY_COUNT] = { [RARITY_SIGNAL] = 1, [RARITY_FAMILY] = 3 };

void timeline_add(struct timeline *timeline, struct moment *moment)
{
	moment->dropped_before = timeline->dropped_after;
	timeline->dropped_after = 0;
	moment->before = timeline->last;
	*(timeline->last ? &timeline->last->after : &timeline->first) = moment;
	timeline->last = moment;
}

static void moment_drop(struct timeline *timeline, struct moment *moment)
{
	struct moment *before = moment->before, *after = moment->after;

	*(before ? &before->after : &timeline->first) = after;
	*(after ? &after->before : &timeline->last) = before;
	*(after ? &after->dropped_before : &timeline->dropped_after) += moment->dropped_before + 1;
	free(moment);
}

static void oldest_group_drop(struct timeline *timeline, struct queue *queue)
{
	struct moment *moment = queue->oldest;

	queue->oldest = moment->next_to_go;
	for (struct moment *earlier; moment; moment = earlier) {
		earlier = moment->earlier;
		queue->used -= moment_cost(moment);
		timeline->used -= moment_cost(moment);
		moment_drop(timeline, moment);
	}
}

/* NULL if nothing may go. */
static struct queue *queue_to_shorten(struct timeline *timeline)
{
	struct queue *chosen = NULL;

	for (enum rarity rarity = 0; rarity < RARITY_COUNT; rarity++) {
		struct queue *queue = &timeline->queues[rarity];

		if (queue->oldest != queue->newest &&
		    queue->used > timeline->size / 8 * shares[rarity] &&
		    (!chosen || queue->oldest->time_ns < chosen->oldest->time_ns))
			chosen = queue;
	}
	return chosen;
}

void timeline_end_group(struct timeline *timeline, struct moment *last, enum rarity rarity)
{
	struct queue *queue = &timeline->queues[rarity];
	size_t cost = 0;

	last->ends_group = true;
	for (const struct moment *moment = last; moment; moment = moment->earlier) {
		if (moment->is_dumped)
			return;
		cost += moment_cost(moment);
	}
	*(queue->newest ? &queue->newest->next_to_go : &queue->oldest) = last;
	queue->newest = last;
	queue->used += cost;
	timeline->used += cost;
	while (timeline->used > timeline->size && (queue = queue_to_shorten(timeline)))
		oldest_group_drop(timeline, queue);
}

static void group_free(struct moment *moment)
{
	for (struct moment *earlier; moment; moment = earlier) {
		earlier = moment->earlier;
		free(moment);
	}
}

void timeline_drain(struct timeline *timeline, void (*play)(void *context, struct moment *moment),
		    void *context)
{
	for (struct moment *moment = timeline->first, *after; moment; moment = after) {
		after = moment->after;
		play(context, moment);
		moment->is_dumped = true;
		if (moment->ends_group)
			group_free(moment);
	}
	*timeline = (struct timeline){ timeline->size, .dropped_after = timeline->dropped_after };
}
