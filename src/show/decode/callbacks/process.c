/* The lists that exec takes, and wait statuses. */
#include <stdio.h>
#include <sys/wait.h>

#include "core/base/alloc.h"
#include "core/event/namespaces.h"
#include "show/decode/walk.h"

enum { POINTERS_AHEAD = 512 };

/* Loads the next pointer of a list. At a stop it takes some more, so that one read serves many. */
static bool list_load(struct walk *walk, struct region *rest, const struct type *pointer)
{
	if (rest->loaded < pointer->size)
		region_fetch(walk, rest, walk->captured->is_past ? pointer->size : POINTERS_AHEAD);
	return rest->loaded >= pointer->size;
}

static bool list_has_more(struct walk *walk, struct region *rest, const struct type *pointer)
{
	return list_load(walk, rest, pointer) && region_uint(rest, 0, pointer->size);
}

/* string_list(type(pointer)): pointers up to a NULL. */
CALLBACK(string_list)
{
	const struct type *pointer = walk_type(walk, via->args[0]);
	struct region rest = *via->region;

	if (!list_load(walk, &rest, pointer)) {
		emit_unreadable(walk, &rest);
		return;
	}
	emit_open(walk, GROUP_ARRAY);
	for (uint64_t left = walk_element_limit(walk); left && list_has_more(walk, &rest, pointer);
	     left--) {
		walk_value(walk, pointer, &rest);
		rest = region_after(&rest, pointer->size);
	}
	if (!list_load(walk, &rest, pointer))
		emit_more(walk, &rest);
	else if (list_has_more(walk, &rest, pointer))
		emit_more(walk, NULL);
	emit_close(walk, GROUP_ARRAY);
}

/* environment(type(pointer)): without -v, just how many variables there are. */
CALLBACK(environment)
{
	const struct type *pointer = walk_type(walk, via->args[0]);
	struct region rest = *via->region;
	unsigned count = 0;
	char comment[48];

	if (walk->style->verbose || !list_load(walk, &rest, pointer)) {
		callback_string_list(walk, via);
		return;
	}
	for (; list_has_more(walk, &rest, pointer); count++)
		rest = region_after(&rest, pointer->size);
	emit_number(walk, NUMBER_POINTER, via->region->address);
	snprintf(comment, sizeof comment, "%u var%s%s", count, count == 1 ? "" : "s",
		 rest.loaded < pointer->size ? ", unterminated" : "");
	emit_comment(walk, comment);
}

/* Returns the bits of `status` that it has not accounted for. */
static uint32_t emit_wait_cause(struct walk *walk, uint32_t status, const struct type *signal)
{
	if (WIFSTOPPED(status)) {
		emit_term(walk, "WIFSTOPPED(s) && WSTOPSIG(s) == ", "stopped");
		walk_number_with_names(walk, signal, WSTOPSIG(status) & 0x7f);
		if (WSTOPSIG(status) & 0x80)
			emit_truth(walk, " | 0x80", "syscall");
	} else if (WIFSIGNALED(status)) {
		emit_term(walk, "WIFSIGNALED(s) && WTERMSIG(s) == ", "killed");
		walk_number_with_names(walk, signal, WTERMSIG(status));
		if (WCOREDUMP(status))
			emit_truth(walk, " && WCOREDUMP(s)", "core_dumped");
		return status & ~0xff;
	} else if (WIFEXITED(status)) {
		emit_term(walk, "WIFEXITED(s) && WEXITSTATUS(s) == ", "exited");
		emit_number(walk, NUMBER_UNSIGNED, WEXITSTATUS(status));
		return status & ~0xff00;
	} else {
		emit_truth(walk, "WIFCONTINUED(s)", "continued");
	}
	return status & ~0xffff;
}

/* wait_status(type(signal), type(ptrace event)) */
CALLBACK(wait_status)
{
	uint32_t status = via->number;

	if ((status & 0xff) == 0xff && !WIFCONTINUED(status)) {
		emit_number(walk, NUMBER_HEX, status);
		return;
	}
	emit_open(walk, GROUP_FORMULA);
	emit_glue(walk, "{");

	uint32_t rest = emit_wait_cause(walk, status, walk_type(walk, via->args[0]));

	emit_glue(walk, "}");
	if (rest >> 16) {
		emit_term(walk, "|", "event");
		walk_number(walk, walk_type(walk, via->args[1]), rest >> 16);
		emit_glue(walk, "<<16");
	}
	if (rest & 0xffff) {
		emit_term(walk, "|", "rest");
		emit_number(walk, NUMBER_HEX, rest & 0xffff);
	}
	emit_close(walk, GROUP_FORMULA);
}

/* namespaces(flags, pid): with -e namespace, those of these kinds that a thread is now in. */
CALLBACK(namespaces)
{
	char label[16];

	for (size_t i = 0; walk->style->namespaces && i < ARRAY_LENGTH(namespace_kinds); i++) {
		const struct namespace_kind *kind = &namespace_kinds[i];
		uint64_t inode;

		if (!(via->args[0] & kind->flag))
			continue;

		struct view attribute =
			captured_attribute(walk->captured, AT_EXIT, ATTRIBUTE_NAMESPACE,
					   (uint64_t)via->args[1] << 32 | kind->flag);

		snprintf(label, sizeof label, "%s:[", kind->name);
		walk->sink->key(walk->sink, kind->name, FIELD_BARE);
		emit_wrap_open(walk, label);
		if (attribute.size == sizeof inode) {
			memcpy(&inode, attribute.bytes, sizeof inode);
			emit_number(walk, NUMBER_UNSIGNED, inode);
		} else {
			emit_value(walk, &(struct value){ .kind = VALUE_UNKNOWN });
		}
		emit_wrap_close(walk, "]");
	}
}
