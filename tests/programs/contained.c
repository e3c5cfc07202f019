// about: runs the rest of argv under a seccomp filter like a container's
// build: cc -O1 -o $OUT $SRC -lseccomp
#include <errno.h>
#include <seccomp.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	static const int refused[] = {
		SCMP_SYS(bpf),
		SCMP_SYS(io_uring_setup),
		SCMP_SYS(kcmp),
		SCMP_SYS(keyctl),
		SCMP_SYS(mount),
		SCMP_SYS(perf_event_open),
		SCMP_SYS(pidfd_getfd),
		SCMP_SYS(process_vm_readv),
		SCMP_SYS(process_vm_writev),
		SCMP_SYS(setns),
		SCMP_SYS(userfaultfd),
	};
	scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);

	for (size_t i = 0; i < sizeof refused / sizeof *refused; i++)
		seccomp_rule_add(filter, SCMP_ACT_ERRNO(EPERM), refused[i], 0);
	seccomp_rule_add(filter, SCMP_ACT_ERRNO(ENOSYS), SCMP_SYS(clone3), 0);
	if (argc > 1 && seccomp_load(filter) == 0)
		execvp(argv[1], argv + 1);
	return 127;
}
