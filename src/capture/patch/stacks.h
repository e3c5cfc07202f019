/*
 * Stacks on the fast path, from the tracer's side: it fills each space's frame table
 * (frame_table.h), and turns the frames' numbers in a record into an ATTRIBUTE_STACK.
 *
 * A number stands for the finished bytes of a frame, in all spaces and for the whole trace. So a
 * record needs nothing of its process, which may have unmapped the code, called exec or ended.
 */
#ifndef STRATA_PATCH_STACKS_H
#define STRATA_PATCH_STACKS_H

#include "capture/ptrace/task.h"
#include "core/base/cursor.h"

/* What a space's frame table holds. It is one block of memory. */
struct frame_mirror;

/* Maps the table along with the agent, if calls have stacks. Returns false if that fails. */
bool stacks_install(struct task *task);

/* Comes once the child has a copy of its parent's agent. */
void stacks_fork(struct task *child, const struct task *parent);

/* Gives the agent the frames of the walk that has just been made at the task's stop. */
void stacks_teach(struct task *task);

/* The agent wants a stack also at a hit where the tracer finds no call to begin, and so walks none.
 */
void stacks_hit_declined(struct task *task);

/* Empties the table if the call has unmapped or replaced code that is in it. */
void stacks_syscall_exited(struct task *task, int64_t result);

/* Appends the stack that a CHUNK_FRAMES stands for. */
void stacks_expand(struct cursor numbers, bool is_cut, struct buf *stack);

#endif
