#include "capture/ptrace/last_run.h"

#include <fcntl.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <time.h>
#include <unistd.h>

#include "core/base/compat.h"
#include "core/base/proc.h"
#include "core/stream/stream.h"

enum { JUST_NOW_NS = 300 * NS_PER_US, TEXT_SIZE = 1024, PROCESSOR_FIELD = 39 };

/* Returns the last `label` in the start of the file, or NULL. A thread's name comes before it. */
static const char *text_find(char text[TEXT_SIZE], const char *path, const char *label)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	const char *last = NULL;

	if (fd < 0)
		return NULL;

	ssize_t size = read(fd, text, TEXT_SIZE - 1);

	close(fd);
	text[MAX(size, 0)] = '\0';
	for (const char *next = text; (next = strstr(next, label)); next++)
		last = next;
	return last;
}

/* The file has it in milliseconds, with six decimals. */
static bool exec_start_read(const char *path, uint64_t *clock_ns)
{
	char text[TEXT_SIZE], *point;
	const char *line = text_find(text, path, "se.exec_start");
	const char *colon = line ? strchr(line, ':') : NULL;

	if (!colon)
		return false;
	*clock_ns = strtoull(colon + 1, &point, 10) * NS_PER_MS;
	if (*point != '.')
		return false;
	*clock_ns += strtoull(point + 1, NULL, 10);
	return true;
}

/* CPU_SETSIZE or more if it is unknown. */
static unsigned long processor_of(pid_t tid)
{
	char text[TEXT_SIZE];
	const char *field = text_find(text, proc_path(tid, "stat").text, ")");

	for (int number = 2; field && number < PROCESSOR_FIELD; number++)
		field = strchr(field + 1, ' ');
	return field ? strtoul(field, NULL, 10) : CPU_SETSIZE;
}

/* Finds the stream's clock less the processor's. Reading CPU time updates the keeper's entry. */
static bool offset_measure(unsigned long processor, uint64_t *offset_ns)
{
	cpu_set_t allowed, only;
	struct timespec used;
	uint64_t clock_ns;

	CPU_ZERO(&only);
	CPU_SET(processor, &only);
	if (sched_getaffinity(0, sizeof allowed, &allowed) != 0 ||
	    !CPU_ISSET(processor, &allowed) || sched_setaffinity(0, sizeof only, &only) != 0)
		return false;
	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);

	bool is_known = exec_start_read("/proc/thread-self/sched", &clock_ns);

	if (is_known)
		*offset_ns = stream_now() - clock_ns;
	sched_setaffinity(0, sizeof allowed, &allowed);
	return is_known;
}

uint64_t last_run_ns(pid_t tid)
{
	/* An offset only grows, so an old one is enough to tell that a stop is recent. */
	static uint64_t offsets_ns[CPU_SETSIZE];
	uint64_t now_ns = stream_now(), clock_ns;
	unsigned long processor = processor_of(tid);

	/* The keeper would starve on a processor that real-time threads keep busy. */
	if (processor >= CPU_SETSIZE || sched_getscheduler(tid) != SCHED_OTHER ||
	    !exec_start_read(proc_path(tid, "sched").text, &clock_ns))
		return UINT64_MAX;

	uint64_t *offset_ns = &offsets_ns[processor];

	if ((*offset_ns && clock_ns + *offset_ns + JUST_NOW_NS > now_ns) ||
	    !offset_measure(processor, offset_ns))
		return UINT64_MAX;
	return clock_ns + *offset_ns;
}
