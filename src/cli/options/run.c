/* The options that say what to run, and how it is traced. */
#include <ctype.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <time.h>
#include <unistd.h>

#include "cli/options/injection.h"
#include "cli/options/options.h"

SWITCH(follow_once, trace.follow, true)
SWITCH(kill_on_exit, trace.kill_on_exit, true)
SWITCH(no_fast, trace.use_fast, false)
SWITCH(no_seccomp, trace.filter, FILTER_REFUSED)
SWITCH(seccomp, trace.filter, FILTER_ASKED_FOR)
SWITCH(stats, trace.stats, true)

static void complete(struct settings *settings, struct given given)
{
	settings->completes = true;
	settings->cursor_word = given.value ? (int)value_number(given, 1, INT_MAX) : INT_MAX;
}

static void attach(struct settings *settings, struct given given)
{
	const char *list = given.value;

	for (char *item; value_next_item(&list, ", \t\n", &item); free(item))
		VEC_PUSH(&settings->trace.pids,
			 value_number((struct given){ given.option, item }, 1, INT_MAX));
}

static void environment(struct settings *settings, struct given given)
{
	VEC_PUSH(&settings->trace.environment, xstrdup(given.value));
}

static void user(struct settings *settings, struct given given)
{
	settings->trace.user = given.value;
}

static void follow(struct settings *settings, struct given given)
{
	settings->trace.follow = true;
	settings->output.separately |= given_is_letter(given) && ++settings->repeats.f > 1;
}

static void argv0(struct settings *settings, struct given given)
{
	settings->trace.argv0 = given.value;
}

/* The tracer always has a session of its own, so the three levels are one. */
static void daemonize(struct settings *settings, struct given given)
{
	static const struct word words[] = {
		{ "grandchild", 0 }, { "pgroup", 0 }, { "pgrp", 0 }, { "session", 0 }, { 0 },
	};

	if (given.value)
		value_word(given, words);
	settings->repeats.d += given_is_letter(given);
	settings->trace.daemonize = true;
}

static void detach_on(struct settings *settings, struct given given)
{
	settings->trace.detach_on_exec =
		value_exact_word(given, (struct word[]){ { "execve", true }, { 0 } });
}

static void interruptible(struct settings *settings, struct given given)
{
	static const struct word words[] = {
		{ "1", INTERRUPT_ALWAYS },
		{ "anywhere", INTERRUPT_ALWAYS },
		{ "always", INTERRUPT_ALWAYS },
		{ "2", INTERRUPT_ALWAYS },
		{ "waiting", INTERRUPT_ALWAYS },
		{ "3", INTERRUPT_NEVER },
		{ "never", INTERRUPT_NEVER },
		{ "4", INTERRUPT_NEVER_STOP },
		{ "never_tstp", INTERRUPT_NEVER_STOP },
		{ 0 },
	};
	char number[] = "0";

	if (isdigit((unsigned char)given.value[0])) {
		number[0] = (char)('0' + value_number(given, 1, 4));
		given.value = number;
	}
	settings->trace.interruptible = value_word(given, words);
}

static void syscall_limit(struct settings *settings, struct given given)
{
	settings->syscall_limit = value_number(given, 1, INT64_MAX);
	settings->trace.ends_early = true;
}

static void inject(struct settings *settings, struct given given)
{
	VEC_PUSH(&settings->trace.injections, injection_parse(given, false));
}

static void fault(struct settings *settings, struct given given)
{
	VEC_PUSH(&settings->trace.injections, injection_parse(given, true));
}

static uint32_t seed_new(void)
{
	uint32_t seed = getpid();

	return getrandom(&seed, sizeof seed, GRND_NONBLOCK) < 0 ? seed ^ time(NULL) : seed;
}

static void chaos(struct settings *settings, struct given given)
{
	settings->trace.chaos = true;
	settings->trace.chaos_seed = given.value ? value_number(given, 0, INT64_MAX) : seed_new();
}

static void load(struct settings *settings, struct given given)
{
	settings->load_path = given.value;
}

static void help(struct settings *settings, struct given given)
{
	(void)given;
	(void)settings;
	help_print();
}

static void version(struct settings *settings, struct given given)
{
	(void)given;
	(void)settings;
	version_print();
}

const struct option_spec run_options[] = {
	{ 'p', TAKES_VALUE, "attach", attach, NULL },
	{ 'E', TAKES_VALUE, "env", environment, NULL },
	{ 'u', TAKES_VALUE, "user", user, NULL },
	{ 'f', TAKES_NOTHING, "follow-forks", follow, NULL },
	{ 'F', TAKES_NOTHING, NULL, follow_once, NULL },
	{ 0, TAKES_VALUE, "load", load, NULL },
	{ 0, TAKES_NOTHING, "seccomp-bpf", seccomp, NULL },
	{ 0, TAKES_NOTHING, "no-seccomp", no_seccomp, NULL },
	{ 0, TAKES_NOTHING, "no-fast", no_fast, NULL },
	{ 0, TAKES_NOTHING, "stats", stats, NULL },
	{ 'h', TAKES_NOTHING, "help", help, NULL },
	{ 'V', TAKES_NOTHING, "version", version, NULL },
	{ 0, TAKES_OPTIONAL, "complete", complete, NULL },
	{ 0, TAKES_VALUE, "argv0", argv0, NULL },
	{ 'D', TAKES_OPTIONAL, "daemonize", daemonize, NULL },
	{ 0, TAKES_OPTIONAL, "daemonised", daemonize, NULL },
	{ 0, TAKES_OPTIONAL, "daemonized", daemonize, NULL },
	{ 'b', TAKES_VALUE, "detach-on", detach_on, NULL },
	{ 0, TAKES_OPTIONAL, "chaos", chaos, NULL },
	{ 0, TAKES_VALUE, "fault", fault, "fault" },
	{ 0, TAKES_VALUE, "inject", inject, "inject" },
	{ 'I', TAKES_VALUE, "interruptible", interruptible, NULL },
	{ 0, TAKES_NOTHING, "kill-on-exit", kill_on_exit, NULL },
	{ 0, TAKES_VALUE, "syscall-limit", syscall_limit, NULL },
	{ 0 },
};
