/* Fields of the structs that ioctls take. */
#include <stdio.h>

#include "core/base/alloc.h"
#include "show/decode/walk.h"

enum { INPUT_BITS_ABRIDGED = 4, TIMER_HZ = 1193182 };

/* first_bytes(count): the used part of an array of data, which -s does not cut. */
HOOK(first_bytes)
{
	emit_data(walk, hooked->type->format, hooked->place->bytes,
		  MIN(hooked->type->size, (uint64_t)hooked->args[0]));
}

static void walk_within(struct walk *walk, const struct hooked *hooked, uint32_t limit)
{
	const struct style *outer = walk->style;
	struct style style = *outer;

	style.string_limit = MIN(style.string_limit, limit);
	walk->style = &style;
	walk_value(walk, hooked->type, hooked->place);
	walk->style = outer;
}

/* first_few(count): an array of which text shows no more than that without -v. */
HOOK(first_few)
{
	if (hooked->args[0] || !walk->sink->glue || walk->style->verbose) {
		walk_within(walk, hooked, walk->sink->glue ? hooked->args[0] : UINT32_MAX);
		return;
	}
	/* With none to show, it does not matter whether they can be read. */
	emit_open(walk, GROUP_ARRAY);
	if (walk_evaluate(walk, hooked->type->expr))
		emit_more(walk, NULL);
	emit_close(walk, GROUP_ARRAY);
}

/* at_most(count): text that is cut there, if -s allows more. */
HOOK(at_most)
{
	walk_within(walk, hooked, hooked->args[0]);
}

/* Flags that text leaves blank if there are none. */
HOOK(blank_if_zero)
{
	if (hooked->number || !walk->sink->glue)
		walk_number(walk, hooked->type, hooked->number);
	else
		emit_name(walk, "", 0);
}

/* A terminal's input speed, which lies above its output speed. */
HOOK(input_speed)
{
	static const char *const shifts[] = { [CONSTANTS_ABBREV] = "<<IBSHIFT",
					      [CONSTANTS_RAW] = "<<0x10",
					      [CONSTANTS_VERBOSE] = "<<0x10 /* IBSHIFT */" };

	emit_wrap_open(walk, "");
	walk_number(walk, hooked->type, hooked->number >> 16);
	emit_wrap_close(walk, shifts[walk->style->constants]);
}

/* On a type with a hook, which -X raw does without. */
HOOK(unless_raw)
{
	bool is_raw = walk->style->constants == CONSTANTS_RAW;

	walk_value(walk, is_raw ? type_core(walk->tables, hooked->type) : hooked->type,
		   hooked->place);
}

/* On an inline field: text marks that the struct goes on. */
HOOK(ellipsis)
{
	(void)hooked;
	if (walk->sink->glue)
		emit_more(walk, NULL);
}

/* features_agreed(features asked for) */
HOOK(features_agreed)
{
	if ((uint64_t)hooked->args[0] == hooked->number) {
		walk_number(walk, hooked->type, hooked->number);
		return;
	}
	emit_open(walk, GROUP_CHANGE);
	emit_key(walk, "before");
	walk_number(walk, hooked->type, hooked->args[0]);
	emit_key(walk, "after");
	emit_wrap_open(walk, "features=");
	walk_number(walk, hooked->type, hooked->number);
	emit_wrap_close(walk, "");
	emit_close(walk, GROUP_CHANGE);
}

/* ifreq_multiple(size of one) */
HOOK(ifreq_multiple)
{
	int64_t size = hooked->number;
	char text[48];

	walk_number(walk, hooked->type, size);
	if (size <= 0 || size % hooked->args[0])
		return;
	snprintf(text, sizeof text, "%d * sizeof(struct ifreq)", (int)(size / hooked->args[0]));
	emit_comment(walk, text);
}

/* input_bits(type(code), count): the codes below `count` whose bits are set. */
HOOK(input_bits)
{
	struct place *place = hooked->place;
	uint64_t count = MIN(8 * place->room, (uint64_t)hooked->args[1]), shown = 0;
	bool is_abridged = walk->sink->glue && !walk->style->verbose;

	if (!place_load(walk, place, MIN(place->room, align_up(count, 64) / 8))) {
		emit_unreadable(walk, place);
		return;
	}
	emit_open(walk, GROUP_SET);
	for (uint64_t bit = 0; bit < count; bit++) {
		if (!(place->bytes[bit / 8] >> bit % 8 & 1))
			continue;
		if (is_abridged && shown++ == INPUT_BITS_ABRIDGED) {
			emit_more(walk, NULL);
			break;
		}
		walk_number(walk, walk_type(walk, hooked->args[0]), bit);
	}
	emit_close(walk, GROUP_SET);
}

/* The period of the console's speaker, in ticks of its timer. */
HOOK(pitch)
{
	char text[32] = "off";

	if (hooked->number && hooked->number <= TIMER_HZ)
		snprintf(text, sizeof text, "%u Hz", TIMER_HZ / (unsigned)hooked->number);
	walk_number(walk, hooked->type, hooked->number);
	emit_comment(walk, text);
}

/* A duration in milliseconds, above a period of 16 bits. */
HOOK(tone)
{
	unsigned duration_ms = hooked->number >> 16, period = hooked->number & 0xffff;
	char text[32];

	if (duration_ms)
		snprintf(text, sizeof text, "%u<<16|%u", duration_ms, period);
	else
		snprintf(text, sizeof text, "%u", period);
	emit_spelled(walk, text, hooked->number);
	if (walk->style->constants == CONSTANTS_RAW)
		return;
	if (duration_ms && period)
		snprintf(text, sizeof text, "%u Hz, %u ms", TIMER_HZ / period, duration_ms);
	emit_comment(walk, duration_ms && period ? text : "off");
}

/* keycode_pair(type(key)): a scan code, and the key that it stands for. */
HOOK(keycode_pair)
{
	emit_open(walk, GROUP_ARRAY);
	emit_number(walk, NUMBER_UNSIGNED, place_uint(hooked->place, 0, 4));
	walk_number(walk, walk_type(walk, hooked->args[0]), place_uint(hooked->place, 4, 4));
	emit_close(walk, GROUP_ARRAY);
}
