/* A tracee's memory. Any access can fail: the tracee may unmap it or die at any time. */
#ifndef STRATA_REMOTE_MEMORY_H
#define STRATA_REMOTE_MEMORY_H

#include "capture/ptrace/task.h"

enum { PAGE_BYTES = 4096 }; /* The smallest that any machine has. */

/* Reads as the program could. Returns how many bytes came, and sets *error if not all did. */
size_t memory_read_some(struct task *task, uint64_t address, void *into, size_t size, int *error);
bool memory_read(struct task *task, uint64_t address, void *into, size_t size);

/* A pointer of the process's ABI, or 0. */
uint64_t memory_word(struct task *task, uint64_t address);

/* These reach past page protection, as a debugger does, and the task need not be stopped. */
bool memory_peek(struct task *task, uint64_t address, void *into, size_t size);
bool memory_poke(struct task *task, uint64_t address, const void *bytes, size_t size);

/* The same, but past any batch (capture/remote/batch.h). */
bool memory_peek_now(struct task *task, uint64_t address, void *into, size_t size);
bool memory_poke_now(struct task *task, uint64_t address, const void *bytes, size_t size);

/* Whether the ABI's system call instruction is there. */
bool memory_holds_syscall(struct task *task, enum abi abi, uint64_t address);

/* Opens the way for those now, since a program can close it. Returns 0 or a negative errno. */
int memory_open(struct task *task);
void memory_close(struct space *space);

/* Stack space that the stopped task does not use, for a system call of ours. */
uint64_t memory_spare_stack(struct task *task, size_t size);

#endif
