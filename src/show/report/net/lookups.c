#include "show/report/net/lookups.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/socket.h>

#include "core/base/text.h"
#include "show/report/net/dns.h"

enum { RESULTS_MAX = 64, RESULTS_SHOWN = 4, QUESTIONS_MAX = 1024, LOOKUPS_SHOWN = 10 };

struct lookup {
	const char *name, *by;
	const char *failure; /* The last one. */
	uint64_t count, failures, time_ns;
	VEC(const char *) results;
};

struct question {
	uint16_t id;
	struct lookup *lookup;
	uint64_t sent_ns;
};

static struct lookup *lookup_of(struct lookups *lookups, const char *name, const char *by)
{
	char *key = xasprintf("%s %s", by, name);
	struct lookup *lookup = ledger_record(&lookups->by_name, key, sizeof *lookup);

	free(key);
	lookup->name = intern_string(&lookups->texts, name);
	lookup->by = intern_string(&lookups->texts, by);
	return lookup;
}

static const char **name_slot(struct lookups *lookups, const char *host)
{
	return ledger_record(&lookups->by_host, host, sizeof(const char *));
}

const char *lookups_name_of(struct lookups *lookups, const char *host)
{
	return *name_slot(lookups, host);
}

static void result_add(struct lookups *lookups, struct lookup *lookup, const char *result)
{
	if (!result[0])
		return;
	result = intern_string(&lookups->texts, result);
	if (address_is_numeric(result))
		*name_slot(lookups, result) = lookup->name;
	VEC_FOR_EACH (known, &lookup->results)
		if (*known == result)
			return;
	if (lookup->results.count < RESULTS_MAX)
		VEC_PUSH(&lookup->results, result);
}

static void lookup_end(struct lookups *lookups, struct lookup *lookup, const char *failure,
		       uint64_t time_ns)
{
	lookup->count++;
	lookup->time_ns += time_ns;
	if (!failure)
		return;
	lookup->failures++;
	lookup->failure = intern_string(&lookups->texts, failure);
}

/* A number in what a call returned, or 0. */
static uint64_t number_at(struct call *call, uint64_t address, size_t size)
{
	struct view view = captured_memory(&call->captured, AT_EXIT, address, size);
	uint64_t number;

	cursor_uint(&(struct cursor){ view.bytes, view.size }, size, &number);
	return number;
}

/* An addrinfo is four ints, then ai_addrlen, ai_addr, ai_canonname and ai_next, a word each. */
static void chain_follow(struct lookups *lookups, struct lookup *lookup, struct call *call,
			 uint64_t next)
{
	const size_t word = abi_word_size(call->abi), socket_types = 3;

	for (size_t i = 0; next && i < RESULTS_MAX * socket_types; i++) {
		uint64_t words = next + 4 * sizeof(int32_t);
		uint64_t size = MIN(number_at(call, words, sizeof(int32_t)), HOST_SIZE);
		struct view raw = captured_memory(&call->captured, AT_EXIT,
						  number_at(call, words + word, word), size);
		struct address address = address_of_sockaddr(raw.bytes, raw.size);

		result_add(lookups, lookup, address.host);
		next = number_at(call, words + 3 * word, word);
	}
}

static void list_follow(struct lookups *lookups, struct lookup *lookup, struct call *call,
			const struct arguments *arguments)
{
	const size_t word = abi_word_size(call->abi);
	uint64_t list = arguments_number(arguments, "h_addr_list", 0), entry;
	size_t size = arguments_number(arguments, "h_addrtype", 0) == AF_INET6 ? 16 : 4;

	for (size_t i = 0;
	     list && i < RESULTS_MAX && (entry = number_at(call, list + i * word, word)); i++) {
		struct view raw = captured_memory(&call->captured, AT_EXIT, entry, size);

		if (raw.size != size)
			break;

		struct address address = address_of_ip(raw.bytes, size);

		result_add(lookups, lookup, address.host);
	}
}

static const char *failure_of(const struct event_context *context,
			      const struct arguments *arguments)
{
	const struct argument *result = arguments_find(arguments, "ret");

	if (context->call->end != CALL_RETURNED)
		return "unfinished";
	if (!strstr(context->call->symbol->name, "info"))
		return arguments_find(arguments, "h_name") ? NULL : "not found";
	if (!result || !result->number)
		return NULL;
	return result->text ? result->text : "failed";
}

static void forward_take(struct lookups *lookups, struct event_context *context, const char *name)
{
	const struct arguments *arguments = event_context_arguments(context);
	struct call *call = context->call;
	struct lookup *lookup = lookup_of(lookups, name, call->symbol->name);
	struct address first = address_among(arguments);

	lookup_end(lookups, lookup, failure_of(context, arguments), call->exit_ns - call->entry_ns);
	result_add(lookups, lookup, first.host);
	chain_follow(lookups, lookup, call, arguments_number(arguments, "ai_next", 0));
	list_follow(lookups, lookup, call, arguments);
}

static void reverse_take(struct lookups *lookups, struct event_context *context)
{
	const struct arguments *arguments = event_context_arguments(context);
	const struct argument *raw = arguments_find(arguments, "addr");
	const struct call *call = context->call;
	const char *name = arguments_text(arguments, raw ? "h_name" : "host");
	struct address address =
		raw && raw->text ? address_of_ip(raw->text, raw->size) : address_among(arguments);

	if (!address.is_inet || arguments_have_constant(arguments, "NI_NUMERICHOST"))
		return;

	struct lookup *lookup = lookup_of(lookups, address.host, call->symbol->name);

	lookup_end(lookups, lookup, failure_of(context, arguments), call->exit_ns - call->entry_ns);
	if (name && !address_is_numeric(name))
		result_add(lookups, lookup, name);
}

static bool is_lookup(const struct call *call)
{
	static const char *const starts[] = { "getaddrinfo", "getnameinfo", "gethostby" };

	for (size_t i = 0; call && call->symbol && i < ARRAY_LENGTH(starts); i++)
		if (starts_with(call->symbol->name, starts[i]))
			return true;
	return false;
}

void lookups_take_call(struct lookups *lookups, struct event_context *context)
{
	if (!is_lookup(context->call) || is_lookup(context->call->parent))
		return;

	const struct arguments *arguments = event_context_arguments(context);
	const struct argument *first = arguments->list.items;

	/* With ERANGE, the caller tries again with more room. */
	if (!arguments->list.count || arguments_number(arguments, "ret", 0) == ERANGE)
		return;
	if (strcmp(first->top, "addr") == 0)
		reverse_take(lookups, context);
	else if (first->kind == VALUE_DATA && !address_is_numeric(first->text) &&
		 !arguments_have_constant(arguments, "AI_NUMERICHOST"))
		forward_take(lookups, context, first->text);
}

static void answer_take(struct lookups *lookups, struct questions *questions,
			struct dns_message *message, uint64_t time_ns)
{
	VEC_FOR_EACH (question, &questions->open) {
		if (question->id != message->id)
			continue;
		lookup_end(lookups, question->lookup, message->failure,
			   time_ns - question->sent_ns);
		for (struct address address; dns_next_address(message, &address);)
			result_add(lookups, question->lookup, address.host);
		*question = questions->open.items[--questions->open.count];
		return;
	}
}

void lookups_take_message(struct lookups *lookups, struct questions *questions,
			  const struct buf *message, uint64_t time_ns)
{
	const size_t prefix = sizeof(uint16_t); /* Over TCP, the length may come with it. */
	struct dns_message dns;

	if (message->size <= prefix ||
	    (!dns_parse(&dns, message->bytes, message->size) &&
	     !dns_parse(&dns, message->bytes + prefix, message->size - prefix)))
		return;
	if (dns.is_answer) {
		answer_take(lookups, questions, &dns, time_ns);
		return;
	}
	if (questions->open.count == QUESTIONS_MAX)
		lookups_give_up(lookups, questions, time_ns);
	VEC_PUSH(&questions->open,
		 (struct question){ dns.id, lookup_of(lookups, dns.name, "DNS"), time_ns });
}

void lookups_give_up(struct lookups *lookups, struct questions *questions, uint64_t time_ns)
{
	VEC_FOR_EACH (question, &questions->open)
		lookup_end(lookups, question->lookup, "no answer", time_ns - question->sent_ns);
	free(questions->open.items);
	*questions = (struct questions){ 0 };
}

static int slowest_first(const void *one, const void *other)
{
	return larger_first((*(struct lookup *const *)one)->time_ns,
			    (*(struct lookup *const *)other)->time_ns);
}

static void lookup_print_json(const struct lookup *lookup, struct answer *answer)
{
	answer_open(answer, "lookup");
	answer_string(answer, "name", lookup->name);
	answer_string(answer, "by", lookup->by);
	answer_number(answer, "count", (int64_t)lookup->count);
	answer_number(answer, "time_ns", (int64_t)lookup->time_ns);
	answer_nest(answer, "results", '[');
	VEC_FOR_EACH (result, &lookup->results)
		answer_string(answer, NULL, *result);
	answer_unnest(answer, ']');
	answer_number(answer, "failures", (int64_t)lookup->failures);
	answer_string(answer, "error", lookup->failure);
	answer_close(answer);
}

static void lookup_print(const struct lookup *lookup, struct answer *answer)
{
	size_t shown = answer_shown(answer, lookup->results.count, RESULTS_SHOWN);
	struct buf *out = answer->out;

	buf_printf(out, "  %8s  ", duration_text(lookup->time_ns).text);
	answer_text(answer, lookup->name);
	for (size_t i = 0; i < shown; i++) {
		buf_text(out, i ? ", " : " = ");
		answer_text(answer, lookup->results.items[i]);
	}
	if (shown < lookup->results.count)
		buf_printf(out, " and %zu more", lookup->results.count - shown);
	if (lookup->failures == lookup->count)
		buf_printf(out, ": %s", lookup->failure);
	else if (lookup->failures)
		buf_printf(out, "; %ju failed: %s", (uintmax_t)lookup->failures, lookup->failure);
	buf_text(out, "  (");
	answer_text(answer, lookup->by);
	if (lookup->count > 1)
		buf_printf(out, ", %ju times", (uintmax_t)lookup->count);
	buf_text(out, ")\n");
}

void lookups_print(struct lookups *lookups, struct answer *answer)
{
	size_t count = lookups->by_name.records.count;
	size_t shown = answer_shown(answer, count, LOOKUPS_SHOWN);

	if (count)
		answer_heading(answer, "Names looked up:");
	ledger_sort(&lookups->by_name, slowest_first);
	for (size_t i = 0; i < shown; i++)
		(answer->json ? lookup_print_json : lookup_print)(lookups->by_name.records.items[i],
								  answer);
	answer_more(answer, count - shown);
}
