/*
 * Walks stacks. What is learned of each address is kept as a cached frame, so a stack of known
 * addresses costs a page or two of the thread's memory, and a lookup and a copy for each frame.
 */
#include "capture/symbols/unwind.h"

#include <stdlib.h>

#include "capture/symbols/cached_frame.h"
#include "capture/symbols/idioms.h"
#include "capture/symbols/libunwind.h"
#include "core/base/map.h"
#include "core/event/stack.h"

#define READER_FAILED "the reader of debug information has failed"

enum { MOST_CACHED_FRAMES = 1 << 16 };

/* An allocation site's callers only help to identify it, so few of them are looked for. */
enum { MOST_CALLERS = 3, CALLERS_REACH_MAX = 2048 };

/* The image behind a mapping that a stack has passed through. */
struct mapped_image {
	uint64_t start, offset;
	dev_t device;
	ino_t inode;
	struct image *image; /* Held, or only pinned if the unwinder is for the past. */
};

struct unwinder {
	struct unw_addr_space *libunwind; /* NULL if libdw is the back end. */
	bool with_source_lines, for_allocation_sites, for_past;
	struct maps maps;
	bool maps_are_fresh; /* They were read during this walk. */
	struct map cached_frames[ARRIVAL_COUNT];
	VEC(struct mapped_image) images;
	VEC(struct walked_frame) last_walk;
};

struct unwinder *unwinder_new(enum unwind_back_end back_end, bool with_source_lines)
{
	struct unwinder *unwinder = xcalloc(1, sizeof *unwinder);

	unwinder->libunwind = back_end == UNWIND_LIBUNWIND ? libunwind_new() : NULL;
	unwinder->with_source_lines = with_source_lines;
	return unwinder;
}

static void cached_frames_clear(struct unwinder *unwinder)
{
	for (size_t arrival = 0; arrival < ARRIVAL_COUNT; arrival++) {
		MAP_FOR_EACH (entry, &unwinder->cached_frames[arrival])
			cached_frame_free(entry->value);
		map_free(&unwinder->cached_frames[arrival]);
	}
	if (unwinder->libunwind)
		libunwind_forget(unwinder->libunwind);
}

void unwinder_forget(struct unwinder *unwinder)
{
	cached_frames_clear(unwinder);
	maps_free(&unwinder->maps);
}

static bool is_image_of(const struct mapped_image *mapped, const struct mapping *mapping)
{
	return mapping && mapping->inode == mapped->inode && mapping->device == mapped->device &&
	       mapping->start - mapping->offset == mapped->start - mapped->offset;
}

/* Lets go of the images that `maps` lacks, and so of the cached frames, which point into images. */
static bool images_prune(struct unwinder *unwinder, const struct maps *maps)
{
	size_t kept = 0, count = unwinder->images.count;

	VEC_FOR_EACH (mapped, &unwinder->images) {
		if (is_image_of(mapped, maps_find(maps, mapped->start)))
			unwinder->images.items[kept++] = *mapped;
		else if (unwinder->for_past)
			image_unpin(mapped->image);
		else
			image_release(mapped->image);
	}
	unwinder->images.count = kept;
	if (kept < count)
		cached_frames_clear(unwinder);
	return kept < count;
}

void unwinder_forget_unmapped(struct unwinder *unwinder, const struct maps *maps)
{
	if (unwinder && images_prune(unwinder, maps))
		maps_free(&unwinder->maps);
}

void unwinder_free(struct unwinder *unwinder)
{
	if (!unwinder)
		return;
	unwinder_forget(unwinder);
	images_prune(unwinder, &unwinder->maps);
	free(unwinder->images.items);
	free(unwinder->last_walk.items);
	if (unwinder->libunwind)
		libunwind_free(unwinder->libunwind);
	free(unwinder);
}

/* The process may have other code by now, so all that is taken from /proc is what is missing. */
static void maps_complete(struct unwinder *unwinder, pid_t tid, uint64_t address)
{
	struct maps now;

	maps_read(&now, tid);

	const struct mapping *mapping = maps_find(&now, address);

	if (mapping && mapping->is_executable)
		maps_insert(&unwinder->maps, mapping);
	maps_free(&now);
}

static const struct mapping *code_at(struct unwinder *unwinder, pid_t tid, uint64_t address)
{
	const struct mapping *mapping = maps_find(&unwinder->maps, address);

	if (!mapping && unwinder->for_past) {
		maps_complete(unwinder, tid, address);
		mapping = maps_find(&unwinder->maps, address);
	} else if ((!mapping || !mapping->is_executable) && !unwinder->maps_are_fresh) {
		maps_free(&unwinder->maps);
		maps_read(&unwinder->maps, tid);
		unwinder->maps_are_fresh = true;
		mapping = maps_find(&unwinder->maps, address);
	}
	return mapping && mapping->is_executable ? mapping : NULL;
}

/*
 * Sets the query's image, and returns it if it is the caller's to release. No record tells an
 * unwinder for the past of a munmap, so it holds a file only while it makes a cached frame. If the
 * file is out of reach by then, what was read of it earlier serves.
 */
static struct image *find_image(struct unwinder *unwinder, pid_t tid,
				struct cached_frame_query *query)
{
	const struct mapping *mapping = query->mapping;
	const char *why;

	VEC_FOR_EACH (mapped, &unwinder->images)
		if (is_image_of(mapped, mapping))
			query->image = mapped->image;
	if (query->image && !unwinder->for_past)
		return NULL;

	struct image *image = image_of_mapping(tid, mapping, &why);

	if (!image || query->image)
		return image;
	query->image = image;
	VEC_PUSH(&unwinder->images,
		 (struct mapped_image){ mapping->start, mapping->offset, mapping->device,
					mapping->inode, image });
	if (!unwinder->for_past)
		return NULL;
	image_pin(image);
	return image;
}

/* NULL if there is no code at `ip`. */
static const struct cached_frame *cached_frame_at(struct unwinder *unwinder,
						  const struct unwind_start *start, uint64_t ip,
						  enum arrival arrival)
{
	struct cached_frame *cached = map_get(&unwinder->cached_frames[arrival], ip);

	if (cached)
		return cached;

	struct cached_frame_query query = {
		.abi = start->abi,
		.mapping = code_at(unwinder, start->tid, ip - (arrival != ARRIVAL_EXACT)),
		.ip = ip,
		.arrival = arrival,
		.with_source_lines = unwinder->with_source_lines,
		.for_allocation_sites = unwinder->for_allocation_sites,
	};

	if (!query.mapping)
		return NULL;

	struct image *borrowed = find_image(unwinder, start->tid, &query);

	cached = cached_frame_new(&query);
	image_release(borrowed);
	map_put(&unwinder->cached_frames[arrival], ip, cached);
	return cached;
}

/* Returns why it could not, or NULL. */
static const char *step(struct unwinder *unwinder, struct unwind_cursor *cursor,
			const struct cached_frame *cached)
{
	const uint64_t *sp = &cursor->regs.general[dwarf_sp(cursor->start->abi)];
	uint64_t old_sp = *sp, old_ip = cursor->regs.ip;
	bool by_libunwind = unwinder->libunwind && cached->fde && cursor->start->abi == ABI_X86_64;

	if (by_libunwind ? !libunwind_step(unwinder->libunwind, cursor, cached->pc, cached->fde,
					   cached->bias)
			 : !unwind_cursor_step(cursor, cached->rules, cached->bias))
		return "the caller's frame can't be read";
	return *sp == old_sp && cursor->regs.ip == old_ip ? "this frame is its own caller" : NULL;
}

static bool follows_call(struct unwind_cursor *cursor)
{
	uint64_t end = cursor->regs.ip, bytes;
	struct insn insn;

	for (size_t size = 1; size <= sizeof bytes; size++) {
		const struct code_range code = { .abi = cursor->start->abi,
						 .address = end - size,
						 .size = size,
						 .bytes = (const uint8_t *)&bytes };

		if (unwind_cursor_read(cursor, code.address, size, &bytes) &&
		    scan_decode(&code, code.address, &insn) && insn_is_call(&insn) &&
		    insn_end(&insn) == end)
			return true;
	}
	return false;
}

/*
 * A thread whose ip is outside all code has run nothing there. If a call through a bad pointer took
 * it there, the return address is as the call left it. A return to a smashed address leaves none.
 */
static bool leave_bad_address(struct unwinder *unwinder, struct unwind_cursor *cursor,
			      struct buf *stack)
{
	const struct stack_frame frame = {
		.module = "", .symbol = "", .file = "", .address = cursor->regs.ip
	};

	stack_add_frame(stack, &frame);
	return unwind_cursor_step(cursor, idiom_just_called(cursor->start->abi), 0) &&
	       code_at(unwinder, cursor->start->tid, cursor->regs.ip - 1) && follows_call(cursor);
}

/* Returns why the walk was cut short, or NULL. */
static const char *add_frames(struct unwinder *unwinder, struct unwind_cursor *cursor,
			      struct buf *stack)
{
	enum arrival arrival = cursor->start->after_syscall ? ARRIVAL_AFTER_SYSCALL : ARRIVAL_EXACT;

	for (size_t depth = 0; depth < STACK_FRAMES_MAX; depth++) {
		const struct cached_frame *cached =
			cached_frame_at(unwinder, cursor->start, cursor->regs.ip, arrival);

		if (!cached && !unwinder->maps.all.count)
			return "the process's memory map can't be read";
		if (!cached && arrival == ARRIVAL_EXACT && cursor->start->read) {
			if (!leave_bad_address(unwinder, cursor, stack))
				return "this address is not in any code, and no call led to it";
			arrival = ARRIVAL_AFTER_CALL;
			continue;
		}
		if (!cached)
			return "the next address is not in any code";
		buf_add(stack, cached->frames.bytes, cached->frames.size);
		VEC_PUSH(&unwinder->last_walk,
			 (struct walked_frame){ cursor->regs.ip, arrival, cached, &cached->mapping,
						cached->image });
		if (!cached->rules)
			return cached->cut;

		const char *cut = step(unwinder, cursor, cached);

		arrival = cached->rules->is_signal_frame ? ARRIVAL_EXACT : ARRIVAL_AFTER_CALL;
		/* Some runtimes end a stack with a return address of zero. */
		if (cut || (!cursor->regs.ip && arrival == ARRIVAL_AFTER_CALL && cached->fde))
			return cut;
	}
	return TOO_MANY_FRAMES;
}

static void begin(struct unwinder *unwinder, struct unwind_cursor *cursor,
		  const struct unwind_start *start)
{
	/* Code that is compiled as the program runs has ever new addresses. */
	if (unwinder->cached_frames[ARRIVAL_AFTER_CALL].count +
		    unwinder->cached_frames[ARRIVAL_EXACT].count >
	    MOST_CACHED_FRAMES) {
		if (unwinder->for_past)
			cached_frames_clear(unwinder);
		else
			unwinder_forget(unwinder);
	}
	unwinder->maps_are_fresh = false;
	/* Images go only between walks, since a walk holds on to cached frames. */
	if (!unwinder->for_past && !unwinder->maps.all.count) {
		maps_read(&unwinder->maps, start->tid);
		unwinder->maps_are_fresh = true;
		images_prune(unwinder, &unwinder->maps);
	}
	unwind_cursor_begin(cursor, start);
}

GUARDABLE static void walk(struct unwinder *unwinder, const struct unwind_start *start,
			   struct buf *stack)
{
	struct unwind_cursor cursor;

	begin(unwinder, &cursor, start);

	const char *cut = add_frames(unwinder, &cursor, stack);

	if (cut && !start->read && cursor.reach > start->copy.left)
		cut = "the stack is deeper than its copy";
	if (cut)
		stack_add_cut(stack, cut);
}

void unwinder_walk(struct unwinder *unwinder, const struct unwind_start *start, struct buf *stack)
{
	size_t size = stack->size;

	unwinder->last_walk.count = 0;
	GUARDED(&debug_info_guard, walk(unwinder, start, stack));
	if (debug_info_guard.has_failed) {
		unwinder->last_walk.count = 0;
		stack->size = size;
		stack_add_cut(stack, READER_FAILED);
	}
}

const struct walked_frame *unwinder_last_walk(const struct unwinder *unwinder, size_t *count)
{
	*count = unwinder->last_walk.count;
	return unwinder->last_walk.items;
}

struct unwinder *unwinder_new_for_past(const struct unwinder *parent, bool with_source_lines)
{
	struct unwinder *unwinder = unwinder_new(UNWIND_LIBDW, with_source_lines);

	unwinder->for_past = true;
	if (parent) {
		VEC_COPY(&unwinder->maps.all, &parent->maps.all);
		VEC_FOR_EACH (mapping, &unwinder->maps.all)
			mapping->path = xstrdup(mapping->path);
	}
	return unwinder;
}

void unwinder_note_mapping(struct unwinder *unwinder, const struct mapping *mapping)
{
	if (!maps_insert(&unwinder->maps, mapping))
		return;
	cached_frames_clear(unwinder);

	/* A new file may have both the address and the inode number of one that was deleted. */
	VEC_FOR_EACH (mapped, &unwinder->images)
		if (mapped->start - mapping->start < mapping->end - mapping->start)
			mapped->inode = (ino_t)-1;
	images_prune(unwinder, &unwinder->maps);
}

struct unwinder *unwinder_new_for_allocation_sites(void)
{
	struct unwinder *unwinder = unwinder_new(UNWIND_LIBDW, false);

	unwinder->for_allocation_sites = true;
	return unwinder;
}

/* Moves on to the caller's cached frame, or returns NULL. */
static const struct cached_frame *cached_frame_above(struct unwinder *unwinder,
						     struct unwind_cursor *cursor,
						     const struct cached_frame *cached)
{
	if (!cached->rules || step(unwinder, cursor, cached))
		return NULL;
	return cached_frame_at(unwinder, cursor->start, cursor->regs.ip,
			       cached->rules->is_signal_frame ? ARRIVAL_EXACT : ARRIVAL_AFTER_CALL);
}

static bool cached_frame_has_own(const struct cached_frame *cached)
{
	return cached->own_at < cached->frames.size;
}

static void add_wrapper_frame(struct buf *allocation_site, const struct cached_frame *cached)
{
	buf_add(allocation_site, cached->frames.bytes + cached->wrapper_at,
		cached->own_at - cached->wrapper_at);
}

/*
 * The allocation site's frames, and its callers' up to one that has a name. Returns how far that
 * reached.
 */
static uint64_t add_own_frames(struct unwinder *unwinder, struct unwind_cursor *cursor,
			       const struct cached_frame *cached, struct buf *allocation_site)
{
	uint64_t reach = cursor->reach, limit = reach + CALLERS_REACH_MAX;

	for (int callers = 0; cached && cached_frame_has_own(cached) && cursor->reach <= limit;
	     callers++) {
		buf_add(allocation_site, cached->frames.bytes + cached->own_at,
			cached->frames.size - cached->own_at);
		reach = cursor->reach;
		if (callers == MOST_CALLERS || (callers && cached->is_named))
			break;
		cached = cached_frame_above(unwinder, cursor, cached);
	}
	return cursor->reach <= limit ? cursor->reach : reach;
}

GUARDABLE static struct allocation_site_reach
site_find(struct unwinder *unwinder, const struct unwind_start *start, struct buf *allocation_site)
{
	struct unwind_cursor cursor;

	begin(unwinder, &cursor, start);

	const struct cached_frame *first =
		cached_frame_at(unwinder, start, start->ip,
				start->after_syscall ? ARRIVAL_AFTER_SYSCALL : ARRIVAL_AFTER_CALL);
	const struct cached_frame *cached = first, *wrapper = NULL;

	for (int depth = 0; cached && !cached_frame_has_own(cached); depth++) {
		wrapper = cached;
		cached = depth < STACK_FRAMES_MAX ? cached_frame_above(unwinder, &cursor, cached)
						  : NULL;
	}

	struct allocation_site_reach reach = { cursor.reach, wrapper != NULL,
					       !cached && !start->read &&
						       cursor.reach > start->copy.left };

	if (cached && cached->own_at)
		wrapper = cached;
	buf_char(allocation_site, wrapper != NULL);
	if (wrapper)
		add_wrapper_frame(allocation_site, cached ? wrapper : first);
	if (cached)
		reach.size = add_own_frames(unwinder, &cursor, cached, allocation_site);
	else if (reach.is_short)
		stack_add_cut(allocation_site, "its caller lay deeper than the fast path looked");
	else if (!wrapper || wrapper->rules || wrapper->cut)
		stack_add_cut(allocation_site, "its caller can't be found");
	return reach;
}

struct allocation_site_reach unwinder_find_allocation_site(struct unwinder *unwinder,
							   const struct unwind_start *start,
							   struct buf *allocation_site)
{
	volatile struct allocation_site_reach reach = { 0 };
	size_t size = allocation_site->size;

	GUARDED(&debug_info_guard, reach = site_find(unwinder, start, allocation_site));
	if (debug_info_guard.has_failed) {
		allocation_site->size = size;
		buf_char(allocation_site, false);
		stack_add_cut(allocation_site, READER_FAILED);
	}
	return reach;
}
