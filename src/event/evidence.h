/*
 * Evidence: the pieces of tracee memory and the facts about the live system that belong to an
 * event.
 *
 * This is a decoder's only way to look outside the registers. While the tracee is stopped, a miss
 * is fetched from the witness and kept, so the same question gets the same answer at the call's
 * exit, and after saving and loading. What was not asked at entry can't be had at exit.
 */
#ifndef STRATA_EVENT_EVIDENCE_H
#define STRATA_EVENT_EVIDENCE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum phase { AT_ENTRY, AT_EXIT };

/* What a chunk holds, and what its key means. Saved files hold these numbers: only append. */
enum fact {
	FACT_MEMORY,       /* key: an address. */
	FACT_FD_PATH,      /* key: a descriptor, or AT_FDCWD sign-extended. As /proc links to it. */
	FACT_SIGINFO,      /* The 128 bytes of a siginfo_t, in the tracer's own ABI. */
	FACT_SIGNAL_FRAME, /* For sigreturn: the 8 bytes of the mask that it restores. */
	FACT_ERRNO,        /* At a function's exit: 4 bytes, the thread's errno. */
	FACT_INTERFACE,    /* key: a network interface's index. Its name. */
	FACT_UTC_OFFSET,   /* key: seconds since 1970. 4 bytes, seconds east of UTC at that time. */
	FACT_STACK,        /* The thread's stack: see event/stack.h. */
	FACT_FD_NETLINK, /* key: a descriptor. 4 bytes, its protocol, if it is a netlink socket. */
	FACT_FD_DETAIL,  /* key: a descriptor. One byte, an fd_detail, and then its own bytes. */
	/*
	 * key: a thread's id as the tracee knows it, or 0 for the event's own. 4 bytes, its id in
	 * strata's namespace if that is another, else 0; then its name.
	 */
	FACT_PID,
	FACT_IP, /* At a signal or a stop: 8 bytes, the instruction pointer. */
	/*
	 * key: an id as for FACT_PID, shifted up by 32, and a CLONE_NEW flag. 8 bytes, the inode.
	 */
	FACT_NAMESPACE,
	/* key: an address. The static variable there: `mutex_a`, `table+0x40`. Ask sparingly. */
	FACT_VARIABLE,
	/*
	 * At a call's exit: on whose behalf it was made. A byte that says whether a wrapper comes
	 * first, such as strdup, and then frames as for FACT_STACK: that wrapper, the first of the
	 * program's own if one was found, and some of its callers.
	 */
	FACT_MAKER,
	FACT_CPU_TIME, /* 8 bytes: the nanoseconds that the process has run, without children. */
	FACT_COMMAND,  /* The process's arguments, each with a NUL. */
	/* For each module that may read variables unseen: an environ_reader, its name, a NUL. */
	FACT_ENVIRON_READERS,
	FACT_STALL, /* At the EVENT_DETACH of a frozen thread: see event/stall.h. */
	/* The next three are laid out in event/facts.h. */
	FACT_SOCKETS,  /* key: a descriptor, or ALL_SOCKETS. */
	FACT_WATCHES,  /* key: an epoll descriptor. What it watches. */
	FACT_SCHEDULE, /* key: a traced thread's id. */
	/* key: which of the call's paths, from 0. Where it leads: see event/lookup.h. */
	FACT_LOOKUP,
	/* key: as for FACT_FD_PATH. A byte: 1 if the whole of that text names the file. */
	FACT_FD_LINKED,
	FACT_DESCRIPTORS, /* For each that is open: 4 bytes, its number; its path, with a NUL. */
	FACT_COUNT
};

enum { FACT_SIZE_MAX = 256 << 10 };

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
	uint8_t fact;
	uint8_t phase;
};

/* Answers for a stopped thread. Embed this in the producer's own struct. */
struct witness {
	/* Fills up to `size` bytes and returns how many; sets *error if something is missing. */
	size_t (*ask)(struct witness *self, enum fact fact, uint64_t key, uint8_t *into,
		      size_t size, int *error);
};

/* All zero is empty. Bytes never move: a view is good until evidence_clear. */
struct evidence {
	struct chunk *chunks;
	uint32_t count, capacity;
	struct evidence_block *blocks;
	struct chunk_index *index; /* NULL while there are few chunks. */
	struct witness
		*witness; /* NULL unless the event of `phase` is being passed on right now. */
	enum phase phase;
	bool is_past; /* The thread has moved on: the witness knows nothing of its memory or files.
		       */
};

/* As much of `size` bytes at `address` as could be read. */
struct view evidence_memory(struct evidence *evidence, enum phase phase, uint64_t address,
			    size_t size);

/*
 * The string at `address`, without its NUL, looking at no more than `limit` bytes. It is whole if
 * there is no error and its size is under the limit.
 */
struct view evidence_string(struct evidence *evidence, enum phase phase, uint64_t address,
			    size_t limit);

/* A whole fact, or an error. */
struct view evidence_fact(struct evidence *evidence, enum phase phase, enum fact fact,
			  uint64_t key);

/* The same, where the key can't hold the question. The witness finds it in `into`. */
struct view evidence_answer(struct evidence *evidence, enum phase phase, enum fact fact,
			    uint64_t key, const void *question, size_t question_size);

/* Adds a copy of `chunk` and its bytes. */
void evidence_add(struct evidence *evidence, const struct chunk *chunk);

/* How much memory it takes up. */
size_t evidence_size(const struct evidence *evidence);

/* Empties it, and keeps some storage for the next use. */
void evidence_clear(struct evidence *evidence);
void evidence_free(struct evidence *evidence);

#endif
