/*
 * Makes many remote calls for the price of one stop. The list goes on the task's stack, and a loop
 * that makes its calls stands in for the task's next instructions until it is done.
 */
#ifndef STRATA_REMOTE_CALL_LIST_H
#define STRATA_REMOTE_CALL_LIST_H

#include "capture/ptrace/task.h"

enum { CALL_LIST_MAX = 512 };

/*
 * strata's filter lets a call by that has this in the upper half of its fifth argument. The listed
 * calls have no fifth argument, or an int.
 */
enum { LISTED_CALL_MARK = 0x5a17c0de };

/* As the machine's call_list_code reads and writes it. */
struct listed_call {
	uint64_t number, args[SYSCALL_ARGUMENTS], result;
};

/*
 * Whether the task is of the native ABI, is alone in its space, has not run since its fork or its
 * exec, and can take a trap.
 */
bool remote_call_list_is_possible(const struct task *task);

/* Makes all the calls in one stop, and fills in their results. False if none was made. */
bool remote_call_list(struct task *task, struct listed_call *calls, size_t count);

#endif
