/*
 * Decides when a space gets the agent. A new image gets it before its first instruction, and a
 * process that is attached to with probes gets it at once. Any other, and one that the agent has
 * had to leave, gets it when it has stopped often.
 */
#ifndef STRATA_PATCH_INSTALL_H
#define STRATA_PATCH_INSTALL_H

#include "capture/ptrace/task.h"

/* How many stops make a site hot. All other thresholds are multiples of it. */
extern unsigned long site_stops;

/* A thread that is taken out of the agent would leave the agent's calls on its shadow stack. */
extern const char install_shadow_refusal[];

/* `refusal`, unless NULL, is why no space is to get the agent in this trace. */
void install_start(const char *refusal);

/* Why the space can't have the agent, as far as can be told without work; or NULL. */
const char *install_refusal(struct task *task);

/* Whether memory can be mapped and code changed at this stop. */
bool install_can_work(const struct task *task);

/* Counts a stop toward the agent, and returns whether it is there or worth its price. */
bool install_count_stop(struct task *task);

/* Installs the agent unless it is there. Returns false if it can't be. */
bool install_now(struct task *task);

void install_at_exec(struct task *task);

/* Patches code that was just mapped, or takes the agent out if the two can't live together. */
void install_for_new_code(struct task *task);

#endif
