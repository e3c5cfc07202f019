/*
 * Where producers get their calls. A released call is reused, with its storage for captured data.
 */
#ifndef STRATA_EVENT_CALL_H
#define STRATA_EVENT_CALL_H

#include "core/desc/syscalls.h"
#include "event.h"

/*
 * An open call with no parent, captured data or notes. Its registers are left for the caller to
 * set.
 */
struct call *call_new(enum layer layer, enum abi abi);
void call_release(struct call *call);

/* For a new symbol of a live trace. */
uint32_t symbol_next_id(void);

/* The number of what a system call does, which for socketcall and ipc is another call's. */
static inline uint64_t call_effective_number(const struct call *call)
{
	return syscall_effective(call->abi, call->number, call->regs[0]);
}

/* Puts `call` inside `parent`, which may be NULL. */
static inline void call_nest(struct call *call, struct call *parent)
{
	call->parent = parent;
	call->depth = parent ? parent->depth + 1 : 0;
}

/* Whether a call of the same symbol is open around it. */
static inline bool call_is_recursive(const struct call *call)
{
	for (const struct call *around = call->parent; around; around = around->parent)
		if (around->symbol == call->symbol)
			return true;
	return false;
}

#endif
