#include "capture/keeper/account.h"

#include <errno.h>
#include <grp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/alloc.h"

#ifdef STATIC_BUILD

const struct passwd *account_find(const char *user)
{
	FILE *file = fopen("/etc/passwd", "re");
	const struct passwd *entry;

	if (!file)
		return NULL;
	do
		entry = fgetpwent(file);
	while (entry && strcmp(entry->pw_name, user) != 0);
	fclose(file);
	return entry;
}

static bool has_member(const struct group *group, const char *user)
{
	for (char **member = group->gr_mem; *member; member++)
		if (strcmp(*member, user) == 0)
			return true;
	return false;
}

bool account_take_groups(const char *user, gid_t gid)
{
	FILE *file = fopen("/etc/group", "re");
	VEC(gid_t) groups = { 0 };

	VEC_PUSH(&groups, gid);
	for (const struct group *group; file && (group = fgetgrent(file));)
		if (group->gr_gid != gid && has_member(group, user))
			VEC_PUSH(&groups, group->gr_gid);
	if (file)
		fclose(file);

	int error = setgroups(groups.count, groups.items) == 0 ? 0 : errno;

	free(groups.items);
	errno = error;
	return !error;
}

#else

const struct passwd *account_find(const char *user)
{
	return getpwnam(user);
}

bool account_take_groups(const char *user, gid_t gid)
{
	return initgroups(user, gid) == 0;
}

#endif
