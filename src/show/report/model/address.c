#include "show/report/model/address.h"

#include "core/base/text.h"
#include <arpa/inet.h>
#include <stdio.h>
#include <sys/un.h>

struct address address_of_ip(const void *bytes, size_t size)
{
	struct address address = { .is_inet = true };
	struct in6_addr ip = { 0 };

	memcpy(&ip, bytes, MIN(size, sizeof ip));
	if (size == sizeof ip && IN6_IS_ADDR_V4MAPPED(&ip))
		inet_ntop(AF_INET, &ip.s6_addr32[3], address.host, sizeof address.host);
	else
		inet_ntop(size == sizeof ip ? AF_INET6 : AF_INET, &ip, address.host,
			  sizeof address.host);
	return address;
}

/* An abstract name may hold NULs, which are shown as @, as ss does. */
static void name_abstract(struct address *address, const char *name, size_t size)
{
	size = MIN(size, sizeof address->host - sizeof "@");
	while (size && !name[size - 1])
		size--;
	memset(address->host, '@', size + 1);
	address->host[size + 1] = '\0';
	for (size_t i = 0; i < size; i++)
		if (name[i])
			address->host[i + 1] = name[i];
}

struct address address_of_sockaddr(const void *bytes, size_t size)
{
	const size_t path_start = offsetof(struct sockaddr_un, sun_path);
	struct address address = { 0 };
	union {
		struct sockaddr_un local;
		struct sockaddr_in inet;
		struct sockaddr_in6 inet6;
	} raw;

	if (size <= path_start)
		return address;
	size = MIN(size, sizeof raw.local);
	memset(&raw, 0, sizeof raw);
	memcpy(&raw, bytes, size);
	if (raw.inet.sin_family == AF_INET)
		address = address_of_ip(&raw.inet.sin_addr, sizeof raw.inet.sin_addr);
	else if (raw.inet.sin_family == AF_INET6)
		address = address_of_ip(&raw.inet6.sin6_addr, sizeof raw.inet6.sin6_addr);
	else if (raw.local.sun_family == AF_UNIX && raw.local.sun_path[0])
		memcpy(address.host, raw.local.sun_path, size - path_start);
	else if (raw.local.sun_family == AF_UNIX)
		name_abstract(&address, raw.local.sun_path + 1, size - path_start - 1);
	if (address.is_inet)
		address.port = ntohs(raw.inet.sin_port);
	return address;
}

static void host_take(struct address *address, const char *text, bool is_inet)
{
	static const char mapped[] = "::ffff:";

	if (is_inet && starts_with(text, mapped) && strchr(text, '.'))
		text += strlen(mapped);
	snprintf(address->host, sizeof address->host, "%s", text);
	address->is_inet = is_inet;
}

void address_take_part(struct address *address, const struct argument *argument)
{
	if (argument_is(argument, "sin_port") || argument_is(argument, "sin6_port"))
		address->port = argument->number;
	else if (argument->kind != VALUE_DATA)
		return;
	else if (argument_is(argument, "sin_addr") || argument_is(argument, "sin6_addr"))
		host_take(address, argument->text, true);
	else if (argument_is(argument, "sun_path"))
		host_take(address, argument->text, false);
	else if (argument_is(argument, "abstract"))
		name_abstract(address, argument->text, argument->size);
}

struct address address_among(const struct arguments *arguments)
{
	struct address address = { 0 };

	VEC_FOR_EACH (argument, &arguments->list)
		address_take_part(&address, argument);
	return address;
}

struct address_text address_text(const struct address *address)
{
	struct address_text text;
	const char *host = address->host;

	if (!address->is_inet || !address->port)
		snprintf(text.text, sizeof text.text, "%s", host);
	else if (strchr(host, ':'))
		snprintf(text.text, sizeof text.text, "[%s]:%u", host, address->port);
	else
		snprintf(text.text, sizeof text.text, "%s:%u", host, address->port);
	return text;
}

bool address_is_wildcard(const struct address *address)
{
	return address->is_inet &&
	       (strcmp(address->host, "0.0.0.0") == 0 || strcmp(address->host, "::") == 0);
}

bool address_is_numeric(const char *text)
{
	struct in6_addr ip;

	return inet_pton(AF_INET, text, &ip) == 1 || inet_pton(AF_INET6, text, &ip) == 1;
}
