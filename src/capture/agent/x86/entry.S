/*
 * The way into the agent and out again. It touches no vector register, nor the thread's stack.
 *
 * The tracer can take a thread out at any instruction. struct agent_labels says what holds where.
 */
#include "capture/agent/x86/layout.h"

	.section .text.labels, "ax"
start:
	.long	entry - start, regs_saved - start, flags_saved - start, saved - start
	.long	returned - start, result_saved - start

#define IN_THREAD(offset) %gs:start + GS_BASE_ORIGIN_OFFSET + offset(%rip)

/* The hook has saved %rax. */
.macro for_each_other_register do
	\do	rdx, 8
	\do	rcx, 16
	\do	rbx, 24
	\do	rsi, 32
	\do	rdi, 40
	\do	rbp, 48
	\do	rsp, 56
	\do	r8, 64
	\do	r9, 72
	\do	r10, 80
	\do	r11, 88
	\do	r12, 96
	\do	r13, 104
	\do	r14, 112
	\do	r15, 120
.endm

.macro save register, offset
	mov	%\register, IN_THREAD(\offset)
.endm

.macro restore register, offset
	mov	IN_THREAD(\offset), %\register
.endm

/* Calls `function` with the thread state, on the stack that follows it. */
.macro call_with_thread_state function
	movl	$1, IN_THREAD(THREAD_BUSY)
	mov	IN_THREAD(THREAD_SELF), %rdi
	lea	THREAD_SIZE(%rdi), %rsp
	call	\function
.endm

entry:
	mov	%eax, IN_THREAD(THREAD_HOOK)
	for_each_other_register save
regs_saved:
	lahf
	seto	%al
	mov	%rax, IN_THREAD(THREAD_FLAGS)
flags_saved:
	andq	$~STAGE_MASK, IN_THREAD(THREAD_COMMIT)
saved:
	call_with_thread_state agent_enter
go_on:
	mov	%rax, IN_THREAD(THREAD_NEXT)
	movw	$0, IN_THREAD(THREAD_BUSY)
	mov	IN_THREAD(THREAD_FLAGS), %rax
	add	$0x7f, %al
	sahf
	restore	rax, 0
	for_each_other_register restore
	jmp	*IN_THREAD(THREAD_NEXT)

	.globl	agent_syscall, agent_trap
	.hidden	agent_syscall, agent_trap
agent_syscall:
	/* It tells a sample whose call this is. The thread state has the program's own value. */
	mov	IN_THREAD(THREAD_HOOK), %r15d
	syscall
returned:
	mov	%rax, IN_THREAD(THREAD_RESULT)
	orq	$STAGE_RETURNED_BIT, IN_THREAD(THREAD_COMMIT)
result_saved:
	call_with_thread_state agent_leave
	jmp	go_on

agent_trap:
	int3
	ud2

	.section .note.GNU-stack, "", @progbits
