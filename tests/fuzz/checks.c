/* These share no code with what they check. */
#include "checks.h"

#include "core/base/alloc.h"
#include "fuzz.h"

enum { CONTEXT = 300 };

struct json {
	struct cursor in;
	void (*on_key)(uint64_t hash);
};

static _Noreturn void fail_at(const char *what, struct cursor whole, struct cursor rest)
{
	size_t before = MIN(whole.left - rest.left, CONTEXT);

	fuzz_fail(what, (struct cursor){ rest.next - before, before + MIN(rest.left, 8) });
}

/* Of the printable character that starts with a byte beyond ASCII, or 0. */
static size_t utf8_length(struct cursor in)
{
	static const uint32_t least[] = { [2] = 0xa0, [3] = 0x800, [4] = 0x10000 };
	size_t length = __builtin_clz(~((uint32_t)in.next[0] << 24));
	uint32_t point = in.next[0] & 0x7f >> length;

	if (length < 2 || length > 4 || length > in.left)
		return 0;
	for (size_t i = 1; i < length; i++) {
		if (in.next[i] >> 6 != 2)
			return 0;
		point = point << 6 | (in.next[i] & 0x3f);
	}
	return point >= least[length] && point <= 0x10ffff && point >> 11 != 0x1b ? length : 0;
}

void check_text(struct cursor text)
{
	for (struct cursor in = text; in.left;) {
		uint8_t byte = *in.next;
		size_t length =
			byte > 0x7f ? utf8_length(in)
				    : (byte >= ' ' && byte < 0x7f) || byte == '\n' || byte == '\t';

		if (!length)
			fail_at("a control character or bad UTF-8 in text", text, in);
		in.next += length;
		in.left -= length;
	}
}

static bool take_one_of(struct cursor *in, const char *bytes)
{
	for (; in->left && *bytes; bytes++)
		if (*in->next == (uint8_t)*bytes)
			return fuzz_take(in, 1);
	return false;
}

static bool take_run(struct cursor *in, const char *bytes)
{
	size_t before = in->left;

	while (take_one_of(in, bytes))
		continue;
	return in->left < before;
}

static bool take_mark(struct cursor *in, const char *mark)
{
	take_run(in, " \n");
	return take_one_of(in, mark);
}

static bool take_word(struct cursor *in, const char *word)
{
	const uint8_t *bytes;

	return in->left >= strlen(word) && memcmp(in->next, word, strlen(word)) == 0 &&
	       cursor_take(in, strlen(word), &bytes);
}

static bool take_number(struct cursor *in)
{
	static const char digits[] = "0123456789";

	take_one_of(in, "-");
	if (!take_one_of(in, "0") && !take_run(in, digits))
		return false;
	if (take_one_of(in, ".") && !take_run(in, digits))
		return false;
	if (!take_one_of(in, "eE"))
		return true;
	take_one_of(in, "+-");
	return take_run(in, digits);
}

static bool take_escape(struct cursor *in)
{
	if (!take_one_of(in, "u"))
		return take_one_of(in, "\"\\/bfnrt");
	for (int i = 0; i < 4; i++)
		if (!take_one_of(in, "0123456789abcdefABCDEF"))
			return false;
	return true;
}

/* After its opening quote. */
static bool take_string(struct cursor *in, uint64_t *hash)
{
	for (uint64_t byte; (byte = fuzz_take(in, 1)) != '"'; *hash = *hash * 131 + byte)
		if (byte < ' ' || (byte == '\\' && !take_escape(in)))
			return false;
	return true;
}

static bool take_value(struct json *json);

static bool take_member(struct json *json)
{
	uint64_t hash = 0;

	if (!take_mark(&json->in, "\"") || !take_string(&json->in, &hash))
		return false;
	if (json->on_key)
		json->on_key(hash);
	return take_mark(&json->in, ":") && take_value(json);
}

static bool take_list(struct json *json, bool (*take_item)(struct json *json), const char *end)
{
	if (take_mark(&json->in, end))
		return true;
	do {
		if (!take_item(json))
			return false;
	} while (take_mark(&json->in, ","));
	return take_mark(&json->in, end);
}

static bool take_value(struct json *json)
{
	struct cursor *in = &json->in;

	if (take_mark(in, "\""))
		return take_string(in, &(uint64_t){ 0 });
	if (take_one_of(in, "{"))
		return take_list(json, take_member, "}");
	if (take_one_of(in, "["))
		return take_list(json, take_value, "]");
	return take_word(in, "true") || take_word(in, "false") || take_word(in, "null") ||
	       take_number(in);
}

void check_json(struct cursor text, void (*on_key)(uint64_t hash))
{
	struct json json = { text, on_key };

	check_text(text);
	while (json.in.left)
		if (!take_value(&json) || !take_one_of(&json.in, "\n"))
			fail_at("invalid JSON", text, json.in);
}
