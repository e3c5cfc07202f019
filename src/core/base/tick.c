#include "core/base/tick.h"

#include <setjmp.h>
#include <signal.h>
#include <stddef.h>
#include <sys/time.h>

enum { TICK_US = 100 * 1000 };

static bool is_started;
static sigjmp_buf way_out;
static volatile sig_atomic_t has_way_out;

static void on_tick(int signal)
{
	(void)signal;
	if (has_way_out)
		siglongjmp(way_out, 1);
}

void tick_start(void)
{
	struct timeval period = { .tv_usec = TICK_US };

	sigaction(SIGALRM, &(struct sigaction){ .sa_handler = on_tick }, NULL);
	setitimer(ITIMER_REAL, &(struct itimerval){ period, period }, NULL);
	is_started = true;
}

static void change_mask(int how)
{
	sigset_t alarm;

	sigemptyset(&alarm);
	sigaddset(&alarm, SIGALRM);
	if (is_started)
		sigprocmask(how, &alarm, NULL);
}

void tick_allow(void)
{
	change_mask(SIG_UNBLOCK);
}

void tick_forbid(void)
{
	change_mask(SIG_BLOCK);
}

bool tick_limit(void (*call)(void *context), void *context)
{
	/* The handler runs with its signal blocked, and the jump leaves it so. */
	if (sigsetjmp(way_out, 0)) {
		has_way_out = false;
		return false;
	}
	tick_allow();
	has_way_out = true;
	call(context);
	has_way_out = false;
	tick_forbid();
	return true;
}
