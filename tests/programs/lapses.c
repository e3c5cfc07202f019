// build: $CC -O1 -g -pthread -o $OUT $SRC
/* Takes a tracer's breakpoints away: by discarding code, opening it, or closing all memory. */
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#define TRACED __attribute__((noipa))
#define OWN_PAGE(name) __attribute__((noipa, aligned(4096), section(name)))

static atomic_long calls;
static atomic_bool is_done;

OWN_PAGE("discarded") void target(void)
{
	calls++;
}

OWN_PAGE("opened") void caller(void (*callee)(void))
{
	callee();
	calls++;
}

OWN_PAGE("rest") void after(void)
{
	getppid();
}

TRACED void open_code(void)
{
	mprotect((void *)caller, 1, PROT_READ | PROT_WRITE | PROT_EXEC);
}

TRACED void open_and_close_code(void)
{
	open_code();
	mprotect((void *)caller, 1, PROT_READ | PROT_EXEC);
}

TRACED void close_memory(void)
{
	prctl(PR_SET_DUMPABLE, 0);
}

static void *keep_calling(void *unused)
{
	while (!is_done) {
		target();
		for (volatile int i = 0; i < 2000; i++)
			continue;
	}
	return unused;
}

static void discard(int threads)
{
	pthread_t others[2];

	for (int i = 0; i < threads; i++)
		pthread_create(&others[i], NULL, keep_calling, NULL);
	for (int i = 0; i < 30; i++) {
		target();
		usleep(200);
		madvise((void *)target, 1, MADV_DONTNEED);
	}
	is_done = 1;
	for (int i = 0; i < threads; i++)
		pthread_join(others[i], NULL);
	printf("%ld\n", calls);
}

int main(int argc, char **argv)
{
	const char *mode = argv[argc - 1];

	if (!strcmp(mode, "alone") || !strcmp(mode, "threads"))
		discard(strcmp(mode, "alone") ? 2 : 0);
	else if (!strcmp(mode, "undumpable"))
		caller(close_memory);
	else
		caller(strcmp(mode, "open") ? open_and_close_code : open_code);
	after();
	return 0;
}
