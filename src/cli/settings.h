/* All that the command line says. */
#ifndef STRATA_CLI_SETTINGS_H
#define STRATA_CLI_SETTINGS_H

#include "capture/kernel/options.h"
#include "capture/probe/options.h"
#include "capture/ptrace/options.h"
#include "cli/formats.h"
#include "core/base/alloc.h"
#include "show/filter/narrow.h"
#include "show/filter/window.h"
#include "show/format/options.h"
#include "show/report/reports.h"
#include "show/report/summary/summary.h"

enum { LAYERS_OF_USER_SPACE = (1U << LAYER_EVENT) - 1 };

enum summary_mode { SUMMARY_NONE, SUMMARY_ONLY, SUMMARY_TOO };
enum color_mode { COLOR_AUTO, COLOR_ALWAYS, COLOR_NEVER };

/* The texts are NULL if they were not given. */
struct query_options {
	const char *where, *stop_when, *count_by, *sum, *hist;
	uint64_t interval_ns; /* Or 0. */
};

struct settings {
	struct trace_options trace;
	struct probe_options probes;
	struct kernel_options kernel;
	struct narrow_options narrow;
	struct window_options window;
	struct output_options output;
	const struct format *format;
	enum color_mode color;
	enum summary_mode summary;
	struct summary_options table;
	bool wall_clock; /* -w */
	struct report_options reports;
	struct query_options query;
	struct call_styles call_styles;
	struct dumps dumps;
	VEC(const char *) paths; /* -P */
	const char *save_path, *load_path;
	unsigned layers;        /* Those that were named: bit N for layer N. */
	uint64_t syscall_limit; /* 0 if there is none. */
	const char *lib_from, *within;
	uint64_t last_size; /* --last, or 0. */
	const char *dump_on;
	VEC(const char *) prototypes;
	bool quiet_given, sample_rate_given;
	bool completes;  /* The command is a line that a shell wants completed. */
	int cursor_word; /* Which of its words, from 0. If there are fewer, the last. */
	bool lists;      /* What `list_layer` can trace, in place of tracing. */
	enum layer list_layer;

	/* How often a letter that means more when repeated was given. */
	struct {
		unsigned d, f, q, t, x, y;
	} repeats;
};

/* Fails with a message on a mistake, and exits after -h and -V. */
void settings_parse(struct settings *settings, int argc, char **argv);

#endif
