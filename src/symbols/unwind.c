/*
 * Walks a stack from waypoint to waypoint. Once its waypoints are known, a stack costs a page or
 * two of the thread's memory, and a table lookup and a copy for each frame.
 */
#include "symbols/unwind.h"

#include <stdlib.h>

#include "base/map.h"
#include "event/stack.h"
#include "symbols/idioms.h"
#include "symbols/libunwind.h"
#include "symbols/waypoint.h"

enum { MOST_FRAMES = 256, MOST_WAYPOINTS = 1 << 16 };

/* A maker's callers are only a help, and worth no more than this. */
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
	bool with_source_lines, for_makers, for_past;
	struct maps maps;
	bool maps_are_fresh; /* They were read during this walk. */
	struct map waypoints[ARRIVAL_COUNT];
	VEC(struct mapped_image) images;
};

struct unwinder *unwinder_new(enum unwind_back_end back_end, bool with_source_lines)
{
	struct unwinder *unwinder = xcalloc(1, sizeof *unwinder);

	unwinder->libunwind = back_end == UNWIND_LIBUNWIND ? libunwind_new() : NULL;
	unwinder->with_source_lines = with_source_lines;
	return unwinder;
}

static void waypoints_clear(struct unwinder *unwinder)
{
	for (size_t arrival = 0; arrival < ARRIVAL_COUNT; arrival++) {
		MAP_FOR_EACH (entry, &unwinder->waypoints[arrival])
			waypoint_free(entry->value);
		map_free(&unwinder->waypoints[arrival]);
	}
	if (unwinder->libunwind)
		libunwind_forget(unwinder->libunwind);
}

void unwinder_forget(struct unwinder *unwinder)
{
	waypoints_clear(unwinder);
	maps_free(&unwinder->maps);
}

static bool is_image_of(const struct mapped_image *mapped, const struct mapping *mapping)
{
	return mapping && mapping->inode == mapped->inode && mapping->device == mapped->device &&
	       mapping->start - mapping->offset == mapped->start - mapped->offset;
}

/* Lets go of the images that `maps` lacks, and so of the waypoints, which point into images. */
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
		waypoints_clear(unwinder);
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
 * unwinder for the past of a munmap, so it holds a file only while it makes a waypoint. If the file
 * is out of reach by then, what was read of it earlier serves.
 */
static struct image *find_image(struct unwinder *unwinder, pid_t tid, struct waypoint_query *query)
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
static const struct waypoint *waypoint_at(struct unwinder *unwinder,
					  const struct unwind_start *start, uint64_t ip,
					  enum arrival arrival)
{
	struct waypoint *waypoint = map_get(&unwinder->waypoints[arrival], ip);

	if (waypoint)
		return waypoint;

	struct waypoint_query query = {
		.abi = start->abi,
		.mapping = code_at(unwinder, start->tid, ip - (arrival != ARRIVAL_EXACT)),
		.ip = ip,
		.arrival = arrival,
		.with_source_lines = unwinder->with_source_lines,
		.for_makers = unwinder->for_makers,
	};

	if (!query.mapping)
		return NULL;

	struct image *borrowed = find_image(unwinder, start->tid, &query);

	waypoint = waypoint_new(&query);
	image_release(borrowed);
	map_put(&unwinder->waypoints[arrival], ip, waypoint);
	return waypoint;
}

/* Returns why it could not, or NULL. */
static const char *step(struct unwinder *unwinder, struct climb *climb,
			const struct waypoint *waypoint)
{
	const uint64_t *sp = &climb->regs.general[dwarf_sp(climb->start->abi)];
	uint64_t old_sp = *sp, old_ip = climb->regs.ip;
	bool by_libunwind = unwinder->libunwind && waypoint->fde && climb->start->abi == ABI_X86_64;

	if (by_libunwind ? !libunwind_step(unwinder->libunwind, climb, waypoint->pc, waypoint->fde,
					   waypoint->bias)
			 : !climb_step(climb, waypoint->rules, waypoint->bias))
		return "the caller's frame can't be read";
	return *sp == old_sp && climb->regs.ip == old_ip ? "this frame is its own caller" : NULL;
}

static bool follows_call(struct climb *climb)
{
	uint64_t end = climb->regs.ip, bytes;
	struct insn insn;

	for (size_t size = 1; size <= sizeof bytes; size++) {
		const struct code_range code = { .abi = climb->start->abi,
						 .address = end - size,
						 .size = size,
						 .bytes = (const uint8_t *)&bytes };

		if (climb_read(climb, code.address, size, &bytes) &&
		    scan_decode(&code, code.address, &insn) && insn_is_call(&insn) &&
		    insn_end(&insn) == end)
			return true;
	}
	return false;
}

/*
 * A thread that is where no code is has run nothing there. If a call through a bad pointer took it
 * there, the return address is as the call left it. A return to a smashed address leaves none.
 */
static bool leave_bad_address(struct unwinder *unwinder, struct climb *climb, struct buf *stack)
{
	const struct stack_frame frame = {
		.module = "", .symbol = "", .file = "", .address = climb->regs.ip
	};

	stack_add_frame(stack, &frame);
	return climb_step(climb, idiom_just_called(climb->start->abi), 0) &&
	       code_at(unwinder, climb->start->tid, climb->regs.ip - 1) && follows_call(climb);
}

/* Returns why the walk was cut short, or NULL. */
static const char *add_frames(struct unwinder *unwinder, struct climb *climb, struct buf *stack)
{
	enum arrival arrival = climb->start->after_syscall ? ARRIVAL_AFTER_SYSCALL : ARRIVAL_EXACT;

	for (size_t depth = 0; depth < MOST_FRAMES; depth++) {
		const struct waypoint *waypoint =
			waypoint_at(unwinder, climb->start, climb->regs.ip, arrival);

		if (!waypoint && !unwinder->maps.all.count)
			return "the process's memory map can't be read";
		if (!waypoint && arrival == ARRIVAL_EXACT && climb->start->read) {
			if (!leave_bad_address(unwinder, climb, stack))
				return "this address is not in any code, and no call led to it";
			arrival = ARRIVAL_AFTER_CALL;
			continue;
		}
		if (!waypoint)
			return "the next address is not in any code";
		buf_add(stack, waypoint->frames.bytes, waypoint->frames.size);
		if (!waypoint->rules)
			return waypoint->cut;

		const char *cut = step(unwinder, climb, waypoint);

		arrival = waypoint->rules->is_signal_frame ? ARRIVAL_EXACT : ARRIVAL_AFTER_CALL;
		/* Some runtimes end a stack with a return address of zero. */
		if (cut || (!climb->regs.ip && arrival == ARRIVAL_AFTER_CALL && waypoint->fde))
			return cut;
	}
	return "too many stack frames";
}

static void begin(struct unwinder *unwinder, struct climb *climb, const struct unwind_start *start)
{
	/* Code that is compiled as the program runs has ever new addresses. */
	if (unwinder->waypoints[ARRIVAL_AFTER_CALL].count +
		    unwinder->waypoints[ARRIVAL_EXACT].count >
	    MOST_WAYPOINTS) {
		if (unwinder->for_past)
			waypoints_clear(unwinder);
		else
			unwinder_forget(unwinder);
	}
	unwinder->maps_are_fresh = false;
	/* Images go only between walks, since a walk holds on to waypoints. */
	if (!unwinder->for_past && !unwinder->maps.all.count) {
		maps_read(&unwinder->maps, start->tid);
		unwinder->maps_are_fresh = true;
		images_prune(unwinder, &unwinder->maps);
	}
	climb_begin(climb, start);
}

void unwinder_walk(struct unwinder *unwinder, const struct unwind_start *start, struct buf *stack)
{
	struct climb climb;

	begin(unwinder, &climb, start);

	const char *cut = add_frames(unwinder, &climb, stack);

	if (cut && !start->read && climb.reach > start->copy.left)
		cut = "the stack is deeper than its copy";
	if (cut)
		stack_add_cut(stack, cut);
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
	waypoints_clear(unwinder);

	/* A new file may have both the place and the inode number of one that was deleted. */
	VEC_FOR_EACH (mapped, &unwinder->images)
		if (mapped->start - mapping->start < mapping->end - mapping->start)
			mapped->inode = (ino_t)-1;
	images_prune(unwinder, &unwinder->maps);
}

struct unwinder *unwinder_new_for_makers(void)
{
	struct unwinder *unwinder = unwinder_new(UNWIND_LIBDW, false);

	unwinder->for_makers = true;
	return unwinder;
}

/* Moves on to the caller's waypoint, or returns NULL. */
static const struct waypoint *waypoint_above(struct unwinder *unwinder, struct climb *climb,
					     const struct waypoint *waypoint)
{
	if (!waypoint->rules || step(unwinder, climb, waypoint))
		return NULL;
	return waypoint_at(unwinder, climb->start, climb->regs.ip,
			   waypoint->rules->is_signal_frame ? ARRIVAL_EXACT : ARRIVAL_AFTER_CALL);
}

static bool waypoint_has_own(const struct waypoint *waypoint)
{
	return waypoint->own_at < waypoint->frames.size;
}

static void add_wrapper_frame(struct buf *maker, const struct waypoint *waypoint)
{
	buf_add(maker, waypoint->frames.bytes + waypoint->wrapper_at,
		waypoint->own_at - waypoint->wrapper_at);
}

/* The maker's frames, and its callers' up to one that has a name. Returns how far that reached. */
static uint64_t add_own_frames(struct unwinder *unwinder, struct climb *climb,
			       const struct waypoint *waypoint, struct buf *maker)
{
	uint64_t reach = climb->reach, limit = reach + CALLERS_REACH_MAX;

	for (int callers = 0; waypoint && waypoint_has_own(waypoint) && climb->reach <= limit;
	     callers++) {
		buf_add(maker, waypoint->frames.bytes + waypoint->own_at,
			waypoint->frames.size - waypoint->own_at);
		reach = climb->reach;
		if (callers == MOST_CALLERS || (callers && waypoint->is_named))
			break;
		waypoint = waypoint_above(unwinder, climb, waypoint);
	}
	return climb->reach <= limit ? climb->reach : reach;
}

struct maker_reach unwinder_find_maker(struct unwinder *unwinder, const struct unwind_start *start,
				       struct buf *maker)
{
	struct climb climb;

	begin(unwinder, &climb, start);

	const struct waypoint *first =
		waypoint_at(unwinder, start, start->ip,
			    start->after_syscall ? ARRIVAL_AFTER_SYSCALL : ARRIVAL_AFTER_CALL);
	const struct waypoint *waypoint = first, *wrapper = NULL;

	for (int depth = 0; waypoint && !waypoint_has_own(waypoint); depth++) {
		wrapper = waypoint;
		waypoint = depth < MOST_FRAMES ? waypoint_above(unwinder, &climb, waypoint) : NULL;
	}

	struct maker_reach reach = { climb.reach, wrapper != NULL,
				     !waypoint && !start->read && climb.reach > start->copy.left };

	if (waypoint && waypoint->own_at)
		wrapper = waypoint;
	buf_char(maker, wrapper != NULL);
	if (wrapper)
		add_wrapper_frame(maker, waypoint ? wrapper : first);
	if (waypoint)
		reach.size = add_own_frames(unwinder, &climb, waypoint, maker);
	else if (reach.is_short)
		stack_add_cut(maker, "its caller lay deeper than the fast path looked");
	else if (!wrapper || wrapper->rules || wrapper->cut)
		stack_add_cut(maker, "its caller can't be found");
	return reach;
}
