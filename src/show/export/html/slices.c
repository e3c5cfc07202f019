#include "show/export/html/slices.h"

#include <stdlib.h>

enum {
	LIMIT_USUAL = 1500000,
	LOAD_MIN = 128, /* A slice's load is the size of its text, but at least this. */
	TEXT_SIZE_MAX = (1 << 30) - 1,
	SLOW_AT_FIRST_NS = 1000000,
};

struct slices slices_new(uint32_t limit)
{
	uint64_t count = limit ? limit : LIMIT_USUAL;

	return (struct slices){ .load_max = count * LOAD_MIN,
				.quota = count,
				.slow_ns = SLOW_AT_FIRST_NS };
}

void slices_free(struct slices *slices)
{
	free(slices->kept.items);
	free(slices->series.items);
	buf_free(&slices->texts);
}

static uint64_t slice_load(const struct slice *slice)
{
	return MAX(slice->text_size, LOAD_MIN);
}

static struct series *series_of(struct slices *slices, const struct slice *slice)
{
	size_t index = 2 * (size_t)slice->name + slice->is_failed;

	VEC_REACH(&slices->series, index);
	return &slices->series.items[index];
}

static bool is_wanted(struct slices *slices, const struct slice *slice)
{
	struct series *series = series_of(slices, slice);
	uint64_t quota = slices->quota * (slice->is_failed ? FAILED_QUOTA_FACTOR : 1);

	while ((series->count - 1) >> series->stride_bits >= quota)
		series->stride_bits++;
	return slice->ordinal % (UINT64_C(1) << series->stride_bits) == 0 ||
	       slice->ordinal == series->longest_ordinal || slice->duration_ns >= slices->slow_ns;
}

/* Drops what the rule no longer wants. Returns the load of the slow slices. */
static uint64_t slices_sweep(struct slices *slices)
{
	const char *text = slices->texts.bytes;
	uint64_t slow_load = 0;
	size_t count = 0;

	slices->texts.size = slices->load = 0;
	VEC_FOR_EACH (slice, &slices->kept) {
		if (is_wanted(slices, slice)) {
			memmove(slices->texts.bytes + slices->texts.size, text, slice->text_size);
			slices->texts.size += slice->text_size;
			slices->load += slice_load(slice);
			slow_load += slice->duration_ns >= slices->slow_ns ? slice_load(slice) : 0;
			slices->kept.items[count++] = *slice;
		}
		text += slice->text_size;
	}
	slices->kept.count = count;
	return slow_load;
}

/* It frees a quarter of the room, so that sweeps are rare. Slow slices may take half. */
static void slices_thin(struct slices *slices)
{
	uint64_t slow_load = slices_sweep(slices);

	while (slices->load > slices->load_max / 4 * 3) {
		if (slow_load > slices->load_max / 2 && slices->slow_ns <= UINT64_MAX / 2)
			slices->slow_ns *= 2;
		else if (slices->quota > 1)
			slices->quota = slices->quota * 3 / 4;
		else
			slices->load_max = 2 * slices->load; /* There are that many names. */
		slow_load = slices_sweep(slices);
	}
}

bool slices_offer(struct slices *slices, struct slice *slice)
{
	struct series *series = series_of(slices, slice);

	slices->offered++;
	slice->ordinal = series->count++;
	if (slice->duration_ns > series->longest_ns) {
		series->longest_ns = slice->duration_ns;
		series->longest_ordinal = slice->ordinal;
	}
	return is_wanted(slices, slice);
}

void slices_add(struct slices *slices, struct slice slice, const struct buf *text)
{
	const char *tab = memchr(text->bytes, '\t', text->size);
	size_t call_size = tab ? (size_t)(tab - text->bytes) : text->size;
	size_t start = slices->texts.size;

	buf_add(&slices->texts, text->bytes, MIN(call_size, SLICE_CALL_MAX));
	if (call_size > SLICE_CALL_MAX)
		buf_text(&slices->texts, "... <cut short>)");
	buf_add(&slices->texts, text->bytes + call_size, text->size - call_size);
	slices->texts.size = start + MIN(slices->texts.size - start, TEXT_SIZE_MAX);
	slice.text_size = slices->texts.size - start;
	VEC_PUSH(&slices->kept, slice);
	slices->load += slice_load(&slice);
	if (slices->load > slices->load_max)
		slices_thin(slices);
}

void slices_finish(struct slices *slices)
{
	slices_sweep(slices);
}
