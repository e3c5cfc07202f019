/*
 * One sorted line for each name, spelled as a SET would select it. Nothing is run or attached to: a
 * file stands for itself alone, and a process for all the modules that it has mapped.
 */
#include "cli/list.h"

#include <stdlib.h>
#include <unistd.h>

#include "capture/keeper/launch.h"
#include "capture/kernel/kernel.h"
#include "capture/kernel/kfunc.h"
#include "capture/symbols/image.h"
#include "cli/libraries.h"
#include "core/base/diag.h"
#include "core/base/proc.h"
#include "core/base/proc_id.h"
#include "core/base/writer.h"
#include "show/format/value/format.h"

struct listed_module {
	struct image *image;
	bool is_main;
};

struct listing {
	VEC(struct listed_module) modules; /* Of the file or process at hand. */
	VEC(char *) lines;
	struct nameset *set, *callers;
	void (*visit)(const char *name); /* Takes each usable name in place of `lines`, or NULL. */
};

static void add_line(struct listing *listing, const char *name, const char *module,
		     const char *obstacle)
{
	struct buf line = { 0 };

	format_name(&line, name);
	if (module) {
		buf_char(&line, '@');
		format_name(&line, module);
	}
	if (obstacle)
		buf_printf(&line, "\tcan't be probed: %s", obstacle);
	buf_char(&line, '\0');
	if (!listing->visit) {
		VEC_PUSH(&listing->lines, line.bytes);
		return;
	}
	if (!obstacle)
		listing->visit(line.bytes);
	buf_free(&line);
}

static void add_syscalls(struct listing *listing, const struct settings *settings, enum abi abi)
{
	bool is_narrowed = settings->layers & 1U << LAYER_SYSCALL;

	for (uint64_t number = 0; number < SYSCALL_LIMIT; number++)
		if (syscall_name(abi, number) &&
		    (!is_narrowed || syscall_set_has(&settings->trace.syscalls, abi, number)))
			add_line(listing, syscall_name(abi, number), NULL, NULL);
}

static void add_event(void *context, const char *name, const char *fields)
{
	struct listing *listing = context;

	if (listing->visit)
		listing->visit(name);
	else
		VEC_PUSH(&listing->lines, xasprintf("%s%s%s", name, *fields ? "\t" : "", fields));
}

static void add_functions(struct listing *listing, const struct listed_module *module)
{
	const char *name = image_name(module->image);
	const struct image_function *functions;

	if (!nameset_covers(listing->set, name, module->is_main))
		return;
	for (size_t i = 0, count = image_functions(module->image, &functions); i < count; i++) {
		const struct candidate candidate = { demangle(functions[i].name), functions[i].name,
						     name, module->is_main };

		if (nameset_match(listing->set, &candidate))
			add_line(listing, candidate.name, module->is_main ? NULL : name,
				 functions[i].not_called);
	}
}

static const char *definer_of(const struct listing *listing, const char *name)
{
	VEC_FOR_EACH (module, &listing->modules)
		if (*image_name(module->image) != '[' &&
		    image_exports_function(module->image, name))
			return image_name(module->image);
	return NULL;
}

static void add_imports(struct listing *listing, const struct listed_module *module)
{
	const char *caller = image_name(module->image);
	const struct image_import *imports;

	if (listing->callers ? !nameset_has_module(listing->callers, caller) : !module->is_main)
		return;
	if (module->is_main && image_is_static(module->image))
		diag_warn("%s is linked statically, so it makes no library calls; use --list=func",
			  caller);
	for (size_t i = 0, count = image_imports(module->image, &imports); i < count; i++) {
		const char *definer = definer_of(listing, imports[i].name);
		const struct candidate candidate = { demangle(imports[i].name), imports[i].name,
						     definer ? definer : "", true };

		if (nameset_match(listing->set, &candidate))
			add_line(listing, candidate.name, definer, NULL);
	}
}

static void add_usdts(struct listing *listing, const struct listed_module *module)
{
	const char *where = image_name(module->image);
	const struct image_usdt *probes;

	for (size_t i = 0, count = image_usdts(module->image, &probes); i < count; i++) {
		char *name = xasprintf("%s:%s", probes[i].provider, probes[i].name);

		if (nameset_match(listing->set,
				  &(struct candidate){ name, probes[i].name, where, true }))
			add_line(listing, name, module->is_main ? NULL : where, NULL);
		free(name);
	}
}

static void add_modules(struct listing *listing, const struct settings *settings)
{
	VEC_FOR_EACH (module, &listing->modules) {
		if (settings->list_layer == LAYER_FUNC)
			add_functions(listing, module);
		else if (settings->list_layer == LAYER_LIB)
			add_imports(listing, module);
		else if (settings->list_layer == LAYER_USDT)
			add_usdts(listing, module);
		else if (module->is_main)
			add_syscalls(listing, settings, image_abi(module->image));
	}
	listing->modules.count = 0;
}

static void load_library(const char *path, void *listing)
{
	const char *why;
	struct image *image = image_of_path(path, &why);

	if (image)
		VEC_PUSH(&((struct listing *)listing)->modules,
			 (struct listed_module){ image, false });
}

static void load_file(struct listing *listing, const char *name, bool with_libraries)
{
	char *path = strchr(name, '/') ? xstrdup(name) : launch_search(name);
	const char *why;
	struct image *image = image_of_path(path, &why);

	if (!image)
		diag_fail("can't list %s: %s; name a compiled program or library", path, why);
	VEC_PUSH(&listing->modules, (struct listed_module){ image, true });
	if (with_libraries && !image_is_static(image))
		libraries_visit(path, load_library, listing);
	free(path);
}

static struct image *main_image(pid_t pid)
{
	const char *why;

	return image_of_path(proc_path(pid, "exe").text, &why);
}

/* The loader searches the executable and then the libraries, which it maps from the top down. */
static void load_process(struct listing *listing, pid_t pid)
{
	proc_id_require();

	struct maps maps;
	pid_t tid = proc_live_thread(pid);
	int error = maps_read(&maps, tid);

	if (error || !maps.all.count)
		diag_fail("can't list process %d: %s; name a running process of your own", pid,
			  error ? strerror(-error) : "it has no memory");
	for (size_t i = maps.all.count; i-- > 0;) {
		const struct mapping *mapping = &maps.all.items[i];
		const char *why = NULL;
		struct image *image =
			mapping->is_executable ? image_of_mapping(tid, mapping, &why) : NULL;

		if (image)
			VEC_PUSH(&listing->modules, (struct listed_module){ image, false });
		else if (why && mapping->inode && !mapping->is_shared)
			diag_warn("%s is left out of the list: %s", mapping->path, why);
	}
	maps_free(&maps);

	const struct image *executable = main_image(tid);

	VEC_FOR_EACH (module, &listing->modules)
		module->is_main = module->image == executable;
}

static int compare_lines(const void *left, const void *right)
{
	return strcmp(*(char *const *)left, *(char *const *)right);
}

static bool print_lines(struct listing *listing, const struct output_options *output)
{
	struct writer writer = { .fd = STDOUT_FILENO, .name = "stdout" };
	char **lines = listing->lines.items;

	if (output->path) {
		writer.name = output->path;
		writer.fd = writer_open(output->path, output->append, false);
	}
	if (writer.fd < 0)
		diag_fail("can't write %s: %s; %s", writer.name, strerror(-writer.fd),
			  writer_remedy(-writer.fd));
	if (lines)
		qsort(lines, listing->lines.count, sizeof *lines, compare_lines);
	for (size_t i = 0; lines && i < listing->lines.count; i++)
		if (!i || strcmp(lines[i], lines[i - 1]) != 0)
			buf_printf(&writer.buf, "%s\n", lines[i]);
	writer_close(&writer);
	return !writer.failed;
}

static void add_kernel_function(const char *name, void *listing)
{
	add_line(listing, name, NULL, NULL);
}

void list_visit(enum layer layer, const struct trace_options *trace, const char *start,
		void (*visit)(const char *name))
{
	static struct settings settings;
	/* Reading each tracepoint's fields takes long, so those are narrowed first. */
	char *pattern = layer == LAYER_EVENT ? xasprintf("%s*", start)
					     : xstrdup(layer == LAYER_FUNC ? "*,*@*" : "all");
	struct listing listing = { .set = nameset_parse("--complete", pattern), .visit = visit };

	settings.list_layer = layer;
	if (layer == LAYER_EVENT) {
		kernel_list_events(listing.set, add_event, &listing);
	} else if (layer == LAYER_KFUNC) {
		kfunc_list(listing.set, add_kernel_function, &listing);
	} else {
		if (trace->command)
			load_file(&listing, trace->command[0], layer != LAYER_LIB);
		VEC_FOR_EACH (pid, &trace->pids)
			load_process(&listing, *pid);
		add_modules(&listing, &settings);
	}
	free(listing.modules.items);
	nameset_free(listing.set);
	free(pattern);
}

int list_run(const struct settings *settings)
{
	const struct probe_options *probes = &settings->probes;
	struct nameset *const sets[LAYER_COUNT] = {
		[LAYER_LIB] = probes->lib,
		[LAYER_FUNC] = probes->func,
		[LAYER_USDT] = probes->usdt,
		[LAYER_EVENT] = settings->kernel.events,
		[LAYER_KFUNC] = settings->kernel.kfuncs,
	};
	struct nameset *given = sets[settings->list_layer], *all = nameset_parse("--list", "all");
	struct listing listing = { .set = given ? given : all, .callers = probes->lib_from };

	if (settings->list_layer == LAYER_EVENT) {
		kernel_list_events(listing.set, add_event, &listing);
	} else if (settings->list_layer == LAYER_KFUNC) {
		kfunc_list(listing.set, add_kernel_function, &listing);
	} else if (settings->trace.command) {
		load_file(&listing, settings->trace.command[0], false);
		add_modules(&listing, settings);
	} else if (!settings->trace.pids.count) {
		add_syscalls(&listing, settings, ABI_NATIVE);
	}
	VEC_FOR_EACH (pid, &settings->trace.pids) {
		load_process(&listing, *pid);
		add_modules(&listing, settings);
	}
	if (given)
		nameset_report_unmatched(given, "name", "leave out -e to list them all");

	bool is_written = print_lines(&listing, &settings->output);

	VEC_FOR_EACH (line, &listing.lines)
		free(*line);
	free(listing.lines.items);
	free(listing.modules.items);
	nameset_free(all);
	return is_written ? EXIT_SUCCESS : EXIT_FAILURE;
}
