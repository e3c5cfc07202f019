/*
 * A stub fakes a call: it sets the return address and jumps. Under a shadow stack (x86-64's CET,
 * aarch64's Guarded Control Stack) the callee's return would then fault, so no call is moved there.
 * A thread turns its shadow stack on by a system call, at any time after exec, and stubs are shared
 * by all threads. So the first thread to do so decides for the space, and earlier stubs are
 * dropped.
 */
#ifndef STRATA_PROBE_SHADOW_H
#define STRATA_PROBE_SHADOW_H

#include "capture/probe/code.h"

/* Whether the stopped task, or another in its space, has one. The space must have its code. */
bool shadow_stack_is_on(struct task *task);

/* Why `insn` may not be moved to a stub on that account, or NULL. */
const char *shadow_stack_refusal(struct task *task, const struct insn *insn);

/* At a system call's exit: whether it has turned one on. */
bool shadow_stack_was_enabled(const struct task *task, int64_t result);

void shadow_syscall_entered(struct task *task);
void shadow_syscall_exited(struct task *task, int64_t result);

#endif
