/*
 * The stream of events: all that passes from capturing to showing.
 *
 * An event holds raw registers, times and captured data, and nothing decoded. A producer (the
 * tracer, or the loader of a saved file) owns every object here and hands events to one consumer,
 * in time order. Saved files hold the numbers of these enums: only append.
 */
#ifndef STRATA_EVENT_H
#define STRATA_EVENT_H

#include <stdbool.h>
#include <stdint.h>

#include "abi.h"
#include "core/event/captured.h"

enum layer {
	LAYER_SYSCALL,
	LAYER_LIB,
	LAYER_FUNC,
	LAYER_USDT,
	LAYER_EVENT, /* Tracepoints, software events and kprobes. */
	LAYER_KFUNC,
	LAYER_SAMPLE,
	LAYER_COUNT
};

/* Whether the kernel records its calls. They nest inside system calls too. */
static inline bool layer_is_kernel(enum layer layer)
{
	return layer >= LAYER_EVENT;
}

/* What a call outside the system call layer is a call of. It lasts as long as the stream. */
struct symbol {
	uint32_t id; /* Counts from 0, in no particular order of first use. */
	enum layer layer;
	enum abi abi;
	const char *name;   /* As shown: demangled, or module+0xOFFSET. Untrusted. */
	const char *module; /* The file name, without folders, of what defines it; "" if unknown. */
	/*
	 * What the binary itself says of the arguments, in the description language, or NULL. It
	 * ends with one `func`, whose name does not matter. It is empty if a saved run lacks the
	 * arguments, so that no prototype may be applied.
	 */
	const char *description;
	bool is_point; /* A place that is passed, not a function: its exit follows at once. */
};

/*
 * A system call has its six arguments in regs[0..5], zero-extended, and its raw result in
 * results[0], sign-extended. Other calls have the registers at their first instruction: the general
 * ones as registers.h says, then the low 8 bytes of each vector argument register.
 */
enum { CALL_REG_VECTOR = 16, CALL_REGS = 24 };
/* On i386, the vector results are the top of the x87 stack as a double and as a float. */
enum { RESULT_INT, RESULT_INT2, RESULT_VECTOR, RESULT_VECTOR2, CALL_RESULTS };

/* What strata did to a system call at the user's wish. Its results[RESULT_FAULTS] has these. */
enum { RESULT_FAULTS = RESULT_INT2 };
enum faults {
	FAULT_IN_RESULT = 1,
	FAULT_IN_ARGUMENTS = 2,
	FAULT_IN_TIME = 4,
	FAULT_IS_SUCCESS = 8, /* The injected result is a value, even if it looks like an error. */
};

enum call_end {
	CALL_OPEN,
	CALL_RETURNED,
	CALL_UNFINISHED, /* Its thread ended or replaced its image. */
	CALL_UNWOUND,    /* longjmp, an exception or the like skipped it. */
	CALL_DETACHED,   /* The trace ended first. */
	CALL_UNWATCHED,  /* It returns to a place that can't be probed. */
	CALL_PASSED,     /* A point, which has no result. */
};

enum { CALL_NOTE_SLOTS = 6, CALL_NOTE_WORDS = 3 };

/* What those who consume a call keep in it. It is empty at entry. See core/event/notes.h. */
struct call_notes {
	uint64_t decode[2];  /* The decoder's lookup of its signature, which serves all stages. */
	uint64_t arrival_ns; /* See event_arrival_ns. */
	struct note_slot {
		const void *stage;
		uint64_t words[CALL_NOTE_WORDS];
	} slots[CALL_NOTE_SLOTS + 1]; /* A NULL stage follows those that are claimed. */
};

/* One call. It stays at one address from its EVENT_ENTER to its EVENT_EXIT. */
struct call {
	enum layer layer;
	enum abi abi;
	enum call_end end;
	uint32_t depth;              /* How many calls are open around it. */
	struct call *parent;         /* The innermost of those, or NULL. */
	const struct symbol *symbol; /* NULL for a system call. */
	uint64_t number;             /* Of a system call. */
	uint64_t resumes; /* For restart_syscall, the interrupted call's number, or -1. */
	uint64_t ip;
	/*
	 * A call has a clock of its own, which starts at the time of its entry and stands still
	 * while strata holds its thread up. `exit_ns` is read from that clock, so the difference of
	 * these two is the program's time. When the call ended is the time of its EVENT_EXIT.
	 */
	uint64_t entry_ns, exit_ns;
	uint64_t overhead_ns;   /* How far that clock was behind at its last SUSPEND or RESUME. */
	uint64_t clock_base_ns; /* For the tracer: that clock less its thread's clock. */
	int32_t clock_tid;      /* For the tracer: its thread at its last SUSPEND. */
	uint64_t system_ns;     /* CPU time in the kernel, if the producer was asked for it. */
	uint64_t regs[CALL_REGS];
	uint64_t results[CALL_RESULTS];
	struct captured captured;
	struct call_notes notes; /* Last, so that a copy of the call can leave them out. */
};

enum event_type {
	EVENT_START, /* The first event. */
	EVENT_END,   /* The last; every call has had its exit. */

	/*
	 * Within a thread, calls open and close like brackets. A coroutine's calls leave the thread
	 * by SUSPEND and come back, maybe to another, by RESUME, which sets depth and parent anew.
	 * Every call gets exactly one EXIT, and never while it is suspended.
	 */
	EVENT_ENTER,
	EVENT_EXIT,
	EVENT_SUSPEND,
	EVENT_RESUME,

	/* A thread's first event is ATTACH. Its last is DETACH, EXITED, or another's SUPERSEDED. */
	EVENT_ATTACH,
	EVENT_DETACH,
	EVENT_EXITED,
	/*
	 * The thread `former_tid` ran exec and now has this event's tid, whose earlier owner is
	 * gone. Its execve is still open, and exits under the new tid.
	 */
	EVENT_SUPERSEDED,
	EVENT_EXEC, /* The process has a new image, of `abi`. It comes before execve's exit. */

	EVENT_SIGNAL,  /* `signal` is delivered; ATTRIBUTE_SIGINFO has the details. */
	EVENT_STOPPED, /* `signal` stopped the thread. */
	EVENT_LOST,    /* Events are missing here. */
	/*
	 * A dump that the user asked for ends, and the thread is still in `call` and those around
	 * it. The captured data is not the call's.
	 */
	EVENT_STILL_OPEN,
};

enum attach_cause {
	ATTACH_LAUNCHED,
	ATTACH_SEIZED,
	ATTACH_BORN,
	ATTACH_OBSERVED, /* It is not traced, but the kernel's records name it. */
};

struct event {
	enum event_type type;
	int32_t pid, tid;
	enum abi abi;
	uint64_t time_ns; /* Since the start of the trace. It never goes back. */
	/* The call's own, if the event has one. Never NULL. */
	struct captured *captured;
	union {
		struct call *call;
		struct {
			uint64_t wall_ns; /* Since 1970. */
			bool follows;     /* Children and threads are traced too. */
			uint32_t roots;   /* How many processes were launched or named with -p. */
		} start;
		struct {
			enum attach_cause cause;
			int32_t parent_tid; /* ATTACH_BORN: who made it. */
			/* ATTACH_SEIZED: on a process's first thread, how many it has. */
			uint32_t threads;
		} attach;
		int wait_status; /* EVENT_EXITED */
		int32_t former_tid;
		int signal;
		struct {
			uint64_t count; /* 0 if unknown. */
			const char *reason;
		} lost;
	};
};

/* The phase in which data is captured at that event. */
static inline enum phase event_phase(const struct event *event)
{
	return event->type == EVENT_EXIT || event->type == EVENT_SUSPEND ||
			       event->type == EVENT_RESUME
		       ? AT_EXIT
		       : AT_ENTRY;
}

/*
 * For ENTER and RESUME: when the call came onto this thread. A filter that holds a call back sends
 * those events late, and leaves out the coroutine's comings and goings in between.
 */
static inline uint64_t event_arrival_ns(const struct event *event)
{
	if (event->call->notes.arrival_ns)
		return event->call->notes.arrival_ns;
	return event->type == EVENT_ENTER ? event->call->entry_ns : event->time_ns;
}

/*
 * The call's own clock as it comes onto its thread or leaves it. The difference of two readings is
 * what the program spent in that stretch.
 */
static inline uint64_t event_call_clock_ns(const struct event *event)
{
	if (event->type == EVENT_EXIT)
		return event->call->exit_ns;

	uint64_t time_ns = event->type == EVENT_SUSPEND ? event->time_ns : event_arrival_ns(event);

	return time_ns > event->call->overhead_ns ? time_ns - event->call->overhead_ns : 0;
}

/* Embed this first in a stage's own struct. */
struct consumer {
	void (*take)(struct consumer *self, const struct event *event);
	/* The producer is about to wait: whatever is held back should be written now. */
	void (*flush)(struct consumer *self);
};

#endif
