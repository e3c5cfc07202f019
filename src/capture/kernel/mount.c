#include "capture/kernel/mount.h"

#include <errno.h>
#include <linux/magic.h>
#include <linux/mount.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "core/base/alloc.h"
#include "core/base/diag.h"
#include "core/base/privilege.h"

/* A mount that is never attached has a namespace to itself, and ends with its descriptor. */
static const char *mount_detached(void)
{
	int context = (int)syscall(SYS_fsopen, "tracefs", FSOPEN_CLOEXEC), root = -1;

	if (context < 0)
		return NULL;
	if (syscall(SYS_fsconfig, context, FSCONFIG_CMD_CREATE, NULL, NULL, 0) == 0)
		root = (int)syscall(SYS_fsmount, context, FSMOUNT_CLOEXEC, 0);

	int error = errno;

	close(context);
	errno = error;
	return root < 0 ? NULL : xasprintf("/proc/self/fd/%d", root);
}

const char *mount_usual(void)
{
	static const char usual[] = "/sys/kernel/tracing";
	struct statfs system;

	return statfs(usual, &system) == 0 && system.f_type == TRACEFS_MAGIC ? usual : NULL;
}

const char *mount_tracefs(void)
{
	static const char *path;

#ifndef HAVE_TRACEEVENT
	errno = ENOPKG;
	return NULL;
#endif
	if (path)
		return path;

	const char *usual = mount_usual();

	if (!usual)
		return path = mount_detached();
	return path = access(usual, R_OK | X_OK) == 0 ? usual : NULL;
}

const char *mount_remedy(void)
{
	int error = errno;
	bool is_mounted = mount_usual();

	errno = error;
	return is_mounted ? PRIVILEGE_REMEDY(CAP_DAC_OVERRIDE) : PRIVILEGE_REMEDY(CAP_SYS_ADMIN);
}

const char *mount_tracefs_for(const char *option)
{
	const char *path = mount_tracefs();

	if (!path && errno == ENOPKG)
		diag_fail("%s needs libtraceevent, which this strata was built without; "
			  "install it and build it again",
			  option);
	if (!path && (errno == EPERM || errno == EACCES))
		diag_fail("%s needs tracefs, which this user may not use; %s", option,
			  mount_remedy());
	if (!path)
		diag_fail("%s needs tracefs, which can't be mounted: %s; use a kernel with "
			  "CONFIG_FTRACE",
			  option, strerror(errno));
	return path;
}
