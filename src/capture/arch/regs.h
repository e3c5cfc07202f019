/*
 * A stopped thread's registers, and the conventions that give them meaning. The machine's own
 * folder has struct regs and its simplest accessors in machine.h, and the rest in regs.c.
 */
#ifndef STRATA_ARCH_REGS_H
#define STRATA_ARCH_REGS_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "event.h"
#include "machine.h"

bool regs_fetch(struct regs *regs, pid_t tid);
bool regs_store(const struct regs *regs, pid_t tid);

/* The ABI of the running code. A system call may be made in another. */
enum abi regs_abi(const struct regs *regs);
enum abi abi_of_audit_arch(uint32_t arch);
uint32_t abi_audit_arch(enum abi abi);

/* A guess, for a thread that is not stopped. */
enum abi abi_of_addresses(uint64_t sp, uint64_t ip);

/* Whether the code is in none of the ABIs that strata knows. */
bool regs_are_foreign(const struct regs *regs);

/*
 * The system call that the thread is in or just leaving, or a negative number. At the stops of
 * signal handling some kernels have forgotten it: see capture/remote/rewind.h.
 */
int64_t regs_syscall_number(const struct regs *regs);
void regs_set_syscall_number(struct regs *regs, int64_t number);
uint64_t regs_syscall_argument(const struct regs *regs, enum abi abi, unsigned index);
void regs_set_syscall_argument(struct regs *regs, enum abi abi, unsigned index, uint64_t value);
int64_t regs_result(const struct regs *regs, enum abi abi);
void regs_set_result(struct regs *regs, int64_t result);

/* Once the call has returned: puts back an argument, unless the result has taken its register. */
void regs_restore_syscall_argument(struct regs *regs, enum abi abi, unsigned index, uint64_t value);

/* At a seccomp stop: the call is not made, and returns `result`. */
void regs_skip_syscall(struct regs *regs, int64_t result);

/* Readies the system call instruction at `ip` to make this call, with nothing left to restart. */
void regs_aim_syscall(struct regs *regs, uint64_t ip, uint64_t number);

/* The bytes of the ABI's system call instruction. */
const char *abi_syscall_instruction(enum abi abi);

/* A function's floating-point arguments at its entry, and all its results at its return. */
void regs_fetch_vector_arguments(pid_t tid, uint64_t vectors[CALL_REGS - CALL_REG_VECTOR]);
void regs_fetch_results(const struct regs *regs, pid_t tid, uint64_t results[CALL_RESULTS]);

/* The base of thread-local storage, or 0. */
uint64_t regs_thread_pointer(const struct regs *regs, pid_t tid);

/* Whether its registers say that the thread has a shadow stack. On x86-64 only /proc tells. */
bool regs_show_shadow_stack(pid_t tid);

/* Whether that system call, if it succeeds, gives its thread a shadow stack. */
bool syscall_enables_shadow_stack(enum abi abi, uint64_t number, const uint64_t *args);

/*
 * Where a thread that calls sigreturn (rt_sigreturn if `is_rt`) keeps the two halves of its mask.
 */
void sigframe_mask_halves(enum abi abi, bool is_rt, uint64_t sp, uint64_t halves[2]);

#endif
