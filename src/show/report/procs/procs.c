/*
 * The report `procs`: a record for each process. A change of environment is the difference between
 * what one exec was given and what the last one before it in the same line of descent was.
 */
#include "show/report/procs/procs.h"

#include <stdlib.h>

#include "core/base/path.h"

enum { ARGUMENT_SIZE_MAX = 128 << 10 }; /* The kernel's limit. */

struct procs_report {
	struct report report;
	proc_list all;
	struct intern words;
	struct arguments arguments;
	struct buf text;
	bool has_cuts;
};

static const char *word_keep(struct procs_report *procs, const char *text)
{
	return text ? intern_string(&procs->words, text) : NULL;
}

static bool cpu_time_read(const struct event *event, uint64_t *time_ns)
{
	struct view attribute =
		captured_attribute(event->captured, AT_ENTRY, ATTRIBUTE_CPU_TIME, 0);

	if (attribute.size == sizeof *time_ns)
		memcpy(time_ns, attribute.bytes, attribute.size);
	return attribute.size == sizeof *time_ns;
}

static void command_at_attach(struct procs_report *procs, struct proc *proc,
			      const struct event_context *context)
{
	struct view line =
		captured_attribute(context->event->captured, AT_ENTRY, ATTRIBUTE_COMMAND, 0);
	struct command command = { proc->start_ns, .name = proc->name,
				   .folder = word_keep(procs, context->process->folder) };

	procs->text.size = 0;
	if (line.size)
		buf_add(&procs->text, line.bytes, line.size);

	const char *words = buf_string(&procs->text);

	for (const char *word = words; word < words + line.size; word += strlen(word) + 1)
		if (*word)
			VEC_PUSH(&command.argv, word_keep(procs, word));
	VEC_PUSH(&proc->commands, command);
}

static void proc_adopt(struct proc *parent, struct proc *child)
{
	child->parent = parent;
	child->depth = parent->depth + 1;
	*(parent->last_child ? &parent->last_child->next_sibling : &parent->first_child) = child;
	parent->last_child = child;
	child->knows_environment = parent->knows_environment;
	if (parent->environment.count)
		VEC_COPY(&child->environment, &parent->environment);
}

static void proc_begin(struct procs_report *procs, const struct event_context *context)
{
	const struct event *event = context->event;
	struct proc *proc = xcalloc(1, sizeof *proc);

	proc->pid = event->pid;
	proc->start_ns = event->time_ns;
	proc->name = word_keep(procs, context->process->name);
	context->process->notes[procs->report.slot] = proc;
	VEC_PUSH(&procs->all, proc);
	if (context->parent) {
		proc_adopt(context->parent->process->notes[procs->report.slot], proc);
		return;
	}
	cpu_time_read(event, &proc->cpu_before_ns);
	if (event->type != EVENT_ATTACH || event->attach.cause == ATTACH_SEIZED)
		command_at_attach(procs, proc, context);
}

static void proc_end(struct proc *proc, const struct event *event)
{
	proc->end_ns = event->time_ns;
	proc->has_cpu = cpu_time_read(event, &proc->cpu_ns);
	proc->cpu_ns -= MIN(proc->cpu_ns, proc->cpu_before_ns);
	proc->has_exited = event->type == EVENT_EXITED;
	proc->wait_status = proc->has_exited ? event->wait_status : 0;
	free(proc->environment.items);
	proc->environment = (word_list){ 0 };
}

/* Exec always stops, so its strings are had whole whatever -s says, unless the run was saved. */
static const struct arguments *exec_arguments(struct procs_report *procs,
					      struct event_context *context)
{
	static const struct style whole = { ARGUMENT_SIZE_MAX, .verbose = true, .fd_paths = true };

	arguments_read(&procs->arguments, &whole, context->call, AT_ENTRY);
	VEC_FOR_EACH (argument, &procs->arguments.list)
		if (argument->kind == VALUE_UNREADABLE)
			return event_context_arguments(context);
	return &procs->arguments;
}

static word_list words_of(struct procs_report *procs, const struct arguments *arguments,
			  const char *name)
{
	word_list words = { 0 };

	VEC_FOR_EACH (argument, &arguments->list) {
		if (argument->kind != VALUE_DATA || !argument_is(argument, name))
			continue;
		procs->has_cuts |= argument->is_cut;
		procs->text.size = 0;
		buf_printf(&procs->text, "%s%s", argument->text, argument->is_cut ? "..." : "");
		VEC_PUSH(&words, word_keep(procs, buf_string(&procs->text)));
	}
	return words;
}

/* By name alone. */
static int variable_compare(const void *left, const void *right)
{
	const char *a = *(const char *const *)left, *b = *(const char *const *)right;
	size_t a_length = strcspn(a, "="), b_length = strcspn(b, "=");
	int order = memcmp(a, b, MIN(a_length, b_length));

	return order ? order : (a_length > b_length) - (a_length < b_length);
}

static void changes_find(struct command *command, const word_list *before, const word_list *after)
{
	for (size_t i = 0, j = 0; i < before->count || j < after->count;) {
		struct env_change change = { i < before->count ? before->items[i] : NULL,
					     j < after->count ? after->items[j] : NULL };
		int order = change.before && change.after
				    ? variable_compare(&change.before, &change.after)
				    : 0;

		change.before = order > 0 ? NULL : change.before;
		change.after = order < 0 ? NULL : change.after;
		i += change.before != NULL;
		j += change.after != NULL;
		if (change.before != change.after)
			VEC_PUSH(&command->changes, change);
	}
}

static const char *program_of(struct procs_report *procs, struct event_context *context)
{
	const struct argument *path = arguments_find(event_context_arguments(context), "pathname");

	return word_keep(procs, path && path->text ? event_context_path(context, path, &procs->text)
						   : "?");
}

static bool command_relays(const struct command *command, const struct command *script)
{
	const word_list *argv = &command->argv;

	if (!script->program || argv->count < 2 || argv->count != script->argv.count + 1 ||
	    strcmp(path_name(argv->items[1]), path_name(script->program)) != 0)
		return false;
	for (size_t i = 1; i < script->argv.count; i++)
		if (argv->items[i + 1] != script->argv.items[i])
			return false;
	return true;
}

static void exec_take(struct procs_report *procs, struct proc *proc, struct event_context *context)
{
	const char *program = program_of(procs, context);

	proc->missed_error = context->error;
	proc->missed_program = context->error ? program : NULL;
	if (!context->has_succeeded)
		return;

	const struct arguments *arguments = exec_arguments(procs, context);
	word_list environment = words_of(procs, arguments, "envp");
	struct command command = {
		.time_ns = context->call->entry_ns,
		.program = program,
		.name = word_keep(procs, context->process->name),
		.argv = words_of(procs, arguments, "argv"),
		.folder = word_keep(procs, context->process->folder),
	};

	if (environment.count)
		qsort(environment.items, environment.count, sizeof(char *), variable_compare);
	if (proc->knows_environment)
		changes_find(&command, &proc->environment, &environment);
	free(proc->environment.items);
	proc->environment = environment;
	proc->knows_environment = true;
	command.is_relay =
		proc->commands.count &&
		command_relays(&command, &proc->commands.items[proc->commands.count - 1]);
	proc->name = command.name = command.is_relay ? proc->name : command.name;
	VEC_PUSH(&proc->commands, command);
}

static void folder_take(struct proc *proc, const char *folder)
{
	size_t commands = proc->commands.count;

	if (commands && proc->commands.items[commands - 1].folder == folder)
		return;
	for (size_t i = proc->folders.count; i-- > 0;) {
		if (proc->folders.items[i].commands != commands)
			break;
		if (proc->folders.items[i].folder == folder)
			return;
	}
	VEC_PUSH(&proc->folders, (struct folder_change){ folder, commands });
}

static void procs_take(struct report *self, struct event_context *context)
{
	struct procs_report *procs = (struct procs_report *)self;
	const struct event *event = context->event;

	if (!context->process)
		return;
	if (context->begins_process)
		proc_begin(procs, context);

	struct proc *proc = context->process->notes[self->slot];
	bool is_exec = event_context_is_exec(context);
	bool moves = event_context_is(context, "chdir") || event_context_is(context, "fchdir");

	proc->end_ns = event->time_ns;
	proc->threads += event->type == EVENT_ATTACH;
	if (context->ends_process)
		proc_end(proc, event);
	else if (is_exec && event->type == EVENT_ENTER)
		exec_arguments(procs, context); /* They are gone by its exit. */
	else if (is_exec)
		exec_take(procs, proc, context);
	else if (moves && context->has_succeeded && context->process->folder)
		folder_take(proc, word_keep(procs, context->process->folder));
}

static void procs_print(struct report *self, struct answer *answer)
{
	const struct procs_report *procs = (const struct procs_report *)self;

	proc_list_print(&procs->all, answer);
	if (procs->has_cuts)
		answer_note(answer,
			    "arguments and variables that end in ... were cut at %u bytes; give %s",
			    self->run_info->string_limit,
			    self->is_loaded ? "--report=procs to --save" : "a larger -s");
}

static struct report *procs_create(void)
{
	struct procs_report *procs = xcalloc(1, sizeof *procs);

	procs->report = (struct report){ .take = procs_take, .print = procs_print };
	return &procs->report;
}

const struct report_kind procs_report = {
	"procs",
	{ .syscalls = "execve,execveat,chdir,fchdir", .folders = true, .follows = true },
	procs_create,
};
