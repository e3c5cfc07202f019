// about: functions that a linker folds into one body, and one that has an alias
// build: $CC -O2 -ffunction-sections -Wl,--icf=all $FLAGS -o $OUT $SRC
#include <unistd.h>

static volatile unsigned sink;

__attribute__((noinline)) int apples(int count)
{
	return (int)(count * 3U + !getppid());
}

__attribute__((noinline)) unsigned pears(unsigned weight)
{
	return weight * 3 + !getppid();
}

__attribute__((noinline)) int plums(int count)
{
	return count + 7;
}

int prunes(int count) __attribute__((alias("plums")));

int main(int argc, char **argv)
{
	(void)argv;
	sink = apples(argc);
	sink = pears(argc + 4000000000U);
	sink = prunes(argc);
	return 0;
}
