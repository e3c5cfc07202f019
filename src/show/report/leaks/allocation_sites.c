#include "show/report/leaks/allocation_sites.h"

#include <stdlib.h>

#include "core/base/path.h"
#include "core/event/allocators.h"
#include "show/format/frames.h"
#include "show/report/ledger.h"

enum { CALLERS_SHOWN = 2, CALLS_SHOWN = 3 };

/* A place's text, taken apart. */
struct place {
	const char *call; /* What the allocation site called. */
	struct stack_frame allocation_site, caller;
	bool has_allocation_site, has_caller;
	bool is_runtime; /* No frame is the program's own, so the allocation site is the innermost.
			  */
	const char *doubt; /* Why the program's own frame may have been missed, or NULL. */
	struct cursor stack;
};

/* The text is the name with its NUL, the size of ATTRIBUTE_ALLOCATION_SITE, that attribute, and
 * then any stack. */
uint32_t places_add(struct places *places, struct call *call, const char *name)
{
	struct view allocation_site =
		captured_attribute(&call->captured, AT_EXIT, ATTRIBUTE_ALLOCATION_SITE, 0);
	struct buf *text = &places->scratch;

	text->size = 0;
	buf_add(text, name, strlen(name) + 1);
	buf_add(text, &allocation_site.size, sizeof allocation_site.size);
	buf_add(text, allocation_site.bytes, allocation_site.size);
	if (places->by_stack) {
		struct view stack =
			captured_attribute(&call->captured, AT_ENTRY, ATTRIBUTE_STACK, 0);

		buf_add(text, stack.bytes, stack.size);
	}
	return intern_add(&places->texts, text->bytes, text->size) + 1;
}

uint32_t places_add_unseen(struct places *places, const char *name)
{
	return places_add(places, &(struct call){ 0 }, name);
}

/* glibc's own names for strdup and the like are those with underscores before them. */
static const char *wrapper_name(const struct stack_frame *wrapper)
{
	if (!wrapper->symbol[0])
		return path_name(wrapper->module);
	if (strcmp(wrapper->symbol, "__fopen_internal") == 0) /* fopen jumps to it. */
		return "fopen";
	return strchr(wrapper->symbol, ':') ? wrapper->symbol
					    : wrapper->symbol + strspn(wrapper->symbol, "_");
}

/* The caller is the first that has a name, if any has. */
static void place_read_frames(struct place *place, const uint8_t *attribute, size_t size)
{
	struct stack_reader reader = stack_read(attribute + 1, size - 1);
	struct stack_frame wrapper, frame;
	bool is_wrapped = attribute[0] && stack_next(&reader, &wrapper);

	place->has_allocation_site = stack_next(&reader, &place->allocation_site);
	while (!(place->has_caller && place->caller.symbol[0]) && stack_next(&reader, &frame)) {
		if (!place->has_caller || frame.symbol[0])
			place->caller = frame;
		place->has_caller = true;
	}
	place->doubt = reader.cut;
	if (is_wrapped && place->has_allocation_site) {
		place->call = wrapper_name(&wrapper);
	} else if (is_wrapped) {
		place->allocation_site = wrapper;
		place->has_allocation_site = true;
		place->is_runtime = !place->doubt;
	}
}

static struct place place_read(const struct places *places, uint32_t number)
{
	const struct interned *text = places->texts.texts.items[number - 1];
	const uint8_t *attribute = (const uint8_t *)text->bytes + strlen(text->bytes) + 1;
	const uint8_t *end = (const uint8_t *)text->bytes + text->size;
	struct place place = { .call = text->bytes, .doubt = "its place was not captured" };
	size_t size;

	memcpy(&size, attribute, sizeof size);
	attribute += sizeof size;
	if (size)
		place_read_frames(&place, attribute, size);
	place.stack = (struct cursor){ attribute + size, end - attribute - size };
	return place;
}

bool place_calls_allocator(const struct places *places, uint32_t number)
{
	return allocator_find(place_read(places, number).call);
}

/* Without its template arguments, which can fill a screen. */
static void add_short_name(struct buf *out, const char *name)
{
	const char *keyword = strstr(name, "operator");
	unsigned depth = 0;

	for (const char *next = name; *next; next++) {
		if (next == keyword && !depth) {
			buf_text(out, next);
			return;
		}
		depth += *next == '<' && next != name;
		if (!depth)
			buf_char(out, *next);
		depth -= *next == '>' && depth;
	}
}

static void add_frame(struct buf *out, const struct stack_frame *frame)
{
	add_short_name(out, frame->symbol);
	if (frame->line)
		buf_printf(out, " (%s:%u)", path_name(frame->file), frame->line);
	else if (frame->symbol[0])
		buf_printf(out, "+%#jx (%s)", (uintmax_t)frame->offset, path_name(frame->module));
	else
		buf_printf(out, "%s+%#jx", path_name(frame->module), (uintmax_t)frame->address);
}

static void add_identity(struct buf *key, const struct stack_frame *frame)
{
	buf_printf(key, "%s\n%s\n%s\n%ju", frame->module, frame->symbol, frame->file,
		   (uintmax_t)(frame->line ? frame->line : frame->address));
}

struct allocation_site *allocation_sites_add(struct allocation_sites *allocation_sites,
					     struct places *places, struct holding holding)
{
	struct place place = place_read(places, holding.place);
	struct buf *key = &places->scratch;

	key->size = 0;
	buf_text(key, place.doubt ? place.doubt : "");
	if (place.has_allocation_site)
		add_identity(key, &place.allocation_site);
	else
		buf_text(key, place.call);
	buf_add(key, place.stack.next, place.stack.left);

	uint32_t index = intern_add(&allocation_sites->keys, key->bytes, key->size);

	VEC_REACH(&allocation_sites->all, index);

	struct allocation_site *allocation_site = &allocation_sites->all.items[index];

	VEC_PUSH(&allocation_site->holdings, holding);
	allocation_site->count += holding.count;
	allocation_site->bytes += holding.bytes;
	allocation_site->growth += holding.growth;
	allocation_sites->growth += holding.growth;
	allocation_sites->count += holding.count;
	allocation_sites->bytes += holding.bytes;
	return allocation_site;
}

static int holding_compare(const void *first, const void *second)
{
	const struct holding *a = first, *b = second;

	if (a->growth != b->growth)
		return larger_first(a->growth, b->growth);
	if (a->bytes != b->bytes)
		return larger_first(a->bytes, b->bytes);
	return a->count != b->count ? larger_first(a->count, b->count)
				    : larger_first(b->place, a->place);
}

static struct holding allocation_site_total(const struct allocation_site *allocation_site)
{
	return (struct holding){ allocation_site->holdings.items[0].place, allocation_site->count,
				 allocation_site->bytes, allocation_site->growth };
}

static int allocation_site_compare(const void *first, const void *second)
{
	struct holding a = allocation_site_total(first), b = allocation_site_total(second);

	return holding_compare(&a, &b);
}

void allocation_sites_rank(struct allocation_sites *allocation_sites)
{
	VEC_FOR_EACH (allocation_site, &allocation_sites->all)
		qsort(allocation_site->holdings.items, allocation_site->holdings.count,
		      sizeof(struct holding), holding_compare);
	if (allocation_sites->all.count)
		qsort(allocation_sites->all.items, allocation_sites->all.count,
		      sizeof(struct allocation_site), allocation_site_compare);
	intern_free(&allocation_sites->keys);
}

struct shares {
	VEC(struct holding) all;
};

/* The allocation site's holdings, summed by what `format_value` makes of their places, the greatest
 * first. */
static struct shares shares_of(const struct allocation_site *allocation_site,
			       const struct places *places,
			       void (*format_value)(struct buf *out, const struct place *place))
{
	struct shares shares = { 0 };
	struct intern texts = { 0 };
	struct buf text = { 0 };

	VEC_FOR_EACH (holding, &allocation_site->holdings) {
		struct place place = place_read(places, holding->place);

		text.size = 0;
		format_value(&text, &place);
		if (!text.size)
			continue;

		uint32_t index = intern_add(&texts, text.bytes, text.size);

		VEC_REACH(&shares.all, index);
		shares.all.items[index].place = holding->place;
		shares.all.items[index].count += holding->count;
		shares.all.items[index].bytes += holding->bytes;
	}
	if (shares.all.count)
		qsort(shares.all.items, shares.all.count, sizeof(struct holding), holding_compare);
	intern_free(&texts);
	buf_free(&text);
	return shares;
}

static void format_call(struct buf *out, const struct place *place)
{
	add_short_name(out, place->call);
}

static void format_caller(struct buf *out, const struct place *place)
{
	if (place->has_caller)
		add_frame(out, &place->caller);
}

static void print_frame(struct answer *answer, const struct stack_frame *frame)
{
	struct buf text = { 0 };

	add_frame(&text, frame);
	answer_text(answer, buf_string(&text));
	buf_free(&text);
}

static void print_calls(const struct allocation_site *allocation_site, const struct places *places,
			struct answer *answer)
{
	struct shares calls = shares_of(allocation_site, places, format_call);
	struct buf text = { 0 };

	for (size_t i = 0; i < MIN(calls.all.count, CALLS_SHOWN); i++) {
		buf_text(&text, i ? ", " : ", by ");
		add_short_name(&text, place_read(places, calls.all.items[i].place).call);
	}
	buf_text(&text, calls.all.count > CALLS_SHOWN ? ", ..." : "");
	answer_text(answer, buf_string(&text));
	buf_free(&text);
	free(calls.all.items);
}

/* They help if the allocation site serves several, or has no name. */
static void print_callers(const struct allocation_site *allocation_site,
			  const struct places *places, struct answer *answer, unsigned column)
{
	struct shares callers = shares_of(allocation_site, places, format_caller);
	size_t count = callers.all.count, shown = answer_shown(answer, count, CALLERS_SHOWN);

	for (size_t i = 0; count && i < shown; i++) {
		const struct holding *share = &callers.all.items[i];
		struct place place = place_read(places, share->place);

		if (count == 1 && (place.allocation_site.symbol[0] || !place.caller.symbol[0]))
			break;
		buf_printf(answer->out, "%*sunder ", column, "");
		print_frame(answer, &place.caller);
		if (count > 1)
			buf_printf(answer->out, ": %s",
				   allocation_site->bytes ? count_text(share->bytes, "byte").text
							  : count_text(share->count, "time").text);
		if (i + 1 == shown && shown < count)
			buf_printf(answer->out, "; and %zu more callers", count - shown);
		buf_char(answer->out, '\n');
	}
	free(callers.all.items);
}

static void print_stack(struct cursor stack, struct answer *answer, unsigned column)
{
	struct stack_reader reader = stack_read(stack.next, stack.left);

	for (struct stack_frame frame; stack_next(&reader, &frame);) {
		buf_printf(answer->out, "%*s> ", column, "");
		print_frame(answer, &frame);
		buf_char(answer->out, '\n');
	}
	if (!reader.cut)
		return;
	buf_printf(answer->out, "%*s> ", column, "");
	answer_text(answer, reader.cut);
	buf_char(answer->out, '\n');
}

void allocation_site_print(const struct allocation_site *allocation_site,
			   const struct places *places, struct answer *answer, unsigned column)
{
	struct place place = place_read(places, allocation_site->holdings.items[0].place);

	if (place.has_allocation_site)
		print_frame(answer, &place.allocation_site);
	else
		buf_char(answer->out, '?');
	print_calls(allocation_site, places, answer);
	if (place.doubt || place.is_runtime) {
		buf_text(answer->out, "; ");
		answer_text(answer, place.doubt ? place.doubt : "the runtime's own");
	}
	buf_char(answer->out, '\n');
	if (place.stack.left)
		print_stack(place.stack, answer, column);
	else
		print_callers(allocation_site, places, answer, column);
}

static void json_stack(struct answer *answer, struct cursor stack)
{
	struct chunk chunk = { .bytes = stack.next,
			       .size = stack.left,
			       .attribute = ATTRIBUTE_STACK };

	frames_format_json(answer->out, &(struct captured){ .chunks = &chunk, .count = 1 }, 0);
}

void allocation_site_print_json(const struct allocation_site *allocation_site,
				const struct places *places, struct answer *answer)
{
	struct place place = place_read(places, allocation_site->holdings.items[0].place);
	struct shares calls = shares_of(allocation_site, places, format_call);
	struct shares callers = shares_of(allocation_site, places, format_caller);

	if (place.has_allocation_site) {
		buf_text(answer->out, ",\"maker\":");
		frame_format_json(answer->out, &place.allocation_site);
	}
	answer_flag(answer, "runtime", place.is_runtime);
	answer_string(answer, "doubt", place.doubt);
	answer_nest(answer, "by", '[');
	VEC_FOR_EACH (share, &calls.all)
		answer_string(answer, NULL, place_read(places, share->place).call);
	answer_unnest(answer, ']');
	answer_nest(answer, "callers", '[');
	VEC_FOR_EACH (share, &callers.all) {
		struct place called = place_read(places, share->place);

		answer_nest(answer, NULL, '{');
		buf_text(answer->out, "\"caller\":");
		frame_format_json(answer->out, &called.caller);
		answer_number(answer, "count", (int64_t)share->count);
		answer_number(answer, "bytes", (int64_t)share->bytes);
		answer_unnest(answer, '}');
	}
	answer_unnest(answer, ']');
	if (place.stack.left)
		json_stack(answer, place.stack);
	free(calls.all.items);
	free(callers.all.items);
}
