#include "cli/guarded.h"

#include "core/base/guard.h"
#include "shortcut.h"

#define PART "the decoding or output of the trace"

/* The callbacks share their state with the stages, and so they share their guard. */
static struct guard guard = { .part = PART };
static struct consumer *stages;
static struct trace_options unguarded;

static void last_flush_try(void)
{
	static struct guard once = { .part = PART };

	GUARDED(&once, stages->flush(stages));
	once.has_failed = true;
}

static void guarded_take(struct consumer *self, const struct event *event)
{
	(void)self;
	GUARDED(&guard, stages->take(stages, event));
	if (guard.has_failed)
		last_flush_try();
}

static void guarded_flush(struct consumer *self)
{
	(void)self;
	GUARDED(&guard, stages->flush(stages));
}

static bool guarded_admits(const struct event *entry)
{
	volatile bool admits = false;

	GUARDED(&guard, admits = unguarded.admits(entry));
	return admits;
}

static void guarded_dump(uint64_t time_ns)
{
	GUARDED(&guard, unguarded.dump(time_ns));
}

static uint64_t guarded_tick(uint64_t time_ns)
{
	volatile uint64_t due_ns = time_ns;

	GUARDED(&guard, due_ns = unguarded.tick(time_ns));
	return due_ns;
}

static enum admission guarded_admission_of(const struct symbol *symbol)
{
	volatile enum admission admission = ADMIT_NEVER;

	GUARDED(&guard, admission = unguarded.shortcut->admission_of(symbol));
	return admission;
}

static void guarded_take_bare(struct consumer *consumer, const struct bare_run *run)
{
	GUARDED(&guard, unguarded.shortcut->take(consumer, run));
}

struct consumer *guarded_stages(struct consumer *first, struct trace_options *trace)
{
	static struct shortcut shortcut;
	static struct consumer consumer = { guarded_take, guarded_flush };

	stages = first;
	unguarded = *trace;
	trace->admits = guarded_admits;
	trace->dump = trace->dump ? guarded_dump : NULL;
	trace->tick = trace->tick ? guarded_tick : NULL;
	if (trace->shortcut) {
		shortcut = *trace->shortcut;
		shortcut.admission_of = guarded_admission_of;
		shortcut.take = guarded_take_bare;
		trace->shortcut = &shortcut;
	}
	return &consumer;
}
