#include "capture/ptrace/invariant.h"

#include <stdlib.h>

#include "core/base/diag.h"

static bool is_broken;

void invariant_break(const char *where, const char *what)
{
	if (!is_broken)
		diag_warn(
			"internal error (%s: %s), so the trace ends here and the program goes on; "
			"please report this, with the output of -d",
			where, what);
	is_broken = true;
#ifdef __SANITIZE_ADDRESS__
	abort();
#endif
}

bool invariant_is_broken(void)
{
	return is_broken;
}
