/*
 * What each open socket is: its protocol, its role and its two addresses. They come from the calls
 * that set it up, and from the kernel where those don't say or were not seen.
 */
#ifndef STRATA_REPORT_MODEL_SOCKETS_H
#define STRATA_REPORT_MODEL_SOCKETS_H

#include "show/report/model/address.h"
#include "show/report/model/processes.h"

/* The calls at which the kernel is asked, as a SET. */
#define SOCKET_SETUP_CALLS "connect,accept,accept4,bind,listen"

enum socket_role {
	ROLE_NONE,     /* Neither connected nor bound by the program. */
	ROLE_CLIENT,   /* It connected, or tried to. */
	ROLE_ACCEPTED, /* Its `local` is that of its listener, if that was seen. */
	ROLE_LISTENER,
	ROLE_BOUND,
	ROLE_PAIR,
	ROLE_FOUND, /* It was connected unseen, and by which side is not known. */
};

struct socket {
	enum socket_role role;
	int family, type, protocol; /* AF_UNSPEC while they are not known. */
	struct address local, peer;
	bool was_open; /* Before the trace began, or before it was passed to a traced process. */
	void *note;    /* The report's own. */
};

/* Each report that needs sockets has its own. It keeps them in its notes on FILE_SOCKET files. */
struct sockets {
	unsigned slot;
	VEC(struct socket *) listeners; /* Those that are open. */
};

/* Call this first for each event. */
void sockets_take(struct sockets *sockets, struct event_context *context);
void sockets_drop(struct sockets *sockets, struct open_file *file);

/* NULL if `file` is NULL or no socket. */
struct socket *sockets_find(const struct sockets *sockets, struct open_file *file);

/* The open listener that a connection to `address` reaches, or NULL. */
const struct socket *sockets_listener_at(const struct sockets *sockets,
					 const struct address *address);

/* "tcp", "udp", "unix", "netlink"...; "socket" if it is not known. */
const char *socket_protocol(const struct socket *socket);

#endif
