/* Owns the counters and each processor's ring, and hands each record to its counter. */
#include "capture/kernel/perf.h"

#include <errno.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/sysinfo.h>
#include <unistd.h>

#include "capture/kernel/bell.h"
#include "capture/kernel/merge.h"
#include "capture/kernel/perf_ring.h"
#include "capture/ptrace/status.h"
#include "core/base/diag.h"
#include "core/base/privilege.h"
#include "core/base/proc.h"
#include "core/stream/stream.h"

enum {
	RING_SIZE_MAX = 16 << 20,
	RING_SIZE_MIN = 1 << 20,
	RINGS_SIZE_MAX = 128 << 20,
	RING_SIZE_UNPRIVILEGED = 512 << 10, /* What anyone may lock for each processor. */
	RING_WAKEUPS = 8,
	COUNTERS_AWAITED_MAX = 40, /* Each tracepoint takes some 30 ms to close. */
	LEAD_NS = 200 * NS_PER_US,
	ALL_THREADS = -1,
	SAMPLE_ALWAYS =
		PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_IP,
};

/* How every sample starts. */
struct sample_head {
	struct perf_event_header header;
	uint64_t id, ip;
	int32_t pid, tid;
	uint64_t time_ns;
};

struct lost_record {
	struct perf_event_header header;
	uint64_t id, count;
};

static VEC(struct perf_counter *) counters;
static VEC(struct perf_ring) rings;
static VEC(int) descriptors;
static bool closes_at_stop;
static struct map counters_by_id;
static struct perf_ring *earliest; /* As next_ns found it. */

int perf_check(const struct perf_counter *counter)
{
	struct perf_event_attr attr = counter->attr;

	attr.disabled = true;

	int fd = perf_open(attr, 0, -1);

	if (fd < 0)
		return -fd;
	close(fd);
	return 0;
}

/* Newer kernels refuse a plain user their own stack, even for a counter that never runs in them. */
int perf_check_without_kernel(struct perf_counter *counter)
{
	counter->attr.exclude_kernel = counter->attr.exclude_callchain_kernel = true;
	return perf_check(counter);
}

const char *perf_remedy(int error)
{
	static char text[192];

	switch (error) {
	case EACCES:
	case EPERM:
		snprintf(text, sizeof text, "%s%s", PRIVILEGE_REMEDY(CAP_PERFMON),
			 error == EACCES ? ", or lower the sysctl kernel.perf_event_paranoid" : "");
		return text;
	case EMFILE:
	case ENOMEM:
		return "name fewer events, or raise the limits (ulimit -n, ulimit -l)";
	default:
		return "it takes a kernel with CONFIG_PERF_EVENTS that has this event";
	}
}

static size_t ring_size_for(int cpus)
{
	size_t size = RING_SIZE_MAX;
	struct rlimit lockable;

	while (size > RING_SIZE_MIN && size * cpus > RINGS_SIZE_MAX)
		size /= 2;
	if (geteuid() && getrlimit(RLIMIT_MEMLOCK, &lockable) == 0)
		while (size > RING_SIZE_UNPRIVILEGED && size * cpus > lockable.rlim_cur)
			size /= 2;
	return size;
}

static void rings_open(void)
{
	int cpus = get_nprocs_conf();
	size_t size = ring_size_for(cpus);

	for (int cpu = 0; cpu < cpus; cpu++) {
		struct perf_ring ring;
		int error = perf_ring_open(&ring, cpu, size, RING_WAKEUPS);

		if (!error) {
			VEC_PUSH(&rings, ring);
			merge_wake_on(ring.fd);
		} else if (error != ENODEV) {
			diag_warn("the kernel's events on processor %d are left out: %s; %s", cpu,
				  strerror(error), perf_remedy(ENOMEM));
		}
	}
}

static int counter_open(struct perf_counter *counter, pid_t tid, bool is_launching,
			const struct perf_ring *ring)
{
	struct perf_event_attr attr = counter->attr;
	uint64_t id;

	attr.sample_type |= SAMPLE_ALWAYS;
	attr.inherit = tracer.options->follow && tid != ALL_THREADS;
	attr.disabled = true;
	attr.read_format = PERF_FORMAT_LOST;
	attr.enable_on_exec = is_launching;

	int fd = perf_open(attr, tid, ring->cpu);

	if (fd == -EINVAL) { /* Before Linux 6.0. */
		attr.read_format = 0;
		fd = perf_open(attr, tid, ring->cpu);
	}
	if (fd < 0)
		return -fd;
	VEC_PUSH(&descriptors, fd);
	if (ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, ring->fd) != 0 ||
	    ioctl(fd, PERF_EVENT_IOC_ID, &id) != 0 ||
	    (counter->filter && ioctl(fd, PERF_EVENT_IOC_SET_FILTER, counter->filter) != 0) ||
	    (!is_launching && ioctl(fd, PERF_EVENT_IOC_ENABLE, 0) != 0))
		return errno;
	map_put(&counters_by_id, id, counter);
	return 0;
}

static void counters_open(pid_t tid, bool is_launching)
{
	static bool has_warned;

	if (!rings.count)
		rings_open();
	VEC_FOR_EACH (ring, &rings)
		if (tid != ALL_THREADS)
			bell_watch(tid, ring->cpu, tracer.options->follow);
	VEC_FOR_EACH (counter, &counters) {
		int error = 0;

		for (size_t i = 0; i < rings.count && !error; i++)
			error = counter_open(*counter, tid, is_launching, &rings.items[i]);
		if (!error || error == ESRCH || has_warned)
			continue;
		has_warned = true;
		diag_warn("can't trace %s in thread %d, and maybe more: %s; %s", (*counter)->name,
			  tid, strerror(error), perf_remedy(error));
	}
}

static void start(void)
{
	if (tracer.options->is_system_wide)
		counters_open(ALL_THREADS, false);
}

static void task_shown(struct task *task, enum attach_cause cause)
{
	if (cause != ATTACH_BORN && !tracer.options->is_system_wide)
		counters_open(task->tid, task->birth.is_launching);
}

/*
 * In /proc, a process's folder has its effective ids. Its files have root's if it is not dumpable.
 */
static bool has_changed_rights(pid_t tid)
{
	struct stat folder, file;
	struct status status;

	return stat(proc_path(tid, ".").text, &folder) == 0 &&
	       stat(proc_path(tid, "stat").text, &file) == 0 && status_read(&status, tid) &&
	       (folder.st_uid != status.uid || file.st_uid != status.uid ||
		file.st_gid != folder.st_gid);
}

static void task_ran_exec(struct task *task)
{
	if (!tracer.options->is_system_wide && has_changed_rights(task->tid))
		stream_lose(&task->thread, 0,
			    "the kernel ends events and samples when a setuid program starts");
}

static void refresh(void)
{
	VEC_FOR_EACH (ring, &rings)
		perf_ring_refresh(ring);
}

/*
 * What only a counter with `note` asks for ends with its time and an id. The rest is due at once.
 */
static uint64_t record_time_ns(const struct perf_event_header *record)
{
	const uint64_t *end = (const void *)((const uint8_t *)record + record->size);

	switch (record->type) {
	case PERF_RECORD_SAMPLE:
		return stream_time_of(((const struct sample_head *)record)->time_ns);
	case PERF_RECORD_MMAP2:
	case PERF_RECORD_COMM:
	case PERF_RECORD_FORK:
	case PERF_RECORD_EXIT:
		return stream_time_of(end[-2]);
	default:
		return 0;
	}
}

static uint64_t next_ns(void)
{
	uint64_t first_ns = FOREVER;

	VEC_FOR_EACH (ring, &rings) {
		const struct perf_event_header *record = perf_ring_at(ring, ring->tail);
		uint64_t time_ns = record ? record_time_ns(record) : FOREVER;

		if (time_ns < first_ns) {
			first_ns = time_ns;
			earliest = ring;
		}
	}
	return first_ns;
}

static void sample_take(const struct sample_head *head)
{
	struct perf_counter *counter = map_get(&counters_by_id, head->id);
	const uint64_t *next = (const void *)(head + 1);
	struct perf_sample sample = {
		.pid = head->pid,
		.tid = head->tid,
		.time_ns = stream_time_of(head->time_ns),
		.ip = head->ip,
		.cpu = earliest->cpu,
		.is_in_kernel = (head->header.misc & PERF_RECORD_MISC_CPUMODE_MASK) ==
				PERF_RECORD_MISC_KERNEL,
	};

	if (!counter)
		return;
	if (counter->attr.sample_type & PERF_SAMPLE_ADDR)
		sample.address = *next++;
	if (counter->attr.sample_type & PERF_SAMPLE_PERIOD)
		sample.period = *next++;
	if (counter->attr.sample_type & PERF_SAMPLE_CALLCHAIN) {
		sample.chain_length = *next++;
		sample.chain = next;
		next += sample.chain_length;
	}

	const uint8_t *rest = (const void *)next;

	if (counter->attr.sample_type & PERF_SAMPLE_RAW) {
		sample.raw_size = *(const uint32_t *)next;
		sample.raw = rest + sizeof(uint32_t);
		rest = sample.raw + sample.raw_size;
	}
	sample.rest = (struct cursor){ rest, (const uint8_t *)head + head->header.size - rest };
	counter->take(counter, &sample);
}

bool perf_leads_to(const struct perf_counter *counter)
{
	struct sample_head first, next;

	perf_ring_copy(earliest, earliest->tail, &first, sizeof first);
	perf_ring_refresh(earliest);
	for (uint64_t at = earliest->tail + first.header.size; at < earliest->head;
	     at += next.header.size) {
		perf_ring_copy(earliest, at, &next, sizeof next);
		if (next.header.type != PERF_RECORD_SAMPLE || next.tid != first.tid ||
		    next.id == first.id || next.time_ns - first.time_ns > LEAD_NS)
			return false;
		if (map_get(&counters_by_id, next.id) == counter)
			return true;
	}
	return false;
}

static void counters_note(const struct perf_event_header *record)
{
	VEC_FOR_EACH (counter, &counters)
		if ((*counter)->note)
			(*counter)->note(record);
}

/* `total` is of the whole run, so what is learned twice is told once. */
static void losses_tell(uint64_t total)
{
	static uint64_t told;

	if (total <= told)
		return;
	merge_lose(total - told, "the kernel's buffer was full");
	told = total;
	counters_note(&(struct perf_event_header){ .type = PERF_RECORD_LOST });
}

/* A ring says what it dropped only with its next record, and there may never be one. */
static void losses_ask(void)
{
	uint64_t total = 0;
	struct {
		uint64_t value, lost;
	} counts;

	VEC_FOR_EACH (fd, &descriptors)
		if (read(*fd, &counts, sizeof counts) == sizeof counts)
			total += counts.lost;
	losses_tell(total);
}

static void take(void)
{
	static uint64_t lost_in_records;
	const struct perf_event_header *record = perf_ring_at(earliest, earliest->tail);
	uint16_t size = record->size;

	if (record->type == PERF_RECORD_SAMPLE)
		sample_take((const void *)record);
	else if (record->type == PERF_RECORD_LOST)
		losses_tell(lost_in_records += ((const struct lost_record *)record)->count);
	else
		counters_note(record);
	perf_ring_consume(earliest, size);
	if (earliest->was_crowded && earliest->tail == earliest->head) {
		earliest->was_crowded = false;
		losses_ask();
	}
}

static void stop(void)
{
	VEC_FOR_EACH (fd, &descriptors)
		ioctl(*fd, PERF_EVENT_IOC_DISABLE, 0);
	while (closes_at_stop && descriptors.count)
		close(descriptors.items[--descriptors.count]);
}

void perf_close_at_stop(void)
{
	closes_at_stop = true;
}

void perf_add(struct perf_counter *counter)
{
	static const struct kernel_source source = {
		.start = start,
		.task_shown = task_shown,
		.task_ran_exec = task_ran_exec,
		.refresh = refresh,
		.next_ns = next_ns,
		.take = take,
		.rest = bell_rest,
		.stop = stop,
	};

	if (!counters.count)
		merge_add(&source);
	VEC_PUSH(&counters, counter);
	tracer.exits_slowly = counters.count > COUNTERS_AWAITED_MAX;
}
