/*
 * Users and their groups, by name. A static strata reads /etc/passwd and /etc/group itself, because
 * glibc would load the modules that nsswitch.conf names, and those work only with their own glibc.
 */
#ifndef STRATA_KEEPER_ACCOUNT_H
#define STRATA_KEEPER_ACCOUNT_H

#include <pwd.h>
#include <stdbool.h>

/* NULL if there is no such user. The entry is good until the next call. */
const struct passwd *account_find(const char *user);

/* Makes `gid` and the user's other groups this process's supplementary ones, or sets errno. */
bool account_take_groups(const char *user, gid_t gid);

#endif
