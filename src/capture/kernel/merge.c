/*
 * Records are taken only up to the *horizon*: a time just before the agent's rings were last
 * drained. A later one might belong inside a call that the stream has not heard of yet.
 */
#include "capture/kernel/merge.h"

#include <sys/epoll.h>

#include "capture/keeper/stream.h"
#include "capture/kernel/claim.h"
#include "capture/kernel/kernel.h"
#include "capture/kernel/observed.h"
#include "core/event/call.h"

enum {
	PAUSE_MIN_NS = NS_PER_MS,
	PAUSE_MAX_NS = 32 * NS_PER_MS,
	SETTLE_NS = 100 * NS_PER_US, /* A source may look at the records that follow one. */
	MANY_RECORDS = 4000,
	WAKERS_AT_ONCE = 64,
};

static VEC(const struct source *) sources;
static uint64_t due_ns; /* No record that the sources know of is older. */
static bool is_enabled;
static size_t taken; /* Since the last poll. */

#define SOURCES_CALL(member, ...)                                                                  \
	VEC_FOR_EACH (source, &sources)                                                            \
		if ((*source)->member)                                                             \
	(*source)->member(__VA_ARGS__)

void merge_add(const struct source *source)
{
	VEC_PUSH(&sources, source);
}

void merge_wake_on(int fd)
{
	if (!tracer.wake_fd)
		tracer.wake_fd = epoll_create1(EPOLL_CLOEXEC);
	epoll_ctl(tracer.wake_fd, EPOLL_CTL_ADD, fd,
		  &(struct epoll_event){ .events = EPOLLIN | EPOLLET });
}

struct task *merge_task_find(pid_t tid)
{
	struct task *task = task_find(tid);

	return task && task->thread.is_shown ? task : observed_find(tid);
}

struct task *merge_task_at(pid_t tid, uint64_t time_ns)
{
	struct task *task = merge_task_find(tid);

	if (!task)
		return tracer.options->is_system_wide ? observed_meet(tid) : NULL;

	bool is_still_held = task->resumed_ns < task->held_since_ns;

	return time_ns >= task->held_since_ns && (is_still_held || time_ns < task->resumed_ns)
		       ? NULL
		       : task;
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

static void catch_up(uint64_t time_ns)
{
	uint64_t last_ns = MIN(time_ns, tracer.horizon_ns);

	while (due_ns <= last_ns) {
		const struct source *earliest = NULL;

		due_ns = FOREVER;
		VEC_FOR_EACH (source, &sources) {
			uint64_t next_ns = (*source)->next_ns();

			if (next_ns < due_ns) {
				due_ns = next_ns;
				earliest = *source;
			}
		}
		if (!earliest || due_ns > last_ns)
			return;
		earliest->take();
		taken++;
	}
}

static void advance_horizon(void)
{
	tracer.horizon_ns = stream_now();
	due_ns = 0;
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
	if (task->held_since_ns <= task->resumed_ns && task->stopped_ns)
		task->held_since_ns = task->stopped_ns;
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
	if (tracer.wake_fd)
		epoll_wait(tracer.wake_fd, wakers, WAKERS_AT_ONCE, 0);
	stream_catch_up(FOREVER);
	advance_horizon();
	stream_catch_up(tracer.has_agent ? 0
					 : tracer.horizon_ns - MIN(tracer.horizon_ns, SETTLE_NS));

	size_t count = taken;

	taken = 0;
	if (!count && due_ns == FOREVER && pause_ns == PAUSE_MAX_NS && sources_rest())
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
	if (task->is_observed)
		return;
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
	stream_merge(catch_up);
	is_enabled = true;
}
