/*
 * Which of libc's objects a futex belongs to, and who owns it. The functions on the stack say what
 * it is. Where libc has lost their names, the way that it waits does.
 */
#include <inttypes.h>
#include <linux/futex.h>

#include "capture/live/waits/blocked.h"
#include "capture/live/waits/census.h"
#include "capture/probe/probe.h"
#include "capture/ptrace/status.h"
#include "capture/ptrace/tracer.h"
#include "capture/remote/memory.h"
#include "capture/symbols/image.h"
#include "capture/symbols/variables.h"
#include "core/base/compat.h"
#include "core/base/text.h"
#include "core/event/stack.h"

enum {
	LIBC_FRAMES = 8,        /* No wait is deeper in libc than this. */
	LIBC_STACK_WORDS = 64,  /* Nor does libc use more of the stack. */
	DESCRIPTOR_SIZE = 2048, /* At most, from the thread pointer. */
	MUTEX_SHARED = 128,     /* A flag of the type, in both libraries. */
	GLIBC_MUTEX_CONTENDED = 2,
	GLIBC_MUTEX_OWNER = 8,
	GLIBC_MUTEX_KINDS = 1024,
	MUSL_MUTEX_WORD = 4,
	MUSL_MUTEX_KINDS = 256,
};

struct futex {
	struct blocked *blocked;
	struct wait_reason *wait_reason;
	uint64_t address;
	uint32_t command, expected;
	bool is_private;
	struct maps maps;
	struct image *libc; /* What made the call, or NULL. */
	const struct mapping *libc_code;
	bool is_musl;
};

/* 0 if it can't be read. */
static uint32_t word_at(const struct futex *futex, int offset)
{
	uint32_t word = 0;

	memory_read(futex->blocked->task, futex->address + offset, &word, sizeof word);
	return word;
}

static enum wait_kind kind_of_function(const char *name)
{
	static const struct {
		const char *start;
		enum wait_kind kind;
	} functions[] = {
		{ "pthread_mutex_", WAIT_MUTEX },
		{ "pthread_rwlock_rd", WAIT_RWLOCK_READ },
		{ "pthread_rwlock_timedrd", WAIT_RWLOCK_READ },
		{ "pthread_rwlock_clockrd", WAIT_RWLOCK_READ },
		{ "pthread_rwlock_", WAIT_RWLOCK_WRITE },
		{ "pthread_cond_", WAIT_CONDITION },
		{ "sem_wait", WAIT_SEMAPHORE },
		{ "sem_timedwait", WAIT_SEMAPHORE },
		{ "sem_clockwait", WAIT_SEMAPHORE },
		{ "new_sem_", WAIT_SEMAPHORE },
		{ "pthread_barrier_wait", WAIT_BARRIER },
		{ "pthread_join", WAIT_JOIN },
		{ "pthread_timedjoin", WAIT_JOIN },
		{ "pthread_clockjoin", WAIT_JOIN },
	};

	name += strspn(name, "_");
	if (starts_with(name, "GI_"))
		name += 2 + strspn(name + 2, "_");
	for (size_t i = 0; i < ARRAY_LENGTH(functions); i++)
		if (starts_with(name, functions[i].start))
			return functions[i].kind;
	return WAIT_FUTEX;
}

static enum wait_kind kind_by_stack(struct task *task)
{
	enum wait_kind kind = WAIT_FUTEX;
	struct buf stack = { 0 };
	struct stack_frame frame;

	probe_tell(task, ATTRIBUTE_STACK, &stack);

	struct stack_reader reader = stack_read((const uint8_t *)stack.bytes, stack.size);
	const char *module = NULL;

	for (int i = 0; kind == WAIT_FUTEX && i < LIBC_FRAMES && stack_next(&reader, &frame); i++) {
		if (strcmp(frame.module, "[vdso]") == 0)
			continue;
		if (module && strcmp(module, frame.module) != 0)
			break;
		module = frame.module;
		kind = kind_of_function(frame.symbol);
	}
	buf_free(&stack);
	return kind;
}

/* The thread that the waiter knows as `inner_tid`, if it is traced. */
static struct task *thread_known_as(const struct futex *futex, uint32_t inner_tid)
{
	const struct process *process = futex->blocked->task->process;
	struct task *task = task_find((pid_t)inner_tid);
	struct status status;

	status_read(&status, process->pid);
	if (status.inner_tid == status.pid)
		return task && task->process == process && task->life != TASK_EXITING ? task : NULL;
	MAP_FOR_EACH (entry, &tasks) {
		task = entry->value;
		if (task->process == process && status_read(&status, task->tid) &&
		    status.inner_tid == inner_tid)
			return task;
	}
	return NULL;
}

static void add_owner(struct futex *futex, uint32_t owner, bool is_shared)
{
	struct wait_reason *wait_reason = futex->wait_reason;
	const struct process *process = futex->blocked->task->process;
	const struct task *task = thread_known_as(futex, owner);
	struct status own, other;

	status_read(&own, process->pid);
	if (task) {
		census_add_blocker(wait_reason, process->pid, task->tid);
		wait_reason->state.is_closed = true;
	} else if (!owner) {
		buf_text(&wait_reason->note, "its owner is not recorded");
	} else if (own.inner_tid != own.pid
			   ? is_shared
			   : !task_find((pid_t)owner) && status_read(&other, (pid_t)owner) &&
				     other.pid == own.pid && !other.is_zombie) {
		buf_printf(&wait_reason->note, "held by thread %" PRIu32 ", which is not traced",
			   owner);
	} else if (!status_read(&other, (pid_t)owner) || other.is_zombie ||
		   own.inner_tid != own.pid) {
		buf_printf(&wait_reason->note, "its owner, thread %" PRIu32 ", is dead", owner);
		wait_reason->state.is_orphaned = true;
	} else if (is_shared) {
		census_add_blocker(wait_reason, (pid_t)other.pid, (pid_t)owner);
		wait_reason->state.is_closed = true;
	} else {
		buf_printf(&wait_reason->note,
			   "its owner, thread %" PRIu32 ", is not in this process, as after a fork",
			   owner);
		wait_reason->state.is_orphaned = true;
	}
}

static uint32_t mutex_type(const struct futex *futex)
{
	if (futex->is_musl)
		return word_at(futex, -MUSL_MUTEX_WORD);
	return word_at(futex, futex->blocked->abi == ABI_I386 ? 12 : 16);
}

static bool is_lock_pi(const struct futex *futex)
{
	return futex->command == FUTEX_LOCK_PI || futex->command == FUTEX_LOCK_PI2;
}

/* A plain mutex of musl's holds EBUSY, and the others their owner. */
static uint32_t mutex_owner(const struct futex *futex)
{
	enum { MUSL_OWNED_TYPES = 15 };

	if (futex->is_musl && !(mutex_type(futex) & MUSL_OWNED_TYPES))
		return 0;
	if (is_lock_pi(futex) || futex->expected & FUTEX_WAITERS)
		return word_at(futex, 0) & FUTEX_TID_MASK;
	return word_at(futex, 0) ? word_at(futex, GLIBC_MUTEX_OWNER) : 0;
}

static bool is_in_descriptor_of(const struct futex *futex, struct task *task)
{
	uint64_t start = regs_thread_pointer(task_regs(task), task->tid) -
			 (THREAD_DESCRIPTOR_IS_BELOW ? DESCRIPTOR_SIZE : 0);

	return futex->address - start < DESCRIPTOR_SIZE;
}

/* The other thread in whose descriptor the futex lies. */
static struct task *joined_thread(const struct futex *futex)
{
	const struct task *self = futex->blocked->task;

	PROCESS_FOR_EACH_TASK (task, self->process)
		if (task != self && task_is_stopped(task) && is_in_descriptor_of(futex, task))
			return task;
	return NULL;
}

/*
 * How far the futex is into a condition variable of glibc's, or 0. Builds of one version differ in
 * that. But a waiter keeps its turn on its stack, for a cancellation, and next to it the variable.
 */
static int condition_offset(const struct futex *futex)
{
	enum { FIRST_FUTEX = 32, LAST_FUTEX = 44, FUTEX_SIZE = 4 };
	struct task *task = futex->blocked->task;
	uint64_t slot = regs_sp(task_regs(task)), turn, next_turn;

	for (int i = 0; i < LIBC_STACK_WORDS; i++, slot += abi_word_size(futex->blocked->abi)) {
		uint64_t condition = memory_word(task, slot), offset = futex->address - condition;

		if (offset >= FIRST_FUTEX && offset <= LAST_FUTEX &&
		    memory_read(task, slot - sizeof turn, &turn, sizeof turn) &&
		    memory_read(task, condition, &next_turn, sizeof next_turn) &&
		    turn < next_turn && turn % 2 == offset / FUTEX_SIZE % 2)
			return (int)offset;
	}
	return 0;
}

/* A count of 0, the number of waiters, and whether it is shared. */
static bool is_like_glibc_semaphore(const struct futex *futex)
{
	return futex->blocked->abi != ABI_I386 && futex->blocked->args[1] & FUTEX_CLOCK_REALTIME &&
	       !futex->expected && word_at(futex, 4) - 1 < UINT16_MAX &&
	       word_at(futex, 8) == (futex->is_private ? 0 : FUTEX_PRIVATE_FLAG);
}

static enum wait_kind kind_of_return_address(const struct futex *futex, uint64_t address)
{
	const struct mapping *code = maps_find(&futex->maps, address);
	uint64_t bias;

	if (code != futex->libc_code || !image_bias(futex->libc, code, &bias))
		return WAIT_FUTEX;

	const struct image_function *function = image_function_at(futex->libc, address - bias);

	return function ? kind_of_function(function->name) : WAIT_FUTEX;
}

/*
 * musl has no unwind tables, so its return addresses are looked for. Some on a stack are stale, and
 * one counts only if it fits the wait: a lock's word has its top bit set, and no other's does.
 */
static enum wait_kind kind_in_musl(const struct futex *futex)
{
	struct task *task = futex->blocked->task;
	uint64_t slot = regs_sp(task_regs(task));

	for (int i = 0; i < LIBC_STACK_WORDS; i++, slot += abi_word_size(futex->blocked->abi)) {
		enum wait_kind kind = kind_of_return_address(futex, memory_word(task, slot));
		bool is_lock = kind != WAIT_CONDITION && kind != WAIT_BARRIER && kind != WAIT_JOIN;

		if (kind != WAIT_FUTEX && is_lock == (futex->expected >= FUTEX_WAITERS) &&
		    (kind != WAIT_MUTEX || mutex_type(futex) < MUSL_MUTEX_KINDS))
			return kind;
	}
	return WAIT_FUTEX;
}

static enum wait_kind kind_by_manner(const struct futex *futex)
{
	if (!futex->libc || image_is_go(futex->libc))
		return WAIT_FUTEX;
	if (is_lock_pi(futex))
		return WAIT_MUTEX;

	const struct task *joined = joined_thread(futex);

	/*
	 * The word is the thread's id, or since glibc 2.43 its state. The kernel wakes it as a
	 * shared futex, and glibc's other futexes in a thread's descriptor are private.
	 */
	if (joined && (futex->is_musl || !futex->is_private))
		return WAIT_JOIN;
	if (futex->is_musl)
		return kind_in_musl(futex);
	if (futex->command == FUTEX_WAIT_BITSET && condition_offset(futex))
		return WAIT_CONDITION;
	if (is_like_glibc_semaphore(futex))
		return WAIT_SEMAPHORE;
	if (futex->command == FUTEX_WAIT && mutex_type(futex) < GLIBC_MUTEX_KINDS &&
	    (futex->expected & FUTEX_WAITERS || futex->expected == GLIBC_MUTEX_CONTENDED) &&
	    thread_known_as(futex, mutex_owner(futex)))
		return WAIT_MUTEX;
	return WAIT_FUTEX;
}

/* Each of these returns how far the futex is into its object. */

static int study_mutex(struct futex *futex)
{
	add_owner(futex, mutex_owner(futex), mutex_type(futex) & MUTEX_SHARED);
	return futex->is_musl ? MUSL_MUTEX_WORD : 0;
}

/* glibc's has three futexes: for readers behind a writer, for the phase, and among writers. */
static int study_rwlock(struct futex *futex)
{
	enum { IN_WRITE_PHASE = 1, PHASE = 8, WRITERS = 12, CONTENDED = 3 };
	bool is_writer = futex->wait_reason->state.kind == WAIT_RWLOCK_WRITE;
	int offset = futex->expected > CONTENDED                 ? 0
		     : is_writer && futex->expected == CONTENDED ? WRITERS
								 : PHASE;

	if (futex->is_musl) {
		add_owner(futex, 0, false);
		return 0;
	}
	if (word_at(futex, -offset) & IN_WRITE_PHASE)
		add_owner(futex,
			  word_at(futex, (futex->blocked->abi == ABI_I386 ? 28 : 24) - offset),
			  !futex->is_private);
	else
		buf_text(&futex->wait_reason->note, "held by readers, who are not recorded");
	return offset;
}

static void study_join(struct futex *futex)
{
	const struct task *joined = joined_thread(futex);

	if (!joined)
		joined = thread_known_as(futex, futex->expected);
	if (joined)
		census_add_blocker(futex->wait_reason, joined->process->pid, joined->tid);
	futex->wait_reason->state.is_closed = joined && word_at(futex, 0) == futex->expected;
}

static void name_object(struct futex *futex, int offset)
{
	uint64_t address = futex->address - offset;

	if (!variable_name(futex->blocked->task->tid, &futex->maps, address,
			   &futex->wait_reason->object))
		buf_hex(&futex->wait_reason->object, address);
}

static void find_libc(struct futex *futex)
{
	struct task *task = futex->blocked->task;
	const char *why;

	maps_read(&futex->maps, task->tid);

	const struct mapping *code = maps_find(&futex->maps, regs_ip(task_regs(task)));

	futex->libc_code = code;
	futex->libc = code ? image_of_mapping(task->tid, code, &why) : NULL;
	futex->is_musl = futex->libc && (image_lookup(futex->libc, "__dls2b") ||
					 image_lookup(futex->libc, "__timedwait_cp"));
}

void blocked_on_futex(struct blocked *blocked)
{
	enum { GLIBC_BARRIER_ROUND = 4 };
	struct futex futex = {
		.blocked = blocked,
		.wait_reason = &blocked->wait_reason,
		.address = address_untagged(blocked->args[0]),
		.command = blocked->args[1] & (uint32_t)FUTEX_CMD_MASK,
		.expected = blocked->args[2],
		.is_private = blocked->args[1] & FUTEX_PRIVATE_FLAG,
	};
	enum wait_kind kind = kind_by_stack(blocked->task);

	find_libc(&futex);
	blocked->wait_reason.state.kind = kind = kind == WAIT_FUTEX ? kind_by_manner(&futex) : kind;
	if (kind == WAIT_JOIN)
		study_join(&futex);
	else if (kind == WAIT_MUTEX)
		name_object(&futex, study_mutex(&futex));
	else if (kind == WAIT_RWLOCK_READ || kind == WAIT_RWLOCK_WRITE)
		name_object(&futex, study_rwlock(&futex));
	else if (futex.is_musl && (kind == WAIT_CONDITION || kind == WAIT_BARRIER))
		buf_text(&blocked->wait_reason.note, "musl does not record which");
	else if (kind == WAIT_CONDITION)
		name_object(&futex, condition_offset(&futex));
	else
		name_object(&futex, kind == WAIT_BARRIER ? GLIBC_BARRIER_ROUND : 0);
	image_release(futex.libc);
	maps_free(&futex.maps);
}
