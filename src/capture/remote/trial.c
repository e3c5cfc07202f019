#include "capture/remote/trial.h"
#include "ring.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum { REMEMBERED_COUNT = 1021 };

struct trial {
	uint64_t number, args[SYSCALL_ARGUMENTS];
	enum { UNTRIED, PASSED, DENIED } verdict;
};

/* The call may well fail, or unmap the child's own code: all that counts is what a filter does. */
static bool try_in_child(uint64_t number, const uint64_t *args)
{
	pid_t child = fork();
	int status;

	if (child == 0) {
		prctl(PR_SET_DUMPABLE, 0L);

		long result =
			syscall((long)number, args[0], args[1], args[2], args[3], args[4], args[5]);

		_exit(result == -1 && (errno == EPERM || errno == EACCES || errno == ENOSYS));
	}
	if (child < 0 || waitpid(child, &status, 0) != child)
		return false;
	return WIFSIGNALED(status) ? WTERMSIG(status) == SIGSEGV : WEXITSTATUS(status) == 0;
}

static uint64_t hash_of(uint64_t number, const uint64_t *args)
{
	for (size_t i = 0; i < SYSCALL_ARGUMENTS; i++)
		number = number * 31 + args[i];
	return number;
}

/* No filter can depend on where the kernel happens to put a library or a stack. */
static bool is_random_address(uint64_t argument)
{
	return argument > UINT32_MAX && argument < INT64_MAX &&
	       argument - AGENT_CODE > 2 * (AGENT_RINGS - AGENT_CODE);
}

bool trial_passes(uint64_t number, const uint64_t args[SYSCALL_ARGUMENTS])
{
	static struct trial remembered[REMEMBERED_COUNT];
	uint64_t key[SYSCALL_ARGUMENTS];

	for (size_t i = 0; i < SYSCALL_ARGUMENTS; i++)
		key[i] = is_random_address(args[i]) ? INT64_MAX : args[i];

	struct trial *trial = &remembered[hash_of(number, key) % REMEMBERED_COUNT];

	if (trial->verdict == UNTRIED || trial->number != number ||
	    memcmp(trial->args, key, sizeof key) != 0) {
		trial->number = number;
		memcpy(trial->args, key, sizeof key);
		trial->verdict = try_in_child(number, args) ? PASSED : DENIED;
	}
	return trial->verdict == PASSED;
}
