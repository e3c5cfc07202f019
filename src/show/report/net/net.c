/*
 * A socket joins a flow when it first does something: listens, connects, is accepted or moves
 * bytes. A datagram socket may have a peer for each message, and so be in many flows.
 *
 * A connect that does not end at once is pending until the program learns how it went: by SO_ERROR,
 * by connecting again, or by using the socket.
 */
#include "show/report/net/net.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/socket.h>

#include "core/base/text.h"
#include "show/report/net/dns.h"
#include "show/report/net/flows.h"
#include "show/report/net/lookups.h"

enum {
	DNS_BYTES_KEPT = 512, /* All of a classic message. */
};

struct net {
	struct report report;
	struct sockets sockets;
	struct flows flows;
	struct lookups lookups;
	struct buf payload;
	uint64_t now_ns;
	bool uses_io_uring;
};

/* A socket's note. */
struct membership {
	struct flow *flow; /* That of its own peer, once it has joined. */
	struct map joined; /* Every flow that it is in, by the flow's address. */
	bool is_connecting;
	uint64_t connect_start_ns;
	struct questions questions;
};

/* One message, or one call's part of a stream. */
struct message {
	enum flow_direction direction;
	struct address peer; /* If the call names one. */
	uint64_t size;
};

enum { NOT_USED = -1 };

/* Which of a call's descriptors it writes to, and which it reads from. */
static const struct mover {
	const char *name;
	int operands[2]; /* By direction. */
} movers[] = {
	{ "read", { NOT_USED, 0 } },     { "write", { 0, NOT_USED } },
	{ "readv", { NOT_USED, 0 } },    { "writev", { 0, NOT_USED } },
	{ "preadv2", { NOT_USED, 0 } },  { "pwritev2", { 0, NOT_USED } },
	{ "recv", { NOT_USED, 0 } },     { "send", { 0, NOT_USED } },
	{ "recvfrom", { NOT_USED, 0 } }, { "sendto", { 0, NOT_USED } },
	{ "recvmsg", { NOT_USED, 0 } },  { "sendmsg", { 0, NOT_USED } },
	{ "recvmmsg", { NOT_USED, 0 } }, { "sendmmsg", { 0, NOT_USED } },
	{ "sendfile", { 0, 1 } },        { "sendfile64", { 0, 1 } },
	{ "splice", { 1, 0 } },          { "recvmmsg_time64", { NOT_USED, 0 } },
};

static struct membership *membership_of(struct socket *socket)
{
	if (!socket->note)
		socket->note = xcalloc(1, sizeof(struct membership));
	return socket->note;
}

/* NULL for what is no socket, or one that only talks to the kernel. */
static struct socket *socket_of(struct net *net, struct open_file *file)
{
	struct socket *socket = sockets_find(&net->sockets, file);

	return socket && socket->family != AF_NETLINK ? socket : NULL;
}

static struct flow *flow_with(struct net *net, struct socket *socket, const struct address *peer)
{
	struct membership *membership = membership_of(socket);
	struct flow *flow = flows_find(&net->flows, socket, peer);

	if (!map_get(&membership->joined, (uintptr_t)flow)) {
		map_put(&membership->joined, (uintptr_t)flow, flow);
		flow_join(flow, socket, peer);
	}
	if (!flow->peer_name && peer->is_inet)
		flow->peer_name = lookups_name_of(&net->lookups, peer->host);
	return flow;
}

static struct flow *flow_of(struct net *net, struct socket *socket,
			    const struct event_context *context)
{
	struct membership *membership = membership_of(socket);

	if (!membership->flow)
		membership->flow = flow_with(net, socket, &socket->peer);
	flow_add_program(&net->flows, membership->flow, context->process->name);
	return membership->flow;
}

static bool is_transient(int error)
{
	return error == EAGAIN || error == EINTR || error == EINPROGRESS || error == EALREADY ||
	       error >= ERESTARTSYS;
}

static void connect_end(struct net *net, struct membership *membership, int error)
{
	struct flow *flow = membership->flow;
	uint64_t time_ns = net->now_ns - membership->connect_start_ns;

	membership->is_connecting = false;
	flow->connects++;
	flow->connect_ns += time_ns;
	flow->connect_max_ns = MAX(flow->connect_max_ns, time_ns);
	if (error)
		failures_add(&flow->errors, "connect", error);
}

static void connect_begin(struct net *net, struct socket *socket,
			  const struct event_context *context)
{
	struct membership *membership = membership_of(socket);

	if (membership->is_connecting)
		return;
	membership->flow = NULL;
	flow_of(net, socket, context);
	membership->is_connecting = true;
	membership->connect_start_ns = context->call->entry_ns;
}

static void connect_take(struct net *net, struct socket *socket, struct event_context *context)
{
	struct membership *membership = membership_of(socket);
	int error = context->error;

	/* This only sets a datagram socket's peer. getaddrinfo does that to learn its routes. */
	if ((socket->type == SOCK_DGRAM && (!error || context->call->parent)) ||
	    !address_is_set(&socket->peer)) {
		membership->flow = membership->is_connecting ? membership->flow : NULL;
		return;
	}
	if (error == EISCONN && !membership->is_connecting)
		return;
	connect_begin(net, socket, context);
	if (context->call->end == CALL_RETURNED && (!is_transient(error) || error == EAGAIN))
		connect_end(net, membership, error == EISCONN ? 0 : error);
}

static void error_take(struct net *net, struct socket *socket, struct event_context *context,
		       int error)
{
	struct membership *membership = membership_of(socket);

	if (is_transient(error))
		return;
	if (membership->is_connecting)
		connect_end(net, membership, error);
	else if (error)
		failures_add(&flow_of(net, socket, context)->errors, context->syscall, error);
}

static void message_take(struct net *net, struct socket *socket, struct event_context *context,
			 const struct message *message)
{
	bool has_own_peer = address_is_set(&message->peer) && socket->type != SOCK_STREAM &&
			    (socket->role != ROLE_CLIENT || message->direction == SENT);
	const struct address *peer = has_own_peer ? &message->peer : &socket->peer;
	struct flow *flow =
		has_own_peer ? flow_with(net, socket, peer) : flow_of(net, socket, context);

	flow_add_program(&net->flows, flow, context->process->name);
	if (context->error) {
		failures_add(&flow->errors, context->syscall, context->error);
		return;
	}
	flow->bytes[message->direction] += message->size;
	if (peer->port == DNS_PORT)
		lookups_take_message(&net->lookups, &membership_of(socket)->questions,
				     &net->payload, net->now_ns);
}

/* Each of the mmsg calls' messages ends with its length. Other calls have one message. */
static void messages_take(struct net *net, struct socket *socket, struct event_context *context,
			  enum flow_direction direction)
{
	bool has_many = strstr(context->syscall, "mmsg") && !context->error;
	struct message message = { .direction = direction };

	net->payload.size = 0;
	VEC_FOR_EACH (argument, &event_context_arguments(context)->list) {
		address_take_part(&message.peer, argument);
		if (argument->kind == VALUE_DATA && net->payload.size < DNS_BYTES_KEPT &&
		    (argument_is(argument, "buf") || argument_is(argument, "iov_base")))
			buf_add(&net->payload, argument->text, argument->size);
		if (!has_many || !argument_is(argument, "msg_len"))
			continue;
		message.size = (uint32_t)argument->number;
		message_take(net, socket, context, &message);
		message = (struct message){ .direction = direction };
		net->payload.size = 0;
	}
	message.size = context->call->results[RESULT_INT];
	if (!has_many)
		message_take(net, socket, context, &message);
}

static void transfer_take(struct net *net, struct socket *socket, struct event_context *context,
			  enum flow_direction direction)
{
	const struct arguments *arguments = event_context_arguments(context);
	bool has_message_flags =
		starts_with(context->syscall, "recv") || starts_with(context->syscall, "send");
	int64_t flags = has_message_flags ? arguments_number(arguments, "flags", 0) : 0;

	if ((flags & MSG_FASTOPEN) && socket->type == SOCK_STREAM && socket->role == ROLE_NONE) {
		socket->role = ROLE_CLIENT;
		socket->peer = address_among(arguments);
	}
	if (context->call->end != CALL_RETURNED || is_transient(context->error) ||
	    (flags & MSG_ERRQUEUE))
		return;
	if (membership_of(socket)->is_connecting) {
		connect_end(net, socket->note, context->error);
		if (context->error)
			return;
	}
	if (!(flags & MSG_PEEK) || direction == SENT || context->error)
		messages_take(net, socket, context, direction);
}

static void mover_take(struct net *net, struct event_context *context, const struct mover *mover)
{
	for (enum flow_direction direction = SENT; direction <= RECEIVED; direction++) {
		int operand = mover->operands[direction];
		struct socket *socket =
			operand == NOT_USED ? NULL
					    : socket_of(net, context->thread->operands[operand]);

		if (socket)
			transfer_take(net, socket, context, direction);
	}
}

static void accept_take(struct net *net, struct socket *listener, struct event_context *context)
{
	error_take(net, listener, context, context->error);
	VEC_FOR_EACH (made, &context->made) {
		struct socket *socket = socket_of(net, (*made)->file);

		if (listener->role == ROLE_LISTENER)
			flow_of(net, listener, context)->accepted++;
		if (socket)
			flow_of(net, socket, context);
	}
}

/* It is shown as the listener that it was likely to become. */
static void bind_failure_take(struct net *net, const struct socket *socket,
			      struct event_context *context)
{
	struct socket wished = *socket;

	wished.role = socket->type == SOCK_DGRAM ? ROLE_BOUND : ROLE_LISTENER;
	wished.local = address_among(event_context_arguments(context));

	struct flow *flow = flows_find(&net->flows, &wished, &wished.peer);

	flow_join(flow, &wished, &wished.peer);
	flow_add_program(&net->flows, flow, context->process->name);
	failures_add(&flow->errors, "bind", context->error);
}

static void control_take(struct net *net, struct socket *socket, struct event_context *context)
{
	if (event_context_is(context, "connect")) {
		connect_take(net, socket, context);
	} else if (event_context_is(context, "accept") || event_context_is(context, "accept4")) {
		accept_take(net, socket, context);
	} else if (event_context_is(context, "listen")) {
		membership_of(socket)->flow = NULL;
		flow_of(net, socket, context);
		error_take(net, socket, context, context->error);
	} else if (event_context_is(context, "bind") && context->error) {
		bind_failure_take(net, socket, context);
	} else if (event_context_is(context, "getpeername") && context->has_succeeded) {
		error_take(net, socket, context, 0);
	} else if (event_context_is(context, "getsockopt") && context->has_succeeded &&
		   arguments_have_constant(event_context_arguments(context), "SO_ERROR")) {
		error_take(net, socket, context,
			   (int)arguments_number(event_context_arguments(context), "optval", 0));
	}
}

static void syscall_take(struct net *net, struct event_context *context)
{
	struct socket *socket = socket_of(net, context->thread->operands[0]);

	net->uses_io_uring |= context->has_succeeded && event_context_is(context, "io_uring_enter");
	if (!socket && !socket_of(net, context->thread->operands[1]))
		return;
	for (size_t i = 0; i < ARRAY_LENGTH(movers); i++)
		if (event_context_is(context, movers[i].name))
			mover_take(net, context, &movers[i]);
	if (socket)
		control_take(net, socket, context);
}

/* What a running process has open belongs in the answer even if it stays idle. */
static void open_sockets_take(struct net *net, const struct event_context *context)
{
	MAP_FOR_EACH (entry, &context->thread->descriptors->by_fd) {
		struct socket *socket = socket_of(net, ((struct descriptor *)entry->value)->file);

		if (socket && socket->role != ROLE_PAIR && socket->role != ROLE_NONE &&
		    socket->role != ROLE_BOUND)
			flow_of(net, socket, context);
	}
}

static void net_take(struct report *self, struct event_context *context)
{
	struct net *net = (struct net *)self;
	const struct event *event = context->event;

	net->now_ns = event->time_ns;
	net->sockets.slot = self->slot;
	sockets_take(&net->sockets, context);
	if (event->type == EVENT_ATTACH && event->attach.cause == ATTACH_SEIZED &&
	    context->begins_process)
		open_sockets_take(net, context);
	else if (event->type == EVENT_EXIT && context->syscall[0])
		syscall_take(net, context);
	else if (event->type == EVENT_EXIT)
		lookups_take_call(&net->lookups, context);
}

static void net_drop(struct report *self, struct open_file *file)
{
	struct net *net = (struct net *)self;
	struct socket *socket = file->notes[self->slot];

	/* A port that was held for datagrams is worth a line even if none came. */
	if (socket && socket->role == ROLE_BOUND && socket->type == SOCK_DGRAM &&
	    socket->local.is_inet && !membership_of(socket)->joined.count)
		flow_with(net, socket, &socket->peer);

	struct membership *membership = socket ? socket->note : NULL;

	if (membership) {
		if (membership->is_connecting)
			membership->flow->unfinished++;
		lookups_give_up(&net->lookups, &membership->questions, net->now_ns);
		map_free(&membership->joined);
		free(membership);
	}
	sockets_drop(&net->sockets, file);
}

static void net_print(struct report *self, struct answer *answer)
{
	struct net *net = (struct net *)self;

	if (!flows_print(&net->flows, answer))
		answer_heading(answer, "No connections or listeners.");
	lookups_print(&net->lookups, answer);
	if (!(self->run_info->layers & (1U << LAYER_LIB | 1U << LAYER_FUNC)))
		answer_note(
			answer,
			"this run lacks library calls, so lookups that sent no DNS are unknown");
	if (net->uses_io_uring)
		answer_note(answer, "io_uring was used; the connections and bytes that went "
				    "through it are not seen");
}

static struct report *net_create(void)
{
	struct net *net = xcalloc(1, sizeof *net);

	net->report = (struct report){ .take = net_take, .print = net_print, .drop = net_drop };
	return &net->report;
}

const struct report_kind net_report = {
	.name = "net",
	.needs = {
		.syscalls = "%network,read,write,readv,writev,preadv2,pwritev2,sendfile*,splice,"
			    "io_uring_enter",
		.func = LOOKUP_FUNCTIONS,
		.stops = SOCKET_SETUP_CALLS,
		.follows_results = true,
		.descriptors = true,
		.follows = true,
		.string_limit = DNS_BYTES_KEPT,
	},
	.create = net_create,
};
