#include "cli/needs.h"

#include <stdlib.h>

void needs_add_names(name_lists *lists, const char *list)
{
	if (list)
		VEC_PUSH(lists, xstrdup(list));
}

static void names_include(struct nameset **set, const name_lists *lists)
{
	VEC_FOR_EACH (list, lists)
		nameset_include(set, *list);
}

static void names_free(name_lists *lists)
{
	VEC_FOR_EACH (list, lists)
		free(*list);
	free(lists->items);
}

static void selection_apply(const struct needs *needs, struct settings *settings)
{
	struct probe_options *probes = &settings->probes;

	settings->layers |= needs->named_layers;
	if (settings->lib_from && !probes->lib && !(needs->named_layers & 1U << LAYER_LIB)) {
		probes->lib = nameset_parse("--lib", "all");
		settings->layers |= 1U << LAYER_LIB;
	}
	if (settings->layers)
		settings->layers |= needs->added_layers;
	else
		syscall_set_parse(&settings->trace.syscalls, "all");

	/* A saved run is shown whole unless layers are named. */
	if (settings->load_path && !settings->layers)
		return;
	syscall_set_join(&settings->trace.syscalls, &needs->syscalls);
	names_include(&probes->lib, &needs->lib);
	names_include(&probes->func, &needs->func);
	names_include(&probes->usdt, &needs->usdt);
}

static void details_apply(const struct needs *needs, struct settings *settings)
{
	struct trace_options *trace = &settings->trace;
	struct style *style = &settings->output.style;

	trace->follow |= needs->follows;
	trace->stacks = MAX(trace->stacks, needs->stacks);
	trace->allocation_sites = settings->probes.allocators = needs->allocation_sites;
	trace->fd_details |= needs->fd_details != 0;
	style->fd_paths |= needs->fd_paths;
	style->fd_details |= needs->fd_details;
	style->string_limit = MAX(style->string_limit, needs->string_limit);
	settings->output.stacks |= needs->shows_stacks;
	settings->output.signals |= needs->signals;
	settings->narrow.signals |= needs->signals;
	settings->narrow.whole_lines |= needs->whole_lines;
}

void needs_apply(struct needs *needs, struct settings *settings)
{
	selection_apply(needs, settings);
	details_apply(needs, settings);
	names_free(&needs->lib);
	names_free(&needs->func);
	names_free(&needs->usdt);
}
