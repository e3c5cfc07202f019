#include "show/report/model/socket_detail.h"

#include <arpa/inet.h>
#include <stdlib.h>

#include "core/base/text.h"

static const struct protocol {
	const char *start;
	int family, type;
} protocols[] = {
	{ "TCP:[", AF_INET, SOCK_STREAM },         { "TCPv6:[", AF_INET6, SOCK_STREAM },
	{ "UDP:[", AF_INET, SOCK_DGRAM },          { "UDPv6:[", AF_INET6, SOCK_DGRAM },
	{ "UNIX-STREAM:[", AF_UNIX, SOCK_STREAM }, { "UNIX:[", AF_UNIX, SOCK_DGRAM },
	{ "NETLINK:[", AF_NETLINK, SOCK_RAW },
};

/* From 127.0.0.1:80 or [::1]:80, which it cuts apart. Anything else is no address. */
static struct address inet_address_of(char *text, int family)
{
	char *port = strrchr(text, ':');
	struct in6_addr ip;

	if (!port)
		return (struct address){ 0 };
	*port++ = '\0';
	text[strcspn(text, "]")] = '\0';
	if (inet_pton(family, text + (*text == '['), &ip) != 1)
		return (struct address){ 0 };

	struct address address =
		address_of_ip(&ip, family == AF_INET ? sizeof(struct in_addr) : sizeof ip);

	address.port = strtoul(port, NULL, 10);
	return address;
}

/* From ,"/run/x.sock" or ,@"abstract", with a backslash before a quote or a backslash. */
static struct address unix_address_of(const char *text)
{
	struct address address = { 0 };
	const char *next = strchr(text, '"');
	size_t length = 0;

	if (next && next > text && next[-1] == '@')
		address.host[length++] = '@';
	while (next && *++next && *next != '"' && length < HOST_SIZE - 1) {
		next += next[0] == '\\' && next[1];
		address.host[length++] = *next;
	}
	return address;
}

/* `ends` is what stands after the opening bracket. */
static bool ends_read(char *ends, struct socket *socket)
{
	char *arrow = strstr(ends, "->");

	if (socket->family == AF_UNIX) {
		socket->local = unix_address_of(ends);
		return arrow && arrow < strchrnul(ends, ',');
	}
	if (socket->family == AF_NETLINK)
		return false;
	if (arrow) {
		*arrow = '\0';
		socket->peer = inet_address_of(arrow + 2, socket->family);
	}
	socket->local = inet_address_of(ends, socket->family);
	return arrow;
}

bool socket_of_detail(struct view detail, struct socket *socket, bool *has_peer)
{
	if (!detail.size || detail.bytes[0] != DETAIL_SOCKET)
		return false;

	char *text = xstrndup((const char *)detail.bytes + 1, detail.size - 1);

	*socket = (struct socket){ 0 };
	for (const struct protocol *each = protocols; each < protocols + ARRAY_LENGTH(protocols);
	     each++) {
		if (!starts_with(text, each->start))
			continue;
		socket->family = each->family;
		socket->type = each->type;
		*has_peer = ends_read(text + strlen(each->start), socket);
	}
	free(text);
	return socket->family != AF_UNSPEC;
}
