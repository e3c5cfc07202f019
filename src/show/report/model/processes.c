#include "show/report/model/processes.h"

#include <fcntl.h>
#include <sched.h>
#include <stdlib.h>

#include "core/base/path.h"
#include "core/event/attributes.h"
#include "core/event/call.h"
#include "show/decode/decode.h"
#include "show/report/model/effects.h"

const struct arguments *event_context_arguments(struct event_context *context)
{
	if (!context->has_arguments)
		arguments_read(&context->arguments, context->processes->style, context->call,
			       event_phase(context->event));
	context->has_arguments = true;
	return &context->arguments;
}

const struct argument *event_context_dirfd(struct event_context *context,
					   const struct argument *path)
{
	const struct argument *before = path > context->arguments.list.items ? path - 1 : NULL;

	return before && argument_is_descriptor(before) && before->format == NUMBER_DIRFD &&
			       before->number != AT_FDCWD
		       ? before
		       : NULL;
}

/* The working folder may have changed since the call's entry, even by the call itself. */
static struct view path_start(struct event_context *context, const struct argument *path)
{
	const struct argument *dirfd = event_context_dirfd(context, path);
	const char *start = context->process->folder;

	if (dirfd) {
		start = dirfd->text;
	} else {
		struct view link = fd_path_attribute(&context->call->captured, AT_ENTRY, AT_FDCWD);

		if (!link.error)
			return link;
	}
	return (struct view){ (const uint8_t *)start, start ? strlen(start) : 0, 0 };
}

const char *event_context_path(struct event_context *context, const struct argument *path,
			       struct buf *whole)
{
	whole->size = 0;
	if (path->text[0] != '/') {
		struct view start = path_start(context, path);
		const char *link = (const char *)start.bytes;

		if (!start.size || link[0] != '/') {
			buf_text(whole, path->text);
			return buf_string(whole);
		}
		path_append(whole, link, start.size);
	}
	path_append_unresolved(whole, path->text);
	return path_finish(whole);
}

static void name_set(struct traced_process *process, const char *name, size_t size)
{
	free(process->name);
	process->name = xstrndup(name, size);
}

static void process_begin(struct processes *processes)
{
	struct event_context *context = &processes->context;
	const struct event *event = context->event;
	const struct traced_process *parent = context->parent ? context->parent->process : NULL;
	struct traced_process *process = xcalloc(1, sizeof *process);

	process->pid = event->pid;
	process->start_ns = event->time_ns;
	process->name = xstrdup(parent ? parent->name : "?");
	map_put(&processes->by_pid, event->pid, process);
	context->process = process;
	context->begins_process = true;
	if (parent) {
		process->parent_pid = parent->pid;
		process->folder = parent->folder ? xstrdup(parent->folder) : NULL;
		return;
	}

	struct view name = pid_attribute_name(
		captured_attribute(event->captured, event_phase(event), ATTRIBUTE_PID, 0));

	if (name.size)
		name_set(process, (const char *)name.bytes, name.size);
	effects_learn_folder(context, event_phase(event));
}

/* Threads that were there before the attach are taken to share their descriptors. */
static struct descriptors *descriptors_at_birth(struct processes *processes)
{
	const struct event_context *context = &processes->context;
	const struct traced_thread *source = context->parent;

	if (source && !(source->clone_flags & CLONE_FILES) && context->begins_process)
		return descriptors_copy(source->descriptors);
	if (!source && !context->begins_process)
		source = map_get(&processes->threads, context->process->pid);
	if (!source)
		return descriptors_new(&processes->watcher);
	source->descriptors->references++;
	return source->descriptors;
}

static struct traced_thread *thread_begin(struct processes *processes)
{
	struct event_context *context = &processes->context;
	const struct event *event = context->event;
	struct traced_thread *thread = xcalloc(1, sizeof *thread);

	if (event->type == EVENT_ATTACH && event->attach.cause == ATTACH_BORN)
		context->parent = map_get(&processes->threads, event->attach.parent_tid);
	context->process = map_get(&processes->by_pid, event->pid);
	if (!context->process)
		process_begin(processes);
	thread->tid = event->tid;
	thread->process = context->process;
	thread->process->threads++;
	thread->descriptors = descriptors_at_birth(processes);
	map_put(&processes->threads, event->tid, thread);
	return thread;
}

/* It is no longer among `threads`. */
static void thread_free(struct processes *processes, struct traced_thread *thread)
{
	struct traced_process *process = thread->process;

	effects_release_operands(thread);
	descriptors_release(thread->descriptors);
	free(thread);
	if (--process->threads)
		return;
	map_remove(&processes->by_pid, process->pid);
	free(process->name);
	free(process->folder);
	free(process);
}

static void thread_supersede(struct processes *processes, const struct event *event)
{
	struct traced_thread *heir = map_remove(&processes->threads, event->former_tid);

	if (!heir)
		return;
	processes->context.ousted = map_remove(&processes->threads, event->tid);
	heir->tid = event->tid;
	map_put(&processes->threads, event->tid, heir);
}

static void syscall_sight(struct event_context *context)
{
	struct call *call = context->call;

	context->number = call_effective_number(call);

	const char *name = syscall_name(call->abi, context->number);

	context->syscall = name ? name : "?";
	if (context->event->type == EVENT_EXIT)
		context->error = decode_error(call);
	else if (event_context_is(context, "clone") || event_context_is(context, "clone3"))
		context->thread->clone_flags =
			event_context_is(context, "clone")
				? call->regs[0]
				: (uint64_t)arguments_number(event_context_arguments(context),
							     "flags", 0);
	else if (event_context_is(context, "fork") || event_context_is(context, "vfork"))
		context->thread->clone_flags = event_context_is(context, "vfork") ? CLONE_VM : 0;
}

static void program_name(struct event_context *context)
{
	const struct arguments *arguments = event_context_arguments(context);
	const char *path = arguments_text(arguments, "pathname");

	if (path && !path[0])
		path = arguments_text(arguments, "dirfd");
	if (path)
		name_set(context->process, path_name(path), strlen(path_name(path)));
}

static void call_sight(struct event_context *context)
{
	const struct event *event = context->event;

	context->call = event->call;
	if (!event->call->symbol)
		syscall_sight(context);
	context->has_succeeded =
		event->type == EVENT_EXIT && event->call->end == CALL_RETURNED && !context->error;
	if (context->has_succeeded && event_context_is_exec(context))
		program_name(context);
	if (!event->call->symbol)
		effects_before(context);
}

static bool ends_thread(const struct event *event)
{
	return event->type == EVENT_EXITED || event->type == EVENT_DETACH;
}

struct event_context *processes_before(struct processes *processes, const struct event *event)
{
	struct event_context *context = &processes->context;

	*context = (struct event_context){
		.event = event,
		.syscall = "",
		.made = { context->made.items, 0, context->made.capacity },
		.processes = processes,
		.arguments = context->arguments,
	};
	if (event->type == EVENT_START || event->type == EVENT_END || event->type == EVENT_LOST)
		return context;
	if (event->type == EVENT_SUPERSEDED)
		thread_supersede(processes, event);
	context->thread = map_get(&processes->threads, event->tid);
	if (!context->thread)
		context->thread = thread_begin(processes);
	context->process = context->thread->process;
	context->ends_process = ends_thread(event) && context->process->threads == 1;
	if (event->type == EVENT_ENTER || event->type == EVENT_EXIT)
		call_sight(context);
	return context;
}

void processes_after(struct processes *processes)
{
	struct event_context *context = &processes->context;
	const struct event *event = context->event;

	if (context->syscall[0]) {
		effects_after(context);
	} else if (context->ousted) {
		thread_free(processes, context->ousted);
	} else if (event->type == EVENT_EXEC) {
		effects_unshare(context->thread);
		descriptors_exec(context->thread->descriptors);
	} else if (ends_thread(event)) {
		thread_free(processes, map_remove(&processes->threads, event->tid));
	} else if (event->type == EVENT_END) {
		MAP_FOR_EACH (entry, &processes->threads)
			thread_free(processes, entry->value);
		map_free(&processes->threads);
	}
}
