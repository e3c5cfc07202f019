/*
 * The state pointer is the base of %gs, which most programs leave alone: see
 * capture/agent/x86/layout.h.
 */
#include "capture/patch/state_pointer.h"

#include <asm/prctl.h>

#include "capture/agent/x86/layout.h"
#include "capture/arch/x86/length.h"
#include "capture/patch/agent.h"
#include "capture/probe/area.h"
#include "capture/remote/memory.h"

const char state_pointer_conflict[] = "the program has a use of its own for %gs";

/* They are f3, a REX prefix, 0f ae, and a ModRM byte from c8 to cf or from d8 to df. */
static bool has_rdgsbase_or_wrgsbase(const uint8_t *bytes, size_t size)
{
	const uint8_t *end = bytes + size;

	for (const uint8_t *at = bytes + 2; at + 2 < end; at++) {
		if (!(at = opcode_search(at, end - 1 - at, 0xae)))
			break;
		if ((at[2] & 0xe8) == 0xc8 && (at[-1] & 0xf0) == 0x40 && at[-2] == 0xf3)
			return true;
	}
	return false;
}

bool state_pointer_is_moved_by_code(const struct module *module)
{
	static uint8_t displaced[64 << 10];

	for (uint64_t at = module->start; at < module->end;
	     at += sizeof displaced - INSN_SIZE_MAX) {
		size_t size = MIN(sizeof displaced, module->end - at);

		if (image_peek(module->image, at - module->file_base, displaced, size) &&
		    has_rdgsbase_or_wrgsbase(displaced, size))
			return true;
	}
	return false;
}

bool state_pointer_is_wanted_by_call(const struct syscall *syscall)
{
	uint32_t code = syscall->args[0];

	return (code == ARCH_SET_GS || code == ARCH_GET_GS) &&
	       policy_of(syscall->abi, syscall->number) == POLICY_ARCH_PRCTL;
}

void state_pointer_start(struct task *task)
{
	(void)task;
}

/*
 * A new thread or process starts with its parent's base, and with its parent's
 * task->patch.state_pointer.
 */
bool state_pointer_update(struct task *task, bool is_wanted)
{
	uint64_t wanted = is_wanted ? ring_thread_state(task->ring) - GS_BASE_ORIGIN : 0;

	if (task->patch.state_pointer == wanted)
		return true;
	if (task_regs(task)->raw.gs_base != task->patch.state_pointer || task_regs(task)->raw.gs) {
		task->patch.state_pointer = 0;
		return !is_wanted;
	}
	task_edit_regs(task)->raw.gs_base = task->patch.state_pointer = wanted;
	return true;
}

bool state_pointer_has_faulted(struct task *task, const siginfo_t *info)
{
	uint64_t ip = regs_ip(task_regs(task)), start;

	return info->si_signo == SIGSEGV && info->si_code > 0 && area_mark_at(code_of(task), ip) &&
	       memory_peek(task, ip, &start, sizeof start) && start == HOOK_CODE_START;
}

void state_pointer_fill(const struct ring *ring, struct thread_state *thread_state)
{
	thread_state->links[0] = ring_thread_state(ring);
}

/* No thread depends on another's, so the rest take nothing. */
void state_pointer_publish(struct task *through, const struct ring *ring)
{
	(void)through;
	(void)ring;
}

void state_pointer_renew(struct task *task)
{
	(void)task;
}

void state_pointer_drop(struct task *task)
{
	(void)task;
}
