#include "trace/duty.h"

#include "base/alloc.h"
#include "desc/syscalls.h"

static const struct {
	const char *name;
	enum duty duty;
} duties_by_name[] = {
	{ "clone", DUTY_CLONE },
	{ "clone3", DUTY_CLONE3 },
	{ "fork", DUTY_FORK },
	{ "vfork", DUTY_VFORK },
	{ "execve", DUTY_EXEC },
	{ "execveat", DUTY_EXEC },
	{ "exit", DUTY_EXIT },
	{ "exit_group", DUTY_EXIT },
	{ "seccomp", DUTY_SECCOMP },
	{ "prctl", DUTY_PRCTL },
	{ "arch_prctl", DUTY_ARCH_PRCTL },
	{ "ptrace", DUTY_PTRACE },
	{ "setuid", DUTY_SET_IDS },
	{ "setgid", DUTY_SET_IDS },
	{ "setreuid", DUTY_SET_IDS },
	{ "setregid", DUTY_SET_IDS },
	{ "setresuid", DUTY_SET_IDS },
	{ "setresgid", DUTY_SET_IDS },
	{ "setfsuid", DUTY_SET_IDS },
	{ "setfsgid", DUTY_SET_IDS },
	{ "setuid32", DUTY_SET_IDS },
	{ "setgid32", DUTY_SET_IDS },
	{ "setreuid32", DUTY_SET_IDS },
	{ "setregid32", DUTY_SET_IDS },
	{ "setresuid32", DUTY_SET_IDS },
	{ "setresgid32", DUTY_SET_IDS },
	{ "setfsuid32", DUTY_SET_IDS },
	{ "setfsgid32", DUTY_SET_IDS },
	{ "mmap", DUTY_MMAP },
	{ "mmap2", DUTY_MMAP },
	{ "munmap", DUTY_MUNMAP },
	{ "mprotect", DUTY_MPROTECT },
	{ "pkey_mprotect", DUTY_MPROTECT },
	{ "madvise", DUTY_MADVISE },
	{ "mseal", DUTY_MADVISE },
	{ "mremap", DUTY_MREMAP },
	{ "brk", DUTY_BRK },
	{ "shmat", DUTY_SHMAT },
	{ "mlockall", DUTY_MLOCKALL },
	{ "setrlimit", DUTY_SETRLIMIT },
	{ "prlimit64", DUTY_PRLIMIT },
	{ "rt_sigaction", DUTY_SIGACTION },
	{ "sigaction", DUTY_OLD_SIGACTION },
	{ "signal", DUTY_OLD_SIGACTION },
	{ "rt_sigprocmask", DUTY_SIGMASK },
	{ "sigprocmask", DUTY_SIGMASK },
	{ "ssetmask", DUTY_SIGMASK },
	{ "rt_sigreturn", DUTY_SIGRETURN },
	{ "sigreturn", DUTY_OLD_SIGRETURN },
	{ "restart_syscall", DUTY_RESTART },
	{ "chroot", DUTY_CHROOT },
	{ "userfaultfd", DUTY_USERFAULTS },
	{ "write", DUTY_WRITE },
	{ "writev", DUTY_WRITE },
	{ "pwritev2", DUTY_WRITE },
	{ "sendfile", DUTY_WRITE },
	{ "vmsplice", DUTY_WRITE },
	{ "splice", DUTY_SPLICE },
	{ "copy_file_range", DUTY_SPLICE },
	{ "close_range", DUTY_DUP },
	{ "dup2", DUTY_DUP },
	{ "dup3", DUTY_DUP },
	{ "close", DUTY_CLOSE },
	{ "socket", DUTY_SOCKET },
	{ "sendto", DUTY_MESSAGE },
	{ "sendmsg", DUTY_MESSAGE },
	{ "sendmmsg", DUTY_MESSAGE },
	{ "recvfrom", DUTY_MESSAGE },
	{ "recvmsg", DUTY_MESSAGE },
	{ "recvmmsg", DUTY_MESSAGE },
};

enum duty duty_of(enum abi abi, uint64_t number)
{
	static uint8_t duties[ABI_COUNT][SYSCALL_LIMIT];
	static bool is_filled[ABI_COUNT];

	for (size_t i = 0; !is_filled[abi] && i < ARRAY_LENGTH(duties_by_name); i++) {
		int known = syscall_number(abi, duties_by_name[i].name);

		if (known >= 0)
			duties[abi][known] = duties_by_name[i].duty;
	}
	is_filled[abi] = true;
	return number < SYSCALL_LIMIT ? duties[abi][number] : DUTY_NONE;
}
