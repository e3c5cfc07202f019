/*
 * The record of what strata has written over the program's code. Each site has the bytes that it
 * replaced and those that it wrote, and every write to a site goes through here.
 *
 * The program may write its own code too, unseen. So nothing is put back before it has been
 * compared with what was written: bytes that are no longer strata's are left as they are.
 */
#ifndef STRATA_PROBE_BYTES_H
#define STRATA_PROBE_BYTES_H

#include "capture/probe/site.h"

/*
 * Writes TRAP_SIZE bytes at that offset of the site. While the space is lent, it only notes them.
 */
bool bytes_put(struct task *task, struct site *site, size_t offset, const void *bytes);

/* How many bytes of its own the site has written. A jump may end with bytes that it left alone. */
size_t bytes_count(const struct site *site);

/* Whether the site still has what was written there. */
bool bytes_are_ours(struct task *task, const struct site *site);

/* For a site that has not: puts back what is left of its change, and forgets the rest. */
void bytes_disown(struct task *task, struct site *site);

/*
 * Takes all changes out, or writes them again: see capture/keeper/vfork.h. Other threads may be
 * running.
 */
void bytes_lift_all(struct task *task, bool is_lifted);

/* Says, once, that the program has overwritten the site's breakpoint. */
void bytes_explain_loss(const struct task *task, const struct site *site);

#endif
