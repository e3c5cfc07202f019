#include "capture/kernel/stops.h"

#include <stdio.h>
#include <unistd.h>

#include "capture/kernel/kallsyms.h"
#include "capture/kernel/merge.h"

enum { COMM_SIZE = 16 };

/* A byte of every record, and its bits for hard and soft interrupts. */
enum { COMMON_FLAGS = 2, FLAGS_INTERRUPT = 0x18 };

/* Tracepoints have the ids of the outermost namespace, so the keeper is known by its name. */
#define KEEPER_NAME "strata-keeper"

/* SIGCHLD for a stop, SIGTRAP from a breakpoint, and SIGSYS from syscall user dispatch. */
#define MARK_FILTER                                                                                \
	"(sig == 17 && (code == 4 || code == 5) && comm == \"" KEEPER_NAME "\") || "               \
	"(sig == 5 && code == %d) || (sig == 31 && code == 2)"

static struct perf_counter mark;
static size_t signal_offset, code_offset;

static void hold(const struct perf_sample *sample)
{
	struct task *task = task_find(sample->tid);

	if (task)
		task->kernel.held_since_ns = sample->time_ns;
}

static bool is_our_trap(const struct perf_sample *sample)
{
	int32_t signal, code;

	memcpy(&signal, sample->raw + signal_offset, sizeof signal);
	memcpy(&code, sample->raw + code_offset, sizeof code);
	return tracer.watches_masks &&
	       ((signal == SIGTRAP && code == TRAP_SI_CODE) || (signal == SIGSYS && code == 2));
}

static void mark_take(struct perf_counter *counter, const struct perf_sample *sample)
{
	int32_t signal;

	(void)counter;
	memcpy(&signal, sample->raw + signal_offset, sizeof signal);
	if (signal == SIGCHLD || is_our_trap(sample))
		hold(sample);
}

static void counter_add(struct perf_counter *counter, const struct event_format *format)
{
	counter->attr = (struct perf_event_attr){
		.type = PERF_TYPE_TRACEPOINT,
		.config = format_id(format),
		.sample_period = 1,
		.sample_type = PERF_SAMPLE_RAW,
	};
	counter->name = "strata's own stops";
	perf_add(counter);
}

void stops_watch(void)
{
	static char filter[sizeof MARK_FILTER + sizeof "128"];
	const struct event_format *format =
		mark.take ? NULL : format_read("signal", "signal_generate");

	if (!format)
		return;
	signal_offset = format_offset(format, "sig", sizeof(int32_t));
	code_offset = format_offset(format, "code", sizeof(int32_t));
	snprintf(filter, sizeof filter, MARK_FILTER, TRAP_SI_CODE);
	mark = (struct perf_counter){ .filter = filter, .take = mark_take };
	counter_add(&mark, format);
}

struct stop_signs stops_signs_of(const struct event_format *format, const char *name)
{
	struct stop_signs signs = {
		.comm = format_offset(format, "comm", COMM_SIZE),
		.next_comm = format_offset(format, "next_comm", COMM_SIZE),
		.prev_state = format_offset(format, "prev_state", sizeof(long)),
		.is_signal = strcmp(name, "signal_generate") == 0,
	};

	if (strcmp(name, "kmem_cache_alloc") == 0)
		signs.call_site = format_offset(format, "call_site", sizeof(uint64_t));
	return signs;
}

static bool allocates_signal(const uint8_t *call_site)
{
	uint64_t address, offset;

	memcpy(&address, call_site, sizeof address);

	const char *name = kallsyms_find(address, &offset);

	return name && (strstr(name, "sigqueue_alloc") || strstr(name, "send_signal"));
}

static bool is_keeper(const struct perf_sample *sample, size_t comm)
{
	return comm && strncmp((const char *)sample->raw + comm, KEEPER_NAME, COMM_SIZE) == 0;
}

/* The lowest byte of a thread's state is 0 if it could have run on. */
static bool yields_to_keeper(const struct stop_signs *signs, const struct perf_sample *sample)
{
	return signs->prev_state && !sample->raw[signs->prev_state] &&
	       is_keeper(sample, signs->next_comm);
}

bool stops_caused(const struct stop_signs *signs, const struct perf_sample *sample)
{
	static pid_t keeper;

	if (!keeper)
		keeper = getpid();
	if (sample->tid == keeper || (signs->is_signal && is_our_trap(sample)) ||
	    yields_to_keeper(signs, sample))
		return true;

	bool names_keeper = is_keeper(sample, signs->comm);
	bool is_in_interrupt = sample->raw[COMMON_FLAGS] & FLAGS_INTERRUPT;

	if ((names_keeper || signs->call_site) && !is_in_interrupt && perf_leads_to(&mark) &&
	    (names_keeper || allocates_signal(sample->raw + signs->call_site)))
		hold(sample);
	return names_keeper;
}

static struct stop_signs switch_signs;

static void switch_take(struct perf_counter *counter, const struct perf_sample *sample)
{
	struct task *task = task_find(sample->tid);

	(void)counter;
	if (task && yields_to_keeper(&switch_signs, sample))
		task->kernel.yielded_ns = sample->time_ns;
}

void stops_watch_switches(void)
{
	static struct perf_counter counter = { .filter = "next_comm == \"" KEEPER_NAME "\"",
					       .take = switch_take };
	const struct event_format *format = format_read("sched", "sched_switch");

	if (!format)
		return;
	switch_signs = stops_signs_of(format, "sched_switch");
	counter_add(&counter, format);
}
