/*
 * A call's line is begun at its entry and left open, so that a blocked call shows. If its exit
 * comes next, that completes the line. If anything else does, the line is broken off: a system
 * call's with
 * `<unfinished ...>`, a function's with `{`. The text thus depends on the events alone, never on
 * when it was flushed, and a loaded run reads as the live one did.
 */
#include "show/format/text.h"

#include <sys/wait.h>
#include <unistd.h>

#include "core/base/diag.h"
#include "core/desc/syscalls.h"
#include "core/event/names.h"
#include "core/event/notes.h"
#include "show/decode/decode.h"
#include "show/format/dump.h"
#include "show/format/frames.h"
#include "show/format/page.h"
#include "show/format/value/format.h"

enum { INDENTED_DEPTH_MAX = 40 };

/* What a call's notes hold: how much format_entry wrote, and whether that was everything. */
enum { NOTE_ENTRY_LENGTH, NOTE_ENTRY_WHOLE };

struct text {
	struct consumer consumer;
	const struct output_options *options;
	struct page page;
	struct buf scratch;
	unsigned quiet;
	bool busy; /* In the middle of an event or of a write. */
};

static struct buf *pen_of(struct thread *thread)
{
	return &thread->pen->writer.buf;
}

static void add_name(struct buf *out, struct call *call)
{
	format_name(out, decode_text_name(call));
}

static void add_stack(struct text *text, struct thread *thread, struct captured *captured)
{
	if (text->options->stacks)
		frames_format(&thread->file->writer.buf, captured, text->options->frame_limit);
}

/* The rest of a function's arguments and the ")", when its outputs can't be waited for. */
static void add_rest_of_opening(struct text *text, struct buf *out, struct call *call)
{
	size_t shown = call_notes(call, text)[NOTE_ENTRY_LENGTH];

	if (call_notes(call, text)[NOTE_ENTRY_WHOLE]) {
		buf_char(out, ')');
		return;
	}
	text->scratch.size = 0;
	format_opening(&text->scratch, &text->options->style, call);
	shown = MIN(shown, text->scratch.size);
	buf_add(out, text->scratch.bytes + shown, text->scratch.size - shown);
}

static bool takes_braces(const struct text *text, const struct call *call)
{
	return call->symbol || text->options->has_kernel_calls;
}

static void break_off(struct text *text, struct sheet *sheet)
{
	struct call *call = sheet->open_call;

	if (!call)
		return;
	if (takes_braces(text, call)) {
		add_rest_of_opening(text, &sheet->writer.buf, call);
		buf_text(&sheet->writer.buf, " {");
	} else {
		buf_text(&sheet->writer.buf, " <unfinished ...>");
	}
	page_end_line(&text->page, sheet->open_thread, NO_DURATION);
	add_stack(text, sheet->open_thread, &call->captured);
}

static struct buf *begin_line(struct text *text, struct thread *thread, uint64_t time_ns,
			      uint32_t depth)
{
	break_off(text, thread->pen);

	struct buf *out = page_begin_line(&text->page, thread, time_ns);

	if (text->options->palette) {
		buf_char(out, PAINT_MARK);
		thread->pen->line_start++;
	}
	if (depth)
		buf_repeat(out, ' ', 2 * MIN(depth, INDENTED_DEPTH_MAX));
	if (depth > INDENTED_DEPTH_MAX) {
		buf_text(out, "[depth ");
		buf_unsigned(out, depth);
		buf_text(out, "] ");
	}
	return out;
}

static void end_line(struct text *text, struct thread *thread, const char *last)
{
	buf_text(pen_of(thread), last);
	page_end_line(&text->page, thread, NO_DURATION);
}

static void announce_abi(struct text *text, struct thread *thread, uint64_t time_ns)
{
	if (abi_is_compat(thread->abi) == thread->is_said_compat)
		return;
	thread->is_said_compat = !thread->is_said_compat;
	if (text->quiet & QUIET_PERSONALITY)
		return;
	buf_printf(begin_line(text, thread, time_ns, 0), "[ Process PID=%d runs in %u bit mode.",
		   thread->tid, 8 * abi_word_size(thread->abi));
	end_line(text, thread, " ]");
}

static void show_entry(struct text *text, struct thread *thread, struct call *call)
{
	thread->abi = call->abi;
	announce_abi(text, thread, call->entry_ns);

	struct buf *out = begin_line(text, thread, call->entry_ns, call->depth);
	size_t start = out->size;
	uint64_t *notes = call_notes(call, text);

	notes[NOTE_ENTRY_WHOLE] = format_entry(out, &text->options->style, call);
	notes[NOTE_ENTRY_LENGTH] = out->size - start;
	thread->pen->open_call = call;
	thread->pen->open_thread = thread;
	thread->depth = call->depth + 1;

	/* The call that -p finds a thread in may never return, and its stack is what was wanted. */
	if (thread->just_seized && text->options->stacks)
		break_off(text, thread->pen);
	thread->just_seized = false;
}

static void add_equals(const struct text *text, struct sheet *sheet)
{
	struct buf *out = &sheet->writer.buf;
	size_t column = (ptrdiff_t)out->size - sheet->line_start + 1;

	if (column < text->options->column && !text->options->nested)
		buf_repeat(out, ' ', text->options->column - column);
	buf_text(out, " = ");
}

/* What follows the ")" or the "}". */
static void add_outcome(struct text *text, struct sheet *sheet, struct call *call)
{
	struct buf *out = &sheet->writer.buf;
	size_t before = out->size;

	switch (call->end) {
	case CALL_RETURNED:
		add_equals(text, sheet);
		if (!format_result(out, &text->options->style, call))
			out->size = before;
		format_faults(out, call);
		if (text->options->durations) {
			buf_text(out, " <");
			page_seconds(out, call->exit_ns - call->entry_ns, 1,
				     text->options->duration_digits);
			buf_char(out, '>');
		}
		break;
	case CALL_UNFINISHED:
		add_equals(text, sheet);
		buf_char(out, '?');
		break;
	case CALL_UNWATCHED:
		if (call->layer != LAYER_KFUNC) /* These never show a result. */
			buf_text(out, " = ? <return not traced>");
		break;
	case CALL_UNWOUND:
		buf_text(out, " <unwound>");
		break;
	case CALL_DETACHED:
		buf_text(out, " <detached ...>");
		break;
	case CALL_OPEN:
	case CALL_PASSED:
		break;
	}
}

static void add_rest_of_arguments(struct text *text, struct buf *out, struct call *call)
{
	bool whole = call_notes(call, text)[NOTE_ENTRY_WHOLE];

	if (call->end == CALL_RETURNED) {
		if (!whole)
			format_exit(out, &text->options->style, call);
		buf_char(out, ')');
	} else if (call->symbol) {
		add_rest_of_opening(text, out, call);
	} else if (call->end != CALL_DETACHED) {
		buf_text(out, whole ? ")" : " <unfinished ...>)");
	}
}

static void add_resumed(struct buf *out, struct call *call)
{
	buf_text(out, "<... ");
	add_name(out, call);
	buf_text(out, " resumed>");
}

/* The comment after a "}": whose it is, and what the function wrote through its arguments. */
static void add_closing_comment(struct text *text, struct buf *out, struct call *call)
{
	buf_text(out, " /* ");
	add_name(out, call);
	if (call->end == CALL_RETURNED && !call_notes(call, text)[NOTE_ENTRY_WHOLE]) {
		size_t before = out->size;

		buf_text(out, ": ");
		format_outputs(out, &text->options->style, call);
		if (out->size == before + strlen(": "))
			out->size = before;
	}
	buf_text(out, " */");
}

static void show_exit(struct text *text, struct thread *thread, struct call *call, uint64_t time_ns)
{
	struct buf *out = pen_of(thread);
	bool one_line = thread->pen->open_call == call,
	     braced = !one_line && takes_braces(text, call);
	bool timed = call->end != CALL_PASSED && call->end != CALL_UNWATCHED;

	thread->depth = call->depth;
	if (!one_line && !braced && call->end == CALL_DETACHED)
		return;
	if (!one_line)
		begin_line(text, thread, time_ns, call->depth);
	if (!one_line && !braced)
		add_resumed(out, call);
	if (braced)
		buf_char(out, '}');
	else
		add_rest_of_arguments(text, out, call);
	add_outcome(text, thread->pen, call);
	if (braced)
		add_closing_comment(text, out, call);
	page_end_line(&text->page, thread, timed ? call->exit_ns - call->entry_ns : NO_DURATION);
	if (text->options->style.dumps)
		dump_format(&thread->file->writer.buf, text->options->style.dumps, call);
	if (one_line)
		add_stack(text, thread, &call->captured);
}

/* A coroutine's call closes its brace when it leaves a thread, and opens one when it comes back. */
static void show_switch(struct text *text, struct thread *thread, const struct event *event)
{
	struct call *call = event->call;
	struct buf *out = begin_line(text, thread, event->time_ns, call->depth);
	bool resumed = event->type == EVENT_RESUME;

	if (resumed) {
		add_resumed(out, call);
	} else {
		buf_text(out, "} <suspended> /* ");
		add_name(out, call);
	}
	end_line(text, thread, resumed ? " {" : " */");
	thread->depth = call->depth + resumed;
}

static void show_signal(struct text *text, struct thread *thread, const struct event *event)
{
	announce_abi(text, thread, event->time_ns);

	struct buf *out = begin_line(text, thread, event->time_ns, thread->depth);

	buf_text(out, event->type == EVENT_STOPPED ? "--- stopped by " : "--- ");
	format_signal(out, event->signal);
	if (event->type == EVENT_SIGNAL) {
		buf_char(out, ' ');
		format_siginfo(out, &text->options->style, event);
	}
	end_line(text, thread, " ---");
	if (event->type == EVENT_SIGNAL)
		add_stack(text, thread, event->captured);
}

static void show_sample(struct text *text, struct thread *thread, struct call *sample)
{
	struct buf *out = begin_line(text, thread, sample->entry_ns, sample->depth);

	buf_text(out, "--- sample in ");
	add_name(out, sample);
	end_line(text, thread, " ---");
	add_stack(text, thread, &sample->captured);
}

static void show_death(struct text *text, struct thread *thread, const struct event *event)
{
	int status = event->wait_status;

	announce_abi(text, thread, event->time_ns);
	if (WIFSIGNALED(status) && signal_set_has(text->options->signals, WTERMSIG(status))) {
		buf_text(begin_line(text, thread, event->time_ns, 0), "+++ killed by ");
		format_signal(pen_of(thread), WTERMSIG(status));
		end_line(text, thread, WCOREDUMP(status) ? " (core dumped) +++" : " +++");
	} else if (!WIFSIGNALED(status) && !(text->quiet & QUIET_EXIT)) {
		buf_text(begin_line(text, thread, event->time_ns, 0), "+++ exited with ");
		buf_unsigned(pen_of(thread), WEXITSTATUS(status));
		end_line(text, thread, " +++");
	}
}

/* To strace's status filter, the old id's part of an exec is a detached call. */
static bool line_withdraw(struct text *text, struct thread *former)
{
	struct sheet *sheet = former->pen;
	ptrdiff_t start = sheet->line_start - (text->options->palette != NULL);

	if (!text->options->drops_moved_entry || text->options->nested || start < 0)
		return false;
	sheet->writer.buf.size = (size_t)start;
	sheet->open_call = NULL;
	return true;
}

static void show_superseded(struct text *text, struct thread *thread, const struct event *event)
{
	struct thread *former = page_thread(&text->page, event->former_tid);
	struct call *call = former->pen->open_call;

	if (call && former->pen->open_thread == former && !takes_braces(text, call) &&
	    !line_withdraw(text, former)) {
		buf_printf(pen_of(former), " <pid changed to %d", thread->tid);
		end_line(text, former, " ...>");
		add_stack(text, former, &call->captured);
	}
	break_off(text, former->pen);
	thread->depth = former->depth;
	page_forget(&text->page, former);
	if (text->quiet & QUIET_SUPERSEDED)
		return;
	buf_printf(begin_line(text, thread, event->time_ns, 0),
		   "+++ superseded by execve in pid %d", event->former_tid);
	end_line(text, thread, " +++");
}

static void show_loss(struct text *text, const struct event *event)
{
	struct thread *thread = page_thread(&text->page, event->tid);
	struct buf *out = begin_line(text, thread, event->time_ns, 0);

	buf_text(out, "+++ ");
	format_loss(out, event);
	end_line(text, thread, " +++");
}

static void show_still_open(struct text *text, struct thread *thread, const struct event *event)
{
	struct buf *out = begin_line(text, thread, event->time_ns, 0);

	buf_text(out, "+++ still in ");
	add_name(out, event->call);
	buf_text(out, " after ");
	page_seconds(out, event->time_ns - event->call->entry_ns, 1, 6);
	end_line(text, thread, " s +++");
}

static void thread_begin(struct text *text, struct thread *thread, const struct event *event)
{
	struct thread *parent = map_get(&text->page.threads, event->attach.parent_tid);

	thread->abi = event->abi;
	thread->just_seized = event->attach.cause == ATTACH_SEIZED;
	if (event->attach.cause == ATTACH_LAUNCHED)
		text->quiet |= text->options->launch_quiet;
	if (event->attach.cause == ATTACH_BORN)
		thread->is_said_compat =
			parent ? parent->is_said_compat : abi_is_compat(event->abi);
}

/* For -n and -i. As in strace, a line that is no call's has the number of the call before it. */
static void thread_locate(struct text *text, struct thread *thread, const struct event *event)
{
	bool is_call = event->type >= EVENT_ENTER && event->type <= EVENT_RESUME;

	/* A graph's open line has yet to be given its prefix. */
	if (text->options->graph && event->type != EVENT_EXIT && event->type != EVENT_EXEC)
		break_off(text, thread->pen);
	if (is_call) {
		thread->number = event->call->symbol ? NO_NUMBER : event->call->number;
		thread->ip = event->call->ip;
	} else if (event->type != EVENT_EXEC) {
		thread->ip = decode_signal_ip(event);
		decode_last_syscall(event, &thread->number);
	}
	if (event->type == EVENT_SUPERSEDED) {
		uint64_t number = page_thread(&text->page, event->former_tid)->number;

		thread->number = number == (uint64_t)syscall_number(thread->abi, "execveat")
					 ? number
					 : (uint64_t)syscall_number(thread->abi, "execve");
	}
}

static void show_thread_event(struct text *text, const struct event *event)
{
	size_t known = text->page.threads.count;
	struct thread *thread = page_thread(&text->page, event->tid);
	bool gone = event->type == EVENT_EXITED || event->type == EVENT_DETACH;

	if (text->options->style.pid_names)
		page_name_thread(&text->page, thread, event);
	if (text->options->numbers || text->options->ips)
		thread_locate(text, thread, event);
	switch (event->type) {
	case EVENT_ENTER:
		if (event->call->layer != LAYER_SAMPLE)
			show_entry(text, thread, event->call);
		break;
	case EVENT_EXIT:
		if (event->call->layer == LAYER_SAMPLE)
			show_sample(text, thread, event->call);
		else
			show_exit(text, thread, event->call, event->time_ns);
		break;
	case EVENT_SUSPEND:
	case EVENT_RESUME:
		show_switch(text, thread, event);
		break;
	case EVENT_ATTACH:
		thread_begin(text, thread, event);
		break;
	case EVENT_EXITED:
		show_death(text, thread, event);
		break;
	case EVENT_SUPERSEDED:
		show_superseded(text, thread, event);
		break;
	case EVENT_EXEC:
		thread->abi = event->abi;
		break;
	case EVENT_SIGNAL:
	case EVENT_STOPPED:
		show_signal(text, thread, event);
		break;
	case EVENT_STILL_OPEN:
		show_still_open(text, thread, event);
		break;
	case EVENT_LOST:
		show_loss(text, event);
		gone = text->page.threads.count > known; /* A loss need not be a thread's. */
		break;
	default:
		break;
	}
	page_relieve(&text->page, thread);
	if (gone)
		page_forget(&text->page, thread);
}

static void text_take(struct consumer *self, const struct event *event)
{
	struct text *text = (struct text *)self;

	text->busy = true;
	if (event->type == EVENT_START)
		page_start(&text->page, event);
	else if (event->type == EVENT_END)
		page_close(&text->page);
	else
		show_thread_event(text, event);
	text->busy = false;
}

static void text_flush(struct consumer *self)
{
	struct text *text = (struct text *)self;

	text->busy = true;
	page_flush(&text->page);
	text->busy = false;
}

/* A message on stderr gets a line of its own, after the lines that came before it. */
static void make_way(void *context)
{
	struct text *text = context;

	if (text->busy) {
		writer_write_lines(&text->page.shared.writer);
		return;
	}
	text->busy = true;
	break_off(text, &text->page.shared);
	text_flush(&text->consumer);
}

struct consumer *text_new(const struct output_options *options, const struct context *context,
			  int fd)
{
	struct text *text = xcalloc(1, sizeof *text);

	text->consumer = (struct consumer){ text_take, text_flush };
	text->options = options;
	text->quiet = options->quiet;
	page_init(&text->page, options, context, fd);
	if (fd == STDERR_FILENO)
		diag_before(make_way, text);
	return &text->consumer;
}
