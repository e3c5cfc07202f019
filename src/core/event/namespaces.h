/* The kinds of namespace, for ATTRIBUTE_NAMESPACE. */
#ifndef STRATA_EVENT_NAMESPACES_H
#define STRATA_EVENT_NAMESPACES_H

#include <linux/sched.h>
#include <stdint.h>

/* In the order in which strace shows them. */
static const struct namespace_kind {
	const char *name; /* As in /proc/PID/ns. */
	uint32_t flag;
} namespace_kinds[] = {
	{ "cgroup", CLONE_NEWCGROUP }, { "ipc", CLONE_NEWIPC },   { "mnt", CLONE_NEWNS },
	{ "net", CLONE_NEWNET },       { "pid", CLONE_NEWPID },   { "time", CLONE_NEWTIME },
	{ "uts", CLONE_NEWUTS },       { "user", CLONE_NEWUSER },
};

#endif
