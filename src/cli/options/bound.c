#include "cli/options/bound.h"

#include <ctype.h>
#include <string.h>

#include "core/base/diag.h"
#include "show/format/context.h"

/* A smaller bare number is more likely an offset that lacks its unit. */
#define UNIX_SECONDS_MIN UINT64_C(100000000)
#define UNIX_SECONDS_LIMIT (INT64_MAX / NS_PER_S)

static bool take_char(const char **text, char wanted)
{
	if (**text != wanted)
		return false;
	++*text;
	return true;
}

static bool take_number(const char **text, uint64_t limit, uint64_t *number)
{
	const char *start = *text;

	for (*number = 0; isdigit((unsigned char)**text) && *number < limit; ++*text)
		*number = *number * 10 + (**text - '0');
	return *text > start && *number < limit;
}

/* The rest of a time whose whole seconds are known. */
static bool take_fraction(const char *text, uint64_t seconds, bool is_end, uint64_t *time_ns)
{
	uint64_t step_ns = NS_PER_S;

	*time_ns = seconds * NS_PER_S;
	if (take_char(&text, '.'))
		for (; isdigit((unsigned char)*text) && step_ns > 1; text++) {
			step_ns /= 10;
			*time_ns += (*text - '0') * step_ns;
		}
	*time_ns += is_end ? step_ns - 1 : 0;
	return !*text;
}

static bool take_time_of_day(const char *text, bool is_end, uint64_t *time_ns)
{
	uint64_t hours, minutes, seconds = is_end ? 59 : 0;

	return take_number(&text, 24, &hours) && take_char(&text, ':') &&
	       take_number(&text, 60, &minutes) &&
	       (!*text || (take_char(&text, ':') && take_number(&text, 60, &seconds))) &&
	       take_fraction(text, (hours * 60 + minutes) * 60 + seconds, is_end, time_ns);
}

struct bound bound_parse(struct given given, bool is_end)
{
	const char *text = given.value;
	uint64_t seconds, time_ns;

	if (strcmp(text, "0") == 0)
		return (struct bound){ BOUND_OFFSET, 0 };
	if (strpbrk(text, "smh") && !strchr(text, ':'))
		return (struct bound){ BOUND_OFFSET, value_duration_ns(given) };
	if (take_time_of_day(text, is_end, &time_ns))
		return (struct bound){ BOUND_OF_DAY, time_ns };
	if (take_number(&text, UNIX_SECONDS_LIMIT, &seconds) && seconds >= UNIX_SECONDS_MIN &&
	    take_fraction(text, seconds, is_end, &time_ns))
		return (struct bound){ BOUND_UNIX, time_ns };
	diag_fail("%s: '%s' is not a time; give an offset with its unit, as in 1.5s, or a time as "
		  "-tt or -ttt prints it, as in 14:03:07.25",
		  given.option, given.value);
}
