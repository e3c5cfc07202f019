/*
 * The sink that writes strace's text. A separator is written before an item and never after one,
 * so a call that is split between entry and exit has its comma at the start of the second half.
 */
#include <fcntl.h>

#include "core/base/alloc.h"
#include "core/event/names.h"
#include "show/decode/call.h"
#include "show/decode/decode.h"
#include "show/format/value/detail.h"
#include "show/format/value/format.h"
#include "show/format/value/plain.h"
#include "show/format/value/scalar.h"

struct level {
	uint8_t kind;
	bool has_items;
};

struct text_sink {
	struct sink sink;
	struct buf *out;
	size_t start;
	const struct style *style;
	bool names_arguments;
	bool is_keyed;     /* The next value's separator is already written. */
	size_t item_start; /* Where the last separator began. */
	struct level *level, levels[GROUP_DEPTH_MAX];
};

static const struct punctuation {
	char open[3], between[5], close[2];
} punctuation[] = {
	[GROUP_STRUCT] = { "{", ", ", "}" },     [GROUP_ARRAY] = { "[", ", ", "]" },
	[GROUP_FLAGS] = { "", "|", "" },         [GROUP_SET] = { "[", " ", "]" },
	[GROUP_SET_EXCEPT] = { "~[", " ", "]" }, [GROUP_WRAP] = { "", "", "" },
	[GROUP_FORMULA] = { "", "", "" },        [GROUP_CHANGE] = { "", " => ", "" },
	[GROUP_VARARGS] = { "", ", ", "" },      [GROUP_NOTES] = { " (", ", ", ")" },
	[GROUP_ARGUMENTS] = { "", ", ", "" },
};

/* For the few bytes of a mark, a loop is quicker than strlen and memcpy. */
static inline void mark_add(struct buf *out, const char *mark)
{
	char *at = buf_room(out, sizeof punctuation->between);

	while (*mark)
		*at++ = *mark++;
	out->size = at - out->bytes;
}

static inline void item_begin(struct text_sink *text)
{
	if (text->is_keyed) {
		text->is_keyed = false;
		return;
	}
	text->item_start = text->out->size;
	if (text->level->has_items)
		mark_add(text->out, punctuation[text->level->kind].between);
	text->level->has_items = true;
}

static void text_key(struct sink *self, const char *name, unsigned traits)
{
	struct text_sink *text = (struct text_sink *)self;
	enum group_kind kind = text->level->kind;
	bool is_named = kind == GROUP_ARGUMENTS ? text->names_arguments || (traits & FIELD_NAMED)
						: kind == GROUP_STRUCT || kind == GROUP_NOTES;

	if ((traits & FIELD_AFTER) && text->level->has_items) {
		buf_text(text->out, " => ");
	} else {
		item_begin(text);
		if (is_named && !(traits & FIELD_BARE)) {
			buf_text(text->out, name);
			buf_char(text->out, kind == GROUP_NOTES ? ' ' : '=');
		}
	}
	text->is_keyed = true;
}

static void text_value(struct sink *self, const struct value *value)
{
	struct text_sink *text = (struct text_sink *)self;
	struct buf *out = text->out;

	item_begin(text);
	switch (value->kind) {
	case VALUE_NUMBER:
		if (value->format == NUMBER_DIRFD && text->style->constants &&
		    (int64_t)value->number == AT_FDCWD)
			buf_printf(out, "%d /* AT_FDCWD */", AT_FDCWD);
		else
			format_integer(out, value->format, value->number, text->style->hex);
		if (value->size || value->detail)
			format_detail(out, text->style, value);
		break;
	case VALUE_WIDE:
		format_wide(out, value, value->format == NUMBER_HEX ? 16 : 10);
		break;
	case VALUE_REAL:
		format_real(out, value);
		break;
	case VALUE_CONSTANT:
		buf_text(out, value->name);
		break;
	case VALUE_DATA:
		format_data(out, value->bytes, value->size, value->is_cut,
			    value->format == DATA_BLOB ? HEX_ALL : text->style->hex);
		break;
	case VALUE_UNREADABLE:
		format_integer(out, NUMBER_POINTER, value->number, HEX_NONE);
		break;
	case VALUE_MORE:
		buf_text(out, "...");
		if (value->error)
			buf_printf(out, " /* %#llx */", (unsigned long long)value->number);
		break;
	case VALUE_UNKNOWN:
		buf_char(out, '?');
	}
}

static void text_open(struct sink *self, const struct group *group)
{
	struct text_sink *text = (struct text_sink *)self;

	item_begin(text);
	*++text->level = (struct level){ .kind = group->kind };
	if (group->before)
		buf_text(text->out, group->before);
	else
		mark_add(text->out, punctuation[group->kind].open);
}

static void text_close(struct sink *self, const struct group *group)
{
	struct text_sink *text = (struct text_sink *)self;
	bool is_empty = !text->level->has_items;

	text->level--;

	if (is_empty && (group->kind == GROUP_VARARGS || group->kind == GROUP_NOTES))
		text->out->size = text->item_start;
	else if (is_empty && group->kind == GROUP_FLAGS)
		buf_char(text->out, '0');
	else if (group->after)
		buf_text(text->out, group->after);
	else
		mark_add(text->out, punctuation[group->kind].close);
}

static void text_glue(struct sink *self, const char *glue, bool is_comment)
{
	struct text_sink *text = (struct text_sink *)self;

	text->is_keyed = false;
	if (is_comment)
		buf_text(text->out, " /* ");
	buf_text(text->out, glue);
	if (is_comment)
		buf_text(text->out, " */");
}

static size_t text_size(const struct sink *self)
{
	const struct text_sink *text = (const struct text_sink *)self;

	return text->out->size - text->start;
}

/* Member by member, to leave the levels that are not in use untouched. */
static void text_init(struct text_sink *text, struct buf *out, const struct style *style,
		      enum group_kind kind)
{
	text->sink =
		(struct sink){ text_key, text_value, text_open, text_close, text_glue, text_size };
	text->out = out;
	text->start = out->size;
	text->style = style;
	text->names_arguments = text->is_keyed = false;
	text->level = text->levels;
	*text->level = (struct level){ .kind = kind };
}

struct line {
	struct text_sink text;
	struct decoding decoding;
};

static inline void line_start(struct line *line, struct buf *out, const struct style *style,
			      struct call *call, enum phase phase)
{
	text_init(&line->text, out, style, GROUP_ARGUMENTS);
	decoding_start(&line->decoding, style, call, phase, &line->text.sink);
	line->text.names_arguments = line->decoding.names_arguments;
}

static void line_open(struct line *line, enum argument_part which)
{
	struct call *call = line->decoding.walk.call;
	struct buf *out = line->text.out;

	if (call->symbol)
		format_name(out, call->symbol->name);
	else
		buf_text(out, decode_text_name(call));
	buf_char(out, '(');
	if (decoding_knows_arguments(&line->decoding))
		decoding_send_arguments(&line->decoding, which);
	else
		buf_text(out, "...");
}

bool format_entry(struct buf *out, const struct style *style, struct call *call)
{
	struct line line;
	bool is_whole;

	if (format_plain_entry(out, style, call, &is_whole))
		return is_whole;
	line_start(&line, out, style, call, AT_ENTRY);
	line_open(&line, ARGUMENTS_AT_ENTRY);

	const struct type *signature = line.decoding.walk.signature;

	if (!signature || (signature->at_entry == signature->count && !signature->notes))
		return true;
	if (call->captured.live_reader)
		decoding_gather_rest(&line.decoding);
	return false;
}

void format_exit(struct buf *out, const struct style *style, struct call *call)
{
	struct line line;

	line_start(&line, out, style, call, AT_EXIT);
	if (!line.decoding.walk.signature)
		return;
	line.text.level->has_items = line.decoding.walk.signature->at_entry > 0;
	decoding_send_arguments(&line.decoding, ARGUMENTS_AT_EXIT);
}

void format_opening(struct buf *out, const struct style *style, struct call *call)
{
	struct line line;

	line_start(&line, out, style, call, AT_ENTRY);
	line_open(&line, ARGUMENTS_ALL);
	buf_char(out, ')');
}

void format_outputs(struct buf *out, const struct style *style, struct call *call)
{
	struct line line;

	line_start(&line, out, style, call, AT_EXIT);
	line.text.names_arguments = true;
	decoding_send_arguments(&line.decoding, ARGUMENTS_FILLED);
}

static const char *restart_meaning(int error)
{
	switch (error) {
	case ERESTARTSYS:
		return "To be restarted if SA_RESTART is set";
	case ERESTARTNOINTR:
		return "To be restarted";
	case ERESTARTNOHAND:
		return "To be restarted if no handler";
	case ERESTART_RESTARTBLOCK:
		return "Interrupted by signal";
	default:
		return NULL;
	}
}

/* strerror looks for a translation every time, and failed calls are common. */
static const char *error_meaning(int error)
{
	static const char *known[ERESTARTSYS];

	if (error >= ERESTARTSYS)
		return restart_meaning(error) ? restart_meaning(error) : strerror(error);
	if (!known[error])
		known[error] = xstrdup(strerror(error));
	return known[error];
}

static void error_add(struct buf *out, int error)
{
	const char *name = error_name(error);

	if (!name) {
		buf_printf(out, " (errno %d)", error);
		return;
	}
	buf_char(out, ' ');
	buf_text(out, name);
	buf_text(out, " (");
	buf_text(out, error_meaning(error));
	buf_char(out, ')');
}

bool format_result(struct buf *out, const struct style *style, struct call *call)
{
	struct line line;
	struct decoding *decoding = &line.decoding;

	if ((call->symbol || !call->results[RESULT_FAULTS]) &&
	    format_plain_result(out, style, call))
		return true;
	line_start(&line, out, style, call, AT_EXIT);
	line.text.level->kind = GROUP_FORMULA;
	if (!decoding_has_result(decoding))
		return false;
	if (decoding->error && !call->symbol)
		buf_text(out, restart_meaning(decoding->error) ? "?" : "-1");
	else
		decoding_send_result(decoding);
	if (decoding_result_is_raw(decoding))
		buf_text(out, RAW_RESULT_MARK);
	if (decoding->error)
		error_add(out, decoding->error);
	decoding_send_notes(decoding);
	return true;
}

void format_faults(struct buf *out, const struct call *call)
{
	uint64_t faults = call->symbol ? 0 : call->results[RESULT_FAULTS];

	if (faults & FAULT_IN_ARGUMENTS)
		buf_text(out, faults & FAULT_IN_RESULT ? " (INJECTED: args, retval)"
						       : " (INJECTED: args)");
	else if (faults & FAULT_IN_RESULT)
		buf_text(out, " (INJECTED)");
	if (faults & FAULT_IN_TIME)
		buf_text(out, " (DELAYED)");
}

void format_signal(struct buf *out, int signal)
{
	if (signal_name(signal))
		buf_text(out, signal_name(signal));
	else
		buf_signed(out, signal);
}

void format_loss(struct buf *out, const struct event *event)
{
	buf_text(out, loss_is_on_purpose(event) ? "dropped " : "lost ");
	if (event->lost.count)
		buf_printf(out, "%ju ", (uintmax_t)event->lost.count);
	buf_text(out, event->lost.count == 1 ? "event: " : "events: ");
	format_name(out, event->lost.reason);
}

void format_siginfo(struct buf *out, const struct style *style, const struct event *event)
{
	struct text_sink text;

	text_init(&text, out, style, GROUP_FORMULA);
	decode_siginfo(style, event, &text.sink);
}
