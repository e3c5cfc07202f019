#include "show/filter/limit.h"

#include "core/base/alloc.h"

struct limit {
	struct consumer consumer;
	uint64_t left;
	void (*request_end)(void);
};

static void limit_take(struct consumer *self, const struct event *event)
{
	struct limit *limit = (struct limit *)self;

	if (event->type == EVENT_EXIT && event->call->layer == LAYER_SYSCALL && limit->left &&
	    --limit->left == 0)
		limit->request_end();
}

struct consumer *limit_new(uint64_t calls, void (*request_end)(void))
{
	struct limit *limit = xmalloc(sizeof *limit);

	*limit = (struct limit){ { .take = limit_take }, calls, request_end };
	return &limit->consumer;
}
