/*
 * libc writes out each repetition and recurses for each group, with no bound on either, and a
 * back-reference makes it try every way to match. So a pattern is measured first.
 */
#include "core/base/regexp.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/alloc.h"

enum { NESTING_MAX = 32, ATOMS_MAX = 16384, CHOICES_MAX = 256, ANCHORS_MAX = 8 };

/* Of a part of a pattern, with its repetitions written out. */
struct extent {
	size_t atoms;
	size_t choices; /* The places at which something may be left out, or repeated. */
	size_t anchors; /* Those of the branch that has most. */
};

struct reading {
	const char *at, *mistake;
};

static struct extent branches_read(struct reading *reading, int depth);

static void refuse(struct reading *reading, const char *mistake)
{
	reading->mistake = reading->mistake ? reading->mistake : mistake;
	reading->at = "";
}

static void extent_check(struct reading *reading, struct extent extent)
{
	if (extent.atoms > ATOMS_MAX || extent.choices > CHOICES_MAX)
		refuse(reading, "it is too large with its repetitions written out");
	else if (extent.anchors > ANCHORS_MAX)
		refuse(reading, "it has too many anchors in a row");
}

/* What follows a bracket expression, given what follows its '['. */
static const char *bracket_skip(const char *at)
{
	at += *at == '^';
	for (at += *at == ']'; *at && *at != ']'; at++) {
		bool opens_name = at[0] == '[' && at[1] && strchr(":.=", at[1]);
		const char *end =
			opens_name ? strstr(at + 2, ((char[]){ at[1], ']', '\0' })) : at - 1;

		if (!end)
			return "";
		at = end + 1;
	}
	return at + (*at == ']');
}

static struct extent atom_read(struct reading *reading, int depth)
{
	char first = *reading->at++, escaped = first == '\\' ? *reading->at : '\0';

	if (first == '(') {
		struct extent inner = branches_read(reading, depth + 1);

		reading->at += *reading->at == ')';
		inner.atoms++;
		return inner;
	}
	reading->at = first == '[' ? bracket_skip(reading->at) : reading->at + (escaped != '\0');
	if (escaped >= '1' && escaped <= '9')
		refuse(reading, "back-references are not supported");
	return (struct extent){
		.atoms = 1,
		.anchors = first == '^' || first == '$' || (escaped && strchr("bB<>`'", escaped)),
	};
}

/* Applies the operator that comes next. */
static void repetition_read(struct reading *reading, struct extent *extent)
{
	char mark = *reading->at++, *end;
	size_t least = mark == '+', most = least + 1;

	if (mark == '{') {
		most = least = strtoul(reading->at, &end, 10);
		if (*end == ',')
			most = strtoul(end + 1, &end, 10);
		least = MIN(least, ATOMS_MAX + 1);
		most = MIN(most < least || !most ? least + 1 : most, ATOMS_MAX + 1);
		reading->at = end + (*end == '}');
	}
	if (extent->anchors && mark != '?')
		refuse(reading, "it repeats an anchor");
	extent->atoms *= most;
	extent->choices = extent->choices * most + most - least;
	extent_check(reading, *extent);
}

static struct extent branches_read(struct reading *reading, int depth)
{
	struct extent whole = { 0 };
	size_t anchors = 0;

	if (depth > NESTING_MAX)
		refuse(reading, "it is nested too deeply");
	while (*reading->at && (*reading->at != ')' || !depth)) {
		if (*reading->at == '|') {
			reading->at++;
			whole.atoms++;
			whole.choices += depth && (*reading->at == '|' || *reading->at == ')');
			anchors = 0;
		} else {
			struct extent piece = atom_read(reading, depth);

			while (*reading->at && strchr("*+?{", *reading->at))
				repetition_read(reading, &piece);
			whole.atoms += piece.atoms;
			whole.choices += piece.choices;
			anchors += piece.anchors;
			whole.anchors = MAX(whole.anchors, anchors);
		}
		extent_check(reading, whole);
	}
	return whole;
}

const char *regexp_compile(regex_t *regex, const char *pattern)
{
	static char reason[128];
	struct reading reading = { pattern, NULL };

	branches_read(&reading, 0);
	if (reading.mistake)
		return reading.mistake;

	int error = regcomp(regex, pattern, REG_EXTENDED | REG_NOSUB);

	if (error)
		regerror(error, regex, reason, sizeof reason);
	return error ? reason : NULL;
}
