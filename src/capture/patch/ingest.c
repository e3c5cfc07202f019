/*
 * A record goes the way that a stop would have gone: a system call through syscall_open, and a hit
 * through hit_handle. What the agent copied becomes the call's captured data.
 */
#include "capture/patch/ingest.h"

#include "capture/patch/agent.h"
#include "capture/patch/expand.h"
#include "capture/patch/plans.h"
#include "capture/patch/record.h"
#include "capture/patch/rings.h"
#include "capture/patch/scale.h"
#include "capture/patch/stats.h"
#include "capture/probe/allocation_site.h"
#include "capture/probe/hit.h"
#include "capture/probe/probe.h"
#include "capture/ptrace/tracer.h"
#include "capture/syscall/syscall.h"
#include "core/event/call.h"
#include "core/stream/stream.h"

enum { QUICK_AGENT_CALL_NS = 16 };

uint64_t ingest_least_gap_ns = QUICK_AGENT_CALL_NS;

struct ingested_hit {
	struct hit hit;
	struct record_reader *reader;
};

/*
 * A return's record has errno and the top of the stack. Few consumers want them, and a stack is
 * slow to walk, so they become captured data only on request. The thread's own reader answers the
 * rest.
 */
struct record_reader {
	struct live_reader live_reader;
	struct task *task;
	const struct record_parts *parts;
};

static void chunks_add(struct cursor chunks, enum phase phase, struct captured *captured)
{
	expand_chunks(chunks, phase, captured);
	for (struct chunk chunk; record_next_chunk(&chunks, phase, &chunk);)
		captured_add(captured, &chunk);
}

/* A plan that left out what a decoder wanted is not used again. */
static void check_plan(struct task *task, const struct plan *plan, uint64_t misses_before)
{
	if (plan && tracer.counts.misses != misses_before)
		agent_revoke_plan(task, plan);
}

static bool ingest_entry(struct task *task, const struct record_parts *parts, uint64_t time_ns)
{
	const struct ring_record *record = parts->record;
	struct syscall *syscall = &task->syscall;
	uint64_t misses = tracer.counts.misses;

	if (syscall->is_open || record->word >= SYSCALL_RULES ||
	    record->reads != (1 << SYSCALL_ARGUMENTS) - 1)
		return false;
	frames_end_lapsed(task, (struct stack_position){ 0, record->sp - 1 }, time_ns);
	syscall->abi = ABI_NATIVE;
	syscall->number = record->word;
	syscall->ip = record->address + SYSCALL_INSTRUCTION_SIZE;
	syscall->sp = record->sp;
	syscall->entry_ns = time_ns;
	syscall->entry_system_ns = UINT64_MAX;
	memcpy(syscall->args, parts->registers, sizeof syscall->args);

	struct call *call = syscall_open(task);

	if (!call)
		return syscall->is_open = false;
	chunks_add(parts->chunks, AT_ENTRY, &call->captured);
	stream_enter(&task->thread, call, time_ns);
	check_plan(task, plans_for_syscall(syscall->number), misses);
	fast_counts.syscalls++;
	return true;
}

static bool ingest_exit(struct task *task, const struct record_parts *parts, uint64_t time_ns)
{
	struct call *call = task->syscall.call;
	uint64_t misses = tracer.counts.misses;

	if (!call || task->syscall.number >= SYSCALL_RULES)
		return false;
	task->syscall.call = NULL;
	task->syscall.is_open = false;
	call->results[0] = parts->record->word;
	call->system_ns = parts->record->cpu_ns;
	chunks_add(parts->chunks, AT_EXIT, &call->captured);
	stream_exit(&task->thread, call, CALL_RETURNED, time_ns);
	check_plan(task, plans_for_syscall(task->syscall.number), misses);
	return true;
}

static inline void entry_fill(struct call *call, const struct record_parts *parts)
{
	const uint64_t *next = parts->registers;

	memset(call->regs, 0, sizeof call->regs);
	for (uint32_t reads = parts->record->reads; reads; reads &= reads - 1)
		call->regs[__builtin_ctz(reads)] = *next++;
	chunks_add(parts->chunks, AT_ENTRY, &call->captured);
	fast_counts.probes++;
}

static inline void exit_fill(struct call *call, struct record_reader *reader)
{
	memcpy(call->results, reader->parts->results, sizeof call->results);
	chunks_add(reader->parts->chunks, AT_EXIT, &call->captured);
	call->captured.live_reader = &reader->live_reader;
}

static void fill_entry(const struct hit *hit, struct task *task, struct call *call)
{
	(void)task;
	entry_fill(call, ((const struct ingested_hit *)hit)->reader->parts);
}

static void fill_exit(const struct hit *hit, struct task *task, struct call *call)
{
	(void)task;
	exit_fill(call, ((const struct ingested_hit *)hit)->reader);
}

const struct frame *ingest_expect_outputs(struct task *task, const struct site *site)
{
	const struct frame *frame = task->chain ? task->chain->top : NULL;

	if (!frame || !frame->return_site || frame->call->ip != site->address)
		return NULL;

	const struct plan *plan = plans_for_probed(frame->probed);
	struct site *return_site = frame->return_site;

	if (plan && !plan->exit)
		return NULL;
	if (!return_site->has_outputs) {
		return_site->has_outputs = true;
		if (return_site->hook)
			agent_flag_hook(task, return_site->hook, HOOK_OUTPUTS);
	}
	return frame;
}

/* What the agent saw of the stack as a call returned. */
static struct unwind_start stack_of(const struct task *task, const struct record_parts *parts)
{
	struct unwind_start start = { .tid = task->tid,
				      .abi = ABI_NATIVE,
				      .ip = parts->record->address };
	struct cursor chunks = parts->chunks;
	struct ring_chunk head;

	start.regs[abi_registers(ABI_NATIVE)->sp] = parts->record->sp;
	if (cursor_copy(&chunks, &head, sizeof head) && head.attribute == ATTRIBUTE_STACK) {
		start.regs[abi_registers(ABI_NATIVE)->fp] = head.key;
		start.copy = (struct cursor){ chunks.next, MIN(head.size, chunks.left) };
	}
	return start;
}

static size_t record_ask(struct live_reader *self, enum attribute attribute, uint64_t key,
			 uint8_t *into, size_t size, int *error)
{
	static struct buf answer;
	const struct record_reader *reader = CONTAINER_OF(self, struct record_reader, live_reader);
	const struct ring_record *record = reader->parts->record;
	struct live_reader *threads_own = &reader->task->thread.live_reader;

	answer.size = 0;
	if (attribute == ATTRIBUTE_ERRNO && (record->flags & RECORD_ERRNO)) {
		buf_add(&answer, &record->error, sizeof record->error);
	} else if (attribute == ATTRIBUTE_ALLOCATION_SITE && tracer.options->allocation_sites) {
		struct unwind_start stack = stack_of(reader->task, reader->parts);

		allocation_site_find(reader->task, stack, &answer);
	} else {
		return threads_own->ask(threads_own, attribute, key, into, size, error);
	}
	return live_reader_reply(&answer, into, size, error);
}

static bool ingest_hit(struct task *task, const struct record_parts *parts, uint64_t time_ns)
{
	const struct ring_record *record = parts->record;
	uint64_t goroutine[2] = { 0 };

	if (record->flags & RECORD_GO)
		memcpy(goroutine, parts->goroutine, sizeof goroutine);

	struct record_reader reader = { { record_ask }, task, parts };
	struct ingested_hit ingested = { .reader = &reader,
					 .hit = {
						 .site = site_find(code_of(task), record->address),
						 .time_ns = time_ns,
						 .sp = record->sp,
						 .stack_position = { goroutine[0],
								     record->sp - goroutine[1] },
						 .return_address = record->word,
						 .follows_return = record->flags & RECORD_RETURNED,
						 .fill_entry = fill_entry,
						 .fill_exit = fill_exit,
					 } };

	if (!ingested.hit.site || task->syscall.is_open || !probe_options)
		return false;
	hit_handle(task, &ingested.hit);
	if (tracer.options->allocation_sites && ingested.hit.follows_return)
		agent_size_stack(task, ingested.hit.site);
	if (record->word)
		ingest_expect_outputs(task, ingested.hit.site);
	return true;
}

void ingest_plain(struct task *task, const struct ring_record *record,
		  const struct bare_event *event)
{
	struct thread *thread = &task->thread;
	struct call *call = thread->innermost;
	struct record_parts parts;
	struct record_reader reader = { { record_ask }, task, &parts };

	if (!record_split(&parts, record))
		return;
	thread_clock_charge(&thread->clock, event->overhead_ns);
	if (event->entry) {
		exit_fill(call, &reader);
		thread->innermost = call->parent;
		stream_exit(thread, call, CALL_RETURNED, event->time_ns);
		return;
	}
	call = call_new(event->call->symbol->layer, ABI_NATIVE);
	call->symbol = event->call->symbol;
	call->ip = event->call->ip;
	entry_fill(call, &parts);
	call->regs[abi_registers(ABI_NATIVE)->sp_slot] = event->call->sp;
	stream_enter(thread, call, event->time_ns);
	thread->innermost = call;
}

bool ingest_record(struct task *task, const struct ring_record *record, uint64_t time_ns)
{
	struct record_parts parts;

	if (!record_split(&parts, record))
		return false;
	thread_clock_charge(&task->thread.clock,
			    ingest_overhead_ns(record, scale_length_ns(record->ticks -
								       task->ring->last_ticks)));
	task->ring->last_ticks = record->ticks;
	switch (record->kind) {
	case RECORD_SYSCALL_ENTRY:
		return ingest_entry(task, &parts, time_ns);
	case RECORD_SYSCALL_EXIT:
		return ingest_exit(task, &parts, time_ns);
	case RECORD_HIT:
		return ingest_hit(task, &parts, time_ns);
	default:
		return false;
	}
}
