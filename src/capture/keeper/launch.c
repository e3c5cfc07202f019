#include "capture/keeper/launch.h"

#include <errno.h>
#include <grp.h>
#include <pwd.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "capture/ptrace/tracer.h"
#include "capture/syscall/filter.h"
#include "core/base/diag.h"
#include "core/base/privilege.h"

struct identity {
	uid_t uid;
	gid_t gid;
	const char *name; /* Whose other groups to take, or NULL for none. */
};

/* Returns 0 or the errno that exec would give. */
static int program_check(const char *path)
{
	struct stat file;

	if (stat(path, &file) != 0)
		return errno;
	if (S_ISDIR(file.st_mode))
		return EISDIR;
	return S_ISREG(file.st_mode) && (file.st_mode & 0111) ? 0 : EACCES;
}

char *launch_search(const char *name)
{
	const char *folders = getenv("PATH");

	for (folders = folders ? folders : "/bin:/usr/bin";; folders++) {
		int length = (int)strcspn(folders, ":");
		char *path = xasprintf("%.*s%s%s", length, folders, length ? "/" : "./", name);

		if (program_check(path) == 0)
			return path;
		free(path);
		folders += length;
		if (!*folders)
			break;
	}
	if (program_check(name) == 0)
		diag_fail("Cannot find executable '%s'; it is not in PATH, so to run the one here, "
			  "write ./%s",
			  name, name);
	diag_fail("Cannot find executable '%s'; it is not in PATH, so check its spelling, or give "
		  "its path",
		  name);
}

static const char *exec_remedy(int error)
{
	switch (error) {
	case EACCES:
		return "name a file, and make it executable with chmod +x";
	case ENOEXEC:
		return "give a script a #! line, or run it through its interpreter";
	default:
		return "check the path";
	}
}

static char *program_find(const char *name)
{
	if (!strchr(name, '/'))
		return launch_search(name);
	/* Whatever else is wrong with the file shows in the trace, as a failed exec. */
	if (stat(name, &(struct stat){ 0 }) != 0)
		diag_fail("Cannot stat '%s': %s; check the path", name, strerror(errno));
	return xstrdup(name);
}

static struct identity identity_find(const char *user)
{
	char *colon, *end;
	unsigned long uid = strtoul(user, &colon, 10);

	if (geteuid() != 0)
		diag_fail("You must be root to use the -u/--username option; run strata with sudo");
	if (colon > user && *colon == ':') {
		unsigned long gid = strtoul(colon + 1, &end, 10);

		if (end > colon + 1 && !*end && uid < UINT32_MAX && gid < UINT32_MAX)
			return (struct identity){ uid, gid, NULL };
	}

	if (strchr(user, ':'))
		diag_fail("Invalid UID:GID pair '%s'; give two numbers, or a user's name", user);

	const struct passwd *entry = getpwnam(user);

	if (!entry)
		diag_fail("Cannot find user '%s'; give a user's name, or UID:GID in numbers", user);
	return (struct identity){ entry->pw_uid, entry->pw_gid, user };
}

static _Noreturn void child_fail(const char *what, const char *name, const char *remedy)
{
	diag_warn("can't %s '%s': %s; %s", what, name, strerror(errno), remedy);
	_exit(1);
}

static void become(const struct identity *identity, const struct sock_fprog *filter)
{
	bool has_groups = identity->name ? initgroups(identity->name, identity->gid) == 0
					 : setgroups(0, NULL) == 0;

	/* While still root, so that the filter does not cost the command its setuid bits. */
	if (filter->len)
		filter_load(filter);
	if (!has_groups || setgid(identity->gid) != 0 || setuid(identity->uid) != 0)
		child_fail("become user", tracer.options->user,
			   has_groups ? PRIVILEGE_REMEDY(CAP_SETUID)
				      : PRIVILEGE_REMEDY(CAP_SETGID));
}

static _Noreturn void child_exec(const char *path)
{
	VEC_FOR_EACH (setting, &tracer.options->environment) {
		if (strchr(*setting, '='))
			putenv(*setting);
		else
			unsetenv(*setting);
	}
	if (tracer.options->argv0)
		tracer.options->command[0] = xstrdup(tracer.options->argv0);
	execv(path, tracer.options->command);
	diag_warn("exec: %s; to run '%s', %s", strerror(errno), path,
		  errno == ENOENT ? "install the interpreter or loader that it names"
				  : exec_remedy(errno));
	_exit(1);
}

static void child_await_tracer(int gate)
{
	char go;

	/* The tracer is no ancestor of ours, so Yama would not allow it by itself. */
	prctl(PR_SET_PTRACER, tracer.options->daemonize ? (long)PR_SET_PTRACER_ANY : getppid(), 0L,
	      0L, 0L);
	if (write(gate, "", 1) != 1 || read(gate, &go, 1) != 1)
		_exit(1);
	prctl(PR_SET_PTRACER, 0L, 0L, 0L, 0L);
}

/* Returns 0 in the process that is to run the command, and its id in the other. */
static pid_t split(void)
{
	pid_t original = getpid(), child = fork();

	if (!tracer.options->daemonize || child < 0)
		return child;
	if (child > 0)
		return waitpid(child, NULL, 0) < 0 ? -1 : 0;
	/* A grandchild is no child that the command could find itself waiting for. */
	if (fork() != 0)
		_exit(0);
	return original;
}

pid_t launch_command(const struct inheritance *inheritance, int *gate)
{
	const struct trace_options *options = tracer.options;
	char *path = program_find(options->command[0]), ready;
	struct identity identity = { 0 };
	struct sock_fprog filter = { 0 };
	int ends[2];

	if (options->user)
		identity = identity_find(options->user);
	if (!filter_refusal() && !filter_build(&filter))
		filter.len = 0;
	tracer.has_filter = filter.len > 0;

	pid_t pid = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) == 0 ? split() : -1;

	if (pid < 0)
		diag_fail("can't start a process: %s; check the limits (ulimit -a)",
			  strerror(errno));
	if (pid == 0) {
		close(ends[0]);
		child_await_tracer(ends[1]);
		if (options->user)
			become(&identity, &filter);
		else if (filter.len)
			filter_load(&filter);
		sigaction(SIGCHLD, &inheritance->on_child, NULL);
		sigprocmask(SIG_SETMASK, &inheritance->mask, NULL);
		child_exec(path);
	}
	close(ends[1]);
	free(filter.filter);
	free(path);
	if (read(ends[0], &ready, 1) != 1)
		diag_fail("the command's process was killed before it started");
	*gate = ends[0];
	return pid;
}
