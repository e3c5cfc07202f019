/*
 * The tracer: the process that owns ptrace. It turns the stops of its tasks into events.
 *
 * Breakpoints and the fast path change the tracee's code. They are extensions: the tracer calls
 * them at the moments below and knows nothing else of them.
 */
#ifndef STRATA_PTRACE_TRACER_H
#define STRATA_PTRACE_TRACER_H

#include <signal.h>

#include "capture/ptrace/options.h"
#include "capture/ptrace/task.h"
#include "capture/ptrace/wait.h"

/* Any member may be NULL. Extensions are called in the order that they were added. */
struct extension {
	void (*stream_started)(void);
	/* The task has had its first event. */
	void (*task_shown)(struct task *task, enum attach_cause cause);
	/* A task stopped, or died (STOP_NONE), and nothing has been said of it yet. */
	void (*task_stopped)(struct task *task);
	/* The task is the first of its space to stop, after an exec or an attach. */
	void (*space_ready)(struct task *task);
	/*
	 * The parent is stopped. The child has its own space if it was forked, and may be running.
	 */
	void (*task_born)(struct task *child, struct task *parent);
	/* Whether the call in task->syscall needs the extension gone first: see
	 * capture/keeper/yield.h. */
	bool (*call_conflicts)(struct task *task);
	/* Whether no other thread of the space may run from that call's entry to its exit. */
	bool (*call_runs_alone)(struct task *task);
	/* task->syscall holds the call, which has not been shown yet. */
	void (*syscall_entered)(struct task *task);
	void (*syscall_exited)(struct task *task, int64_t result);
	/* Returns true if the signal was the extension's doing and is not for the program. */
	bool (*signal_claimed)(struct task *task, siginfo_t *info);
	/* The program is about to see the task's registers: they must not point into our code. */
	void (*task_leaves_stub)(struct task *task);
	/* It is about to make a system call of ours. */
	void (*task_borrowed)(struct task *task);
	/* It has `awaits_step`, and no other thread of its space can run. */
	void (*task_steps)(struct task *task);
	/* The last word before the task goes on. */
	void (*task_resumes)(struct task *task);
	/* Its open calls will never be seen to end. */
	void (*calls_abandoned)(struct task *task, enum call_end end);
	/* The task is stopped. Its registers and its dispatch are to be the program's again. */
	void (*task_released)(struct task *task);
	/* Take the changes out of the space's code for a while, or write them again. */
	void (*space_lift)(struct task *task, bool is_lifted);
	/* Put the space's code back for good. Its other tasks may be running. */
	void (*space_restore)(struct task *task);
	/* No task of the space can run, and all that was mapped in it is about to be unmapped. */
	void (*space_vacate)(struct task *task);
	void (*task_freed)(struct task *task);
	void (*process_freed)(struct process *process);
	void (*space_freed)(struct space *space);
	/* Answers for a live reader, or returns false. */
	bool (*attribute_asked)(struct task *task, enum attribute attribute, struct buf *answer);
	/* Work between stops. Returns how long it can be left alone. */
	uint64_t (*poll)(void);
	/* The trace is about to end. */
	void (*finish)(void);
	void (*stream_ended)(void);
	void (*print_stats)(void);

	bool watches_code;  /* It must see code being mapped. */
	bool watches_masks; /* It may raise traps, so their signals' state must be known. */
	bool has_agent;     /* It makes system calls for the program, which the filter lets by. */
	bool alters_all;    /* It changes the code of every process that is shown. */
};

enum { EXTENSIONS_MAX = 4 };
#define FOREVER UINT64_MAX

struct tracer {
	const struct trace_options *options;
	const struct extension *extensions[EXTENSIONS_MAX];
	size_t extension_count;
	bool watches_code, watches_masks, has_agent, alters_all; /* Of any extension. */
	pid_t command_pid;                                       /* 0 if none was launched. */
	bool can_dispatch;  /* The agent's calls can run free without the filter. */
	bool shares_output; /* The program is likely to write where the trace goes. */
	bool exits_slowly;  /* The kernel will take seconds to close the keeper's descriptors. */
	bool is_ending;     /* The stream is over; tasks are let go. */
	uint64_t clock;     /* Ticks at each resume, to order changes to code against forks. */
	struct {
		uint64_t stops, syscalls, steps;
		uint64_t misses; /* Of captured data that was asked for after its thread had gone
				    on. */
	} counts;
};

extern struct tracer tracer;

#define EXTENSIONS_CALL(member, ...)                                                               \
	for (size_t i_ = 0; i_ < tracer.extension_count; i_++)                                     \
		if (tracer.extensions[i_]->member)                                                 \
	tracer.extensions[i_]->member(__VA_ARGS__)

void tracer_extend(const struct extension *extension);

/* Handles one wait status. */
void tracer_handle(const struct waited *waited);

#endif
