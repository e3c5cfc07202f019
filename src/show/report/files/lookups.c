#include "show/report/files/lookups.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <stdio.h>

#include "core/base/text.h"

/* These act on a link itself, unless a flag says otherwise. */
static const char *const calls_on_links[] = {
	"*lstat*", "lchown*", "l*xattr", "readlink*", "unlink*", "rmdir",
	"rename*", "mkdir*",  "mknod*",  "symlink*",  "link*",   "name_to_handle_at",
};

/* How many paths come before it. That is the key of its attribute. */
static unsigned path_number(struct event_context *context, const struct argument *path)
{
	unsigned number = 0;

	for (const struct argument *before = event_context_arguments(context)->list.items;
	     before < path; before++)
		number += argument_is_path(before);
	return number;
}

bool argument_is_looked_up(struct event_context *context, const struct argument *argument)
{
	if (!argument_is_path(argument) || argument_is(argument, "buf"))
		return false;
	if (starts_with(context->syscall, "symlink") && !path_number(context, argument))
		return false;
	return argument->text[0] || event_context_is_exec(context);
}

static bool follows_last_link(struct event_context *context, unsigned number)
{
	const struct arguments *arguments = event_context_arguments(context);

	if (arguments_have_constant(arguments, "AT_SYMLINK_FOLLOW"))
		return number == 0;
	for (size_t i = 0; i < ARRAY_LENGTH(calls_on_links); i++)
		if (fnmatch(calls_on_links[i], context->syscall, 0) == 0)
			return false;
	return !arguments_have_constant(arguments, "NOFOLLOW") &&
	       !arguments_have_constant(arguments, "DONT_FOLLOW") &&
	       !(arguments_have_constant(arguments, "O_CREAT") &&
		 arguments_have_constant(arguments, "O_EXCL"));
}

static unsigned flags_of(struct event_context *context, unsigned number)
{
	bool is_in_root =
		arguments_have_constant(event_context_arguments(context), "RESOLVE_IN_ROOT");

	return (follows_last_link(context, number) ? LOOKUP_FOLLOWS : 0) |
	       (is_in_root ? LOOKUP_IN_ROOT : 0) |
	       (event_context_is_exec(context) ? LOOKUP_EXECUTES : 0) |
	       (strstr(context->syscall, "mount") ? LOOKUP_MOUNTS : 0);
}

static struct cursor steps_of(struct view attribute)
{
	return (struct cursor){ attribute.bytes, attribute.error ? 0 : attribute.size };
}

struct cursor lookup_of_path(struct event_context *context, const struct argument *path)
{
	static struct lookup_question question;
	struct captured *captured = &context->call->captured;
	const struct argument *dirfd = event_context_dirfd(context, path);
	unsigned number = path_number(context, path);

	question.dirfd = dirfd ? (int)dirfd->number : AT_FDCWD;
	question.flags = flags_of(context, number);

	/* The descriptor may be closed by now. The agent read its path from the process's root. */
	bool is_late = captured->is_past && dirfd && dirfd->text && path->text[0] != '/';
	size_t size = snprintf(question.path, sizeof question.path, "%s%s%s",
			       is_late ? dirfd->text : "", is_late ? "/" : "", path->text);

	if (size >= sizeof question.path)
		return (struct cursor){ 0 };
	return steps_of(captured_answer(captured, AT_ENTRY, ATTRIBUTE_LOOKUP, number, &question,
					sizeof question));
}

struct cursor lookup_of_program(struct event_context *context)
{
	static const struct lookup_question question = {
		.flags = LOOKUP_OF_PROGRAM | LOOKUP_EXECUTES,
	};
	const struct event *event = context->event;

	return steps_of(captured_answer(event->captured, event_phase(event), ATTRIBUTE_LOOKUP, 0,
					&question, sizeof question));
}
