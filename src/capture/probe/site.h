/*
 * A site is an address in the program's code that we watch. It starts with a trap, and its
 * instruction runs in a stub, so the trap stays in place and no thread slips past or waits.
 *
 * A site is remembered after its trap is taken out, since a thread may have met the trap just
 * before.
 */
#ifndef STRATA_PROBE_SITE_H
#define STRATA_PROBE_SITE_H

#include "capture/probe/code.h"

/* Whether a jump can lie over the start of another instruction. */
enum { JUMP_COVERS_SITES = JUMP_SIZE - TRAP_SIZE > 0 };

/* What a site is to us, besides what it shows. */
enum role {
	ROLE_LANDING = 1 << 0, /* longjmp or an exception arrives here. */
	ROLE_SETJMP = 1 << 1,  /* Its return address is a landing. */
	ROLE_SET_IP = 1 << 2,  /* _Unwind_SetIP: its second argument is a landing. */
	ROLE_ENTRY = 1 << 3,   /* The program starts: its libraries are relocated. */
	ROLE_DLOPEN = 1 << 4,
	ROLE_DLSYM = 1 << 5,
	ROLE_LOOKUP_RETURN = 1 << 6, /* dlopen, dlsym or an IFUNC's resolver returns here. */
};

/* The calls that can begin at one site, outermost first. */
enum opening {
	OPENING_EXPORT, /* A library's function, which counts if it was called by a pointer. */
	OPENING_FUNCTION,
	OPENING_POINT,
	OPENING_USDT,
	OPENING_IMPORT, /* A branch through the GOT. */
	OPENING_COUNT
};

/* What is to be watched at an address. */
struct probe {
	struct probed *openings[OPENING_COUNT];
	struct probed *ifunc; /* This is its resolver. */
	uint8_t roles;
	uint8_t call_size; /* If the branch through the GOT is a call, its size. */
};

struct site {
	uint64_t address;
	struct probe probe;
	uint32_t waiting; /* How many open calls return here. */
	uint32_t lapses;  /* How often it was taken out while they could return. */
	bool is_go;
	bool is_signal_return; /* It gets no trap: its system call tells of the arrival. */
	uint64_t stub;         /* Where its instruction runs, or 0 until the first hit. */
	uint64_t changed_at;   /* By tracer.clock. */
	uint8_t changed_size;  /* How many of its bytes are ours. */
	uint8_t original[JUMP_SIZE], written[JUMP_SIZE];

	/* For the fast path: see capture/probe/jump.h. */
	uint64_t cover; /* The site whose jump replaces this one's first byte, or 0. */
	uint32_t hook;  /* The agent's, if a trampoline goes through one for it. */
	uint32_t hits;
	uint16_t stack_size;     /* How much of the stack leads from here to an allocation site. */
	const char *refusal;     /* Why it can't have a jump. */
	uint8_t replaced_size;   /* Of the instructions that its own jump replaces. */
	uint8_t jump[JUMP_SIZE]; /* The last that it had. */
	bool has_jump, has_had_jump;
	bool is_syscall;  /* Its hook is for a system call. */
	bool is_entered;  /* Other code jumps to it. */
	bool has_outputs; /* A call that returns here has something to copy then. */
};

static inline struct site *site_find(const struct code *code, uint64_t address)
{
	return map_get(&code->sites, address);
}

/* The site at `address`, which need have no trap. NULL if that is not a module's code. */
struct site *site_get(struct task *task, uint64_t address);

/* The same, watched from now on. NULL also if the code is not as its file has it. */
struct site *site_plant(struct task *task, uint64_t address);

/* Whether no call can return to `address`, since the caller's code ends there or there is none. */
bool site_is_dead_end(struct task *task, uint64_t address);

/* Plants a site and adds `probe` to what it watches. */
struct site *site_add(struct task *task, uint64_t address, const struct probe *probe);

/* The same for the function at `address`, whose site may come after a landing pad. */
struct site *site_add_entry(struct task *task, uint64_t address, const struct probe *probe);

void site_remove(struct task *task, struct site *site);

/* Writes its bytes again, and forgets its stub. */
void site_rewrite(struct task *task, struct site *site);

/* Whether anything begins there, and whether anything at all would miss its trap. */
bool site_has_openings(const struct site *site);
bool site_is_wanted(const struct site *site);

/* Makes its stub if there is none. Returns why that can't be done, or NULL. */
const char *site_prepare(struct task *task, struct site *site);

/* Looks at a few of the sites. Returns one that the program has overwritten, or NULL. */
const struct site *sites_find_undone(struct task *task);

/* Forgets the sites of code that is no longer mapped. */
void sites_forget(struct code *code, uint64_t start, uint64_t end);

#endif
