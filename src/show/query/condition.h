/*
 * The conditions of --where and --stop-when.
 *
 *	either := both { "||" both }
 *	both   := factor { "&&" factor }
 *	factor := "!" factor | "(" either ")" | FIELD [ RELATION operand ]
 *
 * A test of a field that the call lacks is neither true nor false, and stays so under "!".
 */
#ifndef STRATA_QUERY_CONDITION_H
#define STRATA_QUERY_CONDITION_H

#include "core/base/alloc.h"
#include "show/query/subject.h"

enum { CONDITION_DEPTH_MAX = 64, CONDITION_TESTS_MAX = 1024 };
enum { REACH_MAX = 1 << 20 }; /* Of a string, unless -s is larger. */

enum relation {
	RELATION_EQUAL,
	RELATION_GLOB,
	RELATION_HAS, /* & */
	RELATION_LESS,
	RELATION_AT_MOST,
	RELATION_GREATER,
	RELATION_AT_LEAST,
};

/* One of the numbers and constants that `|` joins. */
struct term {
	char *name;      /* NULL for a number. */
	bool has_number; /* A program's own constant has only its name. */
	uint64_t bits;
	long double real;
	size_t column;
};

struct operand_of_test {
	enum { OPERAND_NUMBER, OPERAND_TEXT, OPERAND_FIELD } kind;
	size_t column;
	VEC(struct term) terms;
	long double real; /* All the terms together. */
	uint64_t bits;
	bool is_whole; /* `bits` stands for it too. */
	struct buf text;
	struct selector field;
};

/* A field alone is `FIELD != 0`. */
struct test {
	struct selector field;
	enum relation relation;
	struct operand_of_test operand;
};

struct node {
	enum { NODE_TEST, NODE_NOT, NODE_AND, NODE_OR } kind;
	uint32_t left, right; /* Nodes; for a NODE_TEST, `left` is a test. */
};

struct condition {
	VEC(struct test) tests;
	VEC(struct node) nodes; /* The root is last. */
	uint64_t doubts;        /* How many calls could not be judged, */
	const char *doubted;    /* and the last field that was to blame. */
};

/* What is wrong with a text, and where. */
struct mistake {
	char *message; /* NULL if nothing is. The caller frees it. */
	size_t column;
};

/* NULL after a mistake. */
struct condition *condition_parse(const char *text, struct mistake *mistake);
void condition_free(struct condition *condition);

/* Gives constants the values that they have on that machine. At first they have this one's. */
void condition_bind(struct condition *condition, enum abi machine);

enum ruling { RULING_NO, RULING_YES, RULING_OPEN };

/*
 * At AT_ENTRY, a ruling is open if it takes the exit; the captured data for that has then been
 * asked for. At AT_EXIT it is open if it takes more of a value than was captured.
 */
enum ruling condition_judge(struct condition *condition, const struct lens *lens,
			    const struct event *event, enum phase phase);

/* At the exit. An open ruling is a no, and counts among the doubts. */
bool condition_holds(struct condition *condition, const struct lens *lens,
		     const struct event *event);

#endif
