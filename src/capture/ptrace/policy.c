#include "capture/ptrace/policy.h"

#include "core/base/alloc.h"
#include "core/desc/syscalls.h"

static const struct {
	const char *name;
	enum policy policy;
} duties_by_name[] = {
	{ "clone", POLICY_CLONE },
	{ "clone3", POLICY_CLONE3 },
	{ "fork", POLICY_FORK },
	{ "vfork", POLICY_VFORK },
	{ "execve", POLICY_EXEC },
	{ "execveat", POLICY_EXEC },
	{ "exit", POLICY_EXIT },
	{ "exit_group", POLICY_EXIT },
	{ "seccomp", POLICY_SECCOMP },
	{ "prctl", POLICY_PRCTL },
	{ "arch_prctl", POLICY_ARCH_PRCTL },
	{ "ptrace", POLICY_PTRACE },
	{ "setuid", POLICY_SET_IDS },
	{ "setgid", POLICY_SET_IDS },
	{ "setreuid", POLICY_SET_IDS },
	{ "setregid", POLICY_SET_IDS },
	{ "setresuid", POLICY_SET_IDS },
	{ "setresgid", POLICY_SET_IDS },
	{ "setfsuid", POLICY_SET_IDS },
	{ "setfsgid", POLICY_SET_IDS },
	{ "setuid32", POLICY_SET_IDS },
	{ "setgid32", POLICY_SET_IDS },
	{ "setreuid32", POLICY_SET_IDS },
	{ "setregid32", POLICY_SET_IDS },
	{ "setresuid32", POLICY_SET_IDS },
	{ "setresgid32", POLICY_SET_IDS },
	{ "setfsuid32", POLICY_SET_IDS },
	{ "setfsgid32", POLICY_SET_IDS },
	{ "mmap", POLICY_MMAP },
	{ "mmap2", POLICY_MMAP },
	{ "munmap", POLICY_MUNMAP },
	{ "mprotect", POLICY_MPROTECT },
	{ "pkey_mprotect", POLICY_MPROTECT },
	{ "madvise", POLICY_MADVISE },
	{ "mseal", POLICY_MADVISE },
	{ "mremap", POLICY_MREMAP },
	{ "brk", POLICY_BRK },
	{ "shmat", POLICY_SHMAT },
	{ "mlockall", POLICY_MLOCKALL },
	{ "setrlimit", POLICY_SETRLIMIT },
	{ "prlimit64", POLICY_PRLIMIT },
	{ "rt_sigaction", POLICY_SIGACTION },
	{ "sigaction", POLICY_OLD_SIGACTION },
	{ "signal", POLICY_OLD_SIGACTION },
	{ "rt_sigprocmask", POLICY_SIGMASK },
	{ "sigprocmask", POLICY_SIGMASK },
	{ "ssetmask", POLICY_SIGMASK },
	{ "rt_sigreturn", POLICY_SIGRETURN },
	{ "sigreturn", POLICY_OLD_SIGRETURN },
	{ "restart_syscall", POLICY_RESTART },
	{ "chroot", POLICY_CHROOT },
	{ "userfaultfd", POLICY_USERFAULTS },
	{ "write", POLICY_WRITE },
	{ "writev", POLICY_WRITE },
	{ "pwritev2", POLICY_WRITE },
	{ "sendfile", POLICY_WRITE },
	{ "vmsplice", POLICY_WRITE },
	{ "splice", POLICY_SPLICE },
	{ "copy_file_range", POLICY_SPLICE },
	{ "close_range", POLICY_DUP },
	{ "dup2", POLICY_DUP },
	{ "dup3", POLICY_DUP },
	{ "close", POLICY_CLOSE },
	{ "socket", POLICY_SOCKET },
	{ "sendto", POLICY_MESSAGE },
	{ "sendmsg", POLICY_MESSAGE },
	{ "sendmmsg", POLICY_MESSAGE },
	{ "recvfrom", POLICY_MESSAGE },
	{ "recvmsg", POLICY_MESSAGE },
	{ "recvmmsg", POLICY_MESSAGE },
};

enum policy policy_of(enum abi abi, uint64_t number)
{
	static uint8_t duties[ABI_COUNT][SYSCALL_LIMIT];
	static bool is_filled[ABI_COUNT];

	for (size_t i = 0; !is_filled[abi] && i < ARRAY_LENGTH(duties_by_name); i++) {
		int known = syscall_number(abi, duties_by_name[i].name);

		if (known >= 0)
			duties[abi][known] = duties_by_name[i].policy;
	}
	is_filled[abi] = true;
	return number < SYSCALL_LIMIT ? duties[abi][number] : POLICY_NONE;
}
