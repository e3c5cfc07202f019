#include "show/export/html/command.h"

#include <ctype.h>

#include "show/decode/decode.h"
#include "show/format/value/format.h"
#include "show/format/value/scalar.h"

static bool word_is_bare(const char *word)
{
	for (const char *at = word; *at; at++)
		if (!isalnum((uint8_t)*at) && !strchr("%+,-./:=@_", *at))
			return false;
	return *word;
}

/* Whether it has neither control characters nor bad UTF-8. */
static bool word_is_plain(const char *word)
{
	struct buf formatted = { 0 };

	format_name(&formatted, word);

	bool is_plain = formatted.size == strlen(word);

	buf_free(&formatted);
	return is_plain;
}

static void quoted_add(struct buf *out, const char *word)
{
	buf_char(out, '\'');
	for (; *word; word++) {
		if (*word == '\'')
			buf_text(out, "'\\''");
		else
			buf_char(out, *word);
	}
	buf_char(out, '\'');
}

static void word_add(struct buf *out, const uint8_t *bytes, size_t size)
{
	struct buf copy = { 0 };

	if (size)
		buf_add(&copy, bytes, size);

	const char *word = buf_string(&copy);

	if (out->size)
		buf_char(out, ' ');
	if (word_is_bare(word)) {
		buf_text(out, word);
	} else if (word_is_plain(word)) {
		quoted_add(out, word);
	} else {
		buf_text(out, "$'");
		format_escaped(out, bytes, size, HEX_NONE, "'");
		buf_char(out, '\'');
	}
	buf_free(&copy);
}

bool html_command_of_process(struct buf *out, struct captured *captured)
{
	struct view line = captured_attribute(captured, AT_ENTRY, ATTRIBUTE_COMMAND, 0);

	for (size_t at = 0, size; at < line.size; at += size + 1) {
		size = strnlen((const char *)line.bytes + at, line.size - at);
		word_add(out, line.bytes + at, size);
	}
	if (line.size == ATTRIBUTE_SIZE_MAX)
		buf_text(out, " ...");
	return line.size;
}

/* Where the call's argv is, or 0. */
static uint64_t argv_of(const struct call *call)
{
	if (call->symbol || call->end != CALL_RETURNED || call->results[RESULT_INT])
		return 0;
	if (strcmp(decode_name(call), "execve") == 0)
		return call->regs[1];
	return strcmp(decode_name(call), "execveat") == 0 ? call->regs[2] : 0;
}

void html_command_of_exec(struct buf *out, struct call *call)
{
	size_t word_size = abi_word_size(call->abi);

	for (uint64_t at = argv_of(call); at; at += word_size) {
		struct view slot = captured_memory(&call->captured, AT_ENTRY, at, word_size);
		uint64_t address = 0;

		if (slot.size < word_size || out->size >= ATTRIBUTE_SIZE_MAX) {
			buf_text(out, out->size ? " ..." : "");
			return;
		}
		memcpy(&address, slot.bytes, word_size);
		if (!address)
			return;

		struct view word =
			captured_string(&call->captured, AT_ENTRY, address, ATTRIBUTE_SIZE_MAX);

		word_add(out, word.bytes, word.size);
		buf_text(out, word.error ? "..." : "");
	}
}
