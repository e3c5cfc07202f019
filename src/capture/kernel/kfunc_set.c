#include "capture/kernel/kfunc_set.h"

#include <errno.h>
#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>

#include "capture/kernel/kallsyms.h"
#include "capture/kernel/merge.h"
#include "capture/kernel/mount.h"
#include "core/base/diag.h"
#include "core/base/intern.h"
#include "core/base/text.h"

static struct intern names;
static VEC(struct kfunc *) by_name;
static struct map by_address;

/* Records have a flag for interrupts, but these run before it is set or after it is cleared. */
static const char *const of_interrupts[] = { "irq_enter_rcu", "*irq_exit_rcu", "*sysvec_*",
					     "*common_interrupt", NULL };
static const char *const of_tracing[] = {
	"*kretprobe*",
	"*rethook*",
	"kprobe_ftrace_handler",
	"ptrace_stop*",
	"ptrace_notify",
	"ptrace_do_notify",
	"arch_counter_read" /* The clock of the records, on aarch64. */,
	NULL
};
static const char *const trampolines[] = { "arch_rethook_trampoline", "*kretprobe_trampoline",
					   NULL };

static bool is_among(const char *name, const char *const *patterns)
{
	while (*patterns && fnmatch(*patterns, name, 0) != 0)
		patterns++;
	return *patterns;
}

static struct kfunc *kfunc_named(const char *name)
{
	uint32_t number = intern_add(&names, name, strlen(name) + 1);

	if (number == by_name.count) {
		struct kfunc *function = xcalloc(1, sizeof *function);

		function->name = names.texts.items[number]->bytes;
		function->is_trampoline = is_among(name, trampolines);
		if (is_among(name, of_tracing))
			function->role = ROLE_TRACING;
		else if (is_among(name, of_interrupts))
			function->role = ROLE_INTERRUPT;
		VEC_PUSH(&by_name, function);
	}
	return by_name.items[number];
}

static FILE *list_open(void)
{
	char *path = xasprintf("%s/available_filter_functions", mount_tracefs_for("kfunc"));
	FILE *list = fopen(path, "re");

	if (!list && errno == ENOENT)
		diag_fail(
			"kfunc: this kernel can't trace its functions (CONFIG_DYNAMIC_FTRACE); try "
			"a tracepoint from --list=event");
	if (!list)
		diag_fail("kfunc: the kernel refuses its list of functions "
			  "(available_filter_functions): %s; %s",
			  strerror(errno),
			  errno == EACCES ? mount_remedy()
					  : "use a kernel that allows function tracing");
	free(path);
	return list;
}

/* Each line is NAME, or NAME [MODULE]. */
struct selection *kfuncs_select(struct nameset *set)
{
	static struct selection selection;
	static const char no_function[] = "__ftrace_invalid_address";
	FILE *list = list_open();
	char text[1024];

	for (size_t line = 1; fgets(text, sizeof text, list); line++) {
		char *rest = NULL, *name = strtok_r(text, " \n", &rest);
		const char *module = strtok_r(NULL, "[]\n", &rest);

		if (!name || starts_with(name, no_function) ||
		    !nameset_match(set, &(struct candidate){ name, NULL,
							     module ? module : "vmlinux", true }))
			continue;

		struct kfunc *function = kfunc_named(name);

		if (!function->is_selected)
			VEC_PUSH(&selection.functions, function);
		buf_printf(&selection.lines, "%zu\n", line);
		function->is_selected = true;
	}
	fclose(list);
	return &selection;
}

struct kfunc *kfunc_at(uint64_t address)
{
	struct kfunc *function = map_get(&by_address, address);
	char number[sizeof "0xffffffffffffffff"];
	uint64_t offset;

	if (function)
		return function;

	const char *name = kallsyms_find(address, &offset);

	snprintf(number, sizeof number, "%#jx", (uintmax_t)address);
	function = kfunc_named(name ? name : number);
	map_put(&by_address, address, function);
	return function;
}

const struct symbol *kfunc_symbol(struct kfunc *function)
{
	if (!function->symbol) {
		struct symbol *symbol = merge_symbol_new(LAYER_KFUNC, function->name);

		symbol->module = "[kernel]";
		symbol->description = "func f()";
		function->symbol = symbol;
	}
	return function->symbol;
}
