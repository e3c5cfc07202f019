#include "capture/probe/loading.h"

#include "capture/probe/area.h"
#include "capture/probe/bodies.h"
#include "capture/probe/library.h"
#include "capture/probe/modules.h"
#include "capture/probe/probe.h"
#include "capture/probe/probed.h"
#include "capture/probe/survey.h"
#include "capture/remote/batch.h"
#include "capture/remote/memory.h"
#include "core/base/diag.h"

enum { NAME_SIZE_MAX = 1024, LOOKUPS_MAX = 16 };

static bool has_settled_any;

static bool module_holds(const struct module *module, const struct planned *planned)
{
	return module->bias + planned->address - module->start < module->end - module->start;
}

static void plant_survey(struct task *task, const struct module *module)
{
	VEC_FOR_EACH (planned, &survey_probes(module->image, module->is_main)->probes) {
		if (!module_holds(module, planned) ||
		    site_add(task, module->bias + planned->address, &planned->probe))
			continue;
		if (thread_is_at_event(&task->thread))
			probe_explain(&planned->probe, "its code in memory is not the file's, or "
						       "can't be written");
	}
}

void loading_update(struct task *task)
{
	struct code *code = code_of(task);
	size_t first_new = modules_update(task, task->life == TASK_AFTER_EXEC);
	bool is_batched = batch_begin(task);

	for (size_t i = first_new; i < code->modules.count; i++) {
		const struct module *module = &code->modules.items[i];

		area_reserve(task, module->start);
		plant_survey(task, module);
		if (module->is_main)
			site_add(task, code->entry, &(struct probe){ .roles = ROLE_ENTRY });
	}
	if (first_new < code->modules.count)
		library_bind(task, first_new);
	if (is_batched)
		batch_end(task);
}

static void semaphores_add(struct task *task, const struct module *module, int step)
{
	VEC_FOR_EACH (planned, &survey_probes(module->image, module->is_main)->probes) {
		uint64_t address = module->bias + planned->semaphore;
		uint16_t count;

		if (planned->semaphore && module_holds(module, planned) &&
		    memory_peek(task, address, &count, sizeof count) && count + step >= 0)
			memory_poke(task, address, &(uint16_t){ count + step }, sizeof count);
	}
}

/* In a process that was already running, the answer is wherever the loader has put it. */
static bool find_resolved(struct task *task, const struct module *definer, struct probed *ifunc)
{
	VEC_FOR_EACH (module, &code_of(task)->modules) {
		const struct image_import *imports;

		for (size_t i = image_imports(module->image, &imports); i-- > 0;) {
			if (strcmp(imports[i].name, ifunc->symbol.name) != 0)
				continue;

			uint64_t address = memory_word(task, module->bias + imports[i].slot);
			const struct image_code *section =
				image_code_at(definer->image, address - definer->bias);

			if (section && !section->is_plt) {
				bodies_claim(task, address, OPENING_FUNCTION, ifunc);
				return true;
			}
		}
	}
	return false;
}

void loading_catch_up(struct task *task)
{
	VEC_FOR_EACH (module, &code_of(task)->modules)
		VEC_FOR_EACH (planned, &survey_probes(module->image, module->is_main)->probes)
			if (planned->probe.ifunc &&
			    !find_resolved(task, module, planned->probe.ifunc) &&
			    !planned->probe.ifunc->is_unselected)
				diag_warn(
					"can't tell which code the IFUNC %s has chosen; name that "
					"code, or start the program under strata",
					planned->probe.ifunc->symbol.name);
	loading_settle(task);
}

void loading_settle(struct task *task)
{
	VEC_FOR_EACH (module, &code_of(task)->modules) {
		if (module->is_settled)
			continue;
		module->is_settled = has_settled_any = true;
		library_settle(task, module);
		semaphores_add(task, module, 1);
	}
}

bool loading_has_settled_any(void)
{
	return has_settled_any;
}

void loading_undo(struct task *task)
{
	VEC_FOR_EACH (module, &code_of(task)->modules)
		if (module->is_settled)
			semaphores_add(task, module, -1);
}

static void lookup_begin(struct task *task, const struct hit *hit, struct lookup lookup)
{
	struct chain *chain = chain_of(task);

	lookup.slot = hit->sp - (CALL_PUSHES ? 0 : abi_word_size(task->process->abi));
	if (!site_add(task, hit->return_address, &(struct probe){ .roles = ROLE_LOOKUP_RETURN }))
		return;
	/* One that failed by longjmp is never ended. */
	if (chain->lookups.count == LOOKUPS_MAX)
		chain->lookups.count = 0;
	VEC_PUSH(&chain->lookups, lookup);
}

static void lookup_end(struct task *task, const struct lookup *lookup)
{
	uint64_t results[CALL_RESULTS];
	char name[NAME_SIZE_MAX] = "";
	int error;

	regs_fetch_results(task_regs(task), task->tid, results);
	if (lookup->ifunc) {
		bodies_claim(task, results[RESULT_INT], OPENING_FUNCTION, lookup->ifunc);
	} else if (lookup->name) {
		memory_read_some(task, lookup->name, name, sizeof name - 1, &error);
		library_looked_up(task, name, results[RESULT_INT]);
	} else {
		loading_settle(task);
	}
}

static void lookup_returned(struct task *task, const struct hit *hit)
{
	struct chain *chain = chain_of(task);

	for (size_t i = chain->lookups.count; i-- > 0;) {
		if (chain->lookups.items[i].slot + abi_word_size(task->process->abi) != hit->sp)
			continue;
		chain->lookups.count = i;
		lookup_end(task, &chain->lookups.items[i]);
	}
}

void loading_hit(struct task *task, const struct hit *hit)
{
	struct probe *probe = &hit->site->probe;

	if (probe->roles & ROLE_ENTRY)
		loading_settle(task);
	probe->roles &= ~ROLE_ENTRY;
	if (probe->roles & ROLE_LOOKUP_RETURN)
		lookup_returned(task, hit);
	if (probe->ifunc)
		lookup_begin(task, hit, (struct lookup){ .ifunc = probe->ifunc });
	if (probe->roles & ROLE_DLOPEN)
		lookup_begin(task, hit, (struct lookup){ 0 });
	if ((probe->roles & ROLE_DLSYM) && library_is_caller(task, hit->return_address))
		lookup_begin(task, hit, (struct lookup){ .name = hit->second_argument });
}
