/* Name sets, and suggestions for what is misspelt. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "core/base/nameset.h"
#include "core/base/suggest.h"

/* Only the module "app" is covered by default. */
static enum match match_in(struct nameset *set, const char *name, const char *module)
{
	struct candidate candidate = { name, "_Zalias", module, module[0] == 'a' };
	enum match match = nameset_match(set, &candidate);

	if (match != MATCH_NONE)
		assert_true(nameset_covers(set, module, candidate.by_default));
	nameset_free(set);
	return match;
}

static enum match match(const char *text, const char *name, const char *module)
{
	return match_in(nameset_parse("-e func", text), name, module);
}

static void names_globs_and_regexes_match(void **state)
{
	(void)state;
	assert_int_equal(match("main,load", "load", "app"), MATCH_NAMED);
	assert_int_equal(match("main,load", "load_config", "app"), MATCH_NONE);
	assert_int_equal(match("load*", "load_config", "app"), MATCH_NAMED);
	assert_int_equal(match("/d_c.{1,2}f", "load_config", "app"), MATCH_NAMED);
	assert_int_equal(match("_Zalias", "load", "app"), MATCH_NAMED);
	assert_int_equal(match("all", "load", "app"), MATCH_BROAD);
	assert_int_equal(match("none", "none", "app"), MATCH_NONE);
}

static void a_name_stands_for_its_instances_and_copies(void **state)
{
	static const char *const matching[][2] = {
		{ "load", "load.constprop.0.isra.0" },
		{ "*::get", "Store::get.isra.0" },
		{ "Store::get", "Store<int, Box<char> >::get<long>" },
		{ "greet", "greet[abi:cxx11]" },
		{ "Store::operator[]", "Store<int>::operator[]" },
		{ "Store::operator<", "Store<int>::operator<" },
		{ "main.same", "main.same[go.shape.int_0]" },
	};

	(void)state;
	for (size_t i = 0; i < sizeof matching / sizeof *matching; i++)
		assert_int_equal(match(matching[i][0], matching[i][1], "app"), MATCH_NAMED);
	assert_int_equal(match("!load", "load.isra.0", "app"), MATCH_NONE);
	assert_int_equal(match("load", "load.isra.0.cold", "app"), MATCH_NONE);
	assert_int_equal(match("main", "main.main", "app"), MATCH_NONE);
	assert_int_equal(match("twice<int>", "twice<long>", "app"), MATCH_NONE);
}

static void negation_covers_the_whole_set(void **state)
{
	(void)state;
	assert_int_equal(match("!main,load", "load", "app"), MATCH_NONE);
	assert_int_equal(match("!main,load", "other", "app"), MATCH_BROAD);
	assert_int_equal(match("!main", "other", "libc.so.6"), MATCH_NONE);
}

static void modules_are_picked(void **state)
{
	(void)state;
	assert_int_equal(match("malloc", "malloc", "libc.so.6"), MATCH_NONE);
	assert_int_equal(match("malloc@libc*", "malloc", "libc.so.6"), MATCH_NAMED);
	assert_int_equal(match("@libc", "malloc", "libc.so.6"), MATCH_BROAD);
	assert_int_equal(match("@libc", "malloc", "libcrypto.so.3"), MATCH_NONE);
	assert_int_equal(match("malloc@libc*", "malloc", "app"), MATCH_NONE);
}

static void punctuation_in_names_is_not_syntax(void **state)
{
	(void)state;
	assert_int_equal(match("f,max<int, long>,g", "max<int, long>", "app"), MATCH_NAMED);
	assert_int_equal(match("operator<,operator>", "operator>", "app"), MATCH_NAMED);
	assert_int_equal(match("v::operator[]", "v::operator[]", "app"), MATCH_NAMED);
	assert_int_equal(match("main.(*T).Run", "main.(*T).Run", "app"), MATCH_NAMED);
}

static void included_names_beat_negation(void **state)
{
	struct nameset *set = nameset_parse("-e func", "!load*");

	(void)state;
	nameset_include(&set, "load_config");
	assert_int_equal(match_in(set, "load_config", "app"), MATCH_NAMED);
}

static void assert_suggested(const char *wanted, const char *expected)
{
	static const char *const names[] = { "read", "readv", "open", "openat", "SIGINT", NULL };
	struct suggestion hint = { .wanted = wanted };

	for (const char *const *name = names; *name; name++)
		suggestion_offer(&hint, *name);
	assert_string_equal(suggestion_or(&hint, "nothing"), expected);
}

static void only_a_close_name_is_suggested(void **state)
{
	(void)state;
	assert_suggested("raed", "did you mean 'read'?");
	assert_suggested("opnat", "did you mean 'openat'?");
	assert_suggested("sigitn", "did you mean 'SIGINT'?");
	assert_suggested("write", "nothing");
	assert_suggested("", "nothing");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(names_globs_and_regexes_match),
		cmocka_unit_test(a_name_stands_for_its_instances_and_copies),
		cmocka_unit_test(negation_covers_the_whole_set),
		cmocka_unit_test(modules_are_picked),
		cmocka_unit_test(punctuation_in_names_is_not_syntax),
		cmocka_unit_test(included_names_beat_negation),
		cmocka_unit_test(only_a_close_name_is_suggested),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
