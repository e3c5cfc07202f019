/* An instruction that is moved to a stub does what it did in place. Both are really run. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include <string.h>
#include <sys/mman.h>

#include "capture/arch/stub.h"

#define CHECK_MOVE(before, moved, after)                                                           \
	check_move(before moved after, sizeof(before moved after) - 1, sizeof(before) - 1)

/* Returns 1, or 2 if it is entered six bytes on. */
#define ONE_OR_TWO "\xb8\x01\0\0\0\xc3\xb8\x02\0\0\0\xc3"
/* Returns, or if it is entered one byte on, returns its own return address. */
#define RETURN_OR_CALLEE "\xc3\x48\x8b\x04\x24\xc3"

enum { STUB_OFFSET = 2048, MEMORY_SIZE = 4096 };

static struct stub stub_for(struct insn *insn, const uint8_t *code, uint64_t address)
{
	struct stub stub = { .abi = ABI_X86_64, .address = address };

	assert_true(insn_decode(insn, ABI_X86_64, (uintptr_t)code, code, INSN_SIZE_MAX));
	stub_move(&stub, insn);
	if (insn_falls_through(insn))
		stub_leave(&stub, insn_end(insn));
	return stub;
}

/* The sanitizer would look for a signature before the code. */
__attribute__((no_sanitize("undefined"))) static long run(const uint8_t *code, long argument)
{
	long (*function)(long);

	memcpy(&function, &code, sizeof function);
	return function(argument);
}

/* Runs the function as it is, and then with the instruction at `offset` jumping to its stub. */
static void check_move(const char *function, size_t size, size_t offset)
{
	uint8_t *memory = mmap(NULL, MEMORY_SIZE, PROT_READ | PROT_WRITE | PROT_EXEC,
			       MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	uint8_t *code = memory + STUB_OFFSET, *site = code + offset;
	uint8_t *hop = code - JUMP_SIZE;
	struct stub jump = { .abi = ABI_X86_64, .address = (uintptr_t)hop };
	struct insn insn;
	long expected[3];

	assert_ptr_not_equal(memory, MAP_FAILED);
	memcpy(code, function, size);
	for (size_t i = 0; i < ARRAY_LENGTH(expected); i++)
		expected[i] = run(code, (long)i);

	struct stub stub = stub_for(&insn, site, (uintptr_t)memory);

	assert_false(stub.is_broken);
	memcpy(memory, stub.code.bytes, stub.code.size);
	stub_leave(&jump, stub.address);
	memcpy(hop, jump.code.bytes, JUMP_SIZE);
	memset(site, TRAP_BYTE, insn.size);
	memcpy(site, (uint8_t[]){ 0xeb, hop - site - 2 }, 2);
	for (size_t i = 0; i < ARRAY_LENGTH(expected); i++)
		assert_int_equal(run(code, (long)i), expected[i]);
	stub_free(&stub);
	stub_free(&jump);
	munmap(memory, MEMORY_SIZE);
}

static void relative_operands_keep_their_target(void **state)
{
	(void)state;
	CHECK_MOVE("", "\x48\x8d\x05\x10\0\0\0", "\xc3");           /* lea */
	CHECK_MOVE("", "\x6b\x05\x01\0\0\0\x03", "\xc3\x07\0\0\0"); /* imul, with an immediate */
}

static void branches_go_both_ways(void **state)
{
	(void)state;
	CHECK_MOVE("", "\xeb\x06", ONE_OR_TWO);                   /* jmp */
	CHECK_MOVE("\x85\xff", "\x74\x06", ONE_OR_TWO);           /* test; je */
	CHECK_MOVE("\x85\xff", "\x0f\x8f\x06\0\0\0", ONE_OR_TWO); /* test; jg */
	CHECK_MOVE("\x48\x89\xf9", "\xe3\x06", ONE_OR_TWO);       /* mov; jrcxz */
	CHECK_MOVE("\x48\x89\xf9", "\xe2\x06", ONE_OR_TWO);       /* mov; loop */
}

static void calls_push_the_original_address(void **state)
{
	(void)state;
	CHECK_MOVE("", "\xe8\x01\0\0\0", RETURN_OR_CALLEE);
	/* lea; call *%rax */
	CHECK_MOVE("\x48\x8d\x05\x03\0\0\0", "\xff\xd0", RETURN_OR_CALLEE);
	/* lea; push %rax; call *(%rsp); pop %rcx */
	CHECK_MOVE("\x48\x8d\x05\x06\0\0\0\x50", "\xff\x14\x24", "\x59" RETURN_OR_CALLEE);
	/* lea; push %rax; push %rdi; call *8(%rsp); pop %rcx; pop %rcx */
	CHECK_MOVE("\x48\x8d\x05\x09\0\0\0\x50\x57", "\xff\x54\x24\x08",
		   "\x59\x59" RETURN_OR_CALLEE);
}

static void marks_tell_what_a_call_has_pushed(void **state)
{
	static const uint8_t call[INSN_SIZE_MAX] = { 0xe8 };
	struct insn insn;
	struct stub stub = stub_for(&insn, call, (uintptr_t)call + STUB_OFFSET);

	(void)state;
	assert_true(stub.marks.count > 1);
	for (size_t i = 0; i < stub.marks.count; i++) {
		assert_int_equal(stub.marks.items[i].original, insn.address);
		assert_int_equal(stub.marks.items[i].pushed, i ? sizeof(uint64_t) : 0);
	}
	stub_free(&stub);
}

static void what_cannot_move_breaks_the_stub(void **state)
{
	static const uint8_t xbegin[INSN_SIZE_MAX] = { 0xc7, 0xf8 }, nop[INSN_SIZE_MAX] = { 0x90 };
	struct insn insn;
	struct stub unmovable = stub_for(&insn, xbegin, (uintptr_t)xbegin + STUB_OFFSET);
	struct stub too_far = stub_for(&insn, nop, (uintptr_t)nop + UINT32_MAX);

	(void)state;
	assert_true(unmovable.is_broken && too_far.is_broken);
	stub_free(&unmovable);
	stub_free(&too_far);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(relative_operands_keep_their_target),
		cmocka_unit_test(branches_go_both_ways),
		cmocka_unit_test(calls_push_the_original_address),
		cmocka_unit_test(marks_tell_what_a_call_has_pushed),
		cmocka_unit_test(what_cannot_move_breaks_the_stub),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
