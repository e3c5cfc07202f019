/*
 * What is patched in a process before it runs. A build starts the same few programs again and
 * again, and each would have to stop at the same sites to make them hot. So a site that has been
 * patched is a *lesson* of its image, and is patched at once wherever that image is mapped later.
 *
 * The loader and libc begin with lessons for the system calls that most programs make, so even the
 * first process has few stops.
 */
#ifndef STRATA_PATCH_LESSONS_H
#define STRATA_PATCH_LESSONS_H

#include "capture/probe/site.h"

/* Whether a site in that module is so cheap to patch that it need not be hot. */
bool lessons_come_cheap(const struct module *module);

/* Counts a stop at the site, and returns how many there have been in all processes. */
uint32_t lessons_count_stop(const struct task *task, const struct site *site);

/* Patches the system call by its lead-in, and remembers it. False if that can't be done. */
bool lessons_patch_lead_in(struct task *task, const struct site *site);

/* These patch the site itself, and remember it. They return why it stays a stop, or NULL. */
const char *lessons_patch_syscall(struct task *task, struct site *site);
const char *lessons_patch_probe(struct task *task, struct site *site);

/* Patches the lessons of the modules that are new, and those whose probes have been planted since.
 */
void lessons_apply(struct task *task);

#endif
