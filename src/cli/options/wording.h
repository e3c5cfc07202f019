/*
 * What strace says of a bad value, since scripts and people look for its words. A message about one
 * of its options begins with them, and goes on with the remedy.
 */
#ifndef STRATA_CLI_OPTIONS_WORDING_H
#define STRATA_CLI_OPTIONS_WORDING_H

#include "cli/options/values.h"

/* Fails over `given.value`. `cause` is used if strace has no words for the option. */
_Noreturn void wording_fail(struct given given, const char *cause, const char *remedy);

/* Whether strace has a long option of this name. */
bool wording_is_straces(const char *name);

#endif
