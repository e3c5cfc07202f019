/* How often each call failed with each error. */
#ifndef STRATA_REPORT_FAILURES_H
#define STRATA_REPORT_FAILURES_H

#include "core/base/alloc.h"
#include "show/report/answer.h"

struct failure {
	const char *call;
	int error;
	uint64_t count;
};

typedef VEC(struct failure) failure_list;

/* `call` must last as long as the list. */
void failures_add(failure_list *failures, const char *call, int error);

/* The member "errors". */
void failures_print_json(const failure_list *failures, struct answer *answer);

#endif
