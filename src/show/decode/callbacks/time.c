/* Calendar dates and clock ticks. The time zone is captured data, so a saved run keeps its own. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "core/base/units.h"
#include "show/decode/walk.h"

enum { DATE_SIZE = 80, TICKS_PER_SECOND = 100 };

/* With `fraction` in that many digits. False if there is no such date, or it is the epoch. */
static bool date_format(struct walk *walk, char text[DATE_SIZE], int64_t seconds, uint64_t fraction,
			int digits)
{
	int32_t offset = 0;
	struct tm parts;
	time_t local;

	if ((!seconds && !fraction) || fraction >= (digits == 6 ? 1000000 : 1000000000))
		return false;

	struct view zone =
		captured_attribute(walk->captured, walk->phase, ATTRIBUTE_UTC_OFFSET, seconds);

	if (!zone.error && zone.size == sizeof offset)
		memcpy(&offset, zone.bytes, sizeof offset);
	if (__builtin_add_overflow(seconds, offset, &local) || !gmtime_r(&local, &parts))
		return false;

	size_t length = strftime(text, DATE_SIZE, "%FT%T", &parts);
	int minutes = abs(offset / 60);

	if (fraction)
		length += snprintf(text + length, DATE_SIZE - length, ".%0*u", digits,
				   (unsigned)fraction);
	snprintf(text + length, DATE_SIZE - length, "%c%02d%02d", offset < 0 ? '-' : '+',
		 minutes / 60, minutes % 60);
	return true;
}

static void emit_date_comment(struct walk *walk, int64_t seconds, uint64_t fraction, int digits)
{
	char text[DATE_SIZE];

	if (!walk->is_unabridged && date_format(walk, text, seconds, fraction, digits))
		emit_comment(walk, text);
}

/* date(fraction, digits), on seconds. */
CALLBACK(date)
{
	walk_number(walk, via->type, via->number);
	emit_date_comment(walk, via->number, via->args[0], via->args[1]);
}

/* On nanoseconds since the machine started. */
CALLBACK(date_since_boot)
{
	struct view boot = captured_attribute(walk->captured, walk->phase, ATTRIBUTE_BOOT_TIME, 0);
	uint64_t boot_ns;

	walk_number(walk, via->type, via->number);
	if (boot.size != sizeof boot_ns)
		return;
	memcpy(&boot_ns, boot.bytes, sizeof boot_ns);
	emit_date_comment(walk, (int64_t)((boot_ns + via->number) / NS_PER_S), 0, 0);
}

/* dated(size of seconds, size of fraction, digits), on a struct that starts with those two. */
CALLBACK(dated)
{
	uint32_t size = via->args[0];

	walk_value(walk, via->type, via->region);
	emit_date_comment(walk, number_narrow(region_uint(via->region, 0, size), size, true),
			  region_uint(via->region, size, via->args[1]), via->args[2]);
}

CALLBACK(date_alone)
{
	char text[DATE_SIZE];

	if (date_format(walk, text, via->number, 0, 0))
		emit_name(walk, text, via->number);
	else
		walk_number(walk, via->type, via->number);
}

CALLBACK(ticks)
{
	char text[32];

	walk_number(walk, via->type, via->number);
	if (!via->number || walk->style->constants == CONSTANTS_RAW)
		return;
	snprintf(text, sizeof text, "%llu.%02u s",
		 (unsigned long long)via->number / TICKS_PER_SECOND,
		 (unsigned)(via->number % TICKS_PER_SECOND));
	emit_comment(walk, text);
}
