/*
 * Unwinds a stack with libdw or libunwind, from a stopped thread's memory or from a copy of the top
 * of its stack. A walk that ends before the outermost frame says why.
 */
#ifndef STRATA_SYMBOLS_UNWIND_H
#define STRATA_SYMBOLS_UNWIND_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "abi.h"
#include "capture/symbols/maps.h"
#include "core/base/buf.h"
#include "core/base/cursor.h"
#include "frame_table.h"
#include "registers.h"

#define TOO_MANY_FRAMES "too many stack frames"

enum unwind_back_end { UNWIND_LIBDW, UNWIND_LIBUNWIND };

/* Where a stack starts. The tracer says, since the thread's own ip may be in code of ours. */
struct unwind_start {
	pid_t tid;
	enum abi abi;
	uint64_t ip;
	uint64_t regs[MOST_REGISTERS]; /* By DWARF number. */
	bool after_syscall;            /* `ip` follows the instruction that the thread is in. */
	/* Reads the thread's memory, and returns how many bytes it got. */
	size_t (*read)(void *context, uint64_t address, void *into, size_t size);
	void *context;
	struct cursor copy; /* Without `read`, this is all there is: the top of the stack. */
};

/* One for each address space. It notices by itself when code is mapped that it has not seen. */
struct unwinder *unwinder_new(enum unwind_back_end back_end, bool with_source_lines);
void unwinder_free(struct unwinder *unwinder);

/* Code may have been unmapped, so what is known of addresses no longer holds. */
void unwinder_forget(struct unwinder *unwinder);

/* Lets go of the files that `maps`, the process's present ones, lacks. `unwinder` may be NULL. */
void unwinder_forget_unmapped(struct unwinder *unwinder, const struct maps *maps);

/* Appends the stack in the form of core/event/stack.h. */
void unwinder_walk(struct unwinder *unwinder, const struct unwind_start *start, struct buf *stack);

struct walked_frame {
	uint64_t ip;
	enum arrival arrival;
	const struct cached_frame *cached;
	const struct mapping *mapping;
	struct image *image; /* May be NULL. */
};

/* The frames in code that the last such walk passed. They are good until the unwinder's next use.
 */
const struct walked_frame *unwinder_last_walk(const struct unwinder *unwinder, size_t *count);

/*
 * For stacks that are walked when the process has moved on, or is gone. This one starts with its
 * parent's code, if it has a parent, and is told of each mapping. /proc only fills the gaps.
 */
struct unwinder *unwinder_new_for_past(const struct unwinder *parent, bool with_source_lines);
void unwinder_note_mapping(struct unwinder *unwinder, const struct mapping *mapping);

/* What it took to find an allocation site. */
struct allocation_site_reach {
	uint64_t size;   /* Of the top of the stack that was read, or wanted. */
	bool is_wrapped; /* The walk began in a wrapper. */
	bool is_short;   /* The copy ended before the allocation site. */
};

/*
 * Appends an ATTRIBUTE_ALLOCATION_SITE, from an address that a call has returned to. It takes its
 * own unwinder.
 */
struct unwinder *unwinder_new_for_allocation_sites(void);
struct allocation_site_reach unwinder_find_allocation_site(struct unwinder *unwinder,
							   const struct unwind_start *start,
							   struct buf *allocation_site);

#endif
