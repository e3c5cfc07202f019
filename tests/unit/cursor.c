/* The cursor: a read that would pass the end fails, and leaves the cursor where it was. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "core/base/cursor.h"

#define CURSOR_OVER(text) ((struct cursor){ (const uint8_t *)(text), sizeof(text) - 1 })

static void integers_are_little_endian(void **state)
{
	struct cursor in = CURSOR_OVER("\x01\x02\x03\xff");
	uint64_t value;

	(void)state;
	assert_true(cursor_uint(&in, 3, &value));
	assert_int_equal(value, 0x030201);
	assert_false(cursor_uint(&in, 2, &value));
	assert_true(cursor_uint(&in, 1, &value));
	assert_int_equal(value, 0xff);
	assert_int_equal(in.left, 0);
}

static void a_huge_size_does_not_wrap(void **state)
{
	struct cursor in = CURSOR_OVER("abc");
	const uint8_t *bytes;

	(void)state;
	assert_false(cursor_take(&in, SIZE_MAX, &bytes));
	assert_int_equal(in.left, 3);
}

static void varints_span_64_bits(void **state)
{
	struct cursor in = CURSOR_OVER("\x7f\x80\x01\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01");
	const uint64_t expected[] = { 127, 128, UINT64_MAX };
	uint64_t value;

	(void)state;
	for (int i = 0; i < 3; i++) {
		assert_true(cursor_varint(&in, &value));
		assert_int_equal(value, expected[i]);
	}
	assert_false(cursor_varint(&in, &value));
}

static void a_cut_or_endless_varint_fails(void **state)
{
	struct cursor cut = CURSOR_OVER("\x80\x80");
	struct cursor endless = CURSOR_OVER("\x80\x80\x80\x80\x80\x80\x80\x80\x80\x80\x01");
	uint64_t value;

	(void)state;
	assert_false(cursor_varint(&cut, &value));
	assert_int_equal(cut.left, 2);
	assert_false(cursor_varint(&endless, &value));
	assert_int_equal(endless.left, 11);
}

static void a_string_needs_its_nul(void **state)
{
	struct cursor in = CURSOR_OVER("one\0\0two"), empty = { 0 };
	const char *text = NULL;

	(void)state;
	assert_true(cursor_string(&in, &text));
	assert_string_equal(text, "one");
	assert_true(cursor_string(&in, &text));
	assert_string_equal(text, "");
	assert_false(cursor_string(&in, &text));
	assert_int_equal(in.left, 3);
	assert_false(cursor_string(&empty, &text));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(integers_are_little_endian),
		cmocka_unit_test(a_huge_size_does_not_wrap),
		cmocka_unit_test(varints_span_64_bits),
		cmocka_unit_test(a_cut_or_endless_varint_fails),
		cmocka_unit_test(a_string_needs_its_nul),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
