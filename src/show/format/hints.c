#include "show/format/hints.h"

#include <string.h>

#include "core/base/alloc.h"
#include "core/base/diag.h"
#include "core/event/call.h"

enum { FEW_CALLS = 16 };

static const struct succession {
	const char *old, *successors[2];
} successions[] = {
	{ "accept", { "accept4" } },
	{ "access", { "faccessat", "faccessat2" } },
	{ "chmod", { "fchmodat" } },
	{ "chown", { "fchownat" } },
	{ "clone", { "clone3" } },
	{ "creat", { "openat" } },
	{ "dup2", { "dup3" } },
	{ "epoll_create", { "epoll_create1" } },
	{ "epoll_wait", { "epoll_pwait" } },
	{ "eventfd", { "eventfd2" } },
	{ "exit", { "exit_group" } },
	{ "fork", { "clone", "clone3" } },
	{ "fstat", { "newfstatat", "statx" } },
	{ "getdents", { "getdents64" } },
	{ "getrlimit", { "prlimit64" } },
	{ "lchown", { "fchownat" } },
	{ "link", { "linkat" } },
	{ "lstat", { "newfstatat", "statx" } },
	{ "mkdir", { "mkdirat" } },
	{ "mknod", { "mknodat" } },
	{ "nanosleep", { "clock_nanosleep" } },
	{ "open", { "openat" } },
	{ "pipe", { "pipe2" } },
	{ "poll", { "ppoll" } },
	{ "readlink", { "readlinkat" } },
	{ "recv", { "recvfrom" } },
	{ "rename", { "renameat", "renameat2" } },
	{ "rmdir", { "unlinkat" } },
	{ "select", { "pselect6" } },
	{ "send", { "sendto" } },
	{ "setrlimit", { "prlimit64" } },
	{ "sigaction", { "rt_sigaction" } },
	{ "signal", { "rt_sigaction" } },
	{ "signalfd", { "signalfd4" } },
	{ "sigprocmask", { "rt_sigprocmask" } },
	{ "stat", { "newfstatat", "statx" } },
	{ "symlink", { "symlinkat" } },
	{ "unlink", { "unlinkat" } },
	{ "utime", { "utimensat" } },
	{ "utimes", { "utimensat" } },
	{ "vfork", { "clone", "clone3" } },
	{ "waitpid", { "wait4" } },
};

const char *hints_successor(const char *name)
{
	for (size_t i = 0; i < ARRAY_LENGTH(successions); i++)
		if (strcmp(name, successions[i].old) == 0)
			return successions[i].successors[0];
	return NULL;
}

struct hints {
	struct consumer consumer;
	const struct syscall_set *selected;
	struct syscall_set made;
	enum abi machine;
};

static bool set_has_name(const struct syscall_set *set, enum abi machine, const char *name)
{
	ABI_FOR_EACH_OF (abi, machine)
		if (name && syscall_number(abi, name) >= 0 &&
		    set->has[abi][syscall_number(abi, name)])
			return true;
	return false;
}

/* x86 has all of the old calls, so it tells whether one that this machine lacks was named. */
static bool is_missed(const struct hints *hints, const struct succession *succession)
{
	bool is_lacking =
		hints->machine != ABI_X86_64 && syscall_number(hints->machine, succession->old) < 0;

	return set_has_name(hints->selected, is_lacking ? ABI_X86_64 : hints->machine,
			    succession->old) &&
	       !set_has_name(hints->selected, hints->machine, succession->successors[0]) &&
	       !set_has_name(hints->selected, hints->machine, succession->successors[1]);
}

static void hints_give(const struct hints *hints)
{
	for (size_t i = 0; i < ARRAY_LENGTH(successions); i++) {
		const struct succession *succession = &successions[i];
		const char *second = succession->successors[1];

		if (is_missed(hints, succession) &&
		    !set_has_name(&hints->made, hints->machine, succession->old))
			diag_warn("there was no call of %s, for which programs may use %s%s%s; add "
				  "that to -e trace",
				  succession->old, succession->successors[0], second ? " or " : "",
				  second ? second : "");
	}
}

static void hints_take(struct consumer *self, const struct event *event)
{
	struct hints *hints = (struct hints *)self;

	if (event->type == EVENT_END) {
		hints_give(hints);
	} else if (event->type == EVENT_ENTER && !event->call->symbol) {
		const struct call *call = event->call;
		uint64_t number = call_effective_number(call);

		if (number < SYSCALL_LIMIT)
			hints->made.has[call->abi][number] = true;
	}
}

struct consumer *hints_new(const struct syscall_set *selected, enum abi machine)
{
	struct hints hints = { .consumer.take = hints_take,
			       .selected = selected,
			       .machine = machine };
	size_t selected_count = 0;
	bool any = false;

	for (size_t number = 0; number < SYSCALL_LIMIT; number++)
		selected_count += selected->has[machine][number] && syscall_name(machine, number);
	for (size_t i = 0; i < ARRAY_LENGTH(successions); i++)
		any |= is_missed(&hints, &successions[i]);
	/* Whoever left a successor out of a large set meant to. */
	return any && selected_count <= FEW_CALLS ? xmemdup(&hints, sizeof hints) : NULL;
}
