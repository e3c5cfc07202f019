/*
 * Captured data is what an event holds besides registers: chunks of tracee memory, and attributes
 * of the live system, such as a descriptor's path.
 *
 * This is a decoder's only way to look outside the registers. While the tracee is stopped, a miss
 * is fetched from the live reader and kept, so the same question gets the same answer at the call's
 * exit, and after saving and loading. What was not asked at entry can't be had at exit.
 */
#ifndef STRATA_EVENT_CAPTURED_H
#define STRATA_EVENT_CAPTURED_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum phase { AT_ENTRY, AT_EXIT };

/* What a chunk holds, and what its key means. Saved files hold these numbers: only append. */
enum attribute {
	ATTRIBUTE_MEMORY,  /* key: an address. */
	ATTRIBUTE_FD_PATH, /* key: a descriptor, or AT_FDCWD sign-extended. As /proc links to it. */
	ATTRIBUTE_SIGINFO, /* The 128 bytes of a siginfo_t, in the tracer's own ABI. */
	ATTRIBUTE_SIGNAL_FRAME, /* For sigreturn: the 8 bytes of the mask that it restores. */
	ATTRIBUTE_ERRNO,        /* At a function's exit: 4 bytes, the thread's errno. */
	ATTRIBUTE_INTERFACE,    /* key: a network interface's index. Its name. */
	/* key: seconds since 1970. 4 bytes, seconds east of UTC at that time. */
	ATTRIBUTE_UTC_OFFSET,
	ATTRIBUTE_STACK, /* The thread's stack: see core/event/stack.h. */
	/* key: a descriptor. 4 bytes, its protocol, if it is a netlink socket. */
	ATTRIBUTE_FD_NETLINK,
	/* key: a descriptor. One byte, an fd_detail, and then its own bytes. */
	ATTRIBUTE_FD_DETAIL,
	/*
	 * key: a thread's id as the tracee knows it, or 0 for the event's own. 4 bytes, its id in
	 * strata's namespace if that is another, else 0; then its name. The key's upper half is an
	 * id_kind, and a group or a session has no name.
	 */
	ATTRIBUTE_PID,
	ATTRIBUTE_IP, /* At a signal or a stop: 8 bytes, the instruction pointer. */
	/*
	 * key: an id as for ATTRIBUTE_PID, shifted up by 32, and a CLONE_NEW flag. 8 bytes, the
	 * inode.
	 */
	ATTRIBUTE_NAMESPACE,
	/* key: an address. The static variable there: `mutex_a`, `table+0x40`. Ask sparingly. */
	ATTRIBUTE_VARIABLE,
	/*
	 * At a call's exit: on whose behalf it was made. A byte that says whether a wrapper comes
	 * first, such as strdup, and then frames as for ATTRIBUTE_STACK: that wrapper, the first of
	 * the program's own if one was found, and some of its callers.
	 */
	ATTRIBUTE_ALLOCATION_SITE,
	/* 8 bytes: the nanoseconds that the process has run, without children. */
	ATTRIBUTE_CPU_TIME,
	ATTRIBUTE_COMMAND, /* The process's arguments, each with a NUL. */
	/* For each module that may read variables unseen: an environ_reader, its name, a NUL. */
	ATTRIBUTE_ENVIRON_READERS,
	/* At the EVENT_DETACH of a frozen thread: see core/event/wait_reason.h. */
	ATTRIBUTE_WAIT_REASON,
	/* The next three are laid out in core/event/attributes.h. */
	ATTRIBUTE_SOCKETS,  /* key: a descriptor, or ALL_SOCKETS. */
	ATTRIBUTE_WATCHES,  /* key: an epoll descriptor. What it watches. */
	ATTRIBUTE_SCHEDULE, /* key: a traced thread's id. */
	/* key: which of the call's paths, from 0. Where it leads: see core/event/lookup.h. */
	ATTRIBUTE_LOOKUP,
	/* key: as for ATTRIBUTE_FD_PATH. A byte: 1 if the whole of that text names the file. */
	ATTRIBUTE_FD_LINKED,
	/* For each that is open: 4 bytes, its number; its path, with a NUL. */
	ATTRIBUTE_DESCRIPTORS,
	ATTRIBUTE_BOOT_TIME, /* 8 bytes: when the machine started, in nanoseconds since 1970. */
	ATTRIBUTE_GENERIC_FAMILY, /* key: the id of a generic netlink family. Its name. */
	/* At a signal, a stop or a death: 8 bytes, the last system call, traced or not. */
	ATTRIBUTE_LAST_SYSCALL,
	ATTRIBUTE_COUNT
};

enum { ATTRIBUTE_SIZE_MAX = 256 << 10 };

enum environ_reader { READER_OF_ENVIRON = 1, READER_WITHOUT_GETENV = 2 };

/* What a descriptor is, beyond its path. Each is text, but for a signalfd's mask of 8 bytes. */
enum fd_detail {
	DETAIL_DEVICE = 1 << 0,
	DETAIL_EVENTFD = 1 << 1,
	DETAIL_PIDFD = 1 << 2,
	DETAIL_SIGNALFD = 1 << 3,
	DETAIL_SOCKET = 1 << 4,
};

/* The error of what was never captured. Other errors are the errno of the attempt. */
enum { NOT_CAPTURED = 0xffff };

/* Up to the asked number of bytes. If there are fewer, `error` says why. */
struct view {
	const uint8_t *bytes;
	size_t size;
	int error;
};

struct chunk {
	uint64_t key;
	const uint8_t *bytes;
	uint32_t size;
	uint16_t error; /* Why there is no more after `size`, or 0 if no more was asked for. */
	uint8_t attribute;
	uint8_t phase;
};

/* Answers for a stopped thread. Embed this in the producer's own struct. */
struct live_reader {
	/* Fills up to `size` bytes and returns how many; sets *error if something is missing. */
	size_t (*ask)(struct live_reader *self, enum attribute attribute, uint64_t key,
		      uint8_t *into, size_t size, int *error);
};

/* All zero is empty. Bytes never move: a view is good until captured_clear. */
struct captured {
	struct chunk *chunks;
	uint32_t count, capacity;
	struct captured_slab *slabs;
	struct chunk_index *index; /* NULL while there are few chunks. */
	struct live_reader
		*live_reader; /* NULL unless the event of `phase` is being passed on right now. */
	enum phase phase;
	/* The thread has moved on: the live reader knows nothing of its memory or files. */
	bool is_past;
};

/* As much of `size` bytes at `address` as could be read. */
struct view captured_memory(struct captured *captured, enum phase phase, uint64_t address,
			    size_t size);

/*
 * The string at `address`, without its NUL, looking at no more than `limit` bytes. It is whole if
 * there is no error and its size is under the limit.
 */
struct view captured_string(struct captured *captured, enum phase phase, uint64_t address,
			    size_t limit);

/* A whole attribute, or an error. */
struct view captured_attribute(struct captured *captured, enum phase phase,
			       enum attribute attribute, uint64_t key);

/* The same, where the key can't hold the question. The live reader finds it in `into`. */
struct view captured_answer(struct captured *captured, enum phase phase, enum attribute attribute,
			    uint64_t key, const void *question, size_t question_size);

/* Adds a copy of `chunk` and its bytes. */
void captured_add(struct captured *captured, const struct chunk *chunk);

/* How much memory it takes up. */
size_t captured_size(const struct captured *captured);

/* Empties it, and keeps some storage for the next use. */
void captured_clear(struct captured *captured);
void captured_free(struct captured *captured);

#endif
