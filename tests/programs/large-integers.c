// about: integers on both sides of 2^53, as arguments, as results and inside a struct
// build: cc -g -O1 -o $OUT $SRC
#include <stdint.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

__attribute__((noipa)) uint64_t pass(int64_t number, const char *text, double real)
{
	return *text && real > 0 ? (uint64_t)number : 0;
}

int main(void)
{
	const int64_t limit = INT64_C(1) << 53;

	pass(limit - 1, "\",9007199254740993,\\", 0.12345678901234568);
	pass(limit + 1, "}", 1);
	pass(-limit - 1, "[", 1);
	lseek(-1, limit + 1, SEEK_SET);
	syscall(SYS_utimensat, -1, "", (struct timespec[]){ { 1, 0 }, { limit + 3, 0 } }, 0);
	return 0;
}
