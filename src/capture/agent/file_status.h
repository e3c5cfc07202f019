/* What kind of file a descriptor has, by statx. */
#ifndef STRATA_AGENT_FILE_STATUS_H
#define STRATA_AGENT_FILE_STATUS_H

#include "capture/agent/native.h"

/* The kernel's values, since the agent has no libc. */
enum file_type {
	FILE_PIPE = 0010000,
	FILE_CHARACTER = 0020000,
	FILE_BLOCK = 0060000,
	FILE_SOCKET = 0140000,
	FILE_TYPE_BITS = 0170000,
};

/* The parts of struct statx that count here. */
struct file_status {
	uint8_t before_mode[28];
	uint16_t mode;
	uint64_t inode;
	uint8_t before_major[88];
	uint32_t major, minor; /* If it is a device. */
	uint64_t file_system;  /* Both halves of that one's device number. */
	uint8_t rest[112];
};

_Static_assert(sizeof(struct file_status) == 256, "it is as large as struct statx");

/* It never asks a file system's server, which may be this very process. */
static inline bool file_status_read(int fd, struct file_status *file)
{
	enum { EMPTY_PATH = 0x1000, DONT_SYNC = 0x4000, WANT_TYPE = 1, WANT_INODE = 0x100 };

	file->mode = 0;
	file->inode = file->file_system = file->major = file->minor = 0;
	return own_syscall5(__NR_statx, fd, (uintptr_t) "", EMPTY_PATH | DONT_SYNC,
			    WANT_TYPE | WANT_INODE, (uintptr_t)file) == 0;
}

#endif
