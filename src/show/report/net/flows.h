/*
 * The entries of the net report. A flow is all the sockets that have one protocol, one role and the
 * same address at the end that was chosen; the ports that the kernel picks don't part them.
 */
#ifndef STRATA_REPORT_NET_FLOWS_H
#define STRATA_REPORT_NET_FLOWS_H

#include "show/report/answer.h"
#include "show/report/failures.h"
#include "show/report/ledger.h"
#include "show/report/model/sockets.h"

enum flow_direction { SENT, RECEIVED };

struct flow {
	enum socket_role role;
	const char *protocol;
	struct address local, peer; /* A part in which its sockets differ is empty. */
	const char *peer_name;      /* The name that was looked up for it, or NULL. */
	size_t order;
	uint64_t sockets, open_before;
	uint64_t bytes[2]; /* By direction. */
	uint64_t accepted;
	uint64_t connects, connect_ns, connect_max_ns; /* Those that ended, well or not. */
	uint64_t unfinished;                           /* Connects whose end was never learned. */
	failure_list errors;
	VEC(const char *) programs;
};

/* All zero is empty. */
struct flows {
	struct ledger ledger;
	struct intern texts;
};

/* The flow of a socket's dealings with `peer`. */
struct flow *flows_find(struct flows *flows, const struct socket *socket,
			const struct address *peer);

/* Counts a socket into its flow. */
void flow_join(struct flow *flow, const struct socket *socket, const struct address *peer);
void flow_add_program(struct flows *flows, struct flow *flow, const char *name);

/* Returns how many it printed. */
size_t flows_print(struct flows *flows, struct answer *answer);

#endif
