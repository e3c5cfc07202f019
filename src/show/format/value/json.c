/*
 * The sink that writes JSON; docs/descriptions.md lists its forms. Whether a comma is due shows in
 * the last byte written.
 */
#include <fcntl.h>
#include <math.h>

#include "show/decode/call.h"
#include "show/decode/decode.h"
#include "show/format/value/detail.h"
#include "show/format/value/format.h"
#include "show/format/value/scalar.h"

struct json_sink {
	struct sink sink;
	struct buf *out;
	size_t start;                     /* No comma is due here. */
	unsigned flags_open, others_open; /* The second counts the groups inside the first. */
	unsigned depth;
	bool is_array[GROUP_DEPTH_MAX + 1]; /* By depth. */
};

static const char notes_opening[] = "\"notes\":{";

static const struct {
	const char *open, *close;
} brackets[] = {
	[GROUP_STRUCT] = { "{", "}" },
	[GROUP_ARRAY] = { "[", "]" },
	[GROUP_FLAGS] = { "[", "]" },
	[GROUP_SET] = { "[", "]" },
	[GROUP_SET_EXCEPT] = { "{\"except\":[", "]}" },
	[GROUP_WRAP] = { "", "" },
	[GROUP_FORMULA] = { "{", "}" },
	[GROUP_CHANGE] = { "{", "}" },
	[GROUP_VARARGS] = { "[", "]" },
	[GROUP_NOTES] = { notes_opening, "}" },
};

/* Returns whether the next item is a key's value. */
static bool comma_add(const struct json_sink *json)
{
	struct buf *out = json->out;
	char last = out->size == json->start ? ':' : out->bytes[out->size - 1];

	if (last != ':' && last != '{' && last != '[')
		buf_char(out, ',');
	return last == ':';
}

/* What stands in a struct for the fields that are missing has no name of its own. */
static struct buf *item_begin(struct sink *self)
{
	const struct json_sink *json = (struct json_sink *)self;

	if (!comma_add(json) && !json->is_array[json->depth])
		buf_text(json->out, "\"...\":");
	return json->out;
}

static size_t json_size(const struct sink *self)
{
	const struct json_sink *json = (const struct json_sink *)self;

	return json->out->size - json->start;
}

static void word_add(struct buf *out, const char *word)
{
	buf_char(out, '"');
	buf_text(out, word);
	buf_char(out, '"');
}

static void json_key(struct sink *self, const char *name, unsigned traits)
{
	const struct json_sink *json = (struct json_sink *)self;
	struct buf *out = json->out;

	(void)traits;
	comma_add(json);
	word_add(out, name);
	buf_char(out, ':');
}

static void address_add(struct buf *out, uint64_t address)
{
	buf_text(out, address ? "\"" : "\"0x");
	buf_hex(out, address);
	buf_char(out, '"');
}

static void descriptor_add(struct buf *out, const struct value *value)
{
	if (value->size)
		buf_text(out, "{\"fd\":");
	if (value->format == NUMBER_DIRFD && (int64_t)value->number == AT_FDCWD)
		word_add(out, "AT_FDCWD");
	else
		buf_signed(out, value->number);
	if (!value->size)
		return;
	buf_text(out, ",\"path\":");
	format_json_string(out, value->bytes, value->size);
	if (value->has_own_mark)
		buf_text(out, ",\"deleted\":false");
	if (value->detail) {
		struct buf text = { 0 };

		format_fd_detail(&text, value->detail);
		buf_text(out, ",\"detail\":");
		format_json_string(out, buf_string(&text), text.size);
		buf_free(&text);
	}
	buf_char(out, '}');
}

static void pid_add(struct buf *out, const struct value *value)
{
	const struct view *detail = value->detail;
	int32_t ours;

	memcpy(&ours, detail->bytes, sizeof ours);
	buf_printf(out, "{\"pid\":%d", (int)value->number);
	if (!value->is_group) {
		buf_text(out, ",\"comm\":");
		format_json_string(out, detail->bytes + sizeof ours, detail->size - sizeof ours);
	}
	if (ours)
		buf_printf(out, ",\"outer_pid\":%d", ours);
	buf_char(out, '}');
}

static void number_add(struct buf *out, const struct value *value)
{
	enum number_format format = value->format;
	uint64_t number = value->number;

	if (format == NUMBER_POINTER && number == 0)
		buf_text(out, "null");
	else if (format == NUMBER_POINTER || format == NUMBER_ADDRESS)
		address_add(out, number);
	else if (format == NUMBER_FD || format == NUMBER_DIRFD)
		descriptor_add(out, value);
	else if (format == NUMBER_PID && value->detail)
		pid_add(out, value);
	else if (format == NUMBER_BOOL && number <= 1)
		buf_text(out, number ? "true" : "false");
	else if (format == NUMBER_CHAR)
		format_json_string(out, &(uint8_t){ number }, 1);
	else if (format == NUMBER_SIGNED || format == NUMBER_PID || format == NUMBER_UID)
		buf_signed(out, number);
	else
		buf_unsigned(out, number);
}

static void error_add(struct buf *out, int error)
{
	const char *name = error == NOT_CAPTURED ? "not captured" : error_name(error);

	if (name)
		word_add(out, name);
	else
		buf_signed(out, error);
}

static void unreadable_add(struct buf *out, const struct value *value)
{
	buf_text(out, "{\"address\":");
	address_add(out, value->number);
	buf_text(out, ",\"unreadable\":");
	error_add(out, value->error);
	buf_char(out, '}');
}

/* JSON has no number for infinity or NaN. */
static void real_add(struct buf *out, const struct value *value)
{
	const char *quote = isfinite(*value->real) ? "" : "\"";

	buf_text(out, quote);
	format_real(out, value);
	buf_text(out, quote);
}

static void json_value(struct sink *self, const struct value *value)
{
	struct buf *out = item_begin(self);

	switch (value->kind) {
	case VALUE_NUMBER:
		number_add(out, value);
		break;
	case VALUE_WIDE:
		format_wide(out, value, 10);
		break;
	case VALUE_REAL:
		real_add(out, value);
		break;
	case VALUE_CONSTANT:
		word_add(out, value->name);
		break;
	case VALUE_DATA:
		if (value->is_cut)
			buf_text(out, "{\"cut\":");
		format_json_string(out, value->bytes, value->size);
		if (value->is_cut)
			buf_char(out, '}');
		break;
	case VALUE_UNREADABLE:
	case VALUE_MORE:
		if (value->error)
			unreadable_add(out, value);
		else
			buf_text(out, "{\"cut\":true}");
		break;
	case VALUE_UNKNOWN:
		buf_text(out, "null");
	}
}

/* Follows a group's opening (1) or closing (-1). False if it has no brackets of its own. */
static bool group_counts(struct json_sink *json, enum group_kind kind, int step)
{
	if (kind == GROUP_WRAP)
		return false;
	if (kind == GROUP_FLAGS && !json->others_open) {
		/* Flags among flags join the one array. */
		json->flags_open += step;
		return json->flags_open == (step > 0);
	}
	if (json->flags_open)
		json->others_open += step;
	return true;
}

static void json_open(struct sink *self, const struct group *group)
{
	struct json_sink *json = (struct json_sink *)self;
	struct buf *out = json->out;

	if (!group_counts(json, group->kind, 1))
		return;
	if (group->kind == GROUP_NOTES)
		comma_add(json);
	else
		item_begin(self);
	buf_text(out, brackets[group->kind].open);
	json->is_array[++json->depth] = out->bytes[out->size - 1] == '[';
}

static void json_close(struct sink *self, const struct group *group)
{
	struct json_sink *json = (struct json_sink *)self;
	struct buf *out = json->out;

	if (!group_counts(json, group->kind, -1))
		return;
	json->depth--;
	if (group->kind == GROUP_NOTES && out->bytes[out->size - 1] == '{')
		out->size -= strlen(notes_opening) + strlen(",");
	else
		buf_text(out, brackets[group->kind].close);
}

static struct json_sink json_sink(struct buf *out)
{
	return (struct json_sink){ .sink = { json_key, json_value, json_open, json_close, NULL,
					     json_size },
				   .out = out,
				   .start = out->size };
}

void format_json_call(struct buf *out, const struct style *style, struct call *call)
{
	struct json_sink json = json_sink(out);
	struct decoding decoding;

	decoding_start(&decoding, style, call, AT_EXIT, &json.sink);
	if (decoding_knows_arguments(&decoding)) {
		buf_text(out, "\"args\":{");
		decoding_send_arguments(&decoding, ARGUMENTS_ALL);
		buf_char(out, '}');
	} else {
		buf_text(out, "\"args\":null");
	}
	if (!decoding.walk.has_returned)
		return;
	buf_text(out, ",\"ret\":");
	if (decoding.error && !call->symbol)
		buf_text(out, "-1");
	else
		decoding_send_result(&decoding);
	if (decoding_result_is_raw(&decoding))
		buf_text(out, ",\"ret_raw\":true");
	if (decoding.error) {
		buf_text(out, ",\"errno\":");
		error_add(out, decoding.error);
	}
	decoding_send_notes(&decoding);
}

void format_json_siginfo(struct buf *out, const struct style *style, const struct event *event)
{
	struct json_sink json = json_sink(out);

	decode_siginfo(style, event, &json.sink);
}
