/*
 * An instruction that is moved to a stub does what it did in place, also if the thread is taken out
 * at any instruction of the stub. All of them are really run.
 */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include <sys/mman.h>

#include "capture/arch/aarch64/encoding.h"
#include "capture/arch/call.h"

/* A function of x0. x9 keeps its return address, so it may make calls. */
#define CHECK_MOVE(before, moved, after)                                                           \
	do {                                                                                       \
		const uint8_t *start, *site, *end;                                                 \
                                                                                                   \
		__asm__("adr %0, 7f; adr %1, 8f; adr %2, 9f; b 9f\n"                               \
			"7: mov x9, x30;" before "\n8:" moved "\n" after "\n9:"                    \
			: "=r"(start), "=r"(site), "=r"(end));                                     \
		check_move(start, end - start, site - start);                                      \
	} while (0)

#define ONE_OR_TWO "mov x0, 1; ret; 1: mov x0, 2; ret"
#define LITERAL "ret; 1: .quad 0x1122334485667788, 42"
#define RETURN_OR_CALLEE "ret x9; 1: mov x0, x30; ret"

enum { CODE_OFFSET = 2048, MEMORY_SIZE = 4096, ARGUMENTS = 3 };

static struct {
	uint8_t *site;
	uint32_t original;
	struct stub stub;
} patched;

static void put_word(uint8_t *where, uint32_t word)
{
	memcpy(where, &word, sizeof word);
	__builtin___clear_cache((char *)where, (char *)where + sizeof word);
}

static bool read_own(void *context, uint64_t address, void *into, size_t size)
{
	const void *from;

	(void)context;
	memcpy(&from, &address, sizeof from);
	memcpy(into, from, size);
	return true;
}

/* Does as the tracer would, and takes the jump out so that the program's own instruction runs. */
static void take_out(int signal, siginfo_t *info, void *context)
{
	mcontext_t *machine = &((ucontext_t *)context)->uc_mcontext;
	struct regs regs = { 0 };

	(void)signal, (void)info;
	memcpy(&regs.raw, machine->regs, sizeof regs.raw);
	call_leave_stub(&regs,
			&patched.stub.marks.items[(machine->pc - patched.stub.address) / WORD_SIZE],
			(struct memory_reader){ read_own, NULL });
	memcpy(machine->regs, &regs.raw, sizeof regs.raw);
	put_word(patched.site, patched.original);
}

static struct stub stub_for(const uint8_t *code, uint64_t address)
{
	struct stub stub = { .abi = ABI_AARCH64, .address = address };
	struct insn insn;

	assert_true(insn_decode(&insn, ABI_AARCH64, (uintptr_t)code, code, INSN_SIZE_MAX));
	stub_move(&stub, &insn);
	if (insn_falls_through(&insn))
		stub_leave(&stub, insn_end(&insn));
	assert_int_equal(stub.marks.count * WORD_SIZE, stub.code.size);
	return stub;
}

/* The sanitizer would look for a signature before the code. */
__attribute__((no_sanitize("undefined"))) static long run(const uint8_t *code, long argument)
{
	long (*function)(long);

	memcpy(&function, &code, sizeof function);
	return function(argument);
}

/* With a trap at `trap_at` in the stub, which may be past its end. */
static void patch(uint8_t *memory, size_t trap_at)
{
	uint32_t jump;

	for (size_t at = 0; at < patched.stub.code.size; at += WORD_SIZE)
		put_word(memory + at,
			 word_of((const uint8_t *)(at == trap_at ? TRAP_BYTES
								 : patched.stub.code.bytes + at)));
	assert_true(branch_encode((uintptr_t)patched.site, patched.stub.address, &jump));
	put_word(patched.site, jump);
}

static void check_move(const uint8_t *function, size_t size, size_t offset)
{
	uint8_t *memory = mmap(NULL, MEMORY_SIZE, PROT_READ | PROT_WRITE | PROT_EXEC,
			       MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	uint8_t *code = memory + CODE_OFFSET;
	long expected[ARGUMENTS];

	assert_ptr_not_equal(memory, MAP_FAILED);
	sigaction(SIGTRAP, &(struct sigaction){ .sa_sigaction = take_out, .sa_flags = SA_SIGINFO },
		  NULL);
	for (size_t at = 0; at < size; at += WORD_SIZE)
		put_word(code + at, word_of(function + at));
	for (long i = 0; i < ARGUMENTS; i++)
		expected[i] = run(code, i);
	patched.site = code + offset;
	patched.original = word_of(patched.site);
	patched.stub = stub_for(patched.site, (uintptr_t)memory);
	assert_false(patched.stub.is_broken);
	for (size_t trap_at = 0; trap_at <= patched.stub.code.size; trap_at += WORD_SIZE) {
		for (long i = 0; i < ARGUMENTS; i++) {
			patch(memory, trap_at);
			assert_int_equal(run(code, i), expected[i]);
		}
	}
	stub_free(&patched.stub);
	munmap(memory, MEMORY_SIZE);
}

static void addresses_and_literals_stay_the_same(void **state)
{
	(void)state;
	CHECK_MOVE("", "adr x0, . + 3", "ret");
	CHECK_MOVE("", ".inst 0xb0000000 /* adrp x0 */", "ret");
	CHECK_MOVE("", "ldr x0, 1f", LITERAL);
	CHECK_MOVE("", "ldr w0, 1f", LITERAL);
	CHECK_MOVE("", "ldrsw x0, 1f", LITERAL);
	CHECK_MOVE("", "ldr xzr, 1f", LITERAL);
	CHECK_MOVE("", "prfm pldl1keep, 1f", LITERAL);
}

static void vector_literals_cost_no_register(void **state)
{
	(void)state;
	CHECK_MOVE("mov x16, x0", "ldr s1, 1f", "fmov x0, d1; add x0, x0, x16;" LITERAL);
	CHECK_MOVE("", "ldr d1, 1f", "fmov x0, d1; add x0, x0, x30; sub x0, x0, x9;" LITERAL);
	CHECK_MOVE("mov x16, sp", "ldr q1, 1f",
		   "mov x0, v1.d[1]; add x0, sp, x0; sub x0, x0, x16;" LITERAL);
}

static void branches_go_both_ways(void **state)
{
	(void)state;
	CHECK_MOVE("", "b 1f", ONE_OR_TWO);
	CHECK_MOVE("cmp x0, 1", "b.eq 1f", ONE_OR_TWO);
	CHECK_MOVE("cmp x0, 1", "b.gt 1f", ONE_OR_TWO);
	CHECK_MOVE("", "cbz x0, 1f", ONE_OR_TWO);
	CHECK_MOVE("", "cbnz w0, 1f", ONE_OR_TWO);
	CHECK_MOVE("", "tbz w0, 1, 1f", ONE_OR_TWO);
	CHECK_MOVE("lsl x0, x0, 40", "tbnz x0, 41, 1f", ONE_OR_TWO);
	CHECK_MOVE("adr x1, 1f", "br x1", ONE_OR_TWO);
	CHECK_MOVE("", "ret", "");
}

static void calls_return_to_the_program(void **state)
{
	(void)state;
	CHECK_MOVE("", "bl 1f", RETURN_OR_CALLEE);
	CHECK_MOVE("adr x16, 1f", "blr x16", RETURN_OR_CALLEE);
	CHECK_MOVE("mov x8, 172 /* getpid */", "svc 0", "ret");
}

static void a_stub_out_of_reach_ends_in_a_trap(void **state)
{
	static const uint32_t nop = OP_NOP;
	struct stub stub = stub_for((const uint8_t *)&nop, (uintptr_t)&nop + (1 << 28));

	(void)state;
	assert_false(stub.is_broken);
	assert_memory_equal(stub.code.bytes + WORD_SIZE, TRAP_BYTES, TRAP_SIZE);
	assert_int_equal(stub.marks.items[1].original, (uintptr_t)(&nop + 1));
	assert_int_equal(stub.marks.items[1].stage, MARK_BEFORE);
	stub_free(&stub);
}

static void a_call_through_the_link_register_is_refused(void **state)
{
	static const uint32_t blr_x30 = 0xd63f03c0;
	struct stub stub = stub_for((const uint8_t *)&blr_x30, (uintptr_t)&blr_x30 + CODE_OFFSET);

	(void)state;
	assert_true(stub.is_broken);
	stub_free(&stub);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(addresses_and_literals_stay_the_same),
		cmocka_unit_test(vector_literals_cost_no_register),
		cmocka_unit_test(branches_go_both_ways),
		cmocka_unit_test(calls_return_to_the_program),
		cmocka_unit_test(a_stub_out_of_reach_ends_in_a_trap),
		cmocka_unit_test(a_call_through_the_link_register_is_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
