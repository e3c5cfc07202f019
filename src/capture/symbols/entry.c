#include "capture/symbols/entry.h"

#include <fnmatch.h>

#include "capture/symbols/ehframe.h"
#include "capture/symbols/idioms.h"
#include "core/base/text.h"

static const char STARTS[] = "it is where a program or a thread starts, and has no caller";
static const char COLD[] = "it is a part of another function, entered by a jump";
static const char OUTLINED[] = "it is a run of instructions that several functions share";
static const char SIGNAL[] = "it is a signal trampoline, entered by a return";
static const char JUMPED[] = "it is entered with no return address where a call leaves one";
static const char SWITCHES[] = "it switches stacks, or is not entered by a call";
static const char NO_DOUBT[] = "";

static const struct {
	const char *name, *doubt;
} C_NAMES[] = {
	{ "_start", STARTS },
	{ "_dlstart", STARTS },
	{ "_dl_start_user", STARTS },
	{ "__start_context", STARTS },
	{ "__startcontext", STARTS },
	{ "__restore", SIGNAL },
	{ "__restore_rt", SIGNAL },
	{ "__kernel_sigreturn", SIGNAL },
	{ "__kernel_rt_sigreturn", SIGNAL },
	{ "__morestack", SWITCHES },
	{ "__x86_return_thunk", JUMPED },
};

/* The table's flags cover most of these, but not in every version of Go. */
static const char *const GO_NAMES[] = {
	"_rt0_*",
	"gogo",
	"runtime.abort*",
	"runtime.asyncPreempt",
	"runtime.asyncPreempt.abi0",
	"runtime.cgoSigtramp*",
	"runtime.debugCallV*",
	"runtime.goexit",
	"runtime.goexit.abi0",
	"runtime.gogo*",
	"runtime.jmpdefer*",
	"runtime.mcall*",
	"runtime.morestack*",
	"runtime.mstart",
	"runtime.mstart.abi0",
	"runtime.rt0_*",
	"runtime.sigpanic*",
	"runtime.sigreturn*",
	"runtime.sigtramp",
	"runtime.sigtramp.abi0",
	"runtime.systemstack*",
};

/* gcc writes NAME.cold and NAME.cold.1; clang's split blocks are NAME.__part.1 and NAME.eh. */
static bool is_fragment(const char *name)
{
	for (const char *dot = name; (dot = strchr(dot, '.')); dot++)
		if ((starts_with(dot, ".cold") && (!dot[5] || dot[5] == '.')) ||
		    starts_with(dot, ".__part.") || !strcmp(dot, ".eh"))
			return true;
	return false;
}

const char *entry_doubt_of_name(const struct entry_judge *judge, uint64_t address, const char *name)
{
	if (gotable_find(judge->image, address)) {
		for (size_t i = 0; i < ARRAY_LENGTH(GO_NAMES); i++)
			if (fnmatch(GO_NAMES[i], name, 0) == 0)
				return SWITCHES;
		return NULL;
	}
	for (size_t i = 0; name[0] == '_' && name[1] != 'Z' && i < ARRAY_LENGTH(C_NAMES); i++)
		if (!strcmp(name, C_NAMES[i].name))
			return C_NAMES[i].doubt;
	if (starts_with(name, "OUTLINED_FUNCTION_"))
		return OUTLINED;
	return is_fragment(name) ? COLD : NULL;
}

static bool rule_is(const struct rule *rule, const struct rule *simple)
{
	return rule->kind == simple->kind && rule->reg == simple->reg &&
	       rule->offset == simple->offset;
}

static const char *doubt_of_rules(struct image *image, uint64_t address)
{
	const struct frame_rules *called = idiom_just_called(image_abi(image));
	struct frame_rules rules;

	if (!rules_from_cfi(ehframe_of(image)->cfi, image_abi(image), address, &rules))
		return NO_DOUBT;

	const char *doubt = NO_DOUBT;

	if (rules.is_signal_frame)
		doubt = SIGNAL;
	else if (rules.ip.kind == RULE_UNDEFINED)
		doubt = STARTS;
	else if (!rule_is(&rules.cfa, &called->cfa) || !rule_is(&rules.ip, &called->ip))
		doubt = JUMPED;
	rules_release(&rules);
	return doubt;
}

/* Most functions open alike, and asking libdw about each would take most of the time. */
static const char *doubt_of_fde(struct entry_judge *judge, const struct fde *fde, uint64_t address)
{
	if (!fde->opening || fde->start != address)
		return doubt_of_rules(judge->image, address);

	const char *doubt = map_get(&judge->by_opening, fde->opening);

	if (!doubt) {
		doubt = doubt_of_rules(judge->image, address);
		map_put(&judge->by_opening, fde->opening, (void *)doubt);
	}
	return doubt;
}

/* A library may have the start of its code in that field, and i386's vDSO has a function there. */
static bool is_entry_point(struct image *image, uint64_t address)
{
	const struct elffile *file = image->file;

	return address == file->header.e_entry && strcmp(image->path, "[vdso]") != 0 &&
	       (file->header.e_type == ET_EXEC || elffile_segment(file, PT_INTERP) ||
		image_is_static(image));
}

const char *entry_doubt_of_code(struct entry_judge *judge, uint64_t address)
{
	const struct go_function *go = gotable_find(judge->image, address);
	const struct fde *fde = ehframe_find(judge->image, address);

	if (is_entry_point(judge->image, address) || (go && go->is_outermost))
		return STARTS;
	if (go && go->switches_stack)
		return SWITCHES;

	const char *doubt = fde ? doubt_of_fde(judge, fde, address) : NO_DOUBT;

	return doubt == NO_DOUBT ? NULL : doubt;
}
