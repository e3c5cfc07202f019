// only on x86_64: it is written in that machine's assembly
// build: cc -O2 -g -o $OUT $SRC
/*
 * usage: shared-return DIRECT ROUNDABOUT
 * Calls lseek so many times by each of two paths, which are laid out as in glibc 2.43's
 * __internal_syscall_cancel. The second makes its call in another function, and then branches to
 * the instruction just after the first one's `syscall`.
 */
#include <errno.h>
#include <stdlib.h>
#include <sys/syscall.h>

#include "check.h"

long either_way(long fd, long offset, long whence, long is_roundabout, long, long, long number);

__asm__(".text\n"
	".type elsewhere, @function\n"
	"elsewhere:\n"
	"	.cfi_startproc\n"
	"	mov 0x28(%rsp), %r11\n"
	"	mov %r11, %rax\n"
	"	syscall\n"
	"	ret\n"
	"	.cfi_endproc\n"
	".size elsewhere, . - elsewhere\n"
	".p2align 4\n"
	".type either_way, @function\n"
	"either_way:\n"
	"	.cfi_startproc\n"
	"	sub $0x18, %rsp\n"
	"	.cfi_adjust_cfa_offset 0x18\n"
	"	test %rcx, %rcx\n"
	"	jz 1f\n"
	"	call elsewhere\n"
	"	cmp $-4, %rax\n"
	"	jne 2f\n"
	"	ud2\n"
	"1:	mov %rcx, %r10\n"
	"	mov 0x20(%rsp), %rax\n"
	"	syscall\n"
	"2:	add $0x18, %rsp\n"
	"	.cfi_adjust_cfa_offset -0x18\n"
	"	ret\n"
	"	.cfi_endproc\n"
	".size either_way, . - either_way\n");

int main(int argc, char **argv)
{
	CHECK(argc == 3);

	long direct = strtol(argv[1], NULL, 10), all = direct + strtol(argv[2], NULL, 10);

	for (long lap = 0; lap < all; lap++)
		CHECK(either_way(-1, lap, SEEK_SET, lap >= direct, 0, 0, SYS_lseek) == -EBADF);
	return 0;
}
