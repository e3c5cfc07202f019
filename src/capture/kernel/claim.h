/*
 * What a run adds to tracefs: one instance and one group of probes, both named strata_ID. The id is
 * strata's pid, or the next that is free. It is held by a lock that the kernel drops when the run
 * ends, however it does, so a name without a lock is stale, in whichever pid namespace it was made.
 */
#ifndef STRATA_KERNEL_CLAIM_H
#define STRATA_KERNEL_CLAIM_H

/* Removes what dead runs have left, as far as that is allowed. */
void claim_sweep(const char *mount);

/* The name is claimed at the first call, which fails with a message that names `option`. */
const char *claim_name(const char *option);

/* Removes this run's instance and probes, none of which may be open. */
void claim_release(void);

#endif
