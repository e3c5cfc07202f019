/* Buffers: numbers come out as printf writes them, and growth keeps what was there. */
#include <inttypes.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#include <cmocka.h>

#include "core/base/buf.h"

static void empty_is_an_empty_string(void **state)
{
	struct buf buf = { 0 };

	(void)state;
	buf_add(&buf, "", 0);
	assert_string_equal(buf_string(&buf), "");
	buf_free(&buf);
}

static void check_number(uint64_t value)
{
	struct buf buf = { 0 };
	char expected[80];

	snprintf(expected, sizeof expected, "%" PRIu64 " %" PRId64 " %#" PRIx64, value,
		 (int64_t)value, value);
	buf_unsigned(&buf, value);
	buf_char(&buf, ' ');
	buf_signed(&buf, (int64_t)value);
	buf_char(&buf, ' ');
	buf_hex(&buf, value);
	assert_string_equal(buf_string(&buf), expected);
	buf_free(&buf);
}

static void numbers_match_printf_where_their_length_changes(void **state)
{
	uint64_t ten_power = 1;

	(void)state;
	for (int bit = 0; bit < 64; bit++, ten_power *= 10) {
		for (int step = -1; step <= 1; step++) {
			check_number((UINT64_C(1) << bit) + step);
			check_number(ten_power + step);
			check_number(-ten_power + step);
		}
	}
}

static void printf_fits_at_every_length(void **state)
{
	(void)state;
	for (int width = 1; width < 1100; width++) {
		struct buf buf = { 0 };

		buf_text(&buf, "ab");
		buf_printf(&buf, "%*d", width, 7);
		assert_int_equal(strlen(buf_string(&buf)), 2 + width);
		assert_int_equal(buf.bytes[buf.size - 1], '7');
		buf_free(&buf);
	}
}

static void growth_keeps_the_contents(void **state)
{
	struct buf buf = { 0 };
	size_t at = 0;

	(void)state;
	for (int run = 0; run < 128; run++)
		buf_repeat(&buf, (char)run, run * run);
	for (int run = 0; run < 128; run++)
		for (int i = 0; i < run * run; i++)
			assert_int_equal(buf.bytes[at++], run);
	assert_int_equal(buf.size, at);
	buf_free(&buf);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(empty_is_an_empty_string),
		cmocka_unit_test(numbers_match_printf_where_their_length_changes),
		cmocka_unit_test(printf_fits_at_every_length),
		cmocka_unit_test(growth_keeps_the_contents),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
