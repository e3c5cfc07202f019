#include "show/report/model/sockets.h"

#include <netinet/in.h>
#include <stdlib.h>

#include "core/base/cursor.h"
#include "core/event/attributes.h"
#include "show/report/model/socket_detail.h"

enum { SOCKET_TYPE_MASK = 0xf };

struct socket *sockets_find(const struct sockets *sockets, struct open_file *file)
{
	if (!file || file->kind != FILE_SOCKET)
		return NULL;
	if (!file->notes[sockets->slot])
		file->notes[sockets->slot] =
			xmemdup(&(struct socket){ .was_open = file->origin != ORIGIN_MADE },
				sizeof(struct socket));
	return file->notes[sockets->slot];
}

void sockets_drop(struct sockets *sockets, struct open_file *file)
{
	struct socket *socket = file->kind == FILE_SOCKET ? file->notes[sockets->slot] : NULL;

	VEC_FOR_EACH (listener, &sockets->listeners)
		if (*listener == socket)
			*listener = sockets->listeners.items[--sockets->listeners.count];
	free(socket);
}

const struct socket *sockets_listener_at(const struct sockets *sockets,
					 const struct address *address)
{
	VEC_FOR_EACH (listener, &sockets->listeners) {
		const struct address *local = &(*listener)->local;

		if (address_is_set(local) && local->port == address->port &&
		    (address_is_wildcard(local) || strcmp(local->host, address->host) == 0))
			return *listener;
	}
	return NULL;
}

const char *socket_protocol(const struct socket *socket)
{
	bool is_usual = socket->protocol == IPPROTO_IP;

	if (socket->family == AF_UNIX)
		return "unix";
	if (socket->family == AF_NETLINK)
		return "netlink";
	if (socket->family == AF_PACKET)
		return "packet";
	if (socket->family != AF_INET && socket->family != AF_INET6)
		return "socket";
	if (socket->protocol == IPPROTO_ICMP || socket->protocol == IPPROTO_ICMPV6)
		return "icmp";
	if (socket->protocol == IPPROTO_SCTP)
		return "sctp";
	if (socket->type == SOCK_STREAM)
		return "tcp";
	return socket->type == SOCK_DGRAM && (is_usual || socket->protocol == IPPROTO_UDP) ? "udp"
											   : "ip";
}

static void listener_add(struct sockets *sockets, struct socket *socket)
{
	if (socket->role != ROLE_LISTENER)
		VEC_PUSH(&sockets->listeners, socket);
	socket->role = ROLE_LISTENER;
}

/* Reads one record of ATTRIBUTE_SOCKETS. */
static bool attribute_next(struct cursor *in, struct socket_attribute *attribute,
			   struct socket *told)
{
	const uint8_t *own, *peer;

	if (!cursor_copy(in, attribute, sizeof *attribute) ||
	    !cursor_take(in, attribute->own_size, &own) ||
	    !cursor_take(in, attribute->peer_size, &peer))
		return false;
	*told = (struct socket){
		.family = attribute->family,
		.type = attribute->type,
		.protocol = attribute->protocol,
		.local = address_of_sockaddr(own, attribute->own_size),
		.peer = address_of_sockaddr(peer, attribute->peer_size),
	};
	if (told->local.is_inet && !told->local.port)
		told->local = (struct address){ 0 };
	return true;
}

static void socket_fill(struct socket *socket, const struct socket *told)
{
	socket->family = told->family;
	socket->type = told->type;
	socket->protocol = told->protocol;
	if (address_is_set(&told->local))
		socket->local = told->local;
	if (!address_is_set(&socket->peer))
		socket->peer = told->peer;
}

/* For a socket that was set up unseen. */
static void role_guess(struct sockets *sockets, struct socket *socket,
		       const struct socket_attribute *attribute)
{
	const struct socket *listener = sockets_listener_at(sockets, &socket->local);
	bool is_named = address_is_set(&socket->local);

	if (attribute->is_listening) {
		listener_add(sockets, socket);
	} else if (!attribute->peer_size) {
		socket->role = is_named ? ROLE_BOUND : ROLE_NONE;
	} else if (listener && listener->type == socket->type) {
		socket->role = ROLE_ACCEPTED;
		socket->local = listener->local;
	} else if (socket->family != AF_UNIX) {
		socket->role = ROLE_FOUND;
	} else {
		socket->role = address_is_set(&socket->peer) ? ROLE_CLIENT
			       : is_named                    ? ROLE_ACCEPTED
							     : ROLE_PAIR;
	}
}

/* What -yy shows. It does not say who listens, so a stream with a name and no peer is taken to. */
static bool detail_ask(const struct event *event, int64_t fd, struct socket_attribute *attribute,
		       struct socket *told)
{
	struct view detail =
		captured_attribute(event->captured, event_phase(event), ATTRIBUTE_FD_DETAIL, fd);
	bool has_peer = false;

	/* An argument has its detail from the call's entry, and a result from its exit. */
	if (detail.error == NOT_CAPTURED)
		detail = captured_attribute(event->captured, AT_ENTRY, ATTRIBUTE_FD_DETAIL, fd);
	if (!socket_of_detail(detail, told, &has_peer))
		return false;
	*attribute = (struct socket_attribute){
		.is_listening =
			told->type == SOCK_STREAM && !has_peer && address_is_set(&told->local),
		.peer_size = has_peer,
	};
	return true;
}

static void socket_ask(struct sockets *sockets, struct event_context *context,
		       struct socket *socket, int64_t fd)
{
	const struct event *event = context->event;
	struct view view =
		captured_attribute(event->captured, event_phase(event), ATTRIBUTE_SOCKETS, fd);
	bool is_unknown = socket->was_open && socket->family == AF_UNSPEC;
	struct socket_attribute attribute;
	struct socket told;

	if (!attribute_next(&(struct cursor){ view.bytes, view.size }, &attribute, &told) &&
	    !detail_ask(event, fd, &attribute, &told))
		return;
	socket_fill(socket, &told);
	if (is_unknown && socket->role == ROLE_NONE)
		role_guess(sockets, socket, &attribute);
}

/* Listeners are taken first, since they tell which of the others were accepted. */
static void sockets_survey(struct sockets *sockets, struct event_context *context, bool listeners)
{
	struct view view = captured_attribute(context->event->captured, AT_ENTRY, ATTRIBUTE_SOCKETS,
					      ALL_SOCKETS);
	struct socket_attribute attribute;
	struct socket told;

	for (struct cursor in = { view.bytes, view.size };
	     attribute_next(&in, &attribute, &told);) {
		if (!attribute.is_listening == listeners)
			continue;

		char *link = xasprintf("socket:[%u]", attribute.inode);
		struct socket *socket = sockets_find(
			sockets,
			descriptors_learn(context->thread->descriptors, attribute.fd, link)->file);

		free(link);
		socket_fill(socket, &told);
		role_guess(sockets, socket, &attribute);
	}
}

static void sockets_make(struct sockets *sockets, struct event_context *context)
{
	const struct arguments *arguments = event_context_arguments(context);

	VEC_FOR_EACH (made, &context->made) {
		struct socket *socket = sockets_find(sockets, (*made)->file);

		if (!socket)
			continue;
		socket->family = (int)arguments_number(arguments, "domain", AF_UNSPEC);
		socket->type = (int)arguments_number(arguments, "type", 0) & SOCKET_TYPE_MASK;
		socket->protocol = (int)arguments_number(arguments, "protocol", 0);
		socket->role = event_context_is(context, "socketpair") ? ROLE_PAIR : ROLE_NONE;
	}
}

static void socket_accept(struct sockets *sockets, struct event_context *context,
			  const struct socket *listener)
{
	const struct descriptor *made = context->made.count ? context->made.items[0] : NULL;
	struct socket *socket = made ? sockets_find(sockets, made->file) : NULL;

	if (!socket)
		return;
	socket_fill(socket, listener);
	socket->role = ROLE_ACCEPTED;
	socket->peer = address_among(event_context_arguments(context));
	if (!address_is_set(&socket->peer) && socket->family != AF_UNIX)
		socket_ask(sockets, context, socket, made->fd);
	socket->local = listener->local;
}

static void socket_entered(struct sockets *sockets, struct event_context *context)
{
	struct socket *socket = sockets_find(sockets, context->thread->operands[0]);

	if (socket && event_context_is(context, "connect")) {
		socket->peer = address_among(event_context_arguments(context));
		if (socket->role != ROLE_LISTENER)
			socket->role = address_is_set(&socket->peer) ? ROLE_CLIENT : ROLE_NONE;
	}
	VEC_FOR_EACH (argument, &event_context_arguments(context)->list) {
		struct descriptor *used = argument_is_descriptor(argument)
						  ? descriptors_get(context->thread->descriptors,
								    (int)argument->number)
						  : NULL;

		socket = used ? sockets_find(sockets, used->file) : NULL;
		if (socket && socket->family == AF_UNSPEC)
			socket_ask(sockets, context, socket, used->fd);
	}
}

static void socket_exited(struct sockets *sockets, struct event_context *context,
			  struct socket *socket)
{
	bool binds = context->has_succeeded && event_context_is(context, "bind");
	bool listens = context->has_succeeded && event_context_is(context, "listen");
	bool lacks_name =
		socket->local.is_inet ? !socket->local.port : !address_is_set(&socket->local);

	if (binds ||
	    (lacks_name && context->has_succeeded && event_context_is(context, "getsockname")))
		socket->local = address_among(event_context_arguments(context));
	if (binds && socket->role == ROLE_NONE && (socket->local.port || !socket->local.is_inet))
		socket->role = ROLE_BOUND;
	if (listens)
		listener_add(sockets, socket);
	if (binds || listens || event_context_is(context, "connect"))
		socket_ask(sockets, context, socket,
			   arguments_number(event_context_arguments(context), "sockfd", -1));
	else if (event_context_is(context, "accept") || event_context_is(context, "accept4"))
		socket_accept(sockets, context, socket);
}

void sockets_take(struct sockets *sockets, struct event_context *context)
{
	if (context->begins_process && !context->parent) {
		sockets_survey(sockets, context, true);
		sockets_survey(sockets, context, false);
	}
	if (!context->syscall[0])
		return;

	struct socket *socket = sockets_find(sockets, context->thread->operands[0]);

	if (context->event->type == EVENT_ENTER)
		socket_entered(sockets, context);
	else if (event_context_is(context, "socket") || event_context_is(context, "socketpair"))
		sockets_make(sockets, context);
	else if (socket)
		socket_exited(sockets, context, socket);
}
