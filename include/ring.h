/*
 * What the agent and the tracer share: the agent's address in the tracee, and the layout of its
 * memory.
 *
 * But for one page, it is the tracee's private memory, which the tracer reads and writes from
 * outside. So it needs no descriptor, works in any namespace, and is copied out before it is
 * believed.
 *
 *   AGENT_CODE      the agent, read-only
 *   AGENT_TABLES    rules, plans and hooks, which the tracer writes, and the classes of descriptors
 *   AGENT_PEERS     for -yy, the peers of local sockets: see fd_facts.h
 *   AGENT_FRAMES    for -k, the rules by which to walk stacks: see frame_table.h
 *   AGENT_LIFELINE  the one page that is shared with the keeper: see capture/remote/lifeline.h
 *   AGENT_SELECTORS a byte for each thread, before Linux 6.4: see capture/patch/x86/dispatch.c
 *   AGENT_THREADS   a state for each thread, which finds its own through its state pointer
 *   AGENT_RINGS     a ring for each thread that has needed one
 */
#ifndef STRATA_RING_H
#define STRATA_RING_H

/*
 * The kernel seldom puts anything there, and every sanitizer allows a mapping. A process that uses
 * these addresses itself goes without the agent.
 */
#define AGENT_CODE 0x7e8000000000
#define AGENT_CODE_SIZE 0x10000
#define AGENT_TABLES (AGENT_CODE + AGENT_CODE_SIZE)
#define AGENT_PEERS (AGENT_FRAMES - 0x10000)
#define AGENT_FRAMES (AGENT_LIFELINE - 0x100000)
#define AGENT_LIFELINE (AGENT_THREADS - 0x10000)
#define AGENT_SELECTORS (AGENT_THREADS - 0x8000)
#define AGENT_THREADS (AGENT_CODE + 0xb5a00000)
#define AGENT_RINGS (AGENT_CODE + 0x100000000)

/* Offsets in struct thread_state, for assembly code. */
#define THREAD_FLAGS 256
#define THREAD_NEXT 264
#define THREAD_RESULT 272
#define THREAD_HOOK 288
#define THREAD_BUSY 292
#define THREAD_COMMIT 296
#define THREAD_LINKS 336
#define THREAD_SIZE 0x10000

/* The offset of undoing.lifeline in struct agent_tables. */
#define TABLES_LIFELINE 7152

#define STAGE_MASK 7
#define STAGE_RETURNED_BIT 1

#ifndef __ASSEMBLER__

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "plan.h"
#include "range.h"
#include "registers.h"
#include "watch.h"

/* The agent begins with the offsets of these labels in it. */
struct agent_labels {
	uint32_t entry;        /* Trampolines jump here. */
	uint32_t steps[2];     /* On the way to `saved`. The machine's agent_call.c knows them. */
	uint32_t saved;        /* From here on, the thread state has the registers and the stage. */
	uint32_t returned;     /* Just after the system call instruction. */
	uint32_t result_saved; /* From here on, the thread state has the result too. */
};

/* How far a thread has come in the agent. One store publishes a record and says so. */
enum stage {
	STAGE_BEGUN,    /* Nothing has happened that counts. */
	STAGE_FIRED,    /* A probe is done with. */
	STAGE_ENTERED,  /* A system call's entry is published. */
	STAGE_RETURNED, /* The call is made. */
	STAGE_FINISHED, /* Its exit is published. */
};

enum hook_flag {
	HOOK_SYSCALL = 1 << 0,
	HOOK_FUNCTION = 1 << 1, /* A function begins, and its return address must be watched. */
	HOOK_CALL = 1 << 2,     /* The instruction is a call, and the same holds for its own. */
	HOOK_REPORTS = 1 << 3,  /* It is reported even when no call has returned to it. */
	HOOK_OUTPUTS = 1 << 4,  /* A call that returns here has something to copy then. */
	HOOK_GO = 1 << 5,
	HOOK_EXPORT = 1 << 6,   /* The same call may have been seen in its caller already. */
	HOOK_WAS_USED = 1 << 7, /* The agent sets it in a system call's hook, as in its rule. */
};

/* A site, as the agent knows it. */
struct hook {
	uint64_t address;
	uint64_t resume;                     /* Its instruction, in the trampoline. */
	uint64_t callers_start, callers_end; /* Calls from elsewhere are not wanted, unless 0. */
	uint32_t plan;                       /* Its offset in `plans`, or 0. */
	uint8_t flags, call_size;
	uint16_t stack_size; /* How much of the stack to copy when a call returns here. */
};

/* What the agent needs of a system call's row in capture/ptrace/policy.c, and its plan. */
struct syscall_rule {
	uint32_t plan; /* 0 if the call is not shown. */
	uint8_t watch; /* An enum watch. It is written last, and then the rule is final. */
	uint8_t argument;
	uint8_t data;           /* An enum transfer_data. */
	uint8_t flags_argument; /* The one that has the MSG_ flags, or 0. */
	bool receives : 1;
	bool was_used : 1; /* The agent sets it: see capture/patch/lessons.h. */
};

/* What is known of a descriptor. Zero means nothing, and is always safe. */
enum descriptor_class {
	DESCRIPTOR_QUIET = 1 << 0, /* It does not lead to where the trace goes. */
	DESCRIPTOR_PLAIN = 1 << 1, /* It is no netlink socket. */
	DESCRIPTOR_MADE = 1 << 2,  /* The call that made it has told this, not a later look. */
};

enum { CLASSED_DESCRIPTORS = 1 << 16 }; /* Nothing is known of those from here on. */

/* The tracer and the agent both write it: see capture/patch/classes.h. */
struct descriptor_classes {
	uint64_t is_void; /* The space's threads do not have one descriptor table to themselves. */
	uint8_t of[CLASSED_DESCRIPTORS];
};

enum { SYSCALL_RULES = 512 };
enum { GUARDED_MAX = 62 };

/* The memory that the tracer has to hear about before the program changes it. */
struct guard {
	uint64_t heap_limit; /* The break may not reach this. */
	uint32_t is_limited, count;
	struct range ranges[GUARDED_MAX];
};

enum { CHANGED_CODE_MAX = 63, SELECTORS_MAX = 4096 };
enum { NO_MASK_OPERATION = 0xff }; /* rt_sigprocmask refuses it. */

/* How the agent puts the code back by itself: see capture/patch/orphan.h. */
struct undoing {
	uint64_t lifeline; /* The address of a word that is zero once the keeper is gone. */
	uint64_t has_selectors, is_done, count;
	struct changed_code {
		struct range range;
		uint64_t first, last; /* The words at its ends. */
	} code[CHANGED_CODE_MAX];
};

enum {
	PLANS_SIZE = (2 << 20) - SYSCALL_RULES * sizeof(struct syscall_rule) -
		     sizeof(struct guard) - sizeof(struct undoing) -
		     sizeof(struct descriptor_classes)
};

#ifdef __aarch64__
enum { HOOKS_MAX = 1 << 16 }; /* A hook's index must fit the 16 bits of one instruction. */
#else
enum { HOOKS_MAX = 1 << 18 };
#endif

/* It is mapped as it fills, in two parts: the hooks, and what comes before them. */
struct agent_tables {
	struct syscall_rule syscalls[SYSCALL_RULES];
	struct guard guard;
	struct undoing undoing;
	struct descriptor_classes classes;
	uint8_t plans[PLANS_SIZE];
	struct hook hooks[HOOKS_MAX];
};

_Static_assert(offsetof(struct agent_tables, undoing.lifeline) == TABLES_LIFELINE,
	       "the offset for assembly code is that of struct agent_tables");

/* In `plans`, each plan comes just after its probe's loans. */
static inline const struct slot_loans *plan_loans(const struct plan *plan)
{
	return (const struct slot_loans *)plan - 1;
}

enum mode {
	MODE_SHOWN = 1 << 0,
	MODE_SYSCALLS = 1 << 1,  /* The agent's system calls bring no stop. */
	MODE_ASKS = 1 << 2,      /* It may also make some of its own: no filter will object. */
	MODE_MASKS = 1 << 3,     /* The mask may change without a stop. */
	MODE_CPU_TIMES = 1 << 4, /* System calls are timed on the thread's CPU clock too. */
	MODE_WAITS = 1 << 5,     /* A full ring is worth a short wait. */
	MODE_SLEEPS = 1 << 6,    /* It may also call nanosleep for that. */
	MODE_CLASSES = 1 << 7,   /* The classes of descriptors are those of this thread's. */
	MODE_LOADING = 1 << 8,  /* New code need not be reported until the thread pointer is set. */
	MODE_VFORKED = 1 << 9,  /* Its ring is in its parent's memory, and so outlasts an exec. */
	MODE_ACTIONS = 1 << 10, /* It may set the actions of trap signals, and note them. */
	MODE_KNOCKS = 1 << 11,  /* It may ask for a stop by a knock: see capture/agent/knock.c. */
	MODE_STATX = 1 << 12,   /* It may also call statx to find a path. */
	MODE_IDS = 1 << 13,     /* It may also ask for its effective ids. */
	MODE_SPARES_SIGSYS =
		1 << 14, /* That has a handler, which dispatch would reset if it were blocked. */
};

enum { KNOCK_ERRNO = 0x6b6e6f63 }; /* A knock's si_errno tells it from the program's signals. */

/* What a function's plan needs at the function's exit. */
struct pending {
	uint64_t slot, return_address;
	uint64_t plan; /* 0 if the tracer saw the entry, and must see the exit. */
	uint64_t kept[PLAN_KEEPS_MAX];
};

enum { PENDING_COUNT = 64 };

/* A call's stack slot is the word under the stack pointer that it returns with. */
static inline uint64_t slot_at_entry(uint64_t sp)
{
	return sp + abi_registers(ABI_NATIVE)->pushed - sizeof sp;
}

static inline size_t pending_index(uint64_t slot, uint64_t return_address)
{
	return ((slot >> 4) ^ return_address) % PENDING_COUNT;
}

/* Why the agent last left a call to a stop. */
enum decline {
	DECLINE_FAULT, /* It did not say, since it never got that far. */
	DECLINE_ROOM,
	DECLINE_CALLER,
	DECLINE_PLAN,
	DECLINE_STACK,
	DECLINE_SOCKET,
	DECLINE_FDINFO,
	DECLINE_OUTPUTS,
	DECLINE_POLICY,
	DECLINE_THREAD,
	DECLINE_COUNT
};

/* Whether the thread is sure to stop next, before any of the program's code runs. */
static inline bool decline_brings_stop(enum decline why)
{
	return why >= DECLINE_ROOM && why <= DECLINE_OUTPUTS;
}

/* The part of a thread state that tells what the thread is doing. */
struct thread_progress {
	uint64_t regs[MOST_REGISTERS]; /* By DWARF number. */
	uint64_t flags;                /* In the form that the machine's entry.S gives them. */
	uint64_t next, result, number;
	uint32_t hook;
	uint16_t is_busy, decline; /* One store sets the first and clears the second. */
	uint64_t commit;           /* The ring's head, with a stage in its low bits. */
};

/* The part that the tracer sets. The agent keeps `blocked` up to date. */
struct thread_settings {
	uint64_t limit; /* The head may not pass this. */
	uint64_t errno_offset, mode;
	uint64_t blocked;
};

/* The actions of trap signals that the thread has set since its last stop. */
struct noted_actions {
	uint64_t signals; /* Bit N is for signal N. */
	uint64_t of[6][4];
};

/* SIGILL, SIGTRAP, SIGBUS, SIGSEGV and SIGSYS are 4, 5, 7, 11 and 31. */
static inline unsigned noted_action_index(unsigned signal)
{
	return signal < 8 ? signal - 4 : 4 + signal / 16;
}

/* What saves a thread some work in capture/agent/fd_path.c. Zero is always right. */
struct path_hints {
	uint64_t nameless; /* A bit for each descriptor, modulo 64, that was a socket or a pipe. */
	uint64_t sockets, pipes; /* Their file systems. */
};

/*
 * The agent's stack fills the rest of THREAD_SIZE. The agent itself touches one page of it. The
 * rest is for the handler of a signal that finds the thread in the agent just as the keeper has
 * died.
 */
struct thread_state {
	struct thread_progress progress;
	struct thread_settings settings;
	uint64_t links[2]; /* How the thread finds this state: see the machine's layout.h. */
	uint64_t ring;
	uint64_t plan, cpu_ns, next_blocked; /* Of the system call that is being made. */
	uint64_t values[PLAN_VALUES];
	struct pending pending[PENDING_COUNT];
	struct noted_actions actions;
	struct path_hints path_hints;
	uint64_t entry_ticks;    /* When its system call began, if that has no record. */
	uint64_t declined_ticks; /* When it last declined, or began to wait for room in vain. */
};

_Static_assert(offsetof(struct thread_state, progress.flags) == THREAD_FLAGS &&
		       offsetof(struct thread_state, progress.next) == THREAD_NEXT &&
		       offsetof(struct thread_state, progress.result) == THREAD_RESULT &&
		       offsetof(struct thread_state, progress.hook) == THREAD_HOOK &&
		       offsetof(struct thread_state, progress.is_busy) == THREAD_BUSY &&
		       offsetof(struct thread_state, progress.commit) == THREAD_COMMIT &&
		       offsetof(struct thread_state, links) == THREAD_LINKS &&
		       sizeof(struct thread_state) < THREAD_SIZE - 2048,
	       "the offsets for assembly code are those of struct thread_state");

/*
 * Positions in a ring only grow. A record never wraps: the last of a lap runs on into spare room,
 * and the next one starts the next lap.
 */
enum { RING_SIZE = 512 << 10, RECORD_SIZE_MAX = 128 << 10, RING_STRIDE = 1 << 20 };

static inline uint64_t ring_advance(uint64_t position, uint64_t size)
{
	uint64_t lap_end = (position | (RING_SIZE - 1)) + 1;

	return position + size < lap_end ? position + size : lap_end;
}

enum record_kind { RECORD_SYSCALL_ENTRY = 1, RECORD_SYSCALL_EXIT, RECORD_HIT };
enum record_flag { RECORD_RETURNED = 1 << 0, RECORD_GO = 1 << 1, RECORD_ERRNO = 1 << 2 };

/*
 * Words follow: for RECORD_GO, the g and the top of its stack; for RECORD_RETURNED, four results;
 * then the registers in `reads`. Chunks fill the rest. The first may be an ATTRIBUTE_STACK: the top
 * of the stack as it is, with the frame pointer for its key.
 */
struct ring_record {
	uint32_t size; /* A multiple of 8. */
	uint8_t kind, flags;
	uint16_t work; /* How long the agent took over it, if that was timed: see work_pack. */
	uint32_t reads;
	int32_t error;
	uint64_t ticks;
	uint64_t address;
	union {
		uint64_t sp;
		uint64_t cpu_ns; /* Of an exit. */
	};
	uint64_t word; /* A system call's number or its result; a hit's return address. */
};

/* A count of ticks in 16 bits, as a shift and the bits to shift. It is rounded down. */
enum { WORK_BITS = 11, WORK_SHIFT_MAX = 31 };

static inline uint16_t work_pack(uint64_t ticks)
{
	unsigned shift = 0;

	for (; ticks >> WORK_BITS; ticks >>= 1)
		shift++;
	return shift > WORK_SHIFT_MAX ? 0 : shift << WORK_BITS | ticks;
}

static inline uint64_t work_unpack(uint16_t work)
{
	return (uint64_t)(work % (1 << WORK_BITS)) << (work >> WORK_BITS);
}

/* What a chunk may hold in place of an attribute. capture/patch/expand.h makes one of it. */
enum ring_chunk_kind {
	CHUNK_FRAMES =
		0x100,   /* Each frame's number, in 4 bytes. The key is 1 if there were more. */
	CHUNK_NO_DETAIL, /* The key of these is a descriptor. */
	CHUNK_DEVICE,    /* A struct device_facts. */
	CHUNK_SOCKET,    /* A struct socket_facts. */
};

/* Its bytes follow, padded to a multiple of 8. */
struct ring_chunk {
	uint64_t key;
	uint32_t size;
	uint16_t attribute, phase;
};

#endif
#endif
