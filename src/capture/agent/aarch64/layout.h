/*
 * What aarch64's agent and the tracer agree on, beyond ring.h.
 *
 * No register is free, so a thread first spills four under its stack pointer. Then it looks its
 * state up by a *key*: its thread pointer, or in Go code that has none of its own, its m.
 */
#ifndef STRATA_AGENT_AARCH64_LAYOUT_H
#define STRATA_AGENT_AARCH64_LAYOUT_H

#include "ring.h"

/* How far under sp. Above these Go keeps a frame pointer, and a new thread what it is to run. */
#define SPILLED_X16_X17 48
#define SPILLED_X14_X15 64

/* A thread state's links are its key, and the next state in its bucket or 0. */
#define THREAD_KEY THREAD_LINKS
#define THREAD_CHAIN (THREAD_LINKS + 8)
#define NO_KEY (-1)

/* The first thread state of each bucket is in the upper half of the agent's code. */
#define BUCKETS_OFFSET 0x8000
#define BUCKET_BITS 12
#define KEY_MULTIPLIER 0x9e3779b97f4a7c15

/*
 * In a trampoline, a hook is these instructions. The agent comes back with the thread state in x16.
 *
 *	stp	x16, x17, [sp, #-SPILLED_X16_X17]
 *	mov	w17, #index
 *	mov	x16, #entry		(in two parts; for Go code, with GO_ENTRY_BIT set)
 *	br	x16
 *	ldp	x16, x17, [x16, #128]	HOOK_PAST_SYSCALL
 *	b	resume + 4
 *	ldp	x16, x17, [x16, #128]	HOOK_BACK
 * resume:
 */
#define HOOK_CODE_START (0xa90047f0 | (128 - SPILLED_X16_X17 / 8) << 15)
#define HOOK_PAST_SYSCALL 20
#define HOOK_BACK 28
#define HOOK_CODE_SIZE 32
#define GO_ENTRY_BIT 2

#define OUR_TRAP 0xd42b4f20 /* TRAP_BYTES, as a word. */

#endif
