/* What is known of every system call, described or not. The data is syscalls/numbers.tbl. */
#ifndef STRATA_DESC_NUMBERS_H
#define STRATA_DESC_NUMBERS_H

#include "core/desc/syscalls.h"

enum syscall_class {
	CLASS_FILE = 1 << 0,
	CLASS_PROCESS = 1 << 1,
	CLASS_NETWORK = 1 << 2,
	CLASS_SIGNAL = 1 << 3,
	CLASS_IPC = 1 << 4,
	CLASS_DESC = 1 << 5,
	CLASS_MEMORY = 1 << 6,
	CLASS_CREDS = 1 << 7,
	CLASS_STAT = 1 << 8,
	CLASS_LSTAT = 1 << 9,
	CLASS_FSTAT = 1 << 10,
	CLASS_ANY_STAT = 1 << 11,
	CLASS_STATFS = 1 << 12,
	CLASS_FSTATFS = 1 << 13,
	CLASS_ANY_STATFS = 1 << 14,
	CLASS_CLOCK = 1 << 15,
	CLASS_PURE = 1 << 16,
};

enum { I386_SOCKETCALL = 102, I386_IPC = 117 };

struct syscall_row {
	char name[29]; /* Inline, so that the table needs no relocation. Empty if there is none. */
	uint8_t name_length;
	uint8_t registers;
	uint32_t classes;
};

extern const struct syscall_row syscall_rows[ABI_COUNT][SYSCALL_LIMIT];

#endif
