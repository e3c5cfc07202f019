#include "report/model/sockets.h"

#include <netinet/in.h>
#include <stdlib.h>

#include "base/cursor.h"
#include "event/facts.h"
#include "report/model/socket_detail.h"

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

/* Reads one record of FACT_SOCKETS. */
static bool fact_next(struct cursor *in, struct socket_fact *fact, struct socket *told)
{
	const uint8_t *own, *peer;

	if (!cursor_copy(in, fact, sizeof *fact) || !cursor_take(in, fact->own_size, &own) ||
	    !cursor_take(in, fact->peer_size, &peer))
		return false;
	*told = (struct socket){
		.family = fact->family,
		.type = fact->type,
		.protocol = fact->protocol,
		.local = address_of_sockaddr(own, fact->own_size),
		.peer = address_of_sockaddr(peer, fact->peer_size),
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
		       const struct socket_fact *fact)
{
	const struct socket *listener = sockets_listener_at(sockets, &socket->local);
	bool is_named = address_is_set(&socket->local);

	if (fact->is_listening) {
		listener_add(sockets, socket);
	} else if (!fact->peer_size) {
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
static bool detail_ask(const struct event *event, int64_t fd, struct socket_fact *fact,
		       struct socket *told)
{
	struct view detail = evidence_fact(event->evidence, event_phase(event), FACT_FD_DETAIL, fd);
	bool has_peer;

	/* An argument has its detail from the call's entry, and a result from its exit. */
	if (detail.error == NOT_CAPTURED)
		detail = evidence_fact(event->evidence, AT_ENTRY, FACT_FD_DETAIL, fd);
	if (!socket_of_detail(detail, told, &has_peer))
		return false;
	*fact = (struct socket_fact){
		.is_listening =
			told->type == SOCK_STREAM && !has_peer && address_is_set(&told->local),
		.peer_size = has_peer,
	};
	return true;
}

static void socket_ask(struct sockets *sockets, struct sighting *sighting, struct socket *socket,
		       int64_t fd)
{
	const struct event *event = sighting->event;
	struct view view = evidence_fact(event->evidence, event_phase(event), FACT_SOCKETS, fd);
	bool is_stranger = socket->was_open && socket->family == AF_UNSPEC;
	struct socket_fact fact;
	struct socket told;

	if (!fact_next(&(struct cursor){ view.bytes, view.size }, &fact, &told) &&
	    !detail_ask(event, fd, &fact, &told))
		return;
	socket_fill(socket, &told);
	if (is_stranger && socket->role == ROLE_NONE)
		role_guess(sockets, socket, &fact);
}

/* Listeners are taken first, since they tell which of the others were accepted. */
static void sockets_survey(struct sockets *sockets, struct sighting *sighting, bool listeners)
{
	struct view view =
		evidence_fact(sighting->event->evidence, AT_ENTRY, FACT_SOCKETS, ALL_SOCKETS);
	struct socket_fact fact;
	struct socket told;

	for (struct cursor in = { view.bytes, view.size }; fact_next(&in, &fact, &told);) {
		if (!fact.is_listening == listeners)
			continue;

		char *link = xasprintf("socket:[%u]", fact.inode);
		struct socket *socket = sockets_find(
			sockets,
			descriptors_learn(sighting->thread->descriptors, fact.fd, link)->file);

		free(link);
		socket_fill(socket, &told);
		role_guess(sockets, socket, &fact);
	}
}

static void sockets_make(struct sockets *sockets, struct sighting *sighting)
{
	const struct arguments *arguments = sighting_arguments(sighting);

	VEC_FOR_EACH (made, &sighting->made) {
		struct socket *socket = sockets_find(sockets, (*made)->file);

		if (!socket)
			continue;
		socket->family = (int)arguments_number(arguments, "domain", AF_UNSPEC);
		socket->type = (int)arguments_number(arguments, "type", 0) & SOCKET_TYPE_MASK;
		socket->protocol = (int)arguments_number(arguments, "protocol", 0);
		socket->role = sighting_is(sighting, "socketpair") ? ROLE_PAIR : ROLE_NONE;
	}
}

static void socket_accept(struct sockets *sockets, struct sighting *sighting,
			  const struct socket *listener)
{
	const struct descriptor *made = sighting->made.count ? sighting->made.items[0] : NULL;
	struct socket *socket = made ? sockets_find(sockets, made->file) : NULL;

	if (!socket)
		return;
	socket_fill(socket, listener);
	socket->role = ROLE_ACCEPTED;
	socket->peer = address_among(sighting_arguments(sighting));
	if (!address_is_set(&socket->peer) && socket->family != AF_UNIX)
		socket_ask(sockets, sighting, socket, made->fd);
	socket->local = listener->local;
}

static void socket_entered(struct sockets *sockets, struct sighting *sighting)
{
	struct socket *socket = sockets_find(sockets, sighting->thread->operands[0]);

	if (socket && sighting_is(sighting, "connect")) {
		socket->peer = address_among(sighting_arguments(sighting));
		if (socket->role != ROLE_LISTENER)
			socket->role = address_is_set(&socket->peer) ? ROLE_CLIENT : ROLE_NONE;
	}
	VEC_FOR_EACH (argument, &sighting_arguments(sighting)->list) {
		struct descriptor *used = argument_is_descriptor(argument)
						  ? descriptors_get(sighting->thread->descriptors,
								    (int)argument->number)
						  : NULL;

		socket = used ? sockets_find(sockets, used->file) : NULL;
		if (socket && socket->family == AF_UNSPEC)
			socket_ask(sockets, sighting, socket, used->fd);
	}
}

static void socket_exited(struct sockets *sockets, struct sighting *sighting, struct socket *socket)
{
	bool binds = sighting->has_succeeded && sighting_is(sighting, "bind");
	bool listens = sighting->has_succeeded && sighting_is(sighting, "listen");
	bool lacks_name =
		socket->local.is_inet ? !socket->local.port : !address_is_set(&socket->local);

	if (binds ||
	    (lacks_name && sighting->has_succeeded && sighting_is(sighting, "getsockname")))
		socket->local = address_among(sighting_arguments(sighting));
	if (binds && socket->role == ROLE_NONE && (socket->local.port || !socket->local.is_inet))
		socket->role = ROLE_BOUND;
	if (listens)
		listener_add(sockets, socket);
	if (binds || listens || sighting_is(sighting, "connect"))
		socket_ask(sockets, sighting, socket,
			   arguments_number(sighting_arguments(sighting), "sockfd", -1));
	else if (sighting_is(sighting, "accept") || sighting_is(sighting, "accept4"))
		socket_accept(sockets, sighting, socket);
}

void sockets_take(struct sockets *sockets, struct sighting *sighting)
{
	if (sighting->begins_process && !sighting->parent) {
		sockets_survey(sockets, sighting, true);
		sockets_survey(sockets, sighting, false);
	}
	if (!sighting->syscall[0])
		return;

	struct socket *socket = sockets_find(sockets, sighting->thread->operands[0]);

	if (sighting->event->type == EVENT_ENTER)
		socket_entered(sockets, sighting);
	else if (sighting_is(sighting, "socket") || sighting_is(sighting, "socketpair"))
		sockets_make(sockets, sighting);
	else if (socket)
		socket_exited(sockets, sighting, socket);
}
