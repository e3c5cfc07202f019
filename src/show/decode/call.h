/* Sends the parts of a call to a sink. */
#ifndef STRATA_DECODE_CALL_H
#define STRATA_DECODE_CALL_H

#include "show/decode/walk.h"

/* A call with its description. It points into itself, and is good until a description is loaded. */
struct decoding {
	struct walk walk; /* Its signature is NULL if there is no description. */
	struct scope scope;
	uint32_t words[6];  /* The arguments of an i386 system call. */
	uint32_t raw_count; /* How many arguments a system call with no description has. */
	int error;          /* The errno, if the call failed and it is known. */
	bool names_arguments;
	bool is_raw;            /* By -e raw: it is shown as if it had no description. */
	struct style own_style; /* If the style depends on the call. */
};

/* Ignores all. A walk still captures the data that it reads. */
extern struct sink no_sink;

enum argument_part {
	ARGUMENTS_AT_ENTRY, /* Those before the first output. */
	ARGUMENTS_AT_EXIT,  /* The others. */
	ARGUMENTS_ALL,
	ARGUMENTS_FILLED, /* The outputs that were written. */
};

/* `phase` is how far the call is taken to have come; if it never returned, that is its entry. */
void decoding_start(struct decoding *decoding, const struct style *style, struct call *call,
		    enum phase phase, struct sink *sink);

/* False for a function that has no description. */
static inline bool decoding_knows_arguments(const struct decoding *decoding)
{
	return decoding->walk.signature || !decoding->walk.call->symbol;
}

void decoding_send_arguments(struct decoding *decoding, enum argument_part which);

static inline bool decoding_has_result(const struct decoding *decoding)
{
	const struct type *signature = decoding->walk.signature;

	return !signature || decoding->scope.fields[signature->count].type != 0;
}

/* Whether the result is only what a register held, since the function's type is not known. */
static inline bool decoding_result_is_raw(const struct decoding *decoding)
{
	return !decoding_knows_arguments(decoding);
}

/* These are for a call that returned. A failed system call has no result to send. */
void decoding_send_result(struct decoding *decoding);
void decoding_send_notes(struct decoding *decoding);

/* At entry, asks for the captured data of the arguments that will be shown only at exit. */
void decoding_gather_rest(struct decoding *decoding);

/* Sends the siginfo of an EVENT_SIGNAL. */
void decode_siginfo(const struct style *style, const struct event *event, struct sink *sink);

#endif
