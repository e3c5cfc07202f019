#include "core/base/linux.h"

#include <stdlib.h>
#include <sys/utsname.h>

bool linux_is_at_least(long major, long minor)
{
	static long its_major, its_minor;
	struct utsname system;
	char *dot;

	if (!its_major && uname(&system) == 0) {
		its_major = strtol(system.release, &dot, 10);
		its_minor = *dot ? strtol(dot + 1, NULL, 10) : 0;
	}
	return its_major > major || (its_major == major && its_minor >= minor);
}
