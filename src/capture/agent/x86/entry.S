/*
 * The way into the agent and out again. It touches no vector register, nor the thread's stack
 * while the keeper lives.
 *
 * The tracer can take a thread out at any instruction. struct agent_labels says what holds where.
 *
 * Once the keeper is gone nobody does that, so a signal's handler may reach a hook while an outer
 * agent call still needs the thread state. Such a thread only parks two registers there, and goes
 * on by way of its own stack. If the outer call had yet to take those two back, it finds RAX_LOST
 * and ends the process, which could only go on wrongly.
 */
#include "capture/agent/x86/layout.h"

	.section .text.labels, "ax"
start:
	.long	entry - start, regs_saved - start, flags_saved - start, saved - start
	.long	returned - start, result_saved - start

#define IN_THREAD(offset) %gs:start + GS_BASE_ORIGIN_OFFSET + offset(%rip)

#define RED_ZONE 128

/* All but %rax. */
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

/* Steps over the red zone and a word for where to go on, and pushes what C code may change. */
.macro own_stack_enter
	lea	-RED_ZONE - 8(%rsp), %rsp
	pushfq
	.irp	register, r11, r10, r9, r8, rdi, rsi, rdx, rcx, rax
	push	%\register
	.endr
.endm

#define PUSHED_RAX 0
#define PUSHED_RCX 8
#define PUSHED_NEXT 80

/* The hook has parked %rax, and %eax is its index. */
orphan_entry:
	own_stack_enter
	mov	%eax, %edi
	restore	rcx, PARKED_RCX_AT
	restore	rax, PARKED_RAX_AT
	mov	%rcx, PUSHED_RCX(%rsp)
	mov	%rax, PUSHED_RAX(%rsp)
	jmp	orphan_enter

/* Nothing before `regs_saved` may set the flags. */
entry:
	save	rcx, PARKED_RCX_AT
	mov	start + AGENT_CODE_SIZE + TABLES_LIFELINE(%rip), %rcx
	mov	(%rcx), %ecx
	jrcxz	orphan_entry
	restore	rcx, PARKED_RCX_AT
	mov	%eax, IN_THREAD(THREAD_HOOK)
	for_each_other_register save
	restore	rcx, PARKED_RAX_AT
	save	rcx, 0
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

	.globl	agent_syscall, agent_trap, agent_orphaned
	.hidden	agent_syscall, agent_trap, agent_orphaned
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

orphan_enter:
	movabs	$RAX_LOST, %rax
	save	rax, PARKED_RAX_AT
	call	orphan_way_back
	jmp	orphan_go_on

/* The keeper died during this agent call. The registers are the program's again. */
agent_orphaned:
	own_stack_enter
	mov	IN_THREAD(THREAD_RESULT), %rax
orphan_go_on:
	mov	%rax, PUSHED_NEXT(%rsp)
	movabs	$RAX_LOST, %rax
	cmp	%rax, PUSHED_RAX(%rsp)
	je	orphan_end
	call	orphan_undo
	.irp	register, rax, rcx, rdx, rsi, rdi, r8, r9, r10, r11
	pop	%\register
	.endr
	popfq
	/* No jump can give the stack back as it goes, and a signal may come in between. */
	ret	$RED_ZONE

	.section .note.GNU-stack, "", @progbits
