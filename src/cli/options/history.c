#include "cli/options/history.h"

#include <stdlib.h>

#include "core/base/buf.h"
#include "core/base/diag.h"

struct use {
	const struct option_spec *spec;
	struct given given;
};

static VEC(struct use) uses;

/* The spellings of one option share their function. */
static bool list_has(const char *list, const struct option_spec *sought)
{
	bool has = false;

	for (char *name; value_next_item(&list, " ", &name); free(name))
		OPTIONS_FOR_EACH (spec)
			if (name[1] ? spec->name && strcmp(spec->name, name) == 0
				    : spec->letter == name[0])
				has |= spec->apply == sought->apply;
	return has;
}

static bool are_both_in(const char *list, const struct use *earlier, const struct use *later)
{
	return list_has(list, earlier->spec) && list_has(list, later->spec);
}

static bool have_one_value(struct given a, struct given b)
{
	return a.value && b.value ? strcmp(a.value, b.value) == 0 : a.value == b.value;
}

static void check_repeat(const struct use *earlier, const struct use *later)
{
	const char *option = later->given.option;

	if (have_one_value(earlier->given, later->given))
		return;
	if (list_has("load save", later->spec))
		diag_fail("%s is given twice, and takes one file; run strata once for each",
			  option);
	if (list_has("lib func usdt event kfunc lib-from within dump-on", later->spec))
		diag_warn("%s is given twice, and only the last counts; join the sets with commas",
			  option);
	if (list_has("format list since until depth min-time last html-limit top interval "
		     "duration sample chaos unwinder",
		     later->spec))
		diag_warn("%s is given twice, and only the last counts; leave one out", option);
}

static void check_pair(const struct use *earlier, const struct use *later)
{
	/* These letters count their repeats, and their long forms set the same thing outright. */
	static const struct {
		const char *list, *words;
	} counted[] = {
		{ "t", "-t and --absolute-timestamps" },
		{ "y", "-y and --decode-fds" },
		{ "q", "-q and -e quiet/--quiet" },
		{ "D", "-D and --daemonize" },
		{ "x strings-in-hex", "-x and --strings-in-hex" },
	};
	bool is_repeat = earlier->spec->apply == later->spec->apply;

	for (size_t i = 0; i < ARRAY_LENGTH(counted); i++)
		if (given_is_letter(earlier->given) != given_is_letter(later->given) &&
		    are_both_in(counted[i].list, earlier, later))
			diag_fail("%s cannot be provided simultaneously; leave one out",
				  counted[i].words);
	if (!is_repeat && are_both_in("c C", earlier, later))
		diag_fail(
			"-c/--summary-only and -C/--summary are mutually exclusive; leave one out");
	if (are_both_in("z Z", earlier, later))
		diag_warn("Only the last of -z/--successful-only/-Z/--failed-only options will "
			  "take effect. See status qualifier for more complex filters.");
	if (is_repeat)
		check_repeat(earlier, later);
	else if (are_both_in("seccomp-bpf no-seccomp", earlier, later))
		diag_warn("%s has no effect before %s; leave one out", earlier->given.option,
			  later->given.option);
}

bool history_has(const char *list)
{
	VEC_FOR_EACH (use, &uses)
		if (list_has(list, use->spec))
			return true;
	return false;
}

/* Only the last use of each option is kept, since an earlier one has been checked against it. */
void history_add(const struct option_spec *spec, struct given given)
{
	struct use use = { spec, { xstrdup(given.option), given.value } }, *same = NULL;

	VEC_FOR_EACH (earlier, &uses) {
		check_pair(earlier, &use);
		if (earlier->spec->apply == spec->apply)
			same = earlier;
	}
	if (same) {
		free((char *)same->given.option);
		*same = use;
	} else {
		VEC_PUSH(&uses, use);
	}
}

size_t history_format(const char *list, bool is_listed, struct buf *out)
{
	size_t count = 0, spelled = 0;

	VEC_FOR_EACH (use, &uses)
		count += list_has(list, use->spec) == is_listed;
	VEC_FOR_EACH (use, &uses) {
		if (list_has(list, use->spec) != is_listed)
			continue;
		if (spelled++)
			buf_text(out, spelled == count ? " and " : ", ");
		buf_text(out, use->given.option);
	}
	return count;
}
