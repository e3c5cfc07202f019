/* The Guarded Control Stack is recognised. A stand-in for ptrace plays a kernel that has one. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include <string.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include "capture/arch/regs.h"

enum { REGSET_GCS = 0x410, ENABLE = 1, WRITE = 2 };

/* The features that are enabled, those that are locked, and the pointer. NULL on an older kernel.
 */
static const uint64_t *user_gcs;

long ptrace(enum __ptrace_request request, ...)
{
	va_list arguments;

	va_start(arguments, request);
	(void)va_arg(arguments, pid_t);

	long set = va_arg(arguments, long);
	struct iovec *vector = va_arg(arguments, struct iovec *);

	va_end(arguments);
	if (request != PTRACE_GETREGSET || set != REGSET_GCS || !user_gcs)
		return -1;
	assert_int_equal(vector->iov_len, 3 * sizeof *user_gcs);
	memcpy(vector->iov_base, user_gcs, vector->iov_len);
	return 0;
}

static void the_registers_tell_whether_it_is_on(void **state)
{
	static const uint64_t on[] = { ENABLE | WRITE, 0, 0x1000 }, off[] = { 0, ENABLE, 0x1000 };

	(void)state;
	assert_false(regs_show_shadow_stack(1));
	user_gcs = off;
	assert_false(regs_show_shadow_stack(1));
	user_gcs = on;
	assert_true(regs_show_shadow_stack(1));
}

static void only_one_prctl_turns_it_on(void **state)
{
	(void)state;
	assert_true(
		syscall_enables_shadow_stack(ABI_AARCH64, SYS_prctl, (uint64_t[]){ 75, ENABLE }));
	assert_false(syscall_enables_shadow_stack(ABI_AARCH64, SYS_prctl, (uint64_t[]){ 75, 0 }));
	assert_false(
		syscall_enables_shadow_stack(ABI_AARCH64, SYS_prctl, (uint64_t[]){ 76, ENABLE }));
	assert_false(
		syscall_enables_shadow_stack(ABI_AARCH64, SYS_read, (uint64_t[]){ 75, ENABLE }));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_registers_tell_whether_it_is_on),
		cmocka_unit_test(only_one_prctl_turns_it_on),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
