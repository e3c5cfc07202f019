/*
 * The agent's side of a system call. The entry is published before the call is made, so that a
 * blocked call shows. From then on the call's arguments are the first of the thread's `values`.
 */
#include <asm/unistd.h>

#include "capture/agent/agent.h"
#include "capture/agent/rule.h"

/* The kernel's values, which are the same in every libc. */
enum { INTERRUPTED = -4, THREAD_CPU_CLOCK = 3 };
enum { MASK_BLOCK, MASK_UNBLOCK };
enum { KILL = 9, TRAP = 5, STOP = 19, SYS = 31 };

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

static uint64_t cpu_ns(const struct thread_state *thread)
{
	uint64_t time[2] = { 0, 0 };

	if (thread->settings.mode & MODE_CPU_TIMES)
		own_syscall(__NR_clock_gettime, THREAD_CPU_CLOCK, time, 0);
	return time[0] * 1000000000 + time[1];
}

static uint64_t mask_after(const struct thread_state *thread)
{
	const uint64_t *regs = thread->progress.regs;
	uint64_t blocked = thread->settings.blocked;

	if (!regs[SYSCALL_1])
		return blocked;

	uint64_t given = word_at(regs[SYSCALL_1]) & ~(BIT(KILL) | BIT(STOP));

	if ((int)regs[SYSCALL_0] == MASK_BLOCK)
		return blocked | given;
	return (int)regs[SYSCALL_0] == MASK_UNBLOCK ? blocked & ~given : given;
}

static uint8_t *class_at(uint32_t fd)
{
	return pointer_to(AGENT_TABLES + offsetof(struct agent_tables, classes.of) + fd);
}

static void class_set(uint32_t fd, uint8_t class)
{
	if (fd < CLASSED_DESCRIPTORS)
		__atomic_store_n(class_at(fd), class, __ATOMIC_RELAXED);
}

/*
 * The tracer has to act at once if a trap signal comes to be ignored, or one that strata raises on
 * purpose comes to be handled.
 */
static bool action_can_be_noted(const uint64_t *args)
{
	enum { HANDLER_DEFAULT, HANDLER_IGNORE };
	uint64_t handler = word_at(args[1]);
	uint32_t signal = args[0];

	return args[3] == sizeof(uint64_t) &&
	       (handler == HANDLER_DEFAULT ||
		(handler != HANDLER_IGNORE && signal != TRAP && signal != SYS));
}

/* It comes before the call, which may overwrite the action, and can then no longer refuse it. */
static void action_note(struct noted_actions *noted, const uint64_t *args)
{
	uint32_t signal = args[0];
	uint64_t action[4], *into = noted->of[noted_action_index(signal)];

	for (size_t i = 0; i < 4; i++)
		action[i] = word_at(args[1] + i * sizeof action[0]);
	__atomic_signal_fence(__ATOMIC_SEQ_CST);
	for (size_t i = 0; i < 4; i++)
		into[i] = action[i];
	__atomic_store_n(&noted->signals, noted->signals | UINT64_C(1) << signal, __ATOMIC_RELEASE);
}

/* The part of a rule that takes more than the call's registers to decide. */
static bool watch_allows(const struct thread_state *thread, const struct syscall_rule *rule)
{
	const uint64_t *args = thread->values;

	switch (rule->watch) {
	case WATCH_TRAP_SIGNAL:
		return !sets_trap_action(args) || action_can_be_noted(args);
	case WATCH_MASK:
		return !(thread->settings.mode & MODE_SPARES_SIGSYS) ||
		       !(mask_after(thread) & BIT(SYS));
	case WATCH_USER:
		return (uint32_t)args[1] == own_syscall(__NR_geteuid, 0, NULL, 0);
	case WATCH_GROUP:
		return (uint32_t)args[1] == own_syscall(__NR_getegid, 0, NULL, 0);
	default:
		return true;
	}
}

/* What the tracer would do at the call's entry stop. It does no harm if no call follows. */
static void watch_entry(struct thread_state *thread, const struct syscall_rule *rule)
{
	if (rule->watch == WATCH_MASK)
		thread->next_blocked = mask_after(thread);
	else if (rule->watch == WATCH_CLOSE || rule->watch == WATCH_REPLACE)
		class_set(thread->values[rule->argument], 0);
}

static void sockets_note(const struct syscall_rule *rule, uint64_t argument, uint64_t result)
{
	uint8_t class = class_of_new_socket(rule->watch, argument);

	if (rule->watch == WATCH_PAIR) {
		uint64_t pair = word_at(argument);

		class_set(pair, class);
		class_set(pair >> 32, class);
	} else {
		class_set(result, class);
	}
}

/* What the tracer would do at the call's exit stop. */
static void watch_exit(struct thread_state *thread, const struct syscall_rule *rule)
{
	uint64_t argument = thread->values[rule->argument];
	int64_t result = (int64_t)thread->progress.result;
	uint32_t fd = argument;

	switch (rule->watch) {
	case WATCH_MASK:
		if (result == 0)
			thread->settings.blocked = thread->next_blocked;
		break;
	case WATCH_CLOSE:
	case WATCH_REPLACE:
		/* The tracer may have looked at the old file meanwhile, for another thread. */
		if (fd < CLASSED_DESCRIPTORS && !(*class_at(fd) & DESCRIPTOR_MADE))
			class_set(fd, 0);
		break;
	case WATCH_SOCKET:
	case WATCH_ACCEPT:
	case WATCH_PAIR:
		if (result >= 0 && (thread->settings.mode & MODE_CLASSES))
			sockets_note(rule, argument, result);
		break;
	default:
		break;
	}
}

/* Returns false if the call has to be traced by a stop. */
static bool plan_allows(struct thread_state *thread, const struct plan_step *steps,
			enum phase phase, struct record_out *out)
{
	return require(thread, DECLINE_PLAN, run_plan(steps, thread->values, phase, out));
}

static bool entry_publish(struct thread_state *thread, const struct hook *hook,
			  const struct plan *plan)
{
	const uint64_t *regs = thread->progress.regs;
	struct record_out out;
	struct ring_record *record = record_open(thread, &out);

	if (!record)
		return false;
	if (steps_have_work(plan->steps) || (thread->settings.mode & MODE_CPU_TIMES))
		record_time_work(record);
	record->kind = RECORD_SYSCALL_ENTRY;
	record->flags = 0;
	record->reads = (1 << SYSCALL_ARGUMENTS) - 1;
	record->address = hook->address;
	record->sp = stack_pointer(thread);
	record->word = regs[SYSCALL_NUMBER];
	for (size_t i = 0; i < SYSCALL_ARGUMENTS; i++)
		record_add(&out, thread->values[i]);
	if (!plan_allows(thread, plan->steps, AT_ENTRY, &out))
		return false;
	thread->cpu_ns = cpu_ns(thread);
	record_commit(thread, record, &out, STAGE_ENTERED);
	return true;
}

static void arguments_load(struct thread_state *thread)
{
	const uint64_t *regs = thread->progress.regs;
	uint64_t *values = thread->values;

	values[0] = regs[SYSCALL_0];
	values[1] = regs[SYSCALL_1];
	values[2] = regs[SYSCALL_2];
	values[3] = regs[SYSCALL_3];
	values[4] = regs[SYSCALL_4];
	values[5] = regs[SYSCALL_5];
}

/* A page that is only read stays shared, with other processors' caches and with forks. */
static void use_note(const struct hook *hook, const struct syscall_rule *rule)
{
	if (!(hook->flags & HOOK_WAS_USED))
		((struct hook *)pointer_to((uintptr_t)hook))->flags |= HOOK_WAS_USED;
	if (!rule->was_used && __atomic_load_n(&rule->watch, __ATOMIC_ACQUIRE) != WATCH_ALL)
		((struct syscall_rule *)pointer_to((uintptr_t)rule))->was_used = true;
}

uint64_t syscall_enter(struct thread_state *thread, const struct hook *hook)
{
	uint64_t number = thread->progress.regs[SYSCALL_NUMBER];

	if (!require(thread, DECLINE_POLICY,
		     number < SYSCALL_RULES && (thread->settings.mode & MODE_SYSCALLS)))
		return way_back(hook);

	const struct syscall_rule *rule = &tables()->syscalls[number];
	uint64_t mode = thread->settings.mode;

	thread->progress.number = number;
	use_note(hook, rule);
	arguments_load(thread);
	if (!require(thread, DECLINE_POLICY, rule_allows(tables(), rule, mode, thread->values)))
		return way_back(hook);
	if (!require(thread, DECLINE_POLICY, watch_allows(thread, rule)))
		return way_back(hook);
	thread->plan = mode & MODE_SHOWN ? rule->plan : 0;
	watch_entry(thread, rule);
	if (!thread->plan) {
		thread->entry_ticks = ticks_read();
		stage_set(thread, STAGE_ENTERED);
	} else if (!entry_publish(thread, hook, plan_at(thread->plan))) {
		return way_back(hook);
	}
	if (rule->watch == WATCH_TRAP_SIGNAL && sets_trap_action(thread->values))
		action_note(&thread->actions, thread->values);
	return (uintptr_t)agent_syscall;
}

static bool exit_publish(struct thread_state *thread, const struct plan *plan)
{
	struct record_out out;
	struct ring_record *record = record_open(thread, &out);

	if (!record)
		return false;
	if (plan->exit || (thread->settings.mode & MODE_CPU_TIMES))
		record_time_work(record);
	record->kind = RECORD_SYSCALL_EXIT;
	record->flags = 0;
	record->reads = 0;
	record->cpu_ns = cpu_ns(thread) - thread->cpu_ns;
	record->word = thread->values[PLAN_RESULT] = thread->progress.result;
	if (plan->exit && !plan_allows(thread, &plan->steps[plan->exit], AT_EXIT, &out))
		return false;
	record_commit(thread, record, &out, STAGE_FINISHED);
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
static bool is_cut_short(const struct syscall_rule *rule, const uint64_t *args, uint64_t moved)
{
	enum { DONT_WAIT = 0x40, WAIT_ALL = 0x100, IOV_OFFSET = 16, IOV_COUNT_OFFSET = 24 };
	uint64_t flags = rule->flags_argument ? args[rule->flags_argument] : 0;

	if ((int64_t)moved <= 0 || (flags & DONT_WAIT) || (rule->receives && !(flags & WAIT_ALL)))
		return false;
	switch (rule->data) {
	case DATA_BUFFER:
		return moved < args[2];
	case DATA_VECTOR:
		return moved < vector_size(args[1], (uint32_t)args[2]);
	case DATA_MESSAGE:
		return moved < vector_size(word_at(args[1] + IOV_OFFSET),
					   word_at(args[1] + IOV_COUNT_OFFSET));
	default:
		return false;
	}
}

static uint64_t syscall_leave(struct thread_state *thread)
{
	struct thread_progress *progress = &thread->progress;
	const struct syscall_rule *rule = &tables()->syscalls[progress->number];

	progress->regs[RESULT_0] = progress->result;
	watch_exit(thread, rule);
	/* Had a handler run, the tracer would have taken over. So only tracing can be the cause. */
	if ((int64_t)progress->result == INTERRUPTED ||
	    is_cut_short(rule, thread->values, progress->result))
		return (uintptr_t)agent_trap;
	if (rule_reports(rule, thread->settings.mode, thread->values))
		return (uintptr_t)agent_trap;
	if (thread->plan && (thread->settings.mode & MODE_SHOWN) &&
	    !exit_publish(thread, plan_at(thread->plan)))
		return (uintptr_t)agent_trap;
	return way_past_syscall(&tables()->hooks[progress->hook]);
}

uint64_t agent_leave(struct thread_state *thread)
{
	uint64_t next = syscall_leave(thread);

	if (next == (uintptr_t)agent_trap && !keeper_is_gone())
		knock(thread);
	if (!keeper_is_gone())
		return next;
	return way_orphaned(thread, way_past_syscall(&tables()->hooks[thread->progress.hook]));
}

/* The keeper may die while a call is recorded, and a trap would then kill the program. */
uint64_t agent_enter(struct thread_state *thread)
{
	const struct hook *hook = &tables()->hooks[thread->progress.hook];

	if (!keeper_is_gone()) {
		uint64_t next = hook->flags & HOOK_SYSCALL ? syscall_enter(thread, hook)
							   : probe_hit(thread, hook);

		if (next == (uintptr_t)agent_trap ||
		    ((hook->flags & HOOK_SYSCALL) && next == way_back(hook)))
			knock(thread);
		if (!keeper_is_gone())
			return next;
	}
	return way_orphaned(thread, way_back(hook));
}
