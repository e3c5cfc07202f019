#include "capture/patch/agent.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "capture/patch/classes.h"
#include "capture/patch/island.h"
#include "capture/patch/orphan.h"
#include "capture/patch/rings.h"
#include "capture/probe/jump.h"
#include "capture/ptrace/tracer.h"
#include "capture/remote/journal.h"
#include "capture/remote/memory.h"
#include "capture/syscall/allstop_request.h"

#define IN_TABLES(member) (AGENT_TABLES + offsetof(struct agent_tables, member))

enum { TABLE_SIZE_MIN = 64 << 10, TABLE_STEP_MAX = 1 << 20 };
enum { EVICTIONS_MAX = 3 };

static const _Alignas(struct agent_labels) uint8_t agent_bytes[] = {
#include "src/capture/agent/bytes.inc"
};

_Static_assert(sizeof agent_bytes <= AGENT_CODE_SIZE, "the agent fits in its mapping");
_Static_assert(offsetof(struct agent_tables, hooks) % TABLE_STEP_MAX == 0,
	       "the plans' last step ends where the hooks begin");

const struct agent_labels *agent_labels(void)
{
	return (const struct agent_labels *)agent_bytes;
}

uint64_t agent_address(uint32_t label)
{
	return AGENT_CODE + label;
}

struct agent *agent_of(const struct task *task)
{
	struct space *space = task_space(task);

	if (!space->agent)
		space->agent = xcalloc(1, sizeof *space->agent);
	return space->agent;
}

void agent_free(struct space *space)
{
	struct agent *agent = space->agent;

	if (!agent)
		return;
	VEC_FOR_EACH (area, &agent->island_areas)
		free(area->islands.items);
	free(agent->island_areas.items);
	free(agent->thread_slots.items);
	free(agent->hooks.items);
	free(agent->plans.items);
	free(agent);
	space->agent = NULL;
}

static void agent_copy(struct agent *agent, const struct agent *from)
{
	*agent = *from;
	VEC_COPY(&agent->thread_slots, &from->thread_slots);
	VEC_FOR_EACH (slot, &agent->thread_slots)
		slot->is_taken = false;
	VEC_COPY(&agent->hooks, &from->hooks);
	VEC_COPY(&agent->plans, &from->plans);
	VEC_COPY(&agent->island_areas, &from->island_areas);
	for (size_t i = 0; i < from->island_areas.count; i++)
		VEC_COPY(&agent->island_areas.items[i].islands,
			 &from->island_areas.items[i].islands);
}

void agent_fork(struct task *child, struct task *parent)
{
	const struct agent *from = agent_of(parent);
	struct agent *agent = agent_of(child);

	agent->refusal = from->refusal;
	if (from->is_installed)
		agent_copy(agent, from);
	classes_fork(child, parent);
	if (from->is_installed && from->changed_at > parent->resumed_at)
		agent_retire(child, "it was forked while another thread was being patched");
}

/*
 * A table is mapped as it fills, since all that is mapped counts against the program's limits on
 * memory. `start` and `mapped` are its address and its present size. It is writable because some
 * kernels let a tracer write to other memory only while a thread is stopped.
 */
static bool table_reach(struct task *task, uint64_t start, uint32_t *mapped, size_t size)
{
	uint32_t wanted = MAX(*mapped, TABLE_SIZE_MIN);

	if (size <= *mapped)
		return true;
	while (wanted < size)
		wanted += MIN(wanted, TABLE_STEP_MAX);
	if (journal_map(task, start + *mapped, wanted - *mapped, PROT_READ | PROT_WRITE) != 0)
		return false;
	*mapped = wanted;
	return true;
}

static const char *why_unmapped(int error)
{
	switch (error) {
	case -EEXIST:
		return "the program has the agent's address for itself";
	case -ENOMEM:
		return "it is near a limit on memory, or its kernel has fewer than 47 address bits";
	case -EACCES:
		return "a security policy denies it memory for code, as SELinux does without "
		       "execmem";
	case -EPERM:
		return "its seccomp filter can't be read, or forbids the calls that map the agent";
	default:
		return "the agent can't be mapped into it";
	}
}

const char *agent_install(struct task *task)
{
	struct agent *agent = agent_of(task);
	int error = journal_map(task, AGENT_CODE, AGENT_CODE_SIZE, PROT_READ | PROT_EXEC);

	if (error)
		return why_unmapped(error);
	agent->is_installed = true;
	agent->changed_at = ++tracer.clock;
	VEC_PUSH(&agent->hooks, (struct hook){ 0 });
	if (!table_reach(task, AGENT_TABLES, &agent->plans_mapped,
			 offsetof(struct agent_tables, plans)) ||
	    !memory_poke(task, AGENT_CODE, agent_bytes, sizeof agent_bytes) ||
	    !orphan_prepare(task) || !rings_furnish(task))
		return "the agent's tables can't be mapped into it";
	return NULL;
}

void agent_retire(struct task *task, const char *why)
{
	struct agent *agent = agent_of(task);

	agent->refusal = why;
	if (!agent->is_installed)
		return;
	jumps_remove_all(task);
	allstop_request(task, JOB_VACATE);
}

void agent_forget(struct task *task)
{
	struct space *space = task_space(task);
	struct agent *agent = agent_of(task);
	unsigned evictions = agent->evictions + 1;
	const char *refusal = agent->refusal;
	bool has_void_classes = agent->has_void_classes;

	if (!agent->is_installed)
		return;
	jumps_remove_all(task);
	agent->is_installed = space->can_be_orphaned = false;
	SPACE_FOR_EACH_TASK (each, space)
		ring_free(each);
	MAP_FOR_EACH (entry, &space->code->sites)
		((struct site *)entry->value)->refusal = NULL;
	VEC_FOR_EACH (module, &space->code->modules)
		module->taught = TAUGHT_NOTHING;
	agent_free(space);
	if (!refusal && evictions == EVICTIONS_MAX)
		refusal = "the program keeps needing the agent's memory for itself";
	*agent_of(task) = (struct agent){ .refusal = refusal,
					  .evictions = evictions,
					  .has_void_classes = has_void_classes };
}

static bool tables_write(struct task *task, uint64_t address, const void *bytes, size_t size)
{
	agent_of(task)->changed_at = ++tracer.clock;
	return memory_poke(task, address, bytes, size);
}

bool agent_read_tables(struct task *task, size_t offset, void *into, size_t size)
{
	return memory_peek(task, AGENT_TABLES + offset, into, size);
}

bool agent_write_tables(struct task *task, size_t offset, const void *bytes, size_t size)
{
	return tables_write(task, AGENT_TABLES + offset, bytes, size);
}

uint32_t agent_add_hook(struct task *task, const struct hook *hook)
{
	struct agent *agent = agent_of(task);
	size_t index = agent->hooks.count;

	if (index == HOOKS_MAX ||
	    !table_reach(task, IN_TABLES(hooks), &agent->hooks_mapped,
			 (index + 1) * sizeof *hook) ||
	    !tables_write(task, IN_TABLES(hooks) + index * sizeof *hook, hook, sizeof *hook))
		return 0;
	VEC_PUSH(&agent->hooks, *hook);
	return index;
}

void agent_flag_hook(struct task *task, uint32_t index, enum hook_flag flag)
{
	struct hook *hook = &agent_of(task)->hooks.items[index];

	hook->flags |= flag;
	tables_write(task, IN_TABLES(hooks) + index * sizeof *hook + offsetof(struct hook, flags),
		     &hook->flags, sizeof hook->flags);
}

void agent_size_stack(struct task *task, const struct site *site)
{
	struct hook *hook = site->hook ? &agent_of(task)->hooks.items[site->hook] : NULL;

	if (!hook || hook->stack_size == site->stack_size)
		return;
	hook->stack_size = site->stack_size;
	tables_write(task,
		     IN_TABLES(hooks) + site->hook * sizeof *hook +
			     offsetof(struct hook, stack_size),
		     &hook->stack_size, sizeof hook->stack_size);
}

static uint32_t plan_offset(const struct agent *agent, const struct plan *plan)
{
	VEC_FOR_EACH (placed, &agent->plans)
		if (placed->plan == plan)
			return placed->offset;
	return 0;
}

uint32_t agent_add_plan(struct task *task, const struct plan *plan, const struct slot_loans *loans)
{
	struct agent *agent = agent_of(task);
	size_t size = sizeof *plan + plan->count * sizeof plan->steps[0];
	uint32_t offset = plan_offset(agent, plan);

	if (offset)
		return offset;
	offset = agent->plans_size + sizeof *loans;
	if (offset + size > PLANS_SIZE ||
	    !table_reach(task, AGENT_TABLES, &agent->plans_mapped,
			 offsetof(struct agent_tables, plans) + offset + size) ||
	    !tables_write(task, IN_TABLES(plans) + agent->plans_size, loans, sizeof *loans) ||
	    !tables_write(task, IN_TABLES(plans) + offset, plan, size))
		return 0;
	agent->plans_size = offset + size;
	VEC_PUSH(&agent->plans, (struct placed_plan){ plan, offset });
	return offset;
}

void agent_revoke_plan(struct task *task, const struct plan *plan)
{
	uint32_t offset = plan_offset(agent_of(task), plan);

	if (offset)
		tables_write(task, IN_TABLES(plans) + offset + offsetof(struct plan, steps),
			     &(uint8_t){ PLAN_DECLINE }, 1);
}

/* The rule's watch lets the agent in, so all else goes first. */
void agent_set_rule(struct task *task, uint64_t number, struct syscall_rule rule)
{
	uint64_t address = IN_TABLES(syscalls) + number * sizeof rule;
	uint8_t watch = rule.watch;

	rule.watch = WATCH_ALL;
	if (tables_write(task, address, &rule, sizeof rule))
		tables_write(task, address + offsetof(struct syscall_rule, watch), &watch, 1);
}
