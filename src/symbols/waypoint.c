#include "symbols/waypoint.h"

#include <stdlib.h>

#include "base/text.h"
#include "event/stack.h"
#include "symbols/idioms.h"
#include "symbols/source.h"
#include "symbols/wrapper.h"

enum { LONGEST_ENTRY_CODE = 128 };

static const struct frame_rules *rules_without_tables(struct image *image, uint64_t address)
{
	const struct image_function *function = image_function_at(image, address);

	return function && function->not_called ? NULL : idiom_rules(image, function, address);
}

static bool starts_context(const struct image_function *function)
{
	return !strcmp(function->name, "__start_context") ||
	       !strcmp(function->name, "__startcontext");
}

static bool is_in_entry_code(struct image *image, uint64_t address)
{
	const struct image_function *function = image_function_at(image, address);

	/* A stripped loader's has neither a symbol nor unwind information. */
	if (!function)
		return address - image->file->header.e_entry < LONGEST_ENTRY_CODE;
	return function->not_called &&
	       (function->address == image->file->header.e_entry || starts_context(function));
}

static void find_rules(struct waypoint *waypoint, struct image *image, enum arrival arrival)
{
	uint64_t address = waypoint->pc - waypoint->bias;
	const struct go_function *go = gotable_find(image, address);

	if (is_in_entry_code(image, address) || (go && go->is_outermost))
		return;
	if (go && go->switches_stack) {
		waypoint->cut = "Go's runtime switched stacks here";
		return;
	}
	/*
	 * glibc ends clone's entry just before the system call, which the child returns from too.
	 */
	if (arrival == ARRIVAL_AFTER_SYSCALL && !go && !ehframe_find(image, address) &&
	    ehframe_find(image, address - SYSCALL_INSTRUCTION_SIZE)) {
		waypoint->pc -= SYSCALL_INSTRUCTION_SIZE;
		address -= SYSCALL_INSTRUCTION_SIZE;
	}
	waypoint->rules = rules_at(image, address);
	waypoint->fde = waypoint->rules && !go ? ehframe_find(image, address) : NULL;
	waypoint->rules = waypoint->rules ? waypoint->rules : rules_without_tables(image, address);
	if (!waypoint->rules)
		waypoint->cut = "this code has no unwind information";
	else if (waypoint->rules->ip.kind == RULE_UNDEFINED)
		waypoint->rules = NULL;
}

/* Adds the inlined frames at `address`, and leaves in `frame` the line of the function itself. */
static void add_source(struct waypoint *waypoint, struct image *image, uint64_t address,
		       struct stack_frame *frame)
{
	struct source_frame lines[MOST_SOURCE_FRAMES];
	size_t count = source_frames(image, address, lines);

	for (size_t i = 0; i < count; i++) {
		frame->file = lines[i].file;
		frame->line = lines[i].line;
		if (i + 1 == count)
			break;

		struct stack_frame inlined = *frame;

		inlined.symbol = demangle(lines[i].function);
		inlined.offset = 0;
		inlined.is_inlined = true;
		stack_add_frame(&waypoint->frames, &inlined);
	}
}

/* Whether `address` is the start of code that is returned to though it made no call. */
static bool is_trampoline(struct image *image, uint64_t address)
{
	const struct image_function *function = image_function_at(image, address);

	return function && function->address == address &&
	       (starts_context(function) || starts_with(function->name, "__restore") ||
		strstr(function->name, "_sigreturn")) &&
	       function->not_called;
}

static void study_image(struct waypoint *waypoint, struct image *image,
			const struct waypoint_query *query, struct stack_frame *frame)
{
	if (is_trampoline(image, query->ip - waypoint->bias))
		waypoint->pc = query->ip;

	uint64_t address = waypoint->pc - waypoint->bias;
	const struct image_function *function = image_function_at(image, address);

	if (function && !function->is_unnamed) {
		waypoint->folded_name = image_folded_name(image, function);
		frame->symbol =
			waypoint->folded_name ? waypoint->folded_name : demangle(function->name);
	}
	if (function)
		frame->offset = query->ip - waypoint->bias - function->address;
	/* libc's lines take long to read, and no maker is there. */
	if (query->with_source_lines || (query->for_makers && !wrapper_is_image(image)))
		add_source(waypoint, image, address, frame);
	waypoint->rules = idiom_signal_rules(image, query->ip - waypoint->bias);
	if (!waypoint->rules)
		find_rules(waypoint, image, query->arrival);
}

/* The outermost frame is the start-up code's, though it lies in the program. */
static void find_own_frames(struct waypoint *waypoint, struct image *image)
{
	struct stack_reader reader =
		stack_read((const uint8_t *)waypoint->frames.bytes, waypoint->frames.size);
	bool is_outermost = !waypoint->rules && !waypoint->cut;

	for (struct stack_frame frame;
	     stack_next(&reader, &frame) && (is_outermost || wrapper_is_frame(image, &frame));) {
		waypoint->wrapper_at = waypoint->own_at;
		waypoint->own_at = waypoint->frames.size - reader.in.left;
	}
}

struct waypoint *waypoint_new(const struct waypoint_query *query)
{
	const struct mapping *mapping = query->mapping;
	struct waypoint *waypoint = xcalloc(1, sizeof *waypoint);
	struct image *image = query->image;
	struct stack_frame frame = {
		.module = mapping->path,
		.symbol = "",
		.file = "",
		.address = query->ip - (*mapping->path ? mapping->start - mapping->offset : 0),
	};

	waypoint->pc = query->ip - (query->arrival != ARRIVAL_EXACT);
	if (image && image_abi(image) == query->abi && image_bias(image, mapping, &waypoint->bias))
		study_image(waypoint, image, query, &frame);
	else if (!mapping->inode) /* Compilers that run in the process keep frame pointers. */
		waypoint->rules = idiom_frame_chain(query->abi);
	else
		waypoint->cut = "this module can't be read as an ELF file";
	stack_add_frame(&waypoint->frames, &frame);
	waypoint->is_named = frame.symbol[0];
	if (query->for_makers)
		find_own_frames(waypoint, image);
	return waypoint;
}

void waypoint_free(struct waypoint *waypoint)
{
	buf_free(&waypoint->frames);
	free(waypoint->folded_name);
	free(waypoint);
}
