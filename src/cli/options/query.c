/* The options of conditions and aggregates. Their texts are read later: see query.h. */
#include "cli/options/options.h"
#include "core/base/diag.h"

enum { INTERVAL_MIN_NS = 1000000 };

static void set_once(const char **text, struct given given, const char *remedy)
{
	if (*text)
		diag_fail("%s is given twice; %s", given.option, remedy);
	*text = given.value;
}

static void where(struct settings *settings, struct given given)
{
	set_once(&settings->query.where, given, "join the conditions with && or ||");
}

static void stop_when(struct settings *settings, struct given given)
{
	set_once(&settings->query.stop_when, given, "join the conditions with && or ||");
	settings->trace.ends_early = true;
}

static void count_by(struct settings *settings, struct given given)
{
	set_once(&settings->query.count_by, given, "join the fields with commas");
}

static void sum(struct settings *settings, struct given given)
{
	set_once(&settings->query.sum, given, "--save the run, and --load it once for each");
}

static void hist(struct settings *settings, struct given given)
{
	set_once(&settings->query.hist, given, "--save the run, and --load it once for each");
}

static uint64_t span_parse(struct given given)
{
	uint64_t span_ns = value_duration_ns(given);

	if (span_ns < INTERVAL_MIN_NS)
		diag_fail("%s: %s is too short; give 1ms or more", given.option, given.value);
	return span_ns;
}

static void interval(struct settings *settings, struct given given)
{
	settings->query.interval_ns = span_parse(given);
}

static void duration(struct settings *settings, struct given given)
{
	settings->trace.duration_ns = span_parse(given);
}

const struct option_spec query_options[] = {
	{ 0, TAKES_VALUE, "where", where, NULL },
	{ 0, TAKES_VALUE, "stop-when", stop_when, NULL },
	{ 0, TAKES_VALUE, "count-by", count_by, NULL },
	{ 0, TAKES_VALUE, "sum", sum, NULL },
	{ 0, TAKES_VALUE, "hist", hist, NULL },
	{ 0, TAKES_VALUE, "interval", interval, NULL },
	{ 0, TAKES_VALUE, "duration", duration, NULL },
	{ 0 },
};
