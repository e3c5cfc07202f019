/*
 * The descriptions say which values are descriptors, so a call makes one if it returns or writes
 * one. A descriptor is closed at the call's entry, since another thread may get its number before
 * the exit is seen.
 */
#include "show/report/model/effects.h"

#include <fcntl.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/ioctl.h>

#include "core/base/compat.h"
#include "core/base/text.h"
#include "core/event/attributes.h"

const char descriptor_calls[] =
	"open,openat,openat2,creat,open_by_handle_at,open_tree,close,close_range,dup,dup2,dup3,"
	"fcntl,fcntl64,ioctl,pipe,pipe2,socket,socketpair,accept,accept4,recvmsg,recvmmsg*,eventfd*"
	","
	"epoll_create*,signalfd*,timerfd_create,inotify_init*,fanotify_init,memfd_*,userfaultfd,"
	"pidfd_open,pidfd_getfd,perf_event_open,io_uring_setup,bpf,mq_open,fsopen,fsmount,fspick,"
	"landlock_create_ruleset,chdir,fchdir,unshare,clone,clone3,fork,vfork,execve,execveat";

/* What these make is closed on exec, with no flag to say so. */
static const char *const always_closing[] = {
	"pidfd_open", "pidfd_getfd",    "clone",
	"clone3",     "io_uring_setup", "bpf",
	"mq_open",    "seccomp",        "landlock_create_ruleset",
};

void effects_unshare(struct traced_thread *thread)
{
	struct descriptors *shared = thread->descriptors;

	if (shared->references == 1)
		return;
	thread->descriptors = descriptors_copy(shared);
	descriptors_release(shared);
}

void effects_release_operands(struct traced_thread *thread)
{
	for (size_t i = 0; i < OPERANDS_MAX; i++) {
		if (thread->operands[i])
			open_file_release(thread->operands[i], thread->descriptors->watcher);
		thread->operands[i] = NULL;
	}
}

static void folder_set(struct traced_process *process, const char *link, size_t size)
{
	free(process->folder);
	process->folder = link && link[0] == '/' ? xstrndup(link, size) : NULL;
}

bool effects_learn_folder(struct event_context *context, enum phase phase)
{
	struct view link = fd_path_attribute(context->event->captured, phase, AT_FDCWD);

	if (link.error || !link.size)
		return false;
	folder_set(context->process, (const char *)link.bytes, link.size);
	return true;
}

static void operands_learn(struct event_context *context)
{
	struct traced_thread *thread = context->thread;
	bool knows_folder =
		event_context_is_exec(context) && effects_learn_folder(context, AT_ENTRY);
	size_t count = 0;

	effects_release_operands(thread);
	VEC_FOR_EACH (argument, &event_context_arguments(context)->list) {
		if (argument_is_path(argument) && argument->text[0] != '/' && !count &&
		    !knows_folder)
			knows_folder = effects_learn_folder(context, AT_ENTRY);
		if (!argument_is_descriptor(argument) || argument->number < 0)
			continue;

		struct descriptor *descriptor = descriptors_learn(
			thread->descriptors, (int)argument->number, argument->text);

		if (descriptor && count < OPERANDS_MAX) {
			thread->operands[count] = descriptor->file;
			descriptor->file->references++;
		}
		count++;
	}
}

static bool closes_on_exec(struct event_context *context)
{
	for (size_t i = 0; i < ARRAY_LENGTH(always_closing); i++)
		if (event_context_is(context, always_closing[i]))
			return true;
	return arguments_have_constant(event_context_arguments(context), "_CLOEXEC");
}

static bool is_fcntl(const struct event_context *context)
{
	return event_context_is(context, "fcntl") || event_context_is(context, "fcntl64");
}

static bool is_output(const struct argument *argument)
{
	static const char *const names[] = { "ret",        "pipefd", "sv",
					     "parent_tid", "pidfd",  "cmsg_data" };

	for (size_t i = 0; i < ARRAY_LENGTH(names); i++)
		if (argument_is(argument, names[i]))
			return true;
	return false;
}

static void descriptor_make(struct event_context *context, const struct argument *made)
{
	struct traced_thread *thread = context->thread;
	bool is_copy = starts_with(context->syscall, "dup") || is_fcntl(context);
	bool is_received =
		argument_is(made, "cmsg_data") || event_context_is(context, "pidfd_getfd");
	struct open_file *file = is_copy ? thread->operands[0] : NULL;

	if (!file)
		file = open_file_new(made->text, is_copy       ? ORIGIN_EARLIER
						 : is_received ? ORIGIN_RECEIVED
							       : ORIGIN_MADE);

	struct descriptor *descriptor =
		descriptors_put(thread->descriptors, (int)made->number, file);

	descriptor->closes_on_exec = closes_on_exec(context);
	VEC_PUSH(&context->made, descriptor);
}

static bool was_made(const struct event_context *context, int64_t fd)
{
	VEC_FOR_EACH (made, &context->made)
		if ((*made)->fd == fd)
			return true;
	return false;
}

static void descriptors_make(struct event_context *context)
{
	const struct arguments *arguments = event_context_arguments(context);
	bool sends = starts_with(context->syscall, "send");
	int64_t given = -1;

	VEC_FOR_EACH (argument, &arguments->list) {
		if (!argument_is_descriptor(argument) || argument->number < 0)
			continue;

		/* dup2 and signalfd may return the descriptor that they were given first. */
		if (argument == arguments->list.items && !argument_is(argument, "pipefd") &&
		    !argument_is(argument, "ret"))
			given = argument->number;
		else if (is_output(argument) && !sends && argument->number != given &&
			 !was_made(context, argument->number))
			descriptor_make(context, argument);
	}
}

static void flags_change(struct event_context *context)
{
	const uint64_t *regs = context->call->regs;
	struct descriptor *descriptor = descriptors_get(context->thread->descriptors, (int)regs[0]);
	uint32_t op = regs[1];

	if (descriptor && is_fcntl(context) && op == F_SETFD)
		descriptor->closes_on_exec = regs[2] & FD_CLOEXEC;
	else if (descriptor && !is_fcntl(context) && (op == FIOCLEX || op == FIONCLEX))
		descriptor->closes_on_exec = op == FIOCLEX;
}

static void range_close(struct event_context *context)
{
	const uint64_t *regs = context->call->regs;

	if (regs[2] & CLOSE_RANGE_UNSHARE)
		effects_unshare(context->thread);
	descriptors_close_range(context->thread->descriptors, regs[0], regs[1],
				regs[2] & CLOSE_RANGE_CLOEXEC);
}

static void folder_change(struct event_context *context)
{
	const struct argument *target = event_context_arguments(context)->list.items;
	struct buf whole = { 0 };

	if (effects_learn_folder(context, AT_EXIT) || !target)
		return;

	const char *path = argument_is_path(target) ? event_context_path(context, target, &whole)
						    : target->text;

	folder_set(context->process, path, path ? strlen(path) : 0);
	buf_free(&whole);
}

void effects_before(struct event_context *context)
{
	bool moves = event_context_is(context, "chdir") || event_context_is(context, "fchdir");

	if (!context->processes->has_descriptors && !moves && !event_context_is_exec(context))
		return;
	if (context->event->type == EVENT_ENTER)
		operands_learn(context);
	if (!context->has_succeeded || (context->call->results[RESULT_FAULTS] & FAULT_IN_RESULT))
		return;
	descriptors_make(context);
	if (is_fcntl(context) || event_context_is(context, "ioctl"))
		flags_change(context);
	else if (event_context_is(context, "close_range"))
		range_close(context);
	else if (event_context_is(context, "unshare") && (context->call->regs[0] & CLONE_FILES))
		effects_unshare(context->thread);
	else if (moves)
		folder_change(context);
}

void effects_after(struct event_context *context)
{
	if (context->event->type == EVENT_EXIT)
		effects_release_operands(context->thread);
	else if (event_context_is(context, "close"))
		descriptors_close(context->thread->descriptors, (int)context->call->regs[0]);
}
