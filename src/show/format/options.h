/* How a trace is laid out, and where it goes. */
#ifndef STRATA_FORMAT_OPTIONS_H
#define STRATA_FORMAT_OPTIONS_H

#include "core/base/writer.h"
#include "show/decode/style.h"
#include "show/format/paint.h"

enum quiet {
	QUIET_ATTACH = 1 << 0,
	QUIET_EXIT = 1 << 1,
	QUIET_PATH_RESOLUTION = 1 << 2,
	QUIET_PERSONALITY = 1 << 3,
	QUIET_SUPERSEDED = 1 << 4,
	QUIET_ALL = (1 << 5) - 1,
};

enum clock_format { CLOCK_FORMAT_NONE, CLOCK_FORMAT_TIME, CLOCK_FORMAT_UNIX };

/* Each `digits` counts those after the decimal point of a time in seconds. */
struct output_options {
	struct style style;
	const char *path;       /* -o, or NULL for stderr. */
	bool append;            /* -A */
	bool separately;        /* -ff */
	bool is_private;        /* Its files get the mode of a saved run. */
	unsigned quiet;         /* -q: enum quiet. */
	unsigned launch_quiet;  /* What is added to that if the run turns out to be of a command. */
	unsigned column;        /* -a */
	uint64_t signals;       /* -e signal: signal N is bit N - 1. */
	bool stacks;            /* -k */
	uint32_t frame_limit;   /* --stack-trace-frame-limit, or 0. */
	bool always_pid;        /* --always-show-pid */
	bool numbers;           /* -n */
	bool ips;               /* -i */
	bool drops_moved_entry; /* -e status leaves out the line of an exec that changed its id. */
	const struct palette *palette; /* NULL without colour. */

	enum clock_format clock; /* -t */
	bool relative;           /* -r */
	bool durations;          /* -T */
	unsigned clock_digits, relative_digits, duration_digits;

	uint32_t html_limit; /* --html-limit, or 0. */

	bool has_kernel_calls; /* They nest in system calls, which then take braces too. */
	bool nested;           /* There are more layers than system calls. */
	bool graph;            /* --format=graph */

	const struct context *context; /* The first stage. */
};

static inline struct writer output_writer(const struct output_options *options, int fd)
{
	return (struct writer){ .fd = fd, .name = options->path ? options->path : "stderr" };
}

#endif
