/* The threads are frozen when the trace ends, so each is asked at its EVENT_DETACH. */
#include "show/report/hang/hang.h"

#include <stdlib.h>

#include "core/base/compat.h"
#include "core/base/intern.h"
#include "core/event/attributes.h"
#include "core/event/stack.h"
#include "show/format/frames.h"
#include "show/report/hang/deadlock.h"

enum { USUAL_CROWDS = 40, MOST_NAMED = 6 };

static const struct wording {
	const char *name; /* In JSON. */
	const char *verb, *before_object, *before_blockers;
	unsigned rank; /* The likelier to be the trouble, the higher. */
} wordings[WAIT_KINDS] = {
	[WAIT_RUNNING] = { "running", "running", "", "", 3 },
	[WAIT_OTHER] = { "syscall", "waiting", "", "", 2 },
	[WAIT_KERNEL] = { "uninterruptible", "in uninterruptible sleep", "", ", parent of ", 5 },
	[WAIT_MUTEX] = { "mutex", "waiting for mutex", " ", ", held by ", 4 },
	[WAIT_RWLOCK_READ] = { "rwlock_read", "waiting to read-lock", " ", ", held by ", 4 },
	[WAIT_RWLOCK_WRITE] = { "rwlock_write", "waiting to write-lock", " ", ", held by ", 4 },
	[WAIT_CONDITION] = { "condition", "waiting on condition variable", " ", "", 1 },
	[WAIT_SEMAPHORE] = { "semaphore", "waiting on semaphore", " ", "", 2 },
	[WAIT_BARRIER] = { "barrier", "waiting at barrier", " ", "", 2 },
	[WAIT_JOIN] = { "join", "waiting to join", "", " ", 1 },
	[WAIT_FUTEX] = { "futex", "waiting on futex", " ", "", 1 },
	[WAIT_FILE_LOCK] = { "file_lock", "waiting for a file lock", " on ", ", held by ", 4 },
	[WAIT_READ] = { "read", "waiting to read", " ", "; at the other end: ", 3 },
	[WAIT_WRITE] = { "write", "waiting to write", " to ", "; at the other end: ", 3 },
	[WAIT_ACCEPT] = { "accept", "waiting for a connection", " on ", "", 0 },
	[WAIT_CONNECT] = { "connect", "waiting to connect", " ", "", 3 },
	[WAIT_OPEN] = { "open", "waiting to open", " ", "", 3 },
	[WAIT_POLL] = { "poll", "polling", " ", "; at the other ends: ", 1 },
	[WAIT_CHILD] = { "child", "waiting for a child", "", ": ", 1 },
	[WAIT_SLEEP] = { "sleep", "sleeping", "", "", 0 },
	[WAIT_SIGNAL] = { "signal", "waiting for a signal", "", "", 0 },
};

struct hang {
	struct report report;
	VEC(struct waiter) waiters;
};

/* Threads with the same stack and wait. */
struct crowd {
	VEC(const struct waiter *) threads;
};

typedef VEC(struct crowd) crowds;

static void hang_take(struct report *self, struct event_context *context)
{
	const struct event *event = context->event;

	if (event->type != EVENT_DETACH)
		return;

	struct view reason =
		captured_attribute(event->captured, AT_ENTRY, ATTRIBUTE_WAIT_REASON, 0);
	struct view stack = captured_attribute(event->captured, AT_ENTRY, ATTRIBUTE_STACK, 0);
	struct view name =
		pid_attribute_name(captured_attribute(event->captured, AT_ENTRY, ATTRIBUTE_PID, 0));
	struct waiter waiter = { .pid = event->pid, .tid = event->tid };

	if (!wait_reason_unpack(&waiter.reason, (struct cursor){ reason.bytes, reason.size })) {
		wait_reason_free(&waiter.reason);
		return;
	}
	waiter.name = xstrndup((const char *)name.bytes, name.size);
	buf_add(&waiter.stack, stack.bytes, stack.size);
	if (stack.error)
		stack_add_cut(&waiter.stack, "it can't be read");
	VEC_PUSH(&((struct hang *)self)->waiters, waiter);
}

static void add_blockers(struct buf *out, const struct waiter *waiter)
{
	const struct wait_reason *reason = &waiter->reason;

	for (size_t i = 0; i < MIN(reason->blockers.count, MOST_NAMED); i++) {
		const struct blocker *blocker = &reason->blockers.items[i];

		buf_text(out, i ? ", " : wordings[reason->state.kind].before_blockers);
		if (blocker->tid && blocker->tid != blocker->pid)
			buf_printf(out, "thread %d (%s)", blocker->tid, blocker->name);
		else
			buf_printf(out, "%s %d (%s)", blocker->tid ? "thread" : "process",
				   blocker->pid, blocker->name);
		if (blocker->tid && blocker->pid != waiter->pid)
			buf_printf(out, " of process %d", blocker->pid);
	}
	if (reason->blockers.count > MOST_NAMED)
		buf_printf(out, " and %zu more", reason->blockers.count - MOST_NAMED);
}

/* The wait in words, not yet escaped. It lasts until the next call. */
static const char *wait_text(const struct waiter *waiter)
{
	static struct buf out;
	const struct wait_reason *reason = &waiter->reason;
	enum wait_kind kind = reason->state.kind;

	out.size = 0;
	if (reason->state.is_stopped)
		buf_text(&out, "stopped by a signal while ");
	buf_text(&out, wordings[kind].verb);
	if ((kind == WAIT_OTHER || kind == WAIT_KERNEL) && reason->call.size)
		buf_printf(&out, " in %s", reason->call.bytes);
	if (reason->object.size)
		buf_printf(&out, "%s%s", wordings[kind].before_object, reason->object.bytes);
	if (reason->state.is_timed && kind != WAIT_SLEEP)
		buf_text(&out, ", with a timeout");
	add_blockers(&out, waiter);
	if (reason->note.size)
		buf_printf(&out, "; %s", reason->note.bytes);
	return buf_string(&out);
}

static int waiter_compare(const void *left, const void *right)
{
	const struct waiter *a = left, *b = right;

	return a->pid != b->pid ? a->pid - b->pid : a->tid - b->tid;
}

static int crowd_weight(const struct crowd *crowd)
{
	const struct waiter *first = crowd->threads.items[0];
	bool is_lost = first->is_stuck || first->reason.state.is_orphaned;

	return (first->cycle > 0) << 5 | is_lost << 4 |
	       (int)wordings[first->reason.state.kind].rank;
}

static int crowd_compare(const void *left, const void *right)
{
	const struct crowd *a = left, *b = right;
	int order = crowd_weight(b) - crowd_weight(a);

	return order ? order : waiter_compare(a->threads.items[0], b->threads.items[0]);
}

static crowds crowds_of(const struct hang *hang)
{
	struct intern keys = { 0 };
	struct buf key = { 0 };
	crowds all = { 0 };

	VEC_FOR_EACH (waiter, &hang->waiters) {
		key.size = 0;
		buf_printf(&key, "%u %d %s", waiter->cycle, waiter->is_stuck, wait_text(waiter));
		buf_add(&key, waiter->stack.bytes, waiter->stack.size);

		uint32_t number = intern_add(&keys, key.bytes, key.size);

		VEC_REACH(&all, number);
		VEC_PUSH(&all.items[number].threads, waiter);
	}
	if (all.count)
		qsort(all.items, all.count, sizeof *all.items, crowd_compare);
	intern_free(&keys);
	buf_free(&key);
	return all;
}

static void print_thread(struct answer *answer, const struct waiter *waiter, bool with_process)
{
	buf_printf(answer->out, "%d (", waiter->tid);
	answer_text(answer, waiter->name);
	buf_char(answer->out, ')');
	if (with_process && waiter->pid != waiter->tid)
		buf_printf(answer->out, " of process %d", waiter->pid);
}

static void print_cycle(struct answer *answer, const struct cycle *cycle)
{
	size_t count = cycle->members.count;
	bool is_certain = cycle->members.items[0]->is_stuck;

	answer_heading(answer, "%s: %s %s", is_certain ? "Deadlock" : "A cycle that may yet end",
		       count_text(count, "thread").text,
		       count == 1 ? "waits for itself" : "wait for each other");
	VEC_FOR_EACH (member, &cycle->members) {
		buf_text(answer->out, "  ");
		print_thread(answer, *member, false);
		buf_text(answer->out, " is ");
		answer_text(answer, wait_text(*member));
		if ((*member)->reason.doubt.size)
			buf_printf(answer->out, "; but %s", (*member)->reason.doubt.bytes);
		buf_char(answer->out, '\n');
	}
}

static void print_frame(struct answer *answer, const struct stack_frame *frame)
{
	buf_text(answer->out, "    ");
	answer_text(answer, *frame->symbol ? frame->symbol : "?");
	buf_text(answer->out, "  ");
	answer_text(answer, *frame->file ? frame->file : basename(frame->module));
	if (*frame->file)
		buf_printf(answer->out, ":%u", frame->line);
	else
		buf_printf(answer->out, "%s%#jx", *frame->module ? "+" : "",
			   (uintmax_t)frame->address);
	buf_text(answer->out, frame->is_inlined ? " (inlined)\n" : "\n");
}

static void print_crowd(struct answer *answer, const struct crowd *crowd, bool with_processes)
{
	const struct waiter *first = crowd->threads.items[0];
	struct stack_reader reader =
		stack_read((const uint8_t *)first->stack.bytes, first->stack.size);
	size_t count = crowd->threads.count, named = answer_shown(answer, count, MOST_NAMED);

	buf_printf(answer->out, "\n%s ", count == 1 ? "Thread" : count_text(count, "thread").text);
	for (size_t i = 0; i < named; i++) {
		buf_text(answer->out, i ? ", " : count > 1 ? "alike: " : "");
		print_thread(answer, crowd->threads.items[i], with_processes);
	}
	if (named < count)
		buf_printf(answer->out, " and %zu more", count - named);
	if (first->is_stuck)
		buf_text(answer->out, first->cycle ? ", deadlocked" : ", stuck behind a deadlock");
	buf_text(answer->out, "\n  ");
	answer_text(answer, wait_text(first));
	buf_char(answer->out, '\n');
	for (struct stack_frame frame; stack_next(&reader, &frame);)
		print_frame(answer, &frame);
	if (reader.cut) {
		buf_text(answer->out, "    <stack cut short: ");
		answer_text(answer, reader.cut);
		buf_text(answer->out, ">\n");
	}
}

/* The end of the heading. That there is no deadlock is said only if every wait was followed. */
static const char *verdict_of(const struct hang *hang, const cycles *found)
{
	static struct buf verdict;
	size_t unseen = 0, orphaned = 0;

	VEC_FOR_EACH (waiter, &hang->waiters) {
		unseen += waiter->has_unseen_owner;
		orphaned += waiter->reason.state.is_orphaned;
	}
	verdict.size = 0;
	if (orphaned)
		buf_printf(&verdict, "; %s %s", count_text(orphaned, "wait").text,
			   orphaned == 1 ? "is for a lock whose owner is gone"
					 : "are for locks whose owners are gone");
	if (unseen)
		buf_printf(&verdict, "; %s %s that strata can't see%s",
			   count_text(unseen, "wait").text,
			   unseen == 1 ? "has an owner" : "have owners",
			   found->count ? "" : ", so a deadlock is not ruled out");
	return verdict.size || found->count ? buf_string(&verdict) : "; no deadlock was found";
}

static void print_text(struct answer *answer, const struct hang *hang, const cycles *found,
		       const crowds *all)
{
	size_t processes = 0, shown = answer_shown(answer, all->count, USUAL_CROWDS);

	VEC_FOR_EACH (waiter, &hang->waiters)
		processes += waiter == hang->waiters.items || waiter[-1].pid != waiter->pid;
	VEC_FOR_EACH (cycle, found)
		print_cycle(answer, cycle);
	answer_heading(answer, "%s in %s%s", count_text(hang->waiters.count, "thread").text,
		       count_text(processes, "process").text, verdict_of(hang, found));
	VEC_FOR_EACH (crowd, all)
		if (crowd < all->items + shown)
			print_crowd(answer, crowd, processes > 1);
	answer_more(answer, all->count - shown);
}

/* Leaves the object open. */
static void json_open_thread(struct answer *answer, int32_t pid, int32_t tid, const char *name)
{
	answer_nest(answer, NULL, '{');
	answer_number(answer, "pid", pid);
	if (tid)
		answer_number(answer, "tid", tid);
	answer_string(answer, "name", name);
}

static void json_text(struct answer *answer, const char *key, const struct buf *text)
{
	answer_string(answer, key, text->size ? text->bytes : NULL);
}

static void json_wait(struct answer *answer, const struct waiter *waiter)
{
	const struct wait_reason *reason = &waiter->reason;

	answer_string(answer, "wait", wordings[reason->state.kind].name);
	answer_string(answer, "text", wait_text(waiter));
	json_text(answer, "syscall", &reason->call);
	json_text(answer, "object", &reason->object);
	json_text(answer, "note", &reason->note);
	if (waiter->cycle)
		json_text(answer, "doubt", &reason->doubt);
	answer_flag(answer, "timed", reason->state.is_timed);
	answer_flag(answer, "stopped", reason->state.is_stopped);
	answer_flag(answer, "owner_gone", reason->state.is_orphaned);
	answer_flag(answer, "owner_unseen", waiter->has_unseen_owner);
	answer_nest(answer, "for", '[');
	VEC_FOR_EACH (blocker, &reason->blockers) {
		json_open_thread(answer, blocker->pid, blocker->tid, blocker->name);
		answer_unnest(answer, '}');
	}
	answer_unnest(answer, ']');
}

static void json_cycle(struct answer *answer, const struct cycle *cycle)
{
	answer_open(answer, cycle->members.items[0]->is_stuck ? "deadlock" : "cycle");
	answer_nest(answer, "threads", '[');
	VEC_FOR_EACH (member, &cycle->members) {
		json_open_thread(answer, (*member)->pid, (*member)->tid, (*member)->name);
		json_wait(answer, *member);
		answer_unnest(answer, '}');
	}
	answer_unnest(answer, ']');
	answer_close(answer);
}

static void json_crowd(struct answer *answer, const struct crowd *crowd)
{
	const struct waiter *first = crowd->threads.items[0];

	answer_open(answer, "threads");
	answer_nest(answer, "threads", '[');
	VEC_FOR_EACH (thread, &crowd->threads) {
		json_open_thread(answer, (*thread)->pid, (*thread)->tid, (*thread)->name);
		answer_unnest(answer, '}');
	}
	answer_unnest(answer, ']');
	json_wait(answer, first);
	answer_flag(answer, "stuck", first->is_stuck);
	frames_read_json(answer->out,
			 stack_read((const uint8_t *)first->stack.bytes, first->stack.size), 0);
	answer_close(answer);
}

static void hang_print(struct report *self, struct answer *answer)
{
	struct hang *hang = (struct hang *)self;

	if (!hang->waiters.count) {
		answer_note(answer, "no thread was left to look at");
		return;
	}
	qsort(hang->waiters.items, hang->waiters.count, sizeof *hang->waiters.items,
	      waiter_compare);

	cycles found = deadlocks_find(hang->waiters.items, hang->waiters.count);
	crowds all = crowds_of(hang);

	if (!answer->json)
		print_text(answer, hang, &found, &all);
	VEC_FOR_EACH (cycle, &found) {
		if (answer->json)
			json_cycle(answer, cycle);
		free(cycle->members.items);
	}
	VEC_FOR_EACH (crowd, &all) {
		if (answer->json)
			json_crowd(answer, crowd);
		free(crowd->threads.items);
	}
	free(found.items);
	free(all.items);
}

static struct report *hang_new(void)
{
	struct hang *hang = xcalloc(1, sizeof *hang);

	hang->report = (struct report){ .take = hang_take, .print = hang_print };
	return &hang->report;
}

const struct report_kind hang_report = { "hang", { .follows = true, .is_live = true }, hang_new };
