/* The stage that says when a call was waited for in vain, because C libraries make another. */
#ifndef STRATA_FORMAT_HINTS_H
#define STRATA_FORMAT_HINTS_H

#include "core/desc/syscalls.h"
#include "event.h"

/* NULL if `selected` has no such call without its successor. */
struct consumer *hints_new(const struct syscall_set *selected, enum abi machine);

/* The call that has taken the place of this one, or NULL. */
const char *hints_successor(const char *name);

#endif
