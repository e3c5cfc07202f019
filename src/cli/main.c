/* Reads the options, joins a producer to the stages, and ends as the command did. */
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "capture/keeper/front.h"
#include "cli/completion.h"
#include "cli/list.h"
#include "cli/live.h"
#include "cli/loading.h"
#include "cli/reader.h"
#include "core/base/diag.h"
#include "core/base/guard.h"
#include "core/base/writer.h"
#include "core/desc/descriptions.h"

static struct settings settings;

/* Whether a write or a guarded part has failed. It is in memory that the keeper shares. */
static bool *has_failed;

static void on_failure(void)
{
	*has_failed = true;
	if (settings.load_path)
		loading_request_end();
	else
		trace_request_end();
}

static void do_nothing(int signal)
{
	(void)signal;
}

/* Makes a failed write return its error. Unlike SIG_IGN, a handler does not pass to the command. */
static void survive(int signal)
{
	struct sigaction action;

	if (sigaction(signal, NULL, &action) == 0 && action.sa_handler == SIG_DFL)
		sigaction(signal,
			  &(struct sigaction){ .sa_handler = do_nothing, .sa_flags = SA_RESTART },
			  NULL);
}

/* A core of strata's own would only overwrite the command's. */
static int die_by(int signal)
{
	sigset_t just_it;

	prctl(PR_SET_DUMPABLE, 0);
	sigaction(signal, &(struct sigaction){ .sa_handler = SIG_DFL }, NULL);
	sigemptyset(&just_it);
	sigaddset(&just_it, signal);
	sigprocmask(SIG_UNBLOCK, &just_it, NULL);
	kill(getpid(), signal);
	return 128 + signal; /* The first process of a container is spared. */
}

int main(int argc, char **argv)
{
	diag_set_name(argc ? argv[0] : "");
	settings_parse(&settings, argc, argv);
	if (settings.completes)
		return completion_print(settings.trace.command, settings.cursor_word);
	if (settings.lists)
		return list_run(&settings);
	if (!settings.load_path)
		descriptions_load_users(settings.prototypes.items, settings.prototypes.count);
	has_failed = mmap(NULL, sizeof *has_failed, PROT_READ | PROT_WRITE,
			  MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	if (has_failed == MAP_FAILED)
		diag_fail("out of memory; free some and try again");
	writer_on_failure(on_failure);
	guard_on_failure(on_failure);
	survive(SIGXFSZ);
	if (!settings.load_path)
		survive(SIGPIPE);

	int status =
		settings.load_path ? W_EXITCODE(!loading_run(&settings), 0) : live_run(&settings);

	reader_await(front_is_in_a_hurry());
	if (WIFSIGNALED(status))
		return die_by(WTERMSIG(status));
	return WEXITSTATUS(status) ? WEXITSTATUS(status) : *has_failed;
}
