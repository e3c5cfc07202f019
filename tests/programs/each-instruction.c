// about: has a breakpoint send it a signal at each instruction of the tracer's code in turn
// build: cc -D_GNU_SOURCE -O2 -mno-red-zone -o $OUT $SRC
// build on aarch64: cc -D_GNU_SOURCE -O2 -o $OUT $SRC
#include <fcntl.h>
#include <linux/hw_breakpoint.h>
#include <linux/perf_event.h>
#include <signal.h>
#include <stdint.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <ucontext.h>

#include "../../include/ring.h"
#include "machine.h"
#include "scenes.h"

enum { NO_BREAKPOINTS = 77, RANGES_MAX = 64, PAGE = 4096 };

#ifdef __x86_64__
enum { GENERAL = REG_RSP, STATUS_FLAGS = 0xcd5 };
enum { NUMBER = REG_RAX, FIRST = REG_RDI, SECOND = REG_RSI, THIRD = REG_RDX, RESULT = REG_RAX };
enum { SYSCALL_CHANGES = 1 << REG_RAX | 1 << REG_RCX | 1 << REG_R11 };
#else
enum { GENERAL = 30 };
enum { NUMBER = 8, FIRST = 0, SECOND, THIRD, RESULT = 0, SYSCALL_CHANGES = 1 << RESULT };
#define STATUS_FLAGS 0xf0000000
#endif

/* In the order of a signal's context, then the flags and a vector register. */
struct machine {
	uint64_t regs[GENERAL], flags, vector;
} given, found;

/* Each runs one traced thing between loading `given` and storing `found`. */
void around_syscall(void), around_call(void), probed(void);
extern const char traced_start[], traced_end[];

#ifdef __x86_64__
__asm__(".macro each_register do\n"
	"	.set at, 0\n"
	"	.irp name, r8,r9,r10,r11,r12,r13,r14,r15,rdi,rsi,rbp,rbx,rdx,rax,rcx\n"
	"	\\do \\name\n"
	"	.set at, at + 8\n"
	"	.endr\n"
	".endm\n"
	".macro load name; mov given+at(%rip), %\\name; .endm\n"
	".macro store name; mov %\\name, found+at(%rip); .endm\n"
	".macro around name, traced:vararg\n"
	"\\name:\n"
	"	.irp kept, rbx,rbp,r12,r13,r14,r15; push %\\kept; .endr\n"
	"	push given+120(%rip); popf; movq given+128(%rip), %xmm0\n"
	"	each_register load\n"
	"	\\traced\n"
	"	nop; xchg %ax, %ax\n"
	"	each_register store\n"
	"	pushf; pop found+120(%rip); movq %xmm0, found+128(%rip); cld\n"
	"	.irp kept, r15,r14,r13,r12,rbp,rbx; pop %\\kept; .endr\n"
	"	ret\n"
	".endm\n"
	".text\n"
	"traced_start:\n"
	"around around_syscall, syscall\n"
	"around around_call, call probed\n"
	".globl probed; .type probed, @function\n"
	"probed: nop; xchg %ax, %ax; nopl (%rax); ret\n"
	".size probed, . - probed\n"
	"traced_end:\n");
#else
__asm__(".macro each_register do, first\n"
	"	.irp n, "
	"0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29\n"
	"	.if \\n >= \\first; \\do x\\n, [x30, #8 * \\n]; .endif\n"
	"	.endr\n"
	".endm\n"
	".macro point_at name; adrp x30, \\name; add x30, x30, :lo12:\\name; .endm\n"
	".macro around name, traced:vararg\n"
	"\\name:\n"
	"	sub sp, sp, #256; str x30, [sp, #240]; mov x30, sp; each_register str, 18\n"
	"	point_at given; ldr x0, [x30, #240]; msr nzcv, x0; ldr d0, [x30, #248]\n"
	"	each_register ldr, 0\n"
	"	\\traced\n"
	"	point_at found; each_register str, 0\n"
	"	mrs x0, nzcv; str x0, [x30, #240]; str d0, [x30, #248]\n"
	"	mov x30, sp; each_register ldr, 18; ldr x30, [sp, #240]; add sp, sp, #256\n"
	"	ret\n"
	".endm\n"
	".text\n"
	".globl traced_start, traced_end, around_syscall, around_call\n"
	"traced_start:\n"
	"around around_syscall, svc #0\n"
	"around around_call, bl probed\n"
	".globl probed; .type probed, %function\n"
	"probed: mov x1, x1; ret\n"
	".size probed, . - probed\n"
	"traced_end:\n");
#endif

static long (*own_syscall)(long, long, long, long number);
static void (*around)(void);
static volatile long calls, signals;
static volatile bool is_nested;
static int counter;

/* Code that is in no file is never patched, so these calls can't set the breakpoint off. */
static void own_syscall_make(void)
{
	static const char code[] = BY_MACHINE("\x48\x89\xc8\x0f\x05\xc3",
					      "\xe8\x03\x03\xaa\x01\x00\x00\xd4\xc0\x03\x5f\xd6");
	void *page = mmap(NULL, PAGE, PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	CHECK(page != MAP_FAILED);
	own_syscall = memcpy(page, code, sizeof code);
	__builtin___clear_cache((char *)page, (char *)page + sizeof code);
}

static void registers_check(const uint64_t *regs, uint64_t flags)
{
	for (int i = 0; i < GENERAL; i++)
		if (around == around_call || !(SYSCALL_CHANGES >> i & 1))
			CHECK(regs[i] == given.regs[i]);
	CHECK((flags & STATUS_FLAGS) == given.flags);
}

static void flags_choose(uint64_t address)
{
	given.flags = address * 0x9e3779b1 >> 7 & STATUS_FLAGS;
}

static void call_once(void)
{
	around();
	calls++;
	registers_check(found.regs, found.flags);
	CHECK(found.vector == given.vector);
	CHECK(around == around_call || found.regs[RESULT] == sizeof(uint64_t));
}

#ifdef __x86_64__
enum { BREAK_SIGNAL = SIGTRAP };

static int breakpoint_open(uint64_t address, int pass)
{
	struct perf_event_attr event = {
		.type = PERF_TYPE_BREAKPOINT,
		.size = sizeof event,
		.bp_type = HW_BREAKPOINT_X,
		.bp_addr = address,
		.bp_len = sizeof(long),
		.sample_period = pass,
		.disabled = true,
		.exclude_kernel = true,
		.exclude_hv = true,
		.sigtrap = true,
		.remove_on_exec = true,
	};
	int fd = (int)syscall(SYS_perf_event_open, &event, 0, -1, -1, 0);

	if (fd < 0)
		err(NO_BREAKPOINTS, "no hardware breakpoint");
	return fd;
}

/* Signals the `pass`th arrival at `address` within one call. Returns whether there was one. */
static bool try_at(uint64_t address, int pass)
{
	int fd = breakpoint_open(address, pass);
	long before = signals, arrivals;

	flags_choose(address);
	call_once(); /* Wakes the ring, should it have gone to sleep. */
	CHECK(own_syscall(fd, PERF_EVENT_IOC_REFRESH, 1, SYS_ioctl) == 0);
	call_once();
	CHECK(own_syscall(fd, PERF_EVENT_IOC_DISABLE, 0, SYS_ioctl) == 0);
	CHECK(read(fd, &arrivals, sizeof arrivals) == sizeof arrivals && close(fd) == 0);
	CHECK(signals - before == (arrivals >= pass));
	return arrivals >= pass;
}

/* Unused room is full of traps, and only the first few of a stretch can be reached. */
static bool is_filling(const uint8_t *start, const uint8_t *at)
{
	static const uint8_t traps[] = { 0xcc, 0xcc, 0xcc, 0xcc, 0xcc, 0xcc, 0xcc, 0xcc };

	return at >= start + sizeof traps && !memcmp(at + 1 - sizeof traps, traps, sizeof traps);
}

static void sweep_range(const uint8_t *start, size_t size)
{
	for (const uint8_t *at = start; at < start + size; at++)
		if (*at && !is_filling(start, at) && try_at((uintptr_t)at, 1))
			try_at((uintptr_t)at, 2);
}

/* It is spent when it has fired. */
static void breakpoint_remove(void)
{
}
#else
/*
 * Under ptrace, aarch64's hardware breakpoints fire only once. An undefined instruction stands in
 * for them: its signal is none that the agent raises.
 */
enum { BREAK_SIGNAL = SIGILL };
#define OP_SVC 0xd4000001
#define OP_RET 0xd65f03c0

static int memory;
static const uint32_t *broken;
static uint32_t whole;

static void code_write(const uint32_t *at, uint32_t word)
{
	struct iovec piece = { &word, sizeof word };

	CHECK(own_syscall(memory, (long)at, SEEK_SET, SYS_lseek) == (long)at);
	CHECK(own_syscall(memory, (long)&piece, 1, SYS_writev) == sizeof word);
}

static void breakpoint_remove(void)
{
	code_write(broken, whole);
}

/* A signal is put off for an svc, which has to be there. After the agent's last ret come its
 * tables. */
static void sweep_range(const uint8_t *start, size_t size)
{
	const uint32_t *first = (const uint32_t *)start, *end = first + size / sizeof *end;

	memory = memory ? memory : open("/proc/self/mem", O_WRONLY);
	while ((uintptr_t)start == AGENT_CODE && end[-1] != OP_RET)
		end--;
	for (broken = first; broken < end; broken++) {
		if (!*broken || *broken == OP_SVC)
			continue;
		whole = *broken;
		flags_choose((uintptr_t)broken);
		call_once(); /* Wakes the ring, should it have gone to sleep. */
		code_write(broken, 0);
		call_once();
		breakpoint_remove();
	}
}
#endif

static void handle(int signal, siginfo_t *info, void *context)
{
	const mcontext_t *seen = &((ucontext_t *)context)->uc_mcontext;
	uintptr_t pc = CONTEXT_PC(context);

	CHECK(info->si_signo == signal);
	signals++;
	breakpoint_remove();
	CHECK(pc >= (uintptr_t)traced_start && pc < (uintptr_t)traced_end);
	registers_check((const uint64_t *)seen->BY_MACHINE(gregs, regs),
			seen->BY_MACHINE(gregs[REG_EFL], pstate));
	if (is_nested)
		call_once();
}

/* The agent, the trampolines and the jump islands are the private code that has no name. */
static size_t find_code(void *starts[RANGES_MAX], void *ends[RANGES_MAX])
{
	FILE *maps = fopen("/proc/self/maps", "r");
	char line[512];
	size_t count = 0;

	while (count < RANGES_MAX && fgets(line, sizeof line, maps))
		if (strstr(line, " r-xp ") && !strpbrk(line, "/[")) {
			CHECK(sscanf(line, "%p-%p", &starts[count], &ends[count]) == 2);
			count++;
		}
	CHECK(fclose(maps) == 0);
	return count;
}

static void sweep(void)
{
	struct sigaction action = { .sa_sigaction = handle, .sa_flags = SA_SIGINFO };
	void *starts[RANGES_MAX], *ends[RANGES_MAX];

	CHECK(sigaction(BREAK_SIGNAL, &action, NULL) == 0);
	own_syscall_make();
	is_nested = scene_number;
	for (int i = 0; i < HOT; i++)
		call_once();
	for (size_t i = find_code(starts, ends); i-- > 0;)
		sweep_range(starts[i], (uintptr_t)ends[i] - (uintptr_t)starts[i]);
	SAY("%ld %ld", calls, signals);
}

static void sweep_syscall(void)
{
	static const uint64_t one = 1;
	eventfd_t made;

	counter = eventfd(0, 0);
	given.regs[NUMBER] = SYS_write;
	given.regs[FIRST] = counter;
	given.regs[SECOND] = (uintptr_t)&one;
	given.regs[THIRD] = sizeof one;
	around = around_syscall;
	sweep();
	CHECK(eventfd_read(counter, &made) == 0 && made == (eventfd_t)calls);
}

static void sweep_call(void)
{
	around = around_call;
	sweep();
}

int main(int argc, char **argv)
{
	for (int i = 0; i < GENERAL; i++)
		given.regs[i] = 0x0101010101010101 * (i + 1);
	given.vector = 0x1122334455667788;
	return scenes_play(
		(struct scene[]){ { "syscall", sweep_syscall }, { "call", sweep_call }, { 0 } },
		argc, argv);
}
