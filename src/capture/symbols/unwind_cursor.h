/*
 * An unwind cursor is the state of one walk up a stack: the registers of the frame that it has
 * reached, and a few pages of the thread's memory. Either back end moves it to the caller.
 */
#ifndef STRATA_SYMBOLS_UNWIND_CURSOR_H
#define STRATA_SYMBOLS_UNWIND_CURSOR_H

#include "capture/symbols/ehframe.h"
#include "capture/symbols/rules.h"
#include "capture/symbols/unwind.h"

enum { CURSOR_PAGE_SIZE = 4096, CURSOR_PAGES = 8 };

struct registers {
	uint64_t ip;
	uint64_t general[MOST_REGISTERS];
};

struct unwind_cursor {
	const struct unwind_start *start;
	struct registers regs; /* Of the frame that it has reached. */
	uint64_t reach;        /* How far above the first stack pointer it has tried to read. */
	struct unwind_cursor_page {
		uint64_t address;
		bool is_valid;
		uint8_t bytes[CURSOR_PAGE_SIZE];
	} pages[CURSOR_PAGES];
};

void unwind_cursor_begin(struct unwind_cursor *cursor, const struct unwind_start *start);

/* An integer of up to 8 bytes from the thread's memory. */
bool unwind_cursor_read(struct unwind_cursor *cursor, uint64_t address, size_t size,
			uint64_t *value);

/* A DWARF operation that makes one number of two. False if `atom` is no such, or is not known. */
bool unwind_compute(uint8_t atom, uint64_t a, uint64_t b, uint64_t *result);

/* Moves to the caller by rules that libdw has read. False if they can't be followed. */
bool unwind_cursor_step(struct unwind_cursor *cursor, const struct frame_rules *rules,
			uint64_t bias);

#endif
