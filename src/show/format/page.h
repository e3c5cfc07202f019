/*
 * Where the lines of a text trace go, and what stands before each: the thread's id, the time and,
 * in a graph, the duration. What the lines say is text.c's business.
 */
#ifndef STRATA_FORMAT_PAGE_H
#define STRATA_FORMAT_PAGE_H

#include "core/base/alloc.h"
#include "core/base/map.h"
#include "core/base/writer.h"
#include "show/format/context.h"
#include "show/format/options.h"

#define NO_DURATION UINT64_MAX
#define NO_NUMBER (UINT64_C(1) << 63)

/* A run of lines. The last may be a call's, waiting for the rest. */
struct sheet {
	struct writer writer;
	ptrdiff_t line_start; /* In the buffer; negative if a part has left it. */
	struct call *open_call;
	struct thread *open_thread;
	struct painter painter;
};

struct thread {
	int32_t tid;
	struct sheet *file; /* Where its lines end up. */
	struct sheet *pen;  /* Where they are composed: `file`, or in a graph `draft`. */
	struct sheet own_file, draft;
	uint64_t line_ns; /* The time of the line in `draft`. */
	char label[96];   /* Its id, as it stands before a line. */
	size_t label_length;
	bool unwritten; /* `own_file` is on the page's list. */

	uint64_t number, ip; /* For -n and -i. The second is 0 if it is not known. */
	uint32_t depth;
	enum abi abi;
	bool is_said_compat; /* The last word was that it runs in the machine's second ABI. */
	bool just_seized;    /* It has made no call since -p found it. */
};

struct page {
	const struct output_options *options;
	const struct context *context;
	struct sheet shared;
	struct map threads;
	struct thread *recent;
	bool always_labelled;
	uint64_t previous_ns; /* Of the last line, for -r. */
	uint64_t clock_second;
	struct buf clock_text; /* That second, formatted. */

	/* With a file for each thread, only one is open at a time. */
	struct sheet *open_file;
	VEC(struct thread *) unwritten;
	struct map files_made; /* By tid, which may be used again. */
};

void page_init(struct page *page, const struct output_options *options,
	       const struct context *context, int fd);
void page_start(struct page *page, const struct event *start);
void page_flush(struct page *page);
void page_close(struct page *page);

struct thread *page_find(struct page *page, int32_t tid);

/* The thread with this id, which is added if it is new. */
static inline struct thread *page_thread(struct page *page, int32_t tid)
{
	return page->recent && page->recent->tid == tid ? page->recent : page_find(page, tid);
}

/* For -Y: puts the name that the thread had at `event` into its label. */
void page_name_thread(const struct page *page, struct thread *thread, const struct event *event);

void page_forget(struct page *page, struct thread *thread);

/* Starts a line on the thread's pen, whose last line must have ended, and returns its buffer. */
struct buf *page_begin_line(struct page *page, struct thread *thread, uint64_t time_ns);

/* Only a graph shows the duration. */
void page_end_line(struct page *page, struct thread *thread, uint64_t duration_ns);

/* Writes what the thread has, if that is much. To be called between events. */
void page_relieve(struct page *page, struct thread *thread);

/* As seconds, right-aligned so that `width` columns come before the point. */
void page_seconds(struct buf *out, uint64_t time_ns, unsigned width, unsigned digits);

#endif
