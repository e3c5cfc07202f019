#include "capture/symbols/cached_frame.h"

#include <stdlib.h>

#include "capture/symbols/idioms.h"
#include "capture/symbols/source.h"
#include "capture/symbols/wrapper.h"
#include "core/base/text.h"
#include "core/event/stack.h"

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

static void find_rules(struct cached_frame *cached, struct image *image, enum arrival arrival)
{
	uint64_t address = cached->pc - cached->bias;
	const struct go_function *go = gotable_find(image, address);

	if (is_in_entry_code(image, address) || (go && go->is_outermost))
		return;
	if (go && go->switches_stack) {
		cached->cut = "Go's runtime switched stacks here";
		return;
	}
	/*
	 * glibc ends clone's entry just before the system call, which the child returns from too.
	 */
	if (arrival == ARRIVAL_AFTER_SYSCALL && !go && !ehframe_find(image, address) &&
	    ehframe_find(image, address - SYSCALL_INSTRUCTION_SIZE)) {
		cached->pc -= SYSCALL_INSTRUCTION_SIZE;
		address -= SYSCALL_INSTRUCTION_SIZE;
	}
	cached->rules = rules_at(image, address);
	cached->fde = cached->rules && !go ? ehframe_find(image, address) : NULL;
	cached->rules = cached->rules ? cached->rules : rules_without_tables(image, address);
	if (!cached->rules)
		cached->cut = "this code has no unwind information";
	else if (cached->rules->ip.kind == RULE_UNDEFINED)
		cached->rules = NULL;
}

/* Adds the inlined frames at `address`, and leaves in `frame` the line of the function itself. */
static void add_source(struct cached_frame *cached, struct image *image, uint64_t address,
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
		stack_add_frame(&cached->frames, &inlined);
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

static void study_image(struct cached_frame *cached, struct image *image,
			const struct cached_frame_query *query, struct stack_frame *frame)
{
	cached->image = image;
	if (is_trampoline(image, query->ip - cached->bias))
		cached->pc = query->ip;

	uint64_t address = cached->pc - cached->bias;
	const struct image_function *function = image_function_at(image, address);

	if (function && !function->is_unnamed) {
		cached->folded_name = image_folded_name(image, function);
		frame->symbol =
			cached->folded_name ? cached->folded_name : demangle(function->name);
	}
	if (function)
		frame->offset = query->ip - cached->bias - function->address;
	/* libc's lines take long to read, and no allocation site is there. */
	if (query->with_source_lines || (query->for_allocation_sites && !wrapper_is_image(image)))
		add_source(cached, image, address, frame);
	cached->rules = idiom_signal_rules(image, query->ip - cached->bias);
	if (!cached->rules)
		find_rules(cached, image, query->arrival);
}

/* The outermost frame is the start-up code's, though it lies in the program. */
static void find_own_frames(struct cached_frame *cached, struct image *image)
{
	struct stack_reader reader =
		stack_read((const uint8_t *)cached->frames.bytes, cached->frames.size);
	bool is_outermost = !cached->rules && !cached->cut;

	for (struct stack_frame frame;
	     stack_next(&reader, &frame) && (is_outermost || wrapper_is_frame(image, &frame));) {
		cached->wrapper_at = cached->own_at;
		cached->own_at = cached->frames.size - reader.in.left;
	}
}

struct cached_frame *cached_frame_new(const struct cached_frame_query *query)
{
	const struct mapping *mapping = query->mapping;
	struct cached_frame *cached = xcalloc(1, sizeof *cached);
	struct image *image = query->image;
	struct stack_frame frame = {
		.module = mapping->path,
		.symbol = "",
		.file = "",
		.address = query->ip - (*mapping->path ? mapping->start - mapping->offset : 0),
	};

	cached->mapping = *mapping;
	cached->mapping.path = xstrdup(mapping->path);
	cached->pc = query->ip - (query->arrival != ARRIVAL_EXACT);
	if (image && image_abi(image) == query->abi && image_bias(image, mapping, &cached->bias))
		study_image(cached, image, query, &frame);
	else if (!mapping->inode) /* Compilers that run in the process keep frame pointers. */
		cached->rules = idiom_frame_chain(query->abi);
	else
		cached->cut = "this module can't be read as an ELF file";
	stack_add_frame(&cached->frames, &frame);
	cached->is_named = frame.symbol[0];
	if (query->for_allocation_sites)
		find_own_frames(cached, image);
	return cached;
}

void cached_frame_free(struct cached_frame *cached)
{
	buf_free(&cached->frames);
	free(cached->folded_name);
	free(cached->mapping.path);
	free(cached);
}
