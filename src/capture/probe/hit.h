/* A thread has reached a site. This turns that into events, whether it stopped there or not. */
#ifndef STRATA_PROBE_HIT_H
#define STRATA_PROBE_HIT_H

#include "capture/probe/frames.h"

struct hit {
	struct site *site;
	uint64_t time_ns;
	uint64_t sp;
	struct stack_position stack_position; /* Of sp. */
	uint64_t return_address;  /* If the site is a function's entry. It has no signature. */
	uint64_t second_argument; /* Likewise. */
	bool follows_return;      /* See struct linkage. */
	/* Gives a call its registers or its results, and any captured data that came with them. */
	void (*fill_entry)(const struct hit *self, struct task *task, struct call *call);
	void (*fill_exit)(const struct hit *self, struct task *task, struct call *call);
};

/* Returns true if a call ended there. */
bool hit_handle(struct task *task, const struct hit *hit);

/*
 * What a hit at `site` would open, if that is one call and nothing more, which a return to
 * `return_site` would only end. Else NULL. *sp is the hit's, and becomes the call's slot.
 */
struct probed *hit_plain_call(struct task *task, const struct site *site,
			      const struct site *return_site, uint64_t *sp);

/* The hit of a task that is stopped at the site. */
struct hit hit_of_stop(struct task *task, struct site *site);

/* Where on its stack a stopped task is, at that site. */
struct stack_position hit_stack_position(struct task *task, const struct site *site);

#endif
