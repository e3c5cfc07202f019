/* Instructions have the lengths and targets that objdump finds, throughout the C library. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "capture/arch/scan.h"
#include "core/base/alloc.h"

enum { INSTRUCTIONS_MIN = 50000, UNKNOWN_ONE_IN = 2000 };

/* A line of objdump's: the address, the bytes and the text, with tabs between them. */
struct listed {
	uint64_t address;
	uint8_t bytes[INSN_SIZE_MAX];
	size_t size;
	const char *text;
};

static bool listed_parse(struct listed *listed, char *line)
{
	char *next, *text = strrchr(line, '\t');

	*listed = (struct listed){ .address = strtoull(line, &next, 16) };
	if (*next++ != ':' || !text || text == next)
		return false;
	*text = '\0';
	listed->text = text + 1;
	while (listed->size < INSN_SIZE_MAX && next[strspn(next, " \t")])
		listed->bytes[listed->size++] = strtoul(next, &next, 16);
	/* objdump joins fwait to the instruction after it. */
	return listed->bytes[0] != 0x9b && !strstr(listed->text, "(bad)");
}

/* The address before "<symbol>", which objdump gives for a branch or a relative operand. */
static uint64_t listed_target(const struct listed *listed)
{
	const char *start = strstr(listed->text, " <");

	while (start && start[-1] != ' ')
		start--;
	return start ? strtoull(start, NULL, 16) : 0;
}

/* False if the instruction is not a known one, which is safe. */
static bool listed_check(const struct listed *listed, enum abi abi)
{
	struct insn insn;

	if (!insn_decode(&insn, abi, listed->address, listed->bytes, INSN_SIZE_MAX))
		return false;
	if (insn.size != listed->size ||
	    (insn.kind != INSN_UNMOVABLE && insn.target != listed_target(listed)))
		fail_msg("%u bytes and target %#lx for %s", insn.size, insn.target, listed->text);
	assert_false(insn_decode(&insn, abi, listed->address, listed->bytes, listed->size - 1));
	return true;
}

static void library_check(const char *path, enum abi abi)
{
	size_t count = 0, unknown = 0;
	struct listed listed;
	char line[1024];

	if (access(path, R_OK) != 0 || access("/usr/bin/objdump", X_OK) != 0) {
		print_message("needs objdump and %s\n", path);
		skip();
	}
	snprintf(line, sizeof line, "objdump -d -j .text --insn-width=%d %s", INSN_SIZE_MAX, path);

	FILE *listing = popen(line, "r"); /* NOLINT(cert-env33-c): the command is a constant. */

	while (fgets(line, sizeof line, listing)) {
		if (listed_parse(&listed, line)) {
			count++;
			unknown += !listed_check(&listed, abi);
		}
	}
	assert_int_equal(pclose(listing), 0);
	assert_true(count > INSTRUCTIONS_MIN);
	assert_in_range(unknown, 0, count / UNKNOWN_ONE_IN);
}

static void libc_of_x86_64(void **state)
{
	(void)state;
	library_check("/lib/x86_64-linux-gnu/libc.so.6", ABI_X86_64);
}

static void libm_of_x86_64(void **state)
{
	(void)state;
	library_check("/lib/x86_64-linux-gnu/libm.so.6", ABI_X86_64);
}

static void libc_of_i386(void **state)
{
	(void)state;
	library_check("/lib32/libc.so.6", ABI_I386);
}

/* The instruction is followed by nops, which a wrong length would take in. */
static size_t size_of(enum abi abi, const char *hex)
{
	uint8_t bytes[INSN_SIZE_MAX];
	struct insn insn;
	char *next = (char *)hex;

	for (size_t i = 0; i < sizeof bytes; i++)
		bytes[i] = *next ? strtoul(next, &next, 16) : 0x90;
	return insn_decode(&insn, abi, 0, bytes, sizeof bytes) ? insn.size : 0;
}

static void rare_forms_have_their_lengths(void **state)
{
	static const struct {
		enum abi abi;
		const char *hex;
	} forms[] = {
		{ ABI_X86_64, "c5 f8 77" },                         /* vzeroupper */
		{ ABI_X86_64, "c4 e1 78 77" },                      /* The same, in three bytes. */
		{ ABI_X86_64, "c5 f9 70 c1 1b" },                   /* vpshufd */
		{ ABI_X86_64, "c4 e3 79 0f c1 04" },                /* vpalignr */
		{ ABI_X86_64, "62 f3 7d 48 25 05 10 00 00 00 ff" }, /* vpternlogd */
		{ ABI_X86_64, "62 f5 7c 48 58 c1" },                /* vaddph, in map 5 */
		{ ABI_X86_64, "62 f6 7d 48 98 c1" },                /* vfmadd132ph, in map 6 */
		{ ABI_X86_64, "8f e8 78 c2 c1 07" },                /* vprotd, in XOP's map 8 */
		{ ABI_X86_64, "8f e9 78 80 c1" },                   /* vfrczps, in map 9 */
		{ ABI_X86_64, "8f ea 78 10 c1 04 04 00 00" },       /* bextr, in map 10 */
		{ ABI_X86_64, "8f 40 08" },                         /* pop, which is no XOP */
		{ ABI_X86_64, "67 0f b9 40 02" },                   /* ud1 */
		{ ABI_X86_64, "66 0f 78 c0 04 08" },                /* extrq */
		{ ABI_X86_64, "66 66 48 e8 00 00 00 00" }, /* The call for a TLS variable. */
		{ ABI_I386, "67 c5 f8 10 06 34 12" },      /* vmovups, 16-bit address */
		{ ABI_I386, "67 0f b9 44 02" },            /* ud1, likewise */
		{ ABI_I386, "c5 06" },                     /* lds, which is no VEX */
		{ ABI_I386, "d5 0a" },                     /* aad, which is no REX2 */
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_LENGTH(forms); i++)
		if (size_of(forms[i].abi, forms[i].hex) != (strlen(forms[i].hex) + 1) / 3)
			fail_msg("%zu bytes for %s", size_of(forms[i].abi, forms[i].hex),
				 forms[i].hex);
}

static void a_length_in_doubt_is_refused(void **state)
{
	static const char *const forms[] = {
		"62 f4 7c 18 81 c1 78 56 34 12", /* APX's add with a new destination, in map 4 */
		"62 f4 7c 0c 83 c1 01",          /* The same map, with 8 bits. */
		"62 f7 7f 08 f8 c0 78 56 34 12", /* urdmsr, in EVEX's map 7 */
		"c4 e7 7b f8 c0 78 56 34 12",    /* The same, in VEX's. */
		"62 f0 7c 08 10 c1",             /* Maps that are not defined. */
		"c4 e9 78 10 c1",
		"8f eb 78 10 c1",
		"d5 18 83 c0 01",                   /* REX2 */
		"d5 00 a1 00 00 00 00 00 00 00 00", /* jmpabs */
		"66 c5 f8 10 c1",                   /* VEX after a prefix that bars it. */
		"66 e8 00 00 00 00",                /* Intel and AMD differ on these. */
		"66 0f 84 00 00 00 00",
		"0f ff c0",
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_LENGTH(forms); i++)
		if (size_of(ABI_X86_64, forms[i]))
			fail_msg("%s was measured", forms[i]);
}

static void scans_do_not_guess_past_a_doubt(void **state)
{
	/* A nop, an APX add whose immediate looks like nops, and a jump back to the start. */
	static const uint8_t bytes[] = { 0x90, 0x62, 0xf4, 0x7c, 0x18, 0x81, 0xc1,
					 0x90, 0x90, 0x90, 0x90, 0xeb, 0xf3 };
	const struct code_range code = { ABI_X86_64, 0x1000, sizeof bytes, bytes };

	(void)state;
	assert_int_equal(scan_boundary(&code, 0x1001), BOUNDARY_YES);
	assert_int_equal(scan_boundary(&code, 0x1007), BOUNDARY_IN_DOUBT);
	assert_true(scan_jumps_to(&code, 0x1000));
	assert_false(scan_jumps_to(&code, 0x1001));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(libc_of_x86_64),
		cmocka_unit_test(libm_of_x86_64),
		cmocka_unit_test(libc_of_i386),
		cmocka_unit_test(rare_forms_have_their_lengths),
		cmocka_unit_test(a_length_in_doubt_is_refused),
		cmocka_unit_test(scans_do_not_guess_past_a_doubt),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
