/* DNS messages (RFC 1035), as far as they tell which name led to which addresses. */
#ifndef STRATA_REPORT_NET_DNS_H
#define STRATA_REPORT_NET_DNS_H

#include "core/base/cursor.h"
#include "show/report/model/address.h"

enum { DNS_PORT = 53, DNS_NAME_SIZE = 256 };

struct dns_message {
	uint16_t id;
	bool is_answer;
	const char *failure;      /* "NXDOMAIN" and the like, or NULL. */
	char name[DNS_NAME_SIZE]; /* Of its question. Untrusted. */
	unsigned records_left;
	struct cursor records;
};

/* False unless the bytes start with a whole header and one whole question. */
bool dns_parse(struct dns_message *message, const void *bytes, size_t size);

/* The next A or AAAA record of an answer. False after the last, or where the bytes end. */
bool dns_next_address(struct dns_message *message, struct address *address);

#endif
