/*
 * A traced thread stops for each signal that it takes. So if a process is killed by a signal that
 * none of its traced threads has just taken, another thread took it.
 */
#include "show/format/crashes.h"

#include <signal.h>
#include <sys/wait.h>

#include "core/base/alloc.h"
#include "core/base/diag.h"
#include "show/decode/decode.h"

struct taken {
	int32_t pid, tid;
	int signal;
};

struct crashes {
	struct consumer consumer;
	VEC(struct taken) taken; /* The last signal of each thread that has made no call since. */
};

/* SIGSYS is left out, since seccomp kills with it and no stop. */
static bool is_crash(int signal)
{
	return signal == SIGSEGV || signal == SIGBUS || signal == SIGILL || signal == SIGFPE ||
	       signal == SIGABRT || signal == SIGTRAP;
}

static void forget_thread(struct crashes *crashes, int32_t tid)
{
	size_t kept = 0;

	VEC_FOR_EACH (taken, &crashes->taken)
		if (taken->tid != tid)
			crashes->taken.items[kept++] = *taken;
	crashes->taken.count = kept;
}

static void note_signal(struct crashes *crashes, const struct event *event, int signal)
{
	forget_thread(crashes, event->tid);
	VEC_PUSH(&crashes->taken, (struct taken){ event->pid, event->tid, signal });
}

static void explain_death(struct crashes *crashes, const struct event *event)
{
	int signal = WTERMSIG(event->wait_status);

	VEC_FOR_EACH (taken, &crashes->taken)
		if (taken->pid == event->pid && taken->signal == signal)
			return;
	diag_warn("process %d got its %s in a thread that is not traced; add -f to see where",
		  event->pid, signal_name(signal));
	/* Its other traced threads die too, and need no message of their own. */
	note_signal(crashes, event, signal);
}

static void crashes_take(struct consumer *self, const struct event *event)
{
	struct crashes *crashes = (struct crashes *)self;

	if (event->type == EVENT_ENTER && !event->call->symbol)
		forget_thread(crashes, event->tid);
	else if (event->type == EVENT_SIGNAL && is_crash(event->signal))
		note_signal(crashes, event, event->signal);
	else if (event->type == EVENT_EXITED && WIFSIGNALED(event->wait_status) &&
		 is_crash(WTERMSIG(event->wait_status)))
		explain_death(crashes, event);
}

struct consumer *crashes_new(void)
{
	struct crashes crashes = { .consumer.take = crashes_take };

	return xmemdup(&crashes, sizeof crashes);
}
