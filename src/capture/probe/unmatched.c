/*
 * A name that matches nothing is often right, but given for the wrong layer or the wrong caller.
 * The images that the trace met tell which, so the warning can name the very option to use. Those
 * that have been freed since take no part, and the warning is then the general one.
 */
#include "capture/probe/unmatched.h"

#include <ctype.h>
#include <string.h>

#include "capture/probe/probe.h"
#include "core/base/diag.h"

/* An image, and as what it was mapped. */
struct met {
	struct image *image;
	bool is_executable, is_library;
};

static VEC(struct met *) all_met;
static bool has_met_static, has_met_dynamic;

static void met_clear(void *memo)
{
	size_t kept = 0;

	VEC_FOR_EACH (met, &all_met)
		if (*met != memo)
			all_met.items[kept++] = *met;
	all_met.count = kept;
}

void unmatched_note(struct image *image, bool is_main)
{
	static const struct image_memo kind = { sizeof(struct met), met_clear };
	struct met *met = image_memo(image, &kind);

	if (!met->image)
		VEC_PUSH(&all_met, met);
	met->image = image;
	met->is_executable |= is_main;
	met->is_library |= !is_main;
	if (is_main)
		*(image_is_static(image) ? &has_met_static : &has_met_dynamic) = true;
	/* Its symbols are read now, while the file is open. */
	if (is_main ? probe_options->func : probe_options->lib)
		image_read_needs(image);
}

/* The file name of the first executable, or library, that imports `name`; or NULL. */
static const char *importer_of(bool is_executable, const char *name)
{
	VEC_FOR_EACH (met, &all_met)
		if ((is_executable ? (*met)->is_executable : (*met)->is_library) &&
		    image_needs((*met)->image, name))
			return image_name((*met)->image);
	return NULL;
}

static bool explain_library_call(const char *name)
{
	if (probe_options->lib_from)
		return false;
	/* That was said when the program started. */
	if (has_met_static && !has_met_dynamic)
		return true;

	const char *caller = importer_of(false, name);

	if (caller)
		diag_warn("the executable does not call '%s', but %s does; add --lib-from=%s", name,
			  caller, caller);
	return caller;
}

static bool explain_function(const char *name)
{
	const char *colon = strrchr(name, ':');

	if (colon && isdigit((unsigned char)colon[1]))
		diag_warn("no code is known at '%s'; name a line with a statement, in a program "
			  "built with -g",
			  name);
	else if (importer_of(true, name))
		diag_warn("'%s' is a library's function; trace it with -e lib=%s", name, name);
	else
		return false;
	return true;
}

void unmatched_report(void)
{
	const struct probe_options *options = probe_options;

	if (options->lib) {
		nameset_explain_unmatched(options->lib, explain_library_call);
		nameset_report_unmatched(
			options->lib, "library call",
			"see --list=lib, and --lib-from for a library's own calls");
	}
	if (options->lib_from)
		nameset_report_unmatched(options->lib_from, "module", "give a library's file name");
	if (options->func) {
		nameset_explain_unmatched(options->func, explain_function);
		nameset_report_unmatched(
			options->func, "function",
			"it may be inlined or stripped: see --list=func, and write "
			"NAME@MODULE for a library's");
	}
	if (options->usdt)
		nameset_report_unmatched(options->usdt, "USDT probe", "see --list=usdt");
}
