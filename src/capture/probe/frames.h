/*
 * The calls that are open outside the kernel. A frame is known by the stack slot that holds its
 * return address, which is never changed. Where calls push nothing, that is the word that a push
 * would have taken: the one under sp at the entry, and again after the return. Each thread has a
 * chain of frames, innermost on top.
 *
 * A frame that is passed over is called unwound only on evidence: control has landed above it, or
 * its slot is in new use. Otherwise it may be a coroutine's, and is suspended until it returns.
 *
 * A frame whose return site was taken out for a while may have returned unseen. Unless its return
 * is seen after all, it ends as CALL_UNWATCHED, as soon as the stack shows that it is over.
 *
 * Nothing shows that a coroutine was abandoned, so a process has a limit on its suspended frames,
 * beyond which the oldest end as CALL_UNWATCHED. If one of those does return, the program really
 * has that many coroutines, and the limit is raised by as many as were dropped.
 */
#ifndef STRATA_PROBE_FRAMES_H
#define STRATA_PROBE_FRAMES_H

#include <sys/queue.h>

#include "capture/probe/site.h"
#include "range.h"

/*
 * A position on a stack. A goroutine's stack moves, so positions in it are measured from its top.
 */
struct stack_position {
	uint64_t goroutine; /* Its g, or 0. */
	uint64_t height;    /* Grows toward the callers. */
};

struct frame {
	struct call *call;
	struct probed *probed;
	struct stack_position slot;
	uint64_t return_address;
	struct site *return_site; /* NULL if it can't be watched, or never returns. */
	struct task *task;        /* NULL while it is suspended. */
	struct frame *outer, *inner;
	TAILQ_ENTRY(frame) in_droppable;
	bool is_indexed;
	uint32_t lapses;     /* Those of its return site at its entry. */
	uint32_t tail_calls; /* How many frames around it have the same slot. */
};

/* A dlopen, dlsym or IFUNC resolver that has not returned yet. */
struct lookup {
	uint64_t slot;
	uint64_t name; /* The address of dlsym's. */
	struct probed *ifunc;
};

/* An alternate stack on which a signal's handler is running. */
struct signal_stack {
	struct range range;
	uint64_t entry_sp; /* At the first instruction of the outermost handler there. */
};

/* One thread's part. */
struct chain {
	struct frame *top;
	uint64_t goroutine; /* The last one that was seen to run. */
	uint64_t landing;   /* Where the exception that is under way will arrive, or 0. */
	VEC(struct lookup) lookups;
	VEC(struct signal_stack) signal_stacks; /* The innermost is last. */
};

static inline bool frame_has_lapsed(const struct frame *frame)
{
	return frame && frame->return_site && frame->return_site->lapses != frame->lapses;
}

struct chain *chain_of(struct task *task);
void chain_free(struct task *task);
void frames_free(struct process *process);

/* The innermost frame with that slot, or NULL. Only the second looks at other threads' top ones. */
struct frame *frames_at(const struct task *task, struct stack_position slot);
struct frame *frames_seek(struct task *task, struct stack_position slot);

/* Makes `goroutine`'s frames the thread's, and suspends another's. */
void frames_switch(struct task *task, uint64_t goroutine, uint64_t time_ns);

/* The caller fills in the members up to `task`, and pushes it. */
struct frame *frame_new(void);

/* Enters its call. A frame in the same slot is taken for its tail caller. */
void frames_push(struct task *task, struct frame *frame, uint64_t time_ns);

/* Makes `frame` the thread's top one. */
void frames_uncover(struct task *task, struct frame *frame, uint64_t time_ns);

/* Ends the top frame. */
void frames_pop(struct task *task, enum call_end end, uint64_t time_ns);

/* Ends the frames with `frame`'s slot, and those inside them, as unwound. */
void frames_unwind(struct task *task, struct frame *frame, uint64_t time_ns);

/* Control has arrived at `sp` by a jump out of deeper calls. */
void frames_land(struct task *task, struct stack_position sp, uint64_t time_ns);

/* Ends the top frames that have returned unseen, now that the thread is at `sp`. */
void frames_end_lapsed(struct task *task, struct stack_position sp, uint64_t time_ns);

/* Ends the suspended frames that are over the limit. */
void frames_trim(struct task *task, uint64_t time_ns);

/* A call has returned from `slot`, which no frame has. */
void frames_note_stray_return(struct task *task, struct stack_position slot);

/* Ends the thread's frames, and the suspended ones if no other thread is left to resume them. */
void frames_abandon(struct task *task, enum call_end end);

/*
 * A thread that is taken out of a stub for a signal goes back to the site, whose probes have fired.
 * The first of these notes that, and the second returns true, once, for the hit that repeats it.
 */
void frames_expect_rerun(struct task *task, uint64_t address, struct stack_position sp);
bool frames_take_rerun(struct task *task, uint64_t address, struct stack_position sp);
bool frames_expect_reruns(const struct task *task);

#endif
