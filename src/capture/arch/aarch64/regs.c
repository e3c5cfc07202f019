/*
 * x0 is a system call's first argument and then its result. The call's number is no register: the
 * kernel takes it from x8, and keeps it in a set of its own.
 *
 * At a system call's entry and exit stops the kernel borrows x7, and puts it back afterwards. There
 * it can be neither read nor changed.
 */
#include "capture/arch/regs.h"

#include <elf.h>
#include <linux/audit.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>

enum { REG_RESULT = 0 };

/* An AArch32 thread has fewer and narrower registers, which are kept in the first of ours. */
enum { AARCH32_WORDS = 18 };

/* The Guarded Control Stack, as in the headers of Linux 6.13. */
enum { REGSET_GCS = 0x410, SET_SHADOW_STACK_STATUS = 75, SHADOW_STACK_ENABLE = 1 };

/* Returns how many bytes the set has, or 0. */
static size_t regset(int request, pid_t tid, long set, void *bytes, size_t size)
{
	struct iovec vector = { bytes, size };

	return ptrace(request, tid, set, &vector) == 0 ? vector.iov_len : 0;
}

bool regs_fetch(struct regs *regs, pid_t tid)
{
	uint32_t narrow[AARCH32_WORDS];
	size_t size = regset(PTRACE_GETREGSET, tid, NT_PRSTATUS, &regs->raw, sizeof regs->raw);

	regs->is_aarch32 = size == sizeof narrow;
	if (regs->is_aarch32) {
		memcpy(narrow, &regs->raw, sizeof narrow);
		regs->raw = (struct user_regs_struct){ 0 };
		for (size_t i = 0; i < AARCH32_WORDS; i++)
			regs->raw.regs[i] = narrow[i];
	}
	return size && regset(PTRACE_GETREGSET, tid, NT_ARM_SYSTEM_CALL, &regs->syscall_number,
			      sizeof regs->syscall_number);
}

bool regs_store(const struct regs *regs, pid_t tid)
{
	struct regs copy = *regs;
	uint32_t narrow[AARCH32_WORDS];

	for (size_t i = 0; i < AARCH32_WORDS; i++)
		narrow[i] = regs->raw.regs[i];
	if (!(regs->is_aarch32
		      ? regset(PTRACE_SETREGSET, tid, NT_PRSTATUS, narrow, sizeof narrow)
		      : regset(PTRACE_SETREGSET, tid, NT_PRSTATUS, &copy.raw, sizeof copy.raw)))
		return false;
	return regset(PTRACE_SETREGSET, tid, NT_ARM_SYSTEM_CALL, &copy.syscall_number,
		      sizeof copy.syscall_number);
}

enum abi regs_abi(const struct regs *regs)
{
	(void)regs;
	return ABI_AARCH64;
}

bool regs_are_foreign(const struct regs *regs)
{
	return regs->is_aarch32;
}

enum abi abi_of_audit_arch(uint32_t arch)
{
	(void)arch;
	return ABI_AARCH64;
}

uint32_t abi_audit_arch(enum abi abi)
{
	(void)abi;
	return AUDIT_ARCH_AARCH64;
}

enum abi abi_of_addresses(uint64_t sp, uint64_t ip)
{
	(void)sp;
	(void)ip;
	return ABI_AARCH64;
}

int64_t regs_syscall_number(const struct regs *regs)
{
	return regs->syscall_number;
}

void regs_set_syscall_number(struct regs *regs, int64_t number)
{
	regs->syscall_number = (int32_t)number;
}

uint64_t regs_syscall_argument(const struct regs *regs, enum abi abi, unsigned index)
{
	(void)abi;
	return regs->raw.regs[index];
}

void regs_set_syscall_argument(struct regs *regs, enum abi abi, unsigned index, uint64_t value)
{
	(void)abi;
	regs->raw.regs[index] = value;
}

void regs_restore_syscall_argument(struct regs *regs, enum abi abi, unsigned index, uint64_t value)
{
	if (index != REG_RESULT)
		regs_set_syscall_argument(regs, abi, index, value);
}

int64_t regs_result(const struct regs *regs, enum abi abi)
{
	(void)abi;
	return (int64_t)regs->raw.regs[REG_RESULT];
}

void regs_set_result(struct regs *regs, int64_t result)
{
	regs->raw.regs[REG_RESULT] = result;
}

void regs_skip_syscall(struct regs *regs, int64_t result)
{
	regs->syscall_number = -1;
	regs_set_result(regs, result);
}

void regs_aim_syscall(struct regs *regs, uint64_t ip, uint64_t number)
{
	regs->raw.pc = ip;
	regs->raw.regs[REG_SYSCALL_NUMBER] = number;
	regs->syscall_number = -1;
}

const char *abi_syscall_instruction(enum abi abi)
{
	(void)abi;
	return "\x01\x00\x00\xd4";
}

static void fetch_vectors(pid_t tid, uint64_t *vectors, size_t count)
{
	struct user_fpsimd_struct fp = { 0 };

	regset(PTRACE_GETREGSET, tid, NT_PRFPREG, &fp, sizeof fp);
	for (size_t i = 0; i < count; i++)
		vectors[i] = (uint64_t)fp.vregs[i];
}

void regs_fetch_vector_arguments(pid_t tid, uint64_t vectors[CALL_REGS - CALL_REG_VECTOR])
{
	fetch_vectors(tid, vectors, CALL_REGS - CALL_REG_VECTOR);
}

void regs_fetch_results(const struct regs *regs, pid_t tid, uint64_t results[CALL_RESULTS])
{
	results[RESULT_INT] = regs->raw.regs[0];
	results[RESULT_INT2] = regs->raw.regs[1];
	fetch_vectors(tid, &results[RESULT_VECTOR], 2);
}

uint64_t regs_thread_pointer(const struct regs *regs, pid_t tid)
{
	uint64_t pointer = 0;

	(void)regs;
	regset(PTRACE_GETREGSET, tid, NT_ARM_TLS, &pointer, sizeof pointer);
	return pointer;
}

/* The frame has a siginfo, and then a ucontext's flags, link and stack. */
void sigframe_mask_halves(enum abi abi, bool is_rt, uint64_t sp, uint64_t halves[2])
{
	enum { MASK_OFFSET = 128 + 8 + 8 + 24 };

	(void)abi;
	(void)is_rt;
	halves[0] = sp + MASK_OFFSET;
	halves[1] = halves[0] + sizeof(uint32_t);
}

bool regs_show_shadow_stack(pid_t tid)
{
	struct {
		uint64_t features_enabled, features_locked, pointer;
	} gcs = { 0 };

	regset(PTRACE_GETREGSET, tid, REGSET_GCS, &gcs, sizeof gcs);
	return gcs.features_enabled & SHADOW_STACK_ENABLE;
}

bool syscall_enables_shadow_stack(enum abi abi, uint64_t number, const uint64_t *args)
{
	(void)abi;
	return number == SYS_prctl && (uint32_t)args[0] == SET_SHADOW_STACK_STATUS &&
	       args[1] & SHADOW_STACK_ENABLE;
}
