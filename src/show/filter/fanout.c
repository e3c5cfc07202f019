#include "show/filter/fanout.h"

static void fanout_take(struct consumer *self, const struct event *event)
{
	VEC_FOR_EACH (stage, &((struct fanout *)self)->stages)
		(*stage)->take(*stage, event);
}

static void fanout_flush(struct consumer *self)
{
	VEC_FOR_EACH (stage, &((struct fanout *)self)->stages)
		if ((*stage)->flush)
			(*stage)->flush(*stage);
}

void fanout_add(struct fanout *fanout, struct consumer *stage)
{
	VEC_PUSH(&fanout->stages, stage);
}

struct consumer *fanout_consumer(struct fanout *fanout)
{
	if (fanout->stages.count == 1 && fanout->stages.items[0]->flush)
		return fanout->stages.items[0];
	fanout->consumer = (struct consumer){ fanout_take, fanout_flush };
	return &fanout->consumer;
}
