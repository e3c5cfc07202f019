/* The seccomp interpreter gives the kernel's verdicts, and survives programs that it would refuse.
 */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include <errno.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "capture/remote/bpf.h"
#include "core/base/alloc.h"

#define VERDICT(...)                                                                               \
	bpf_verdict((struct sock_filter[]){ __VA_ARGS__ },                                         \
		    sizeof(struct sock_filter[]){ __VA_ARGS__ } / sizeof(struct sock_filter),      \
		    &call, 0)
#define RETURN_A BPF_STMT(BPF_RET | BPF_A, 0)
#define LOAD(k) BPF_STMT(BPF_LD | BPF_IMM, k)

enum { STEPS = 24, PROGRAMS = 300, ERRNO_BITS = 0x7f };

static const struct seccomp_data call = {
	.nr = SYS_getppid,
	.args = { 0x1122334455667788, 3, UINT64_MAX, 0, 33, 0x80000000 },
};

typedef VEC(struct sock_filter) instructions;

static void add(instructions *all, uint16_t code, uint32_t k, uint8_t if_true, uint8_t if_false)
{
	VEC_PUSH(all, (struct sock_filter){ code, if_true, if_false, k });
}

static uint32_t below(uint32_t limit)
{
	return (uint32_t)lrand48() % limit;
}

/* One that the kernel accepts, and that jumps over `left` steps at most. */
static void add_random(instructions *all, unsigned left)
{
	static const uint16_t sums[] = { BPF_ADD, BPF_SUB, BPF_MUL, BPF_DIV, BPF_OR,
					 BPF_AND, BPF_XOR, BPF_LSH, BPF_RSH };
	static const uint16_t tests[] = { BPF_JEQ, BPF_JGT, BPF_JGE, BPF_JSET };
	static const uint16_t moves[] = { BPF_ST,
					  BPF_STX,
					  BPF_LD | BPF_MEM,
					  BPF_LDX | BPF_MEM,
					  BPF_LDX | BPF_IMM,
					  BPF_LD | BPF_LEN,
					  BPF_ALU | BPF_NEG,
					  BPF_MISC | BPF_TAX,
					  BPF_MISC | BPF_TXA };
	uint16_t source = below(2) ? BPF_X : BPF_K;
	uint32_t kind = below(8), k = 1 + below(31);

	if (kind == 0)
		add(all, BPF_LD | BPF_ABS, offsetof(struct seccomp_data, args) + 4UL * below(12), 0,
		    0);
	else if (kind == 1)
		add(all, BPF_JMP | tests[below(ARRAY_LENGTH(tests))] | source, k,
		    below(MIN(left, 3) + 1), below(MIN(left, 3) + 1));
	else if (kind < 5)
		add(all, moves[below(ARRAY_LENGTH(moves))], below(2), 0, 0);
	else
		add(all, BPF_ALU | sums[below(ARRAY_LENGTH(sums))] | source, k, 0, 0);
}

/* It denies getppid with an error that comes out of a random computation. */
static instructions random_program(void)
{
	instructions all = { 0 };

	add(&all, BPF_LD | BPF_ABS, offsetof(struct seccomp_data, nr), 0, 0);
	add(&all, BPF_JMP | BPF_JEQ, SYS_getppid, 1, 0);
	add(&all, BPF_RET, SECCOMP_RET_ALLOW, 0, 0);
	add(&all, BPF_ST, 0, 0, 0);
	add(&all, BPF_ST, 1, 0, 0);
	for (unsigned left = STEPS; left-- > 0;)
		add_random(&all, left);
	add(&all, BPF_ALU | BPF_AND, ERRNO_BITS, 0, 0);
	add(&all, BPF_ALU | BPF_OR, SECCOMP_RET_ERRNO, 0, 0);
	add(&all, BPF_RET | BPF_A, 0, 0, 0);
	return all;
}

static uint32_t verdict_of_kernel(const instructions *all)
{
	struct sock_fprog program = { all->count, all->items };
	const __u64 *args = call.args;
	pid_t child = fork();
	int status;

	if (child == 0) {
		prctl(PR_SET_DUMPABLE, 0L);
		if (prctl(PR_SET_NO_NEW_PRIVS, 1L, 0L, 0L, 0L) != 0 ||
		    prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) != 0)
			_exit(UINT8_MAX);
		errno = 0;
		syscall(call.nr, args[0], args[1], args[2], args[3], args[4], args[5]);
		_exit(errno);
	}
	assert_int_equal(waitpid(child, &status, 0), child);
	return WIFEXITED(status) ? SECCOMP_RET_ERRNO | WEXITSTATUS(status)
				 : SECCOMP_RET_KILL_THREAD;
}

static void verdicts_are_the_kernels(void **state)
{
	(void)state;
	srand48(1);
	for (int i = 0; i < PROGRAMS; i++) {
		instructions all = random_program();

		assert_int_equal(bpf_verdict(all.items, all.count, &call, 0),
				 verdict_of_kernel(&all));
		free(all.items);
	}
}

static void leaving_the_program_kills(void **state)
{
	(void)state;
	assert_int_equal(bpf_verdict(NULL, 0, &call, 0), SECCOMP_RET_KILL_PROCESS);
	assert_int_equal(VERDICT(LOAD(1)), SECCOMP_RET_KILL_PROCESS);
	assert_int_equal(VERDICT(BPF_STMT(BPF_JMP | BPF_JA, UINT32_MAX), RETURN_A),
			 SECCOMP_RET_KILL_PROCESS);
}

static void loads_and_stores_stay_in_bounds(void **state)
{
	(void)state;
	assert_int_equal(VERDICT(BPF_STMT(BPF_LD | BPF_ABS, sizeof call - 1), RETURN_A), 0);
	assert_int_equal(VERDICT(BPF_STMT(BPF_LD | BPF_ABS, UINT32_MAX), RETURN_A), 0);
	assert_int_equal(VERDICT(LOAD(7), BPF_STMT(BPF_ST, UINT32_MAX), RETURN_A), 7);
}

static void a_verdict_never_rests_on_an_unknown_word(void **state)
{
	const uint32_t second = offsetof(struct seccomp_data, args[1]);
	const struct sock_filter program[] = { BPF_STMT(BPF_LD | BPF_ABS, second), RETURN_A };
	uint32_t its_bit = 1U << second / sizeof second;

	(void)state;
	assert_int_equal(bpf_verdict(program, 2, &call, ~its_bit), call.args[1]);
	assert_int_equal(bpf_verdict(program, 2, &call, its_bit), SECCOMP_RET_KILL_PROCESS);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(verdicts_are_the_kernels),
		cmocka_unit_test(a_verdict_never_rests_on_an_unknown_word),
		cmocka_unit_test(leaving_the_program_kills),
		cmocka_unit_test(loads_and_stores_stay_in_bounds),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
