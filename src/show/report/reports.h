/* The table of reports, and the stage behind --report, which runs some of them. */
#ifndef STRATA_REPORT_REPORTS_H
#define STRATA_REPORT_REPORTS_H

#include "core/base/writer.h"
#include "show/report/report.h"

/* It ends with NULL. */
extern const struct report_kind *const report_kinds[];

struct report_options {
	VEC(const struct report_kind *) kinds; /* In the order given, each once. */
	size_t top;                            /* --top, or 0 for each list's own length. */
	bool stacks;
	bool json, is_loaded;
};

/* Adds the calls that a report can't do without, and if asked the optional ones. */
void report_add_syscalls(const struct report_needs *needs, bool with_optional,
			 struct syscall_set *set);

/* The first of those calls that the run lacks, or NULL. */
const char *report_lacking_syscall(const struct report_needs *needs, bool with_optional,
				   const struct run_info *run_info);

/* It owns the writer's descriptor. `style` is how arguments are decoded. */
struct consumer *reports_new(const struct report_options *options, const struct run_info *run_info,
			     const struct style *style, struct writer writer);

#endif
