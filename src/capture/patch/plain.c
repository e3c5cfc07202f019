/*
 * A call needs no frame if capture/probe/hit.c foresees that it is plain, if the very return
 * that was foreseen follows, and if the same holds for every call inside it. Records are first
 * looked through for such calls, and then passed on in runs. Any other record ends the look.
 * A run becomes ordinary events, or bare ones if --save is all that has to see it.
 */
#include "capture/patch/plain.h"

#include "capture/patch/ingest.h"
#include "capture/patch/plans.h"
#include "capture/patch/record.h"
#include "capture/patch/scale.h"
#include "capture/patch/stats.h"
#include "capture/probe/hit.h"
#include "capture/probe/probed.h"
#include "capture/ptrace/tracer.h"
#include "core/stream/stream.h"

/* A look ends between two calls once it has the first number of records, and else at the second. */
enum { LOOK_USUAL = 128, LOOK_MAX = 1024 };
enum { LOOK_SIZE_MAX = 128 << 10, CALLERS_REMEMBERED = 64 };

/* Where a plain call was made. The verdict holds while only plain calls follow. */
struct caller {
	struct bare_call call;
	uint64_t sp, return_address; /* As its entry's record has them. */
	uint64_t return_sp;
	uint32_t registers_size;
	bool wants_errno;
};

struct look {
	struct ring *ring;
	uint64_t last_ticks;
	bool goes_bare; /* The calls are only to be saved. */
	struct caller *known[CALLERS_REMEMBERED];
	struct caller callers[LOOK_MAX];
	size_t caller_count;

	size_t count;
	struct bare_event events[LOOK_MAX];
	size_t open_count;
	struct bare_event *open[1 + LOOK_MAX]; /* NULL, then the entries that have no exit yet. */
	struct chunk *free_chunk;
	/* A record's own head is larger than a chunk's, which leaves room for errno. */
	struct chunk chunks[LOOK_SIZE_MAX / sizeof(struct ring_chunk)];
};

static const struct caller *caller_of_entry(const struct bare_event *entry)
{
	return (const struct caller *)entry->call;
}

/* NULL unless the call is plain. Kept out of line, since a loop's calls are judged only once. */
__attribute__((noinline)) static struct caller *caller_judge(struct look *look,
							     const struct ring_record *entry)
{
	struct task *task = look->ring->task;
	const struct site *site = site_find(code_of(task), entry->address);
	const struct site *return_site = site_find(code_of(task), entry->word);
	struct plain_call plain;

	if (!site || !return_site || look->caller_count == LOOK_MAX || entry->reads >> CALL_REGS ||
	    !hit_foresee(task, site, return_site, entry->sp, &plain))
		return NULL;

	const struct plan *plan = plans_for_probed(plain.probed);
	const struct symbol *symbol = probed_symbol(plain.probed);
	enum admission admission =
		look->goes_bare ? tracer.options->shortcut->admission_of(symbol) : ADMIT_ALWAYS;

	if (!plan || (plan->exit && !return_site->has_outputs) || admission == ADMIT_NEVER)
		return NULL;
	look->callers[look->caller_count] = (struct caller){
		{ symbol, entry->address, plain.entry_sp, entry->reads },
		entry->sp,
		entry->word,
		plain.return_sp,
		__builtin_popcount(entry->reads) * sizeof(uint64_t),
		admission == ADMIT_WITH_ERRNO,
	};
	return &look->callers[look->caller_count++];
}

static inline const struct caller *caller_find(struct look *look, const struct ring_record *entry)
{
	struct caller **known = &look->known[(entry->word ^ entry->sp >> 4) % CALLERS_REMEMBERED];
	const struct caller *caller = *known;

	if (caller && caller->call.ip == entry->address && caller->sp == entry->sp &&
	    caller->return_address == entry->word && caller->call.known_regs == entry->reads)
		return caller;
	return *known = caller_judge(look, entry);
}

/* They follow `words_size` bytes of words. Returns false if the record has less than that. */
static inline bool chunks_note(struct look *look, struct bare_event *event,
			       const struct ring_record *record, size_t words_size,
			       enum phase phase)
{
	size_t head_size = sizeof *record + words_size;

	event->words = (const uint64_t *)(record + 1);
	event->chunk_count = 0;
	if (record->size <= head_size)
		return record->size == head_size;

	struct cursor chunks = { (const uint8_t *)record + head_size, record->size - head_size };

	event->chunks = look->free_chunk;
	for (; record_next_chunk(&chunks, phase, look->free_chunk); look->free_chunk++)
		event->chunk_count++;
	return true;
}

static void errno_note(struct look *look, struct bare_event *event,
		       const struct ring_record *record)
{
	event->chunks = look->free_chunk - event->chunk_count++;
	*look->free_chunk++ = (struct chunk){
		.bytes = (const uint8_t *)&record->error,
		.size = sizeof record->error,
		.attribute = ATTRIBUTE_ERRNO,
		.phase = AT_EXIT,
	};
}

/* `outer` is the open call's entry, or NULL. A call that is no deeper might take its slot. */
static inline bool entry_note(struct look *look, struct bare_event *event,
			      const struct ring_record *record, const struct bare_event *outer)
{
	const struct caller *caller = caller_find(look, record);

	if (!caller || (outer && caller->return_sp >= caller_of_entry(outer)->return_sp))
		return false;
	event->call = &caller->call;
	event->entry = NULL;
	return chunks_note(look, event, record, caller->registers_size, AT_ENTRY);
}

static inline bool exit_note(struct look *look, struct bare_event *event,
			     const struct ring_record *record, struct bare_event *entry)
{
	const struct caller *caller = caller_of_entry(entry);

	if ((record->flags & ~RECORD_ERRNO) != RECORD_RETURNED || record->reads ||
	    record->address != caller->return_address || record->sp != caller->return_sp ||
	    !chunks_note(look, event, record, CALL_RESULTS * sizeof(uint64_t), AT_EXIT))
		return false;
	event->call = &caller->call;
	event->entry = entry;
	if (caller->wants_errno && (record->flags & RECORD_ERRNO))
		errno_note(look, event, record);
	return true;
}

/* Makes events of the records with which the window begins, as long as they are ordinary. */
static void look_through(struct look *look)
{
	struct cursor records = ring_window_in_lap(look->ring);
	struct bare_event *event = look->events, **open = look->open;
	uint64_t before_ns = scale_ns_of(look->ring->last_ticks);
	const struct scale now = scale; /* A copy, which no store of the loop can change. */

	records.left = MIN(records.left, LOOK_SIZE_MAX);
	look->free_chunk = look->chunks;
	for (; event < look->events + (*open ? LOOK_MAX : LOOK_USUAL); event++) {
		const struct ring_record *record = record_take(&records);

		if (!record || record->kind != RECORD_HIT || record->ticks > look->last_ticks)
			break;
		if (!record->flags && entry_note(look, event, record, *open))
			*++open = event;
		else if (*open && exit_note(look, event, record, *open))
			open--;
		else
			break;
		event->time_ns = scale_ns_before(&now, now.ticks - record->ticks);
		event->overhead_ns = ingest_overhead_ns(record, event->time_ns - before_ns);
		before_ns = event->time_ns;
	}
	look->count = event - look->events;
	look->open_count = open - look->open;
}

static const struct ring_record *record_of(const struct bare_event *event)
{
	return (const struct ring_record *)event->words - 1;
}

/* Passes on and consumes the look's events from `first` up to `end`. */
static void run_pass(struct look *look, size_t first, size_t end)
{
	struct ring *ring = look->ring;

	if (first == end)
		return;

	const struct ring_record *last = record_of(&look->events[end - 1]);

	if (look->goes_bare) {
		stream_bare(&ring->task->thread, &look->events[first], end - first);
		fast_counts.probes += (end - first) / 2;
	} else {
		for (size_t i = first; i < end; i++)
			ingest_plain(ring->task, record_of(&look->events[i]), &look->events[i]);
	}
	ring->last_ticks = last->ticks;
	ring_consume(ring, last);
}

/* The calls that are still open go the usual way. Returns how many records were consumed. */
static size_t look_pass(struct look *look)
{
	size_t done = 0;

	for (size_t i = 1; i <= look->open_count; i++) {
		size_t at = look->open[i] - look->events;

		run_pass(look, done, at);
		if (!ingest_record(look->ring->task, record_of(look->open[i]),
				   look->open[i]->time_ns))
			return at;
		ring_consume(look->ring, record_of(look->open[i]));
		done = at + 1;
	}
	run_pass(look, done, look->count);
	return look->count;
}

size_t plain_drain(struct ring *ring, uint64_t last_ticks)
{
	static struct look look;
	size_t count = 0;

	/* A stack and an allocation site are worked out with the frames at hand. */
	if (tracer.options->stacks || tracer.options->allocation_sites)
		return 0;
	/* Records from before a jump of the counter need mending. */
	if (scale.jump.span)
		return 0;
	look.goes_bare = stream_has_shortcut() && scale.ns < *tracer.options->shortcut->closes_ns;
	look.ring = ring;
	look.last_ticks = MIN(last_ticks, scale.ticks);
	if (look.caller_count)
		memset(look.known, 0, sizeof look.known);
	look.caller_count = 0;
	do {
		look_through(&look);
		count += look_pass(&look);
	} while (look.count >= LOOK_USUAL && !look.open_count);
	return count;
}
