/* System calls by number and name, for each ABI, and sets of them. */
#ifndef STRATA_DESC_SYSCALLS_H
#define STRATA_DESC_SYSCALLS_H

#include <stdbool.h>
#include <stdint.h>

#include "abi.h"

enum { SYSCALL_LIMIT = 512 }; /* Every number that has a name is below this. */

/* NULL if the number has none. */
const char *syscall_name(enum abi abi, uint64_t number);

/* -1 if the ABI has no such call. */
int syscall_number(enum abi abi, const char *name);

/* Whether some ABI has such a call. */
bool syscall_exists(const char *name);

/* A name selects its call in every ABI that has it, since a saved run may be of any machine. */
struct syscall_set {
	bool has[ABI_COUNT][SYSCALL_LIMIT];
	bool has_beyond; /* The numbers from SYSCALL_LIMIT up. */
};

static inline bool syscall_set_has(const struct syscall_set *set, enum abi abi, uint64_t number)
{
	return number < SYSCALL_LIMIT ? set->has[abi][number] : set->has_beyond;
}

/*
 * Replaces `set` with what `text` names: names, numbers, globs, %classes, /regex, `all`, `none`,
 * `?`, `@64`, `@32`, `@x32` and a leading `!`. Fails with a message, and a suggestion, on a
 * mistake.
 */
void syscall_set_parse(struct syscall_set *set, const char *text);

/* Adds every number that has no name. */
void syscall_set_add_unknown(struct syscall_set *set);

void syscall_set_join(struct syscall_set *set, const struct syscall_set *more);

/* If the set has calls, but none of this machine, the name of one of them. Else NULL. */
const char *syscall_set_foreign(const struct syscall_set *set, enum abi machine);

/* Whether some first argument makes `number` a call of the set: see syscall_effective. */
bool syscall_set_may_have(const struct syscall_set *set, enum abi abi, uint64_t number);

/*
 * The call that socketcall or ipc makes with this first argument; those that have no number of
 * their own get a stand-in. For other calls that have a name, `number` itself.
 */
uint64_t syscall_effective(enum abi abi, uint64_t number, uint64_t first_argument);

#endif
