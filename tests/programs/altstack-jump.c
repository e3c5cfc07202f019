// build: $CC -O0 -g $FLAGS -o $OUT $SRC
/* A handler on an alternate stack jumps within itself, and then out. argv[1] places the stack. */
#include <setjmp.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>

enum { SIZE = 1 << 16 };

static sigjmp_buf back, within;

void after(void)
{
}

void bounce(void)
{
	siglongjmp(within, 1);
}

void still_handling(void)
{
}

void handler(int signal, siginfo_t *info, void *context)
{
	(void)signal, (void)info, (void)context;
	if (!sigsetjmp(within, 1))
		bounce();
	still_handling();
	siglongjmp(back, 1);
}

void work(void)
{
	raise(SIGUSR1);
}

int main(int argc, char **argv)
{
	static char fixed[SIZE];
	char local[SIZE];
	stack_t stack = { .ss_sp = local, .ss_size = SIZE };

	if (!strcmp(argv[argc - 1], "static"))
		stack.ss_sp = fixed;
	if (!strcmp(argv[argc - 1], "mapped"))
		stack.ss_sp = mmap(NULL, SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
				   -1, 0);
	sigaltstack(&stack, NULL);
	sigaction(
		SIGUSR1,
		&(struct sigaction){ .sa_sigaction = handler, .sa_flags = SA_ONSTACK | SA_SIGINFO },
		NULL);
	for (volatile int i = 0; i < 3; i++) {
		if (!sigsetjmp(back, 1))
			work();
		after();
		if (!sigsetjmp(back, 1))
			raise(SIGUSR1);
		after();
	}
	return 0;
}
