/* What the report `procs` gathers, for print.c to print. */
#ifndef STRATA_REPORT_PROCS_PROCS_H
#define STRATA_REPORT_PROCS_PROCS_H

#include "core/base/intern.h"
#include "show/report/report.h"

/* Strings that are kept once for the whole report, so equal ones are the same pointer. */
typedef VEC(const char *) word_list;

/* A variable that an exec got otherwise than the exec before it did. */
struct env_change {
	const char *before, *after; /* NAME=VALUE, or NULL. */
};

/* One successful exec, or what a process was running at the attach. */
struct command {
	uint64_t time_ns;
	const char *program; /* NULL if the exec was not seen. */
	const char *name;
	/* It only runs the script before it, as #!/usr/bin/env does; it has its name. */
	bool is_relay;
	word_list argv;
	const char *folder; /* Or NULL. */
	VEC(struct env_change) changes;
};

struct folder_change {
	const char *folder;
	size_t commands; /* How many came before it. */
};

struct proc {
	int32_t pid;
	struct proc *parent, *first_child, *last_child, *next_sibling;
	unsigned depth, threads;
	const char *name; /* Of the program that it ran last. */
	uint64_t start_ns, end_ns;
	uint64_t cpu_before_ns, cpu_ns;
	bool has_cpu, has_exited;
	int wait_status;
	VEC(struct command) commands;
	VEC(struct folder_change) folders; /* Between two commands, each new one once. */
	const char *missed_program;        /* Of an exec that failed and was the last, or NULL. */
	int missed_error;
	word_list environment; /* While it lives: its last exec's, sorted; or else empty. */
	bool knows_environment;
	bool is_shown; /* In the text. */
};

typedef VEC(struct proc *) proc_list;

/* `all` is in order of birth. */
void proc_list_print(const proc_list *all, struct answer *answer);

extern const struct report_kind procs_report;

#endif
