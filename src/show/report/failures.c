#include "show/report/failures.h"

void failures_add(failure_list *failures, const char *call, int error)
{
	VEC_FOR_EACH (known, failures) {
		if (known->error == error && strcmp(known->call, call) == 0) {
			known->count++;
			return;
		}
	}
	VEC_PUSH(failures, (struct failure){ call, error, 1 });
}

void failures_print_json(const failure_list *failures, struct answer *answer)
{
	answer_nest(answer, "errors", '[');
	VEC_FOR_EACH (failure, failures) {
		answer_nest(answer, NULL, '{');
		answer_string(answer, "call", failure->call);
		answer_string(answer, "errno", error_text(failure->error).text);
		answer_number(answer, "count", (int64_t)failure->count);
		answer_unnest(answer, '}');
	}
	answer_unnest(answer, ']');
}
