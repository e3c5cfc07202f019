// about: wants the addresses, the limits or the register that a tracer may have taken
// build: cc -D_GNU_SOURCE -g -O2 -pthread -I$(dirname $SRC)/../../include $FLAGS -o $OUT $SRC
#include <errno.h>
#include <fcntl.h>
#include <stdint.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/shm.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "../../include/ring.h"
#include "scenes.h"

enum { MIB = 1 << 20, UNAVAILABLE = 77, FILLING = 0x5a, PLACES_MAX = 64 };
enum { READ_WRITE = PROT_READ | PROT_WRITE, FRESH = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE };
enum way { FIXED, NO_REPLACE, HINT, UNMAP_FIRST, REMAP, SEGMENT };

static int wake[2];
static volatile bool is_over;

/* Its one long read is made from hot code. */
static void *sleep_hot(UNUSED void *unused)
{
	char byte;

	for (int i = 0; i < HOT; i++)
		CHECK(read(-1, &byte, 1) == -1);
	CHECK(read(wake[0], &byte, 1) == 1);
	beats(HOT);
	return NULL;
}

static void *stay_busy(UNUSED void *unused)
{
	while (!is_over)
		getppid();
	return NULL;
}

/* Makes three rounds of beats in all, and does `deed` while two other threads are hot. */
static void among_threads(void (*deed)(void))
{
	CHECK(pipe(wake) == 0);

	pthread_t sleeper = thread_start(sleep_hot, NULL), worker = thread_start(stay_busy, NULL);

	beats(HOT);
	deed();
	beats(HOT);
	is_over = true;
	CHECK(write(wake[1], "x", 1) == 1);
	thread_join(sleeper);
	thread_join(worker);
}

static char *map_by(enum way way, char *place, size_t size)
{
	int segment;

	switch (way) {
	case FIXED:
		return mmap(place, size, READ_WRITE, FRESH | MAP_FIXED, -1, 0);
	case HINT:
		return mmap(place, size, READ_WRITE, FRESH, -1, 0);
	case UNMAP_FIRST:
		CHECK(munmap(place, size) == 0);
		return mmap(place, size, READ_WRITE, FRESH, -1, 0);
	case REMAP:
		return mremap(mmap(NULL, size, READ_WRITE, FRESH, -1, 0), size, size,
			      MREMAP_MAYMOVE | MREMAP_FIXED, place);
	case SEGMENT:
		if ((segment = shmget(IPC_PRIVATE, size, 0600)) < 0)
			exit(UNAVAILABLE);
		place = shmat(segment, place, 0);
		CHECK(shmctl(segment, IPC_RMID, NULL) == 0);
		return place;
	default:
		return mmap(place, size, READ_WRITE, FRESH | MAP_FIXED_NOREPLACE, -1, 0);
	}
}

static char *taken[PLACES_MAX];
static size_t taken_count;

static void take(uintptr_t address)
{
	char *place = (char *)address;

	CHECK(map_by(scene_number, place, getpagesize()) == place);
	taken[taken_count++] = memset(place, FILLING, getpagesize());
}

static void check_taken(void)
{
	for (size_t i = 0; i < taken_count; i++)
		for (int at = 0; at < getpagesize(); at++)
			CHECK(taken[i][at] == FILLING);
}

/* Anonymous code is a tracer's, since this program generates none. */
static void take_stubs(void)
{
	FILE *maps = fopen("/proc/self/maps", "r");
	uintptr_t found[PLACES_MAX];
	size_t count = 0;

	for (char line[512]; count < PLACES_MAX && fgets(line, sizeof line, maps);)
		if (strstr(line, " r-xp ") && !strpbrk(line, "/["))
			found[count++] = strtoul(line, NULL, 16);
	CHECK(fclose(maps) == 0);
	SAY("took %zu", count);
	while (count-- > 0)
		take(found[count]);
}

static void take_data(void)
{
	take(AGENT_RINGS);
	take(AGENT_THREADS);
	take(AGENT_TABLES);
}

static void map_over_code(void)
{
	among_threads(take_stubs);
	check_taken();
}

static void map_over_data(void)
{
	among_threads(take_data);
	check_taken();
}

/* A database that is never written stays empty, and stays mapped when the tracer leaves. */
static void map_file_first(void)
{
	int fd = open("data", O_RDWR | O_CREAT, 0600);
	char *start = (char *)AGENT_RINGS;
	struct stat after;

	CHECK(ftruncate(fd, 64L * MIB) == 0);
	CHECK(mmap(start, 64L * MIB, READ_WRITE, MAP_SHARED, fd, 0) == start);
	SAY("ready");
	await_test();
	beats(3L * HOT);
	SAY("done");
	await_test();
	CHECK(msync(start, 64L * MIB, MS_SYNC) == 0);
	CHECK(fstat(fd, &after) == 0 && after.st_blocks == 0);
}

/* Past where the jumps of a program that is linked low lead. */
static void grow(void)
{
	for (int i = 0; i < 32; i++)
		if (sbrk(64L * MIB) == (void *)-1)
			exit(UNAVAILABLE);
}

static void grow_heap(void)
{
	among_threads(grow);
}

/* It says how much it got, which must be what it gets untraced. */
static void fill_memory(void)
{
	rlim_t limit = 64L * MIB;
	long pages = 0;

	beats(HOT);
	SAY("ready");
	CHECK(setrlimit(scene_number, &(struct rlimit){ limit, limit }) == 0);
	beats(HOT);
	for (size_t size = MIB; size >= (size_t)getpagesize(); size /= 2)
		while (mmap(NULL, size, READ_WRITE, FRESH, -1, 0) != MAP_FAILED)
			pages += (long)size / getpagesize();
	beats(HOT);
	SAY("got %ld", pages);
}

static void *beat_once_locked(UNUSED void *unused)
{
	beats(HOT / 4);
	return NULL;
}

static long status_kib(const char *key)
{
	char text[4096] = "";
	int fd = open("/proc/self/status", O_RDONLY);

	CHECK(read(fd, text, sizeof text - 1) > 0 && close(fd) == 0);
	return strtol(strstr(text, key) + strlen(key), NULL, 10);
}

/* It says how much is locked in the end, which must be what is untraced. */
static void lock_memory(void)
{
	pthread_attr_t small;
	pthread_t thread;

	beats(HOT);
	if (mlockall(MCL_CURRENT | MCL_FUTURE) != 0)
		exit(UNAVAILABLE);
	beats(HOT);
	pthread_attr_init(&small);
	pthread_attr_setstacksize(&small, 128 << 10);
	for (int i = 0; i < 4; i++) {
		CHECK(pthread_create(&thread, &small, beat_once_locked, NULL) == 0);
		thread_join(thread);
	}
	SAY("got %ld", status_kib("VmLck:") * 1024 / getpagesize());
}

#ifdef __x86_64__
#include <asm/prctl.h>

enum { HAS_FSGSBASE = 2, BY_CALL = 0, BY_GENERATED_CODE, BY_SELECTOR };

static uint64_t segment_data[1024];

static void set_gs(void)
{
	static const uint8_t wrgsbase_rdi[] = { 0xf3, 0x48, 0x0f, 0xae, 0xdf, 0xc3 };
	void (*generated)(void *) = mmap(NULL, 1, READ_WRITE | PROT_EXEC, FRESH, -1, 0);
	uint64_t base = 1;

	if (scene_number == BY_CALL) {
		CHECK(syscall(SYS_arch_prctl, ARCH_GET_GS, &base) == 0 && base == 0);
		CHECK(syscall(SYS_arch_prctl, ARCH_SET_GS, segment_data) == 0);
	} else if (scene_number == BY_SELECTOR) {
		__asm__ volatile("mov %%ss, %%eax; mov %%eax, %%gs" ::: "eax");
	} else {
		if (!(getauxval(AT_HWCAP2) & HAS_FSGSBASE))
			exit(UNAVAILABLE);
		memcpy(generated, wrgsbase_rdi, sizeof wrgsbase_rdi);
		generated(segment_data);
	}
}

static void take_gs(void)
{
	uint64_t base;

	among_threads(set_gs);
	CHECK(syscall(SYS_arch_prctl, ARCH_GET_GS, &base) == 0);
	CHECK(base == (scene_number == BY_SELECTOR ? 0 : (uintptr_t)segment_data));
	for (size_t i = 0; i < sizeof segment_data / sizeof *segment_data; i++)
		CHECK(segment_data[i] == 0);
}
#endif

static void crash(void)
{
	usleep(200000);
	abort();
}

static void dump_core(void)
{
	struct rlimit size;

	CHECK(getrlimit(RLIMIT_CORE, &size) == 0);
	size.rlim_cur = size.rlim_max;
	CHECK(setrlimit(RLIMIT_CORE, &size) == 0);
	among_threads(crash);
}

int main(int argc, char **argv)
{
	static const struct scene scenes[] = {
		{ "map-over-code", map_over_code },
		{ "map-over-data", map_over_data },
		{ "map-file-first", map_file_first },
		{ "grow-heap", grow_heap },
		{ "fill-memory", fill_memory },
		{ "lock-memory", lock_memory },
		{ "dump-core", dump_core },
#ifdef __x86_64__
		{ "take-gs", take_gs },
#endif
		{ 0 },
	};

	return scenes_play(scenes, argc, argv);
}
