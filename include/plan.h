/*
 * A capture plan: a little program that copies, inside the tracee, what a decoder will ask for.
 * src/core/desc derives plans from descriptions, and the agent runs them.
 *
 * A plan computes on PLAN_VALUES 64-bit values. At entry the first CALL_REGS hold the call's
 * registers (those in `reads`), as struct call has them. At exit the results follow; a system call
 * still has all the values that its entry left, and a function has only those in `keeps`.
 *
 * A plan may copy more than is asked for, but never less. When unsure it declines, and the call is
 * traced by a stop. A bad address does the same, at a higher price: plans skip NULL themselves.
 */
#ifndef STRATA_PLAN_H
#define STRATA_PLAN_H

#include <stdint.h>

enum {
	PLAN_RESULT = 24,    /* The first of the four results. */
	PLAN_TEMPORARY = 28, /* The first value that is the plan's own. */
	PLAN_VALUES = 64,
	PLAN_KEEPS_MAX = 5,
	PLAN_STEPS_MAX = 16384, /* Room for all the requests of ioctl. */
};

/*
 * `to`, `a` and `b` stand for the values of those numbers, except where a comment says otherwise.
 */
enum plan_op {
	PLAN_END,
	PLAN_DECLINE,

	PLAN_COPY,   /* b + k bytes at a. Value 63 is always 0, for a constant size. */
	PLAN_STRING, /* The string at a with its NUL, but at most b + k bytes. to = its length. */
	/*
	 * ATTRIBUTE_FD_PATH of the int in a, if it is AT_FDCWD or not negative. Unless b + k is 0,
	 * what its ATTRIBUTE_FD_DETAIL takes too.
	 */
	PLAN_FD_PATH,
	PLAN_STACK, /* What ATTRIBUTE_STACK takes. */
	/*
	 * The printf format at a, and the arguments that it asks for: those on the stack, and at
	 * most b + k bytes of each string. The literal `to` says how many registers the fixed
	 * arguments took.
	 */
	PLAN_PRINTF,
	PLAN_LOAD, /* to = the number of the literal `b` bytes at a + k. It copies nothing. */

	/* These skip k steps, counted from the next; k may be negative. */
	PLAN_JUMP,
	PLAN_JUMP_IF_ZERO,    /* If a is. */
	PLAN_JUMP_IF_NONZERO, /* If a is. */
	PLAN_SKIP_UNLESS,     /* Skips the next step unless the low 32 bits of a are k. */

	PLAN_NARROW,        /* to = the low literal `b` bytes of a, widened with zeros, */
	PLAN_NARROW_SIGNED, /* or with their sign. */

	/* to = a OP (b + k). So {PLAN_ADD, to, PLAN_ZERO, PLAN_ZERO, k} sets a constant. */
	PLAN_ADD,
	PLAN_SUBTRACT,
	PLAN_MULTIPLY,
	PLAN_DIVIDE, /* Unsigned; 0 for a division by zero. */
	PLAN_AND,
	PLAN_OR,
	PLAN_XOR,
	PLAN_LEFT,
	PLAN_RIGHT, /* Unsigned. */
	PLAN_EQUAL,
	PLAN_LESS,  /* Signed. */
	PLAN_BELOW, /* Unsigned. */
	PLAN_MIN,   /* Unsigned. */
};

enum { PLAN_ZERO = PLAN_VALUES - 1 };

struct plan_step {
	uint8_t op, to, a, b;
	int32_t k;
};

struct plan {
	uint32_t reads; /* A bit for each register that the plan or a decoder uses. */
	uint32_t keeps; /* A bit for each value, below 32, that a function's exit needs. */
	uint32_t exit;  /* Its first step at exit, or 0 if there is nothing to copy then. */
	uint32_t count;
	struct plan_step steps[]; /* Those of the entry first. */
};

#endif
