/* Closeness is the edit distance, ignoring case, where swapping two neighbours is one edit. */
#include "core/base/suggest.h"

#include <ctype.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

#include "core/base/alloc.h"

enum { EDITS_MAX = 3 };

static void (*current_watcher)(const char *wanted, const char *name);

static bool same(char a, char b)
{
	return tolower((unsigned char)a) == tolower((unsigned char)b);
}

static unsigned edit_distance(const char *a, size_t a_length, const char *b, size_t b_length)
{
	unsigned rows[3][SUGGESTION_LENGTH_MAX + 1] = { 0 };

	for (size_t j = 0; j <= b_length; j++)
		rows[0][j] = j;
	for (size_t i = 1; i <= a_length; i++) {
		unsigned *row = rows[i % 3], *above = rows[(i + 2) % 3];
		const unsigned *two_above = rows[(i + 1) % 3];

		row[0] = i;
		for (size_t j = 1; j <= b_length; j++) {
			row[j] = MIN(above[j], row[j - 1]) + 1;
			row[j] = MIN(row[j], above[j - 1] + !same(a[i - 1], b[j - 1]));
			if (i > 1 && j > 1 && same(a[i - 1], b[j - 2]) && same(a[i - 2], b[j - 1]))
				row[j] = MIN(row[j], two_above[j - 2] + 1);
		}
	}
	return rows[a_length % 3][b_length];
}

void suggestion_watch(void (*watcher)(const char *wanted, const char *name))
{
	current_watcher = watcher;
}

void suggestion_mention(const char *wanted, const char *name)
{
	if (current_watcher)
		current_watcher(wanted, name);
}

void suggestion_offer(struct suggestion *hint, const char *name)
{
	size_t wanted_length = strlen(hint->wanted), length = strlen(name);
	size_t longer = MAX(wanted_length, length), shorter = MIN(wanted_length, length);
	size_t allowed = MIN(EDITS_MAX, (longer + 1) / 3);

	suggestion_mention(hint->wanted, name);
	if (longer > SUGGESTION_LENGTH_MAX || longer - shorter > allowed)
		return;

	unsigned distance = edit_distance(hint->wanted, wanted_length, name, length);

	if (distance > allowed || (hint->best[0] && distance >= hint->distance))
		return;
	hint->distance = distance;
	memcpy(hint->best, name, length + 1);
}

const char *suggestion_or(struct suggestion *hint, const char *otherwise)
{
	if (!hint->best[0])
		return otherwise;
	snprintf(hint->question, sizeof hint->question, "did you mean '%s'?", hint->best);
	return hint->question;
}
