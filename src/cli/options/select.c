/* The options that say which calls and signals are traced. */
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "cli/options/bound.h"
#include "cli/options/options.h"
#include "core/base/diag.h"

SWITCH(failed_only, narrow.statuses, STATUS_FAILED)
SWITCH(system_wide, trace.is_system_wide, true)
SWITCH(successful_only, narrow.statuses, STATUS_SUCCESSFUL)

static void trace(struct settings *settings, struct given given)
{
	syscall_set_parse(&settings->trace.syscalls, given.value);
	settings->layers |= 1U << LAYER_SYSCALL;
}

/* As with strace's qualifiers, the last one given counts. */
static void set_replace(struct nameset **set, struct given given)
{
	nameset_free(*set);
	*set = nameset_parse(given.option, given.value ? given.value : "all");
}

static void lib(struct settings *settings, struct given given)
{
	set_replace(&settings->probes.lib, given);
	settings->layers |= 1U << LAYER_LIB;
}

static void func(struct settings *settings, struct given given)
{
	set_replace(&settings->probes.func, given);
	settings->layers |= 1U << LAYER_FUNC;
}

static void usdt(struct settings *settings, struct given given)
{
	set_replace(&settings->probes.usdt, given);
	settings->layers |= 1U << LAYER_USDT;
}

static void event(struct settings *settings, struct given given)
{
	nameset_free(settings->kernel.events);
	settings->kernel.events = nameset_parse_with_exceptions(given.option, given.value);
	settings->layers |= 1U << LAYER_EVENT;
}

static void sample(struct settings *settings, struct given given)
{
	/* The default is a prime, so as not to keep step with the program's own timers. */
	enum { DEFAULT_HZ = 997, MOST_HZ = 20000 };

	settings->kernel.sample_hz = given.value ? value_number(given, 1, MOST_HZ) : DEFAULT_HZ;
	settings->sample_rate_given = given.value;
	settings->layers |= 1U << LAYER_SAMPLE;
}

static void kprobe(struct settings *settings, struct given given)
{
	VEC_PUSH(&settings->kernel.kprobes, given.value);
	settings->layers |= 1U << LAYER_EVENT;
}

static void kretprobe(struct settings *settings, struct given given)
{
	kprobe(settings, (struct given){ given.option, xasprintf("r %s", given.value) });
}

static void kfunc(struct settings *settings, struct given given)
{
	set_replace(&settings->kernel.kfuncs, given);
	settings->layers |= 1U << LAYER_KFUNC;
}

static void lib_from(struct settings *settings, struct given given)
{
	set_replace(&settings->probes.lib_from, given);
	settings->lib_from = given.value;
}

static void list_layer(struct settings *settings, struct given given)
{
	static const struct word words[] = {
		{ "syscall", LAYER_SYSCALL },
		{ "lib", LAYER_LIB },
		{ "func", LAYER_FUNC },
		{ "usdt", LAYER_USDT },
		{ "event", LAYER_EVENT },
		{ "kfunc", LAYER_KFUNC },
		{ 0 },
	};

	settings->lists = true;
	settings->list_layer = value_word(given, words);
}

static void prototypes(struct settings *settings, struct given given)
{
	VEC_PUSH(&settings->prototypes, given.value);
}

static void within(struct settings *settings, struct given given)
{
	set_replace(&settings->narrow.within, given);
	settings->within = given.value;
}

static void depth(struct settings *settings, struct given given)
{
	settings->narrow.depth = value_number(given, 1, INT_MAX);
}

static void min_time(struct settings *settings, struct given given)
{
	settings->narrow.min_time_ns = value_duration_ns(given);
}

static void since(struct settings *settings, struct given given)
{
	settings->window.since = bound_parse(given, false);
}

static void until(struct settings *settings, struct given given)
{
	settings->window.until = bound_parse(given, true);
}

static void only_pid(struct settings *settings, struct given given)
{
	const char *list = given.value;

	if (!list[strspn(list, ", \t\n")])
		diag_fail("%s: the list is empty; give ids with commas between them", given.option);
	for (char *item; value_next_item(&list, ", \t\n", &item); free(item))
		VEC_PUSH(&settings->window.ids,
			 value_number((struct given){ given.option, item }, 1, INT_MAX));
}

static void signals(struct settings *settings, struct given given)
{
	settings->narrow.signals = settings->output.signals = value_signal_set(given);
}

static void statuses(struct settings *settings, struct given given)
{
	static const struct word words[] = {
		{ "successful", STATUS_SUCCESSFUL }, { "failed", STATUS_FAILED },
		{ "unfinished", STATUS_UNFINISHED }, { "unavailable", STATUS_UNAVAILABLE },
		{ "detached", STATUS_DETACHED },     { 0 },
	};

	settings->narrow.statuses = value_word_set(given, words) & STATUS_ALL;
}

static void trace_fds(struct settings *settings, struct given given)
{
	value_fdset(given, &settings->narrow.files.fds);
	settings->narrow.files.is_active = true;
}

static void trace_path(struct settings *settings, struct given given)
{
	if (!given.value[0])
		diag_fail("%s: the path is empty; name a file, a glob or a folder with its /",
			  given.option);
	VEC_PUSH(&settings->paths, given.value);
}

const struct option_spec select_options[] = {
	{ 'e', TAKES_VALUE, NULL, qualifier_apply, NULL },
	{ 0, TAKES_VALUE, "trace", trace, "trace t" },
	{ 0, TAKES_OPTIONAL, "lib", lib, "lib" },
	{ 0, TAKES_VALUE, "lib-from", lib_from, "lib-from" },
	{ 0, TAKES_VALUE, "prototypes", prototypes, NULL },
	{ 0, TAKES_OPTIONAL, "func", func, "func" },
	{ 0, TAKES_OPTIONAL, "usdt", usdt, "usdt" },
	{ 0, TAKES_VALUE, "event", event, "event events" },
	{ 0, TAKES_OPTIONAL, "sample", sample, NULL },
	{ 0, TAKES_VALUE, "kprobe", kprobe, "kprobe" },
	{ 0, TAKES_VALUE, "kretprobe", kretprobe, "kretprobe" },
	{ 0, TAKES_VALUE, "kfunc", kfunc, "kfunc" },
	{ 0, TAKES_NOTHING, "system-wide", system_wide, NULL },
	{ 0, TAKES_VALUE, "list", list_layer, NULL },
	{ 0, TAKES_VALUE, "signal", signals, "signal signals s" },
	{ 0, TAKES_VALUE, "signals", signals, NULL },
	{ 0, TAKES_VALUE, "status", statuses, "status" },
	{ 'z', TAKES_NOTHING, "successful-only", successful_only, NULL },
	{ 'Z', TAKES_NOTHING, "failed-only", failed_only, NULL },
	{ 0, TAKES_NOTHING, "failing-only", failed_only, NULL },
	{ 0, TAKES_VALUE, "within", within, NULL },
	{ 0, TAKES_VALUE, "depth", depth, NULL },
	{ 0, TAKES_VALUE, "min-time", min_time, NULL },
	{ 0, TAKES_VALUE, "since", since, NULL },
	{ 0, TAKES_VALUE, "until", until, NULL },
	{ 0, TAKES_VALUE, "only-pid", only_pid, NULL },
	{ 0, TAKES_VALUE, "trace-fds", trace_fds, "trace-fds trace-fd fds fd" },
	{ 'P', TAKES_VALUE, "trace-path", trace_path, NULL },
	{ 0 },
};
