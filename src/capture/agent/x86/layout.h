/*
 * What x86-64's agent and the tracer agree on, beyond ring.h.
 *
 * A thread's %gs base is the distance from GS_BASE_ORIGIN to its thread state. A program may
 * set that base unseen, with wrgsbase in generated code. Its own pointer, added to the origin, is
 * then no address that is mapped. So the hook's first instruction faults, and nothing of the
 * program's is written.
 */
#ifndef STRATA_AGENT_X86_LAYOUT_H
#define STRATA_AGENT_X86_LAYOUT_H

#include "ring.h"

/* It is near enough to the agent's code to be named relative to %rip. */
#define GS_BASE_ORIGIN_OFFSET 0x10000000
#define GS_BASE_ORIGIN (AGENT_CODE + GS_BASE_ORIGIN_OFFSET)

/* The thread state's own address. */
#define THREAD_SELF THREAD_LINKS

/*
 * In a trampoline, each hook is this code. Its first eight bytes tell it from other code.
 *
 *   movabs %rax, %gs:GS_BASE_ORIGIN
 *   mov    $index, %eax
 *   jmp    *0(%rip)
 *   .quad  entry
 */
#define HOOK_CODE_START (0xa34865 | (uint64_t)GS_BASE_ORIGIN << 24)
#define HOOK_INDEX_AT 12
#define HOOK_JUMP_AT 16
#define HOOK_CODE_SIZE 30

#endif
