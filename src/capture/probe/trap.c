#include "capture/probe/trap.h"

#include <sys/ptrace.h>

#include "capture/probe/area.h"
#include "capture/probe/bytes.h"
#include "capture/probe/copies.h"
#include "capture/probe/hit.h"
#include "capture/probe/loading.h"
#include "capture/probe/probe.h"
#include "capture/probe/rewriting.h"
#include "capture/ptrace/request.h"
#include "capture/ptrace/status.h"
#include "capture/ptrace/tracer.h"
#include "capture/remote/call.h"
#include "capture/remote/journal.h"
#include "capture/remote/memory.h"
#include "capture/remote/trap_signal.h"
#include "capture/syscall/allstop_request.h"

static void give_up(struct task *task, struct site *site, const char *why)
{
	probe_explain(&site->probe, why);
	site->probe = (struct probe){ 0 };
	site_remove(task, site);
}

/*
 * A site without a stub is stepped over in place. The program's own trap would be taken for ours,
 * and a step may wait for a page that a stopped thread has to serve.
 */
static void go_on_without_stub(struct task *task, struct site *site, const char *obstacle)
{
	if (!task_is_stopped(task))
		return;
	if (insn_is_trap(site->original) || task_space(task)->has_userfaults) {
		give_up(task, site, obstacle);
		return;
	}
	task->hold.awaits_step = true;
	allstop_request(task, JOB_STEP);
}

static bool enters_kernel(struct task *task, uint64_t address)
{
	ABI_FOR_EACH_TRACED (abi)
		if (memory_holds_syscall(task, abi, address))
			return true;
	return false;
}

void trap_step_over(struct task *task)
{
	uint64_t address = regs_ip(task_regs(task));
	struct site *site = site_find(code_of(task), address);

	if (!site || !site->changed_size || !bytes_put(task, site, 0, site->original))
		return;

	struct stack_position stack_position = hit_stack_position(task, site);
	bool has_stepped = remote_step(task, enters_kernel(task, address));

	bytes_put(task, site, 0, TRAP_BYTES);
	tracer.counts.steps += has_stepped;
	/* A signal has come first, or the instruction repeats itself. */
	if (regs_ip(task_regs(task)) == address && task->thread.is_shown && site_has_openings(site))
		frames_expect_rerun(task, address, stack_position);
	if (!has_stepped)
		task_store_regs(task);
}

/*
 * A return site stays while it sees returns. If a loop passes it for nothing, it goes; unless the
 * agent, in another thread, may just have counted on it.
 */
static bool can_go(struct task *task, const struct site *site)
{
	return !site_is_wanted(site) && !site->cover && !site->has_jump &&
	       (!code_of(task)->has_jumps || task_space(task)->tasks == 1);
}

/* The trap has been taken out, but a copy of the code may have brought it back. */
static void take_out_returned_trap(struct task *task, struct site *site)
{
	uint8_t present[TRAP_SIZE];

	if (memory_peek(task, site->address, present, TRAP_SIZE) && insn_is_trap(present))
		bytes_put(task, site, 0, site->original);
}

bool trap_fire(struct task *task, struct trap *trap)
{
	struct site *site = trap->site;

	if (task_space(task)->is_restored) {
		take_out_returned_trap(task, site);
		return false;
	}
	trap->hit = hit_of_stop(task, site);
	loading_hit(task, &trap->hit);
	trap->has_ended_call = probe_options && hit_handle(task, &trap->hit);
	return true;
}

void trap_send_on(struct task *task, const struct trap *trap)
{
	struct site *site = trap->site;

	if (!task_is_stopped(task))
		return;
	if (!site->changed_size) {
		take_out_returned_trap(task, site);
		return;
	}
	if (!trap->has_ended_call && can_go(task, site)) {
		site_remove(task, site);
		if (!site->changed_size)
			return;
	}

	const char *obstacle = site_prepare(task, site);

	if (obstacle)
		go_on_without_stub(task, site, obstacle);
	else
		regs_set_ip(task_edit_regs(task), site->stub);
}

void trap_signal_returned(struct task *task)
{
	struct code *code = code_of(task);
	struct site *site = code ? site_find(code, task->syscall.ip - SIGNAL_RETURN_SIZE) : NULL;

	if (!site || !site->is_signal_return || !site->waiting)
		return;

	struct hit hit = hit_of_stop(task, site);

	hit.time_ns = task->syscall.entry_ns;
	hit.follows_return = true;
	hit_handle(task, &hit);
}

/* A site under the last byte of a jump may trap with SIGILL. The jump may be gone by now. */
static bool claim_illegal(struct task *task, struct trap *trap)
{
	uint64_t ip = regs_ip(task_regs(task));
	const struct site *cover = site_find(code_of(task), ip - (JUMP_SIZE - 1));
	struct site *site = site_find(code_of(task), ip);
	uint8_t own[2] = { 0 };

	if (!site || !cover || !cover->has_had_jump)
		return false;
	code_read(task, ip, own, sizeof own);
	if (!site->cover && memcmp(own, "\x0f\x0b", sizeof own) == 0) /* The program's ud2. */
		return false;
	trap->site = site;
	return true;
}

/*
 * The kernel keeps one SIGTRAP at a time. If the program's own was queued, that is what ours is
 * reported as, and the address tells whether the trap ran as well.
 */
static bool trap_ran_unseen(struct task *task, const struct site *site)
{
	struct insn insn;

	if (task->mask.blocked & signal_bit(SIGTRAP))
		return true;
	return code_decode(task, site->address, &insn) && insn.size > TRAP_SIZE;
}

/* A stub that is too far from the program to jump back ends in a trap. */
static bool claim_stub_exit(struct task *task, uint64_t address, bool is_ours)
{
	const struct mark *mark = area_mark_at(code_of(task), address);
	uint8_t present[TRAP_SIZE];

	if (!mark || mark->stage != MARK_BEFORE ||
	    !memory_peek(task, address, present, TRAP_SIZE) ||
	    memcmp(present, TRAP_BYTES, TRAP_SIZE) != 0)
		return false;
	call_leave_stub(task_edit_regs(task), mark, code_memory(task));
	task->signal = is_ours ? 0 : SIGTRAP;
	return true;
}

/* A program that has made its code writable may put breakpoints of its own into it. */
static bool is_programs_new_trap(struct task *task, const struct site *site)
{
	uint8_t present[TRAP_SIZE];

	return rewriting_is_open(code_of(task), site->address, TRAP_SIZE) &&
	       site->changed_at < task->resumed_at &&
	       memory_peek(task, site->address, present, TRAP_SIZE) && insn_is_trap(present);
}

static bool claim_copied(struct task *task, uint64_t address)
{
	if (!copy_mend_trap(task, address))
		return false;
	regs_set_ip(task_edit_regs(task), address);
	return true;
}

/* A copied jump ends where nothing is mapped to run, or in an unused part of strata's memory. */
static bool is_astray(struct task *task, const siginfo_t *info, uint64_t ip)
{
	if (info->si_signo == SIGSEGV)
		return (uintptr_t)info->si_addr == ip;
	return info->si_signo == (ZEROS_CAN_RUN ? SIGTRAP : SIGILL) &&
	       !site_find(code_of(task), ip) &&
	       journal_overlaps(task_space(task)->journal, range_of(ip, 1)) &&
	       !area_mark_at(code_of(task), ip);
}

static bool claim_stray_jump(struct task *task, const siginfo_t *info)
{
	uint64_t ip = regs_ip(task_regs(task)) - (info->si_signo == SIGTRAP ? TRAP_ADVANCE : 0);
	uint64_t copy = is_astray(task, info, ip) ? copy_mend_jump(task, ip) : 0;

	if (!copy)
		return false;
	regs_set_ip(task_edit_regs(task), copy);
	return true;
}

static bool claim(struct task *task, const siginfo_t *info, struct trap *trap)
{
	if (info->si_code > 0 && code_of(task) && code_of(task)->has_jumps &&
	    claim_stray_jump(task, info))
		return true;
	if (JUMP_COVERS_SITES && info->si_signo == SIGILL && info->si_code > 0 && code_of(task))
		return claim_illegal(task, trap);
	if (info->si_signo != SIGTRAP || !code_of(task))
		return false;

	uint64_t address = regs_ip(task_regs(task)) - TRAP_ADVANCE;
	struct site *site = site_find(code_of(task), address);
	bool is_ours = info->si_code == TRAP_SI_CODE,
	     is_blocked = task->mask.blocked & signal_bit(SIGTRAP);

	if (!site)
		return ((is_ours || is_blocked) && claim_stub_exit(task, address, is_ours)) ||
		       (is_ours && claim_copied(task, address));
	if (!site->changed_size &&
	    (insn_is_trap(site->original) || is_programs_new_trap(task, site)))
		return false;
	if (!is_ours && !trap_ran_unseen(task, site))
		return false;
	regs_set_ip(task_edit_regs(task), site->address);
	if (!is_ours && !is_blocked)
		return false;
	/* The kernel queues a signal again if it is blocked when it is passed on. */
	task->signal = is_ours ? 0 : SIGTRAP;
	trap->site = site;
	return true;
}

bool trap_claim(struct task *task, const siginfo_t *info, struct trap *trap)
{
	if (!claim(task, info, trap))
		return false;
	if (!trap_signal_repair(task, info->si_signo))
		trap->site = NULL;
	return true;
}

/* Where a trap stops at itself, the program's handler steps over its own, which so has run. */
static bool has_met_own_trap(struct task *task, const struct site *site)
{
	siginfo_t info;

	return insn_is_trap(site->original) && request_siginfo(task, &info) &&
	       info.si_signo == SIGTRAP && info.si_code == TRAP_SI_CODE;
}

void trap_leave_stub(struct task *task)
{
	const struct mark *mark = area_mark_at(code_of(task), regs_ip(task_regs(task)));

	if (!mark)
		return;

	const struct site *site = site_find(code_of(task), mark->original);

	call_leave_stub(task_edit_regs(task), mark, code_memory(task));
	if (mark->stage == MARK_PASSED && site && site_has_openings(site) &&
	    task->thread.is_shown && !has_met_own_trap(task, site))
		frames_expect_rerun(task, site->address, hit_stack_position(task, site));
}
