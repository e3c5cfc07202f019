/*
 * The rings are drained in rounds. Each ring that has records is a source of the round's merge,
 * which is timed in the processor's ticks and ends at the latest reading of patch/scale.h.
 */
#include "capture/patch/drain.h"

#include "capture/patch/ingest.h"
#include "capture/patch/plain.h"
#include "capture/patch/rings.h"
#include "capture/patch/scale.h"
#include "capture/ptrace/tracer.h"
#include "capture/syscall/syscall.h"
#include "core/stream/stream.h"

enum {
	IDLE_NS = 40 * NS_PER_MS,
	PAUSE_MIN_NS = 100 * NS_PER_US,
	PAUSE_MAX_NS = 8 * NS_PER_MS,
	/* A wakeup costs as much as a hundred records, and a ring holds some thousands. */
	FEW_RECORDS = 400,
	MANY_RECORDS = 1200,
	MANY_RINGS = 16,
};

/* How many records were taken at stops since the last poll. */
static size_t drained;

/* The last round over many rings: how many stops were known before it, and how long it counts. */
static struct {
	uint64_t stops, until_ns;
} last_round;

void drain_report_loss(struct task *task, const char *reason)
{
	if (task->syscall.call)
		stream_exit(&task->thread, task->syscall.call, CALL_UNWATCHED, stream_now());
	task->syscall.call = NULL;
	task->syscall.is_open = false;
	stream_emit(&task->thread, (struct event){ .type = EVENT_LOST, .lost.reason = reason });
}

static void discard(struct ring *ring)
{
	ring->tail = ring->head;
	ring->window.size = ring->window_at = 0;
	drain_report_loss(ring->task, "the program overwrote the memory that held its calls");
}

/* The task whose stop began this round, or NULL. */
static const struct task *stopped_task;

static uint64_t next_ticks(void *context)
{
	struct ring *ring = context;
	bool is_damaged = false;
	const struct ring_record *record = ring_peek(ring, &is_damaged);

	if (is_damaged)
		discard(ring);
	if (!record)
		return NO_RECORD;

	uint64_t ticks = scale_mend(record->ticks);

	/* A stopped thread's records are all in the past, whatever they say. */
	return ring->task == stopped_task ? MIN(ticks, scale.ticks) : ticks;
}

static size_t records_take(void *context, uint64_t last_ticks)
{
	struct ring *ring = context;
	const struct ring_record *record;
	bool is_damaged = false;
	size_t count = 0;

	while ((record = ring_peek(ring, &is_damaged)) &&
	       (!count || scale_mend(record->ticks) <= last_ticks)) {
		count++;
		if (!ingest_record(ring->task, record, scale_ns_of(record->ticks))) {
			is_damaged = true;
			break;
		}
		ring_consume(ring, record);
		if (record->kind == RECORD_HIT)
			count += plain_drain(ring, last_ticks);
	}
	if (is_damaged)
		discard(ring);
	ring->active_ns = scale.ns;
	return count;
}

/* A thread has moved on since it made its records, even if it is stopped now. */
static void threads_set_past(const struct merge *rings, bool is_past)
{
	VEC_FOR_EACH (input, &rings->inputs)
		((struct ring *)input->context)->task->thread.is_past = is_past;
}

/* The time is taken before the heads, so whatever led to a record of this round is in it too. */
static size_t drain_round(const struct task *stopped)
{
	static const struct source ring_source = { next_ticks, records_take };
	static struct merge rings;

	scale_update();
	stopped_task = stopped;
	rings.inputs.count = 0;
	VEC_FOR_EACH (ring, &watched_rings.all)
		if ((*ring)->task->thread.is_shown && ring_read_progress(*ring) &&
		    (*ring)->head != (*ring)->tail)
			merge_join(&rings, &ring_source, *ring);

	uint64_t reading_ns = watched_rings.all.count > MANY_RINGS && !stream_horizon_ns()
				      ? stream_now() - scale.ns
				      : 0;

	threads_set_past(&rings, true);

	size_t count = merge_run(&rings, scale.ticks);

	threads_set_past(&rings, false);
	last_round.stops = wait_count();
	last_round.until_ns = reading_ns ? stream_now() + reading_ns : 0;
	return count;
}

/*
 * A round that began after a stop has all that led to it, so one serves a whole queue of stops. The
 * records made since are dated no earlier than those stops, so it serves only as long as it took.
 */
static bool is_drained(const struct task *stopped)
{
	const struct ring *ring = stopped ? stopped->ring : NULL;

	return stopped && last_round.until_ns && last_round.stops == wait_count() &&
	       (!ring || ring->head == ring->tail) && stream_now() < last_round.until_ns;
}

void drain_all(struct task *stopped)
{
	if (is_drained(stopped))
		return;
	if (watched_rings.all.count || !scale.first_ticks)
		drained += drain_round(stopped);
}

uint64_t drain_poll(void)
{
	static uint64_t pause_ns = PAUSE_MIN_NS;

	if (!watched_rings.all.count)
		return FOREVER;

	size_t count = drained + drain_round(NULL);

	for (size_t i = watched_rings.all.count; i-- > 0;) {
		struct ring *ring = watched_rings.all.items[i];

		if (scale.ns - ring->active_ns > IDLE_NS && ring->head == ring->tail)
			ring_lull(ring);
	}
	drained = 0;
	if (count < FEW_RECORDS)
		pause_ns = MIN(2 * pause_ns, PAUSE_MAX_NS);
	else if (count > MANY_RECORDS)
		pause_ns = MAX(pause_ns / 4, PAUSE_MIN_NS);
	return count > MANY_RECORDS ? 0 : pause_ns;
}
