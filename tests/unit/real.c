/* Both kinds of long double read and are spelled alike, on whichever machine this runs. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "core/base/alloc.h"
#include "show/decode/real.h"
#include "show/format/value/scalar.h"

static const struct {
	uint64_t x87[2], quad[2];
	const char *text;
} cases[] = {
	{ { 0, 0 }, { 0, 0 }, "0" },
	{ { 0, 0x8000 }, { 0, 0x8000000000000000 }, "-0" },
	{ { 0xa000000000000000, 0xc000 }, { 0, 0xc000400000000000 }, "-2.5" },
	{ { 0xcccccccccccccccd, 0x3ffb }, { 0x999999999999999a, 0x3ffb999999999999 }, "0.1" },
	{ { 0xaaaaaaaaaaaaaaab, 0x3ffd },
	  { 0x5555555555555555, 0x3ffd555555555555 },
	  "0.33333333333333333334" },
	{ { UINT64_MAX, 0x7ffe },
	  { 0xfffe000000000000, 0x7ffeffffffffffff },
	  "1.189731495357231765e+4932" },
	{ { UINT64_MAX, 0x7ffe },
	  { UINT64_MAX, 0x7ffeffffffffffff },
	  "1.189731495357231765e+4932" },
	{ { 1, 0 }, { 0x2000000000000, 0 }, "3.6451995318824746e-4951" },
	{ { 0x8000000000000000, 0xffff }, { 0, 0xffff000000000000 }, "-inf" },
	{ { 0xc000000000000000, 0x7fff }, { 0, 0x7fff800000000000 }, "nan" },
};

static void assert_reads_as(enum abi abi, const uint64_t *bytes, const char *text)
{
	long double real = real_read(abi, bytes, 16);
	struct buf out = { 0 };

	format_real(&out, &(struct value){ .kind = VALUE_REAL, .real = &real, .size = 16 });
	assert_string_equal(buf_string(&out), text);
	buf_free(&out);
}

static void both_kinds_read_alike(void **state)
{
	(void)state;
	for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
		assert_reads_as(ABI_X86_64, cases[i].x87, cases[i].text);
		assert_reads_as(ABI_AARCH64, cases[i].quad, cases[i].text);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(both_kinds_read_alike) };

	return cmocka_run_group_tests(tests, NULL, NULL);
}
