#include "show/report/time/time.h"

#include <signal.h>
#include <stdlib.h>

#include "show/format/value/format.h"

enum {
	SMALL_PARTS = 200, /* A file or lock that took less of a stint loses its name. */
	SHOWN_STRING_SIZE = 32,
	KIND_BITS = 4,
	SIGNAL_SAMPLE_NS = 1000 * 1000,
};

struct timing {
	struct report report;
	struct time_accounts accounts;
	struct causes causes;
	struct intern texts;
	uint64_t now_ns;
	unsigned counts[RANK_COUNT];  /* Of the threads in each rank. */
	double shares_ns[RANK_COUNT]; /* What a thread that was always in it would have got. */
};

/* A thread's note: what it has been doing since `since_ns`. */
struct activity {
	struct stint *stint;
	enum cause_kind kind;
	enum rank rank;
	uint64_t since_ns;
	double share_since_ns;
	struct cause interrupted; /* Its last wait, for restart_syscall. `what` is in `texts`. */
	struct schedule_attribute schedule; /* As much as has been counted. */
	uint64_t sampled_ns;
};

static const struct cause running = { CAUSE_RUNNING, RANK_BUSY, "" };

static void clock_advance(struct timing *timing, uint64_t now_ns)
{
	enum rank rank = 0;

	while (rank < RANK_COUNT && !timing->counts[rank])
		rank++;
	if (rank < RANK_COUNT) {
		timing->shares_ns[rank] += (double)(now_ns - timing->now_ns) / timing->counts[rank];
		timing->accounts.wall_ns += now_ns - timing->now_ns;
	}
	timing->now_ns = now_ns;
}

static struct time_item *item_of(struct timing *timing, struct stint *stint, enum cause_kind kind,
				 const char *what)
{
	what = intern_string(&timing->texts, what);

	uint64_t key = (uint64_t)(uintptr_t)what << KIND_BITS | kind;
	struct time_item *item = map_get(&stint->items, key);

	if (!item) {
		item = xmemdup(&(struct time_item){ .kind = kind, .what = what }, sizeof *item);
		map_put(&stint->items, key, item);
	}
	return item;
}

static void activity_begin(struct timing *timing, struct activity *activity, struct cause cause)
{
	activity->kind = cause.kind;
	activity->rank = cause.rank;
	activity->since_ns = timing->now_ns;
	activity->share_since_ns = timing->shares_ns[cause.rank];
	timing->counts[cause.rank]++;
}

/* Books the time since it began to `what`. Returns its share. */
static uint64_t activity_end(struct timing *timing, struct activity *activity, const char *what)
{
	struct stint *stint = activity->stint;
	struct time_item *item = item_of(timing, stint, activity->kind, what);
	uint64_t time_ns = timing->now_ns - activity->since_ns;
	uint64_t share_ns =
		(uint64_t)(timing->shares_ns[activity->rank] - activity->share_since_ns + 0.5);

	timing->counts[activity->rank]--;
	item->calls += activity->kind != CAUSE_RUNNING;
	item->time_ns += time_ns;
	item->share_ns += share_ns;
	stint->thread_ns += time_ns;
	stint->share_ns += share_ns;
	return share_ns;
}

static void activity_change(struct timing *timing, struct activity *activity, struct cause cause)
{
	activity_end(timing, activity, "");
	activity_begin(timing, activity, cause);
}

static void count_on(uint64_t *sum, uint64_t *counted, uint64_t now)
{
	if (now <= *counted)
		return;
	*sum += now - *counted;
	*counted = now;
}

static bool schedule_ask(const struct event *event, int32_t tid,
			 struct schedule_attribute *attribute)
{
	struct view view =
		captured_attribute(event->captured, event_phase(event), ATTRIBUTE_SCHEDULE, tid);

	if (view.size == sizeof *attribute)
		memcpy(attribute, view.bytes, sizeof *attribute);
	return view.size == sizeof *attribute;
}

static void schedule_sample(struct timing *timing, const struct event *event,
			    const struct traced_thread *thread)
{
	struct activity *activity = thread->notes[timing->report.slot];
	struct schedule_attribute now;

	if (!activity || !schedule_ask(event, thread->tid, &now))
		return;

	struct schedule_attribute *sum = &activity->stint->schedule, *counted = &activity->schedule;

	timing->accounts.has_schedules = true;
	activity->sampled_ns = timing->now_ns;
	count_on(&sum->stops, &counted->stops, now.stops);
	count_on(&sum->held_ns, &counted->held_ns, now.held_ns);
	count_on(&sum->cpu_ns, &counted->cpu_ns, now.cpu_ns);
	count_on(&sum->queued_ns, &counted->queued_ns, now.queued_ns);
}

/* The kernel's figures go with a thread, so they are read whenever threads may be about to end. */
static void process_sample(struct timing *timing, const struct event_context *context)
{
	if (context->process->threads == 1) {
		schedule_sample(timing, context->event, context->thread);
		return;
	}
	MAP_FOR_EACH (entry, &context->processes->threads)
		if (((struct traced_thread *)entry->value)->process == context->process)
			schedule_sample(timing, context->event, entry->value);
}

static struct stint *stint_begin(struct timing *timing, struct traced_process *process)
{
	struct stint *stint = xmalloc(sizeof *stint);

	*stint = (struct stint){ process->pid, process->parent_pid,
				 intern_string(&timing->texts, process->name),
				 .start_ns = timing->now_ns };
	VEC_PUSH(&timing->accounts.stints, stint);
	return process->notes[timing->report.slot] = stint;
}

static int longest_first(const void *one, const void *other)
{
	return larger_first(((const struct time_item *)one)->time_ns,
			    ((const struct time_item *)other)->time_ns);
}

/* Stops look like running. Of the time in them, as much is moved as CPU time can't explain. */
static void tracing_set_apart(struct timing *timing, struct stint *stint)
{
	struct time_item *run = item_of(timing, stint, CAUSE_RUNNING, "");
	const struct schedule_attribute *schedule = &stint->schedule;
	uint64_t time_ns =
		MIN(schedule->held_ns, run->time_ns - MIN(run->time_ns, schedule->cpu_ns));

	if (!time_ns)
		return;

	struct time_item *held = item_of(timing, stint, CAUSE_TRACING, "");

	held->time_ns = time_ns;
	held->share_ns = (uint64_t)((double)run->share_ns * (double)time_ns / (double)run->time_ns);
	held->share_ns = MIN(held->share_ns, run->share_ns);
	run->time_ns -= time_ns;
	run->share_ns -= held->share_ns;
}

static void stint_end(struct timing *timing, struct stint *stint)
{
	void **items = map_values(&stint->items);

	stint->end_ns = timing->now_ns;
	tracing_set_apart(timing, stint);
	for (void **each = items; *each; each++) {
		struct time_item *item = *each;

		if ((item->kind != CAUSE_FILE && item->kind != CAUSE_LOCK) || !item->what[0] ||
		    item->time_ns >= (stint->end_ns - stint->start_ns) / SMALL_PARTS)
			continue;

		struct time_item *rest = item_of(timing, stint, item->kind, "");

		rest->time_ns += item->time_ns;
		rest->share_ns += item->share_ns;
		rest->calls += item->calls;
		item->time_ns = 0;
	}
	free(items);
	MAP_FOR_EACH (entry, &stint->items) {
		if (((struct time_item *)entry->value)->time_ns)
			VEC_PUSH(&stint->ranked, *(struct time_item *)entry->value);
		free(entry->value);
	}
	map_free(&stint->items);
	if (stint->ranked.count)
		qsort(stint->ranked.items, stint->ranked.count, sizeof(struct time_item),
		      longest_first);
}

static struct activity *thread_begin(struct timing *timing, const struct event_context *context)
{
	struct activity *activity = xcalloc(1, sizeof *activity);
	const struct event *event = context->event;

	if (context->begins_process) {
		stint_begin(timing, context->process);
		timing->accounts.processes++;
	}
	activity->stint = context->process->notes[timing->report.slot];
	activity->stint->threads++;
	activity->interrupted =
		(struct cause){ CAUSE_OTHER, RANK_OUTSIDE, "a wait from before the attach" };
	if (!context->parent)
		schedule_ask(event, event->tid, &activity->schedule);
	activity_begin(timing, activity, running);
	return context->thread->notes[timing->report.slot] = activity;
}

static void thread_end(struct timing *timing, struct traced_thread *thread)
{
	activity_end(timing, thread->notes[timing->report.slot], "");
	free(thread->notes[timing->report.slot]);
	thread->notes[timing->report.slot] = NULL;
}

static void exec_take(struct timing *timing, struct event_context *context,
		      struct activity *activity)
{
	timing->accounts.execs++;
	if (activity->stint->has_execed) {
		stint_end(timing, activity->stint);
		activity->stint = stint_begin(timing, context->process);
		activity->stint->threads = 1;
	}
	activity->stint->has_execed = true;
	activity->stint->program = intern_string(&timing->texts, context->process->name);
}

static char *call_text(struct call *call)
{
	static const struct style style = { SHOWN_STRING_SIZE, .fd_paths = true };
	struct buf text = { 0 };

	if (!format_entry(&text, &style, call) && call->end == CALL_RETURNED)
		format_exit(&text, &style, call);
	buf_text(&text, ") = ");
	if (call->end != CALL_RETURNED || !format_result(&text, &style, call))
		buf_char(&text, '?');
	buf_string(&text);
	return text.bytes;
}

static void slow_call_offer(struct timing *timing, struct event_context *context,
			    const struct activity *activity, uint64_t time_ns)
{
	struct slow_call *slowest = timing->accounts.slowest;
	size_t rank = SLOW_CALLS_KEPT - 1;

	if (time_ns <= slowest[rank].time_ns)
		return;
	free(slowest[rank].text);
	for (; rank && slowest[rank - 1].time_ns < time_ns; rank--)
		slowest[rank] = slowest[rank - 1];
	slowest[rank] = (struct slow_call){ time_ns, context->thread->tid, activity->stint,
					    call_text(context->call) };
}

static struct cause cause_now(struct timing *timing, struct event_context *context,
			      const struct activity *activity)
{
	if (event_context_is(context, "restart_syscall"))
		return activity->interrupted;
	return causes_of_call(&timing->causes, context);
}

static void call_enter(struct timing *timing, struct event_context *context,
		       struct activity *activity)
{
	activity_change(timing, activity, cause_now(timing, context, activity));
	if (event_context_is(context, "exit_group") || event_context_is_exec(context))
		process_sample(timing, context);
	else if (event_context_is(context, "exit"))
		schedule_sample(timing, context->event, context->thread);
}

static void call_exit(struct timing *timing, struct event_context *context,
		      struct activity *activity)
{
	/* By now a thread that was joined is gone, and its wait would look like that for a lock. */
	struct cause cause = activity->kind == CAUSE_THREAD
				     ? (struct cause){ CAUSE_THREAD, RANK_PARENT, "" }
				     : cause_now(timing, context, activity);
	uint64_t time_ns = timing->now_ns - activity->since_ns;

	activity->kind = cause.kind;

	uint64_t share_ns = activity_end(timing, activity, cause.what);

	if (context->error)
		activity->interrupted = (struct cause){ cause.kind, activity->rank,
							intern_string(&timing->texts, cause.what) };
	if (context->has_succeeded && event_context_is_exec(context))
		exec_take(timing, context, activity);

	/* A call that only waited for traced threads is slow through no fault of its own. */
	if (activity->rank <= RANK_OUTSIDE || share_ns >= time_ns / 2)
		slow_call_offer(timing, context, activity, time_ns);
	activity_begin(timing, activity, running);
}

/* The parent of a vfork stands still until its child has run exec. */
static void parent_hold(struct timing *timing, const struct traced_thread *parent)
{
	struct activity *activity = parent->notes[timing->report.slot];

	if (activity && activity->kind == CAUSE_STARTING)
		activity_change(timing, activity,
				(struct cause){ CAUSE_STARTING, RANK_PARENT, "" });
}

static void thread_take(struct timing *timing, struct event_context *context,
			struct activity *activity)
{
	const struct event *event = context->event;

	if (context->syscall[0]) {
		(event->type == EVENT_ENTER ? call_enter : call_exit)(timing, context, activity);
	} else if (event->type == EVENT_STOPPED) {
		activity_change(timing, activity, (struct cause){ CAUSE_STOPPED, RANK_IDLE, "" });
	} else if (event->type == EVENT_SIGNAL) {
		if (activity->kind == CAUSE_STOPPED)
			activity_change(timing, activity, running);
		if (event->signal != SIGCHLD &&
		    timing->now_ns - activity->sampled_ns >= SIGNAL_SAMPLE_NS)
			process_sample(timing, context);
	} else if (event->type == EVENT_EXITED || event->type == EVENT_DETACH) {
		struct stint *stint = activity->stint;

		schedule_sample(timing, event, context->thread);
		thread_end(timing, context->thread);
		if (context->ends_process)
			stint_end(timing, stint);
	}
}

/* A damaged file may end while threads live. */
static void threads_abandon(struct timing *timing, const struct processes *processes)
{
	MAP_FOR_EACH (entry, &processes->threads)
		thread_end(timing, entry->value);
	MAP_FOR_EACH (entry, &processes->by_pid)
		stint_end(timing,
			  ((struct traced_process *)entry->value)->notes[timing->report.slot]);
}

static void time_take(struct report *self, struct event_context *context)
{
	struct timing *timing = (struct timing *)self;

	clock_advance(timing, MAX(context->event->time_ns, timing->now_ns));
	timing->causes.sockets.slot = self->slot;
	if (context->event->type == EVENT_END)
		threads_abandon(timing, context->processes);
	if (!context->thread)
		return;
	causes_take(&timing->causes, context);
	if (context->ousted)
		thread_end(timing, context->ousted);
	if (context->parent)
		parent_hold(timing, context->parent);

	struct activity *activity = context->thread->notes[self->slot];

	thread_take(timing, context, activity ? activity : thread_begin(timing, context));
}

static void time_drop(struct report *self, struct open_file *file)
{
	causes_drop(&((struct timing *)self)->causes, file);
}

static void time_answer(struct report *self, struct answer *answer)
{
	struct time_accounts *accounts = &((struct timing *)self)->accounts;

	/* Running is what is left between calls, so it takes in any call that was left out. */
	VEC_FOR_EACH (stint, &accounts->stints)
		VEC_FOR_EACH (item, &(*stint)->ranked)
			if (item->kind == CAUSE_RUNNING &&
			    (self->lacks_calls || self->run_info->is_narrowed))
				item->kind = CAUSE_UNKNOWN;
	time_print(accounts, answer);
}

static struct report *time_create(void)
{
	struct timing *timing = xcalloc(1, sizeof *timing);

	timing->report =
		(struct report){ .take = time_take, .print = time_answer, .drop = time_drop };
	return &timing->report;
}

const struct report_kind time_report = {
	.name = "time",
	.needs = { .optional = "all",
		   .stops = SOCKET_SETUP_CALLS,
		   .descriptors = true,
		   .follows = true },
	.create = time_create,
};
