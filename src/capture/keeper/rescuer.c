#include "capture/keeper/rescuer.h"

#include <sched.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "capture/probe/site.h"
#include "capture/ptrace/tracer.h"
#include "capture/remote/memory.h"
#include "core/base/compat.h"

enum { STACK_SIZE = 256 << 10, ORPHANED_SIGNAL = SIGHUP };

static pid_t keeper;

static bool code_holds(struct task *task, uint64_t address, const void *bytes)
{
	uint8_t present[TRAP_SIZE];

	return memory_peek_now(task, address, present, TRAP_SIZE) &&
	       memcmp(present, bytes, TRAP_SIZE) == 0;
}

/*
 * A jump can't be taken out in one write, so it is left to the agent, with all the bytes that it
 * has. One that a batch was to take out is still there.
 */
static bool is_in_jump(struct task *task, uint64_t address)
{
	for (size_t back = 0; back < JUMP_SIZE; back += TRAP_SIZE) {
		const struct site *site = site_find(code_of(task), address - back);

		if (site && (site->has_jump ||
			     (site->has_had_jump && code_holds(task, site->address, site->jump))))
			return true;
	}
	return false;
}

static void traps_take_out(struct task *task)
{
	MAP_FOR_EACH (entry, &code_of(task)->sites) {
		const struct site *site = entry->value;

		if (site->changed_size && !is_in_jump(task, site->address) &&
		    code_holds(task, site->address, TRAP_BYTES))
			memory_poke_now(task, site->address, site->original, TRAP_SIZE);
	}
}

__attribute__((noinline)) static void rescue(void)
{
	MAP_FOR_EACH (entry, &tasks) {
		struct task *task = entry->value;

		if (task->patch.selector)
			memory_poke_now(task, task->patch.selector,
					&(uint8_t){ SYSCALL_DISPATCH_FILTER_ALLOW }, 1);
	}
	MAP_FOR_EACH (entry, &tasks) {
		struct task *task = entry->value;
		struct space *space = task_space(task);

		if (space->code && space->is_altered && task->life != TASK_EXITING) {
			traps_take_out(task);
			space->is_altered = false;
		}
	}
}

/*
 * It shares its thread-local storage with the keeper, so while that lives it makes only calls that
 * succeed. Its name is one that `pkill strata` does not match.
 */
__attribute__((no_sanitize("address"))) static int await_keepers_death(void *unused)
{
	uint64_t awaited = UINT64_C(1) << (ORPHANED_SIGNAL - 1), all = UINT64_MAX;

	(void)unused;
	syscall(SYS_rt_sigprocmask, SIG_SETMASK, &all, NULL,
		sizeof all); /* No handler is for it. */
	syscall(SYS_prctl, PR_SET_NAME, "trace-rescuer");
	syscall(SYS_prctl, PR_SET_PDEATHSIG, (long)ORPHANED_SIGNAL);
	/* The signal comes as the keeper's first thread exits, and again as its last one does. */
	while (syscall(SYS_getppid) == keeper)
		syscall(SYS_rt_sigtimedwait, &awaited, NULL, NULL, sizeof awaited);
	rescue();
	return 0;
}

void rescuer_start(void)
{
	static _Alignas(16) char stack[STACK_SIZE];

	keeper = getpid();

	pid_t pid = clone(await_keepers_death, stack + sizeof stack,
			  CLONE_VM | CLONE_FILES | CLONE_FS | SIGCHLD, NULL);

	tracer.rescuer = MAX(pid, 0);
}

void rescuer_stop(void)
{
	if (tracer.rescuer && kill(tracer.rescuer, SIGKILL) == 0)
		waitpid(tracer.rescuer, NULL, 0);
	tracer.rescuer = 0;
}
