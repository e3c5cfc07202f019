/*
 * A call's object is written at its exit, from data captured at its entry. The parts that
 * repeat from line to line, a call's kind and name and a thread's ids, are formatted once and kept.
 */
#include "show/format/json.h"

#include <sys/wait.h>
#include <unistd.h>

#include "core/base/alloc.h"
#include "core/base/diag.h"
#include "core/base/writer.h"
#include "core/desc/syscalls.h"
#include "core/event/call.h"
#include "core/event/names.h"
#include "core/event/sample.h"
#include "show/decode/decode.h"
#include "show/format/dump.h"
#include "show/format/frames.h"
#include "show/format/value/format.h"

/* Goes up when a field changes its meaning or goes away. */
enum { JSON_VERSION = 1 };

struct json {
	struct consumer consumer;
	const struct output_options *options;
	struct writer writer;
	struct buf syscall_heads[ABI_COUNT][SYSCALL_LIMIT];
	VEC(struct buf) symbol_heads;
	int32_t pid, tid;
	struct buf ids; /* Those two, formatted. */
};

static void add_string(struct buf *out, const char *key, const char *value)
{
	buf_text(out, key);
	format_json_string(out, value, strlen(value));
}

void json_format_callee(struct buf *out, const struct call *call)
{
	add_string(out, ",\"name\":", decode_name(call));
	if (call->symbol && call->symbol->module[0])
		add_string(out, ",\"module\":", call->symbol->module);
	if (abi_is_compat(call->abi))
		add_string(out, ",\"abi\":", abi_name(call->abi));
}

static void head_format(struct buf *out, const struct call *call)
{
	add_string(out, "{\"kind\":", layer_name(call->layer));
	json_format_callee(out, call);
}

/* Where the start of this call's objects is kept, or NULL if it is too rare to keep. */
static struct buf *head_of(struct json *json, const struct call *call)
{
	if (!call->symbol) {
		uint64_t number = call_effective_number(call);

		return syscall_name(call->abi, number) ? &json->syscall_heads[call->abi][number]
						       : NULL;
	}
	while (json->symbol_heads.count <= call->symbol->id)
		VEC_PUSH(&json->symbol_heads, (struct buf){ 0 });
	return &json->symbol_heads.items[call->symbol->id];
}

static void add_place(struct json *json, const struct event *event, uint64_t time_ns)
{
	if (event->tid != json->tid || event->pid != json->pid || !json->ids.size) {
		json->pid = event->pid;
		json->tid = event->tid;
		json->ids.size = 0;
		buf_text(&json->ids, ",\"pid\":");
		buf_signed(&json->ids, event->pid);
		buf_text(&json->ids, ",\"tid\":");
		buf_signed(&json->ids, event->tid);
		buf_text(&json->ids, ",\"ts\":");
	}
	buf_add(&json->writer.buf, json->ids.bytes, json->ids.size);
	buf_unsigned(&json->writer.buf, time_ns);
}

static void add_ip(struct buf *out, uint64_t ip)
{
	if (ip)
		buf_printf(out, ",\"ip\":\"%#jx\"", (uintmax_t)ip);
}

static void add_sample(struct buf *out, const struct output_options *options, struct call *sample)
{
	buf_text(out, ",\"cpu\":");
	buf_unsigned(out, sample_ns(sample));
	if (options->ips)
		add_ip(out, sample->ip);
	frames_format_json(out, &sample->captured, options->frame_limit);
}

static void add_outcome(struct buf *out, const struct output_options *options, struct call *call)
{
	buf_char(out, ',');
	format_json_call(out, &options->style, call);
	if (!call->symbol && call->results[RESULT_FAULTS])
		buf_text(out, ",\"injected\":true");
	if (call->end == CALL_UNWOUND)
		buf_text(out, ",\"end\":\"unwound\"");
	else if (call->end != CALL_RETURNED && call->end != CALL_PASSED)
		buf_text(out, ",\"end\":\"unfinished\"");
	if (call->end == CALL_DETACHED)
		buf_text(out, ",\"why\":\"detached\"");
	else if (call->end == CALL_UNWATCHED)
		buf_text(out, ",\"why\":\"unwatched\"");
	if (options->numbers && !call->symbol)
		buf_printf(out, ",\"number\":%jd", (intmax_t)call->number);
	if (options->ips)
		add_ip(out, call->ip);
	if (options->style.dumps)
		dump_format_json(out, options->style.dumps, call);
	if (options->stacks)
		frames_format_json(out, &call->captured, options->frame_limit);
}

void json_format_signal(struct buf *out, const char *key, int signal)
{
	if (signal_name(signal))
		add_string(out, key, signal_name(signal));
	else
		buf_printf(out, "%s\"%d\"", key, signal);
}

static void add_signal(struct buf *out, const struct output_options *options,
		       const struct event *event)
{
	if (options->ips)
		add_ip(out, decode_signal_ip(event));
	if (event->type == EVENT_STOPPED)
		return;
	buf_text(out, ",\"info\":");
	format_json_siginfo(out, &options->style, event);
	if (options->stacks)
		frames_format_json(out, event->captured, options->frame_limit);
}

static void add_status(struct buf *out, int wait_status)
{
	if (WIFSIGNALED(wait_status)) {
		json_format_signal(out, ",\"signal\":", WTERMSIG(wait_status));
		buf_printf(out, ",\"core\":%s", WCOREDUMP(wait_status) ? "true" : "false");
	} else {
		buf_printf(out, ",\"status\":%d", WEXITSTATUS(wait_status));
	}
}

void json_format_details(struct buf *out, const struct output_options *options,
			 const struct event *event)
{
	switch (event->type) {
	case EVENT_START:
		buf_printf(out, ",\"wall_ns\":%ju", (uintmax_t)event->start.wall_ns);
		if (event->abi != ABI_X86_64)
			add_string(out, ",\"machine\":", abi_name(event->abi));
		break;
	case EVENT_EXIT:
		if (event->call->layer == LAYER_SAMPLE)
			add_sample(out, options, event->call);
		else
			add_outcome(out, options, event->call);
		break;
	case EVENT_SIGNAL:
	case EVENT_STOPPED:
		add_signal(out, options, event);
		break;
	case EVENT_EXITED:
		add_status(out, event->wait_status);
		break;
	case EVENT_SUPERSEDED:
		buf_printf(out, ",\"superseded_by\":%d", event->former_tid);
		break;
	case EVENT_LOST:
		if (event->lost.count)
			buf_printf(out, ",\"count\":%ju", (uintmax_t)event->lost.count);
		add_string(out, ",\"reason\":", event->lost.reason);
		if (loss_is_on_purpose(event))
			buf_text(out, ",\"on_purpose\":true");
		break;
	default:
		break;
	}
}

void json_enclose(struct buf *out, size_t start)
{
	if (out->size == start)
		buf_char(out, '{');
	else
		out->bytes[start] = '{';
	buf_char(out, '}');
}

const char *json_kind(const struct event *event)
{
	switch (event->type) {
	case EVENT_START:
		return "start";
	case EVENT_EXIT:
		return layer_name(event->call->layer);
	case EVENT_SIGNAL:
		return "signal";
	case EVENT_STOPPED:
		return "stop";
	case EVENT_EXITED:
	case EVENT_SUPERSEDED:
		return "exit";
	case EVENT_LOST:
		return "lost";
	default:
		return NULL;
	}
}

static void call_open(struct json *json, const struct event *event)
{
	struct call *call = event->call;
	struct buf *out = &json->writer.buf, *head = head_of(json, call);

	if (!head || !head->size)
		head_format(head ? head : out, call);
	if (head)
		buf_add(out, head->bytes, head->size);
	add_place(json, event, call->entry_ns);
	buf_text(out, ",\"dur\":");
	buf_unsigned(out, call->exit_ns - call->entry_ns);
	if (event->time_ns > call->exit_ns) {
		buf_text(out, ",\"overhead\":");
		buf_unsigned(out, event->time_ns - call->exit_ns);
	}
	buf_text(out, ",\"depth\":");
	buf_unsigned(out, call->depth);
}

static void object_open(struct json *json, const struct event *event)
{
	struct buf *out = &json->writer.buf;

	add_string(out, "{\"kind\":", json_kind(event));
	if (event->type == EVENT_SIGNAL || event->type == EVENT_STOPPED)
		json_format_signal(out, ",\"name\":", event->signal);
	if (event->type == EVENT_START)
		buf_printf(out, ",\"version\":%d,\"ts\":0", JSON_VERSION);
	else
		add_place(json, event, event->time_ns);
}

/*
 * An object for each open call, from the innermost outward. The last is left for the caller to end.
 */
static void add_open_calls(struct json *json, const struct event *event)
{
	struct buf *out = &json->writer.buf;

	for (struct call *call = event->call; call; call = call->parent) {
		add_string(out, "{\"kind\":\"open\",\"layer\":", layer_name(call->layer));
		add_string(out, ",\"name\":", decode_name(call));
		add_place(json, event, call->entry_ns);
		buf_printf(out, ",\"dur\":%ju,\"depth\":%u,",
			   (uintmax_t)(event->time_ns - call->entry_ns), call->depth);
		format_json_call(out, &json->options->style, call);
		if (call->parent)
			format_json_line_end(out);
	}
}

static void json_take(struct consumer *self, const struct event *event)
{
	struct json *json = (struct json *)self;
	struct buf *out = &json->writer.buf;

	if (event->type == EVENT_END)
		writer_close(&json->writer);
	if (event->type == EVENT_ENTER && event->captured->live_reader)
		decode_gather(&json->options->style, event);
	if (event->type == EVENT_EXIT)
		call_open(json, event);
	else if (event->type == EVENT_STILL_OPEN)
		add_open_calls(json, event);
	else if (json_kind(event))
		object_open(json, event);
	else
		return;
	json_format_details(out, json->options, event);
	format_json_line_end(out);
	if (out->size >= WRITER_FULL)
		writer_flush(&json->writer);
}

static void json_flush(struct consumer *self)
{
	writer_flush(&((struct json *)self)->writer);
}

static void make_way(void *writer)
{
	writer_write_lines(writer);
}

struct consumer *json_new(const struct output_options *options, int fd)
{
	struct json *json = xcalloc(1, sizeof *json);

	json->consumer = (struct consumer){ json_take, json_flush };
	json->options = options;
	json->writer = output_writer(options, fd);
	if (fd == STDERR_FILENO)
		diag_before(make_way, &json->writer);
	return &json->consumer;
}
