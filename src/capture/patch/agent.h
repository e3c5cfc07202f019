/* The agent as one space has it: its code, and the hooks and plans in its tables. */
#ifndef STRATA_PATCH_AGENT_H
#define STRATA_PATCH_AGENT_H

#include "capture/probe/probed.h"
#include "capture/probe/site.h"
#include "capture/ptrace/task.h"
#include "ring.h"

/* A jump on the way from a site to its trampoline: see capture/patch/island.h. */
struct island {
	uint64_t address, site;
};

struct island_area {
	uint64_t start, size;
	VEC(struct island) islands; /* By address. */
};

struct placed_plan {
	const struct plan *plan;
	uint32_t offset;
};

/*
 * A thread slot is an index into both the thread states and the rings. It outlasts its thread, and
 * passes to another.
 */
struct thread_slot {
	bool is_taken;
	enum { SLOT_BARE, SLOT_MAPPED, SLOT_REFUSED /* Its thread goes by stops. */ } ring;
};

struct agent {
	const char *refusal;       /* Why the space stays with stops, or NULL. */
	uint64_t stops, stops_due; /* Until it is installed. */
	bool is_installed;
	uint64_t patches_before; /* The trace's count as its image started. */
	bool learns_habits;      /* See capture/patch/lessons.h. */
	bool is_loading; /* The loader maps the first libraries, which are looked at together later.
			  */
	unsigned evictions;  /* How often it has been taken out for the program's sake. */
	uint64_t changed_at; /* By tracer.clock. */
	VEC(struct thread_slot) thread_slots;
	size_t mapped_thread_states;
	VEC(struct hook) hooks;
	VEC(struct placed_plan) plans;
	uint32_t plans_size;
	uint32_t plans_mapped, hooks_mapped; /* In bytes; the first includes the rules. */
	bool has_rule[SYSCALL_RULES];
	VEC(struct island_area) island_areas;
	enum { SELECTORS_NONE, SELECTORS_MAPPED, SELECTORS_REFUSED } selectors; /* Of dispatch. */
	bool has_lifeline, can_undo; /* See capture/patch/orphan.h. */
	enum { POINTERS_LACKING, POINTERS_SUMMONED, POINTERS_GIVEN } state_pointers;
	uint64_t undoing_edition; /* One more than that of the code which `can_undo` is about. */
	bool has_void_classes, has_stale_classes; /* See capture/patch/classes.h. */
	struct frame_mirror *frames; /* See capture/patch/stacks.h. NULL if calls have no stacks. */
	struct guard guard;
	uint64_t guarded_at; /* When that was last brought up to date, by tracer.clock. */
};

/* Makes it if the space has none. */
struct agent *agent_of(const struct task *task);
void agent_free(struct space *space);

/* Gives a forked child the agent that its memory holds. Its sites must have been copied. */
void agent_fork(struct task *child, struct task *parent);

/* Puts the agent into the task's space. Returns why that can't be, or NULL. */
const char *agent_install(struct task *task);

/* Takes out every jump to the agent for good, and has it unmapped once all threads have left it. */
void agent_retire(struct task *task, const char *why);

/* For when it is unmapped. Unless it is retired, it comes back if the space gets hot again. */
void agent_forget(struct task *task);

/* Where the labels of struct agent_labels are, in any tracee. */
uint64_t agent_address(uint32_t label);
const struct agent_labels *agent_labels(void);

static inline bool agent_holds(uint64_t ip)
{
	return ip - AGENT_CODE < AGENT_CODE_SIZE;
}

/* These take the offset of a member of struct agent_tables. */
bool agent_read_tables(struct task *task, size_t offset, void *into, size_t size);
bool agent_write_tables(struct task *task, size_t offset, const void *bytes, size_t size);

/* Each returns the index or offset in the tables, or 0 if they can't grow now. */
uint32_t agent_add_hook(struct task *task, const struct hook *hook);
uint32_t agent_add_plan(struct task *task, const struct plan *plan, const struct slot_loans *loans);

void agent_flag_hook(struct task *task, uint32_t index, enum hook_flag flag);

/* Has the site's hook, if it has one, copy as much of the stack as the site now wants. */
void agent_size_stack(struct task *task, const struct site *site);
void agent_set_rule(struct task *task, uint64_t number, struct syscall_rule rule);

/* Makes the plan decline from now on. */
void agent_revoke_plan(struct task *task, const struct plan *plan);

#endif
