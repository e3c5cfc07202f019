/*
 * The way into the agent and out again. It touches no vector register, and of the thread's stack
 * only the 32 bytes that layout.h names, on the way in.
 *
 * The tracer can take a thread out at any instruction. Up to `saved`, only x14 to x17 have changed,
 * and w17 is the hook. From there on, the thread state has all that matters.
 */
#include "capture/agent/aarch64/layout.h"

#define G_M 48 /* Where a g has its m. It starts with the bounds of its stack. */

	.section .text.labels, "ax"
start:
	.long	entry - start, spilled - start, unknown - start, saved - start
	.long	returned - start, result_saved - start

/* All but x14 to x17, x30 and sp. */
.macro for_most_registers do
	\do	x0, x1, [x16, #0]
	\do	x2, x3, [x16, #16]
	\do	x4, x5, [x16, #32]
	\do	x6, x7, [x16, #48]
	\do	x8, x9, [x16, #64]
	\do	x10, x11, [x16, #80]
	\do	x12, x13, [x16, #96]
	\do	x18, x19, [x16, #144]
	\do	x20, x21, [x16, #160]
	\do	x22, x23, [x16, #176]
	\do	x24, x25, [x16, #192]
	\do	x26, x27, [x16, #208]
	\do	x28, x29, [x16, #224]
.endm

/* Calls `function` with the thread state in x16, on the stack that follows it. */
.macro call_with_thread_state function
	mov	w0, #1
	str	w0, [x16, #THREAD_BUSY]
	mov	x19, x16
	mov	x0, x16
	add	sp, x16, #THREAD_SIZE
	bl	\function
.endm

/* Goes to `found` with the thread state of the key in x16, or else to `missing`. */
.macro look_up missing
	ldr	x14, multiplier
	mul	x14, x14, x15
	lsr	x14, x14, #64 - BUCKET_BITS
	adr	x16, start + BUCKETS_OFFSET
	ldr	x16, [x16, x14, lsl #3]
1:	cbz	x16, \missing
	ldr	x14, [x16, #THREAD_KEY]
	eor	x14, x14, x15
	cbz	x14, found
	ldr	x16, [x16, #THREAD_CHAIN]
	b	1b
.endm

	.balign	8
multiplier:
	.quad	KEY_MULTIPLIER

/* Nothing before `saved` may set the flags. The key goes into x15. */
entry:
	nop
	stp	x14, x15, [sp, #-SPILLED_X14_X15]
spilled:
	mrs	x15, tpidr_el0
	tbz	x16, #GO_ENTRY_BIT, last_key
	cbz	x15, by_m
	look_up	by_m

	/* A new thread and a signal's handler start with a g that is not theirs. */
by_m:
	mov	x15, #NO_KEY
	cbz	x28, unknown
	ldp	x14, x16, [x28]
	sub	x14, sp, x14
	sub	x16, sp, x16
	bic	x14, x16, x14
	tbz	x14, #63, unknown
	ldr	x14, [x28, #G_M]
	cbz	x14, unknown
	mov	x15, x14
last_key:
	look_up	unknown
unknown:
	brk	#0

found:
	str	w17, [x16, #THREAD_HOOK]
	for_most_registers stp
	ldp	x14, x15, [sp, #-SPILLED_X14_X15]
	stp	x14, x15, [x16, #112]
	ldp	x14, x15, [sp, #-SPILLED_X16_X17]
	stp	x14, x15, [x16, #128]
	mov	x14, sp
	stp	x30, x14, [x16, #240]
	mrs	x14, nzcv
	str	x14, [x16, #THREAD_FLAGS]
	ldr	x14, [x16, #THREAD_COMMIT]
	and	x14, x14, #~STAGE_MASK
	str	x14, [x16, #THREAD_COMMIT]
saved:
	call_with_thread_state agent_enter
go_on:
	mov	x16, x19
	mov	x17, x0
	add	x14, x16, #THREAD_BUSY
	stlrh	wzr, [x14]
	ldr	x14, [x16, #THREAD_FLAGS]
	msr	nzcv, x14
	ldp	x30, x14, [x16, #240]
	mov	sp, x14
	ldp	x14, x15, [x16, #112]
	for_most_registers ldp
	br	x17

	.globl	agent_syscall, agent_trap
	.hidden	agent_syscall, agent_trap
agent_syscall:
	svc	#0
returned:
	str	x0, [x16, #THREAD_RESULT]
	ldr	x17, [x16, #THREAD_COMMIT]
	orr	x17, x17, #STAGE_RETURNED_BIT
	str	x17, [x16, #THREAD_COMMIT]
result_saved:
	call_with_thread_state agent_leave
	b	go_on

agent_trap:
	brk	#0

	.section .note.GNU-stack, "", @progbits
