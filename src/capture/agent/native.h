/* What the agent's common code asks of a machine. Each has the answers in its own answers.h. */
#ifndef STRATA_AGENT_NATIVE_H
#define STRATA_AGENT_NATIVE_H

#include <stdbool.h>

#include "capture/agent/address.h"
#include "ring.h"

/*
 * It also names these registers by DWARF number: SYSCALL_NUMBER, SYSCALL_0 to SYSCALL_5 for the
 * arguments, RESULT_0, RESULT_1, GO_RESULT_1 and GO_G. VECTOR_READ(number) copies the low half of
 * that vector register to vectors[number].
 */

static inline uint64_t ticks_read(void);
static inline void processor_pause(void);                  /* For some tens of nanoseconds. */
static inline uint64_t thread_word(int64_t offset);        /* From the thread pointer. */
static inline void prefetch_to_write(const void *address); /* It never faults. */

/*
 * capture/kernel/user_regs.h must be able to tell these from the calls that are made for the
 * program.
 */
static inline long own_syscall(long number, uint64_t first, const void *second, uint64_t third);
static inline long own_syscall4(long number, uint64_t first, const void *second, uint64_t third,
				uint64_t fourth);
static inline long own_readlink(const char *link, uint8_t *into, size_t size);

/* Where a thread leaves for, to run the hook's instruction or to go on after its system call. */
static inline uint64_t way_back(const struct hook *hook);
static inline uint64_t way_past_syscall(const struct hook *hook);

/* Where it leaves for if the keeper is gone: to put the code back, and then go on to `next`. */
static inline uint64_t way_orphaned(struct thread_state *thread, uint64_t next);

static inline bool is_trap_at(uint64_t address);

/* The hook that a jump at `address` leads to, or 0. */
static inline uint32_t hook_index_at(uint64_t address);

/* At a function's entry. */
static inline uint64_t return_address_of(const uint64_t *regs);

/*
 * Whether the thread is as a return to the hook would leave it. The second makes it no longer so.
 */
static inline bool return_is_seen(const uint64_t *regs, const struct hook *hook);
static inline void return_forget(const uint64_t *regs);

/* Where Go's assembly code may have its g, if that is not in GO_G; or 0. */
static inline uint64_t go_other_g(void);

#include "answers.h"

#endif
