/*
 * The agent's side of a probe. One record tells both of the calls that return to a site and of the
 * one that begins there.
 */
#include "capture/agent/agent.h"

enum { VECTOR_COUNT = 8 };

static bool return_is_watched(uint64_t address, bool has_outputs)
{
	if (is_trap_at(address))
		return true;

	const struct hook *hook = &tables()->hooks[hook_index_at(address)];

	return hook->address == address && (!has_outputs || (hook->flags & HOOK_OUTPUTS));
}

static bool goroutine_add(struct record_out *out, uint64_t g, uint64_t sp)
{
	if (!g || sp < word_at(g) || sp > word_at(g + 8))
		return false;
	record_add(out, g);
	record_add(out, word_at(g + 8));
	return true;
}

/* Go has its second result in another register. */
static void results_add(struct thread_state *thread, struct ring_record *record,
			struct record_out *out)
{
	uint64_t *results = &thread->values[PLAN_RESULT], *vectors = &results[2];

	results[0] = thread->progress.regs[RESULT_0];
	results[1] = thread->progress.regs[record->flags & RECORD_GO ? GO_RESULT_1 : RESULT_1];
	VECTOR_READ(0);
	VECTOR_READ(1);
	for (int i = 0; i < 4; i++)
		record_add(out, results[i]);
	record->flags |= RECORD_RETURNED;
	if (thread->settings.errno_offset) {
		record->flags |= RECORD_ERRNO;
		record->error = (int32_t)thread_word((int64_t)thread->settings.errno_offset);
	}
}

static bool stack_copy(const struct thread_state *thread, uint64_t size, struct record_out *out)
{
	struct ring_chunk *chunk = (struct ring_chunk *)out->next;

	if (!size)
		return true;
	if (!copy_bytes(out, AT_EXIT, stack_pointer(thread), size))
		return false;
	chunk->key = thread->progress.regs[abi_registers(ABI_NATIVE)->fp];
	chunk->attribute = ATTRIBUTE_STACK;
	return true;
}

static bool outputs_copy(struct thread_state *thread, uint64_t slot, uint64_t address,
			 struct record_out *out)
{
	struct pending *pending = &thread->pending[pending_index(slot, address)];

	if (pending->slot != slot || pending->return_address != address || !pending->plan)
		return false;

	const struct plan *plan = plan_at(pending->plan);
	const uint64_t *kept = pending->kept;

	pending->slot = 0;
	for (uint32_t keeps = plan->keeps; keeps; keeps &= keeps - 1)
		thread->values[__builtin_ctz(keeps)] = *kept++;
	return run_plan(&plan->steps[plan->exit], thread->values, AT_EXIT, out);
}

/* A slot that is taken already is a tail caller's, and only the tracer can serve both. */
static bool outputs_expect(struct thread_state *thread, const struct hook *hook, uint64_t slot,
			   uint64_t address)
{
	struct pending *pending = &thread->pending[pending_index(slot, address)];
	uint64_t *kept = pending->kept;
	uint32_t plan = hook->plan;

	if (pending->slot == slot && pending->return_address == address &&
	    !((hook->flags & HOOK_EXPORT) && pending->plan == plan))
		return false;
	pending->slot = slot;
	pending->return_address = address;
	pending->plan = plan;
	for (uint32_t keeps = plan_at(plan)->keeps; keeps; keeps &= keeps - 1)
		*kept++ = thread->values[__builtin_ctz(keeps)];
	return true;
}

static uint64_t vector_read(unsigned number)
{
	uint64_t vectors[VECTOR_COUNT];

	VECTOR_READ(0);
	VECTOR_READ(1);
	VECTOR_READ(2);
	VECTOR_READ(3);
	VECTOR_READ(4);
	VECTOR_READ(5);
	VECTOR_READ(6);
	VECTOR_READ(7);
	return vectors[number % VECTOR_COUNT];
}

/* A plan sees the stack pointer as the callee will. */
static uint64_t register_read(const struct thread_state *thread, const struct plan *plan,
			      unsigned slot, uint64_t sp)
{
	const struct abi_registers *registers = abi_registers(ABI_NATIVE);

	if (slot >= GENERAL_SLOTS)
		return vector_read(slot - GENERAL_SLOTS);
	if (slot == registers->sp_slot)
		return sp;

	unsigned lent = registers->count > GENERAL_SLOTS ? plan_loans(plan)->registers[slot] : 0;

	return thread->progress.regs[lent ? lent : slot];
}

static bool call_begin(struct thread_state *thread, const struct hook *hook, uint64_t *registers,
		       uint64_t return_address, struct record_out *out)
{
	const struct plan *plan = plan_at(hook->plan);
	uint64_t sp = stack_pointer(thread) -
		      (hook->flags & HOOK_CALL ? abi_registers(ABI_NATIVE)->pushed : 0);

	for (uint32_t reads = plan->reads; reads; reads &= reads - 1) {
		unsigned number = __builtin_ctz(reads);

		*registers++ = thread->values[number] = register_read(thread, plan, number, sp);
	}
	if (steps_have_work(plan->steps) && !run_plan(plan->steps, thread->values, AT_ENTRY, out))
		return false;
	return !plan->exit || !return_address ||
	       outputs_expect(thread, hook, slot_at_entry(sp), return_address);
}

static bool hit_publish(struct thread_state *thread, const struct hook *hook, bool has_returned,
			uint64_t return_address)
{
	const struct plan *plan = hook->plan ? plan_at(hook->plan) : NULL;
	uint64_t sp = stack_pointer(thread);
	struct record_out out;
	struct ring_record *record = record_open(thread, &out);

	if (!record ||
	    !require(thread, DECLINE_CALLER,
		     !return_address || return_is_watched(return_address, plan && plan->exit)))
		return false;
	record->kind = RECORD_HIT;
	record->flags = hook->flags & HOOK_GO ? RECORD_GO : 0;
	record->reads = plan ? plan->reads : 0;
	record->address = hook->address;
	record->sp = sp;
	record->word = return_address;
	if ((hook->flags & HOOK_GO) && !goroutine_add(&out, thread->progress.regs[GO_G], sp) &&
	    !goroutine_add(&out, go_other_g(), sp))
		return false;
	if (has_returned)
		results_add(thread, record, &out);

	uint64_t *registers = (uint64_t *)out.next;

	for (uint32_t reads = record->reads; reads; reads &= reads - 1)
		out.next += sizeof *registers;
	if (has_returned &&
	    !require(thread, DECLINE_ROOM, stack_copy(thread, hook->stack_size, &out)))
		return false;
	if (has_returned && (hook->flags & HOOK_OUTPUTS) &&
	    !require(thread, DECLINE_OUTPUTS,
		     outputs_copy(thread, sp - sizeof sp, hook->address, &out)))
		return false;
	if (plan && !require(thread, DECLINE_PLAN,
			     call_begin(thread, hook, registers, return_address, &out)))
		return false;
	record_commit(thread, record, &out, STAGE_FIRED);
	return true;
}

uint64_t probe_hit(struct thread_state *thread, const struct hook *hook)
{
	if (!(thread->settings.mode & MODE_SHOWN))
		return way_back(hook);

	const uint64_t *regs = thread->progress.regs;
	bool has_returned = return_is_seen(regs, hook);
	uint64_t return_address = hook->flags & HOOK_FUNCTION ? return_address_of(regs)
				  : hook->flags & HOOK_CALL   ? hook->address + hook->call_size
							      : 0;

	if (!has_returned && !(hook->flags & HOOK_REPORTS))
		return way_back(hook);
	if (hook->callers_end &&
	    (return_address < hook->callers_start || return_address >= hook->callers_end))
		return way_back(hook);
	if (!hit_publish(thread, hook, has_returned, return_address))
		return (uintptr_t)agent_trap;
	/* So that a jump to this site is not taken for another return. */
	if (has_returned)
		return_forget(regs);
	return way_back(hook);
}
