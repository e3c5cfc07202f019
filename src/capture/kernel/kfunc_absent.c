/* What stands for the kernel's functions and probes in a build without libtracefs. */
#include "capture/kernel/claim.h"
#include "capture/kernel/kfunc.h"
#include "capture/kernel/kprobe.h"
#include "core/base/diag.h"

static _Noreturn void refuse(const char *option)
{
	diag_fail("%s: this strata was built without libtracefs 1.6 or later; install that and "
		  "build it again",
		  option);
}

void kprobe_add(const char *text)
{
	(void)text;
	refuse("kprobe");
}

void kfunc_enable(struct nameset *set, const struct trace_options *trace)
{
	(void)set;
	(void)trace;
	refuse("kfunc");
}

void kfunc_list(struct nameset *set, void (*visit)(const char *name, void *context), void *context)
{
	(void)set;
	(void)visit;
	(void)context;
	refuse("--list=kfunc");
}

/* Such a build adds nothing to tracefs. */
void claim_sweep(const char *mount)
{
	(void)mount;
}

void claim_release(void)
{
}
