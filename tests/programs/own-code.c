// about: patches, saves, restores and copies its own code, once that is hot
// build: cc -D_GNU_SOURCE -g -O2 -pthread -o $OUT $SRC
// only on x86_64: it writes that machine's instructions
#include <fcntl.h>
#include <stdint.h>
#include <sys/mman.h>

#include "scenes.h"

enum { PAGE = 4096, SAVED = 16, READ_RUN = PROT_READ | PROT_EXEC, ALL = READ_RUN | PROT_WRITE };

/* Each has a page to itself. `triple` can run at any address, and so can `parent_id`. */
__asm__(".text\n.p2align 12\n"
	".globl triple\n.type triple, @function\n"
	"triple: mov %edi, %eax\nadd %edi, %eax\nadd %edi, %eax\nxor $0x1234567, %edx\n"
	"xor $0x7654321, %edx\nret\n.size triple, . - triple\n"
	".p2align 12\n"
	".globl parent_id\n.type parent_id, @function\n"
	"parent_id: mov $110, %eax\nsyscall\nret\n.size parent_id, . - parent_id\n"
	".p2align 12, 0x90\n");

int triple(int number);
long parent_id(void);

static const uint8_t return_seven[] = { 0xb8, 7, 0, 0, 0, 0xc3 };

static void warm_up(void)
{
	for (int i = 0; i < HOT; i++)
		CHECK(triple(i) == 3 * i && parent_id() == getppid());
}

static void in_child_too(void (*check)(void))
{
	pid_t child = fork();

	check();
	if (child == 0)
		_exit(0);
	child_join(child);
}

static void is_mocked(void)
{
	CHECK(triple(1) == 7);
}

static void patch(void)
{
	warm_up();
	CHECK(mprotect(triple, PAGE, ALL) == 0);
	memcpy(triple, return_seven, sizeof return_seven);
	CHECK(!scene_number || mprotect(triple, PAGE, READ_RUN) == 0);
	in_child_too(is_mocked);
}

/* No system call names the code. */
static void patch_through_proc(void)
{
	warm_up();
	CHECK(pwrite(open("/proc/self/mem", O_WRONLY), return_seven, sizeof return_seven,
		     (off_t)triple) == sizeof return_seven);
	in_child_too(is_mocked);
}

static uint8_t saved[SAVED];

static void unmock(void)
{
	CHECK(mprotect(triple, PAGE, ALL) == 0);
	memcpy(triple, saved, SAVED);
	CHECK(mprotect(triple, PAGE, READ_RUN) == 0);
	CHECK(triple(2) == 6);
}

static void mock_and_restore(void)
{
	warm_up();
	CHECK(mprotect(triple, PAGE, ALL) == 0);
	memcpy(saved, triple, SAVED);
	memcpy(triple, return_seven, sizeof return_seven);
	is_mocked();
	in_child_too(unmock);
	warm_up();
}

/* The number of the call changes, under whatever stands for the instruction. */
static void change_operand(void)
{
	warm_up();
	CHECK(mprotect(parent_id, PAGE, ALL) == 0);
	((uint8_t *)parent_id)[1] = 39;
	CHECK(mprotect(parent_id, PAGE, READ_RUN) == 0);
	for (int i = 0; i < HOT; i++)
		CHECK(parent_id() == getpid());
}

static uint8_t *copy;

static void run_copies(void)
{
	CHECK(((__typeof__(triple) *)(copy + 64))(5) == 15);
	CHECK(((__typeof__(parent_id) *)(copy + 256))() == getppid());
}

static void copy_hot_code(void)
{
	warm_up();
	copy = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	memcpy(copy + 64, triple, 32);
	memcpy(copy + 256, parent_id, 32);
	CHECK(mprotect(copy, PAGE, READ_RUN) == 0);
	in_child_too(run_copies);
}

int main(int argc, char **argv)
{
	static const struct scene scenes[] = {
		{ "patch", patch },
		{ "patch-through-proc", patch_through_proc },
		{ "mock-and-restore", mock_and_restore },
		{ "change-operand", change_operand },
		{ "copy-hot-code", copy_hot_code },
		{ 0 },
	};

	return scenes_play(scenes, argc, argv);
}
