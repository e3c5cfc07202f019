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

/* A call that is all that begins at its site, and all that ends where it returns. */
struct plain_call {
	struct probed *probed;
	uint64_t entry_sp, return_sp; /* As the callee finds it, and as it leaves it. */
};

/* Whether hit_handle would make a plain call of a hit at `site` that returns to `return_site`. */
bool hit_foresee(struct task *task, const struct site *site, const struct site *return_site,
		 uint64_t sp, struct plain_call *call);

/* The hit of a task that is stopped at the site. */
struct hit hit_of_stop(struct task *task, struct site *site);

/* Where on its stack a stopped task is, at that site. */
struct stack_position hit_stack_position(struct task *task, const struct site *site);

#endif
