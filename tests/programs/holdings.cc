// build: c++ $FLAGS -g -O1 -fno-builtin -pthread -o $OUT $SRC
// Holds what is not a block of malloc's, or holds blocks with and without a bound.
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <fcntl.h>
#include <linux/io_uring.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace
{

constexpr size_t UNIT = 1 << 16;
constexpr int READ_WRITE = PROT_READ | PROT_WRITE, ANONYMOUS = MAP_PRIVATE | MAP_ANONYMOUS;
constexpr int NO_RING = 77;
void *volatile kept;

// A thread's first call of the allocator maps an arena, even if it is free.
void *release(void *block)
{
	free(block);
	return nullptr;
}

void arena()
{
	pthread_t thread;

	pthread_create(&thread, nullptr, release, malloc(1));
	pthread_join(thread, nullptr);
}

void maps()
{
	for (int i = 0; i < 300; i++) {
		kept = mmap(nullptr, UNIT, READ_WRITE, ANONYMOUS, -1, 0); // whole
		munmap(mmap(nullptr, UNIT, READ_WRITE, ANONYMOUS, -1, 0), UNIT);
	}
	kept = mmap(nullptr, 5 * UNIT, READ_WRITE, ANONYMOUS, -1, 0); // holed
	munmap(static_cast<char *>(kept) + UNIT, 2 * UNIT);
	kept = mmap(nullptr, UNIT, READ_WRITE, ANONYMOUS, -1, 0);
	kept = mremap(kept, UNIT, 7 * UNIT, MREMAP_MAYMOVE); // grown
	kept = malloc(100 * UNIT);                           // large
	kept = mmap(nullptr, UNIT, PROT_READ, MAP_PRIVATE, open("/bin/sh", O_RDONLY), 0);
}

// Has the ring do one thing, and returns the result.
int submit(const io_uring_sqe &request)
{
	static io_uring_params params;
	static int ring = static_cast<int>(syscall(SYS_io_uring_setup, 1, &params));
	static auto *rings = static_cast<char *>(
		mmap(nullptr, 4096, READ_WRITE, MAP_SHARED, ring, IORING_OFF_SQ_RING));
	static void *slot = mmap(nullptr, 4096, READ_WRITE, MAP_SHARED, ring, IORING_OFF_SQES);

	if (ring < 0)
		exit(NO_RING);

	auto *tail = reinterpret_cast<unsigned *>(rings + params.sq_off.tail);
	auto *head = reinterpret_cast<unsigned *>(rings + params.cq_off.head);
	auto *results = reinterpret_cast<io_uring_cqe *>(rings + params.cq_off.cqes);

	memcpy(slot, &request, sizeof request);
	++*tail;
	syscall(SYS_io_uring_enter, ring, 1, 1, IORING_ENTER_GETEVENTS, nullptr, 0);
	return results[(*head)++ % params.cq_entries].res;
}

void ring()
{
	io_uring_sqe opening = {}, closing = {};

	opening.opcode = IORING_OP_OPENAT;
	opening.fd = AT_FDCWD;
	opening.addr = reinterpret_cast<size_t>("/dev/zero");
	closing.opcode = IORING_OP_CLOSE;
	for (int i = 0; i < 3; i++)
		submit(opening);
	kept = fdopen(open("/dev/full", O_RDONLY), "r"); // plain
	closing.fd = open("/dev/null", O_RDONLY);
	submit(closing);
}

// One cache is full before the attach and only partly replaced. The other fills up after it.
void caches()
{
	static void *old[1000], *young[50];

	for (auto &entry : old)
		entry = malloc(5000);
	getchar();
	for (int i = 0; i < 400; i++) {
		free(old[i]);
		old[i] = malloc(5000); // old cache
		free(young[i % 50]);
		young[i % 50] = malloc(9000); // young cache
		kept = new char[40];
		delete[] static_cast<char *>(kept);
		kept = new char[40]; // the leak
	}
	puts("done");
	fflush(stdout);
	getchar();
}

} // namespace

int main(int argc, char **argv)
{
	const char *scene = argc > 1 ? argv[1] : "";

	if (strcmp(scene, "maps") == 0)
		maps();
	else if (strcmp(scene, "arena") == 0)
		arena();
	else if (strcmp(scene, "ring") == 0)
		ring();
	else
		caches();
	if (argc > 2)
		abort();
}
