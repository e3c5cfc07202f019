#include "cli/run_info.h"

#include <time.h>

#include "cli/query.h"
#include "core/base/diag.h"
#include "show/format/hints.h"

static unsigned selected_layers(const struct settings *settings)
{
	const struct probe_options *probes = &settings->probes;

	return (settings->layers ? settings->layers : 1U << LAYER_SYSCALL) |
	       (probes->lib ? 1U << LAYER_LIB : 0) | (probes->func ? 1U << LAYER_FUNC : 0);
}

static bool wants_system_times(const struct settings *settings, unsigned layers)
{
	return settings->summary != SUMMARY_NONE && layers == 1U << LAYER_SYSCALL &&
	       !settings->output.graph && !settings->wall_clock;
}

static bool drops_calls(const struct settings *settings)
{
	const struct narrow_options *narrow = &settings->narrow;

	return narrow->within || narrow->depth != UINT32_MAX || narrow->min_time_ns ||
	       narrow->statuses != STATUS_ALL || narrow->files.is_active || narrow->where ||
	       window_is_active(&settings->window);
}

static unsigned extras_of(const struct settings *settings)
{
	const struct style *style = &settings->output.style;

	return style->fd_details << EXTRA_FD_DETAILS_SHIFT |
	       (style->pid_names ? EXTRA_PID_NAMES : 0) |
	       (style->pid_translation ? EXTRA_PID_TRANSLATION : 0) |
	       (settings->trace.allocation_sites ? EXTRA_ALLOCATION_SITES : 0) |
	       (style->namespaces ? EXTRA_NAMESPACES : 0) |
	       (fdset_is_empty(&settings->dumps.reads) ? 0 : EXTRA_READS) |
	       (fdset_is_empty(&settings->dumps.writes) ? 0 : EXTRA_WRITES);
}

static int32_t utc_offset_now(void)
{
	struct tm local;

	return localtime_r(&(time_t){ time(NULL) }, &local) ? (int32_t)local.tm_gmtoff : 0;
}

static bool has_all_calls(const struct syscall_set *set)
{
	return !memchr(set->has, false, sizeof set->has);
}

/* A list may name calls of other machines, as portable scripts do, but not those alone. */
static void check_machine(const struct settings *settings, enum abi machine)
{
	const char *name = syscall_set_foreign(&settings->trace.syscalls, machine);
	const char *successor = name ? hints_successor(name) : NULL;

	if (!name || selected_layers(settings) != 1U << LAYER_SYSCALL)
		return;
	if (successor && syscall_number(machine, name) < 0)
		diag_fail("%s has no system call %s; trace %s", abi_name(machine), name, successor);
	diag_fail("%s has none of the system calls of -e trace; name one that it has",
		  abi_name(machine));
}

struct run_info run_info_of_live(const struct settings *settings)
{
	unsigned layers = selected_layers(settings);
	const struct syscall_set *syscalls = &settings->trace.syscalls;

	check_machine(settings, ABI_NATIVE);
	return (struct run_info){
		.machine = ABI_NATIVE,
		.layers = layers,
		.string_limit = settings->output.style.string_limit,
		.system_times = wants_system_times(settings, layers),
		.stacks = settings->trace.stacks,
		.lib_from = settings->lib_from ? settings->lib_from : "",
		.follows = settings->trace.follow || settings->trace.is_system_wide,
		.is_narrowed = drops_calls(settings),
		.extras = extras_of(settings),
		/* Only then is it needed, and reading the zone's file takes time. */
		.utc_offset = settings->save_path || window_is_active(&settings->window)
				      ? utc_offset_now()
				      : 0,
		.syscalls = has_all_calls(syscalls) ? NULL : syscalls,
		.prototypes = descriptions_of_user(),
	};
}

static void say_lack(const char *what, const char *option)
{
	diag_warn("this run was saved without %s; give %s to --save", what, option);
}

static void check_layers(const struct settings *settings, const struct run_info *saved)
{
	static const char *const lacks[LAYER_COUNT][2] = {
		[LAYER_SYSCALL] = { "system calls", "-e trace" },
		[LAYER_LIB] = { "library calls", "--lib" },
		[LAYER_FUNC] = { "functions", "--func" },
		[LAYER_USDT] = { "USDT probes", "--usdt" },
		[LAYER_EVENT] = { "kernel events", "-e event" },
		[LAYER_KFUNC] = { "kernel functions", "-e kfunc" },
		[LAYER_SAMPLE] = { "samples", "--sample" },
	};

	for (enum layer layer = 0; layer < LAYER_COUNT; layer++)
		if (settings->layers & ~saved->layers & 1U << layer)
			say_lack(lacks[layer][0], lacks[layer][1]);
}

static void check_syscalls(const struct syscall_set *wanted, const struct run_info *saved)
{
	const char *first = NULL;
	unsigned count = 0;

	ABI_FOR_EACH_OF (abi, saved->machine) {
		for (int number = 0; number < SYSCALL_LIMIT; number++)
			if (wanted->has[abi][number] && !saved->syscalls->has[abi][number] &&
			    syscall_name(abi, number) && !count++)
				first = syscall_name(abi, number);
		if (count)
			break;
	}
	if (count == 1)
		say_lack(first, "a wider -e trace");
	else if (count)
		diag_warn("this run was saved without %s and %u more of these system calls; give a "
			  "wider -e trace to --save",
			  first, count - 1);
}

static void check_extras(unsigned missing)
{
	if (missing >> EXTRA_FD_DETAILS_SHIFT)
		say_lack("the details of sockets and devices", "-yy");
	if (missing & EXTRA_PID_NAMES)
		say_lack("the names of processes", "-Y");
	if (missing & EXTRA_PID_TRANSLATION)
		say_lack("the ids of other namespaces", "--pidns-translation");
	if (missing & EXTRA_NAMESPACES)
		say_lack("namespaces", "-e namespace");
	if (missing & EXTRA_READS)
		say_lack("more than the start of what was read", "-e read");
	if (missing & EXTRA_WRITES)
		say_lack("more than the start of what was written", "-e write");
}

/* A sample always has its stack. */
static void check_stacks(const struct settings *settings, const struct run_info *saved)
{
	unsigned shown = settings->layers ? settings->layers & saved->layers : saved->layers;

	if (!(saved->layers & 1U << LAYER_SAMPLE))
		say_lack("stacks", "-k");
	else if (shown & ~(1U << LAYER_SAMPLE))
		diag_warn("in this run only the samples have stacks; for the calls', give -k to "
			  "--save");
}

static void check_details(const struct settings *settings, const struct run_info *saved)
{
	if (settings->lib_from && strcmp(settings->lib_from, saved->lib_from) != 0)
		diag_fail("a saved run does not say who made each call; give --lib-from to --save");
	if (settings->output.stacks && !saved->stacks)
		check_stacks(settings, saved);
	if (settings->trace.follow && !saved->follows)
		say_lack("children and threads", "-f");
	if (settings->output.style.string_limit > saved->string_limit)
		diag_warn("this run was saved with -s %u, so longer strings are cut; give -s to "
			  "--save",
			  saved->string_limit);
	check_extras(extras_of(settings) & ~saved->extras);
}

static void check_summary(const struct settings *settings, const struct run_info *run_info)
{
	if (wants_system_times(settings, run_info->layers) && !run_info->system_times)
		diag_warn(
			"this run was saved without CPU times, so the table has wall-clock times; "
			"add -w, or give -c to --save");
	if ((settings->summary != SUMMARY_NONE || query_aggregates(settings)) &&
	    run_info->is_narrowed && !drops_calls(settings))
		diag_warn("this run was saved through a filter, so the table counts only what "
			  "passed; filter at --load instead");
}

struct run_info run_info_of_loaded(const struct settings *settings, const struct run_info *saved)
{
	struct run_info run_info = *saved;

	check_machine(settings, saved->machine);
	check_details(settings, saved);
	check_layers(settings, saved);
	if (settings->layers)
		run_info.layers = selected_layers(settings);
	if (settings->layers & saved->layers & 1U << LAYER_SYSCALL) {
		if (saved->syscalls)
			check_syscalls(&settings->trace.syscalls, saved);
		else
			run_info.syscalls = &settings->trace.syscalls;
	}
	check_summary(settings, &run_info);
	run_info.is_narrowed |= drops_calls(settings);
	return run_info;
}
