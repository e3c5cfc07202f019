/* Fields of the structs that ioctls take. */
#include <stdio.h>

#include "core/base/alloc.h"
#include "show/decode/walk.h"

enum { INPUT_BITS_ABRIDGED = 4, TIMER_HZ = 1193182 };

/* first_bytes(count): the used part of an array of data, which -s does not cut. */
CALLBACK(first_bytes)
{
	emit_data(walk, via->type->format, via->region->bytes,
		  MIN(via->type->size, (uint64_t)via->args[0]));
}

static void walk_within(struct walk *walk, const struct via *via, uint32_t limit)
{
	const struct style *outer = walk->style;
	struct style style = *outer;

	style.string_limit = MIN(style.string_limit, limit);
	walk->style = &style;
	walk_value(walk, via->type, via->region);
	walk->style = outer;
}

/* first_few(count): an array of which text shows no more than that without -v. */
CALLBACK(first_few)
{
	if (via->args[0] || !walk->sink->glue || walk->style->verbose) {
		walk_within(walk, via, walk->sink->glue ? via->args[0] : UINT32_MAX);
		return;
	}
	/* With none to show, it does not matter whether they can be read. */
	emit_open(walk, GROUP_ARRAY);
	if (walk_evaluate(walk, via->type->expr))
		emit_more(walk, NULL);
	emit_close(walk, GROUP_ARRAY);
}

/* at_most(count): text that is cut there, if -s allows more. */
CALLBACK(at_most)
{
	walk_within(walk, via, via->args[0]);
}

/* Flags that text leaves blank if there are none. */
CALLBACK(blank_if_zero)
{
	if (via->number || !walk->sink->glue)
		walk_number(walk, via->type, via->number);
	else
		emit_name(walk, "", 0);
}

/* A terminal's input speed, which lies above its output speed. */
CALLBACK(input_speed)
{
	static const char *const shifts[] = { [CONSTANTS_ABBREV] = "<<IBSHIFT",
					      [CONSTANTS_RAW] = "<<0x10",
					      [CONSTANTS_VERBOSE] = "<<0x10 /* IBSHIFT */" };

	emit_wrap_open(walk, "");
	walk_number(walk, via->type, via->number >> 16);
	emit_wrap_close(walk, shifts[walk->style->constants]);
}

/* On a type with a callback, which -X raw does without. */
CALLBACK(unless_raw)
{
	bool is_raw = walk->style->constants == CONSTANTS_RAW;

	walk_value(walk, is_raw ? type_core(walk->tables, via->type) : via->type, via->region);
}

/* On an inline field: text marks that the struct goes on. */
CALLBACK(ellipsis)
{
	(void)via;
	if (walk->sink->glue)
		emit_more(walk, NULL);
}

/* features_agreed(features asked for) */
CALLBACK(features_agreed)
{
	if ((uint64_t)via->args[0] == via->number) {
		walk_number(walk, via->type, via->number);
		return;
	}
	emit_open(walk, GROUP_CHANGE);
	emit_key(walk, "before");
	walk_number(walk, via->type, via->args[0]);
	emit_key(walk, "after");
	emit_wrap_open(walk, "features=");
	walk_number(walk, via->type, via->number);
	emit_wrap_close(walk, "");
	emit_close(walk, GROUP_CHANGE);
}

/* ifreq_multiple(size of one) */
CALLBACK(ifreq_multiple)
{
	int64_t size = via->number;
	char text[48];

	walk_number(walk, via->type, size);
	if (size <= 0 || size % via->args[0])
		return;
	snprintf(text, sizeof text, "%d * sizeof(struct ifreq)", (int)(size / via->args[0]));
	emit_comment(walk, text);
}

static void emit_input_codes(struct walk *walk, const struct via *via, uint64_t count)
{
	bool is_abridged = walk->sink->glue && !walk->style->verbose;
	uint64_t shown = 0;

	emit_open(walk, GROUP_SET);
	for (uint64_t bit = 0; bit < count; bit++) {
		if (!(via->region->bytes[bit / 8] >> bit % 8 & 1))
			continue;
		if (is_abridged && shown++ == INPUT_BITS_ABRIDGED) {
			emit_more(walk, NULL);
			break;
		}
		walk_number(walk, walk_type(walk, via->args[0]), bit);
	}
	emit_close(walk, GROUP_SET);
}

static void emit_words(struct walk *walk, const struct region *region, uint64_t size)
{
	uint32_t word = abi_word_size(walk->tables->abi);
	uint64_t shown = MIN(size / word, walk_element_limit(walk));

	emit_open(walk, GROUP_ARRAY);
	for (uint64_t i = 0; i < shown; i++)
		emit_number(walk, NUMBER_HEX, region_uint(region, i * word, word));
	if (shown < size / word)
		emit_more(walk, NULL);
	emit_close(walk, GROUP_ARRAY);
}

/*
 * input_bits(type(code), count, length): the codes below `count` whose bits are set in the first
 * `length` bytes. The raw form is the words that hold those bits.
 */
CALLBACK(input_bits)
{
	uint64_t count = MIN(8 * MIN((uint64_t)via->args[2], UINT32_MAX), (uint64_t)via->args[1]);
	uint64_t size = align_up((count + 7) / 8, abi_word_size(walk->tables->abi));
	enum constant_style style = walk->style->constants;

	if (!region_load(walk, via->region, size)) {
		emit_unreadable(walk, via->region);
	} else if (style == CONSTANTS_RAW && walk->sink->glue) {
		emit_words(walk, via->region, size);
	} else if (style == CONSTANTS_VERBOSE && walk->sink->glue) {
		emit_wrap_open(walk, "");
		emit_input_codes(walk, via, count);
		emit_wrap_open(walk, " /* ");
		emit_words(walk, via->region, size);
		emit_wrap_close(walk, " */");
		emit_wrap_close(walk, "");
	} else {
		emit_input_codes(walk, via, count);
	}
}

/* The period of the console's speaker, in ticks of its timer. */
CALLBACK(pitch)
{
	char text[32] = "off";

	if (via->number && via->number <= TIMER_HZ)
		snprintf(text, sizeof text, "%u Hz", TIMER_HZ / (unsigned)via->number);
	walk_number(walk, via->type, via->number);
	emit_comment(walk, text);
}

/* A duration in milliseconds, above a period of 16 bits. */
CALLBACK(tone)
{
	unsigned duration_ms = via->number >> 16, period = via->number & 0xffff;
	char text[32];

	if (duration_ms)
		snprintf(text, sizeof text, "%u<<16|%u", duration_ms, period);
	else
		snprintf(text, sizeof text, "%u", period);
	emit_formatted(walk, text, via->number);
	if (walk->style->constants == CONSTANTS_RAW)
		return;
	if (duration_ms && period)
		snprintf(text, sizeof text, "%u Hz, %u ms", TIMER_HZ / period, duration_ms);
	emit_comment(walk, duration_ms && period ? text : "off");
}

/* keycode_pair(type(key)): a scan code, and the key that it stands for. */
CALLBACK(keycode_pair)
{
	emit_open(walk, GROUP_ARRAY);
	emit_number(walk, NUMBER_UNSIGNED, region_uint(via->region, 0, 4));
	walk_number(walk, walk_type(walk, via->args[0]), region_uint(via->region, 4, 4));
	emit_close(walk, GROUP_ARRAY);
}
