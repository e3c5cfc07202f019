/*
 * The closest of some names to a misspelt one:
 *
 *	struct suggestion hint = { .wanted = word };
 *	for (...)
 *		suggestion_offer(&hint, name);
 *	diag_fail("unknown thing '%s'; %s", word, suggestion_or(&hint, "see strata -h"));
 */
#ifndef STRATA_BASE_SUGGEST_H
#define STRATA_BASE_SUGGEST_H

enum { SUGGESTION_LENGTH_MAX = 120 };

struct suggestion {
	const char *wanted;
	char best[SUGGESTION_LENGTH_MAX + 1]; /* Empty until something close is offered. */
	unsigned distance;
	char question[SUGGESTION_LENGTH_MAX + sizeof "did you mean ''?"];
};

/* Of equally close names, the first stays. */
void suggestion_offer(struct suggestion *hint, const char *name);

/* "did you mean 'NAME'?", or `otherwise` if nothing was close. */
const char *suggestion_or(struct suggestion *hint, const char *otherwise);

/* Has `watcher` see each name that is offered or mentioned. Shell completion is made of these. */
void suggestion_watch(void (*watcher)(const char *wanted, const char *name));

/* For a name that could stand in place of `wanted`, but is not worth suggesting. */
void suggestion_mention(const char *wanted, const char *name);

#endif
