#include "capture/probe/bytes.h"

#include <stdlib.h>

#include "capture/ptrace/tracer.h"
#include "capture/ptrace/wait.h"
#include "capture/remote/batch.h"
#include "capture/remote/memory.h"
#include "core/base/diag.h"

/* The tracer then stays with the process, since a trap that is left behind would kill it. */
static void note_failed_write(struct task *task)
{
	struct space *space = task_space(task);

	if (!space->is_stuck && thread_is_at_event(&task->thread) && wait_still_holds(task->tid)) {
		space->is_stuck = true;
		diag_warn("can't take strata's code out of process %d, whose memory refuses to be "
			  "written; strata-keeper stays with it, and must not be killed",
			  task->process->pid);
	}
}

static bool write_at(struct task *task, struct site *site, size_t offset, const void *bytes)
{
	site->changed_at = ++tracer.clock;
	if (memory_poke(task, site->address + offset, bytes, TRAP_SIZE))
		return true;
	if (site->changed_size && bytes_are_ours(task, site))
		note_failed_write(task);
	return false;
}

static void note_change(struct code *code, uint64_t address)
{
	VEC_FOR_EACH (module, &code->modules) {
		if (!module->is_changed && address - module->start < module->end - module->start) {
			module->is_changed = true;
			code->edition++;
		}
	}
}

bool bytes_put(struct task *task, struct site *site, size_t offset, const void *bytes)
{
	if (!task_space(task)->lifted_ns && !write_at(task, site, offset, bytes))
		return false;
	memcpy(site->written + offset, bytes, TRAP_SIZE);
	note_change(code_of(task), site->address);
	return true;
}

size_t bytes_count(const struct site *site)
{
	return site->has_jump ? MIN(site->replaced_size, JUMP_SIZE) : site->changed_size;
}

static bool site_holds(struct task *task, const struct site *site, const uint8_t *bytes)
{
	uint8_t present[JUMP_SIZE];

	return memory_peek(task, site->address, present, bytes_count(site)) &&
	       memcmp(present, bytes, bytes_count(site)) == 0;
}

bool bytes_are_ours(struct task *task, const struct site *site)
{
	return task_space(task)->lifted_ns || site_holds(task, site, site->written);
}

void bytes_explain_loss(const struct task *task, const struct site *site)
{
	static bool has_explained;
	const struct module *module = code_module_at(code_of(task), site->address);

	if (has_explained || !module || !task->thread.is_shown || !site_has_openings(site))
		return;
	has_explained = true;
	diag_warn("process %d rewrote its code in %s, and strata's breakpoints with it; the calls "
		  "there since are missing",
		  task->process->pid, image_name(module->image));
}

static void forget_change(struct site *site)
{
	site->stub = site->cover = site->hook = site->changed_size = 0;
	site->has_jump = false;
}

static void forget_with_covered(struct task *task, struct site *site)
{
	for (size_t offset = TRAP_SIZE; offset < bytes_count(site); offset += TRAP_SIZE) {
		struct site *covered = site_find(code_of(task), site->address + offset);

		if (covered && covered->cover == site->address)
			forget_change(covered);
	}
	forget_change(site);
}

/*
 * A patch of the program's that is shorter than a jump leaves the jump's end. Its start can't be
 * told from the program's own jump, which begins with the same byte.
 */
void bytes_disown(struct task *task, struct site *site)
{
	uint8_t present[JUMP_SIZE];

	if (JUMP_COVERS_SITES && memory_peek(task, site->address, present, bytes_count(site)))
		for (size_t at = bytes_count(site) - TRAP_SIZE;
		     at > 0 && memcmp(present + at, site->written + at, TRAP_SIZE) == 0;
		     at -= TRAP_SIZE)
			write_at(task, site, at, site->original + at);
	forget_with_covered(task, site);
}

/*
 * As in capture/probe/jump.h, each instruction under a jump is at every moment whole or starts with
 * a trap.
 */
static void site_lift(struct task *task, struct site *site)
{
	if (!site_holds(task, site, site->written)) {
		bytes_disown(task, site);
		return;
	}
	if (site->has_jump)
		write_at(task, site, 0, TRAP_BYTES);
	for (size_t at = bytes_count(site); at > 0; at -= TRAP_SIZE)
		write_at(task, site, at - TRAP_SIZE, site->original + at - TRAP_SIZE);
}

static void site_write_again(struct task *task, struct site *site)
{
	if (!site_holds(task, site, site->original) || !write_at(task, site, 0, TRAP_BYTES)) {
		forget_with_covered(task, site);
		return;
	}
	for (size_t at = TRAP_SIZE; at < bytes_count(site); at += TRAP_SIZE)
		write_at(task, site, at, site->written + at);
	if (site->has_jump)
		write_at(task, site, 0, site->written);
}

static int by_address(const void *a, const void *b)
{
	const struct site *left = *(void *const *)a, *right = *(void *const *)b;

	return (left->address > right->address) - (left->address < right->address);
}

/* A jump may have the next site's bytes in its offset, so it goes out first and comes back last. */
void bytes_lift_all(struct task *task, bool is_lifted)
{
	const struct code *code = code_of(task);

	if (!code)
		return;

	void **sites = map_values(&code->sites);
	size_t count = code->sites.count;
	bool is_batched = batch_begin(task);

	qsort(sites, count, sizeof *sites, by_address);
	for (size_t i = 0; i < count; i++) {
		struct site *site = sites[is_lifted ? i : count - 1 - i];

		if (!site->changed_size || site->cover)
			continue;
		if (is_lifted)
			site_lift(task, site);
		else
			site_write_again(task, site);
	}
	if (is_batched)
		batch_end(task);
	free(sites);
}
