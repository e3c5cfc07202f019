#include "core/base/privilege.h"

#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The kernel's PROC_USER_INIT_INO. */
#define INITIAL_USER_NAMESPACE_INODE 0xeffffffdU

bool privilege_is_held(int capability)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3];

	return syscall(SYS_capget, &header, sets) == 0 &&
	       (sets[CAP_TO_INDEX(capability)].effective & CAP_TO_MASK(capability));
}

static bool is_in_user_namespace(void)
{
	struct stat file;

	return stat("/proc/self/ns/user", &file) == 0 &&
	       file.st_ino != INITIAL_USER_NAMESPACE_INODE;
}

/* It keeps errno, which the same message often shows. */
const char *privilege_remedy(int capability, const char *name)
{
	static char text[128];
	int error = errno;

	if (geteuid() != 0)
		return "run strata as root";
	if (!privilege_is_held(capability))
		snprintf(text, sizeof text, "give strata %s", name);
	else if (is_in_user_namespace())
		snprintf(text, sizeof text, "give strata %s outside its user namespace", name);
	else
		snprintf(text, sizeof text,
			 "lift the policy (seccomp, SELinux, AppArmor or lockdown) that overrules "
			 "strata's %s",
			 name);
	errno = error;
	return text;
}
