// about: makes hot calls of every layer until SIGUSR1, and then calls that it has never made
// build: cc -D_GNU_SOURCE -g -O2 -fno-builtin -pthread -o $OUT $SRC
#include <signal.h>

#include "scenes.h"

static volatile sig_atomic_t is_over;

static void end(UNUSED int signal)
{
	is_over = true;
}

static void lap(long number)
{
	CHECK(beat(number) == number + 1 && strlen("four") == 4);
}

MARKER void *for_the_first_time(UNUSED void *unused)
{
	beats(HOT);
	CHECK(strtol("12", NULL, 10) == 12 && system("exit 3") == 3 << 8);
	return NULL;
}

int main(void)
{
	long number = 0;

	CHECK(signal(SIGUSR1, end) != SIG_ERR);
	while (!is_over) {
		lap(number);
		if (++number == 5L * HOT)
			SAY("ready %d", getpid());
	}
	thread_join(thread_start(for_the_first_time, NULL));
	SAY("unharmed");
	return 0;
}
