#include "capture/remote/batch.h"

#include <stdlib.h>

#include "capture/ptrace/wait.h"
#include "capture/remote/call_list.h"
#include "capture/remote/journal.h"
#include "capture/remote/memory.h"
#include "core/base/diag.h"
#include "core/desc/syscalls.h"

enum { PAGES_MAX = 4096 };

struct page {
	uint64_t address;
	size_t dirty_start, dirty_end;
	uint8_t bytes[PAGE_BYTES];
};

static struct {
	const struct space *space; /* NULL unless there is a batch. */
	bool defers_calls, has_failed;
	struct map by_address;
	VEC(struct page *) pages;
	size_t used; /* The other pages are kept for the next batch. */
	VEC(struct listed_call) calls;
	VEC(struct range) zeros;
} batch;

/* A parent that sleeps in vfork stops before it runs again. */
static bool is_alone(const struct task *task)
{
	SPACE_FOR_EACH_TASK (other, task_space(task))
		if (other != task && !other->vfork.is_waiting)
			return false;
	return !task_space(task)->has_untraced_threads;
}

bool batch_begin(struct task *task)
{
	if (batch.space || !is_alone(task) || memory_open(task) != 0)
		return false;
	batch.space = task_space(task);
	batch.defers_calls = batch.has_failed = false;
	return true;
}

bool batch_begin_image(struct task *task)
{
	if (!batch_begin(task))
		return false;
	batch.defers_calls = remote_call_list_is_possible(task);
	return true;
}

bool batch_is_open(const struct task *task)
{
	return batch.space == task_space(task);
}

bool batch_defers_calls(const struct task *task)
{
	return batch_is_open(task) && batch.defers_calls && batch.calls.count < CALL_LIST_MAX;
}

void batch_defer_call(const char *name, const uint64_t args[SYSCALL_ARGUMENTS], uint64_t result,
		      struct range maps)
{
	struct listed_call call = { .number = syscall_number(ABI_NATIVE, name), .result = result };

	memcpy(call.args, args, sizeof call.args);
	VEC_PUSH(&batch.calls, call);
	VEC_PUSH(&batch.zeros, maps);
}

static bool page_load(struct task *task, struct page *page)
{
	VEC_FOR_EACH (zeros, &batch.zeros) {
		if (range_overlaps(*zeros, range_of(page->address, PAGE_BYTES))) {
			memset(page->bytes, 0, PAGE_BYTES);
			return true;
		}
	}
	return memory_peek_now(task, page->address, page->bytes, PAGE_BYTES);
}

/* NULL if it can't be read. */
static struct page *page_at(struct task *task, uint64_t address)
{
	struct page *page = map_get(&batch.by_address, address / PAGE_BYTES);

	if (page)
		return page;
	if (batch.used == batch.pages.count)
		VEC_PUSH(&batch.pages, xmalloc(sizeof *page));
	page = batch.pages.items[batch.used];
	page->address = address / PAGE_BYTES * PAGE_BYTES;
	page->dirty_start = PAGE_BYTES;
	page->dirty_end = 0;
	if (!page_load(task, page))
		return NULL;
	batch.used++;
	map_put(&batch.by_address, address / PAGE_BYTES, page);
	return page;
}

bool batch_peek(struct task *task, uint64_t address, void *into, size_t size)
{
	for (size_t done = 0, part; done < size; done += part) {
		const struct page *page = page_at(task, address + done);
		size_t offset = (address + done) % PAGE_BYTES;

		if (!page)
			return false;
		part = MIN(size - done, PAGE_BYTES - offset);
		memcpy((uint8_t *)into + done, page->bytes + offset, part);
	}
	return true;
}

bool batch_poke(struct task *task, uint64_t address, const void *bytes, size_t size)
{
	if (batch.used >= PAGES_MAX)
		batch_flush(task);
	for (size_t done = 0, part; done < size; done += part) {
		struct page *page = page_at(task, address + done);
		size_t offset = (address + done) % PAGE_BYTES;

		if (!page)
			return false;
		part = MIN(size - done, PAGE_BYTES - offset);
		memcpy(page->bytes + offset, (const uint8_t *)bytes + done, part);
		page->dirty_start = MIN(page->dirty_start, offset);
		page->dirty_end = MAX(page->dirty_end, offset + part);
	}
	return true;
}

static bool pages_write(struct task *task, bool are_ours)
{
	const struct journal *journal = task_space(task)->journal;

	for (size_t i = 0; i < batch.used; i++) {
		const struct page *page = batch.pages.items[i];

		if (page->dirty_end &&
		    journal_overlaps(journal, range_of(page->address, PAGE_BYTES)) == are_ours &&
		    !memory_poke_now(task, page->address + page->dirty_start,
				     page->bytes + page->dirty_start,
				     page->dirty_end - page->dirty_start))
			return false;
	}
	return true;
}

/* What was not mapped after all is the program's, and must not be unmapped as strata's. */
static bool calls_make(struct task *task)
{
	struct listed_call made[CALL_LIST_MAX];
	bool is_as_foreseen = true;

	if (!batch.calls.count)
		return true;
	memcpy(made, batch.calls.items, batch.calls.count * sizeof made[0]);

	bool has_run = remote_call_list(task, made, batch.calls.count);

	for (size_t i = 0; i < batch.calls.count; i++) {
		if (has_run && made[i].result == batch.calls.items[i].result)
			continue;
		is_as_foreseen = false;
		journal_strike(task, batch.zeros.items[i]);
	}
	return is_as_foreseen;
}

static void forget_all(void)
{
	map_free(&batch.by_address);
	batch.used = batch.calls.count = batch.zeros.count = 0;
}

/* A trap that was to be taken out may still be there, and would kill the process without us. */
static void note_failed_write(struct task *task)
{
	struct space *space = task_space(task);

	if (space->is_stuck || !wait_still_holds(task->tid))
		return;
	space->is_stuck = true;
	diag_warn("can't write the code of process %d, so calls there may be missing; "
		  "strata-keeper stays with it, and must not be killed",
		  task->process->pid);
}

/* After a failure the pages stay, so that the caller reads back what it has written. */
void batch_flush(struct task *task)
{
	if (!batch_is_open(task) || batch.has_failed)
		return;
	task_bind(task); /* Only all the pages together are code that can run. */

	bool is_ready = calls_make(task) && pages_write(task, true);

	batch.has_failed = batch.defers_calls && !is_ready;
	batch.defers_calls = false;
	if (batch.has_failed)
		return;
	if (!is_ready || !pages_write(task, false))
		note_failed_write(task);
	forget_all();
}

bool batch_end(struct task *task)
{
	enum { SPARE_PAGES_MAX = 256 };

	batch_flush(task);
	forget_all();
	while (batch.pages.count > SPARE_PAGES_MAX)
		free(batch.pages.items[--batch.pages.count]);
	batch.space = NULL;
	return !batch.has_failed;
}
