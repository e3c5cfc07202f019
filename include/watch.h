/*
 * The words in which a system call's policy is stated, for the tracer and the agent alike. The
 * table is in capture/ptrace/policy.c.
 */
#ifndef STRATA_WATCH_H
#define STRATA_WATCH_H

/*
 * Which uses of a call concern the tracer. "The argument" is the one that the call's row names.
 * The seccomp filter sees only the arguments, so it stops every use that may be one of these. The
 * agent knows more, and does some of the tracer's work itself.
 */
enum watch {
	WATCH_ALL, /* It is zero, so that a call stops while the agent has no rule for it. */
	WATCH_NONE,
	WATCH_FLAG,        /* The argument has the row's flag. The agent makes no such call. */
	WATCH_TRAP_SIGNAL, /* The argument is a signal that a trap of ours can raise. */
	WATCH_USER,  /* setresuid. The agent makes it if it changes nothing, as in posix_spawn. */
	WATCH_GROUP, /* setresgid, likewise. */
	WATCH_EXEC,  /* The ring goes with the old image, unless that is a vfork parent's. */
	WATCH_MASK,  /* It changes the signal mask. The agent can keep track of that. */

	/* The agent makes the call, and then reports it to the tracer by a stop. */
	WATCH_NOT_NULL, /* The argument is not null. */
	WATCH_SEGMENT, /* arch_prctl. It is left to a stop unless it concerns the thread pointer. */

	/* It may change memory that is guarded, or need the room that strata takes. */
	WATCH_MAP, /* As mmap does, which is also reported if it maps code. */
	WATCH_RANGE,
	WATCH_PROTECT, /* A range again, which may come to count against a limit on memory. */
	WATCH_REMAP,
	WATCH_BREAK,

	/* The argument is a descriptor whose class decides. */
	WATCH_OUTPUT,  /* It may lead to where the trace goes. */
	WATCH_MESSAGE, /* The call is shown, and the socket may be netlink's. */

	/* It changes a descriptor's class. The agent can keep track of that. */
	WATCH_CLOSE,   /* It closes the argument. */
	WATCH_REPLACE, /* It puts another file in the argument's place. */
	WATCH_SOCKET,  /* It returns a new socket, and the argument is the family. */
	WATCH_ACCEPT,  /* It returns a new connection. Netlink has none. */
	WATCH_PAIR,    /* It stores two connected sockets where the argument points. */
};

/* How a call names its data, if it can wait until all of that has moved. */
enum transfer_data {
	DATA_NONE,
	DATA_BUFFER,
	DATA_VECTOR,
	DATA_MESSAGE,
	DATA_MESSAGES,
	DATA_FILE,
	DATA_PIPE,
};

#endif
