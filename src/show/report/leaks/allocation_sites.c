#include "show/report/leaks/allocation_sites.h"

#include <stdlib.h>

#include "core/base/path.h"
#include "core/event/allocators.h"
#include "show/format/frames.h"
#include "show/report/ledger.h"

enum { CALLERS_SHOWN = 2, CALLS_SHOWN = 3 };

/* An origin's text, taken apart. */
struct origin {
	const char *call; /* What the allocation site called. */
	struct stack_frame site, caller;
	bool has_allocation_site, has_caller;
	/* No frame is the program's own, so the allocation site is the innermost. */
	bool is_runtime;
	const char *doubt; /* Why the program's own frame may have been missed, or NULL. */
	struct cursor stack;
};

/*
 * The text is the name with its NUL, the size of ATTRIBUTE_ALLOCATION_SITE, that attribute, and
 * then any stack.
 */
uint32_t origins_add(struct origins *origins, struct call *call, const char *name)
{
	struct view site =
		captured_attribute(&call->captured, AT_EXIT, ATTRIBUTE_ALLOCATION_SITE, 0);
	struct buf *text = &origins->scratch;

	text->size = 0;
	buf_add(text, name, strlen(name) + 1);
	buf_add(text, &site.size, sizeof site.size);
	buf_add(text, site.bytes, site.size);
	if (origins->by_stack) {
		struct view stack =
			captured_attribute(&call->captured, AT_ENTRY, ATTRIBUTE_STACK, 0);

		buf_add(text, stack.bytes, stack.size);
	}
	return intern_add(&origins->texts, text->bytes, text->size) + 1;
}

uint32_t origins_add_unseen(struct origins *origins, const char *name)
{
	return origins_add(origins, &(struct call){ 0 }, name);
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
static void origin_read_frames(struct origin *origin, const uint8_t *attribute, size_t size)
{
	struct stack_reader reader = stack_read(attribute + 1, size - 1);
	struct stack_frame wrapper, frame;
	bool is_wrapped = attribute[0] && stack_next(&reader, &wrapper);

	origin->has_allocation_site = stack_next(&reader, &origin->site);
	while (!(origin->has_caller && origin->caller.symbol[0]) && stack_next(&reader, &frame)) {
		if (!origin->has_caller || frame.symbol[0])
			origin->caller = frame;
		origin->has_caller = true;
	}
	origin->doubt = reader.cut;
	if (is_wrapped && origin->has_allocation_site) {
		origin->call = wrapper_name(&wrapper);
	} else if (is_wrapped) {
		origin->site = wrapper;
		origin->has_allocation_site = true;
		origin->is_runtime = !origin->doubt;
	}
}

static struct origin origin_read(const struct origins *origins, uint32_t number)
{
	const struct interned *text = origins->texts.texts.items[number - 1];
	const uint8_t *attribute = (const uint8_t *)text->bytes + strlen(text->bytes) + 1;
	const uint8_t *end = (const uint8_t *)text->bytes + text->size;
	struct origin origin = { .call = text->bytes, .doubt = "its place was not captured" };
	size_t size;

	memcpy(&size, attribute, sizeof size);
	attribute += sizeof size;
	if (size)
		origin_read_frames(&origin, attribute, size);
	origin.stack = (struct cursor){ attribute + size, end - attribute - size };
	return origin;
}

bool origin_calls_allocator(const struct origins *origins, uint32_t number)
{
	return allocator_find(origin_read(origins, number).call);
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

struct allocation_site *allocation_sites_add(struct allocation_sites *sites,
					     struct origins *origins, struct holding holding)
{
	struct origin origin = origin_read(origins, holding.origin);
	struct buf *key = &origins->scratch;

	key->size = 0;
	buf_text(key, origin.doubt ? origin.doubt : "");
	if (origin.has_allocation_site)
		add_identity(key, &origin.site);
	else
		buf_text(key, origin.call);
	buf_add(key, origin.stack.next, origin.stack.left);

	uint32_t index = intern_add(&sites->keys, key->bytes, key->size);

	VEC_REACH(&sites->all, index);

	struct allocation_site *site = &sites->all.items[index];

	VEC_PUSH(&site->holdings, holding);
	site->count += holding.count;
	site->bytes += holding.bytes;
	site->growth += holding.growth;
	sites->growth += holding.growth;
	sites->count += holding.count;
	sites->bytes += holding.bytes;
	return site;
}

static int holding_compare(const void *first, const void *second)
{
	const struct holding *a = first, *b = second;

	if (a->growth != b->growth)
		return larger_first(a->growth, b->growth);
	if (a->bytes != b->bytes)
		return larger_first(a->bytes, b->bytes);
	return a->count != b->count ? larger_first(a->count, b->count)
				    : larger_first(b->origin, a->origin);
}

static struct holding allocation_site_total(const struct allocation_site *site)
{
	return (struct holding){ site->holdings.items[0].origin, site->count, site->bytes,
				 site->growth };
}

static int allocation_site_compare(const void *first, const void *second)
{
	struct holding a = allocation_site_total(first), b = allocation_site_total(second);

	return holding_compare(&a, &b);
}

void allocation_sites_rank(struct allocation_sites *sites)
{
	VEC_FOR_EACH (site, &sites->all)
		qsort(site->holdings.items, site->holdings.count, sizeof(struct holding),
		      holding_compare);
	if (sites->all.count)
		qsort(sites->all.items, sites->all.count, sizeof(struct allocation_site),
		      allocation_site_compare);
	intern_free(&sites->keys);
}

struct shares {
	VEC(struct holding) all;
};

/*
 * The allocation site's holdings, summed by what `format_value` makes of their origins, the
 * greatest first.
 */
static struct shares shares_of(const struct allocation_site *site, const struct origins *origins,
			       void (*format_value)(struct buf *out, const struct origin *origin))
{
	struct shares shares = { 0 };
	struct intern texts = { 0 };
	struct buf text = { 0 };

	VEC_FOR_EACH (holding, &site->holdings) {
		struct origin origin = origin_read(origins, holding->origin);

		text.size = 0;
		format_value(&text, &origin);
		if (!text.size)
			continue;

		uint32_t index = intern_add(&texts, text.bytes, text.size);

		VEC_REACH(&shares.all, index);
		shares.all.items[index].origin = holding->origin;
		shares.all.items[index].count += holding->count;
		shares.all.items[index].bytes += holding->bytes;
	}
	if (shares.all.count)
		qsort(shares.all.items, shares.all.count, sizeof(struct holding), holding_compare);
	intern_free(&texts);
	buf_free(&text);
	return shares;
}

static void format_call(struct buf *out, const struct origin *origin)
{
	add_short_name(out, origin->call);
}

static void format_caller(struct buf *out, const struct origin *origin)
{
	if (origin->has_caller)
		add_frame(out, &origin->caller);
}

static void print_frame(struct answer *answer, const struct stack_frame *frame)
{
	struct buf text = { 0 };

	add_frame(&text, frame);
	answer_text(answer, buf_string(&text));
	buf_free(&text);
}

static void print_calls(const struct allocation_site *site, const struct origins *origins,
			struct answer *answer)
{
	struct shares calls = shares_of(site, origins, format_call);
	struct buf text = { 0 };

	for (size_t i = 0; i < MIN(calls.all.count, CALLS_SHOWN); i++) {
		buf_text(&text, i ? ", " : ", by ");
		add_short_name(&text, origin_read(origins, calls.all.items[i].origin).call);
	}
	buf_text(&text, calls.all.count > CALLS_SHOWN ? ", ..." : "");
	answer_text(answer, buf_string(&text));
	buf_free(&text);
	free(calls.all.items);
}

/* They help if the allocation site serves several, or has no name. */
static void print_callers(const struct allocation_site *site, const struct origins *origins,
			  struct answer *answer, unsigned column)
{
	struct shares callers = shares_of(site, origins, format_caller);
	size_t count = callers.all.count, shown = answer_shown(answer, count, CALLERS_SHOWN);

	for (size_t i = 0; count && i < shown; i++) {
		const struct holding *share = &callers.all.items[i];
		struct origin origin = origin_read(origins, share->origin);

		if (count == 1 && (origin.site.symbol[0] || !origin.caller.symbol[0]))
			break;
		buf_printf(answer->out, "%*sunder ", column, "");
		print_frame(answer, &origin.caller);
		if (count > 1)
			buf_printf(answer->out, ": %s",
				   site->bytes ? count_text(share->bytes, "byte").text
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

void allocation_site_print(const struct allocation_site *site, const struct origins *origins,
			   struct answer *answer, unsigned column)
{
	struct origin origin = origin_read(origins, site->holdings.items[0].origin);

	if (origin.has_allocation_site)
		print_frame(answer, &origin.site);
	else
		buf_char(answer->out, '?');
	print_calls(site, origins, answer);
	if (origin.doubt || origin.is_runtime) {
		buf_text(answer->out, "; ");
		answer_text(answer, origin.doubt ? origin.doubt : "the runtime's own");
	}
	buf_char(answer->out, '\n');
	if (origin.stack.left)
		print_stack(origin.stack, answer, column);
	else
		print_callers(site, origins, answer, column);
}

static void json_stack(struct answer *answer, struct cursor stack)
{
	struct chunk chunk = { .bytes = stack.next,
			       .size = stack.left,
			       .attribute = ATTRIBUTE_STACK };

	frames_format_json(answer->out, &(struct captured){ .chunks = &chunk, .count = 1 }, 0);
}

void allocation_site_print_json(const struct allocation_site *site, const struct origins *origins,
				struct answer *answer)
{
	struct origin origin = origin_read(origins, site->holdings.items[0].origin);
	struct shares calls = shares_of(site, origins, format_call);
	struct shares callers = shares_of(site, origins, format_caller);

	if (origin.has_allocation_site) {
		buf_text(answer->out, ",\"maker\":");
		frame_format_json(answer->out, &origin.site);
	}
	answer_flag(answer, "runtime", origin.is_runtime);
	answer_string(answer, "doubt", origin.doubt);
	answer_nest(answer, "by", '[');
	VEC_FOR_EACH (share, &calls.all)
		answer_string(answer, NULL, origin_read(origins, share->origin).call);
	answer_unnest(answer, ']');
	answer_nest(answer, "callers", '[');
	VEC_FOR_EACH (share, &callers.all) {
		struct origin called = origin_read(origins, share->origin);

		answer_nest(answer, NULL, '{');
		buf_text(answer->out, "\"caller\":");
		frame_format_json(answer->out, &called.caller);
		answer_number(answer, "count", (int64_t)share->count);
		answer_number(answer, "bytes", (int64_t)share->bytes);
		answer_unnest(answer, '}');
	}
	answer_unnest(answer, ']');
	if (origin.stack.left)
		json_stack(answer, origin.stack);
	free(calls.all.items);
	free(callers.all.items);
}
