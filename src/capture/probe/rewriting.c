#include "capture/probe/rewriting.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "capture/probe/bytes.h"
#include "capture/probe/jump.h"
#include "capture/probe/modules.h"
#include "capture/probe/probe.h"
#include "capture/ptrace/tracer.h"
#include "capture/remote/memory.h"
#include "core/base/diag.h"
#include "range.h"

/* Debian 12's headers lack these. */
enum { ADVICE_DONTNEED_LOCKED = 24, ADVICE_GUARD_INSTALL = 102, ADVICE_GUARD_REMOVE };

/* The whole pages that the call's first two arguments name. */
static struct range range_of_call(const struct syscall *call)
{
	return range_of(call->args[0], roundup(call->args[1], (uint64_t)getpagesize()));
}

static const struct module *module_within(const struct code *code, struct range range)
{
	VEC_FOR_EACH (module, &code->modules)
		if (range_overlaps(range, (struct range){ module->start, module->end }))
			return module;
	return NULL;
}

bool rewriting_is_open(const struct code *code, uint64_t address, size_t size)
{
	return map_get(&code->writable_pages, address / PAGE_BYTES) ||
	       map_get(&code->writable_pages, (address + size - 1) / PAGE_BYTES);
}

static void mark_pages(struct code *code, struct range range, bool is_writable)
{
	VEC_FOR_EACH (module, &code->modules) {
		for (uint64_t page = MAX(range.start, module->start) / PAGE_BYTES;
		     page * PAGE_BYTES < MIN(range.end, module->end); page++) {
			if (is_writable)
				map_put(&code->writable_pages, page, module->image);
			else
				map_remove(&code->writable_pages, page);
		}
	}
}

static bool is_within(const struct site *site, struct range range)
{
	return range_overlaps(range, range_of(site->address, INSN_SIZE_MAX));
}

/* Text relocations make code writable too, but only while none of it runs. */
static void explain_open(const struct task *task, const struct site *site)
{
	static const struct image *last_explained;
	const struct module *module = code_module_at(code_of(task), site->address);

	if (!module || !module->is_settled || module->image == last_explained)
		return;
	last_explained = module->image;
	diag_warn(
		"process %d makes code in %s writable, so its calls there are left out for as long "
		"as it stays so",
		task->process->pid, image_name(module->image));
}

static void take_out(struct task *task, struct range range, bool may_run)
{
	mark_pages(code_of(task), range, true);
	jumps_remove_lead_ins(task, range);
	MAP_FOR_EACH (entry, &code_of(task)->sites) {
		struct site *site = entry->value;

		if (!site->changed_size || !is_within(site, range))
			continue;
		if (may_run && site_has_openings(site))
			explain_open(task, site);
		site->lapses += may_run;
		site_remove(task, site);
	}
}

static void put_back(struct task *task, struct range range)
{
	MAP_FOR_EACH (entry, &code_of(task)->sites) {
		struct site *site = entry->value;
		bool had_trap = site->changed_size;

		if (!is_within(site, range) || (had_trap && bytes_are_ours(task, site)) ||
		    rewriting_is_open(code_of(task), site->address, INSN_SIZE_MAX))
			continue;
		if (had_trap)
			bytes_disown(task, site);
		site->stub = 0; /* The instruction may have changed. */
		if ((!had_trap && !site_is_wanted(site)) || site_plant(task, site->address))
			continue;
		site->lapses++;
		if (site_has_openings(site))
			probe_explain(&site->probe, "the program has rewritten its code");
	}
}

/* A jump may lie across two pages, of which only one is discarded. */
static void take_out_jumps(struct task *task, struct range range)
{
	MAP_FOR_EACH (entry, &code_of(task)->sites)
		if (((struct site *)entry->value)->has_jump && is_within(entry->value, range))
			jumps_remove_over(task, entry->key);
}

static bool discards(const struct syscall *call)
{
	int advice = (int)call->args[2];

	return call->policy == POLICY_MADVISE &&
	       (advice == MADV_DONTNEED || advice == ADVICE_DONTNEED_LOCKED ||
		advice == ADVICE_GUARD_INSTALL || advice == ADVICE_GUARD_REMOVE);
}

static bool opens(const struct syscall *call)
{
	return (call->policy == POLICY_MPROTECT && (call->args[2] & PROT_WRITE)) ||
	       (call->policy == POLICY_MREMAP && (call->args[3] & MREMAP_MAYMOVE));
}

static const struct module *module_of_call(const struct task *task)
{
	const struct syscall *call = &task->syscall;

	if (call->policy < POLICY_MUNMAP || call->policy > POLICY_MREMAP ||
	    task_space(task)->is_restored)
		return NULL;
	return module_within(code_of(task), range_of_call(call));
}

static void note_own_pages(struct code *code, struct range range)
{
	VEC_FOR_EACH (module, &code->modules) {
		if (range_overlaps(range, (struct range){ module->start, module->end })) {
			module->has_own_pages = true;
			code->edition++;
		}
	}
}

/* With userfaultfd, the call may wait for another thread to hear of it. */
bool rewriting_call_runs_alone(struct task *task)
{
	const struct space *space = task_space(task);

	return tracer.alters_all && space->code && space->live_tasks > 1 &&
	       !space->has_userfaults && discards(&task->syscall) && module_of_call(task);
}

void rewriting_call_entered(struct task *task)
{
	struct syscall *call = &task->syscall;

	if (opens(call) || call->policy == POLICY_MUNMAP ||
	    (call->policy == POLICY_MMAP && (call->args[3] & MAP_FIXED)))
		note_own_pages(code_of(task), range_of_call(call));
	if (call->policy == POLICY_MREMAP && (call->args[3] & MREMAP_FIXED))
		note_own_pages(code_of(task), range_of(call->args[4], call->args[2]));
	if (!module_of_call(task))
		return;
	call->is_awaited = true;
	if (opens(call))
		take_out(task, range_of_call(call),
			 call->policy == POLICY_MREMAP || (call->args[2] & PROT_EXEC));
	else if (discards(call))
		take_out_jumps(task, range_of_call(call));
}

void rewriting_call_exited(struct task *task, int64_t result)
{
	const struct syscall *call = &task->syscall;
	const struct module *module = module_of_call(task);
	bool has_failed = result < 0 && result >= -ERRNO_MAX;

	if (!module)
		return;
	if (opens(call) ? has_failed : call->policy == POLICY_MPROTECT && !has_failed) {
		mark_pages(code_of(task), range_of_call(call), false);
		put_back(task, range_of_call(call));
	} else if (discards(call)) {
		put_back(task, range_of_call(call));
	} else if (call->policy == POLICY_MUNMAP && !module->is_main) {
		/* An executable's code is unmapped only to make room for a copy of itself. */
		modules_forget_unmapped(task);
	}
}
