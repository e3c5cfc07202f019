/*
 * A SET of library calls, functions, probes or modules, as the user wrote it: comma-separated
 * names, globs, /regex, `all` or `none`, each with an optional @MODULE, and a leading `!` to negate
 * it. It remembers which items have matched, so that the others can be reported.
 */
#ifndef STRATA_BASE_NAMESET_H
#define STRATA_BASE_NAMESET_H

#include <stdbool.h>
#include <stddef.h>

struct nameset;

/* Fails with a message that names `option` if `text` is malformed. */
struct nameset *nameset_parse(const char *option, const char *text);

/* The same, but `!ITEM` after the first item takes out what that matches. */
struct nameset *nameset_parse_with_exceptions(const char *option, const char *text);

/*
 * Adds the names and patterns of the valid set `text` to `*set`, which is made if need be. They
 * count even if `*set` is negated, and are not reported if they match nothing.
 */
void nameset_include(struct nameset **set, const char *text);
void nameset_free(struct nameset *set);

/* Joins the names of functions that share one body. Such a name matches if any of them does. */
#define NAME_ALTERNATIVE " or "

/* What a name is matched by. */
struct candidate {
	const char *name;   /* As shown. */
	const char *alias;  /* Another spelling, such as the mangled one, or NULL. */
	const char *module; /* The file name, without folders, of what defines it; "" if unknown. */
	bool by_default;    /* Whether items without @MODULE apply to that module. */
};

enum match {
	MATCH_NONE,
	MATCH_BROAD, /* By `all`, or by not being excluded. */
	MATCH_NAMED, /* By a name, a glob or a regex. */
};

enum match nameset_match(struct nameset *set, const struct candidate *candidate);

/* For a set of modules, in which libz and libz.so.1 both stand for libz.so.1.2.13. */
bool nameset_has_module(struct nameset *set, const char *module);

/* False if no name of that module can match, so that its symbols need not be read. */
bool nameset_covers(const struct nameset *set, const char *module, bool by_default);

/* The same, without what nameset_include has added. */
bool nameset_covers_as_written(const struct nameset *set, const char *module, bool by_default);

/* Each plain name that applies to that module in turn, then NULL. Start with *cursor at 0. */
const char *nameset_next_name(const struct nameset *set, size_t *cursor, const char *module,
			      bool by_default);

/* Offers `explain` each item without a module that has matched nothing. True settles the item. */
void nameset_explain_unmatched(struct nameset *set, bool (*explain)(const char *pattern));

/* Warns once of each item that has matched nothing, with the closest name that it was shown. */
void nameset_report_unmatched(struct nameset *set, const char *what, const char *remedy);

#endif
