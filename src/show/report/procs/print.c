/*
 * The answer of the report `procs`: the totals, the programs by how often they ran, and the tree.
 */
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>

#include "show/decode/decode.h"
#include "show/report/procs/procs.h"

enum { PROGRAMS_SHOWN = 8, PROCS_SHOWN = 20, DETAILS_SHOWN = 4, VALUE_SHOWN = 60 };
enum { COLUMNS_WIDTH = 45, INDENT_DEPTH_MAX = 24, FEW_EXECS = 4 };

struct program {
	const char *name;
	uint64_t execs, cpu_ns;
};

static uint64_t wall_of(const struct proc *proc)
{
	return proc->end_ns - proc->start_ns;
}

static bool has_failed(const struct proc *proc)
{
	return proc->wait_status != 0;
}

static struct program *program_named(struct map *programs, const char *name)
{
	struct program *program = map_get(programs, (uintptr_t)name);

	if (!program) {
		program = xmemdup(&(struct program){ .name = name }, sizeof *program);
		map_put(programs, (uintptr_t)name, program);
	}
	return program;
}

static int program_compare(const void *left, const void *right)
{
	const struct program *a = *(void *const *)left, *b = *(void *const *)right;

	if (a->execs != b->execs)
		return a->execs > b->execs ? -1 : 1;
	return a->cpu_ns > b->cpu_ns ? -1 : a->cpu_ns < b->cpu_ns ? 1 : strcmp(a->name, b->name);
}

/* A process's CPU time goes to the program that it ran last. */
static void programs_print(struct answer *answer, const proc_list *all)
{
	struct map by_name = { 0 };

	VEC_FOR_EACH (proc, all) {
		program_named(&by_name, (*proc)->name)->cpu_ns += (*proc)->cpu_ns;
		VEC_FOR_EACH (command, &(*proc)->commands)
			program_named(&by_name, command->name)->execs += command->program != NULL;
	}

	void **programs = map_values(&by_name);
	size_t shown = answer_shown(answer, by_name.count, PROGRAMS_SHOWN);

	qsort(programs, by_name.count, sizeof *programs, program_compare);
	answer_heading(answer, "%7s %8s  %s", "EXECS", "CPU", "PROGRAM");
	for (size_t i = 0; i < by_name.count; i++) {
		struct program *program = programs[i];

		if (i < shown) {
			buf_printf(answer->out, "%7ju %8s  ", (uintmax_t)program->execs,
				   duration_text(program->cpu_ns).text);
			answer_text(answer, program->name);
			buf_char(answer->out, '\n');
		}
		free(program);
	}
	answer_more(answer, by_name.count - shown);
	free(programs);
	map_free(&by_name);
}

static void totals_print(struct answer *answer, const proc_list *all)
{
	uint64_t execs = 0, cpu_ns = 0, end_ns = 0;
	size_t failures = 0;
	char failed[48] = "";

	VEC_FOR_EACH (proc, all) {
		VEC_FOR_EACH (command, &(*proc)->commands)
			execs += command->program != NULL;
		cpu_ns += (*proc)->cpu_ns;
		end_ns = MAX(end_ns, (*proc)->end_ns);
		failures += has_failed(*proc);
	}
	if (failures)
		snprintf(failed, sizeof failed, ", of which %zu failed", failures);
	answer_heading(answer, "%s in %s%s: %s wall, %s CPU", count_text(execs, "exec").text,
		       count_text(all->count, "process").text, failed,
		       duration_text(end_ns - all->items[0]->start_ns).text,
		       cpu_ns ? duration_text(cpu_ns).text : "unknown");
	if (execs > FEW_EXECS)
		programs_print(answer, all);
}

/* Quoted if a shell would need it. */
static void word_print(struct answer *answer, const char *word)
{
	if (strchr(word, '\'') && !strpbrk(word, "\"\\$`!")) {
		buf_char(answer->out, '"');
		answer_text(answer, word);
		buf_char(answer->out, '"');
		return;
	}

	bool is_plain = word[0] && !strpbrk(word, " \t\n'\"\\$`*?[]{}()<>|&;#~!");
	char *copy = xstrdup(word), *rest = copy;

	buf_text(answer->out, is_plain ? "" : "'");
	while (rest) {
		answer_text(answer, strsep(&rest, "'"));
		buf_text(answer->out, rest ? "'\\''" : "");
	}
	buf_text(answer->out, is_plain ? "" : "'");
	free(copy);
}

static void command_print(struct answer *answer, const struct command *command)
{
	VEC_FOR_EACH (word, &command->argv) {
		buf_text(answer->out, word == command->argv.items ? "" : " ");
		word_print(answer, *word);
	}
	if (!command->argv.count)
		answer_text(answer, command->name);
}

static void indent(struct answer *answer, unsigned depth)
{
	for (unsigned i = 0; i < MIN(depth, INDENT_DEPTH_MAX); i++)
		buf_text(answer->out, "| ");
}

/* Starts a further line about a process. */
static void detail_start(struct answer *answer, const struct proc *proc, const char *label)
{
	buf_char(answer->out, '\n');
	buf_repeat(answer->out, ' ', COLUMNS_WIDTH);
	indent(answer, proc->depth);
	buf_printf(answer->out, "  %s", label);
}

static char *variable_name(const struct env_change *change)
{
	const char *variable = change->after ? change->after : change->before;

	return xstrndup(variable, strcspn(variable, "="));
}

static const char *variable_value(const char *variable)
{
	const char *sign = strchrnul(variable, '=');

	return sign + (*sign == '=');
}

static bool is_shells_own(const char *name)
{
	return strcmp(name, "_") == 0 || strcmp(name, "SHLVL") == 0 || strcmp(name, "PWD") == 0 ||
	       strcmp(name, "OLDPWD") == 0;
}

/* A list that only got a new head is shown as PATH=/new:$PATH. */
static void change_print(struct answer *answer, const struct env_change *change, const char *name)
{
	buf_text(answer->out, change->after ? " " : " -");
	answer_text(answer, name);
	if (!change->after)
		return;

	const char *value = variable_value(change->after);
	const char *old = change->before ? variable_value(change->before) : "";
	size_t length = strlen(value), kept = strlen(old);
	bool extends = kept && length > kept && value[length - kept - 1] == ':' &&
		       strcmp(value + length - kept, old) == 0;

	length -= extends ? kept : 0;

	char *start = xstrndup(value, answer->top == SIZE_MAX ? length : MIN(length, VALUE_SHOWN));

	buf_char(answer->out, '=');
	word_print(answer, start);
	buf_printf(answer->out, "%s%s", strlen(start) < length ? "..." : "", extends ? "$" : "");
	answer_text(answer, extends ? name : "");
	free(start);
}

static void changes_print(struct answer *answer, const struct proc *proc,
			  const struct command *command)
{
	size_t count = 0, limit = answer_shown(answer, SIZE_MAX, DETAILS_SHOWN);

	VEC_FOR_EACH (change, &command->changes) {
		char *name = variable_name(change);

		if (!is_shells_own(name) && count++ < limit) {
			if (count == 1)
				detail_start(answer, proc, "with");
			change_print(answer, change, name);
		}
		free(name);
	}
	if (count > limit)
		buf_printf(answer->out, " and %zu more", count - limit);
}

/* Those that the process went to after that many commands. */
static void folders_print(struct answer *answer, const struct proc *proc, size_t commands,
			  const char *label)
{
	size_t count = 0, limit = answer_shown(answer, SIZE_MAX, DETAILS_SHOWN);

	VEC_FOR_EACH (change, &proc->folders) {
		if (change->commands != commands || count++ >= limit)
			continue;
		if (count == 1)
			detail_start(answer, proc, label);
		buf_text(answer->out, count == 1 ? " " : ", ");
		word_print(answer, change->folder);
	}
	if (count > limit)
		buf_printf(answer->out, " and %zu more", count - limit);
}

static struct figure status_text(const struct proc *proc)
{
	struct figure figure = { "running" };
	int status = proc->wait_status;

	if (WIFSIGNALED(status) && signal_name(WTERMSIG(status)))
		snprintf(figure.text, sizeof figure.text, "%s", signal_name(WTERMSIG(status)));
	else if (proc->has_exited)
		snprintf(figure.text, sizeof figure.text, "%d", WEXITSTATUS(status));
	return figure;
}

static void proc_print(struct answer *answer, const struct proc *proc)
{
	buf_printf(answer->out, "%7d %8s %8s %8s %8s  ", proc->pid,
		   duration_text(proc->start_ns).text, duration_text(wall_of(proc)).text,
		   proc->has_cpu ? duration_text(proc->cpu_ns).text : "?", status_text(proc).text);
	indent(answer, proc->depth);
	if (!proc->commands.count) {
		buf_text(answer->out, proc->parent ? "(a fork of " : "(");
		answer_text(answer, proc->name);
		buf_char(answer->out, ')');
		folders_print(answer, proc, 0, "cd");
	}
	for (size_t i = 0; i < proc->commands.count; i++) {
		const struct command *command = &proc->commands.items[i];

		if (i && !command->is_relay)
			detail_start(answer, proc, "exec ");
		if (!command->is_relay)
			command_print(answer, command);
		if (i + 1 < proc->commands.count && command[1].is_relay) {
			buf_text(answer->out, "  (by ");
			answer_text(answer, command[1].argv.items[0]);
			buf_char(answer->out, ')');
		}
		if (!i)
			folders_print(answer, proc, 0, "after cd");
		changes_print(answer, proc, command);
		folders_print(answer, proc, i + 1, "cd");
	}
	if (proc->missed_program) {
		detail_start(answer, proc, "could not exec ");
		word_print(answer, proc->missed_program);
		buf_printf(answer->out, ": %s", error_text(proc->missed_error).text);
	}
	buf_char(answer->out, '\n');
}

static int wall_compare(const void *left, const void *right)
{
	const struct proc *a = *(void *const *)left, *b = *(void *const *)right;

	if (wall_of(a) != wall_of(b))
		return wall_of(a) > wall_of(b) ? -1 : 1;
	return a->pid - b->pid;
}

/* With its ancestors. Returns how many that adds. */
static size_t proc_show(struct proc *proc)
{
	size_t count = 0;

	for (; proc && !proc->is_shown; proc = proc->parent, count++)
		proc->is_shown = true;
	return count;
}

/* If the command failed, failures get up to half of the room. The longest get the rest. */
static size_t procs_choose(const struct answer *answer, const proc_list *all)
{
	size_t room = answer_shown(answer, all->count, PROCS_SHOWN), shown = 0;
	proc_list ranked;

	VEC_COPY(&ranked, all);
	qsort(ranked.items, ranked.count, sizeof(void *), wall_compare);
	VEC_FOR_EACH (proc, &ranked)
		if (has_failed(all->items[0]) && has_failed(*proc) && shown < room / 2)
			shown += proc_show(*proc);
	VEC_FOR_EACH (proc, &ranked)
		if (shown < room)
			shown += proc_show(*proc);
	free(ranked.items);
	return shown;
}

/* The next in the tree of a root, parents first. */
static const struct proc *proc_next(const struct proc *proc)
{
	if (proc->first_child)
		return proc->first_child;
	while (proc && !proc->next_sibling)
		proc = proc->parent;
	return proc ? proc->next_sibling : NULL;
}

static void tree_print(struct answer *answer, const proc_list *all)
{
	size_t shown = procs_choose(answer, all);

	answer_heading(answer, "%7s %8s %8s %8s %8s  %s", "PID", "START", "WALL", "CPU", "STATUS",
		       "COMMAND");
	VEC_FOR_EACH (root, all)
		for (const struct proc *proc = (*root)->parent ? NULL : *root; proc;
		     proc = proc_next(proc))
			if (proc->is_shown)
				proc_print(answer, proc);
	answer_more(answer, all->count - shown);
}

static void command_print_json(struct answer *answer, const struct command *command)
{
	answer_nest(answer, NULL, '{');
	answer_number(answer, "ts", (int64_t)command->time_ns);
	answer_string(answer, "program", command->program);
	answer_nest(answer, "argv", '[');
	VEC_FOR_EACH (word, &command->argv)
		answer_string(answer, NULL, *word);
	answer_unnest(answer, ']');
	answer_string(answer, "cwd", command->folder);
	answer_nest(answer, "env_set", '[');
	VEC_FOR_EACH (change, &command->changes)
		answer_string(answer, NULL, change->after);
	answer_unnest(answer, ']');
	answer_nest(answer, "env_unset", '[');
	VEC_FOR_EACH (change, &command->changes) {
		char *name = variable_name(change);

		answer_string(answer, NULL, change->after ? NULL : name);
		free(name);
	}
	answer_unnest(answer, ']');
	answer_unnest(answer, '}');
}

static void proc_print_json(struct answer *answer, const struct proc *proc)
{
	answer_open(answer, "process");
	answer_number(answer, "pid", proc->pid);
	if (proc->parent)
		answer_number(answer, "parent", proc->parent->pid);
	answer_string(answer, "name", proc->name);
	answer_number(answer, "threads", proc->threads);
	answer_number(answer, "ts", (int64_t)proc->start_ns);
	answer_number(answer, "dur", (int64_t)wall_of(proc));
	if (proc->has_cpu)
		answer_number(answer, "cpu_ns", (int64_t)proc->cpu_ns);
	if (WIFSIGNALED(proc->wait_status))
		answer_string(answer, "signal", signal_name(WTERMSIG(proc->wait_status)));
	else if (proc->has_exited)
		answer_number(answer, "status", WEXITSTATUS(proc->wait_status));
	answer_nest(answer, "commands", '[');
	VEC_FOR_EACH (command, &proc->commands)
		command_print_json(answer, command);
	answer_unnest(answer, ']');
	answer_nest(answer, "chdirs", '[');
	VEC_FOR_EACH (change, &proc->folders)
		answer_string(answer, NULL, change->folder);
	answer_unnest(answer, ']');
	answer_string(answer, "failed_exec", proc->missed_program);
	answer_string(answer, "errno",
		      proc->missed_program ? error_text(proc->missed_error).text : NULL);
	answer_close(answer);
}

void proc_list_print(const proc_list *all, struct answer *answer)
{
	if (answer->json) {
		VEC_FOR_EACH (proc, all)
			proc_print_json(answer, *proc);
	} else if (all->count) {
		totals_print(answer, all);
		tree_print(answer, all);
	} else {
		answer_heading(answer, "No process was traced.");
	}
}
