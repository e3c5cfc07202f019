/* The anchor is the base of %gs, which most programs leave alone: see agent/x86/layout.h. */
#include "fast/anchor.h"

#include <asm/prctl.h>

#include "agent/x86/layout.h"
#include "fast/agent.h"
#include "probe/area.h"
#include "trace/memory.h"

const char anchor_conflict[] = "the program has a use of its own for %gs";

/* They are f3, a REX prefix, 0f ae, and a ModRM byte from c8 to cf or from d8 to df. */
static bool has_rdgsbase_or_wrgsbase(const uint8_t *bytes, size_t size)
{
	const uint8_t *end = bytes + size;

	for (const uint8_t *at = bytes + 3; at + 1 < end; at++) {
		if (!(at = memchr(at, 0xae, end - 1 - at)))
			break;
		if (at[-1] == 0x0f && (at[1] & 0xe8) == 0xc8 && (at[-2] & 0xf0) == 0x40 &&
		    at[-3] == 0xf3)
			return true;
	}
	return false;
}

bool anchor_is_moved_by_code(const struct module *module)
{
	static uint8_t piece[64 << 10];

	for (uint64_t at = module->start; at < module->end; at += sizeof piece - INSN_SIZE_MAX) {
		size_t size = MIN(sizeof piece, module->end - at);

		if (image_peek(module->image, at - module->file_base, piece, size) &&
		    has_rdgsbase_or_wrgsbase(piece, size))
			return true;
	}
	return false;
}

bool anchor_is_wanted_by_call(const struct syscall *syscall)
{
	uint32_t code = syscall->args[0];

	return (code == ARCH_SET_GS || code == ARCH_GET_GS) &&
	       duty_of(syscall->abi, syscall->number) == DUTY_ARCH_PRCTL;
}

void anchor_start(struct task *task)
{
	(void)task;
}

/* A new thread or process starts with its parent's base, and with its parent's task->anchor. */
bool anchor_update(struct task *task, bool is_wanted)
{
	uint64_t wanted = is_wanted ? ring_block(task->ring) - ANCHOR_ORIGIN : 0;

	if (task->anchor == wanted)
		return true;
	if (task_regs(task)->raw.gs_base != task->anchor || task_regs(task)->raw.gs) {
		task->anchor = 0;
		return !is_wanted;
	}
	task_edit_regs(task)->raw.gs_base = task->anchor = wanted;
	return true;
}

bool anchor_has_faulted(struct task *task, const siginfo_t *info)
{
	uint64_t ip = regs_ip(task_regs(task)), start;

	return info->si_signo == SIGSEGV && info->si_code > 0 && area_mark_at(code_of(task), ip) &&
	       memory_peek(task, ip, &start, sizeof start) && start == HOOK_CODE_START;
}

void anchor_fill(const struct ring *ring, struct block *block)
{
	block->anchor[0] = ring_block(ring);
}

/* No thread depends on another's, so the rest take nothing. */
void anchor_publish(struct task *through, const struct ring *ring)
{
	(void)through;
	(void)ring;
}

void anchor_renew(struct task *task)
{
	(void)task;
}

void anchor_drop(struct task *task)
{
	(void)task;
}
