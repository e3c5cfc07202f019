#include "capture/probe/modules.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "capture/probe/copies.h"
#include "capture/probe/probe.h"
#include "capture/probe/site.h"
#include "capture/symbols/unwind.h"
#include "core/base/cursor.h"
#include "core/base/diag.h"
#include "core/base/proc.h"
#include "core/stream/stream.h"

enum { AUXV_ENTRY = 9, AUXV_SIZE_MAX = 1024 };

static uint64_t entry_point(const struct task *task)
{
	size_t word_size = abi_word_size(task->process->abi);
	uint8_t bytes[AUXV_SIZE_MAX];
	uint64_t key, value;

	int fd = open(proc_path(task->tid, "auxv").text, O_RDONLY | O_CLOEXEC);

	if (fd < 0)
		return 0;

	ssize_t size = read(fd, bytes, sizeof bytes);
	struct cursor in = { bytes, MAX(size, 0) };

	close(fd);
	while (cursor_uint(&in, word_size, &key) && cursor_uint(&in, word_size, &value))
		if (key == AUXV_ENTRY)
			return value;
	return 0;
}

static void module_release(struct module *module)
{
	VEC_FOR_EACH (image, &module->pinned)
		image_unpin(*image);
	free(module->pinned.items);
	if (module->is_closed)
		image_unpin(module->image);
	else
		image_release(module->image);
}

void modules_copy(struct code *code, const struct code *from)
{
	VEC_COPY(&code->modules, &from->modules);
	VEC_FOR_EACH (module, &code->modules) {
		const struct module original = *module;

		if (module->is_closed)
			image_pin(module->image);
		else
			image_hold(module->image);
		VEC_COPY(&module->pinned, &original.pinned);
		VEC_FOR_EACH (image, &module->pinned)
			image_pin(*image);
	}
}

void modules_free(struct code *code)
{
	VEC_FOR_EACH (module, &code->modules)
		module_release(module);
	free(code->modules.items);
}

void modules_pin(struct code *code, uint64_t address, struct image *image)
{
	struct module *module = (struct module *)code_module_at(code, address);

	if (!module || !image || module->image == image)
		return;
	VEC_FOR_EACH (pinned, &module->pinned)
		if (*pinned == image)
			return;
	image_pin(image);
	VEC_PUSH(&module->pinned, image);
}

static void modules_forget(struct code *code, uint64_t start, uint64_t end)
{
	size_t kept = 0;

	VEC_FOR_EACH (module, &code->modules) {
		if (module->start < end && start < module->end) {
			sites_forget(code, module->start, module->end);
			module_release(module);
		} else {
			code->modules.items[kept++] = *module;
		}
	}
	code->modules.count = kept;
}

/* A change to shared memory would reach the file, and other processes. */
static bool can_hold_module(const struct mapping *mapping)
{
	return mapping->is_executable && !mapping->is_shared &&
	       (mapping->inode || strcmp(mapping->path, "[vdso]") == 0);
}

static bool module_is_gone(struct task *task, const struct module *module, const struct maps *maps)
{
	const struct mapping *mapping = maps_find(maps, module->start);

	if (!mapping)
		return true;
	return (mapping->inode != module->inode ||
		mapping->start - mapping->offset != module->file_base) &&
	       !copy_replaces_module(task, module);
}

static void forget_unmapped(struct task *task, const struct maps *maps)
{
	struct code *code = code_of(task);

	unwinder_forget_unmapped(task_space(task)->stacks, maps);
	unwinder_forget_unmapped(task_space(task)->allocation_sites, maps);
	for (size_t i = code ? code->modules.count : 0; i-- > 0;) {
		const struct module *module = &code->modules.items[i];

		if (module_is_gone(task, module, maps))
			modules_forget(code, module->start, module->start + 1);
	}
}

bool modules_hold_files(const struct space *space)
{
	return space->code || space->stacks || space->allocation_sites;
}

void modules_close(struct task *task)
{
	struct space *space = task_space(task);

	/* The sampler opens files as it reads its records, so it must not do so any later. */
	stream_catch_up(UINT64_MAX);
	unwinder_forget_unmapped(space->stacks, &(struct maps){ 0 });
	unwinder_forget_unmapped(space->allocation_sites, &(struct maps){ 0 });
	if (!space->code)
		return;
	VEC_FOR_EACH (module, &space->code->modules) {
		if (module->is_closed)
			continue;
		module->is_closed = true;
		image_pin(module->image);
		image_release(module->image);
	}
}

void modules_forget_unmapped(struct task *task)
{
	struct maps maps = { 0 };

	if (modules_hold_files(task_space(task)) && maps_read(&maps, task->tid) == 0 &&
	    maps.all.count)
		forget_unmapped(task, &maps);
	maps_free(&maps);
}

static void explain_unreadable(const struct mapping *mapping, bool is_main, const char *why)
{
	static struct map explained;

	if (!probe_options || map_get(&explained, mapping->inode) ||
	    (!is_main && !strstr(mapping->path, ".so")))
		return;
	map_put(&explained, mapping->inode, &explained);
	diag_warn("can't probe %s: %s; its calls are left out", mapping->path, why);
}

static bool turns_out_main(struct code *code, const struct module *module)
{
	uint64_t first, last, entry = image_program_entry(module->image);

	if (code->awaits_program && entry)
		code->entry = module->bias + entry;
	image_extent(module->image, &first, &last);
	if (code->entry - module->bias - first >= last - first)
		return false;
	code->awaits_program = !entry && image_is_loader(module->image);
	return !code->awaits_program;
}

static void note_own_page(uint64_t address, void *module)
{
	(void)address;
	((struct module *)module)->has_own_pages = true;
}

static void add(struct task *task, const struct mapping *mapping, bool is_fresh)
{
	struct code *code = code_of(task);
	struct module module = {
		.start = mapping->start,
		.end = mapping->end,
		.inode = mapping->inode,
		.is_writable = mapping->is_writable,
		.file_base = mapping->start - mapping->offset,
	};
	const char *why;

	if (!can_hold_module(mapping) || code_module_at(code, mapping->start))
		return;
	if (!mapping->inode && is_fresh && !probe_options)
		return;
	module.image = image_of_mapping(task->tid, mapping, &why);
	if (!module.image) {
		explain_unreadable(mapping, code->entry - module.start < module.end - module.start,
				   why);
		return;
	}
	if (image_bias(module.image, mapping, &module.bias)) {
		module.is_main = turns_out_main(code, &module);
		module.is_go = image_is_go(module.image) && image_abi(module.image) == ABI_NATIVE;
		if (mapping->is_writable ||
		    (!is_fresh &&
		     !mapping_visit_own_pages(task->tid, mapping, note_own_page, &module)))
			module.has_own_pages = true;
		/* A loader may map the whole file as code at first, and its data over that. */
		module.end = MIN(module.end, module.bias + image_code_end(module.image));
		if (module.start < module.end) {
			VEC_PUSH(&code->modules, module);
			return;
		}
	}
	image_release(module.image);
}

/* valgrind's tools run a translation of the code that they map, and would translate a trap too. */
static bool is_translator(const struct mapping *main_code)
{
	static bool has_explained;

	if (fnmatch("*/valgrind/*-*-linux", main_code->path, 0) != 0)
		return false;
	if (probe_options && !has_explained)
		diag_warn(
			"can't probe a program that valgrind runs, so only its system calls can be "
			"traced; run it by itself for the rest");
	has_explained = true;
	return true;
}

size_t modules_update(struct task *task, bool are_fresh)
{
	struct code *code = code_of(task);
	struct maps maps = { 0 };

	if (maps_read(&maps, task->tid) != 0 || !maps.all.count)
		return code->modules.count;
	if (!code->entry)
		code->entry = entry_point(task);
	forget_unmapped(task, &maps);

	code->knows_vdso |= !are_fresh || probe_options;

	size_t known = code->modules.count;
	const struct mapping *main_code = maps_find(&maps, code->entry);
	size_t others = main_code && is_translator(main_code) ? 0 : maps.all.count;

	if (main_code)
		add(task, main_code, are_fresh);
	/* Libraries are mapped from the top down, so this is about the order that they came in. */
	for (size_t i = others; i-- > 0;)
		add(task, &maps.all.items[i], are_fresh);
	maps_free(&maps);
	return known;
}

bool modules_is_code_mmap(const struct syscall *call, int64_t result)
{
	return call->policy == POLICY_MMAP && (result >= 0 || result < -ERRNO_MAX) &&
	       (call->args[2] & PROT_EXEC);
}

bool modules_is_file_code_mmap(const struct syscall *call, int64_t result)
{
	return modules_is_code_mmap(call, result) && !(call->args[3] & MAP_ANONYMOUS);
}

bool modules_note_mmap(struct task *task, int64_t result)
{
	const struct syscall *call = &task->syscall;
	uint64_t start = call->abi == ABI_I386 ? (uint32_t)result : (uint64_t)result;

	if (!modules_is_code_mmap(call, result))
		return false;

	bool is_of_file = modules_is_file_code_mmap(call, result);

	/* A copy of the code that was there, with our changes in it, may be about to fill it. */
	if (is_of_file || !(call->args[3] & MAP_FIXED))
		modules_forget(code_of(task), start, start + call->args[1]);
	return is_of_file;
}
