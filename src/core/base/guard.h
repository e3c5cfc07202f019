/*
 * Keeps a failure in one part of strata from killing the process, which would take with it the
 * tracees that can't do without their tracer.
 *
 * If guarded code crashes, aborts, runs out of memory or calls diag_fail, control comes back to the
 * end of GUARDED. The first failure is reported in one line, and code under that guard never runs
 * again. Guarded code may be left at any instruction, so it must not change a tracee, and the rest
 * of strata must be able to do without what it was working on.
 */
#ifndef STRATA_BASE_GUARD_H
#define STRATA_BASE_GUARD_H

#include <setjmp.h>
#include <stdatomic.h>
#include <stdbool.h>

struct guard {
	const char *part; /* For the message: "the reader of debug information". */
	bool has_failed;
};

/* Has `failed` run after each failure. It is expected to end the trace. */
void guard_on_failure(void (*failed)(void));

/*
 * Takes over the signals of a crash and unblocks them. Until then a failure ends the process, as a
 * crash outside every guard always does. The first allocation that fails outside a guard is met
 * from a reserve, and counts as a failure too.
 */
void guard_start(void);

/*
 * Runs `statement`, which must not return or jump out, unless the guard has failed. A local
 * variable that it sets must be volatile. Guards nest.
 */
#define GUARDED(guard, statement)                                                                  \
	do {                                                                                       \
		struct guard_scope guard_scope;                                                    \
                                                                                                   \
		if ((guard)->has_failed)                                                           \
			break;                                                                     \
		if (sigsetjmp(guard_scope.way_out, 0)) {                                           \
			guard_recover(guard);                                                      \
			break;                                                                     \
		}                                                                                  \
		guard_enter(&guard_scope);                                                         \
		statement;                                                                         \
		guard_leave(&guard_scope);                                                         \
	} while (0)

/* Marks a function that GUARDED calls. Inlined, it would share a frame with sigsetjmp. */
#define GUARDABLE __attribute__((noinline))

/* The rest is for GUARDED alone. */

struct guard_scope {
	sigjmp_buf way_out;
	struct guard_scope *outer;
};

extern struct guard_scope *guard_innermost;

/* The fences keep the compiler from moving guarded code out of its scope. */
static inline void guard_enter(struct guard_scope *scope)
{
	scope->outer = guard_innermost;
	guard_innermost = scope;
	atomic_signal_fence(memory_order_seq_cst);
}

static inline void guard_leave(const struct guard_scope *scope)
{
	atomic_signal_fence(memory_order_seq_cst);
	guard_innermost = scope->outer;
}

void guard_recover(struct guard *guard);

#endif
