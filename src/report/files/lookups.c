#include "report/files/lookups.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <stdio.h>

#include "base/text.h"

/* These act on a link itself, unless a flag says otherwise. */
static const char *const calls_on_links[] = {
	"*lstat*", "lchown*", "l*xattr", "readlink*", "unlink*", "rmdir",
	"rename*", "mkdir*",  "mknod*",  "symlink*",  "link*",   "name_to_handle_at",
};

/* How many paths come before it. That is the key of its fact. */
static unsigned path_number(struct sighting *sighting, const struct argument *path)
{
	unsigned number = 0;

	for (const struct argument *before = sighting_arguments(sighting)->list.items;
	     before < path; before++)
		number += argument_is_path(before);
	return number;
}

bool argument_is_looked_up(struct sighting *sighting, const struct argument *argument)
{
	if (!argument_is_path(argument) || argument_is(argument, "buf"))
		return false;
	if (starts_with(sighting->syscall, "symlink") && !path_number(sighting, argument))
		return false;
	return argument->text[0] || sighting_is_exec(sighting);
}

static bool follows_last_link(struct sighting *sighting, unsigned number)
{
	const struct arguments *arguments = sighting_arguments(sighting);

	if (arguments_have_constant(arguments, "AT_SYMLINK_FOLLOW"))
		return number == 0;
	for (size_t i = 0; i < ARRAY_LENGTH(calls_on_links); i++)
		if (fnmatch(calls_on_links[i], sighting->syscall, 0) == 0)
			return false;
	return !arguments_have_constant(arguments, "NOFOLLOW") &&
	       !arguments_have_constant(arguments, "DONT_FOLLOW") &&
	       !(arguments_have_constant(arguments, "O_CREAT") &&
		 arguments_have_constant(arguments, "O_EXCL"));
}

static unsigned flags_of(struct sighting *sighting, unsigned number)
{
	bool is_in_root = arguments_have_constant(sighting_arguments(sighting), "RESOLVE_IN_ROOT");

	return (follows_last_link(sighting, number) ? LOOKUP_FOLLOWS : 0) |
	       (is_in_root ? LOOKUP_IN_ROOT : 0) |
	       (sighting_is_exec(sighting) ? LOOKUP_EXECUTES : 0) |
	       (strstr(sighting->syscall, "mount") ? LOOKUP_MOUNTS : 0);
}

static struct cursor steps_of(struct view fact)
{
	return (struct cursor){ fact.bytes, fact.error ? 0 : fact.size };
}

struct cursor lookup_of_path(struct sighting *sighting, const struct argument *path)
{
	static struct lookup_question question;
	struct evidence *evidence = &sighting->call->evidence;
	const struct argument *dirfd = sighting_dirfd(sighting, path);
	unsigned number = path_number(sighting, path);

	question.dirfd = dirfd ? (int)dirfd->number : AT_FDCWD;
	question.flags = flags_of(sighting, number);

	/* The descriptor may be closed by now. The agent read its path from the process's root. */
	bool is_late = evidence->is_past && dirfd && dirfd->text && path->text[0] != '/';
	size_t size = snprintf(question.path, sizeof question.path, "%s%s%s",
			       is_late ? dirfd->text : "", is_late ? "/" : "", path->text);

	if (size >= sizeof question.path)
		return (struct cursor){ 0 };
	return steps_of(evidence_answer(evidence, AT_ENTRY, FACT_LOOKUP, number, &question,
					sizeof question));
}

struct cursor lookup_of_program(struct sighting *sighting)
{
	static const struct lookup_question question = {
		.flags = LOOKUP_OF_PROGRAM | LOOKUP_EXECUTES,
	};
	const struct event *event = sighting->event;

	return steps_of(evidence_answer(event->evidence, event_phase(event), FACT_LOOKUP, 0,
					&question, sizeof question));
}
