/* Runs the showing wing by its command line, with files in memory, and checks what it writes. */
#ifndef STRATA_FUZZ_SHOWING_H
#define STRATA_FUZZ_SHOWING_H

#include "capture/probe/options.h"
#include "capture/ptrace/options.h"
#include "core/base/cursor.h"
#include "show/decode/style.h"

void showing_prepare(void);

/* Options that show a run in one of many ways, a line each. Any number will do. */
const char *showing_view(uint64_t number);

/* The same among those that spell every call. */
const char *showing_view_of_calls(uint64_t number);

/* As strata --load would, with the lines of `options`. */
void showing_load(struct cursor file, const char *options);

struct showing {
	struct consumer *stages;
	const struct style *style;
	const struct trace_options *trace;
	const struct probe_options *probes;
};

/* As for a live run. The caller sends EVENT_START and all the rest. */
struct showing showing_start(const char *options);

/* After EVENT_END. `on_key` is as for check_json. */
void showing_check(void (*on_key)(uint64_t hash));

#endif
