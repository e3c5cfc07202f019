// about: asks for a shadow stack between calls of a function that starts with a call
// build: cc -D_GNU_SOURCE -g -O2 -pthread -o $OUT $SRC
#include <sys/syscall.h>

#include "scenes.h"

void starts_with_call(void);

__asm__(".text; .globl starts_with_call; .type starts_with_call, %function\n"
#ifdef __x86_64__
	"starts_with_call: call 1f; ret; 1: ret\n"
#else
	"starts_with_call: mov x9, x30; bl 1f; ret x9; 1: ret\n"
#endif
	".size starts_with_call, . - starts_with_call");

/* The kernel refuses the unknown feature, so only a result that is injected says otherwise. */
static void ask_for_shadow_stack(void)
{
	const long features = 1 | 1L << 40;

#ifdef __x86_64__
	syscall(SYS_arch_prctl, 0x5001L, features);
#else
	syscall(SYS_prctl, 75L, features, 0L, 0L, 0L);
#endif
}

int main(void)
{
	for (int i = 0; i < 2 * HOT; i++) {
		if (i == HOT)
			ask_for_shadow_stack();
		starts_with_call();
	}
	return 0;
}
