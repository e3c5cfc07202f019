/*
 * The objects that are traced. A task is a thread. Tasks share a process, which holds the signal
 * actions. Processes share a space, which holds the memory, from a vfork to its exec.
 *
 * A process lists its tasks and a space lists its processes. capture/keeper/lifetime.h makes and
 * frees all three. A folder keeps what it knows of a task in a member of its own.
 */
#ifndef STRATA_PTRACE_TASK_H
#define STRATA_PTRACE_TASK_H

#include <sys/queue.h>
#include <sys/types.h>

#include "capture/arch/regs.h"
#include "capture/ptrace/policy.h"
#include "core/base/buf.h"
#include "core/base/map.h"
#include "core/stream/thread.h"
#include "event.h"

struct space {
	LIST_HEAD(, process) process_list;
	unsigned processes, tasks;
	unsigned live_tasks;  /* Those that are not exiting. */
	int memory_fd;        /* /proc/PID/mem, or -1 until it is needed. */
	uint64_t syscall_ip;  /* A system call instruction to borrow, or 0 until it is needed. */
	bool is_ready;        /* It has been set up after its exec or attach. */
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
	bool is_foreign;    /* See capture/keeper/foreign.h. */
	bool is_unfollowed; /* It is a child that the user has not asked to trace. */
	LIST_HEAD(, task) task_list;
	unsigned tasks, live_tasks; /* As in struct space. */
	struct space *space;
	LIST_ENTRY(process) in_space;
	struct raw_action trap_actions[TRAP_SIGNALS];
	bool has_unknown_actions;
	struct sandbox *sandbox; /* Seccomp filters that are not ours, or NULL. */
	bool wants_no_new_privs; /* It would have the flag even without our filter. */
	uint64_t cpu_ns;         /* As task_note_cpu_time last found it. */
	bool is_job_stopping;    /* Some of its tasks have joined a group stop. */
	struct frames *frames;   /* Of src/capture/probe. */
};

/* Whether we hold a task at a ptrace stop, and at which. */
enum stop_kind {
	STOP_NOT_YET,  /* It has never stopped. */
	STOP_RUNNING,  /* We have resumed it. Its next status may be queued already. */
	STOP_GONE,     /* It was killed while we held it. Its exit stop or death will follow. */
	STOP_REPLACED, /* It has run exec, and the last records of its old image are being read. */
	STOP_DEAD,

	/* The stops at which we hold it. */
	STOP_ENTRY, /* Of a system call, by ptrace or by seccomp. */
	STOP_EXIT,
	STOP_EVENT, /* Within a system call: clone, exec, exit. */
	STOP_SIGNAL,
	STOP_INTERRUPT,
	STOP_GROUP,
};

/* A task goes through these in order, but returns from TASK_AFTER_EXEC to TASK_LIVE. */
enum task_life {
	TASK_NEW, /* We have yet to handle its first stop. */
	TASK_LIVE,
	TASK_AFTER_EXEC, /* It is between the event stop of an exec and that call's exit stop. */
	TASK_EXITING,    /* It has had its exit event stop. */
};

/* How we came by a task. Only for an attached one have we not seen its seccomp filters loaded. */
enum task_origin { ORIGIN_ATTACHED, ORIGIN_LAUNCHED, ORIGIN_BORN };

/* The system call that a task was seen to enter. */
struct syscall {
	bool is_open;
	enum abi abi;
	enum policy policy;
	uint64_t number, args[SYSCALL_ARGUMENTS], ip, sp, entry_ns, entry_system_ns;
	struct call *call;   /* NULL unless it is shown. */
	bool has_new_action; /* It sets a trap signal's action, and the agent has not noted that. */
	struct raw_action new_action;
	const struct injection *injection; /* What is being done to it, or NULL. */
	unsigned faults;
	bool is_awaited;   /* Something needs its exit stop. */
	bool is_put_off;   /* It has yet to be opened: see capture/keeper/yield.h. */
	bool runs_alone;   /* The other threads are parked until its exit: see JOB_WAIT. */
	uint64_t real_ip;  /* As the kernel has it, which may be in a stub. */
	bool was_untraced; /* We took CLONE_UNTRACED out of its flags. */
	bool makes_thread; /* It is a clone whose child runs beside it in the same memory. */
};

/* The continuation of a call that only tracing has woken: see capture/syscall/restart.h. */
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

	/* The call that it slept in as we interrupted it, unless `sleeps` is 0. */
	uint64_t sleeps, ip, sp, args[SYSCALL_ARGUMENTS];
};

/* What outlasts the continuation of one call. */
struct interruption {
	bool is_requested; /* We have interrupted the task since its last stop. */
	struct found_asleep found_asleep;
	struct rewind rewind;
	uint64_t number; /* The call that restart_syscall would resume. */
};

/* Where a task is in its sequence of random choices: see capture/keeper/chaos.h. */
struct random_state {
	uint64_t lineage, draws, births, age, visits, delayed_ns;
};

/* Of fault injection and --chaos. */
struct fault_state {
	uint64_t *turns;  /* How often it has made each call that an injection names. */
	uint64_t signals; /* Those that were injected and may be pending: N is bit N - 1. */
	struct random_state random_state;
};

/* Of capture/ptrace/mask.h. */
struct mask {
	uint64_t blocked; /* The program's mask, while tracer.watches_masks. */
	bool is_stale;  /* A signal was delivered at its last stop, so a handler may have begun. */
	bool is_parked; /* The kernel has a mask of ours, and `parked` is the program's. */
	uint64_t parked;
};

/* Why the keeper holds a task at its stop, or does not have to stop it. */
struct hold {
	bool is_job_stopped; /* It has joined a group stop. */
	bool is_carried; /* It is let go as soon as its call ends: see capture/syscall/restart.h. */

	/* Of capture/keeper/allstop.h. */
	bool is_parked, awaits_step, dumps_core;
	uint64_t return_ip; /* Where its call returns to, if it will stop before that; or 0. */

	uint64_t delay_ns, until_ns; /* Of capture/keeper/delay.h. */
	pid_t waiting_parent; /* The thread that is held in its fork until this child is let go. */
	uint64_t spared_at;   /* By proc_snapshot_sleeps, if a freeze leaves it asleep; else 0. */
};

/* Of capture/keeper/vfork.h. */
struct vfork {
	bool is_child;    /* It borrows its parent's space until it runs exec. */
	bool is_waiting;  /* It sleeps in vfork until its child runs exec or ends. */
	bool lends_space; /* That child is not traced. */
	enum { LENDING_NONE, LENDING_WAITS, LENDING_GAVE_UP } lending_wait;
};

/* Of capture/kernel, which leaves out the records that our own stops cause. */
struct kernel_times {
	uint64_t held_since_ns; /* When its last stop began. */
	uint64_t yielded_ns;    /* When the keeper took its processor, or 0. */
};

/* Of capture/keeper/birth.h, launch.h and attach.h. */
struct birth {
	enum task_origin origin;
	bool is_launching; /* It still runs strata's code, ahead of the command. */
	bool hides_child;  /* It was in a clone at the attach, and has not come out yet. */
};

/* Of capture/syscall/filter.h and capture/remote/sandbox.h. */
struct seccomp_state {
	bool is_filtered; /* It carries our seccomp filter, so it can never be let go. */
	bool is_strict;   /* It believes that it is in strict seccomp mode. */
};

/* Of capture/patch. */
struct patch_state {
	bool is_dispatched;     /* Its system calls raise SIGSYS, so they need no stop. */
	bool awaits_entry;      /* The fast path needs a stop at its next system call. */
	uint64_t selector;      /* The byte that switches that, if no ptrace request can; or 0. */
	uint64_t state_pointer; /* What strata has put in a register for the agent, or 0. */
};

/* The registers of a stopped task. Use task_regs and task_edit_regs. */
struct register_cache {
	struct regs regs;
	bool is_valid, is_dirty;
};

struct task {
	pid_t tid;
	struct process *process;
	LIST_ENTRY(task) in_process;
	enum task_life life;
	struct thread thread;

	/* Its state under ptrace. */
	long options; /* Of ptrace, or 0 until we have set them. */
	enum stop_kind stop;
	int arrived_signal; /* What a signal-delivery stop is for. */
	bool is_unclaimed;  /* That signal may be the program's, and has yet to be dealt with. */
	int signal;         /* To deliver when it goes on. */
	struct register_cache cache;
	uint64_t resumed_at; /* By tracer.clock. */
	uint64_t system_ns;
	uint64_t stops;      /* How often it was resumed. */
	uint64_t held_ns;    /* How long it had waited for that in all. */
	uint64_t stopped_ns; /* When its present stop was seen, or 0. */
	uint64_t resumed_ns; /* When its last stop ended. */

	struct birth birth;
	struct seccomp_state seccomp;
	struct patch_state patch;
	struct mask mask;
	struct syscall syscall;
	struct restart restart;
	struct interruption interruption;
	struct fault_state faults;
	struct hold hold;
	struct vfork vfork;
	struct kernel_times kernel;

	int64_t exit_number; /* The system call that it was in at its exit stop, if not negative. */
	char last_name[17];  /* Its /proc comm at its exit stop, with the newline; or "". */
	struct chain *chain; /* Of src/capture/probe. */
	struct ring *ring;   /* Of src/capture/patch. */
};

/* By tid. */
extern struct map tasks;

/* Updates its process's cpu_ns, unless the process is gone. */
void task_note_cpu_time(struct task *task);

static inline struct task *task_find(pid_t tid)
{
	return map_get(&tasks, tid);
}

static inline struct space *task_space(const struct task *task)
{
	return task->process->space;
}

/* Whether we hold it at a stop. Any request may find that it has been killed since. */
static inline bool task_is_stopped(const struct task *task)
{
	return task->stop >= STOP_ENTRY;
}

static inline bool task_is_at_syscall_stop(const struct task *task)
{
	return task->stop == STOP_ENTRY || task->stop == STOP_EXIT;
}

/* The task of the space that follows `task`, or the first for NULL. NULL after the last. */
struct task *space_next_task(const struct space *space, const struct task *task);

/* The body must not make or free tasks. */
#define PROCESS_FOR_EACH_TASK(each, process)                                                       \
	for (struct task * (each) = LIST_FIRST(&(process)->task_list); (each);                     \
	     (each) = LIST_NEXT(each, in_process))
#define SPACE_FOR_EACH_TASK(each, space)                                                           \
	for (struct task * (each) = space_next_task(space, NULL); (each);                          \
	     (each) = space_next_task(space, each))

bool task_life_may_follow(enum task_life before, enum task_life after);
void task_set_life(struct task *task, enum task_life life);

/*
 * A stopped task's registers. Changes take effect when it goes on. If it has been killed, it is
 * marked STOP_GONE, the registers read as zeros, and changes to them are dropped.
 */
const struct regs *task_regs(struct task *task);
struct regs *task_edit_regs(struct task *task);
void task_store_regs(struct task *task);

/* The ABI of the system call that the stopped task is in or just leaving. */
enum abi task_syscall_abi(struct task *task);

/* The ptrace options that every task has. */
long task_options(void);

/* Gives the stopped task the options that it needs now, and the `extra` ones until it goes on. */
bool task_set_options(struct task *task, long extra);

/* Has the kernel kill the stopped task if the tracer dies before the task has gone on. */
void task_bind(struct task *task);

/* Whether the kernel would kill it if the tracer died. */
bool task_is_bound(const struct task *task);

#endif
