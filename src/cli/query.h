/*
 * Wires up conditions and aggregates: --where, --stop-when, --count-by, --sum, --hist, --interval.
 */
#ifndef STRATA_CLI_QUERY_H
#define STRATA_CLI_QUERY_H

#include "cli/needs.h"
#include "core/desc/planner.h"
#include "core/file/format.h"
#include "show/filter/fanout.h"
#include "show/format/context.h"

static inline bool query_aggregates(const struct settings *settings)
{
	return settings->query.count_by || settings->query.sum || settings->query.hist;
}

/* Aggregates take the place of the calls, as -c does, unless -C asks for those. */
static inline bool query_hides_calls(const struct settings *settings)
{
	return query_aggregates(settings) && settings->summary != SUMMARY_TOO;
}

/* Reads the options' texts, and fails on a mistake or a conflict. */
void query_settle(struct settings *settings);

void query_add_needs(const struct settings *settings, struct needs *needs);

/* Before any other stage is made. Adds the stage that must see every call, if one is needed. */
void query_start(struct settings *settings, const struct run_info *run_info,
		 struct context *context, struct fanout *before_filter);

/*
 * Adds the stages that print: `calls`, which may be NULL, then the summary and the aggregates as
 * the options ask. Each of those gets the writer from `writer_next`.
 */
void query_add_printers(struct settings *settings, struct consumer *calls,
			struct writer (*writer_next)(void), struct fanout *after_filter);

/* After all other stages. Adds the one that tells at the end what could not be answered. */
void query_finish(struct fanout *before_filter);

/* Makes its fields known, whether or not it is ever called. */
void query_learn_symbol(const struct symbol *symbol);

/* Whether --where, if there is one, is sure to hold for the call that is entered. */
bool query_admits_faults(const struct event *entry);

/* Adds what conditions and aggregates read. */
void query_add_plan_needs(struct plan_needs *needs);

#endif
