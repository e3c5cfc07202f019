/*
 * A knock asks the tracer for a stop in a way that does nothing if there is no tracer. The thread
 * sends itself a signal that is ignored, which the kernel reports to a tracer all the same. A trap
 * or a SIGSYS would kill the program if the keeper died before it had taken that signal away.
 *
 * At that stop the tracer takes the thread out of the agent, so a knock returns only if it was not
 * heard. A thread that blocks or handles both signals can't knock, and traps after all.
 */
#include "capture/agent/agent.h"

enum { SIGNAL_URG = 23, SIGNAL_WINCH = 28, HANDLER_IGNORE = 1 };
enum { ACTION_WORDS = 4, SIGINFO_WORDS = 16 };

static bool is_ignored(const struct thread_state *thread, int signal)
{
	uint64_t action[ACTION_WORDS] = { UINT64_MAX };

	return !(thread->settings.blocked >> (signal - 1) & 1) &&
	       own_syscall4(__NR_rt_sigaction, signal, NULL, (uintptr_t)action, sizeof(uint64_t)) ==
		       0 &&
	       action[0] <= HANDLER_IGNORE;
}

static void send_to_self(int signal)
{
	volatile uint64_t info[SIGINFO_WORDS];

	for (size_t i = 0; i < SIGINFO_WORDS; i++)
		info[i] = 0;
	info[0] = (uint64_t)KNOCK_ERRNO << 32 | signal; /* si_errno and si_signo. */
	own_syscall4(__NR_rt_tgsigqueueinfo, own_syscall(__NR_getpid, 0, NULL, 0),
		     pointer_to(own_syscall(__NR_gettid, 0, NULL, 0)), signal, (uintptr_t)info);
}

void knock(const struct thread_state *thread)
{
	if (!(thread->settings.mode & MODE_KNOCKS))
		return;
	if (is_ignored(thread, SIGNAL_URG))
		send_to_self(SIGNAL_URG);
	else if (is_ignored(thread, SIGNAL_WINCH))
		send_to_self(SIGNAL_WINCH);
}
