// about: checks every register after each system call, also in a handler that uses much stack
// build: cc -D_GNU_SOURCE -O2 -pthread -o $OUT $SRC
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>

#include "scenes.h"

enum { RAX, RDI, RSI, RDX, REGISTERS = 13, HANDLER_STACK_SIZE = 24 << 10 };

static volatile sig_atomic_t is_handled;

/* Loads the registers but %rcx, %r11 and %rsp from an array, and stores them after a system call.
 */
void call_with(long registers[REGISTERS]);

#ifdef __x86_64__ /* No other machine lets a program outlive the keeper. */
__asm__(".macro each_register do\n"
	".set at, 0\n"
	".irp name, rax, rdi, rsi, rdx, rbx, rbp, r8, r9, r10, r12, r13, r14, r15\n"
	"\\do \\name\n"
	".set at, at + 8\n"
	".endr\n"
	".endm\n"
	".macro load name; mov at(%rcx), %\\name; .endm\n"
	".macro store name; mov %\\name, at(%rcx); .endm\n"
	".text\n"
	".type call_with, @function\n"
	"call_with:\n"
	".irp name, rbx, rbp, r12, r13, r14, r15, rdi; push %\\name; .endr\n"
	"mov %rdi, %rcx\n"
	"each_register load\n"
	"syscall\n"
	"mov (%rsp), %rcx\n"
	"each_register store\n"
	".irp name, rdi, r15, r14, r13, r12, rbp, rbx; pop %\\name; .endr\n"
	"ret\n"
	".size call_with, . - call_with\n");
#endif

static long checked_call(long number, long fd, void *bytes, long size)
{
	long before[REGISTERS] = { number, fd, (long)bytes, size }, after[REGISTERS];

	for (int i = RDX + 1; i < REGISTERS; i++)
		before[i] = (number + 1) * 0x10001000100 + i;
	memcpy(after, before, sizeof after);
	call_with(after);
	for (int i = RDI; i < REGISTERS; i++)
		CHECK(after[i] == before[i]);
	return after[RAX];
}

static void on_signal(int signal)
{
	volatile char stack[HANDLER_STACK_SIZE];

	for (size_t i = 0; i < sizeof stack; i++)
		stack[i] = (char)signal;
	CHECK(checked_call(SYS_write, STDOUT_FILENO, "handled\n", 8) == 8);
	is_handled = 1;
}

static void warm_up(int flags)
{
	char byte;

	CHECK(sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = on_signal, .sa_flags = flags },
			NULL) == 0);
	for (int i = 0; i < HOT; i++)
		CHECK(checked_call(SYS_read, -1, &byte, 1) == -EBADF &&
		      checked_call(SYS_write, -1, "", 1) == -EBADF);
	printf("ready %d\n", getpid());
	fflush(stdout);
}

static void interrupted(void)
{
	char byte;

	warm_up(0);
	CHECK(checked_call(SYS_read, STDIN_FILENO, &byte, 1) == -EINTR && is_handled);
	puts("unharmed");
}

static void restarted(void)
{
	char byte;

	warm_up(SA_RESTART);
	CHECK(checked_call(SYS_read, STDIN_FILENO, &byte, 1) == 0 && is_handled);
	puts("unharmed");
}

static void busy(void)
{
	char byte;

	warm_up(0);
	while (!is_handled)
		CHECK(checked_call(SYS_read, -1, &byte, 1) == -EBADF);
	puts("unharmed");
}

int main(int argc, char **argv)
{
	static const struct scene scenes[] = {
		{ "interrupted", interrupted }, { "restarted", restarted }, { "busy", busy }, { 0 }
	};

	return scenes_play(scenes, argc, argv);
}
