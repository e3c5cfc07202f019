#include "capture/keeper/refusal.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "capture/ptrace/status.h"
#include "capture/ptrace/tracer.h"
#include "core/base/diag.h"
#include "core/base/linux.h"
#include "core/base/privilege.h"
#include "core/base/proc.h"

enum { YAMA_DESCENDANTS = 1, YAMA_ADMIN = 2, YAMA_NOBODY = 3 };

static int yama_scope(void)
{
	FILE *file = fopen("/proc/sys/kernel/yama/ptrace_scope", "re");

	if (!file)
		return 0;

	int digit = fgetc(file);

	fclose(file);
	return digit - '0';
}

bool thread_is_kernel_worker(pid_t tid)
{
	enum { STAT_FLAGS = 9, IO_WORKER = 0x10, USER_WORKER = 0x4000 };

	return proc_stat_field(tid, STAT_FLAGS) &
	       (IO_WORKER | (linux_is_at_least(6, 4) ? USER_WORKER : 0));
}

/* The kernel says EPERM for every reason. The caller frees the text. */
static char *refusal(pid_t tid, int error)
{
	struct status status;
	int yama = yama_scope();
	bool is_root = geteuid() == 0;

	if (!status_read(&status, tid) || error == ESRCH)
		return xstrdup("there is no such process; check the id with ps");
	if (error == EDEADLK)
		return xstrdup("its process is running exec; attach again once that is done");
	if (status.tracer &&
	    strcmp(proc_text((pid_t)status.tracer, "comm"), "strata-keeper\n") == 0)
		return xasprintf(
			"process %d already traces it; that is another strata, or stays from "
			"one until a blocked call ends, so end that trace or try again later",
			(int)status.tracer);
	if (status.tracer)
		return xasprintf("process %d already traces it; end that tracer or debugger first",
				 (int)status.tracer);
	if (status.is_zombie)
		return xstrdup("it has exited; name a process or thread that is alive");
	if (status.is_kernel_thread || thread_is_kernel_worker(tid))
		return xstrdup("it is a kernel thread; name a process that runs a program");
	if (!is_root && status.uid != getuid())
		return xasprintf("it belongs to another user (uid %d); run strata as that user or "
				 "as root",
				 (int)status.uid);
	if (status.uid != getuid() && !privilege_is_held(CAP_SYS_PTRACE))
		return xasprintf("it belongs to another user (uid %d); %s", (int)status.uid,
				 PRIVILEGE_REMEDY(CAP_SYS_PTRACE));
	if (yama == YAMA_NOBODY)
		return xstrdup("Yama forbids ptrace (kernel.yama.ptrace_scope is 3); boot with a "
			       "lower value");
	if (!privilege_is_held(CAP_SYS_PTRACE) &&
	    yama >= (tid == tracer.command_pid ? YAMA_ADMIN : YAMA_DESCENDANTS))
		return xasprintf("Yama forbids it (kernel.yama.ptrace_scope is %d); %s, or set "
				 "that to 0 with sysctl",
				 yama, PRIVILEGE_REMEDY(CAP_SYS_PTRACE));
	if (is_root || prctl(PR_GET_SECCOMP) != 0)
		return xstrdup("ptrace is forbidden here, as in a container; give the container "
			       "the capability (--cap-add=SYS_PTRACE) and a seccomp profile that "
			       "allows it");
	return xstrdup("it is not dumpable (setuid, or by its own choice); run strata as root");
}

void refusal_explain(const char *action, pid_t tid, int error)
{
	char *why = refusal(tid, error);

	diag_warn("attach: ptrace(PTRACE_SEIZE, %d): %s; can't %s process %d: %s", tid,
		  strerror(error), action, tid, why);
	free(why);
}
