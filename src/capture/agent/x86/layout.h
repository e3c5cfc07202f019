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
 * Two registers are needed to test the lifeline, and wait in slots that no register of x86-64 has.
 * They are all that an agent call writes before that test.
 */
#define PARKED_RAX 31
#define PARKED_RCX 30
#define PARKED_RAX_AT (8 * PARKED_RAX)
#define PARKED_RCX_AT (8 * PARKED_RCX)
#define HOOK_RAX_AT (GS_BASE_ORIGIN + PARKED_RAX_AT)

/* What an orphan leaves in PARKED_RAX once it has taken its own value back. */
#define RAX_LOST 0x9d3c5e71a86b42f7

/*
 * In a trampoline, each hook is this code. Its first eight bytes tell it from other code.
 *
 *   movabs %rax, %gs:HOOK_RAX_AT
 *   mov    $index, %eax
 *   jmp    *0(%rip)
 *   .quad  entry
 */
#define HOOK_CODE_START (0xa34865 | (uint64_t)HOOK_RAX_AT << 24)
#define HOOK_INDEX_AT 12
#define HOOK_JUMP_AT 16
#define HOOK_CODE_SIZE 30

#endif
