/* The names that were looked up, by the C library's functions or in DNS messages. */
#ifndef STRATA_REPORT_NET_LOOKUPS_H
#define STRATA_REPORT_NET_LOOKUPS_H

#include "show/report/answer.h"
#include "show/report/ledger.h"
#include "show/report/model/processes.h"

#define LOOKUP_FUNCTIONS                                                                           \
	"getaddrinfo@*,getnameinfo@*,gethostbyname@*,gethostbyname2@*,gethostbyname_r@*,"          \
	"gethostbyname2_r@*,gethostbyaddr@*,gethostbyaddr_r@*"

/* All zero is empty. */
struct lookups {
	struct ledger by_name; /* Of struct lookup. */
	struct ledger by_host; /* Of the name that last gave an address. */
	struct intern texts;
};

/* The DNS questions of one socket that await their answers. All zero is none. */
struct questions {
	VEC(struct question) open;
};

/* At the exit of a library call. */
void lookups_take_call(struct lookups *lookups, struct event_context *context);

/* Bytes that went to a DNS server, or came from one. */
void lookups_take_message(struct lookups *lookups, struct questions *questions,
			  const struct buf *message, uint64_t time_ns);

/* Their socket is gone. */
void lookups_give_up(struct lookups *lookups, struct questions *questions, uint64_t time_ns);

/* The name that last gave `host`, or NULL. */
const char *lookups_name_of(struct lookups *lookups, const char *host);

void lookups_print(struct lookups *lookups, struct answer *answer);

#endif
