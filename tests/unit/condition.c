/* Conditions and globs, held against plain models on seeded random input. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <sys/syscall.h>

#include "core/event/call.h"
#include "show/query/condition.h"
#include "show/query/glob.h"

enum { ROUNDS = 4000, WORD_MAX = 8, DATA_ADDRESS = 0x1000 };

static unsigned seed = 7;

static unsigned below(unsigned limit)
{
	return (unsigned)rand_r(&seed) % limit;
}

static struct bytes word_make(char word[static WORD_MAX], const char *letters)
{
	size_t length = below(WORD_MAX);

	for (size_t i = 0; i < length; i++)
		word[i] = letters[below(strlen(letters))];
	word[length] = '\0';
	return (struct bytes){ (const uint8_t *)word, length };
}

static void globs_agree_with_libc_and_a_start_never_misleads(void **state)
{
	static const char *const items[] = { "a", "b", "*", "*", "?", "[ab]", "[!a]", "[b-c]" };

	(void)state;
	for (int round = 0; round < 10 * ROUNDS; round++) {
		struct buf glob = { 0 };
		char word[WORD_MAX];
		struct bytes text = word_make(word, "aabc/");

		for (unsigned left = below(6); left > 0; left--)
			buf_text(&glob, items[below(ARRAY_LENGTH(items))]);

		bool matches = fnmatch(buf_string(&glob), word, 0) == 0;
		struct bytes pattern = { (const uint8_t *)glob.bytes, glob.size };

		assert_int_equal(glob_matches(pattern, text), matches);
		for (struct bytes start = text; start.size-- > 0;) {
			bool must_match = glob_must_match(pattern, start);
			bool must_fail = glob_must_fail(pattern, start);

			assert_false(matches ? must_fail : must_match);
			assert_true(must_match || must_fail || start.size < glob_reach(pattern));
		}
		buf_free(&glob);
	}
}

static enum ruling judge(const char *text, struct call *call, enum phase phase)
{
	static const struct lens lens = { .string_limit = 4, .saved_limit = 4 };
	struct mistake mistake;
	struct condition *condition = condition_parse(text, &mistake);

	assert_non_null(condition);

	enum ruling ruling =
		condition_judge(condition, &lens, &(struct event){ .pid = 5, .call = call }, phase);

	condition_free(condition);
	return ruling;
}

static struct call *call_make(uint64_t number, uint64_t third, int64_t result)
{
	struct call *call = call_new(LAYER_SYSCALL, ABI_NATIVE);

	memset(call->regs, 0, sizeof call->regs);
	call->number = number;
	call->regs[0] = 3;
	call->regs[1] = DATA_ADDRESS;
	call->regs[2] = third;
	call->results[0] = result;
	call->end = CALL_RETURNED;
	call->entry_ns = 0;
	call->exit_ns = 1500;
	captured_add(&call->captured, &(struct chunk){ .key = DATA_ADDRESS,
						       .bytes = (const uint8_t *)"abcd",
						       .size = number == SYS_write ? 4 : 5 });
	return call;
}

enum truth { NO, LACKS, YES };

/* Appends a random condition on a failed openat, and returns what it should come to. */
static enum truth condition_make(struct buf *text, unsigned depth)
{
	static const struct {
		const char *text;
		enum truth truth;
	} tests[] = {
		{ "errno == ENOENT", YES },
		{ "errno~'EA*'", NO },
		{ "errno", YES },
		{ "ret>=0", NO },
		{ "dur <= 1.5us", YES },
		{ "dur > 1500ns", NO },
		{ "pid != 0x5", NO },
		{ "name == openat", YES },
		{ "flags & O_CREAT", YES },
		{ "flags & O_RDONLY", NO },
		{ "flags & MAP_32BIT", NO },
		{ "flags == (O_WRONLY|O_CREAT)", YES },
		{ "flags & 0101", YES },
		{ "pathname ~ \"*\\x64\"", YES },
		{ "pathname != NULL", YES },
		{ "pathname !~ 'a*'", NO },
		{ "ret < dirfd", YES },
		{ "count > 1K", LACKS },
		{ "count != 1", LACKS },
		{ "args.pid == 5", LACKS },
	};
	unsigned choice = depth ? below(4) : 0, test = below(ARRAY_LENGTH(tests));

	if (choice == 0) {
		buf_text(text, tests[test].text);
		return tests[test].truth;
	}
	buf_text(text, choice == 1 ? "!(" : "( ");

	enum truth truth = condition_make(text, depth - 1);

	if (choice > 1) {
		buf_text(text, choice == 2 ? "&&" : " || ");

		enum truth other = condition_make(text, depth - 1);

		truth = choice == 2 ? MIN(truth, other) : MAX(truth, other);
	}
	buf_char(text, ')');
	return choice == 1 ? YES - truth : truth;
}

static void rulings_follow_the_model_and_the_exit_never_overturns_the_entry(void **state)
{
	struct call *call = call_make(SYS_openat, O_WRONLY | O_CREAT, -ENOENT);
	struct buf text = { 0 };

	(void)state;
	for (int round = 0; round < ROUNDS; round++, text.size = 0) {
		enum ruling due = condition_make(&text, 4) == YES ? RULING_YES : RULING_NO;
		enum ruling early = judge(buf_string(&text), call, AT_ENTRY);

		if (judge(text.bytes, call, AT_EXIT) != due ||
		    (early != due && early != RULING_OPEN))
			fail_msg("%s", text.bytes);
	}
	assert_int_equal(judge("pid == 5 || pid == 6 && ret > 0", call, AT_ENTRY), RULING_YES);
	assert_int_equal(judge("pid == 5 && ret < 0", call, AT_ENTRY), RULING_OPEN);
	buf_free(&text);
	call_release(call);
}

static void a_cut_string_settles_only_what_its_start_can(void **state)
{
	struct call *call = call_make(SYS_write, 100, 100);

	(void)state;
	assert_int_equal(judge("buf ~ '*bc*'", call, AT_EXIT), RULING_YES);
	assert_int_equal(judge("buf ~ 'b*' || buf == 'abcd'", call, AT_EXIT), RULING_NO);
	assert_int_equal(judge("buf ~ '*cd'", call, AT_EXIT), RULING_OPEN);
	assert_int_equal(judge("buf !~ '*z*'", call, AT_EXIT), RULING_OPEN);
	call_release(call);
}

static void a_damaged_text_is_judged_or_refused_at_a_place_within_it(void **state)
{
	static const char noise[] = "()!&|=~<>\"'\\.[]-09xKms \xff";
	struct call *call = call_make(SYS_openat, 0, 3);
	struct buf text = { 0 };
	struct mistake mistake;
	unsigned refused = 0;

	(void)state;
	for (int round = 0; round < ROUNDS; round++, text.size = 0) {
		condition_make(&text, 2);
		text.bytes[below(text.size)] = noise[below(sizeof noise)];

		struct condition *condition = condition_parse(buf_string(&text), &mistake);

		if (condition) {
			condition_free(condition);
			judge(text.bytes, call, AT_EXIT);
			continue;
		}
		assert_true(mistake.column <= strlen(text.bytes));
		free(mistake.message);
		refused++;
	}
	assert_in_range(refused, ROUNDS / 2, ROUNDS - 1);
	buf_repeat(&text, '(', 100000);
	assert_null(condition_parse(buf_string(&text), &mistake));
	assert_int_equal(mistake.column, CONDITION_DEPTH_MAX);
	free(mistake.message);
	buf_free(&text);
	call_release(call);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(globs_agree_with_libc_and_a_start_never_misleads),
		cmocka_unit_test(rulings_follow_the_model_and_the_exit_never_overturns_the_entry),
		cmocka_unit_test(a_cut_string_settles_only_what_its_start_can),
		cmocka_unit_test(a_damaged_text_is_judged_or_refused_at_a_place_within_it),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
