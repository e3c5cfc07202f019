/*
 * Records are first looked through, to pair entries with returns, and then passed on. A call takes
 * the shortcut if it is plain and has ended, and so has every call inside it. Whatever is out of
 * the ordinary ends the look, and is left to capture/probe/hit.c, which knows every case.
 */
#include "capture/patch/shortcut.h"

#include "capture/patch/ingest.h"
#include "capture/patch/plans.h"
#include "capture/patch/record.h"
#include "capture/patch/scale.h"
#include "capture/patch/stats.h"
#include "capture/probe/hit.h"
#include "capture/probe/probed.h"
#include "capture/ptrace/tracer.h"
#include "core/stream/stream.h"

enum { PREVIEWS_MAX = 1024, CALLERS_REMEMBERED = 64 };

/* A call that is one call and nothing more: see hit_plain_call. */
struct plain_call {
	const struct symbol *symbol;
	uint64_t slot;
	enum admission admission;
};

/* A site from which a plain call was made. The verdict holds while only plain calls follow. */
struct caller {
	uint64_t address, sp, return_address;
	struct plain_call call;
};

/* An entry or a return that has been looked at. */
struct preview {
	const struct ring_record *record;
	uint64_t time_ns, clock_base_ns;
	struct preview *outer;  /* The entry that was open before it. */
	struct plain_call call; /* Zero until it is known to be plain. */
	bool is_paired;
};

struct look {
	struct task *task;
	uint64_t known_callers; /* A bit for each. */
	struct caller callers[CALLERS_REMEMBERED];
	struct preview previews[PREVIEWS_MAX];
};

static bool caller_judge(struct caller *caller, struct task *task, const struct ring_record *entry)
{
	const struct site *site = site_find(code_of(task), entry->address);
	const struct site *return_site = site_find(code_of(task), entry->word);
	uint64_t slot = entry->sp;
	struct probed *probed =
		site && return_site ? hit_plain_call(task, site, return_site, &slot) : NULL;
	const struct plan *plan = probed ? plans_for_probed(probed) : NULL;

	if (!plan || (plan->exit && !return_site->has_outputs))
		return false;

	const struct symbol *symbol = probed_symbol(probed);

	*caller =
		(struct caller){ entry->address,
				 entry->sp,
				 entry->word,
				 { symbol, slot, tracer.options->shortcut->admission_of(symbol) } };
	return true;
}

/* NULL unless the call is plain. */
static inline const struct caller *caller_of(struct look *look, const struct ring_record *entry)
{
	unsigned index = (entry->word ^ entry->sp >> 4) % CALLERS_REMEMBERED;
	struct caller *caller = &look->callers[index];
	bool is_known = (look->known_callers >> index & 1) && caller->address == entry->address &&
			caller->sp == entry->sp && caller->return_address == entry->word;

	if (!is_known && !caller_judge(caller, look->task, entry))
		return NULL;
	look->known_callers |= UINT64_C(1) << index;
	return caller;
}

/* Whether its call and the open ones around it are plain, each lower in the stack. */
static inline bool entry_is_plain(struct look *look, struct preview *entry)
{
	if (entry->call.symbol)
		return true;
	if (entry->outer && !entry_is_plain(look, entry->outer))
		return false;

	const struct caller *caller = caller_of(look, entry->record);

	if (!caller || (entry->outer && caller->call.slot >= entry->outer->call.slot))
		return false;
	entry->call = caller->call;
	return true;
}

static inline bool previews_pair(struct look *look, struct preview *entry, struct preview *exit)
{
	const struct ring_record *record = exit->record;

	if ((record->flags & ~RECORD_ERRNO) != RECORD_RETURNED ||
	    record->address != entry->record->word || !entry_is_plain(look, entry) ||
	    record->sp != entry->call.slot + sizeof(uint64_t) ||
	    entry->call.admission == ADMIT_NEVER ||
	    exit->time_ns >= *tracer.options->shortcut->closes_ns)
		return false;
	exit->call = entry->call;
	entry->is_paired = exit->is_paired = true;
	return true;
}

/* Returns how many previews it made. */
static size_t look_through(struct look *look, const struct ring *ring, uint64_t last_ticks)
{
	size_t count = 0, offset = 0, lap_left = RING_SIZE - ring->tail % RING_SIZE;

	for (struct preview *open = NULL; count < PREVIEWS_MAX && offset < lap_left; count++) {
		const struct ring_record *record = ring_window_record(ring, offset);
		struct preview *preview = &look->previews[count];
		struct record_parts parts;

		if (!record || record->kind != RECORD_HIT ||
		    scale_mend(record->ticks) > last_ticks || !record_split(&parts, record))
			break;
		*preview = (struct preview){ record, scale_ns_of(record->ticks), .outer = open };
		if (!record->flags)
			open = preview;
		else if (open && previews_pair(look, open, preview))
			open = open->outer;
		else
			break;
		offset += record->size;
	}
	return count;
}

static inline void pass_bare(struct task *task, struct preview *preview)
{
	/* The record's own head is larger than a chunk's, which leaves room for errno. */
	static struct chunk chunks[RECORD_SIZE_MAX / sizeof(struct ring_chunk)];
	const struct ring_record *record = preview->record;
	enum phase phase = record->flags & RECORD_RETURNED ? AT_EXIT : AT_ENTRY;
	struct record_parts parts;
	uint32_t count = 0;

	if (!record_split(&parts, record))
		return;
	while (record_next_chunk(&parts.chunks, phase, &chunks[count]))
		count++;
	if (preview->call.admission == ADMIT_WITH_ERRNO && (record->flags & RECORD_ERRNO))
		chunks[count++] = (struct chunk){ 0,
						  (const uint8_t *)&record->error,
						  sizeof record->error,
						  0,
						  ATTRIBUTE_ERRNO,
						  AT_EXIT };
	fast_counts.probes += phase == AT_ENTRY;
	ingest_charge(task, record);
	stream_bare(&task->thread,
		    &(struct bare_event){
			    .type = phase == AT_ENTRY ? EVENT_ENTER : EVENT_EXIT,
			    .time_ns = preview->time_ns,
			    .symbol = preview->call.symbol,
			    .chunks = chunks,
			    .chunk_count = count,
			    .ip = record->address,
			    .sp = preview->call.slot + sizeof(uint64_t) -
				  abi_registers(ABI_NATIVE)->pushed,
			    .known_regs = record->reads,
			    .regs = parts.registers,
			    .results = parts.results,
		    },
		    phase == AT_ENTRY ? &preview->clock_base_ns : &preview->outer->clock_base_ns);
}

size_t shortcut_drain(struct ring *ring, uint64_t last_ticks)
{
	static struct look look;

	look.task = ring->task;
	look.known_callers = 0;

	size_t count = look_through(&look, ring, last_ticks);

	for (size_t i = 0; i < count; i++) {
		struct preview *preview = &look.previews[i];

		if (preview->is_paired)
			pass_bare(ring->task, preview);
		else if (!ingest_record(ring->task, preview->record, preview->time_ns))
			return i;
		ring_consume(ring, preview->record);
	}
	return count;
}
