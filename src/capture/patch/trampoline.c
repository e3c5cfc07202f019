#include "capture/patch/trampoline.h"

#include "capture/patch/agent.h"
#include "capture/patch/patch.h"
#include "capture/patch/plans.h"
#include "capture/probe/area.h"
#include "capture/probe/jump.h"
#include "capture/probe/probe.h"
#include "capture/probe/rewriting.h"
#include "capture/probe/shadow.h"
#include "capture/remote/memory.h"

static void hook_limit_callers(const struct code *code, struct hook *hook)
{
	hook->callers_start = UINT64_MAX;
	VEC_FOR_EACH (module, &code->modules) {
		if (module->is_caller) {
			hook->callers_start = MIN(hook->callers_start, module->start);
			hook->callers_end = MAX(hook->callers_end, module->end);
		}
	}
}

static const char *hook_open(struct task *task, const struct site *site, enum opening opening,
			     struct hook *hook)
{
	struct probed *probed = site->probe.openings[opening];
	const struct plan *plan = plans_for_probed(probed);

	if (hook->plan)
		return "two calls begin there";
	if (!plan)
		return "its arguments can't be copied by a plan";
	hook->plan = agent_add_plan(task, plan, &probed->loans);
	hook->flags |= HOOK_REPORTS | (opening == OPENING_EXPORT ? HOOK_EXPORT : 0);
	hook->call_size = site->probe.call_size;
	if (!probed->symbol.is_point)
		hook->flags |=
			opening == OPENING_IMPORT && hook->call_size ? HOOK_CALL : HOOK_FUNCTION;
	/* With --lib-from, callers may be loaded later. */
	if (opening == OPENING_EXPORT && !site->probe.roles && !probe_options->lib_from)
		hook_limit_callers(code_of(task), hook);
	return hook->plan ? NULL : "the agent's tables are full";
}

static const char *hook_for_probe(struct task *task, const struct site *site, struct hook *hook)
{
	const char *refusal = NULL;

	if (site->probe.ifunc || (site->probe.roles & ~(ROLE_LANDING | ROLE_SETJMP)))
		return "the tracer follows the loader or an exception there";
	hook->flags = (site->is_go ? HOOK_GO : 0) | (site->has_outputs ? HOOK_OUTPUTS : 0) |
		      (site->probe.roles ? HOOK_REPORTS : 0) |
		      (site->probe.roles & ROLE_SETJMP ? HOOK_FUNCTION : 0);
	hook->stack_size = site->stack_size;
	for (enum opening opening = 0; opening < OPENING_COUNT && !refusal; opening++)
		if (site->probe.openings[opening])
			refusal = hook_open(task, site, opening, hook);
	return refusal;
}

const char *displaced_prepare(struct task *task, struct displaced *displaced, uint64_t address)
{
	*displaced = (struct displaced){ .site = site_get(task, address) };
	if (!displaced->site || !code_decode(task, address, &displaced->insn) ||
	    displaced->insn.kind == INSN_UNMOVABLE)
		return "its instruction can't run at another address";

	const char *refusal = shadow_stack_refusal(task, &displaced->insn);

	if (refusal)
		return refusal;
	if (code_module_at(code_of(task), address)->is_writable ||
	    rewriting_is_open(code_of(task), address, displaced->insn.size + JUMP_SIZE))
		return "the program may write its code";

	bool is_probed = displaced->site->changed_size && !displaced->site->is_syscall;

	if (!is_probed && displaced->insn.kind != INSN_SYSCALL)
		return NULL;
	displaced->hook.address = address;
	if (is_probed)
		return displaced->insn.kind == INSN_SYSCALL
			       ? "it is both a probe and a system call"
			       : hook_for_probe(task, displaced->site, &displaced->hook);
	displaced->hook.flags = HOOK_SYSCALL;
	return displaced->insn.size == SYSCALL_INSTRUCTION_SIZE ? NULL
								: "its instruction has a prefix";
}

uint64_t trampoline_build(struct task *task, struct displaced *run, size_t count)
{
	const struct insn *last = &run[count - 1].insn;
	struct stub stub;

	if (!area_open_stub(task, last->address, &stub))
		return 0;

	uint64_t address = stub.address;

	for (struct displaced *displaced = run; displaced < run + count; displaced++) {
		if (displaced->hook.address) {
			displaced->hook.resume = stub_end(&stub) + hook_code_size;
			displaced->hook_index = agent_add_hook(task, &displaced->hook);
			stub.is_broken |= !displaced->hook_index;
			patch_add_hook(&stub, displaced->site, displaced->hook_index);
		}
		displaced->stub = stub_end(&stub);
		stub_move(&stub, &displaced->insn);
	}
	if (insn_falls_through(last))
		stub_leave(&stub, insn_end(last));
	return area_commit_stub(task, &stub) ? address : 0;
}

bool trampoline_connect(struct task *task, const struct displaced *run, size_t count,
			const uint8_t jump[JUMP_SIZE])
{
	struct site *first = run[0].site;

	for (const struct displaced *displaced = run; displaced < run + count; displaced++) {
		displaced->site->stub = displaced->stub;
		displaced->site->hook = displaced->hook_index;
		displaced->site->is_syscall = displaced->hook.flags & HOOK_SYSCALL;
		displaced->site->cover = displaced->site == first ? 0 : first->address;
		displaced->site->hits = 0;
	}
	first->replaced_size = insn_end(&run[count - 1].insn) - first->address;
	return jump_write(task, first, jump);
}

/* A jump that begins just before the run may have the run's bytes in its offset. */
static bool is_untouched(struct task *task, const struct displaced *run, size_t count)
{
	uint64_t start = run[0].insn.address, end = insn_end(&run[count - 1].insn);
	uint8_t present[LEAD_IN_MAX * INSN_SIZE_MAX];

	for (uint64_t at = start - (JUMP_SIZE - TRAP_SIZE); at < end; at += TRAP_SIZE) {
		const struct site *site = site_find(code_of(task), at);

		if (site && site->changed_size)
			return false;
	}
	if (rewriting_is_open(code_of(task), start, end - start) ||
	    !memory_peek(task, start, present, end - start))
		return false;
	for (const struct displaced *each = run; each < run + count; each++)
		if (memcmp(present + (each->insn.address - start), each->insn.bytes,
			   each->insn.size) != 0)
			return false;
	return true;
}

bool trampoline_patch_lead_in(struct task *task, const struct module *module,
			      const struct lead_in *lead_in)
{
	struct displaced run[LEAD_IN_MAX], *call = &run[lead_in->count - 1];
	uint8_t jump[JUMP_SIZE];

	for (size_t i = 0; i < lead_in->count; i++) {
		run[i] = (struct displaced){ .insn = lead_in->run[i] };
		run[i].insn.address += module->bias;
		run[i].insn.target += module->bias;
	}

	struct range range = { run[0].insn.address, insn_end(&call->insn) };

	if (module->is_writable || !is_untouched(task, run, lead_in->count))
		return false;

	struct site *host = site_get(task, range.start);

	if (!host)
		return false;

	struct site at_call = { .address = call->insn.address, .is_go = host->is_go };

	call->hook = (struct hook){ .address = at_call.address, .flags = HOOK_SYSCALL };
	call->site = &at_call;
	run[0].site = host;

	uint64_t trampoline = trampoline_build(task, run, lead_in->count);

	if (!trampoline || !patch_encode_jump(range.start, trampoline, jump) ||
	    !trampoline_connect(task, run, 1, jump))
		return false;
	host->is_syscall = true;
	VEC_PUSH(&code_of(task)->lead_ins, range);
	return true;
}
