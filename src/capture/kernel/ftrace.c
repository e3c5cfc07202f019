#include "capture/kernel/ftrace.h"

#include <errno.h>
#include <fcntl.h>
#include <kbuffer.h>
#include <stdlib.h>
#include <sys/sysinfo.h>
#include <tracefs.h>
#include <unistd.h>

#include "capture/kernel/claim.h"
#include "core/base/alloc.h"
#include "core/base/diag.h"
#include "core/stream/stream.h"

enum { BUFFER_KB_MAX = 16 << 10, BUFFER_KB_MIN = 1 << 10, BUFFERS_KB_MAX = 256 << 10 };

/* One processor's buffer, which is read a page at a time. */
struct reader {
	int cpu;
	struct tracefs_cpu *pipe;
	struct kbuffer *parser;
	void *page;
	struct ftrace_record next; /* It has no bytes once the page is used up. */
	bool is_dry;
	uint64_t lost;
};

static struct tracefs_instance *instance;
static VEC(struct reader) readers;
static struct reader *oldest;
static int dead_mans_fd = -1;

int ftrace_write(const char *file, const char *text)
{
	int fd = tracefs_instance_file_open(instance, file, O_WRONLY | O_APPEND | O_CLOEXEC);
	int error = fd < 0 ? errno : 0;

	/* The kernel may take one word at a time. */
	for (size_t left = strlen(text); left && !error;) {
		ssize_t taken = write(fd, text, left);

		if (taken <= 0) {
			error = taken ? errno : EIO;
			break;
		}
		text += taken;
		left -= taken;
	}
	if (fd >= 0)
		close(fd);
	return error;
}

void ftrace_set(const char *file, const char *text)
{
	int error = ftrace_write(file, text);

	if (error)
		diag_fail("kfunc: the kernel refuses to set %s: %s; try -e kprobe or -e event",
			  file, strerror(error));
}

void ftrace_create(void)
{
	instance = tracefs_instance_create(claim_name("kfunc"));
	if (!instance)
		diag_fail("kfunc: can't make a tracefs instance: %s; try -e kprobe or -e event",
			  strerror(errno));

	char *size = xasprintf(
		"%d", MAX(MIN(BUFFERS_KB_MAX / get_nprocs_conf(), BUFFER_KB_MAX), BUFFER_KB_MIN));

	ftrace_set("tracing_on", "0");
	ftrace_set("trace_clock", "mono");
	ftrace_set("buffer_size_kb", size);
	/* Only records that were overwritten leave a mark where they were. */
	ftrace_set("options/overwrite", "1");
	ftrace_set("options/disable_on_free", "1");
	/* An instance starts with the options of the global buffer. */
	ftrace_set("options/function-fork", "0");
	ftrace_set("options/event-fork", "0");
	free(size);
}

bool ftrace_offers(const char *tracer)
{
	char *list = tracefs_instance_file_read(instance, "available_tracers", NULL), *rest = list;
	bool is_offered = false;

	while (rest && !is_offered)
		is_offered = strcmp(strsep(&rest, " \n"), tracer) == 0;
	free(list);
	return is_offered;
}

void ftrace_open(void)
{
	/*
	 * When this is closed, even by kill -9, the kernel stops recording and frees the buffers.
	 */
	dead_mans_fd = tracefs_instance_file_open(instance, "free_buffer", O_WRONLY | O_CLOEXEC);
	for (int cpu = 0, count = get_nprocs_conf(); cpu < count; cpu++) {
		struct reader reader = { .cpu = cpu,
					 .pipe = tracefs_cpu_open(instance, cpu, true) };

		if (!reader.pipe) {
			if (errno != ENODEV && errno != ENOENT)
				diag_warn("kernel functions on processor %d are left out: %s", cpu,
					  strerror(errno));
			continue;
		}
		reader.parser = kbuffer_alloc(KBUFFER_LSIZE_8, KBUFFER_ENDIAN_LITTLE);
		reader.page = xmalloc(tracefs_cpu_read_size(reader.pipe));
		VEC_PUSH(&readers, reader);
	}
}

void ftrace_close(void)
{
	VEC_FOR_EACH (reader, &readers) {
		tracefs_cpu_close(reader->pipe);
		kbuffer_free(reader->parser);
		free(reader->page);
	}
	readers.count = 0;
	close(dead_mans_fd);
}

void ftrace_refresh(void)
{
	VEC_FOR_EACH (reader, &readers)
		reader->is_dry = false;
}

/* For a page that has no room to say how many records were lost before it. */
static uint64_t lost_by_statistics(const struct reader *reader)
{
	static const char label[] = "\noverrun:";
	char *file = xasprintf("per_cpu/cpu%d/stats", reader->cpu);
	char *text = tracefs_instance_file_read(instance, file, NULL);
	const char *line = text ? strstr(text, label) : NULL;
	uint64_t total = line ? strtoull(line + strlen(label), NULL, 10) : 0;

	free(text);
	free(file);
	return total - MIN(total, reader->lost);
}

static void reader_turn_page(struct reader *reader)
{
	unsigned long long time_ns = 0;

	if (tracefs_cpu_read(reader->pipe, reader->page, true) <= 0 ||
	    kbuffer_load_subbuffer(reader->parser, reader->page) != 0) {
		reader->is_dry = true;
		return;
	}

	int missed = kbuffer_missed_events(reader->parser);

	if (missed) {
		uint64_t lost = missed > 0 ? (uint64_t)missed : lost_by_statistics(reader);

		reader->next.follows_loss = true;
		reader->next.lost += lost;
		reader->lost += lost;
	}
	reader->next.bytes = kbuffer_read_event(reader->parser, &time_ns);
	reader->next.time_ns = stream_time_of(time_ns);
}

const struct ftrace_record *ftrace_peek(void)
{
	oldest = NULL;
	VEC_FOR_EACH (reader, &readers) {
		while (!reader->next.bytes && !reader->is_dry)
			reader_turn_page(reader);
		if (reader->next.bytes && (!oldest || reader->next.time_ns < oldest->next.time_ns))
			oldest = reader;
	}
	return oldest ? &oldest->next : NULL;
}

void ftrace_consume(void)
{
	unsigned long long time_ns = 0;
	void *bytes = kbuffer_next_event(oldest->parser, &time_ns);

	oldest->next = (struct ftrace_record){ .time_ns = stream_time_of(time_ns), .bytes = bytes };
}
