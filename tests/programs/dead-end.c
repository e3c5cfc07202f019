// build: $CC -O2 -g -fno-toplevel-reorder -fno-reorder-functions -o $OUT $SRC
/* The call of die is the last instruction of the program's text, so it has no return site. */
#include <stdlib.h>

void fail(void);

int main(void)
{
	fail();
}

__attribute__((noinline, noreturn)) void die(void)
{
	exit(0);
}

__attribute__((noinline)) void fail(void)
{
	die();
}
