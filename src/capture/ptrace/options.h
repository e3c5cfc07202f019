/* What to trace, and how. */
#ifndef STRATA_PTRACE_OPTIONS_H
#define STRATA_PTRACE_OPTIONS_H

#include <stdbool.h>
#include <sys/types.h>

#include "capture/symbols/unwind.h"
#include "core/base/alloc.h"
#include "core/desc/syscalls.h"
#include "event.h"

/* Bytes to write where an argument points. */
struct poke {
	enum phase phase;
	unsigned argument;
	size_t size;
	uint8_t *bytes;
};

/* One -e inject. */
struct injection {
	struct syscall_set calls;
	uint64_t first, last, step; /* Which turns of each call, counting from 1. */
	bool sets_result;
	bool is_success; /* The result is a retval, even if it looks like an error. */
	int64_t result;
	const char *stand_in; /* The call to make in its place, or NULL for none. */
	int signal;
	bool has_delay[2];     /* By phase. */
	uint64_t delays_ns[2]; /* By phase. */
	VEC(struct poke) pokes;
};

/*
 * -I: whether a fatal signal to strata ends the trace. By default, unless outlast_signals is set.
 */
enum interruptible { INTERRUPT_DEFAULT, INTERRUPT_ALWAYS, INTERRUPT_NEVER, INTERRUPT_NEVER_STOP };

struct trace_options {
	const struct shortcut *shortcut; /* NULL if every call has to come as events. */
	char **command;                  /* NULL-terminated, or NULL. */
	VEC(char *) environment;         /* -E: NAME=VALUE to set, NAME to remove. */
	const char *user;                /* -u: a name or UID:GID, or NULL. */
	VEC(pid_t) pids;                 /* -p */
	const char *argv0;               /* --argv0, or NULL. */
	struct syscall_set syscalls;
	VEC(struct injection) injections;
	/* Whether a call that is entered may get faults, by -P, -e trace-fds and --where. */
	bool (*admits)(const struct event *entry);
	/* What SIGUSR1 to strata does, or NULL if it is passed on to the command. */
	void (*dump)(uint64_t time_ns);
	/* Runs as time passes, with or without events, and returns when it is next due. Or NULL. */
	uint64_t (*tick)(uint64_t time_ns);
	uint64_t duration_ns; /* --duration, or 0. */
	enum interruptible interruptible;
	enum { FILTER_BY_DEFAULT, FILTER_ASKED_FOR, FILTER_REFUSED } filter; /* --seccomp-bpf */
	bool daemonize;                                                      /* -D */
	bool kill_on_exit;                                                   /* --kill-on-exit */
	bool detach_on_exec;                                                 /* -b execve */
	bool ends_early;       /* The trace is meant to end before the program does. */
	bool fd_details;       /* ATTRIBUTE_FD_DETAIL will be asked for. */
	bool allocation_sites; /* ATTRIBUTE_ALLOCATION_SITE will be asked for. */
	bool follow;           /* -f */
	bool is_system_wide;   /* The kernel's layers take all processes. */
	bool use_fast;         /* Not --no-fast. */
	bool runs_free;       /* Only the kernel's layers are traced: no system call has to stop. */
	bool stats;           /* --stats */
	bool debug;           /* -d */
	bool system_times;    /* Fill in call->system_ns, for -c. */
	bool outlast_signals; /* Ctrl-C is for the command alone, as with strace -o FILE COMMAND. */
	bool chaos;           /* --chaos */
	uint64_t chaos_seed;
	struct {
		bool at_end;        /* All threads stand still for their last events. */
		bool is_alone;      /* Nothing else is wanted of the trace. */
		bool at_once;       /* The trace ends as soon as it has begun. */
		bool with_children; /* Of the processes of -p, those that exist already too. */
	} freeze;
	/* What ATTRIBUTE_STACK holds: 0 for nothing, 1 for symbols (-k), 2 for lines too (-kk). */
	unsigned stacks;
	enum unwind_back_end unwinder;
	const char *agent_refusal; /* Why the agent is off, or NULL if it is on. */
	/*
	 * Where lines of the trace go as they happen, or -1. If the program writes there too, the
	 * consumer is flushed before the program goes on.
	 */
	int output_fd;
};

/* Ends the trace soon, with the tracees unharmed. A consumer may call this. */
void trace_request_end(void);

/*
 * Also leaves the thread's process stopped at the event in hand, which takes `ends_early`. `name`
 * is the call's, for the user, and must last.
 */
void trace_request_halt(pid_t tid, const char *name, bool is_entry);

#endif
