/*
 * A jump in place of a site's trap. It goes in and comes out while threads run: at every moment,
 * each instruction under it is either whole or starts with a trap.
 */
#ifndef STRATA_PROBE_JUMP_H
#define STRATA_PROBE_JUMP_H

#include "capture/probe/site.h"

/*
 * Writes `bytes` at the site, whose stub must be set. The later instructions that they replace must
 * be sites with a stub, and with this site as their cover.
 */
bool jump_write(struct task *task, struct site *site, const uint8_t bytes[JUMP_SIZE]);

/*
 * Takes out any jump whose bytes include `address`, or whose trampoline has a copy of the
 * instruction there. The sites under it become traps again.
 */
void jumps_remove_over(struct task *task, uint64_t address);
void jumps_remove_lead_ins(struct task *task, struct range range);
void jumps_remove_all(struct task *task);

/* Whether the address lies in a lead-in that has a jump. */
bool jumps_have_lead_in(const struct code *code, uint64_t address);

#endif
