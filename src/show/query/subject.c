#include "show/query/subject.h"

#include <ctype.h>
#include <stdlib.h>

#include "core/base/alloc.h"
#include "core/base/text.h"
#include "core/desc/signature.h"
#include "core/event/names.h"
#include "show/decode/decode.h"

const char *const source_names[SOURCE_DECODED] = { "errno",  "dur",  "name", "layer",
						   "module", "comm", "pid",  "tid" };

static const char arguments_prefix[] = "args.", path_suffix[] = ".path";

static size_t word_length(const char *text)
{
	size_t length = 0;

	while (isalnum((unsigned char)text[length]) || text[length] == '_')
		length++;
	return isdigit((unsigned char)*text) ? 0 : length;
}

size_t selector_length(const char *text)
{
	const char *at = text + word_length(text);

	while (at > text) {
		size_t digits = *at == '[' ? strspn(at + 1, "0123456789") : 0;

		if (*at == '.' && word_length(at + 1))
			at += 1 + word_length(at + 1);
		else if (digits && at[digits + 1] == ']')
			at += digits + 2;
		else
			break;
	}
	return at - text;
}

struct selector selector_new(const char *text, size_t column, size_t length)
{
	size_t prefix = strlen(arguments_prefix), suffix = strlen(path_suffix);
	bool is_argument = length > prefix && strncmp(text + column, arguments_prefix, prefix) == 0;
	struct selector selector = { .source = SOURCE_DECODED,
				     .column = column,
				     .is_argument = is_argument };

	if (is_argument) {
		selector.column += prefix;
		length -= prefix;
	}
	selector.path = xstrndup(text + selector.column, length);
	for (enum field_source source = 0; source < SOURCE_DECODED && !is_argument; source++)
		if (strcmp(selector.path, source_names[source]) == 0)
			selector.source = source;
	if (length > suffix && strcmp(selector.path + length - suffix, path_suffix) == 0)
		selector.descriptor = xstrndup(selector.path, length - suffix);
	return selector;
}

void selector_free(struct selector *selector)
{
	free(selector->path);
	free(selector->descriptor);
}

static bool call_can_fail(const struct call *call)
{
	return !call->symbol || signature_of_call(call)->expr;
}

bool selector_awaits_exit(const struct selector *selector, struct call *call)
{
	if (selector->source == SOURCE_DECODED)
		return field_awaits_exit(call, selector->path);
	return selector->source == SOURCE_DUR ||
	       (selector->source == SOURCE_ERRNO && call_can_fail(call));
}

static struct value word_value(const char *word)
{
	return (struct value){ .kind = word ? VALUE_DATA : VALUE_UNKNOWN,
			       .format = DATA_TEXT,
			       .bytes = (const uint8_t *)word,
			       .size = word ? strlen(word) : 0 };
}

static struct value number_value(uint64_t number)
{
	return (struct value){ .kind = VALUE_NUMBER, .format = NUMBER_SIGNED, .number = number };
}

static struct value errno_value(struct call *call)
{
	struct value value = number_value(decode_error(call));

	value.name = value.number ? error_name((int)value.number) : NULL;
	if (value.name)
		value.kind = VALUE_CONSTANT;
	return value;
}

/* VALUE_UNKNOWN if the call has none. */
static struct value common_value(enum field_source source, const struct lens *lens,
				 const struct event *event, enum phase phase)
{
	struct call *call = event->call;

	switch (source) {
	case SOURCE_ERRNO:
		return phase == AT_EXIT && call->end == CALL_RETURNED && call_can_fail(call)
			       ? errno_value(call)
			       : word_value(NULL);
	case SOURCE_DUR:
		return phase == AT_EXIT ? number_value(call->exit_ns - call->entry_ns)
					: word_value(NULL);
	case SOURCE_NAME:
		return word_value(decode_name(call));
	case SOURCE_LAYER:
		return word_value(layer_name(call->layer));
	case SOURCE_MODULE:
		return word_value(call->symbol ? call->symbol->module : NULL);
	case SOURCE_COMM:
		return word_value(lens->thread_name(event->tid));
	default:
		return number_value(source == SOURCE_PID ? event->pid : event->tid);
	}
}

struct relay {
	struct field_visitor visitor;
	struct selector *selector;
	struct subject_reader *reader;
};

/* Memory that the program itself could not read holds no value, so nothing is missed there. */
static bool value_is_missed(const struct value *value)
{
	return (value->kind == VALUE_MORE && !value->error) ||
	       ((value->kind == VALUE_MORE || value->kind == VALUE_UNREADABLE) &&
		value->error == NOT_CAPTURED);
}

static bool relay_descriptor(struct relay *relay, const struct field_leaf *leaf)
{
	const struct value *value = leaf->value;

	if (!relay->selector->descriptor || value->kind != VALUE_NUMBER ||
	    (value->format != NUMBER_FD && value->format != NUMBER_DIRFD) ||
	    field_path_match(relay->selector->descriptor, leaf) != PATH_EXACT)
		return false;
	relay->selector->was_found = true;
	if (value->size)
		relay->reader->read(relay->reader,
				    &(struct value){ .kind = VALUE_DATA,
						     .format = DATA_PATH,
						     .bytes = value->bytes,
						     .size = value->size },
				    false, false);
	return true;
}

static bool leaf_is_former(const struct field_leaf *leaf)
{
	const char *last = leaf->steps[leaf->depth - 1].name;

	return last && strcmp(last, "before") == 0;
}

static void relay_visit(struct field_visitor *self, const struct field_leaf *leaf)
{
	struct relay *relay = (struct relay *)self;
	enum path_match match = field_path_match(relay->selector->path, leaf);

	if (match == PATH_APART || !leaf->depth || relay_descriptor(relay, leaf))
		return;
	if (value_is_missed(leaf->value)) {
		relay->reader->is_incomplete = true;
	} else if (match == PATH_EXACT || (match == PATH_WITHIN && !leaf_is_former(leaf))) {
		relay->selector->was_found = true;
		if (leaf->value->kind != VALUE_MORE && leaf->value->kind != VALUE_UNKNOWN)
			relay->reader->read(relay->reader, leaf->value, leaf->is_flags,
					    match == PATH_WITHIN);
	}
}

static void value_ignore(struct subject_reader *self, const struct value *value, bool is_flags,
			 bool is_part)
{
	(void)self, (void)value, (void)is_flags, (void)is_part;
}

static void decoded_read(struct selector *selector, uint32_t limit, struct call *call,
			 enum phase phase, struct subject_reader *reader)
{
	struct style style = { .string_limit = limit,
			       .verbose = true,
			       .fd_paths = selector->descriptor != NULL };
	struct relay relay = { { relay_visit }, selector, reader };

	fields_visit_near(&style, call, phase, selector->path, &relay.visitor);
}

void selector_read(struct selector *selector, const struct lens *lens, const struct event *event,
		   enum phase phase, struct subject_reader *reader)
{
	struct subject_reader trial = { value_ignore, false };
	uint32_t limit = MAX(selector->reach, lens->string_limit);

	if (!reader)
		reader = &trial;
	if (selector->source != SOURCE_DECODED) {
		struct value value = common_value(selector->source, lens, event, phase);

		if (value.kind != VALUE_UNKNOWN)
			reader->read(reader, &value, false, false);
		else if (selector->source == SOURCE_COMM)
			reader->is_incomplete = true;
		return;
	}
	/* Where a saved run lacks the whole of a string, its start may still settle the matter. */
	if (lens->saved_limit && limit > lens->saved_limit) {
		decoded_read(selector, limit, event->call, phase, &trial);
		limit = trial.is_incomplete ? lens->saved_limit : limit;
	}
	decoded_read(selector, limit, event->call, phase, reader);
}

bool value_as_real(const struct value *value, long double *real)
{
	bool is_signed = value->kind == VALUE_CONSTANT || value->format == NUMBER_SIGNED ||
			 value->format == NUMBER_FD || value->format == NUMBER_DIRFD ||
			 value->format == NUMBER_PID || value->format == NUMBER_UID;
	uint64_t halves[2];

	switch (value->kind) {
	case VALUE_NUMBER:
	case VALUE_CONSTANT:
		*real = is_signed ? (long double)(int64_t)value->number
				  : (long double)value->number;
		return true;
	case VALUE_WIDE:
		memcpy(halves, value->bytes, sizeof halves);
		*real = (is_signed ? (long double)(int64_t)halves[1] : (long double)halves[1]) *
				0x1p64L +
			(long double)halves[0];
		return true;
	case VALUE_REAL:
		*real = *value->real;
		return true;
	default:
		return false;
	}
}

bool constants_are_kin(const char *wanted, const char *found)
{
	wanted += strspn(wanted, "_");
	found += strspn(found, "_");

	size_t length = strcspn(wanted, "_");

	/* Signal sets leave out the SIG. */
	if (!wanted[length])
		return wanted[0] == found[0] ||
		       (starts_with(wanted, "SIG") && strcmp(wanted + strlen("SIG"), found) == 0);
	return strncmp(wanted, found, length + 1) == 0;
}
