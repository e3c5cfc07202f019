/* The kernel's functions: those that a set selects, and those that records name. */
#ifndef STRATA_KERNEL_KFUNC_SET_H
#define STRATA_KERNEL_KFUNC_SET_H

#include "core/base/alloc.h"
#include "core/base/buf.h"
#include "core/base/nameset.h"
#include "event.h"

/* There is one for each name, and it lasts. */
struct kfunc {
	const char *name;
	bool is_selected;
	bool has_return_probe;
	enum { ROLE_PLAIN, ROLE_INTERRUPT, ROLE_TRACING } role;
	bool is_trampoline; /* A return probe puts it in the place of a function's caller. */
	const struct symbol *symbol; /* NULL until it is shown. */
};

struct selection {
	VEC(struct kfunc *) functions;
	struct buf lines; /* Their indexes in the kernel's list, which a filter takes for names. */
};

/* Those of the set that the kernel can trace. Fails with a message if it gives no list. */
struct selection *kfuncs_select(struct nameset *set);

/* The function that the address lies in. One that the kernel does not name is called by it. */
struct kfunc *kfunc_at(uint64_t address);

const struct symbol *kfunc_symbol(struct kfunc *function);

#endif
