// build: $CC -O1 -shared -fPIC -o $OUT $SRC
/*
 * Preloaded into a tracer, this acts out a suspend once the file "suspend" exists: the monotonic
 * clock misses half a second, while the other clocks and the processor's counter run on.
 */
#include <stdbool.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum { SECOND_NS = 1000000000, SUSPEND_NS = SECOND_NS / 2 };

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
int clock_gettime(clockid_t clock, struct timespec *time)
{
	static bool has_slept;

	if (!has_slept && access("suspend", F_OK) == 0) {
		has_slept = true;
		nanosleep(&(struct timespec){ .tv_nsec = SUSPEND_NS }, NULL);
	}

	int result = (int)syscall(SYS_clock_gettime, clock, time);

	if (has_slept && clock == CLOCK_MONOTONIC && (time->tv_nsec -= SUSPEND_NS) < 0) {
		time->tv_nsec += SECOND_NS;
		time->tv_sec--;
	}
	return result;
}
