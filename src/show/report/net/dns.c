#include "show/report/net/dns.h"

enum {
	FLAG_ANSWER = 0x8000,
	OPCODE_MASK = 0x7800,
	RCODE_MASK = 0xf,
	LABEL_SIZE_MAX = 63,
	TYPE_A = 1,
	TYPE_AAAA = 28,
	CLASS_INTERNET = 1,
};

static bool word_take(struct cursor *in, uint16_t *word)
{
	const uint8_t *bytes;

	if (!cursor_take(in, sizeof *word, &bytes))
		return false;
	*word = bytes[0] << 8 | bytes[1];
	return true;
}

/* A name ends at an empty label, or at a pointer to an earlier one, which is not followed. */
static bool name_take(struct cursor *in, char name[DNS_NAME_SIZE])
{
	const uint8_t *label;
	size_t length = 0;

	for (uint64_t size; cursor_uint(in, 1, &size);) {
		name[length] = '\0';
		if (size == 0 || size > LABEL_SIZE_MAX)
			return size == 0 || cursor_take(in, 1, &label);
		if (length + 1 + size >= DNS_NAME_SIZE || !cursor_take(in, size, &label))
			return false;
		if (length)
			name[length++] = '.';
		memcpy(name + length, label, size);
		length += size;
	}
	return false;
}

static const char *failure_of(unsigned code)
{
	static const char *const names[] = { NULL,       "FORMERR", "SERVFAIL",
					     "NXDOMAIN", "NOTIMP",  "REFUSED" };

	return code < ARRAY_LENGTH(names) ? names[code] : "an error";
}

bool dns_parse(struct dns_message *message, const void *bytes, size_t size)
{
	struct cursor in = { bytes, size };
	uint16_t flags, questions, answers, type, class;
	const uint8_t *other_counts;

	if (!word_take(&in, &message->id) || !word_take(&in, &flags) ||
	    !word_take(&in, &questions) || !word_take(&in, &answers) ||
	    !cursor_take(&in, 2 * sizeof answers, &other_counts) || (flags & OPCODE_MASK) ||
	    questions != 1 || !name_take(&in, message->name) || !word_take(&in, &type) ||
	    !word_take(&in, &class) || class != CLASS_INTERNET)
		return false;
	if (!message->name[0])
		memcpy(message->name, ".", sizeof ".");
	message->is_answer = flags & FLAG_ANSWER;
	message->failure = failure_of(flags & RCODE_MASK);
	message->records_left = answers;
	message->records = in;
	return true;
}

bool dns_next_address(struct dns_message *message, struct address *address)
{
	const size_t class_and_lifetime = 6;
	struct cursor *in = &message->records;
	char owner[DNS_NAME_SIZE];
	const uint8_t *bytes;
	uint16_t type, size;

	while (message->records_left && name_take(in, owner) && word_take(in, &type) &&
	       cursor_take(in, class_and_lifetime, &bytes) && word_take(in, &size) &&
	       cursor_take(in, size, &bytes)) {
		message->records_left--;
		if ((type == TYPE_A && size == 4) || (type == TYPE_AAAA && size == 16)) {
			*address = address_of_ip(bytes, size);
			return true;
		}
	}
	return false;
}
