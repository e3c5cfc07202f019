#include "capture/keeper/tally.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "capture/patch/stats.h"
#include "capture/ptrace/tracer.h"
#include "capture/syscall/filter.h"

void tally_write(void)
{
	const char *path = secure_getenv("STRATA_STATS_FILE");
	int fd = path ? open(path, O_WRONLY | O_APPEND | O_NONBLOCK | O_CLOEXEC) : -1;

	if (fd < 0)
		return;

	const char *refusal = filter_refusal();

	dprintf(fd,
		"{\"stops\":%" PRIu64 ",\"fast_calls\":%" PRIu64 ",\"patches\":%" PRIu64
		",\"why_no_filter\":\"%s\"}\n",
		tracer.counts.stops, fast_counts.syscalls + fast_counts.probes, fast_counts.patches,
		refusal ? refusal : "");
	close(fd);
}
