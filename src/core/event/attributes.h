/*
 * The layouts of those attributes that are more than a string or a number. Saved files hold these
 * bytes, so a reader trusts none of them.
 */
#ifndef STRATA_EVENT_ATTRIBUTES_H
#define STRATA_EVENT_ATTRIBUTES_H

#include <stdint.h>

#include "core/event/captured.h"

/*
 * The key of an ATTRIBUTE_SOCKETS that has each of the thread's sockets, as far as there is room.
 */
#define ALL_SOCKETS UINT64_MAX

/* One of ATTRIBUTE_SOCKETS. Two sockaddrs follow it, its own and its peer's. */
struct socket_attribute {
	int32_t fd;
	uint32_t inode;
	uint16_t family, type, protocol;
	uint16_t is_listening;
	uint16_t own_size, peer_size;
};

/* What the id in the key of an ATTRIBUTE_PID stands for. Saved files hold these numbers. */
enum id_kind {
	ID_THREAD, /* Or a process. */
	ID_GROUP,
	ID_SESSION,
	ID_OUR_THREAD, /* As strata knows it, and not as the tracee does. */
};

static inline uint64_t id_key(enum id_kind kind, uint32_t id)
{
	return (uint64_t)kind << 32 | id;
}

/*
 * In the key of a descriptor's path, detail or link, the upper half may name another process whose
 * descriptor it is: by its id as the tracee knows it, or with this bit by the tracee's pidfd.
 */
#define FD_KEY_BY_PIDFD (UINT64_C(1) << 31)

static inline bool fd_key_has_owner(uint64_t key)
{
	return (int64_t)key > INT32_MAX;
}

/* The name in an ATTRIBUTE_PID, with no NUL. It is empty if the attribute was not captured. */
static inline struct view pid_attribute_name(struct view attribute)
{
	if (attribute.size < sizeof(int32_t))
		return (struct view){ (const uint8_t *)"", 0, attribute.error };
	return (struct view){ attribute.bytes + sizeof(int32_t), attribute.size - sizeof(int32_t),
			      0 };
}

/*
 * /proc puts " (deleted)" after the path of a file that was removed. This says whether `link`, the
 * ATTRIBUTE_FD_PATH of `fd`, ends so only because the file's name does.
 */
bool fd_path_has_own_mark(struct captured *captured, enum phase phase, int64_t fd,
			  struct view link);

/* An ATTRIBUTE_FD_PATH without the mark of a removed file. */
struct view fd_path_attribute(struct captured *captured, enum phase phase, int64_t fd);

/* One of ATTRIBUTE_WATCHES. */
struct watch_attribute {
	int32_t fd;
	uint32_t events;
	uint64_t data;
};

/* ATTRIBUTE_SCHEDULE. The kernel counts from the thread's birth, and strata from its attach. */
struct schedule_attribute {
	uint64_t stops, held_ns;    /* How often strata had it stopped, and for how long. */
	uint64_t cpu_ns, queued_ns; /* On a processor, and waiting for one. 0 if it is gone. */
};

#endif
