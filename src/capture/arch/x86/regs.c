/* x86-64, and i386 as a 64-bit kernel shows it: in the low halves of the same registers. */
#include "capture/arch/regs.h"

#include <asm/ldt.h>
#include <linux/audit.h>
#include <stddef.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>

#include "core/base/alloc.h"

enum { CODE_SEGMENT_I386 = 0x23 };

#define AT(name) offsetof(struct user_regs_struct, name)

static const uint8_t argument_offsets[ABI_COUNT][SYSCALL_ARGUMENTS] = {
	[ABI_X86_64] = { AT(rdi), AT(rsi), AT(rdx), AT(r10), AT(r8), AT(r9) },
	[ABI_I386] = { AT(rbx), AT(rcx), AT(rdx), AT(rsi), AT(rdi), AT(rbp) },
};

static const uint8_t dwarf_offsets_x86_64[] = {
	AT(rax), AT(rdx), AT(rcx), AT(rbx), AT(rsi), AT(rdi), AT(rbp), AT(rsp),
	AT(r8),  AT(r9),  AT(r10), AT(r11), AT(r12), AT(r13), AT(r14), AT(r15),
};

static const uint8_t dwarf_offsets_i386[] = {
	AT(rax), AT(rcx), AT(rdx), AT(rbx), AT(rsp), AT(rbp), AT(rsi), AT(rdi), AT(rip),
};

static uint64_t word_at(const struct regs *regs, enum abi abi, size_t offset)
{
	uint64_t value = 0;

	memcpy(&value, (const char *)&regs->raw + offset, abi_word_size(abi));
	return value;
}

bool regs_fetch(struct regs *regs, pid_t tid)
{
	return ptrace(PTRACE_GETREGS, tid, 0L, &regs->raw) == 0;
}

bool regs_store(const struct regs *regs, pid_t tid)
{
	return ptrace(PTRACE_SETREGS, tid, 0L, &regs->raw) == 0;
}

enum abi regs_abi(const struct regs *regs)
{
	return regs->raw.cs == CODE_SEGMENT_I386 ? ABI_I386 : ABI_X86_64;
}

enum abi abi_of_audit_arch(uint32_t arch)
{
	return arch == AUDIT_ARCH_I386 ? ABI_I386 : ABI_X86_64;
}

uint32_t abi_audit_arch(enum abi abi)
{
	return abi == ABI_I386 ? AUDIT_ARCH_I386 : AUDIT_ARCH_X86_64;
}

enum abi abi_of_addresses(uint64_t sp, uint64_t ip)
{
	return (sp | ip) > UINT32_MAX ? ABI_X86_64 : ABI_I386;
}

bool regs_are_foreign(const struct regs *regs)
{
	(void)regs;
	return false;
}

int64_t regs_syscall_number(const struct regs *regs)
{
	return (int32_t)regs->raw.orig_rax;
}

void regs_set_syscall_number(struct regs *regs, int64_t number)
{
	regs->raw.orig_rax = number;
}

uint64_t regs_syscall_argument(const struct regs *regs, enum abi abi, unsigned index)
{
	return word_at(regs, abi, argument_offsets[abi][index]);
}

void regs_set_syscall_argument(struct regs *regs, enum abi abi, unsigned index, uint64_t value)
{
	memcpy((char *)&regs->raw + argument_offsets[abi][index], &value, abi_word_size(abi));
}

void regs_restore_syscall_argument(struct regs *regs, enum abi abi, unsigned index, uint64_t value)
{
	regs_set_syscall_argument(regs, abi, index, value);
}

int64_t regs_result(const struct regs *regs, enum abi abi)
{
	return abi == ABI_I386 ? (int32_t)regs->raw.rax : (int64_t)regs->raw.rax;
}

void regs_set_result(struct regs *regs, int64_t result)
{
	regs->raw.rax = result;
}

void regs_skip_syscall(struct regs *regs, int64_t result)
{
	regs->raw.orig_rax = -1;
	regs->raw.rax = result;
}

void regs_aim_syscall(struct regs *regs, uint64_t ip, uint64_t number)
{
	regs->raw.rip = ip;
	regs->raw.rax = number;
	regs->raw.orig_rax = -1;
}

const char *abi_syscall_instruction(enum abi abi)
{
	return abi == ABI_I386 ? "\xcd\x80" : "\x0f\x05";
}

void regs_to_dwarf(const struct regs *regs, uint64_t dwarf[GENERAL_SLOTS])
{
	enum abi abi = regs_abi(regs);
	const uint8_t *offsets = abi == ABI_I386 ? dwarf_offsets_i386 : dwarf_offsets_x86_64;
	size_t count = abi == ABI_I386 ? sizeof dwarf_offsets_i386 : sizeof dwarf_offsets_x86_64;

	for (size_t i = 0; i < GENERAL_SLOTS; i++)
		dwarf[i] = i < count ? word_at(regs, abi, offsets[i]) : 0;
}

void regs_from_dwarf(struct regs *regs, const uint64_t dwarf[GENERAL_SLOTS])
{
	for (size_t i = 0; i < GENERAL_SLOTS; i++)
		memcpy((char *)&regs->raw + dwarf_offsets_x86_64[i], &dwarf[i], sizeof dwarf[i]);
}

static void fetch_vectors(pid_t tid, struct user_fpregs_struct *fp, uint64_t *vectors, size_t count)
{
	if (ptrace(PTRACE_GETFPREGS, tid, 0L, fp) != 0)
		memset(fp, 0, sizeof *fp);
	for (size_t i = 0; i < count; i++)
		memcpy(&vectors[i], &fp->xmm_space[4 * i], sizeof vectors[i]);
}

void regs_fetch_vector_arguments(pid_t tid, uint64_t vectors[CALL_REGS - CALL_REG_VECTOR])
{
	struct user_fpregs_struct fp;

	fetch_vectors(tid, &fp, vectors, CALL_REGS - CALL_REG_VECTOR);
}

void regs_fetch_results(const struct regs *regs, pid_t tid, uint64_t results[CALL_RESULTS])
{
	enum abi abi = regs_abi(regs);
	struct user_fpregs_struct fp;

	results[RESULT_INT] = word_at(regs, abi, AT(rax));
	results[RESULT_INT2] = word_at(regs, abi, AT(rdx));
	fetch_vectors(tid, &fp, &results[RESULT_VECTOR], 2);
	if (abi == ABI_I386) {
		/* It returns floating-point values on the x87 stack. Calls hold both roundings. */
		long double top = 0;

		memcpy(&top, fp.st_space, sizeof top);
		memcpy(&results[RESULT_VECTOR], &(double){ (double)top }, sizeof(double));
		memcpy(&results[RESULT_VECTOR2], &(float){ (float)top }, sizeof(float));
	}
}

uint64_t regs_thread_pointer(const struct regs *regs, pid_t tid)
{
	struct user_desc segment;

	if (regs_abi(regs) == ABI_X86_64)
		return regs->raw.fs_base;
	if (ptrace(PTRACE_GET_THREAD_AREA, tid, regs->raw.gs >> 3, &segment) != 0)
		return 0;
	return segment.base_addr;
}

/* The offsets follow from the kernel's signal frames, less what the handler's return popped. */
void sigframe_mask_halves(enum abi abi, bool is_rt, uint64_t sp, uint64_t halves[2])
{
	enum { RT_X86_64 = 296, RT_I386 = 248, OLD_I386_LOW = 80, OLD_I386_HIGH = 712 };

	if (abi == ABI_I386 && !is_rt) {
		halves[0] = sp + OLD_I386_LOW;
		halves[1] = sp + OLD_I386_HIGH;
	} else {
		halves[0] = sp + (abi == ABI_I386 ? RT_I386 : RT_X86_64);
		halves[1] = halves[0] + sizeof(uint32_t);
	}
}

/* NT_X86_SHSTK would tell, but asking for it without a shadow stack makes some kernels warn. */
bool regs_show_shadow_stack(pid_t tid)
{
	(void)tid;
	return false;
}

bool syscall_enables_shadow_stack(enum abi abi, uint64_t number, const uint64_t *args)
{
	enum { SHSTK_ENABLE = 0x5001, FEATURE_SHSTK = 1 }; /* Linux 6.6's asm/prctl.h. */

	return abi == ABI_X86_64 && number == SYS_arch_prctl && (uint32_t)args[0] == SHSTK_ENABLE &&
	       args[1] & FEATURE_SHSTK;
}
