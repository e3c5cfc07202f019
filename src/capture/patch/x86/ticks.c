/* The agent's clock on x86 is the time stamp counter. */
#include "capture/patch/scale.h"

#include <stdio.h>
#include <string.h>

uint64_t ticks_now(void)
{
	__builtin_ia32_lfence();
	return __builtin_ia32_rdtsc();
}

/*
 * The kernel takes a counter that it finds unstable off this list. One that is listed is sound,
 * even where another source, such as kvm-clock, is preferred.
 */
bool ticks_are_trusted(void)
{
	FILE *sources =
		fopen("/sys/devices/system/clocksource/clocksource0/available_clocksource", "re");
	bool is_listed = false;

	if (!sources)
		return true;
	for (char name[64]; !is_listed && fscanf(sources, "%63s", name) == 1;)
		is_listed = strcmp(name, "tsc") == 0;
	fclose(sources);
	return is_listed;
}
