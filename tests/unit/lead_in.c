/* Which instructions before an x86-64 system call make its lead-in, and when there is none. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "capture/arch/lead_in.h"

#define SYSCALL "\x0f\x05"
#define MOV_NUMBER "\xb8\x27\x00\x00\x00" /* mov $39, %eax */
#define XOR "\x31\xff"                    /* xor %edi, %edi */
#define FIVE_XORS XOR XOR XOR XOR XOR

enum { START = 0x401100, PAGE_END = 0x402000 };

static struct lead_in found;

/* Asks about the last two bytes of a function. */
static enum lead_in_result find(uint64_t start, const char *bytes, size_t size)
{
	struct code_range function = { ABI_X86_64, start, size, (const uint8_t *)bytes };

	return lead_in_find(&function, start + size - SYSCALL_INSTRUCTION_SIZE, &found);
}

#define FIND_AT(start, code) find(start, code, sizeof(code) - 1)
#define FIND(code) FIND_AT(START, code)

static void assert_run(uint64_t host, size_t count)
{
	assert_int_equal(found.count, count);
	assert_int_equal(found.run[0].address, host);
	for (size_t i = 1; i < count; i++)
		assert_int_equal(found.run[i].address, insn_end(&found.run[i - 1]));
	assert_int_equal(found.run[count - 1].kind, INSN_SYSCALL);
}

static void host_is_the_nearest_long_instruction(void **state)
{
	(void)state;
	assert_int_equal(FIND(MOV_NUMBER SYSCALL), LEAD_IN_FOUND);
	assert_run(START, 2);
	assert_int_equal(FIND(MOV_NUMBER MOV_NUMBER XOR XOR SYSCALL), LEAD_IN_FOUND);
	assert_run(START + 5, 4);
	assert_int_equal(FIND(FIVE_XORS FIVE_XORS FIVE_XORS MOV_NUMBER SYSCALL), LEAD_IN_FOUND);
	assert_run(START + 30, 2);
}

static void run_may_have_a_conditional_branch(void **state)
{
	(void)state;
	assert_int_equal(FIND(MOV_NUMBER "\x74\x10" SYSCALL), LEAD_IN_FOUND);
	assert_run(START, 3);
}

static void run_is_straight(void **state)
{
	(void)state;
	assert_int_equal(FIND(MOV_NUMBER "\xc3" SYSCALL), LEAD_IN_NONE);      /* ret */
	assert_int_equal(FIND(MOV_NUMBER "\xeb\x10" SYSCALL), LEAD_IN_NONE);  /* jmp */
	assert_int_equal(FIND(MOV_NUMBER "\xff\xd0" SYSCALL), LEAD_IN_NONE);  /* call *%rax */
	assert_int_equal(FIND(MOV_NUMBER "\x0f\x0b" SYSCALL), LEAD_IN_NONE);  /* ud2 */
	assert_int_equal(FIND("\xe8\x10\x00\x00\x00" SYSCALL), LEAD_IN_NONE); /* call */
	assert_int_equal(FIND(MOV_NUMBER SYSCALL SYSCALL), LEAD_IN_NONE);
}

static void run_stays_within_the_function_and_the_limit(void **state)
{
	(void)state;
	assert_int_equal(FIND(SYSCALL), LEAD_IN_NONE);
	assert_int_equal(FIND(XOR SYSCALL), LEAD_IN_NONE);
	assert_int_equal(FIND(MOV_NUMBER FIVE_XORS FIVE_XORS SYSCALL), LEAD_IN_FOUND);
	assert_run(START, LEAD_IN_MAX);
	assert_int_equal(FIND(MOV_NUMBER FIVE_XORS FIVE_XORS XOR SYSCALL), LEAD_IN_NONE);
}

static void jump_lies_within_one_page(void **state)
{
	(void)state;
	assert_int_equal(FIND_AT(PAGE_END - 5, MOV_NUMBER SYSCALL), LEAD_IN_FOUND);
	assert_int_equal(FIND_AT(PAGE_END - 4, MOV_NUMBER SYSCALL), LEAD_IN_NONE);
	assert_int_equal(FIND_AT(PAGE_END - 9, MOV_NUMBER MOV_NUMBER SYSCALL), LEAD_IN_FOUND);
	assert_run(PAGE_END - 9, 3);
}

/* Old versions of glibc branch over the prefix of `lock cmpxchg %ecx, 8(%rdx)`. */
static void locked_instruction_is_no_host(void **state)
{
	(void)state;
	assert_int_equal(FIND(MOV_NUMBER "\xf0\x0f\xb1\x4a\x08" SYSCALL), LEAD_IN_FOUND);
	assert_run(START, 3);
}

static void bytes_that_only_look_like_a_call_are_none(void **state)
{
	(void)state;
	assert_int_equal(FIND(MOV_NUMBER "\xb8\x00\x00" SYSCALL), LEAD_IN_NO_CALL);
	assert_int_equal(FIND(MOV_NUMBER XOR), LEAD_IN_NO_CALL);
}

static void address_outside_the_function_is_no_call(void **state)
{
	static const uint8_t code[] = MOV_NUMBER SYSCALL MOV_NUMBER SYSCALL;
	const struct code_range function = { ABI_X86_64, START, 7, code };

	(void)state;
	assert_int_equal(lead_in_find(&function, START - 2, &found), LEAD_IN_NO_CALL);
	assert_int_equal(lead_in_find(&function, START + 7, &found), LEAD_IN_NO_CALL);
	assert_int_equal(lead_in_find(&function, START + 12, &found), LEAD_IN_NO_CALL);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(host_is_the_nearest_long_instruction),
		cmocka_unit_test(run_may_have_a_conditional_branch),
		cmocka_unit_test(run_is_straight),
		cmocka_unit_test(run_stays_within_the_function_and_the_limit),
		cmocka_unit_test(jump_lies_within_one_page),
		cmocka_unit_test(locked_instruction_is_no_host),
		cmocka_unit_test(bytes_that_only_look_like_a_call_are_none),
		cmocka_unit_test(address_outside_the_function_is_no_call),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
