/*
 * What is patched in a process before it runs. A build starts the same few programs again and
 * again, and each would have to stop at the same sites to make them hot. So a site that has been
 * patched is a *lesson* of its image, and is patched at once wherever that image is mapped later.
 *
 * The loader and libc begin with lessons for the system calls that most programs make, so even the
 * first process has few stops.
 *
 * Each page that is patched costs a copy, and a program needs few of libc's sites. So on a
 * program's first run, the agent notes which hooks and rules of system calls it uses. Those are its
 * *habits*. Later runs get only them, and a site or a call that stops all the same joins them.
 */
#ifndef STRATA_PATCH_LESSONS_H
#define STRATA_PATCH_LESSONS_H

#include "capture/probe/site.h"

/* Whether a site in that module is so cheap to patch that it need not be hot. */
bool lessons_come_cheap(const struct module *module);

/*
 * libc is searched for its common calls only when one of them has stopped. Returns true if that has
 * just been done, and has seen to the site.
 */
bool lessons_survey(struct task *task, const struct site *site);

/*
 * Counts a stop at a system call's site, and returns how many there have been in all processes. A
 * site that has been patched in place before has had enough.
 */
uint32_t lessons_count_stop(const struct task *task, const struct site *site);

/* Patches the system call by its lead-in, and remembers it. False if that can't be done. */
bool lessons_patch_lead_in(struct task *task, const struct site *site);

/* These patch the site itself, and remember it. They return why it stays a stop, or NULL. */
const char *lessons_patch_syscall(struct task *task, struct site *site);
const char *lessons_patch_probe(struct task *task, struct site *site);

/* Notes that other code jumps to the site, so that no jump may lie over it. */
void lessons_note_entered(const struct task *task, struct site *site);

/* Gives the agent its rule for the system call. */
void lessons_teach_syscall(struct task *task, uint64_t number);

/* Gives a new agent the rules that its program is likely to need. */
void lessons_teach_rules(struct task *task);

/* Reads what the agent has noted. The stopped task's space is about to go. */
void lessons_learn_habits(struct task *task);

/* Patches the lessons of the modules that are new, and those whose probes have been planted since.
 */
void lessons_apply(struct task *task);

#endif
