/* The tracer's end of the event stream: its clock, and when the consumer is flushed. */
#ifndef STRATA_KEEPER_STREAM_H
#define STRATA_KEEPER_STREAM_H

#include "capture/ptrace/task.h"
#include "core/base/units.h"
#include "shortcut.h"

/*
 * Whether the program is likely to write where the trace goes. Ask before descriptors are closed.
 */
bool stream_is_shared(int output_fd);

void stream_start(struct consumer *consumer, uint32_t roots);
void stream_end(void);

/*
 * Events are dated later by the time for which the machine has been suspended, so that they keep up
 * with the wall clock. This looks that time up, and returns it.
 */
uint64_t stream_note_suspend(void);

/* Nanoseconds since the start, without that time. */
uint64_t stream_now(void);

/* The same for a reading of CLOCK_MONOTONIC. */
uint64_t stream_time_of(uint64_t monotonic_ns);

/* The present as events are dated, and a time that no later event will come before. */
uint64_t stream_mark(void);

/* Adds the task to the stream, or takes it out with `last` as its last event. */
void stream_show(struct task *task, struct event attach);
void stream_hide(struct task *task, struct event last);
void stream_forget(struct task *task); /* With no last event. */
size_t stream_shown_count(void);

/*
 * These fill in who and when, and pass the event on if the task is shown. Captured data can be
 * gathered only if the task is stopped.
 */
void stream_emit(struct task *task, struct event event);
void stream_enter(struct task *task, struct call *call, uint64_t time_ns);
void stream_move(struct task *task, struct call *call, enum event_type type, uint64_t time_ns);

/* Also releases the call. */
void stream_exit(struct task *task, struct call *call, enum call_end end, uint64_t time_ns);

/* Says that `count` of the kernel's records are missing here. With no task, any that is shown. */
void stream_lose(struct task *task, uint64_t count, const char *reason);

/*
 * Has `catch_up` run ahead of each event, to pass on the kernel's records up to that time. Their
 * calls nest in task->thread.current. Those still open at the thread's next other call are ended
 * then.
 */
void stream_merge(void (*catch_up)(uint64_t time_ns));
void stream_catch_up(uint64_t time_ns);

/* The second is only for when the first is true. It fills in who, as the others do.
 * `clock_base_ns` is kept by the caller from a call's entry to its exit. */
bool stream_has_shortcut(void);
void stream_bare(struct task *task, struct bare_event *event, uint64_t *clock_base_ns);

/* Whether something has been emitted since the last flush. */
bool stream_is_dirty(void);
void stream_flush(void);

/*
 * A consumer may put off flushes that come in quick succession, so it gets one more once the
 * program has fallen quiet. Returns how long until this should be called again.
 */
uint64_t stream_settle(void);

/* Keeps the trace's lines and the program's in order where they share a file. */
void stream_before_resume(void);

#endif
