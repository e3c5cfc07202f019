#include "capture/remote/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "capture/ptrace/request.h"
#include "capture/remote/batch.h"
#include "core/base/alloc.h"
#include "core/base/diag.h"
#include "core/base/privilege.h"
#include "core/base/proc.h"

static size_t open_count;

static void explain_refusal(const struct task *task)
{
	static pid_t last_explained;

	if (last_explained != task->process->pid && task->thread.is_shown)
		diag_warn("can't read the memory of process %d, which is not dumpable (setuid, "
			  "unreadable or by its own choice), so addresses are shown in place of "
			  "data; %s to see it",
			  task->process->pid, PRIVILEGE_REMEDY(CAP_SYS_PTRACE));
	last_explained = task->process->pid;
}

static off_t offset_of(uint64_t address)
{
	return (off_t)address_untagged(address);
}

/*
 * process_vm_readv would wait for a page that the program serves with userfaultfd, and the thread
 * that serves it would wait for us. A read of /proc/PID/mem fails instead.
 */
static ssize_t read_once(struct task *task, uint64_t address, void *into, size_t size)
{
	struct iovec local = { into, size }, remote = { .iov_len = size };
	ssize_t got;

	address = address_untagged(address);
	memcpy(&remote.iov_base, &address, sizeof address);
	if (!task_space(task)->has_userfaults) {
		got = process_vm_readv(task->tid, &local, 1, &remote, 1, 0);
		if (got >= 0 || errno == EFAULT || errno == ESRCH)
			return got;
	}
	/* A container may forbid that call, and a descriptor from earlier outlasts a refusal. */
	if (memory_open(task) != 0) {
		explain_refusal(task);
		errno = EPERM;
		return -1;
	}
	got = pread(task_space(task)->memory_fd, into, size, offset_of(address));
	errno = EFAULT;
	return got;
}

size_t memory_read_some(struct task *task, uint64_t address, void *into, size_t size, int *error)
{
	ssize_t got = read_once(task, address, into, size);

	*error = got < 0 ? errno : (size_t)got < size ? EFAULT : 0;
	return MAX(got, 0);
}

bool memory_read(struct task *task, uint64_t address, void *into, size_t size)
{
	return read_once(task, address, into, size) == (ssize_t)size;
}

uint64_t memory_word(struct task *task, uint64_t address)
{
	uint64_t word = 0;

	return memory_read(task, address, &word, abi_word_size(task->process->abi)) ? word : 0;
}

void memory_close(struct space *space)
{
	if (space->memory_fd < 0)
		return;
	close(space->memory_fd);
	space->memory_fd = -1;
	open_count--;
}

/* Most descriptors are left for the trace's own files. One that is closed is opened again. */
static void make_room(void)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_NOFILE, &limit) == 0 && open_count > limit.rlim_cur / 8)
		MAP_FOR_EACH (entry, &tasks)
			memory_close(task_space(entry->value));
}

/* A vfork child may have run exec, and have another space, before we hear of it. */
static pid_t tid_in_space(const struct task *task)
{
	if (task->vfork.is_child)
		SPACE_FOR_EACH_TASK (other, task_space(task))
			if (!other->vfork.is_child && other->life != TASK_EXITING)
				return other->tid;
	return task->tid;
}

int memory_open(struct task *task)
{
	struct space *space = task_space(task);

	if (space->memory_fd >= 0)
		return 0;
	make_room();

	space->memory_fd = open(proc_path(tid_in_space(task), "mem").text, O_RDWR | O_CLOEXEC);
	open_count += space->memory_fd >= 0;
	return space->memory_fd < 0 ? -errno : 0;
}

bool memory_peek_now(struct task *task, uint64_t address, void *into, size_t size)
{
	return memory_open(task) == 0 &&
	       pread(task_space(task)->memory_fd, into, size, offset_of(address)) == (ssize_t)size;
}

bool memory_peek(struct task *task, uint64_t address, void *into, size_t size)
{
	return batch_is_open(task) ? batch_peek(task, address, into, size)
				   : memory_peek_now(task, address, into, size);
}

bool memory_holds_syscall(struct task *task, enum abi abi, uint64_t address)
{
	uint8_t bytes[SYSCALL_INSTRUCTION_SIZE];

	return memory_peek(task, address, bytes, sizeof bytes) &&
	       memcmp(bytes, abi_syscall_instruction(abi), sizeof bytes) == 0;
}

/* A new child stops before its first instruction. That stop is left to be handled as usual. */
static void await_first_stop(const struct task *task)
{
	siginfo_t info;

	if (task->life == TASK_NEW && task->birth.origin != ORIGIN_ATTACHED &&
	    request_try(PTRACE_GETSIGINFO, task->tid, 0, (uintptr_t)&info) != 0)
		waitid(P_PID, task->tid, &info, WSTOPPED | WEXITED | WNOWAIT | __WALL);
}

/* Some kernels let only ptrace write to code. It takes whole words, and a stopped task. */
static bool poke_by_ptrace(const struct task *task, uint64_t address, const uint8_t *bytes,
			   size_t size)
{
	while (size > 0) {
		size_t skip = address % sizeof(long), count = MIN(size, sizeof(long) - skip);

		long before = request_try(PTRACE_PEEKTEXT, task->tid, address - skip, 0L),
		     word = before;

		memcpy((char *)&word + skip, bytes, count);
		if (errno || (word != before &&
			      request_try(PTRACE_POKETEXT, task->tid, address - skip, word) != 0))
			return false;
		address += count;
		bytes += count;
		size -= count;
	}
	return true;
}

bool memory_poke_now(struct task *task, uint64_t address, const void *bytes, size_t size)
{
	if (memory_open(task) == 0 &&
	    pwrite(task_space(task)->memory_fd, bytes, size, offset_of(address)) == (ssize_t)size)
		return true;
	await_first_stop(task);
	return poke_by_ptrace(task, address, bytes, size);
}

bool memory_poke(struct task *task, uint64_t address, const void *bytes, size_t size)
{
	return batch_is_open(task) ? batch_poke(task, address, bytes, size)
				   : memory_poke_now(task, address, bytes, size);
}

uint64_t memory_spare_stack(struct task *task, size_t size)
{
	return (regs_sp(task_regs(task)) - RED_ZONE_SIZE - size) & ~UINT64_C(15);
}
