#include "capture/kernel/kprobe.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <tracefs.h>
#include <unistd.h>

#include "capture/kernel/claim.h"
#include "capture/kernel/mount.h"
#include "capture/kernel/perf.h"
#include "capture/kernel/tracepoint.h"
#include "core/base/alloc.h"
#include "core/base/diag.h"

#define BLANKS " \t"

/* How many calls may await their return at once. The kernel's own 10 are too few for sleepers. */
#define RETURNS_MAX "2048"

/* A user's definition, split into its words. */
struct spec {
	char *kind;  /* p, r or rCOUNT. */
	char *label; /* Or NULL. */
	char *location;
	const char *fetches;
};

/* tracefs_file_exists, and all in libtracefs that calls it, overlooks a private mount. */
bool kprobes_are_offered(void)
{
	char *path = xasprintf("%s/kprobe_events", mount_tracefs());
	bool exists = access(path, F_OK) == 0;

	free(path);
	return exists;
}

static char *take_word(const char **text)
{
	const char *word = *text + strspn(*text, BLANKS);
	size_t length = strcspn(word, BLANKS);

	*text = word + length + strspn(word + length, BLANKS);
	return xstrndup(word, length);
}

/* How much of the word is p, r or rCOUNT; 0 if it is a location, as `read_mem` or `ext4:f` is. */
static size_t kind_length(const char *word)
{
	size_t length = word[0] == 'r' ? 1 + strspn(word + 1, "0123456789") : word[0] == 'p';

	return word[length] == '\0' || word[length] == ':' ? length : 0;
}

static bool starts_with_fetch(const char *text)
{
	return !*text || strchr("$%+-@\\", *text) || text[strcspn(text, BLANKS "=")] == '=';
}

static struct spec spec_parse(const char *text)
{
	char *first = take_word(&text);
	size_t length = kind_length(first);

	if (!length)
		return (struct spec){ xstrdup("p"), NULL, first, text };

	struct spec spec = { .kind = first };

	if (first[length] == ':')
		spec.label = xstrdup(first + length + 1);
	first[length] = '\0';
	if (spec.label && starts_with_fetch(text)) {
		spec.location = spec.label; /* r:vfs_read $retval */
		spec.label = NULL;
	} else {
		spec.location = take_word(&text);
	}
	spec.fetches = text;
	return spec;
}

/* Returns 0 or an errno. */
static int define(const char *command)
{
	return tracefs_instance_file_append(NULL, "kprobe_events", command) < 0 ? errno : 0;
}

/*
 * The log is shared, so it is searched and never cleared. An entry has three lines:
 *     [TIME] trace_kprobe: error: REASON
 *       Command: COMMAND
 *                    ^
 */
static char *logged_reason(const char *mark)
{
	char *log = tracefs_instance_file_read(NULL, "error_log", NULL);
	char *reason = NULL, *rest = log;
	const char *lines[3] = { "", "", "" };

	while (rest && (lines[2] = strsep(&rest, "\n"))) {
		const char *error = strstr(lines[0], "error: "), *caret = strchr(lines[2], '^');

		if (error && caret && strstr(lines[1], mark)) {
			const char *at = lines[1] + strnlen(lines[1], caret - lines[2]);

			free(reason);
			reason = xasprintf(*at ? "%s, at '%.*s'" : "%s", error + strlen("error: "),
					   (int)strcspn(at, BLANKS), at);
		}
		lines[0] = lines[1];
		lines[1] = lines[2];
	}
	free(log);
	return reason;
}

static char *event_name_new(void)
{
	static unsigned count;

	return xasprintf("probe%u", count++);
}

static void define_or_fail(const struct spec *spec, const char *event, const char *text)
{
	char *mark = xasprintf(":%s/%s ", claim_name("kprobe"), event);
	const char *kind = strcmp(spec->kind, "r") == 0 ? "r" RETURNS_MAX : spec->kind;
	char *command = xasprintf("%s%s%s %s\n", kind, mark, spec->location, spec->fetches);
	int error = define(command);

	if (error) {
		const char *reason = logged_reason(mark);

		diag_fail("kprobe '%s': the kernel says: %s; see \"Kernel probes\" in strata(1)",
			  text, reason ? reason : strerror(error));
	}
	free(command);
	free(mark);
}

void kprobe_add(const char *text)
{
	struct spec spec = spec_parse(text);

	if (!spec.location[0] || strpbrk(text, "\n#"))
		diag_fail("kprobe '%s': give one line, such as 'vfs_read size=$arg3' or "
			  "'r vfs_read got=$retval'",
			  text);

	const char *group = claim_name("kprobe");

	if (!kprobes_are_offered())
		diag_fail("kprobe: this kernel has no kprobes (CONFIG_KPROBE_EVENTS); try a "
			  "tracepoint from --list=event");

	char *event = event_name_new(), *suffix = strchr(spec.location, '%');

	if (suffix && strcmp(suffix, "%return") == 0) {
		*suffix = '\0';
		spec.kind[0] = 'r';
	}

	char *name = xasprintf("%s:%s", spec.kind[0] == 'r' ? "kretprobe" : "kprobe",
			       spec.label && spec.label[0] ? spec.label : spec.location);

	define_or_fail(&spec, event, text);
	tracepoint_add(group, event, name);
	perf_close_at_stop();
	free(name);
	free(event);
	free(spec.kind);
	free(spec.label);
	free(spec.location);
}

char *kprobe_define_return(const char *function)
{
	char *event = event_name_new();
	char *command =
		xasprintf("r" RETURNS_MAX ":%s/%s %s\n", claim_name("kfunc"), event, function);

	if (define(command)) {
		free(event);
		event = NULL;
	}
	free(command);
	return event;
}
