// build: $CC -g -O1 -static $SRC -o $OUT
/* For a root with nothing else in it: runs laps, and prints its user, group and other groups. */
#include <stdio.h>
#include <unistd.h>

enum { LAPS = 1000, GROUPS_MAX = 16 };

__attribute__((noipa)) static void lap(int number)
{
	lseek(-1, number, SEEK_SET);
}

int main(void)
{
	gid_t groups[GROUPS_MAX];
	int count = getgroups(GROUPS_MAX, groups);

	for (int number = 0; number < LAPS; number++)
		lap(number);
	printf("%u %u", getuid(), getgid());
	for (int i = 0; i < count; i++)
		printf(" %u", groups[i]);
	puts("");
	return 0;
}
