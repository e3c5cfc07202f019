#include "capture/patch/drain.h"

#include "capture/keeper/stream.h"
#include "capture/patch/ingest.h"
#include "capture/patch/rings.h"
#include "capture/patch/scale.h"
#include "capture/patch/shortcut.h"
#include "capture/ptrace/tracer.h"
#include "capture/syscall/syscall.h"

enum {
	IDLE_NS = 40 * NS_PER_MS,
	PAUSE_MIN_NS = 100 * NS_PER_US,
	PAUSE_MAX_NS = 8 * NS_PER_MS,
	/* A wakeup costs as much as a hundred records, and a ring holds some thousands. */
	FEW_RECORDS = 400,
	MANY_RECORDS = 1200,
	MANY_RINGS = 16,
};

/* Of the records since the last poll. */
static size_t drained;

/* The last round over many rings: how many stops were known before it, and how long it counts. */
static struct {
	uint64_t stops, until_ns;
} last_round;

void drain_report_loss(struct task *task, const char *reason)
{
	if (task->syscall.call)
		stream_exit(task, task->syscall.call, CALL_UNWATCHED, stream_now());
	task->syscall.call = NULL;
	task->syscall.is_open = false;
	stream_emit(task, (struct event){ .type = EVENT_LOST, .lost.reason = reason });
}

static void discard(struct ring *ring)
{
	ring->tail = ring->head;
	ring->window.size = ring->window_at = 0;
	drain_report_loss(ring->task, "the program overwrote the memory that held its calls");
}

/* When the ring's next record was made, or FOREVER. */
static uint64_t next_ticks(struct ring *ring, const struct task *stopped)
{
	bool is_damaged = false;
	const struct ring_record *record = ring_peek(ring, &is_damaged);

	if (is_damaged)
		discard(ring);
	if (!record)
		return FOREVER;

	uint64_t ticks = scale_mend(record->ticks);

	/* A stopped thread's records are all in the past, whatever they say. */
	return ring->task == stopped ? MIN(ticks, scale.ticks) : ticks;
}

/* Takes the first record, and the following ones up to `last_ticks`. Returns how many. */
static size_t drain_one(struct ring *ring, uint64_t last_ticks)
{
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
		if (stream_has_shortcut())
			count += shortcut_drain(ring, last_ticks);
	}
	if (is_damaged)
		discard(ring);
	ring->active_ns = scale.ns;
	return count;
}

struct ready {
	struct ring *ring;
	uint64_t ticks; /* Of its next record. */
};

/* The rings that have records. While they are merged, this is a heap with the earliest on top. */
static VEC(struct ready) ready;

static struct ready *earlier_child(size_t parent)
{
	size_t first = 2 * parent + 1;

	if (first >= ready.count)
		return NULL;

	struct ready *child = &ready.items[first];

	return child + (first + 1 < ready.count && child[1].ticks < child[0].ticks);
}

/* Looks up the time of the ring at `place`, and lets it sink to where it belongs. */
static void ready_settle(size_t place, const struct task *stopped)
{
	struct ready sinking = ready.items[place];

	sinking.ticks = next_ticks(sinking.ring, stopped);
	for (struct ready *child; (child = earlier_child(place)) && child->ticks < sinking.ticks;
	     place = child - ready.items)
		ready.items[place] = *child;
	ready.items[place] = sinking;
}

static size_t merge(const struct task *stopped)
{
	size_t count = 0;

	for (size_t place = ready.count; place-- > 0;)
		ready_settle(place, stopped);
	while (ready.count && ready.items[0].ticks <= scale.ticks) {
		const struct ready *second = earlier_child(0);

		count += drain_one(ready.items[0].ring,
				   second ? MIN(second->ticks, scale.ticks) : scale.ticks);
		ready_settle(0, stopped);
	}
	return count;
}

/* The time is taken before the heads, so whatever led to a record of this round is in it too. */
static size_t drain_round(struct task *stopped)
{
	enum stop_kind stop = stopped ? stopped->stop : STOP_RUNNING;

	scale_update();
	ready.count = 0;
	VEC_FOR_EACH (ring, &watched_rings.all)
		if ((*ring)->task->thread.is_shown && ring_read_state(*ring) &&
		    (*ring)->head != (*ring)->tail)
			VEC_PUSH(&ready, (struct ready){ *ring, 0 });
	uint64_t reading_ns = watched_rings.all.count > MANY_RINGS && !tracer.horizon_ns
				      ? stream_now() - scale.ns
				      : 0;

	/* Its memory has moved on since it made these records, so it is no live reader to them. */
	if (stopped)
		stopped->stop = STOP_RUNNING;

	size_t count = merge(stopped);

	if (stopped)
		stopped->stop = stop;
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
