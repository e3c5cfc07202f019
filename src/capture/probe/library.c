#include "capture/probe/library.h"

#include "capture/probe/bodies.h"
#include "capture/probe/imports.h"
#include "capture/probe/modules.h"
#include "capture/probe/probe.h"
#include "capture/probe/probed.h"
#include "capture/remote/memory.h"
#include "core/base/diag.h"

static bool is_caller(const struct module *module)
{
	const char *name = image_name(module->image);

	if (!probe_options->lib || !module->inode)
		return false;
	if (!probe_options->lib_from)
		return module->is_main;
	return nameset_has_module(probe_options->lib_from, name);
}

bool library_is_caller(const struct task *task, uint64_t address)
{
	const struct module *module = code_module_at(code_of(task), address);

	return module && module->is_caller;
}

/* The C runtime makes these for every program. The first would enclose the whole trace. */
static bool is_start_up_call(const char *name)
{
	return strcmp(name, "__libc_start_main") == 0 || strcmp(name, "__cxa_finalize") == 0;
}

/* NULL if the options do not select it. `definer` may be NULL. */
static struct probed *selected(struct task *task, const struct module *definer, const char *name)
{
	struct image *image = definer ? definer->image : NULL;
	enum match match = nameset_match(
		probe_options->lib,
		&(struct candidate){ demangle(name), name, image ? image_name(image) : "", true });

	if (match == MATCH_NONE || (match == MATCH_BROAD && is_start_up_call(name)))
		return NULL;
	return probed_library_call(task->process->abi, image, name);
}

/* The loader binds a name to the first module that has it. The vDSO takes no part. */
static const struct module *definer_from(const struct code *code, const struct module *first,
					 const char *name)
{
	for (const struct module *module = first;
	     module < code->modules.items + code->modules.count; module++)
		if (module->inode && image_exports_function(module->image, name))
			return module;
	return NULL;
}

static const struct module *definer_of(const struct code *code, const char *name)
{
	return definer_from(code, code->modules.items, name);
}

/* `definer` may be NULL. */
static void probe_branches(struct task *task, struct module *caller, const struct import_uses *uses,
			   const struct module *definer, const char *name)
{
	struct probed *probed = selected(task, definer, name);

	if (probed)
		modules_pin(code_of(task), caller->start, probed->image);
	caller->has_unwatched_imports |= !probed && !is_start_up_call(name);
	VEC_FOR_EACH (branch, &uses->branches) {
		uint64_t address = caller->bias + branch->address;

		if (probed && address >= caller->start && address < caller->end)
			site_add(task, address,
				 &(struct probe){ .openings[OPENING_IMPORT] = probed,
						  .call_size = branch->call_size });
	}
}

static bool is_probed(struct task *task, const struct module *caller,
		      const struct import_uses *uses)
{
	const struct site *site =
		site_find(code_of(task), caller->bias + uses->branches.items[0].address);

	return site && site->probe.openings[OPENING_IMPORT];
}

static void bind_imports(struct task *task, struct module *caller, const struct module *first_new)
{
	const struct imports *imports = imports_of(caller->image);

	for (size_t i = 0; i < imports->count; i++) {
		const struct import_uses *uses = &imports->uses[i];
		const char *name = imports->all[i].name;

		if (!uses->branches.count || is_probed(task, caller, uses) ||
		    (caller < first_new && !definer_from(code_of(task), first_new, name)))
			continue;

		const struct module *definer = definer_of(code_of(task), name);

		if (definer && (definer >= first_new || caller >= first_new))
			probe_branches(task, caller, uses, definer, name);
	}
}

static void explain_static(const struct module *module)
{
	static bool has_warned;

	if (!has_warned)
		diag_warn("%s is linked statically, so it makes no library calls; name its "
			  "functions with -e func=",
			  image_name(module->image));
	has_warned = true;
}

void library_bind(struct task *task, size_t first_new)
{
	struct code *code = code_of(task);

	for (size_t i = first_new; i < code->modules.count; i++) {
		struct module *module = &code->modules.items[i];

		module->is_caller = is_caller(module);
		if (module->is_caller && module->is_main && image_is_static(module->image))
			explain_static(module);
	}
	VEC_FOR_EACH (module, &code->modules)
		if (module->is_caller)
			bind_imports(task, module, code->modules.items + first_new);
}

static void probe_export(struct task *task, const struct module *definer, const char *name,
			 uint64_t address)
{
	struct probed *probed = selected(task, definer, name);

	if (!probed) {
		probed = probed_library_call(task->process->abi, definer->image, name);
		probed->is_unselected = true;
	}
	bodies_claim(task, address, OPENING_EXPORT, probed);
}

void library_settle(struct task *task, struct module *module)
{
	const struct code *code = code_of(task);
	const struct imports *imports = module->is_caller ? imports_of(module->image) : NULL;

	for (size_t i = 0; imports && i < imports->count; i++) {
		const struct import_uses *uses = &imports->uses[i];
		const char *name = imports->all[i].name;
		const struct module *definer = definer_of(code, name);

		if (!definer && uses->branches.count)
			probe_branches(task, module, uses, NULL, name);
		if (!definer || !uses->is_taken)
			continue;

		/* The program may have changed a pointer in its data by now. */
		uint64_t address = memory_word(task, module->bias + imports->all[i].slot);
		const struct module *target = code_module_at(code, address);

		if (target && target != module && (target == definer || !target->inode))
			probe_export(task, definer, name, address);
	}
}

void library_looked_up(struct task *task, const char *name, uint64_t address)
{
	const struct module *definer = code_module_at(code_of(task), address);

	if (definer && !definer->is_main)
		probe_export(task, definer, name, address);
}

bool library_called_by_pointer(const struct task *task, uint64_t return_address)
{
	const struct module *module = code_module_at(code_of(task), return_address);
	struct code_range code;
	uint64_t slot;

	if (!module || !module->is_caller || !module_range_at(module, return_address, &code))
		return false;
	/*
	 * Then a jump led here. It was the program's own, through a pointer, unless it was that of
	 * an import, which if it is watched has the slot already.
	 */
	if (!scan_call_was_indirect(&code, return_address, &slot))
		return !module->has_unwatched_imports;

	const struct imports *imports = imports_of(module->image);
	const struct image_import *import = imports_at(imports, slot - module->bias);

	return !import || import->kind == IMPORT_DATA;
}
