/*
 * The report `env`: an entry for each variable's name. The functions are probed where they are
 * defined, not where they are called, so the C library's own questions are seen too. Values are
 * often secrets, and are not kept.
 */
#include "show/report/env/env.h"

#include <stdlib.h>

#include "core/base/intern.h"
#include "core/base/text.h"

enum { NAME_SIZE_MAX = 256, VARIABLES_SHOWN = 25, ASKERS_SHOWN = 3, NAME_WIDTH = 28 };

enum outcome { OUTCOME_SET, OUTCOME_UNSET, OUTCOME_ASSIGNED, OUTCOME_REMOVED, OUTCOME_COUNT };

static const struct function {
	const char *name;
	enum outcome outcome; /* For a question, if it is answered. */
} functions[] = {
	{ "getenv", OUTCOME_SET },       { "secure_getenv", OUTCOME_SET },
	{ "setenv", OUTCOME_ASSIGNED },  { "putenv", OUTCOME_ASSIGNED },
	{ "unsetenv", OUTCOME_REMOVED },
};

static const struct {
	const char *title, *key;
} outcome_names[OUTCOME_COUNT] = {
	[OUTCOME_SET] = { "Asked for, and set", "set" },
	[OUTCOME_UNSET] = { "Asked for, and unset", "unset" },
	[OUTCOME_ASSIGNED] = { "Set by the program", "assigned" },
	[OUTCOME_REMOVED] = { "Unset by the program", "removed" },
};

struct variable {
	char *name;
	uint64_t counts[OUTCOME_COUNT];
	struct intern programs; /* Their names, each with its NUL. */
};

struct env_report {
	struct report report;
	struct intern names;
	VEC(struct variable *) variables; /* By the number of the name. */
	struct intern readers;            /* Entries of ATTRIBUTE_ENVIRON_READERS. */
};

/* NULL if the call is of none. A name for the C library's own use may start with __ or __libc_. */
static const struct function *function_of(const struct call *call)
{
	const char *name = call && call->symbol ? call->symbol->name : "";

	name += strspn(name, "_");
	if (starts_with(name, "libc_"))
		name += strlen("libc_");
	for (size_t i = 0; i < ARRAY_LENGTH(functions); i++)
		if (strcmp(name, functions[i].name) == 0)
			return &functions[i];
	return NULL;
}

static struct variable *variable_named(struct env_report *env, const char *name, size_t length)
{
	uint32_t number = intern_add(&env->names, name, length);

	if (number == env->variables.count)
		VEC_PUSH(&env->variables,
			 xmemdup(&(struct variable){ .name = xstrndup(name, length) },
				 sizeof(struct variable)));
	return env->variables.items[number];
}

static void call_take(struct env_report *env, struct event_context *context)
{
	const struct call *call = context->call;
	const struct function *function = function_of(call);

	/* One of them may be made of another. */
	if (!function || function_of(call->parent))
		return;

	const struct arguments *arguments = event_context_arguments(context);
	const char *name = arguments->list.count ? arguments->list.items[0].text : NULL;
	const char *program = context->process->name;
	enum outcome outcome = function->outcome;

	if (!name)
		return;
	if (outcome == OUTCOME_SET && !call->results[RESULT_INT])
		outcome = OUTCOME_UNSET;

	struct variable *variable = variable_named(env, name, strcspn(name, "="));

	variable->counts[outcome]++;
	intern_string(&variable->programs, program);
}

/* An image has loaded all that it will when it ends. */
static void readers_take(struct env_report *env, const struct event *event)
{
	struct view attribute =
		captured_attribute(event->captured, AT_ENTRY, ATTRIBUTE_ENVIRON_READERS, 0);

	for (size_t at = 0; at < attribute.size;) {
		size_t size = strnlen((const char *)attribute.bytes + at, attribute.size - at) + 1;

		if (size > 1 && at + size <= attribute.size)
			intern_add(&env->readers, attribute.bytes + at, size);
		at += size;
	}
}

static void env_take(struct report *self, struct event_context *context)
{
	struct env_report *env = (struct env_report *)self;
	bool is_exec = event_context_is_exec(context);

	if (context->ends_process || (is_exec && context->event->type == EVENT_ENTER))
		readers_take(env, context->event);
	else if (context->has_succeeded && context->call->symbol)
		call_take(env, context);
}

static int variable_compare(const void *left, const void *right, void *outcome)
{
	const struct variable *a = *(void *const *)left, *b = *(void *const *)right;
	uint64_t a_count = a->counts[*(enum outcome *)outcome];
	uint64_t b_count = b->counts[*(enum outcome *)outcome];

	return a_count > b_count ? -1 : a_count < b_count ? 1 : strcmp(a->name, b->name);
}

static void variable_print(struct answer *answer, const struct variable *variable, uint64_t count)
{
	size_t programs = variable->programs.texts.count;
	size_t shown = answer_shown(answer, programs, ASKERS_SHOWN);

	buf_printf(answer->out, "  %10s  ", count_text(count, "time").text);
	answer_text(answer, variable->name);
	buf_repeat(answer->out, ' ', NAME_WIDTH - MIN(strlen(variable->name), NAME_WIDTH));
	for (size_t i = 0; i < shown; i++) {
		buf_text(answer->out, i ? ", " : "  ");
		answer_text(answer, variable->programs.texts.items[i]->bytes);
	}
	if (shown < programs)
		buf_printf(answer->out, " and %zu more", programs - shown);
	buf_char(answer->out, '\n');
}

/* The C library asks for a dozen LC_ variables in every program. Unset, they are one entry. */
static void locale_fold(struct env_report *env)
{
	struct variable *all = variable_named(env, "LC_*", strlen("LC_*"));

	VEC_FOR_EACH (entry, &env->variables) {
		struct variable *variable = *entry;

		if (variable == all || !starts_with(variable->name, "LC_") ||
		    !variable->counts[OUTCOME_UNSET])
			continue;
		all->counts[OUTCOME_UNSET] += variable->counts[OUTCOME_UNSET];
		variable->counts[OUTCOME_UNSET] = 0;
		VEC_FOR_EACH (program, &variable->programs.texts)
			intern_add(&all->programs, (*program)->bytes, (*program)->size);
	}
}

static void outcome_print(struct answer *answer, struct env_report *env, enum outcome outcome)
{
	struct variable **variables = env->variables.items;
	size_t count = 0;

	VEC_FOR_EACH (variable, &env->variables)
		count += (*variable)->counts[outcome] > 0;
	if (!count)
		return;

	size_t shown = answer_shown(answer, count, VARIABLES_SHOWN);

	qsort_r(variables, env->variables.count, sizeof(void *), variable_compare, &outcome);
	answer_heading(answer, "%s: %s", outcome_names[outcome].title,
		       count_text(count, "variable").text);
	for (size_t i = 0; i < shown; i++)
		variable_print(answer, variables[i], variables[i]->counts[outcome]);
	answer_more(answer, count - shown);
}

static void variable_print_json(struct answer *answer, const struct variable *variable)
{
	answer_open(answer, "variable");
	answer_string(answer, "name", variable->name);
	for (enum outcome outcome = 0; outcome < OUTCOME_COUNT; outcome++)
		answer_number(answer, outcome_names[outcome].key,
			      (int64_t)variable->counts[outcome]);
	answer_nest(answer, "programs", '[');
	VEC_FOR_EACH (program, &variable->programs.texts)
		answer_string(answer, NULL, (*program)->bytes);
	answer_unnest(answer, ']');
	answer_close(answer);
}

static void readers_print(struct answer *answer, const struct env_report *env,
			  enum environ_reader kind, const char *remark)
{
	struct buf names = { 0 };

	VEC_FOR_EACH (reader, &env->readers.texts)
		if ((*reader)->bytes[0] == (char)kind)
			buf_printf(&names, "%s%s", names.size ? ", " : "", (*reader)->bytes + 1);
	if (names.size)
		answer_note(answer, "%s: %s", remark, buf_string(&names));
	buf_free(&names);
}

static void env_print(struct report *self, struct answer *answer)
{
	struct env_report *env = (struct env_report *)self;

	if (answer->json) {
		VEC_FOR_EACH (variable, &env->variables)
			variable_print_json(answer, *variable);
	} else if (env->variables.count) {
		if (answer->top != SIZE_MAX)
			locale_fold(env);
		for (enum outcome outcome = 0; outcome < OUTCOME_COUNT; outcome++)
			outcome_print(answer, env, outcome);
	}
	if (!env->variables.count && self->is_loaded)
		answer_note(answer, "this run has no call of getenv; if that was not traced, give "
				    "--report=env to --save");
	else if (!env->variables.count)
		answer_heading(answer, "No call of getenv was seen.");
	readers_print(answer, env, READER_OF_ENVIRON,
		      "these use environ itself, and what they look up there is not seen");
	readers_print(answer, env, READER_WITHOUT_GETENV,
		      "these are static or Go programs with no getenv to watch, and what they look "
		      "up is not seen");
}

static struct report *env_create(void)
{
	struct env_report *env = xcalloc(1, sizeof *env);

	env->report = (struct report){ .take = env_take, .print = env_print };
	return &env->report;
}

const struct report_kind env_report = {
	"env",
	{
		.syscalls = "execve,execveat",
		.func = "getenv@*,secure_getenv@*,setenv@*,putenv@*,unsetenv@*",
		.follows = true,
		.string_limit = NAME_SIZE_MAX,
	},
	env_create,
};
