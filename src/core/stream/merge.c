/* The inputs form a binary heap, with the one that has the oldest record on top. */
#include "core/stream/merge.h"

#include <sys/param.h>

static struct merge_input *earlier_child(const struct merge *merge, size_t parent)
{
	size_t first = 2 * parent + 1;

	if (first >= merge->inputs.count)
		return NULL;

	struct merge_input *child = &merge->inputs.items[first];

	return child + (first + 1 < merge->inputs.count && child[1].time < child[0].time);
}

/* Looks up the time of the input at `index`, and lets it sink to where it belongs. */
static void input_settle(struct merge *merge, size_t index)
{
	struct merge_input *inputs = merge->inputs.items, sinking = inputs[index];

	sinking.time = sinking.source->next_time(sinking.context);
	for (struct merge_input *child;
	     (child = earlier_child(merge, index)) && child->time < sinking.time;
	     index = child - inputs)
		inputs[index] = *child;
	inputs[index] = sinking;
}

uint64_t merge_next_time(struct merge *merge)
{
	if (!merge->is_heap)
		for (size_t index = merge->inputs.count; index-- > 0;)
			input_settle(merge, index);
	merge->is_heap = true;
	return merge->inputs.count ? merge->inputs.items[0].time : NO_RECORD;
}

size_t merge_run(struct merge *merge, uint64_t last_time)
{
	size_t count = 0;

	last_time = MIN(last_time, NO_RECORD - 1);
	while (merge_next_time(merge) <= last_time) {
		const struct merge_input *first = merge->inputs.items;
		const struct merge_input *second = earlier_child(merge, 0);

		count += first->source->take(first->context,
					     second ? MIN(second->time, last_time) : last_time);
		input_settle(merge, 0);
	}
	return count;
}
