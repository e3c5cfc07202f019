/*
 * All threads share one sheet, unless each has a file of its own (-ff). A graph's line starts with
 * a duration that is known only when it ends, so there each thread drafts its lines apart.
 */
#include "show/format/page.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "show/format/value/detail.h"

enum { SECONDS_PER_DAY = 24 * 60 * 60, UNWRITTEN_FILES_MAX = 64, DURATION_WIDTH = 15 };

static const uint32_t powers_of_ten[] = { 1,      10,      100,      1000,      10000,
					  100000, 1000000, 10000000, 100000000, 1000000000 };

static void sheet_paint(struct sheet *sheet, const struct palette *palette)
{
	sheet->painter = painter_new(palette);
	sheet->writer.filter = palette ? &sheet->painter.filter : NULL;
}

void page_init(struct page *page, const struct output_options *options,
	       const struct context *context, int fd)
{
	*page = (struct page){
		.options = options,
		.context = context,
		.shared.writer = { .fd = fd, .name = options->path ? options->path : "stderr" },
		.previous_ns = UINT64_MAX,
		.clock_second = UINT64_MAX,
	};
	sheet_paint(&page->shared, options->palette);
}

void page_start(struct page *page, const struct event *start)
{
	const struct output_options *options = page->options;

	page->always_labelled =
		options->always_pid || (!options->separately && (options->path || options->graph) &&
					(start->start.follows || start->start.roots > 1));
}

static void sheet_flush(struct sheet *sheet)
{
	sheet->line_start -= (ptrdiff_t)sheet->writer.buf.size;
	writer_flush(&sheet->writer);
}

static void own_file_close(struct page *page)
{
	if (page->open_file)
		writer_close(&page->open_file->writer);
	page->open_file = NULL;
}

static void own_file_flush(struct page *page, struct thread *thread)
{
	struct sheet *file = &thread->own_file;

	if (page->open_file != file && !file->writer.failed) {
		bool append = page->options->append || map_get(&page->files_made, thread->tid);

		own_file_close(page);
		file->writer.fd = writer_open(file->writer.name, append, page->options->is_private);
		if (file->writer.fd < 0)
			writer_fail(&file->writer, -file->writer.fd);
		map_put(&page->files_made, thread->tid, page);
		page->open_file = file;
	}
	sheet_flush(file);
}

void page_flush(struct page *page)
{
	sheet_flush(&page->shared);
	VEC_FOR_EACH (thread, &page->unwritten) {
		own_file_flush(page, *thread);
		(*thread)->unwritten = false;
	}
	page->unwritten.count = 0;
}

void page_relieve(struct page *page, struct thread *thread)
{
	if (thread->file != &page->shared && !thread->unwritten) {
		thread->unwritten = true;
		VEC_PUSH(&page->unwritten, thread);
	}
	if (thread->file->writer.buf.size >= WRITER_FULL ||
	    page->unwritten.count >= UNWRITTEN_FILES_MAX)
		page_flush(page);
}

static void label_set(const struct output_options *options, struct thread *thread, const char *name)
{
	int length = snprintf(thread->label, sizeof thread->label,
			      options->graph                           ? "%7d%s) "
			      : !options->path && !options->always_pid ? "[pid %5d%s] "
			      : *name                                  ? "%d%s "
								       : "%-5d%s ",
			      thread->tid, name);

	thread->label_length = MIN((size_t)length, sizeof thread->label - 1);
}

void page_name_thread(const struct page *page, struct thread *thread, const struct event *event)
{
	struct view own = captured_attribute(event->captured, event_phase(event), ATTRIBUTE_PID, 0);
	struct buf name = { 0 };

	if (own.size < sizeof(int32_t))
		return;
	format_pid_name(&name, &own);
	label_set(page->options, thread, buf_string(&name));
	buf_free(&name);
}

static struct thread *thread_new(struct page *page, int32_t tid)
{
	const struct output_options *options = page->options;
	struct thread *thread = xcalloc(1, sizeof *thread);

	thread->tid = tid;
	thread->number = NO_NUMBER;
	thread->file = options->separately ? &thread->own_file : &page->shared;
	thread->pen = options->graph ? &thread->draft : thread->file;
	if (options->separately) {
		thread->own_file.writer.fd = -1;
		thread->own_file.writer.name = xasprintf("%s.%d", options->path, tid);
		sheet_paint(&thread->own_file, options->palette);
	}
	label_set(options, thread, "");
	return thread;
}

struct thread *page_find(struct page *page, int32_t tid)
{
	page->recent = map_get(&page->threads, tid);
	if (!page->recent) {
		page->recent = thread_new(page, tid);
		map_put(&page->threads, tid, page->recent);
	}
	return page->recent;
}

void page_forget(struct page *page, struct thread *thread)
{
	if (thread->file != &page->shared) {
		page_relieve(page, thread);
		page_flush(page);
		own_file_close(page);
	}
	map_remove(&page->threads, thread->tid);
	page->recent = NULL;
	free((char *)thread->own_file.writer.name);
	buf_free(&thread->own_file.writer.buf);
	buf_free(&thread->draft.writer.buf);
	free(thread);
}

void page_close(struct page *page)
{
	void **threads = map_values(&page->threads);

	for (void **thread = threads; *thread; thread++)
		page_forget(page, *thread);
	free(threads);
	writer_close(&page->shared.writer);
}

static void add_digits(struct buf *out, uint32_t value, unsigned count)
{
	char *digits = buf_room(out, count);

	out->size += count;
	for (; count > 0; value /= 10)
		digits[--count] = (char)('0' + value % 10);
}

static void add_fraction(struct buf *out, uint64_t time_ns, unsigned digits)
{
	if (!digits)
		return;
	buf_char(out, '.');
	add_digits(out, (uint32_t)(time_ns % NS_PER_S) / powers_of_ten[9 - digits], digits);
}

static void add_aligned(struct buf *out, uint64_t value, unsigned width)
{
	for (; width > 1 && value < powers_of_ten[width - 1]; width--)
		buf_char(out, ' ');
	buf_unsigned(out, value);
}

void page_seconds(struct buf *out, uint64_t time_ns, unsigned width, unsigned digits)
{
	add_aligned(out, time_ns / NS_PER_S, width);
	add_fraction(out, time_ns, digits);
}

static void clock_format(struct page *page, uint64_t second)
{
	unsigned of_day = second % SECONDS_PER_DAY;

	page->clock_second = second;
	page->clock_text.size = 0;
	if (page->options->clock == CLOCK_FORMAT_UNIX)
		buf_unsigned(&page->clock_text, second);
	else
		buf_printf(&page->clock_text, "%02u:%02u:%02u", of_day / 3600, of_day / 60 % 60,
			   of_day % 60);
}

static void add_clock(struct page *page, struct buf *out, uint64_t time_ns)
{
	uint64_t wall_ns = page->context->start_wall_ns + time_ns;
	uint64_t second = wall_ns / NS_PER_S;

	if (page->options->clock == CLOCK_FORMAT_TIME)
		second += page->context->utc_offset;
	if (second != page->clock_second)
		clock_format(page, second);
	buf_add(out, page->clock_text.bytes, page->clock_text.size);
	add_fraction(out, wall_ns, page->options->clock_digits);
	buf_char(out, ' ');
}

static void add_relative(struct page *page, struct buf *out, uint64_t time_ns)
{
	bool after_clock = page->options->clock != CLOCK_FORMAT_NONE;

	if (after_clock)
		buf_text(out, "(+");
	/* A call that a filter held back may be older than the line before it. */
	page_seconds(out, time_ns - MIN(time_ns, page->previous_ns), 6,
		     page->options->relative_digits);
	buf_text(out, after_clock ? ") " : " ");
	page->previous_ns = time_ns;
}

static void add_ip(struct buf *out, const struct thread *thread)
{
	int width = 2 * (int)abi_word_size(thread->abi);

	if (thread->ip)
		buf_printf(out, "[%0*jx] ", width, (uintmax_t)thread->ip);
	else
		buf_printf(out, "[%.*s] ", width, "????????????????");
}

static void add_prefix(struct page *page, struct thread *thread, uint64_t time_ns)
{
	const struct output_options *options = page->options;
	struct buf *out = &thread->file->writer.buf;

	thread->file->line_start = (ptrdiff_t)out->size;
	if (page->always_labelled || (!options->path && page->threads.count > 1))
		buf_add(out, thread->label, thread->label_length);
	if (options->clock != CLOCK_FORMAT_NONE)
		add_clock(page, out, time_ns);
	if (options->relative)
		add_relative(page, out, time_ns);
	if (options->numbers && thread->number == NO_NUMBER)
		buf_text(out, "[    ] ");
	else if (options->numbers && thread->number == UINT64_MAX)
		buf_text(out, "[???] ");
	else if (options->numbers)
		buf_printf(out, "[%4jd] ", (intmax_t)thread->number);
	if (options->ips)
		add_ip(out, thread);
}

struct buf *page_begin_line(struct page *page, struct thread *thread, uint64_t time_ns)
{
	if (thread->pen == thread->file)
		add_prefix(page, thread, time_ns);
	else
		thread->line_ns = time_ns;
	return &thread->pen->writer.buf;
}

/* The marks of ftrace's function_graph: over 10 us, 100 us, and so on to a second. */
static void add_duration(struct buf *out, uint64_t duration_ns)
{
	static const char marks[] = " +!#*@$";
	size_t mark = 0;

	while (marks[mark + 1] && duration_ns > powers_of_ten[mark + 4])
		mark++;
	buf_char(out, marks[mark]);
	add_aligned(out, duration_ns / 1000, DURATION_WIDTH - strlen("$.000 us"));
	buf_char(out, '.');
	add_digits(out, duration_ns % 1000, 3);
	buf_text(out, " us");
}

void page_end_line(struct page *page, struct thread *thread, uint64_t duration_ns)
{
	struct buf *out = &thread->file->writer.buf, *draft = &thread->draft.writer.buf;

	if (thread->pen != thread->file) {
		add_prefix(page, thread, thread->line_ns);
		if (duration_ns == NO_DURATION)
			buf_repeat(out, ' ', DURATION_WIDTH);
		else
			add_duration(out, duration_ns);
		buf_text(out, " |  ");
		buf_add(out, draft->bytes, draft->size);
		draft->size = 0;
	}
	buf_char(out, '\n');
	thread->pen->open_call = NULL;
}
