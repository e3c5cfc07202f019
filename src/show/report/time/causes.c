#include "show/report/time/causes.h"

#include "core/base/compat.h"
#include "core/base/text.h"
#include <linux/futex.h>
#include <stdarg.h>
#include <stdio.h>

enum {
	WHAT_SIZE = 512,
	NOTABLE_NS = 1000 * 1000, /* A shorter call is not worth a name of its own. */
	LOCKS_NAMED_FREELY = 256, /* Each costs a look at the process's maps. */
};

enum way {
	BY_OPERANDS,
	BY_KIND,
	BY_POLL,
	BY_EPOLL,
	BY_FUTEX,
	BY_WAIT,
	BY_FILE_LOCK,
};

/* A call whose name starts with one of `starts` waits in that way. */
static const struct manner {
	const char *starts[6];
	enum way way;
	enum cause_kind kind;
	enum rank rank;
} manners[] = {
	{ { "poll", "ppoll", "select", "_newselect", "pselect" }, .way = BY_POLL },
	{ { "epoll_wait", "epoll_pwait" }, .way = BY_EPOLL },
	{ { "futex" }, .way = BY_FUTEX },
	{ { "wait" }, .way = BY_WAIT },
	{ { "flock", "fcntl" }, .way = BY_FILE_LOCK },
	{ { "nanosleep", "clock_nanosleep" }, BY_KIND, CAUSE_SLEEP, RANK_OUTSIDE },
	{ { "pause", "rt_sigsuspend", "sigsuspend", "rt_sigtimedwait" },
	  BY_KIND,
	  CAUSE_SIGNAL,
	  RANK_PARENT },
	{ { "exec", "fork", "vfork", "clone", "exit" }, BY_KIND, CAUSE_STARTING, RANK_BUSY },
	{ { "semop", "semtimedop", "msgrcv", "msgsnd", "mq_timed" },
	  BY_KIND,
	  CAUSE_OTHER,
	  RANK_IDLE },
	{ { "io_uring_enter", "io_getevents", "io_pgetevents", "sync" },
	  BY_KIND,
	  CAUSE_OTHER,
	  RANK_OUTSIDE },
	{ { "close", "dup", "epoll_ctl", "getsock", "setsock", "getpeer" },
	  BY_KIND,
	  CAUSE_RUNNING,
	  RANK_BUSY },
	{ { "" }, .way = BY_OPERANDS },
};

static const struct cause running = { CAUSE_RUNNING, RANK_BUSY, "" };

struct cause cause_make(struct causes *causes, enum cause_kind kind, enum rank rank,
			const char *format, ...)
{
	char *what = buf_room(&causes->text, WHAT_SIZE);
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(what, WHAT_SIZE, format, arguments);
	va_end(arguments);
	return (struct cause){ kind, rank, what };
}

static const struct manner *manner_named(const char *name)
{
	for (const struct manner *manner = manners;; manner++)
		for (size_t i = 0; i < ARRAY_LENGTH(manner->starts) && manner->starts[i]; i++)
			if (starts_with(name, manner->starts[i]))
				return manner;
}

static const struct manner *manner_of(const struct event_context *context)
{
	static const struct manner *known[ABI_COUNT][SYSCALL_LIMIT];

	if (context->number >= SYSCALL_LIMIT)
		return manner_named(context->syscall);

	const struct manner **slot = &known[context->call->abi][context->number];

	if (!*slot)
		*slot = manner_named(context->syscall);
	return *slot;
}

static bool was_notable(const struct event_context *context)
{
	return context->event->time_ns - context->call->entry_ns >= NOTABLE_NS;
}

/* Once there are many, only a lock that held a thread up is named. */
static const char *lock_name(struct causes *causes, struct event_context *context, uint64_t address)
{
	const struct event *event = context->event;
	char key[WHAT_SIZE];

	snprintf(key, sizeof key, "%jx %s", (uintmax_t)address, context->process->name);

	bool is_crowded = causes->locks.records.count >= LOCKS_NAMED_FREELY;

	if (is_crowded && !was_notable(context))
		return "";

	const char **name = ledger_record(&causes->locks, key, sizeof *name);

	if (*name)
		return *name;

	struct view symbol = captured_attribute(event->captured, event_phase(event),
						ATTRIBUTE_VARIABLE, address);

	if (symbol.size && !symbol.error)
		snprintf(key, sizeof key, "%.*s", (int)symbol.size, (const char *)symbol.bytes);
	else
		snprintf(key, sizeof key, "%#jx", (uintmax_t)address);
	return *name = intern_string(&causes->names, key);
}

static struct cause cause_of_futex(struct causes *causes, struct event_context *context)
{
	const uint64_t *regs = context->call->regs;
	int operation = (int)regs[1] & FUTEX_CMD_MASK;

	if (event_context_is(context, "futex_waitv"))
		return (struct cause){ CAUSE_LOCK, RANK_INSIDE, "" };
	if (event_context_is(context, "futex_wait"))
		return (struct cause){ CAUSE_LOCK, RANK_INSIDE,
				       lock_name(causes, context, regs[0]) };
	if (event_context_is(context, "futex_wake") || event_context_is(context, "futex_requeue") ||
	    (operation != FUTEX_WAIT && operation != FUTEX_WAIT_BITSET &&
	     operation != FUTEX_LOCK_PI && operation != FUTEX_LOCK_PI2 &&
	     operation != FUTEX_WAIT_REQUEUE_PI))
		return running;

	/* pthread_join waits for the kernel to clear a word that holds the thread's id. */
	const struct traced_thread *joined =
		map_get(&context->processes->threads, (uint32_t)regs[2]);

	if (joined && joined->process == context->process && !(regs[1] & FUTEX_PRIVATE_FLAG))
		return (struct cause){ CAUSE_THREAD, RANK_PARENT, "" };
	return (struct cause){ CAUSE_LOCK, regs[3] ? RANK_IDLE : RANK_INSIDE,
			       lock_name(causes, context, regs[0]) };
}

static struct cause cause_of_wait(struct causes *causes, struct event_context *context)
{
	const struct arguments *arguments = event_context_arguments(context);
	int64_t pid = arguments_number(arguments, "si_pid", arguments_number(arguments, "ret", 0));

	if (pid <= 0)
		pid = arguments_number(arguments, "pid", 0);

	const struct traced_process *child = map_get(&context->processes->by_pid, pid);
	const struct ended_child *ended =
		&causes->ended[(uint32_t)pid % ARRAY_LENGTH(causes->ended)];

	if (child || (ended->name && ended->pid == pid))
		return (struct cause){ CAUSE_CHILD, RANK_PARENT,
				       child ? child->name : ended->name };
	return (struct cause){ CAUSE_CHILD, RANK_PARENT, pid > 0 ? "(not traced)" : "" };
}

static struct cause cause_of_file_lock(struct event_context *context)
{
	const struct open_file *file = context->thread->operands[0];

	if (!file || !(event_context_is(context, "flock") ||
		       arguments_have_constant(event_context_arguments(context), "SETLKW")))
		return running;
	return (struct cause){ CAUSE_LOCK, RANK_IDLE, file->name };
}

static struct cause cause_of_operands(struct causes *causes, struct event_context *context)
{
	struct open_file **operands = context->thread->operands;

	VEC_FOR_EACH (argument, &event_context_arguments(context)->list) {
		if (!argument_is_path(argument) || argument_is(argument, "sun_path"))
			continue;
		if (!was_notable(context) || !argument->text[0])
			return (struct cause){ CAUSE_FILE, RANK_BUSY, "" };

		const char *path = event_context_path(context, argument, &causes->text);

		causes->text.size = 0;
		return (struct cause){ CAUSE_FILE, RANK_BUSY, path };
	}

	/* Between a file and a pipe or socket, the second is the one that makes it wait. */
	if (operands[1] && (!operands[0] || operands[0]->kind == FILE_PATH))
		return cause_of_file(causes, operands[1]);
	return operands[0] ? cause_of_file(causes, operands[0]) : running;
}

struct cause causes_of_call(struct causes *causes, struct event_context *context)
{
	const struct manner *manner = manner_of(context);

	switch (manner->way) {
	case BY_POLL:
		return cause_of_poll(causes, context);
	case BY_EPOLL:
		return cause_of_epoll(causes, context);
	case BY_FUTEX:
		return cause_of_futex(causes, context);
	case BY_WAIT:
		return cause_of_wait(causes, context);
	case BY_FILE_LOCK:
		return cause_of_file_lock(context);
	case BY_OPERANDS:
		return cause_of_operands(causes, context);
	default:
		return (struct cause){ manner->kind, manner->rank,
				       manner->kind == CAUSE_OTHER ? context->syscall : "" };
	}
}
