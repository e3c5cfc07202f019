#include "report/model/processes.h"

#include <fcntl.h>
#include <sched.h>
#include <stdlib.h>

#include "base/path.h"
#include "decode/decode.h"
#include "event/call.h"
#include "event/facts.h"
#include "report/model/effects.h"

const struct arguments *sighting_arguments(struct sighting *sighting)
{
	if (!sighting->has_arguments)
		arguments_read(&sighting->arguments, sighting->processes->style, sighting->call,
			       event_phase(sighting->event));
	sighting->has_arguments = true;
	return &sighting->arguments;
}

const struct argument *sighting_dirfd(struct sighting *sighting, const struct argument *path)
{
	const struct argument *before = path > sighting->arguments.list.items ? path - 1 : NULL;

	return before && argument_is_descriptor(before) && before->format == NUMBER_DIRFD &&
			       before->number != AT_FDCWD
		       ? before
		       : NULL;
}

/* The working folder may have changed since the call's entry, even by the call itself. */
static struct view path_start(struct sighting *sighting, const struct argument *path)
{
	const struct argument *dirfd = sighting_dirfd(sighting, path);
	const char *start = sighting->process->folder;

	if (dirfd) {
		start = dirfd->text;
	} else {
		struct view link = fd_path_fact(&sighting->call->evidence, AT_ENTRY, AT_FDCWD);

		if (!link.error)
			return link;
	}
	return (struct view){ (const uint8_t *)start, start ? strlen(start) : 0, 0 };
}

const char *sighting_path(struct sighting *sighting, const struct argument *path, struct buf *whole)
{
	whole->size = 0;
	if (path->text[0] != '/') {
		struct view start = path_start(sighting, path);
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
	struct sighting *sighting = &processes->sighting;
	const struct event *event = sighting->event;
	const struct traced_process *parent = sighting->parent ? sighting->parent->process : NULL;
	struct traced_process *process = xcalloc(1, sizeof *process);

	process->pid = event->pid;
	process->start_ns = event->time_ns;
	process->name = xstrdup(parent ? parent->name : "?");
	map_put(&processes->by_pid, event->pid, process);
	sighting->process = process;
	sighting->begins_process = true;
	if (parent) {
		process->parent_pid = parent->pid;
		process->folder = parent->folder ? xstrdup(parent->folder) : NULL;
		return;
	}

	struct view name =
		pid_fact_name(evidence_fact(event->evidence, event_phase(event), FACT_PID, 0));

	if (name.size)
		name_set(process, (const char *)name.bytes, name.size);
	effects_learn_folder(sighting, event_phase(event));
}

/* Threads that were there before the attach are taken to share their descriptors. */
static struct descriptors *descriptors_at_birth(struct processes *processes)
{
	const struct sighting *sighting = &processes->sighting;
	const struct traced_thread *source = sighting->parent;

	if (source && !(source->clone_flags & CLONE_FILES) && sighting->begins_process)
		return descriptors_copy(source->descriptors);
	if (!source && !sighting->begins_process)
		source = map_get(&processes->threads, sighting->process->pid);
	if (!source)
		return descriptors_new(&processes->watcher);
	source->descriptors->references++;
	return source->descriptors;
}

static struct traced_thread *thread_begin(struct processes *processes)
{
	struct sighting *sighting = &processes->sighting;
	const struct event *event = sighting->event;
	struct traced_thread *thread = xcalloc(1, sizeof *thread);

	if (event->type == EVENT_ATTACH && event->attach.cause == ATTACH_BORN)
		sighting->parent = map_get(&processes->threads, event->attach.parent_tid);
	sighting->process = map_get(&processes->by_pid, event->pid);
	if (!sighting->process)
		process_begin(processes);
	thread->tid = event->tid;
	thread->process = sighting->process;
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
	processes->sighting.ousted = map_remove(&processes->threads, event->tid);
	heir->tid = event->tid;
	map_put(&processes->threads, event->tid, heir);
}

static void syscall_sight(struct sighting *sighting)
{
	struct call *call = sighting->call;

	sighting->number = call_effective_number(call);

	const char *name = syscall_name(call->abi, sighting->number);

	sighting->syscall = name ? name : "?";
	if (sighting->event->type == EVENT_EXIT)
		sighting->error = decode_error(call);
	else if (sighting_is(sighting, "clone") || sighting_is(sighting, "clone3"))
		sighting->thread->clone_flags =
			sighting_is(sighting, "clone")
				? call->regs[0]
				: (uint64_t)arguments_number(sighting_arguments(sighting), "flags",
							     0);
	else if (sighting_is(sighting, "fork") || sighting_is(sighting, "vfork"))
		sighting->thread->clone_flags = sighting_is(sighting, "vfork") ? CLONE_VM : 0;
}

static void program_name(struct sighting *sighting)
{
	const struct arguments *arguments = sighting_arguments(sighting);
	const char *path = arguments_text(arguments, "pathname");

	if (path && !path[0])
		path = arguments_text(arguments, "dirfd");
	if (path)
		name_set(sighting->process, path_name(path), strlen(path_name(path)));
}

static void call_sight(struct sighting *sighting)
{
	const struct event *event = sighting->event;

	sighting->call = event->call;
	if (!event->call->symbol)
		syscall_sight(sighting);
	sighting->has_succeeded =
		event->type == EVENT_EXIT && event->call->end == CALL_RETURNED && !sighting->error;
	if (sighting->has_succeeded && sighting_is_exec(sighting))
		program_name(sighting);
	if (!event->call->symbol)
		effects_before(sighting);
}

static bool ends_thread(const struct event *event)
{
	return event->type == EVENT_EXITED || event->type == EVENT_DETACH;
}

struct sighting *processes_before(struct processes *processes, const struct event *event)
{
	struct sighting *sighting = &processes->sighting;

	*sighting = (struct sighting){
		.event = event,
		.syscall = "",
		.made = { sighting->made.items, 0, sighting->made.capacity },
		.processes = processes,
		.arguments = sighting->arguments,
	};
	if (event->type == EVENT_START || event->type == EVENT_END || event->type == EVENT_LOST)
		return sighting;
	if (event->type == EVENT_SUPERSEDED)
		thread_supersede(processes, event);
	sighting->thread = map_get(&processes->threads, event->tid);
	if (!sighting->thread)
		sighting->thread = thread_begin(processes);
	sighting->process = sighting->thread->process;
	sighting->ends_process = ends_thread(event) && sighting->process->threads == 1;
	if (event->type == EVENT_ENTER || event->type == EVENT_EXIT)
		call_sight(sighting);
	return sighting;
}

void processes_after(struct processes *processes)
{
	struct sighting *sighting = &processes->sighting;
	const struct event *event = sighting->event;

	if (sighting->syscall[0]) {
		effects_after(sighting);
	} else if (sighting->ousted) {
		thread_free(processes, sighting->ousted);
	} else if (event->type == EVENT_EXEC) {
		effects_unshare(sighting->thread);
		descriptors_exec(sighting->thread->descriptors);
	} else if (ends_thread(event)) {
		thread_free(processes, map_remove(&processes->threads, event->tid));
	} else if (event->type == EVENT_END) {
		MAP_FOR_EACH (entry, &processes->threads)
			thread_free(processes, entry->value);
		map_free(&processes->threads);
	}
}
