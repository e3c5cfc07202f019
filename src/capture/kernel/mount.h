/*
 * Where tracefs is. If it is mounted nowhere, strata makes a mount that no other process can see.
 */
#ifndef STRATA_KERNEL_MOUNT_H
#define STRATA_KERNEL_MOUNT_H

/* The usual mount point, if it is mounted there; or NULL. */
const char *mount_usual(void);

/* A path that is good in this process and its forks, or NULL with errno set. */
const char *mount_tracefs(void);

/* The same, but fails with a message that says what `option` lacks. */
const char *mount_tracefs_for(const char *option);

/* For the end of a message that says that tracefs was refused. */
const char *mount_remedy(void);

#endif
