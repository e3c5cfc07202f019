/*
 * The stream's horizon is advanced at each stop and each poll, just before the agent's rings are
 * drained, and the sources then look for new records. The stream does the merging itself.
 */
#include "capture/kernel/merge.h"

#include <sys/epoll.h>

#include "capture/kernel/claim.h"
#include "capture/kernel/kernel.h"
#include "capture/kernel/observed.h"
#include "core/event/call.h"
#include "core/stream/stream.h"

enum {
	PAUSE_MIN_NS = NS_PER_MS,
	PAUSE_MAX_NS = 32 * NS_PER_MS,
	SETTLE_NS = 100 * NS_PER_US, /* A source may look at the records that follow one. */
	MANY_RECORDS = 4000,
	WAKERS_AT_ONCE = 64,
};

static VEC(const struct kernel_source *) sources;
static bool is_enabled;
static size_t taken; /* How many records, since the last poll. */
static int wake_fd;  /* An epoll descriptor, or 0. */

#define SOURCES_CALL(member, ...)                                                                  \
	VEC_FOR_EACH (source, &sources)                                                            \
		if ((*source)->member)                                                             \
	(*source)->member(__VA_ARGS__)

static uint64_t source_next_ns(void *context)
{
	return ((const struct kernel_source *)context)->next_ns();
}

/* A source has a buffer for each processor, and compares them anew after each record. */
static size_t source_take(void *context, uint64_t last_ns)
{
	(void)last_ns;
	((const struct kernel_source *)context)->take();
	taken++;
	return 1;
}

void merge_add(const struct kernel_source *source)
{
	static const struct source for_stream = { source_next_ns, source_take };

	VEC_PUSH(&sources, source);
	stream_add_source(&for_stream, (void *)source);
}

void merge_wake_on(int fd)
{
	if (!wake_fd)
		wake_fd = epoll_create1(EPOLL_CLOEXEC);
	epoll_ctl(wake_fd, EPOLL_CTL_ADD, fd, &(struct epoll_event){ .events = EPOLLIN | EPOLLET });
}

int merge_wake_fd(void)
{
	return wake_fd;
}

struct thread *merge_thread_find(pid_t tid)
{
	struct task *task = task_find(tid);

	return task && task->thread.is_shown ? &task->thread : observed_find(tid);
}

static bool was_held(const struct task *task, uint64_t time_ns)
{
	bool is_still_held = task->resumed_ns < task->kernel.held_since_ns;

	return time_ns >= task->kernel.held_since_ns &&
	       (is_still_held || time_ns < task->resumed_ns);
}

struct thread *merge_thread_at(pid_t tid, uint64_t time_ns)
{
	struct thread *thread = merge_thread_find(tid);

	if (!thread)
		return tracer.options->is_system_wide ? observed_meet(tid) : NULL;

	const struct task *task = merge_task_of(thread);

	return task && was_held(task, time_ns) ? NULL : thread;
}

/* In a trace of the whole system, the idle thread will do. */
static struct thread *any_shown_thread(void)
{
	MAP_FOR_EACH (entry, &tasks) {
		struct task *task = entry->value;

		if (task->thread.is_shown)
			return &task->thread;
	}
	return tracer.options->is_system_wide ? observed_meet(0) : NULL;
}

void merge_lose(uint64_t count, const char *reason)
{
	struct thread *thread = any_shown_thread();

	if (thread)
		stream_lose(thread, count, reason);
}

static VEC(struct symbol *) symbols;

struct symbol *merge_symbol_new(enum layer layer, const char *name)
{
	struct symbol *symbol = xmalloc(sizeof *symbol);

	*symbol = (struct symbol){
		.id = symbol_next_id(),
		.layer = layer,
		.abi = ABI_NATIVE,
		.name = xstrdup(name),
		.module = "",
	};
	VEC_PUSH(&symbols, symbol);
	return symbol;
}

void merge_visit_symbols(void (*visit)(const struct symbol *symbol))
{
	VEC_FOR_EACH (symbol, &symbols)
		visit(*symbol);
}

struct call *merge_call_new(const struct symbol *symbol)
{
	struct call *call = call_new(symbol->layer, symbol->abi);

	call->symbol = symbol;
	call->ip = 0;
	memset(call->regs, 0, sizeof call->regs);
	return call;
}

static void advance_horizon(void)
{
	stream_advance_horizon();
	SOURCES_CALL(refresh);
}

void kernel_finish(void)
{
	if (is_enabled)
		advance_horizon();
}

void kernel_task_stopped(struct task *task)
{
	(void)task;
	if (is_enabled)
		advance_horizon();
}

/* A task remembers only its last stop, so its records from before this one can't wait. */
void kernel_task_resumes(struct task *task)
{
	if (!is_enabled)
		return;
	stream_catch_up(FOREVER);
	if (task->kernel.held_since_ns <= task->resumed_ns && task->stopped_ns)
		task->kernel.held_since_ns = task->stopped_ns;
}

static bool sources_rest(void)
{
	bool all_rest = !tracer.options->is_system_wide; /* There, something always runs. */

	VEC_FOR_EACH (source, &sources)
		all_rest &= (*source)->rest && (*source)->rest();
	return all_rest;
}

/*
 * The rings are drained after this, so what the new horizon lets through waits for the next poll.
 */
uint64_t kernel_poll(void)
{
	static uint64_t pause_ns = PAUSE_MIN_NS;
	struct epoll_event wakers[WAKERS_AT_ONCE];

	if (!is_enabled)
		return FOREVER;
	if (wake_fd)
		epoll_wait(wake_fd, wakers, WAKERS_AT_ONCE, 0);
	stream_catch_up(FOREVER);
	advance_horizon();

	uint64_t horizon_ns = stream_horizon_ns();

	stream_catch_up(tracer.has_agent ? 0 : horizon_ns - MIN(horizon_ns, SETTLE_NS));

	size_t count = taken;

	taken = 0;
	if (!count && !stream_has_records_due() && pause_ns == PAUSE_MAX_NS && sources_rest())
		return FOREVER;
	pause_ns = count > MANY_RECORDS ? MAX(pause_ns / 4, PAUSE_MIN_NS)
					: MIN(2 * pause_ns, PAUSE_MAX_NS);
	return pause_ns;
}

void kernel_start(void)
{
	SOURCES_CALL(start);
}

void kernel_task_shown(struct task *task, enum attach_cause cause)
{
	SOURCES_CALL(task_shown, task, cause);
}

void kernel_space_ready(struct task *task)
{
	if (task->life == TASK_AFTER_EXEC && task->thread.is_shown)
		SOURCES_CALL(task_ran_exec, task);
}

void kernel_end(void)
{
	if (!is_enabled)
		return;
	SOURCES_CALL(stop);
	claim_release();
	sources.count = 0;
}

void merge_enable(void)
{
	if (!sources.count)
		return;
	is_enabled = true;
}
