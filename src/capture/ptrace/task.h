/*
 * What is traced. A task is a thread; tasks share a process, which holds signal actions; processes
 * share a space, which holds memory, from vfork to exec. Each lasts as long as something uses it.
 */
#ifndef STRATA_PTRACE_TASK_H
#define STRATA_PTRACE_TASK_H

#include <sys/types.h>

#include "capture/arch/regs.h"
#include "capture/ptrace/policy.h"
#include "core/base/buf.h"
#include "core/base/map.h"
#include "core/stream/thread.h"
#include "event.h"

struct space {
	unsigned processes, tasks;
	unsigned live_tasks;  /* Those that are not exiting. */
	int memory_fd;        /* /proc/PID/mem, or -1 until it is needed. */
	uint64_t syscall_ip;  /* A system call instruction to borrow, or 0 until it is needed. */
	bool is_ready;        /* Extensions have had their space_ready. */
	bool is_altered;      /* It has, or had, code of ours: all its tasks must be traced. */
	bool is_restored;     /* That code is taken out for good. */
	bool is_stuck;        /* Some of it could not be, so its tasks are served to their end. */
	bool can_be_orphaned; /* Its code would go on rightly if the tracer died. */
	bool has_userfaults;  /* It may serve its own page faults: see capture/remote/memory.c. */
	bool has_untraced_threads; /* It may have threads that we don't watch. */
	unsigned hidden_children;  /* How many of its tasks have `hides_child`. */
	pid_t last_to_go;          /* The task that is kept until the others are let go, or 0. */
	unsigned allstop_jobs;     /* Those of capture/keeper/allstop.h that wait to be done. */
	unsigned lenders;          /* How many of its tasks have `lends_space`. */
	uint64_t lifted_ns; /* Since when strata's changes are out for a vfork child, or 0. */
	struct journal *journal;
	struct code *code;                          /* Of src/capture/probe. */
	struct unwinder *stacks, *allocation_sites; /* Of src/capture/probe. */
	struct agent *agent;                        /* Of src/capture/patch. */
};

/* The signals that a trap or fault of ours can raise. */
enum { TRAP_SIGNALS = 5 };

/* A struct sigaction as the kernel takes it. The first word is the handler. */
struct raw_action {
	uint8_t bytes[32];
};

struct process {
	pid_t pid;
	enum abi abi;
	bool is_foreign;            /* See capture/keeper/foreign.h. */
	bool is_unfollowed;         /* It is a child that the user has not asked to trace. */
	unsigned tasks, live_tasks; /* As in struct space. */
	struct space *space;
	struct raw_action trap_actions[TRAP_SIGNALS];
	bool has_unknown_actions;
	struct sandbox *sandbox; /* Seccomp filters that are not ours, or NULL. */
	bool wants_no_new_privs; /* It would have the flag even without our filter. */
	uint64_t cpu_ns;         /* As task_note_cpu_time last found it. */
	bool is_job_stopping;    /* Some of its tasks have joined a group stop. */
	struct frames *frames;   /* Of src/capture/probe. */
};

enum stop {
	STOP_NONE,
	STOP_ENTRY, /* Of a system call, by ptrace or by seccomp. */
	STOP_EXIT,
	STOP_EVENT, /* Within a system call: clone, exec, exit. */
	STOP_SIGNAL,
	STOP_INTERRUPT,
	STOP_GROUP,
};

/* The system call that a task was seen to enter. */
struct syscall {
	bool is_open;
	enum abi abi;
	enum policy policy;
	uint64_t number, args[SYSCALL_ARGUMENTS], ip, sp, entry_ns, entry_system_ns;
	struct call *call; /* NULL unless it is shown. */
	struct raw_action new_action;
	const struct injection *injection; /* What is being done to it, or NULL. */
	unsigned faults;
	bool is_awaited;   /* An extension wants its exit stop. */
	bool is_put_off;   /* It has yet to be opened: see capture/keeper/yield.h. */
	bool runs_alone;   /* The other threads are parked until its exit: see JOB_WAIT. */
	uint64_t real_ip;  /* As the kernel has it, which may be in a stub. */
	bool was_untraced; /* We took CLONE_UNTRACED out of its flags. */
};

/* A call that only tracing has woken, and that is being made again: see capture/syscall/restart.h.
 */
struct restart {
	enum {
		RESTART_NONE,
		RESTART_EARNED, /* The EINTR is the program's due. */
		RESTART_AWAITED,
		RESTART_RUNNING,
	} state;
	const struct blocking *blocking; /* NULL if the call is not listed there. */
	enum abi abi;
	uint64_t number, args[SYSCALL_ARGUMENTS], return_ip, sp;
	int64_t result;      /* What it last left the kernel with. */
	uint64_t timeout_ns; /* 0 if it has none. */
	uint64_t began_ns;   /* When that timeout began, or 0 if we don't know. */
	uint64_t entered_ns; /* When it was last made again, or 0. */
	uint64_t done;       /* The bytes that it has moved, or the messages if it counts those. */
	uint64_t part_size;  /* How much it was last made again for. */
	uint64_t part_message; /* Our msghdr for that part, or 0. */
	uint64_t control_size; /* The room for ancillary data that recvmsg had at first, or 0. */
	bool stays_open;       /* The trace does not show that it left the kernel. */
	bool is_on_socket, is_on_network;
	bool has_stray_sigpipe; /* A socket raises none for a call that has moved some bytes. */
};

/* The timed wait that a task was found in as we interrupted it, unless `sleeps` is 0. */
struct found_asleep {
	uint64_t sleeps;   /* By proc_snapshot_sleeps. */
	uint64_t since_ns; /* It wraps around if that was before the trace began. */
};

/* Of capture/remote/rewind.h, on a machine whose kernel winds calls back before the stops. */
struct rewind {
	bool is_pending; /* We have wound its call back, and it has yet to enter it again. */
	bool puts_off_signals;
	uint64_t own_mask;
	/* The call that it slept in as we interrupted it, unless `sleeps` (of glimpse.h) is 0. */
	uint64_t sleeps, ip, sp, args[SYSCALL_ARGUMENTS];
};

/* Where a task is in its sequence of random choices: see capture/keeper/chaos.h. */
struct random_state {
	uint64_t lineage, draws, births, age, visits, delayed_ns;
};

struct task {
	pid_t tid;
	struct process *process;
	struct thread thread;
	bool is_filtered;   /* It carries our seccomp filter, so it can never be let go. */
	bool is_dispatched; /* Its system calls raise SIGSYS, so they need no stop. */
	bool is_strict;     /* It believes that it is in strict seccomp mode. */
	bool is_launching;  /* It still runs strata's code, ahead of the command. */
	bool is_new;        /* It has not stopped yet. */
	bool is_born;       /* Its birth was seen, so its seccomp filters are known. */
	bool is_exiting;    /* It will not stop again. */
	bool is_carried; /* It is let go as soon as its call ends: see capture/syscall/restart.h. */
	bool is_fresh_exec;       /* Its next exit stop is that of a successful exec. */
	bool is_vforked;          /* It borrows its parent's space until it runs exec. */
	bool hides_child;         /* It was in a clone at the attach, and has not come out yet. */
	bool has_entered_handler; /* Maybe: a signal was delivered at its last stop. */
	bool awaits_entry;        /* An extension wants a stop at its next system call. */
	bool is_job_stopped;
	bool was_interrupted; /* By us, since its last stop. */

	pid_t waiting_parent; /* The thread that is held in its fork until this child is let go. */

	/* Of capture/keeper/allstop.h. */
	bool is_parked, awaits_step, dumps_core;
	uint64_t
		return_ip; /* Where its call returns to, if it is sure to stop before that; or 0. */

	/* Of capture/keeper/vfork.h. */
	bool is_in_vfork;
	bool lends_space; /* Its vfork child is not traced. */
	enum { LENDING_NONE, LENDING_WAITS, LENDING_GAVE_UP } lending_wait;

	long options; /* Of ptrace, or 0 until we have set them. */
	enum stop stop;
	int arrived_signal; /* What a signal-delivery stop is for. */
	int signal;         /* To deliver when it goes on. */
	struct regs regs;
	bool has_regs, has_changed_regs;
	uint64_t resumed_at; /* By tracer.clock. */
	uint64_t system_ns;
	uint64_t stops,
		held_ns;     /* How often it was resumed, and how long it had waited for that. */
	uint64_t stopped_ns; /* When its present stop was seen, or 0. */
	uint64_t held_since_ns,
		resumed_ns;  /* Its last stop, as src/capture/kernel knows it, and its end. */
	uint64_t yielded_ns; /* Of src/capture/kernel: when the keeper took its processor, or 0. */

	uint64_t blocked; /* Its signal mask, if tracer.watches_masks. */
	struct syscall syscall;
	struct restart restart;
	struct found_asleep found_asleep; /* Of capture/syscall/restart.h. */
	struct rewind rewind;
	uint64_t *turns; /* How often it made each call that an injection names. */
	uint64_t delay_ns, held_until_ns;
	struct random_state random_state;
	uint64_t spared_at; /* By proc_snapshot_sleeps, if it is left asleep in a freeze; else 0. */
	uint64_t interrupted_number; /* What restart_syscall would resume. */

	char last_name[17];      /* Its /proc comm at its exit stop, with the newline; or "". */
	struct chain *chain;     /* Of src/capture/probe. */
	struct ring *ring;       /* Of src/capture/patch. */
	uint64_t thread_pointer; /* Of src/capture/patch: what it put in a register, or 0. */
};

/* By tid. */
extern struct map tasks;

struct space *space_new(void);
struct process *process_new(pid_t pid, struct space *space);

/* Gives the process, whose one task has run exec, an empty space. */
void process_renew_space(struct process *process);

struct task *task_new(pid_t tid, struct process *process);
void task_note_exiting(struct task *task);

/* From here on the task no longer counts among its space's live tasks, as if it were detached. */
void task_note_carried(struct task *task);

/* Updates its process's cpu_ns, unless the process is gone. */
void task_note_cpu_time(struct task *task);
void task_free(struct task *task);

static inline struct task *task_find(pid_t tid)
{
	return map_get(&tasks, tid);
}

static inline struct space *task_space(const struct task *task)
{
	return task->process->space;
}

/* A stopped task's registers; all zero if it was killed meanwhile. Changes hold when it goes on. */
const struct regs *task_regs(struct task *task);
struct regs *task_edit_regs(struct task *task);
void task_store_regs(struct task *task);

/* The ABI of the system call that the stopped task is in or just leaving. */
enum abi task_syscall_abi(const struct task *task);

/* The ptrace options that every task has. */
long task_options(void);

/* Gives the stopped task the options that it needs now, and the `extra` ones until it goes on. */
bool task_set_options(struct task *task, long extra);

/* Whether the kernel would kill it if the tracer died. */
bool task_is_bound(const struct task *task);

/* Makes it stop soon; if it is stopped, again as soon as it goes on. */
void task_interrupt(struct task *task);

/* Lets it run to its next stop, which is a system call's only if that is needed. */
void task_resume(struct task *task);

/* Whether it is within a system call whose exit must be seen, or about to repeat one. */
bool task_is_in_call(const struct task *task);

/* Whether, without syscall user dispatch, it has to stop at every system call. */
bool task_needs_stops(const struct task *task);

#endif
