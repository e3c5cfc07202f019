/*
 * What holds for the whole trace: its options, what its layers need of the stops, and its counts.
 */
#ifndef STRATA_PTRACE_TRACER_H
#define STRATA_PTRACE_TRACER_H

#include <signal.h>

#include "capture/ptrace/options.h"
#include "capture/ptrace/task.h"
#include "capture/ptrace/wait.h"

#define FOREVER UINT64_MAX

struct tracer {
	const struct trace_options *options;
	bool watches_code;  /* Code has to be seen as it is mapped. */
	bool watches_masks; /* We may raise traps, so their signals' state has to be known. */
	bool has_agent;     /* The agent makes system calls, which the filter lets by. */
	bool alters_all;    /* The code of every process that is shown gets breakpoints. */
	bool has_filter;    /* The command loads our seccomp filter. */
	pid_t rescuer;      /* See capture/keeper/rescuer.h. 0 if there is none. */
	pid_t command_pid;  /* 0 if none was launched. */
	bool can_dispatch;  /* The agent's calls can run free without the filter. */
	bool shares_output; /* The program is likely to write where the trace goes. */
	bool exits_slowly;  /* The kernel will take seconds to close the keeper's descriptors. */
	bool is_ending;     /* The stream is over; tasks are let go. */
	uint64_t clock;     /* Ticks at each resume, to order changes to code against forks. */
	struct {
		uint64_t stops, syscalls, steps;
		uint64_t misses; /* Of data that was asked for after its thread had gone on. */
	} counts;
};

extern struct tracer tracer;

/* Whether the task has stopped for a signal that is meant to end the command. */
bool tracer_signal_ends_command(const struct task *task);

#endif
