/*
 * No list of values is kept here. To learn what an option takes, we give its parser a value that is
 * misspelt at the cursor, and watch which names it weighs for its "did you mean".
 */
#include "cli/completion.h"

#include <ctype.h>
#include <dirent.h>
#include <fcntl.h>
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/list.h"
#include "cli/options/options.h"
#include "core/base/proc.h"
#include "core/base/suggest.h"
#include "core/base/text.h"
#include "show/format/value/format.h"

#define MISSPELLING "-cursor"

/* The options whose values are things on this machine. */
static const char *const file_options[] = { "output",     "save",       "load",
					    "prototypes", "trace-path", NULL };
static const char *const pid_options[] = { "attach", "only-pid", NULL };
static const char *const user_options[] = { "user", NULL };

static const char *typed; /* The end of the last word, with which each name must start. */
static const char *name_suffix;
static const char *item; /* What is typed of a function or event. It ends with `typed`. */
static struct trace_options targets; /* The command and the processes that the whole line names. */

static bool is_among(const struct option_spec *spec, const char *const *names)
{
	for (; spec->name && *names; names++)
		if (strcmp(spec->name, *names) == 0)
			return true;
	return false;
}

static void print_heading(const char *kind, const char *word)
{
	printf("%s %.*s\n", kind, (int)(typed - word), word);
}

static bool is_wanted(const char *name)
{
	return starts_with(name, typed);
}

/* Frees `name`. */
static void print_made_name(char *name)
{
	if (is_wanted(name))
		puts(name);
	free(name);
}

static void print_options(void)
{
	OPTIONS_FOR_EACH (spec) {
		if (spec->apply && spec->letter)
			print_made_name(xasprintf("-%c", spec->letter));
		if (spec->apply && spec->name)
			print_made_name(xasprintf("--%s%s", spec->name,
						  spec->takes == TAKES_VALUE ? "=" : ""));
	}
}

static void print_qualifiers(void)
{
	OPTIONS_FOR_EACH (spec)
		if (spec->apply && spec->qualifiers)
			print_made_name(xasprintf("%s=", spec->name));
}

static void print_process(const char *pid)
{
	char name[64] = "";
	int fd = open(proc_path((pid_t)strtol(pid, NULL, 10), "comm").text, O_RDONLY | O_CLOEXEC);
	ssize_t length = fd < 0 ? -1 : read(fd, name, sizeof name);
	struct buf note = { 0 };

	if (length > 0) {
		name[length - 1] = '\0';
		format_name(&note, name);
		printf("%s\t%s\n", pid, buf_string(&note));
	}
	if (fd >= 0)
		close(fd);
	buf_free(&note);
}

static void print_processes(void)
{
	DIR *folder = opendir("/proc");

	if (!folder)
		return;
	for (pid_t pid; proc_next_tid(folder, &pid);) {
		char *word = xasprintf("%d", pid);

		if (is_wanted(word) && pid != getpid())
			print_process(word);
		free(word);
	}
	closedir(folder);
}

static void print_weighed(const char *wanted, const char *name)
{
	size_t length = strlen(typed);

	if (strlen(wanted) == length + strlen(MISSPELLING) &&
	    strcmp(wanted + length, MISSPELLING) == 0 && is_wanted(name))
		printf("%s%s\n", name, name_suffix);
}

/* A parser exits at a mistake, so it runs in a child. */
static void print_parsers_names(const struct option_spec *spec, const char *value,
				const char *suffix)
{
	static struct settings settings;
	static char program[] = "strata";

	fflush(stdout);

	pid_t child = fork();

	if (child > 0)
		waitpid(child, NULL, 0);
	if (child != 0)
		return;

	char *option = spec->name
			       ? xasprintf("--%s=%s" MISSPELLING "%s", spec->name, value, suffix)
			       : xasprintf("-%c%s" MISSPELLING "%s", spec->letter, value, suffix);

	dup2(open("/dev/null", O_WRONLY | O_CLOEXEC), STDERR_FILENO);
	name_suffix = suffix;
	suggestion_watch(print_weighed);
	optind = 0;
	settings_parse(&settings, 3, (char *[]){ program, option, program, NULL });
	fflush(stdout);
	_exit(EXIT_SUCCESS);
}

/* Names that a shell would need quoted, such as C++'s operators, are left out. */
static void print_symbol(const char *name)
{
	if (starts_with(name, item) && !strpbrk(name, " \t,<>()[]{}*?!&|;$`'\"\\~#"))
		puts(name + (typed - item));
}

/* A tracepoint also goes by its name without its system. */
static void print_event(const char *name)
{
	print_symbol(name);
	if (*item && strchr(name, ':') && !starts_with(name, item))
		print_symbol(strchr(name, ':') + 1);
}

/* Returns false if the option's values are not the names of a layer. */
static bool print_symbols(const struct option_spec *spec, const char *value)
{
	static const struct word layers[] = {
		{ "lib", LAYER_LIB },     { "func", LAYER_FUNC },
		{ "within", LAYER_FUNC }, { "usdt", LAYER_USDT },
		{ "event", LAYER_EVENT }, { "events", LAYER_EVENT },
		{ "kfunc", LAYER_KFUNC }, { 0 },
	};
	const char *name = spec->apply == qualifier_apply ? value : spec->name;
	const struct word *layer = layers;

	if (!name || (name == value && !strchr(value, '=')))
		return false;
	while (layer->name &&
	       !(starts_with(name, layer->name) && strcspn(name, "=") == strlen(layer->name)))
		layer++;
	if (!layer->name)
		return false;
	for (item = typed; item > value && !strchr(",=!", item[-1]);)
		item--;
	list_visit(layer->meaning, &targets, item,
		   layer->meaning == LAYER_EVENT ? print_event : print_symbol);
	return true;
}

/* `value` is the end of `word`. */
static void print_values(const struct option_spec *spec, const char *word, const char *value)
{
	typed = value;
	if (is_among(spec, file_options) || is_among(spec, user_options)) {
		print_heading(is_among(spec, file_options) ? "files" : "users", word);
		return;
	}
	for (const char *at = value; *at; at++)
		if (strchr(",:=!?@", *at))
			typed = at + 1;
	print_heading("names", word);
	if (print_symbols(spec, value))
		return;
	if (is_among(spec, pid_options)) {
		print_processes();
	} else if (spec->apply == qualifier_apply && !strchr(value, '=')) {
		if (typed == value)
			print_qualifiers();
		/* A bare set is one of system calls, which would bury the qualifiers. */
		if (*value)
			print_parsers_names(spec, value, "");
	} else {
		print_parsers_names(spec, value, "");
		print_parsers_names(spec, value, "=");
	}
}

static void print_answer(int count, char **words)
{
	const char *word = words[count - 1];
	int options_end = optind = 1;

	for (int code; (code = option_next(count, words)) >= 0; options_end = optind) {
		if (optind == count && optarg && option_of(code)) {
			/* A heading is one line. */
			if (!strchr(word, '\n'))
				print_values(option_of(code), word, optarg);
			return;
		}
	}
	if (optind < count && !(options_end == count - 1 && strcmp(word, "-") == 0)) {
		printf("command %d\n", optind);
		return;
	}
	typed = word;
	print_heading("names", word);
	print_options();
}

static void targets_find(int count, char **words)
{
	optind = 1;
	for (int code; (code = option_next(count, words)) >= 0;) {
		const struct option_spec *spec = option_of(code);
		const char *list = spec && spec->letter == 'p' ? optarg : "";

		for (char *pid; value_next_item(&list, ", ", &pid); free(pid))
			VEC_PUSH(&targets.pids, (pid_t)strtol(pid, NULL, 10));
	}
	targets.command = optind < count ? words + optind : NULL;
}

int completion_print(char **words, int cursor_word)
{
	int count = 0;

	while (words[count])
		count++;
	targets_find(count, words);
	print_answer(MIN(count - 1, cursor_word) + 1, words);
	return fflush(stdout) == EOF ? EXIT_FAILURE : EXIT_SUCCESS;
}
