/* What a thread that is in a system call is waiting for. */
#ifndef STRATA_REPORT_TIME_CAUSES_H
#define STRATA_REPORT_TIME_CAUSES_H

#include "show/report/ledger.h"
#include "show/report/model/sockets.h"

enum cause_kind {
	CAUSE_RUNNING, /* In its own code, or in a call that does not wait. */
	CAUSE_STARTING,
	CAUSE_FILE,
	CAUSE_PEER,
	CAUSE_PIPE,
	CAUSE_LOCK,
	CAUSE_THREAD,
	CAUSE_CHILD,
	CAUSE_SLEEP,
	CAUSE_SIGNAL,
	CAUSE_STOPPED,
	CAUSE_OTHER,
	CAUSE_TRACING, /* Held at a stop. */
	CAUSE_UNKNOWN, /* Running, or in a call that the run lacks. */
};

/* How near a thread is to where the time really goes. Each rank waits on those before it. */
enum rank {
	RANK_BUSY,    /* Running, or at a file. */
	RANK_OUTSIDE, /* Asleep, or waiting for what is not traced. */
	RANK_IDLE,    /* Ready for work that may never come. */
	RANK_INSIDE,  /* Waiting for a traced thread to write, read or unlock. */
	RANK_PARENT,  /* Waiting for one to end. */
	RANK_COUNT
};

struct cause {
	enum cause_kind kind;
	enum rank rank;
	const char *what; /* "" if the kind says all. Untrusted, and good until the next event. */
};

struct causes {
	struct sockets sockets; /* Its slot serves for the notes on all files. */
	struct intern names;    /* Of programs. */
	struct ledger locks;    /* The name of each, by program and address. */
	struct ended_child {
		int32_t pid;
		const char *name;
	} ended[256]; /* The latest, by the low bits of their ids. */
	struct buf text;
};

/* Call this first for each event. */
void causes_take(struct causes *causes, struct event_context *context);
void causes_drop(struct causes *causes, struct open_file *file);

/* At a system call's entry the rank counts; the rest is better known at its exit. */
struct cause causes_of_call(struct causes *causes, struct event_context *context);

/* channels.c: waits on descriptors. */
struct cause cause_of_file(struct causes *causes, struct open_file *file);
struct cause cause_of_poll(struct causes *causes, struct event_context *context);
struct cause cause_of_epoll(struct causes *causes, struct event_context *context);

/* Its `what` is formatted into the causes' own text. */
__attribute__((format(printf, 4, 5))) struct cause
cause_make(struct causes *causes, enum cause_kind kind, enum rank rank, const char *format, ...);

#endif
