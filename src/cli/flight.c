#include "cli/flight.h"

#include <signal.h>
#include <stdlib.h>

#include "cli/options/values.h"
#include "cli/query.h"
#include "core/base/buf.h"
#include "core/base/diag.h"
#include "core/event/names.h"
#include "show/decode/decode.h"
#include "show/filter/flight/recorder.h"

static const char option[] = "--dump-on";
static struct trigger trigger;
static struct consumer *recorder;

/* Without SIG it takes capitals, since kill, pipe and abort are calls. */
static bool names_signal(const char *item)
{
	const char *bare =
		strncasecmp(item, "SIG", strlen("SIG")) == 0 ? item + strlen("SIG") : NULL;

	for (int signal = 1; signal <= SIGNAL_MAX; signal++) {
		const char *name = signal_name(signal);

		if (name && (bare ? strcasecmp(bare, name + strlen("SIG"))
				  : strcmp(item, name + strlen("SIG"))) == 0)
			return true;
	}
	/* A misspelt one is refused as a signal. */
	return bare && !item[strspn(item, "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789")];
}

static bool names_syscalls(const char *item)
{
	return item[0] == '%' || syscall_exists(item);
}

static bool is_pattern(const char *item)
{
	return item[0] == '/' || item[0] == '@' || strpbrk(item, "*?[") ||
	       strcmp(item, "all") == 0 || strcmp(item, "none") == 0;
}

static void list_add(struct buf *list, const char *item)
{
	buf_printf(list, "%s%s", list->size ? "," : "", item);
}

static void symbol_need(struct needs *needs, const char *name)
{
	if (strchr(name, ':') && !strstr(name, "::")) {
		needs_add_names(&needs->usdt, name);
	} else {
		needs_add_names(&needs->func, name);
		needs_add_names(&needs->lib, name);
	}
}

static void syscalls_read(struct needs *needs, const char *list)
{
	syscall_set_parse(&trigger.syscalls, list);
	nameset_include(&trigger.names, list); /* Their wrappers, if those are traced. */
	if (trigger.is_negated)
		return;
	syscall_set_join(&needs->syscalls, &trigger.syscalls);
	needs->added_layers |= 1U << LAYER_SYSCALL;
}

static void item_sort(const struct settings *settings, struct needs *needs, const char *item,
		      struct buf *syscalls, struct buf *names)
{
	if (item[0] == '!')
		diag_fail("%s: '!' negates the whole of '%s'; put it first", option,
			  settings->dump_on);
	if (!item[strspn(item, "0123456789")])
		diag_fail("%s: %s could be a signal or a system call; give its name", option, item);
	if (names_signal(item)) {
		if (trigger.is_negated)
			diag_fail("%s: a set with '!' is of calls alone; leave out %s", option,
				  item);
		trigger.signals |= value_signal_set((struct given){ option, item });
	} else if (names_syscalls(item)) {
		list_add(syscalls, item);
	} else {
		list_add(names, item);
		if (!is_pattern(item) && !trigger.is_negated)
			symbol_need(needs, item);
	}
}

void flight_add_needs(const struct settings *settings, struct needs *needs)
{
	struct buf syscalls = { 0 }, names = { 0 };

	if (!settings->dump_on)
		return;
	if (!settings->last_size)
		diag_fail("%s needs a flight recorder to dump; add --last=SIZE, as in --last=1M",
			  option);

	size_t negations = strspn(settings->dump_on, "!");
	const char *list = settings->dump_on + negations;

	if (!list[strspn(list, ",")])
		diag_fail("%s: the set is empty; give calls or signals, as in connect,SIGHUP",
			  option);
	trigger.is_negated = negations % 2;
	for (char *item; value_next_item(&list, ",", &item); free(item))
		item_sort(settings, needs, item, &syscalls, &names);
	if (names.size)
		trigger.names = nameset_parse(option, buf_string(&names));
	if (syscalls.size)
		syscalls_read(needs, buf_string(&syscalls));
	needs->signals |= trigger.signals;
	buf_free(&syscalls);
	buf_free(&names);
}

static void dump_now(uint64_t time_ns)
{
	recorder_dump(recorder, time_ns);
}

static void dump_soon(int signal)
{
	(void)signal;
	recorder_dump_soon(recorder);
}

void flight_insert(struct settings *settings, const struct style *gathered, struct fanout *outputs)
{
	static struct fanout behind;
	bool only_counts = settings->summary == SUMMARY_ONLY && !settings->save_path &&
			   !query_aggregates(settings) && !settings->query.where;

	behind = *outputs;
	*outputs = (struct fanout){ 0 };
	recorder = recorder_new(settings->last_size, &trigger, only_counts ? NULL : gathered,
				fanout_consumer(&behind));
	fanout_add(outputs, recorder);
	settings->trace.dump = dump_now;
	settings->trace.output_fd = -1; /* No line is due before the program's own. */
	if (settings->load_path)
		sigaction(SIGUSR1,
			  &(struct sigaction){ .sa_handler = dump_soon, .sa_flags = SA_RESTART },
			  NULL);
}
