/* The state machine of stops: what a wait status means, what may follow, and how a task goes on. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include <sys/wait.h>
#include <unistd.h>

#include "capture/keeper/resume.h"
#include "capture/keeper/stop.h"
#include "capture/ptrace/invariant.h"
#include "capture/ptrace/request.h"
#include "capture/ptrace/tracer.h"
#include "capture/remote/journal.h"
#include "core/base/compat.h"

#define EVENT_STATUS(event, signal) ((event) << 16 | W_STOPCODE(signal))

static struct trace_options options;
static struct journal journal;
static struct space space;
static struct process process;
static struct task task;

/* A shown task at an exit stop, in a space that has nothing of ours. */
static int set_up(void **state)
{
	(void)state;
	options = (struct trace_options){ 0 };
	tracer = (struct tracer){ .options = &options };
	space = (struct space){ .journal = &journal };
	process = (struct process){ .space = &space };
	task = (struct task){ .process = &process, .life = TASK_LIVE, .stop = STOP_EXIT };
	task.thread.is_shown = true;
	return 0;
}

static void each_status_has_its_kind(void **state)
{
	static const struct {
		int status;
		enum stop_kind kind;
		int signal, event;
	} rows[] = {
		{ W_EXITCODE(3, 0), STOP_DEAD, 0, 0 },
		{ W_EXITCODE(0, SIGKILL), STOP_DEAD, 0, 0 },
		{ W_STOPCODE(SIGTRAP | 0x80), STOP_ENTRY, 0, 0 },
		{ EVENT_STATUS(PTRACE_EVENT_SECCOMP, SIGTRAP), STOP_ENTRY, 0,
		  PTRACE_EVENT_SECCOMP },
		{ W_STOPCODE(SIGTRAP), STOP_SIGNAL, SIGTRAP, 0 },
		{ W_STOPCODE(SIGSTOP), STOP_SIGNAL, SIGSTOP, 0 },
		{ EVENT_STATUS(PTRACE_EVENT_STOP, SIGTSTP), STOP_GROUP, SIGTSTP,
		  PTRACE_EVENT_STOP },
		{ EVENT_STATUS(PTRACE_EVENT_STOP, SIGTRAP), STOP_INTERRUPT, 0, PTRACE_EVENT_STOP },
		{ EVENT_STATUS(PTRACE_EVENT_VFORK, SIGTRAP), STOP_EVENT, 0, PTRACE_EVENT_VFORK },
		{ EVENT_STATUS(PTRACE_EVENT_EXEC, SIGTRAP), STOP_EVENT, 0, PTRACE_EVENT_EXEC },
		{ EVENT_STATUS(PTRACE_EVENT_EXIT, SIGTRAP), STOP_EVENT, 0, PTRACE_EVENT_EXIT },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_LENGTH(rows); i++) {
		struct stop stop = stop_of_status(rows[i].status);

		assert_int_equal(stop.kind, rows[i].kind);
		assert_int_equal(stop.signal, rows[i].signal);
		assert_int_equal(stop.event, rows[i].event);
	}
}

static bool may_follow(enum stop_kind before, int status)
{
	struct stop stop = stop_of_status(status);

	return stop_may_follow(before, &stop);
}

static void only_a_kill_ends_a_stop_that_is_held(void **state)
{
	(void)state;
	for (enum stop_kind held = STOP_ENTRY; held <= STOP_GROUP; held++) {
		assert_true(may_follow(held, W_EXITCODE(0, SIGKILL)));
		assert_true(may_follow(held, EVENT_STATUS(PTRACE_EVENT_EXIT, SIGTRAP)));
		assert_false(may_follow(held, W_STOPCODE(SIGINT)));
		assert_false(may_follow(held, W_STOPCODE(SYSCALL_STOP_SIGNAL)));
		assert_false(may_follow(held, EVENT_STATUS(PTRACE_EVENT_FORK, SIGTRAP)));
	}
	assert_true(may_follow(STOP_NOT_YET, EVENT_STATUS(PTRACE_EVENT_STOP, SIGTRAP)));
	assert_true(may_follow(STOP_RUNNING, W_STOPCODE(SIGINT)));
	assert_true(may_follow(STOP_GONE, EVENT_STATUS(PTRACE_EVENT_EXIT, SIGTRAP)));
	assert_false(may_follow(STOP_DEAD, W_EXITCODE(0, 0)));
}

static void life_goes_back_only_after_an_exec(void **state)
{
	(void)state;
	assert_true(task_life_may_follow(TASK_NEW, TASK_AFTER_EXEC));
	assert_true(task_life_may_follow(TASK_AFTER_EXEC, TASK_LIVE));
	assert_true(task_life_may_follow(TASK_AFTER_EXEC, TASK_EXITING));
	assert_false(task_life_may_follow(TASK_LIVE, TASK_NEW));
	for (enum task_life life = TASK_NEW; life <= TASK_EXITING; life++)
		assert_false(task_life_may_follow(TASK_EXITING, life));
}

static void a_task_stops_at_calls_unless_something_else_catches_them(void **state)
{
	(void)state;
	assert_int_equal(resume_request(&task), PTRACE_SYSCALL);
	task.patch.is_dispatched = true;
	assert_int_equal(resume_request(&task), PTRACE_CONT);
	task.patch.is_dispatched = false;
	task.seccomp.is_filtered = true;
	assert_int_equal(resume_request(&task), PTRACE_CONT);
	task.seccomp.is_filtered = task.thread.is_shown = false;
	assert_int_equal(resume_request(&task), PTRACE_CONT);
	space.is_altered = true;
	assert_int_equal(resume_request(&task), PTRACE_SYSCALL);
}

static void a_filtered_task_stops_for_what_is_under_way(void **state)
{
	(void)state;
	task.seccomp.is_filtered = task.syscall.is_open = true;
	assert_int_equal(resume_request(&task), PTRACE_SYSCALL);
	task.syscall.is_open = false;
	task.restart.state = RESTART_AWAITED;
	assert_int_equal(resume_request(&task), PTRACE_SYSCALL);
	task.restart.state = RESTART_NONE;
	task.life = TASK_AFTER_EXEC;
	assert_int_equal(resume_request(&task), PTRACE_SYSCALL);
	task.life = TASK_LIVE;
	space.allstop_jobs = 1;
	assert_int_equal(resume_request(&task), PTRACE_SYSCALL);
}

static void a_group_stop_is_kept(void **state)
{
	(void)state;
	task.stop = STOP_GROUP;
	assert_int_equal(resume_request(&task), PTRACE_LISTEN);
}

/* This process is not its own tracee, so the kernel answers ESRCH. */
static void a_task_whose_registers_are_out_of_reach_is_gone(void **state)
{
	(void)state;
	task.tid = getpid();
	regs_set_ip(task_edit_regs(&task), 1);
	assert_int_equal(task.stop, STOP_GONE);
	assert_false(task.cache.is_dirty);
	assert_false(invariant_is_broken());
	task.stop = STOP_RUNNING;
	assert_false(request_make(&task, PTRACE_CONT, 0, 0));
	assert_int_equal(task.stop, STOP_RUNNING);
}

static void a_broken_invariant_is_fatal_only_under_the_sanitizers(void **state)
{
	int status;
	pid_t child = fork();

	(void)state;
	if (child == 0) {
		close(STDERR_FILENO);
		signal(SIGABRT, SIG_DFL);
		task_set_life(&task, TASK_NEW);
		_exit(invariant_is_broken());
	}
	assert_int_equal(waitpid(child, &status, 0), child);
#ifdef __SANITIZE_ADDRESS__
	assert_true(WIFSIGNALED(status) && WTERMSIG(status) == SIGABRT);
#else
	assert_int_equal(status, W_EXITCODE(1, 0));
#endif
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup(each_status_has_its_kind, set_up),
		cmocka_unit_test_setup(only_a_kill_ends_a_stop_that_is_held, set_up),
		cmocka_unit_test_setup(life_goes_back_only_after_an_exec, set_up),
		cmocka_unit_test_setup(a_task_stops_at_calls_unless_something_else_catches_them,
				       set_up),
		cmocka_unit_test_setup(a_filtered_task_stops_for_what_is_under_way, set_up),
		cmocka_unit_test_setup(a_group_stop_is_kept, set_up),
		cmocka_unit_test_setup(a_task_whose_registers_are_out_of_reach_is_gone, set_up),
		cmocka_unit_test_setup(a_broken_invariant_is_fatal_only_under_the_sanitizers,
				       set_up),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
