/* Follows which images a space has mapped. It goes by system calls, so it suits any loader. */
#ifndef STRATA_PROBE_MODULES_H
#define STRATA_PROBE_MODULES_H

#include "capture/probe/code.h"

/*
 * Brings the list up to date with the memory map. Returns the index of the first new module: the
 * new ones are last, the executable ahead of its libraries. `are_fresh` says that none of the new
 * ones can have been written to yet.
 */
size_t modules_update(struct task *task, bool are_fresh);

bool modules_is_code_mmap(const struct syscall *call, int64_t result);
bool modules_is_file_code_mmap(const struct syscall *call, int64_t result);

/* After mmap: forgets what it replaced, and returns true if it may have mapped a file's code. */
bool modules_note_mmap(struct task *task, int64_t result);

/* Forgets the modules that are gone, with their sites. The unwinders let go of those files too. */
void modules_forget_unmapped(struct task *task);

/* Whether strata may hold files for the space, so that it has to hear of a munmap of code. */
bool modules_hold_files(const struct space *space);

/* At the exit stop of a space's last thread: lets go of its files before its parent can know. */
void modules_close(struct task *task);

/* For a forked child, and at the end of a space. Each module holds its image. */
void modules_copy(struct code *code, const struct code *from);
void modules_free(struct code *code);

/* A site at `address` points to something probed in `image`, which must last as long as it does. */
void modules_pin(struct code *code, uint64_t address, struct image *image);

#endif
