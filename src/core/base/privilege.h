/*
 * What to tell a user whom the kernel has refused something. Root is never told to be root: it may
 * lack a capability, hold it only inside a user namespace, or be overruled by a security policy.
 */
#ifndef STRATA_BASE_PRIVILEGE_H
#define STRATA_BASE_PRIVILEGE_H

#include <linux/capability.h>
#include <stdbool.h>

/* Whether the capability is in strata's effective set. */
bool privilege_is_held(int capability);

/* A remedy in the imperative, for the end of a message. It lasts until the next call. */
#define PRIVILEGE_REMEDY(capability) privilege_remedy(capability, #capability)
const char *privilege_remedy(int capability, const char *name);

#endif
