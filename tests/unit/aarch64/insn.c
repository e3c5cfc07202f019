/* Instructions have the kinds and targets that the assembler gave them, and searches find shapes.
 */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "capture/arch/aarch64/encoding.h"
#include "capture/arch/scan.h"

enum { ORIGIN = 0x40000, SLOT = ORIGIN + 0x1010 };

/* adrp of the page after this one, which the assembler would leave to the linker. */
#define PAGE_IN(reg) ".inst 0xb0000000 + " #reg "\n"

/* The assembled text, as if it lay at ORIGIN. */
#define CODE(text)                                                                                 \
	__extension__({                                                                            \
		const uint8_t *start, *end;                                                        \
                                                                                                   \
		__asm__("adr %0, 8f; adr %1, 9f; b 9f; .arch armv8.5-a\n8:" text "\n9:"            \
			: "=r"(start), "=r"(end));                                                 \
		(struct code_range){ ABI_AARCH64, ORIGIN, end - start, start };                    \
	})

static void check_insn(struct code_range code, enum insn_kind kind, uint64_t target)
{
	struct insn insn;

	assert_true(scan_decode(&code, ORIGIN, &insn));
	assert_int_equal(insn.kind, kind);
	assert_int_equal(insn.target, target);
	assert_false(scan_decode(&code, ORIGIN + 1, &insn));
}

static void targets_reach_both_ways(void **state)
{
	(void)state;
	check_insn(CODE("b . - 0x8000000"), INSN_JUMP, (uint64_t)ORIGIN - 0x8000000);
	check_insn(CODE("bl . + 0x7fffffc"), INSN_CALL, ORIGIN + 0x7fffffc);
	check_insn(CODE("b.lt . - 8"), INSN_BRANCH, ORIGIN - 8);
	check_insn(CODE("b.al . + 8"), INSN_JUMP, ORIGIN + 8);
	check_insn(CODE("cbnz w3, . + 0xffffc"), INSN_BRANCH, ORIGIN + 0xffffc);
	check_insn(CODE("tbz x3, 63, . - 0x8000"), INSN_BRANCH, ORIGIN - 0x8000);
	check_insn(CODE("adr x1, . - 3"), INSN_PLAIN, ORIGIN - 3);
	check_insn(CODE(PAGE_IN(1)), INSN_PLAIN, ORIGIN + 0x1000);
	check_insn(CODE("ldr q1, . - 16"), INSN_PLAIN, ORIGIN - 16);
}

static void signed_branches_are_branches(void **state)
{
	(void)state;
	check_insn(CODE("br x17"), INSN_JUMP_INDIRECT, 0);
	check_insn(CODE("braa x1, sp"), INSN_JUMP_INDIRECT, 0);
	check_insn(CODE("blr x2"), INSN_CALL_INDIRECT, 0);
	check_insn(CODE("blrabz x2"), INSN_CALL_INDIRECT, 0);
	check_insn(CODE("blraa x2, x3"), INSN_CALL_INDIRECT, 0);
	check_insn(CODE("ret x15"), INSN_RETURN, 0);
	check_insn(CODE("retab"), INSN_RETURN, 0);
	check_insn(CODE("svc 0"), INSN_SYSCALL, 0);
	check_insn(CODE("bti jc"), INSN_LANDING_PAD, 0);
	check_insn(CODE("pacibsp"), INSN_LANDING_PAD, 0);
	check_insn(CODE("autiasp"), INSN_PLAIN, 0);
}

struct tally {
	struct slot_scan scan;
	unsigned branches, reads;
};

static bool tally_is_slot(struct slot_scan *scan, uint64_t slot)
{
	(void)scan;
	return slot == SLOT;
}

static void tally_found(struct slot_scan *scan, uint64_t slot, const struct insn *branch)
{
	struct tally *tally = CONTAINER_OF(scan, struct tally, scan);

	assert_int_equal(slot, SLOT);
	++*(branch ? &tally->branches : &tally->reads);
}

static void check_uses(struct code_range code, unsigned branches, unsigned reads)
{
	struct tally tally = { .scan = { SLOT, SLOT, .is_slot = tally_is_slot,
					 .found = tally_found } };

	scan_slot_uses(&code, &tally.scan);
	assert_int_equal(tally.branches, branches);
	assert_int_equal(tally.reads, reads);
}

static void branches_through_slots_are_found(void **state)
{
	(void)state;
	check_uses(CODE(PAGE_IN(16) "ldr x17, [x16, 16]; add x16, x16, 16; br x17"), 1, 0);
	check_uses(CODE(PAGE_IN(16) "ldr x17, [x16, 16]; add x16, x16, 16; autia1716; br x17"), 1,
		   0);
	check_uses(CODE(PAGE_IN(1) "mov w0, 1; ldr x1, [x1, 16]; mov w2, 33; blr x1"), 1, 0);
	check_uses(CODE("ldr x1, . + 0x1010; blr x1"), 1, 0);
	check_uses(CODE(PAGE_IN(1) "ldr x1, [x1, 24]; blr x1"), 0, 0);
}

static void a_pointer_that_may_go_elsewhere_is_only_read(void **state)
{
	(void)state;
	check_uses(CODE(PAGE_IN(1) "ldr x1, [x1, 16]; mov x19, x1; blr x1"), 0, 1);
	check_uses(CODE(PAGE_IN(1) "ldr x19, [x1, 16]; blr x19; blr x19"), 0, 1);
	check_uses(CODE(PAGE_IN(1) "ldr x1, [x1, 16]; 1: blr x1; ldr x1, [sp]; b 1b"), 0, 1);
	check_uses(CODE(PAGE_IN(19) "bl .; ldr x1, [x19, 16]; blr x1"), 0, 1);
}

static void no_trap_goes_inside_an_exclusive_sequence(void **state)
{
	struct code_range code = CODE(
		"1: ldaxr w1, [x0]; cbz w1, 2f; add w1, w1, 1; stlxr w2, w1, [x0]; cbnz w2, 1b\n"
		"2: casp x2, x3, x4, x5, [x0]; ldar x1, [x0]; ret");

	(void)state;
	for (uint64_t i = 0; i < code.size / WORD_SIZE; i++)
		assert_int_equal(scan_trap_obstacle(&code, ORIGIN + i * WORD_SIZE) != NULL,
				 i >= 1 && i <= 3);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(targets_reach_both_ways),
		cmocka_unit_test(signed_branches_are_branches),
		cmocka_unit_test(branches_through_slots_are_found),
		cmocka_unit_test(a_pointer_that_may_go_elsewhere_is_only_read),
		cmocka_unit_test(no_trap_goes_inside_an_exclusive_sequence),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
