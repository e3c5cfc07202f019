/* System calls. The entry is published before the call is made, so that a blocked call shows. */
#include <asm/unistd.h>

#include "capture/agent/agent.h"

/* The kernel's values, which are the same in every libc. */
enum { INTERRUPTED = -4, EXECUTABLE = 4, THREAD_CPU_CLOCK = 3, NETLINK = 16, MAY_MOVE = 1 };
enum { FIXED_PLACE = 0x10 | 0x100000 }; /* MAP_FIXED and MAP_FIXED_NOREPLACE */
enum { MASK_BLOCK, MASK_UNBLOCK };
enum { ILL = 4, TRAP = 5, BUS = 7, KILL = 9, SEGV = 11, STOP = 19, SYS = 31 };

#define BIT(signal) (UINT64_C(1) << ((signal)-1))

/* Whether `path` ends as /proc marks a removed file, though a file of that whole name may exist. */
static bool may_have_own_mark(uint8_t *path, size_t length)
{
	enum { MARK_SIZE = sizeof " (deleted)" - 1, NO_SUCH_FILE = -2 };
	uint8_t byte;

	for (size_t i = 0; i < MARK_SIZE; i++)
		if (length < MARK_SIZE || path[length - MARK_SIZE + i] != (uint8_t) " (deleted)"[i])
			return false;
	path[length] = '\0';
	return own_readlink((const char *)path, &byte, 1) != NO_SUCH_FILE;
}

long fd_path_read(int fd, uint8_t *into, size_t size)
{
	const char *start = fd < 0 ? "/proc/thread-self/cwd" : "/proc/thread-self/fd/";
	char link[40];
	size_t length = 0;

	for (; start[length]; length++)
		link[length] = start[length];
	for (int unit = 1000000000; fd >= 0 && unit > 0; unit /= 10)
		if (fd >= unit || unit == 1)
			link[length++] = (char)('0' + fd / unit % 10);
	link[length] = '\0';

	long got = own_readlink(link, into, size - 1);

	/* The tracer can tell the two apart, at a stop. */
	return got > 0 && may_have_own_mark(into, got) ? -1 : got;
}

static uint64_t cpu_ns(const struct thread_state *thread_state)
{
	uint64_t time[2] = { 0, 0 };

	if (thread_state->settings.mode & MODE_CPU_TIMES)
		own_syscall(__NR_clock_gettime, THREAD_CPU_CLOCK, time, 0);
	return time[0] * 1000000000 + time[1];
}

static uint64_t mask_after(const struct thread_state *thread_state)
{
	const uint64_t *regs = thread_state->state.regs;
	uint64_t blocked = thread_state->settings.blocked;

	if (!regs[SYSCALL_1])
		return blocked;

	uint64_t given = word_at(regs[SYSCALL_1]) & ~(BIT(KILL) | BIT(STOP));

	if ((int)regs[SYSCALL_0] == MASK_BLOCK)
		return blocked | given;
	return (int)regs[SYSCALL_0] == MASK_UNBLOCK ? blocked & ~given : given;
}

/* Returns false if the tracer may have to give way to the call. */
static bool guard_allows(const uint64_t *regs, uint32_t flags)
{
	const struct guard *guard = &tables()->guard;
	struct range range = range_of(regs[SYSCALL_0], regs[SYSCALL_1]);

	if ((flags & SYSCALL_GROWS) && guard->is_limited)
		return false;
	if (flags & SYSCALL_BREAKS)
		return regs[SYSCALL_0] < guard->heap_limit;
	if ((flags & SYSCALL_MAPS) && !range.start && !(regs[SYSCALL_3] & FIXED_PLACE))
		return true;
	if ((flags & SYSCALL_REMAPS) && regs[SYSCALL_3] != MAY_MOVE)
		return false;
	for (uint32_t i = 0; i < guard->count; i++)
		if (range_overlaps(range, guard->ranges[i]))
			return false;
	return true;
}

/* Does the tracer's duties for the call, or returns false if they take a stop. */
static bool duties_allow(struct thread_state *thread_state, uint32_t flags)
{
	const uint64_t trap_signals = BIT(ILL) | BIT(TRAP) | BIT(BUS) | BIT(SEGV) | BIT(SYS);
	struct thread_settings *settings = &thread_state->settings;
	uint32_t first = thread_state->state.regs[SYSCALL_0];
	uint32_t fd = flags & SYSCALL_SPLICES ? thread_state->state.regs[SYSCALL_2] : first;
	uint64_t fd_bit = fd < 64 ? UINT64_C(1) << fd : 0;

	if (flags & SYSCALL_CLOSES)
		settings->quiet_fds &= ~fd_bit;
	if (flags & SYSCALL_MASKS) {
		thread_state->next_blocked = mask_after(thread_state);
		return settings->mode & MODE_MASKS;
	}
	if (flags & (SYSCALL_WRITES | SYSCALL_SPLICES))
		return !(fd_bit & ~settings->quiet_fds);
	if ((flags & SYSCALL_MAPS) && (thread_state->state.regs[SYSCALL_2] & EXECUTABLE))
		return false;
	if (flags & (SYSCALL_RANGE | SYSCALL_BREAKS))
		return guard_allows(thread_state->state.regs, flags);
	if (flags & SYSCALL_LIMITS)
		return !thread_state->state.regs[SYSCALL_2];
	if (flags & SYSCALL_HANDLES)
		return !(fd_bit >> 1 & trap_signals);
	if (flags & SYSCALL_SOCKET)
		return first != NETLINK;
	if (flags & SYSCALL_MESSAGES)
		return !thread_state->plan || (settings->plain_sockets & plain_socket_bit(first));
	return flags & SYSCALL_RUNS;
}

/*
 * A netlink socket can come to have a plain one's bit unseen, as by dup2. Its messages give it
 * away: they start with their length, and a type and flags that are small.
 */
static bool needs_protocol(const struct thread_state *thread_state, const uint8_t *chunks,
			   const struct record_out *out)
{
	enum { HEADER_SIZE = 16, LENGTH_MAX = 1 << 16, TYPE_MAX = 0x1000 };

	if (!(tables()->syscalls[thread_state->state.number].flags & SYSCALL_MESSAGES))
		return false;
	while (chunks < out->next) {
		const struct ring_chunk *chunk = (const struct ring_chunk *)chunks;
		uint64_t start = chunk->size >= sizeof start ? *(const uint64_t *)(chunk + 1) : 0;
		uint32_t length = start, type = (uint16_t)(start >> 32), flags = start >> 48;

		if (length >= HEADER_SIZE && length <= LENGTH_MAX && type < TYPE_MAX &&
		    flags < TYPE_MAX && (type | flags))
			return true;
		chunks += sizeof *chunk + (chunk->size + 7) / 8 * 8;
	}
	return false;
}

/* Returns false if the call has to be traced by a stop. */
static bool plan_allows(struct thread_state *thread_state, const struct plan_step *steps,
			enum phase phase, struct record_out *out)
{
	const uint8_t *chunks = out->next;

	return require(thread_state, DECLINE_PLAN,
		       run_plan(steps, thread_state->values, phase, out) &&
			       !needs_protocol(thread_state, chunks, out));
}

static bool entry_publish(struct thread_state *thread_state, const struct hook *hook,
			  const struct plan *plan)
{
	static const uint8_t arguments[SYSCALL_ARGUMENTS] = { SYSCALL_0, SYSCALL_1, SYSCALL_2,
							      SYSCALL_3, SYSCALL_4, SYSCALL_5 };
	const uint64_t *regs = thread_state->state.regs;
	struct record_out out;
	struct ring_record *record = record_open(thread_state, &out);

	if (!record)
		return false;
	if (steps_have_work(plan->steps) || (thread_state->settings.mode & MODE_CPU_TIMES))
		record_time_work(record);
	record->kind = RECORD_SYSCALL_ENTRY;
	record->flags = 0;
	record->reads = (1 << SYSCALL_ARGUMENTS) - 1;
	record->address = hook->address;
	record->sp = stack_pointer(thread_state);
	record->word = regs[SYSCALL_NUMBER];
	for (size_t i = 0; i < SYSCALL_ARGUMENTS; i++) {
		thread_state->values[i] = regs[arguments[i]];
		record_add(&out, thread_state->values[i]);
	}
	if (!plan_allows(thread_state, plan->steps, AT_ENTRY, &out))
		return false;
	thread_state->cpu_ns = cpu_ns(thread_state);
	record_commit(thread_state, record, &out, STAGE_ENTERED);
	return true;
}

uint64_t syscall_enter(struct thread_state *thread_state, const struct hook *hook)
{
	uint64_t number = thread_state->state.regs[SYSCALL_NUMBER];

	if (!require(thread_state, DECLINE_POLICY,
		     number < SYSCALL_RULES && (thread_state->settings.mode & MODE_SYSCALLS)))
		return way_back(hook);

	/* The tracer may change the rule while the call is made. */
	struct syscall_rule rule = tables()->syscalls[number];

	thread_state->state.number = number;
	thread_state->plan = thread_state->settings.mode & MODE_SHOWN ? rule.plan : 0;
	if (!require(thread_state, DECLINE_POLICY, duties_allow(thread_state, rule.flags)))
		return way_back(hook);
	if (!thread_state->plan) {
		thread_state->entry_ticks = ticks_read();
		thread_state->values[0] = thread_state->state.regs[SYSCALL_0];
		stage_set(thread_state, STAGE_ENTERED);
	} else if (!entry_publish(thread_state, hook, plan_at(thread_state->plan))) {
		return way_back(hook);
	}
	return (uintptr_t)agent_syscall;
}

static bool exit_publish(struct thread_state *thread_state, const struct plan *plan)
{
	struct record_out out;
	struct ring_record *record = record_open(thread_state, &out);

	if (!record)
		return false;
	if (plan->exit || (thread_state->settings.mode & MODE_CPU_TIMES))
		record_time_work(record);
	record->kind = RECORD_SYSCALL_EXIT;
	record->flags = 0;
	record->reads = 0;
	record->cpu_ns = cpu_ns(thread_state) - thread_state->cpu_ns;
	record->word = thread_state->values[PLAN_RESULT] = thread_state->state.result;
	if (plan->exit && !plan_allows(thread_state, &plan->steps[plan->exit], AT_EXIT, &out))
		return false;
	record_commit(thread_state, record, &out, STAGE_FINISHED);
	return true;
}

/* `iov` is that of a call which the kernel has just accepted. */
static uint64_t vector_size(uint64_t iov, uint64_t count)
{
	enum { IOVEC_SIZE = 16, LENGTH_OFFSET = 8 };
	uint64_t size = 0;

	for (uint64_t i = 0; i < count; i++)
		size += word_at(iov + i * IOVEC_SIZE + LENGTH_OFFSET);
	return size;
}

/* A signal that cuts a transfer short may be taken by another thread, and so bring no stop here. */
static bool is_cut_short(const struct thread_progress *state)
{
	enum { DONT_WAIT = 0x40, WAIT_ALL = 0x100, IOV_OFFSET = 16, IOV_COUNT_OFFSET = 24 };
	const uint64_t *regs = state->regs;
	uint64_t data = regs[SYSCALL_1], moved = state->result;

	if ((int64_t)moved <= 0)
		return false;
	switch (state->number) {
	case __NR_write:
		return moved < regs[SYSCALL_2];
	case __NR_writev:
		return moved < vector_size(data, (uint32_t)regs[SYSCALL_2]);
	case __NR_sendto:
		return !(regs[SYSCALL_3] & DONT_WAIT) && moved < regs[SYSCALL_2];
	case __NR_recvfrom:
		return (regs[SYSCALL_3] & WAIT_ALL) && moved < regs[SYSCALL_2];
	case __NR_sendmsg:
		return !(regs[SYSCALL_2] & DONT_WAIT) &&
		       moved < vector_size(word_at(data + IOV_OFFSET),
					   word_at(data + IOV_COUNT_OFFSET));
	default:
		return false;
	}
}

static uint64_t syscall_leave(struct thread_state *thread_state)
{
	struct thread_progress *state = &thread_state->state;

	state->regs[RESULT_0] = state->result;
	if (state->number == __NR_rt_sigprocmask && state->result == 0)
		thread_state->settings.blocked = thread_state->next_blocked;
	/*
	 * No handler has run, or the tracer would have taken over: only tracing can be the cause.
	 */
	if ((int64_t)state->result == INTERRUPTED || is_cut_short(state))
		return (uintptr_t)agent_trap;
	if (thread_state->plan && (thread_state->settings.mode & MODE_SHOWN) &&
	    !exit_publish(thread_state, plan_at(thread_state->plan)))
		return (uintptr_t)agent_trap;
	return way_past_syscall(&tables()->hooks[state->hook]);
}

uint64_t agent_leave(struct thread_state *thread_state)
{
	uint64_t next = syscall_leave(thread_state);

	if (!keeper_is_gone())
		return next;
	orphan_undo();
	return way_past_syscall(&tables()->hooks[thread_state->state.hook]);
}

/* The keeper may die while a call is recorded, and a trap would then kill the program. */
uint64_t agent_enter(struct thread_state *thread_state)
{
	const struct hook *hook = &tables()->hooks[thread_state->state.hook];

	if (!keeper_is_gone()) {
		uint64_t next = hook->flags & HOOK_SYSCALL ? syscall_enter(thread_state, hook)
							   : probe_hit(thread_state, hook);

		if (!keeper_is_gone())
			return next;
	}
	orphan_undo();
	return way_back(hook);
}
