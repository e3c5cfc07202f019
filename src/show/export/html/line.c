#include "show/export/html/line.h"

#include <sys/wait.h>

#include "show/decode/decode.h"
#include "show/format/frames.h"
#include "show/format/value/format.h"

static void add_stack(struct buf *out, const struct output_options *options,
		      struct captured *captured)
{
	size_t start = out->size;

	if (!options->stacks)
		return;
	buf_char(out, '\t');
	frames_format(out, captured, options->frame_limit);
	for (size_t i = start; i < out->size; i++)
		if (out->bytes[i] == '\n')
			out->bytes[i] = '\t';
	out->size--;
}

static void add_returned(struct buf *out, const struct style *style, struct call *call)
{
	if (!format_entry(out, style, call))
		format_exit(out, style, call);
	buf_text(out, ")\t= ");
	if (!format_result(out, style, call))
		out->size -= strlen("= ");
	format_faults(out, call);
}

static void add_unreturned(struct buf *out, const struct style *style, struct call *call)
{
	static const char *const outcomes[] = {
		[CALL_OPEN] = "<suspended>",
		[CALL_UNFINISHED] = "= ?",
		[CALL_UNWOUND] = "<unwound>",
		[CALL_DETACHED] = "<detached ...>",
		[CALL_UNWATCHED] = "= ? <return not traced>",
		[CALL_PASSED] = "",
	};

	if (call->symbol)
		format_opening(out, style, call);
	else
		buf_text(out, format_entry(out, style, call) ? ")" : " <unfinished ...>)");
	buf_char(out, '\t');
	buf_text(out, outcomes[call->end]);
}

void html_line_of_call(struct buf *out, const struct output_options *options,
		       const struct event *event)
{
	if (event->call->layer == LAYER_SAMPLE) {
		format_name(out, decode_name(event->call));
		buf_text(out, " (sample)\t");
	} else if (event->call->end == CALL_RETURNED) {
		add_returned(out, &options->style, event->call);
	} else {
		add_unreturned(out, &options->style, event->call);
	}
	add_stack(out, options, event->captured);
}

static void add_death(struct buf *out, int status)
{
	if (!WIFSIGNALED(status)) {
		buf_printf(out, "exited with %d", WEXITSTATUS(status));
		return;
	}
	buf_text(out, "killed by ");
	format_signal(out, WTERMSIG(status));
	buf_text(out, WCOREDUMP(status) ? " (core dumped)" : "");
}

void html_line_of_mark(struct buf *out, const struct output_options *options,
		       const struct event *event)
{
	switch (event->type) {
	case EVENT_SIGNAL:
		format_signal(out, event->signal);
		buf_char(out, ' ');
		format_siginfo(out, &options->style, event);
		buf_char(out, '\t');
		add_stack(out, options, event->captured);
		break;
	case EVENT_STOPPED:
		buf_text(out, "stopped by ");
		format_signal(out, event->signal);
		break;
	case EVENT_EXITED:
		add_death(out, event->wait_status);
		break;
	case EVENT_SUPERSEDED:
		buf_printf(out, "superseded by execve in pid %d", event->former_tid);
		break;
	default:
		format_loss(out, event);
	}
}
