/*
 * Ring records, which a program can overwrite. An input is a byte for the view, one for how far
 * before a lap's end the records start, and the ring's bytes. This process plays the tracee: it
 * has a block and a ring where the agent would, and a few sites that are only on paper.
 */
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "capture/keeper/feed.h"
#include "capture/keeper/lifetime.h"
#include "capture/patch/drain.h"
#include "capture/patch/plans.h"
#include "capture/patch/rings.h"
#include "capture/probe/frames.h"
#include "capture/probe/probe.h"
#include "capture/probe/probed.h"
#include "capture/ptrace/tracer.h"
#include "core/stream/stream.h"
#include "fuzz.h"
#include "showing.h"

enum { FIRST_SITE = 0x1000, LAP_STEP = 64 };

static const struct {
	const char *name;
	enum opening opening;
	uint8_t call_size, roles;
} sites[] = {
	{ 0 },
	{ "strlen", OPENING_FUNCTION, 0, 0 },
	{ "fgets", OPENING_IMPORT, 2, 0 },
	{ "printf", OPENING_IMPORT, 0, 0 },
	{ 0 },
	{ "malloc", OPENING_EXPORT, 0, 0 },
	{ "app:tick", OPENING_USDT, 0, 0 },
	{ "setjmp", OPENING_FUNCTION, 0, ROLE_SETJMP },
	{ NULL, 0, 0, ROLE_LANDING },
};

static void *memory_at(uint64_t address, size_t size)
{
	void *memory = mmap((void *)address, size, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);

	if (memory == MAP_FAILED)
		abort();
	return memory;
}

static struct code *code_make(enum abi abi)
{
	struct code *code = xcalloc(1, sizeof *code);

	for (size_t i = 0; i < ARRAY_LENGTH(sites); i++) {
		struct site site = { FIRST_SITE + i, .changed_size = 1,
				     .probe = { .roles = sites[i].roles,
						.call_size = sites[i].call_size } };

		if (sites[i].name) {
			bool is_point = sites[i].opening == OPENING_USDT;
			struct probed *probed = probed_new(is_point ? LAYER_USDT : LAYER_LIB, abi,
							   NULL, sites[i].name);

			probed->symbol.is_point = is_point;
			site.probe.openings[sites[i].opening] = probed;
		}
		map_put(&code->sites, site.address, xmemdup(&site, sizeof site));
	}
	return code;
}

static struct task *task_make(uint64_t tail)
{
	struct task *task = task_new(getpid(), process_new(getpid(), space_new()));

	task_space(task)->code = code_make(task->process->abi);
	task->ring = xmemdup(&(struct ring){ task, .has_thread_state = true, .watch = RING_ARMED,
					     .tail = tail, .head = tail },
			     sizeof *task->ring);
	buf_room(&task->ring->window, 0);
	VEC_PUSH(&watched_rings.all, task->ring);
	return task;
}

static void records_publish(uint64_t tail, struct cursor records)
{
	static struct thread_state *thread_state;
	static uint8_t *ring;

	if (!thread_state) {
		thread_state = memory_at(AGENT_THREADS, THREAD_SIZE);
		ring = memory_at(AGENT_RINGS, RING_STRIDE);
	}
	records.left = MIN(records.left, RECORD_SIZE_MAX);
	memset(ring + tail, 0, RING_SIZE + RECORD_SIZE_MAX - tail);
	memset(ring, 0, RECORD_SIZE_MAX);
	memcpy(ring + tail, records.next, records.left);
	memcpy(ring, records.next, records.left);
	*thread_state = (struct thread_state){ .progress.commit = tail + records.left };
}

void fuzz_ring(struct cursor input)
{
	static const char *const ways[] = { "--save=/dev/null", "--report=leaks,files" };
	uint64_t view = fuzz_take(&input, 1);
	uint64_t tail = RING_SIZE - LAP_STEP * (256 - fuzz_take(&input, 1));
	char *options =
		xasprintf("--lib\n--trace=all\n%s",
			  view & 8 ? ways[view % ARRAY_LENGTH(ways)] : showing_view_of_calls(view));
	struct showing showing = showing_start(options);

	tracer.options = showing.trace;
	probe_options = showing.probes;
	plans_start(&(struct plan_needs){ .data = true, .string_limit = 32 });
	feed_start(showing.stages, 1);

	struct task *task = task_make(tail);

	feed_show(task, (struct event){ 0 });
	records_publish(tail, input);
	drain_all(task);
	drain_report_loss(task, "the input ends");
	frames_abandon(task, CALL_DETACHED);
	stream_hide(&task->thread, (struct event){ .type = EVENT_DETACH });
	feed_end();
	showing_check(NULL);
}
