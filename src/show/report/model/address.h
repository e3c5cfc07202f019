/* Socket addresses as people write them: 127.0.0.1:80, [::1]:53, /run/x.sock, @abstract. */
#ifndef STRATA_REPORT_MODEL_ADDRESS_H
#define STRATA_REPORT_MODEL_ADDRESS_H

#include "show/report/model/arguments.h"

enum { HOST_SIZE = 112 };

/* All zero is no address. An IPv4 address that is mapped into IPv6 is held as IPv4. */
struct address {
	char host[HOST_SIZE]; /* Untrusted. */
	uint16_t port;        /* 0 for none, or for many. */
	bool is_inet;
};

struct address_text {
	char text[HOST_SIZE + sizeof "[]:65535"];
};

/* From the 4 or 16 bytes of an IP address. */
struct address address_of_ip(const void *bytes, size_t size);
struct address address_of_sockaddr(const void *bytes, size_t size);

/* Takes `argument` into the address if it is a part of one. */
void address_take_part(struct address *address, const struct argument *argument);

/* The address among a call's arguments. */
struct address address_among(const struct arguments *arguments);

struct address_text address_text(const struct address *address);

static inline bool address_is_set(const struct address *address)
{
	return address->host[0];
}

/* 0.0.0.0 or :: */
bool address_is_wildcard(const struct address *address);

/* Whether `text` is an IP address, and so needs no lookup. */
bool address_is_numeric(const char *text);

#endif
