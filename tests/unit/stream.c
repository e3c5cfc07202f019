/* Random runs keep the rules of event.h through narrowing, saving, damage and loading. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cmocka.h>

#include "core/base/alloc.h"
#include "core/base/map.h"
#include "core/file/blocks.h"
#include "core/file/load.h"
#include "core/file/save.h"
#include "script.h"
#include "show/filter/narrow.h"
#include "show/filter/window.h"

static const struct symbol symbols[] = {
	{ 0, LAYER_FUNC, ABI_X86_64, "outer", "app", NULL, false },
	{ 7, LAYER_FUNC, ABI_X86_64, "inner", "app", "func f(n: int) -> int", false },
	{ 3, LAYER_LIB, ABI_X86_64, "other", "libother.so", NULL, false },
};

static uint64_t seed;

static uint64_t random_below(uint64_t limit)
{
	seed = seed * 6364136223846793005 + 1442695040888963407;
	return (seed >> 24) % limit;
}

static void add_random_chunk(struct call *call, enum phase phase)
{
	uint64_t bytes = random_below(UINT32_MAX);

	if (random_below(2))
		captured_add(&call->captured,
			     &(struct chunk){ random_below(1 << 20), (const uint8_t *)&bytes,
					      random_below(9), random_below(2), ATTRIBUTE_MEMORY,
					      phase });
}

static void play_step(struct script *script, struct call **suspended)
{
	int thread = random_below(SCRIPT_THREADS), choice = random_below(20);
	struct call *innermost = script->innermost[thread];

	if (innermost && (!innermost->symbol || choice < 9)) {
		add_random_chunk(innermost, AT_EXIT);
		script_exit(script, thread, choice ? CALL_RETURNED : CALL_UNWOUND,
			    -random_below(2));
	} else if (choice < 11 && *suspended) {
		script_open(script, thread, EVENT_RESUME, *suspended);
		*suspended = NULL;
	} else if (choice < 11 && innermost) {
		*suspended = script_suspend(script, thread);
	} else if (choice == 11) {
		script_send(script, thread, (struct event){ EVENT_SIGNAL, .signal = 10 });
	} else {
		struct call *call = script_call(choice % 4 < 3 ? &symbols[choice % 4] : NULL,
						random_below(2) ? SYS_close : 1 << 20);

		call->regs[random_below(call->symbol ? CALL_REGS : 6)] = seed;
		add_random_chunk(call, AT_ENTRY);
		script_open(script, thread, EVENT_ENTER, call);
	}
}

static void play(struct consumer *consumer, int steps)
{
	struct script script = script_start(consumer, SCRIPT_THREADS);
	struct call *suspended[4] = { 0 };

	for (int step = 0; step < steps; step++)
		play_step(&script, &suspended[random_below(ARRAY_LENGTH(suspended))]);
	for (size_t i = 0; i < ARRAY_LENGTH(suspended); i++)
		if (suspended[i])
			script_open(&script, 0, EVENT_RESUME, suspended[i]);
	for (int thread = 0; thread < SCRIPT_THREADS; thread++) {
		while (script.innermost[thread])
			script_exit(&script, thread, CALL_DETACHED, 0);
		script_send(&script, thread, (struct event){ .type = EVENT_DETACH });
	}
	script_send(&script, 0, (struct event){ .type = EVENT_END });
}

/* Checks the rules, and sums up what it saw. */
struct checker {
	struct consumer consumer;
	struct map attached, innermost; /* By tid. */
	uint64_t events, entries, exits, lost, digest, time_ns;
	uint32_t levels;
	bool ended;
};

static void digest(struct checker *checker, uint64_t word)
{
	checker->digest = (checker->digest ^ word) * 0x100000001b3 + 1;
}

static void digest_words(struct checker *checker, const uint64_t *words, size_t count)
{
	for (size_t i = 0; i < count; i++)
		digest(checker, words[i]);
}

static void digest_call(struct checker *checker, const struct call *call)
{
	uint64_t fields[] = { call->layer,    call->end,     call->number, call->resumes,
			      call->entry_ns, call->exit_ns, call->depth };

	digest_words(checker, fields, ARRAY_LENGTH(fields));
	digest_words(checker, call->regs, CALL_REGS);
	digest_words(checker, call->results, CALL_RESULTS);
	if (call->symbol)
		digest(checker, call->symbol->name[1]);
	for (uint32_t i = 0; i < call->captured.count; i++) {
		const struct chunk *chunk = &call->captured.chunks[i];

		digest_words(checker, (uint64_t[]){ chunk->key, chunk->error, chunk->phase }, 3);
		for (uint32_t at = 0; at < chunk->size; at++)
			digest(checker, chunk->bytes[at]);
	}
}

static void check_call(struct checker *checker, const struct event *event)
{
	struct call *call = event->call, *innermost = map_remove(&checker->innermost, event->tid);

	assert_non_null(map_get(&checker->attached, event->tid));
	if (event->type == EVENT_ENTER || event->type == EVENT_RESUME) {
		assert_ptr_equal(call->parent, innermost);
		assert_int_equal(call->depth, innermost ? innermost->depth + 1 : 0);
		assert_int_equal(call->end, CALL_OPEN);
		innermost = call;
	} else {
		assert_ptr_equal(call, innermost);
		innermost = call->parent;
	}
	if (innermost)
		map_put(&checker->innermost, event->tid, innermost);
	if (event->type == EVENT_ENTER) {
		checker->entries++;
		checker->levels = MAX(checker->levels, call->depth + 1);
	} else if (event->type == EVENT_EXIT) {
		checker->exits++;
		assert_true(call->entry_ns <= call->exit_ns);
		digest_call(checker, call);
	}
}

static void check(struct consumer *self, const struct event *event)
{
	struct checker *checker = (struct checker *)self;
	void *moved;

	assert_false(checker->ended);
	assert_int_equal(event->type == EVENT_START, checker->events++ == 0);
	assert_true(event->time_ns >= checker->time_ns);
	checker->time_ns = event->time_ns;
	switch (event->type) {
	case EVENT_ENTER ... EVENT_RESUME:
		check_call(checker, event);
		break;
	case EVENT_ATTACH:
		assert_null(map_get(&checker->attached, event->tid));
		map_put(&checker->attached, event->tid, checker);
		break;
	case EVENT_DETACH:
	case EVENT_EXITED:
		assert_null(map_get(&checker->innermost, event->tid));
		assert_non_null(map_remove(&checker->attached, event->tid));
		break;
	case EVENT_SUPERSEDED:
		assert_null(map_get(&checker->innermost, event->tid));
		assert_non_null(map_remove(&checker->attached, event->former_tid));
		if ((moved = map_remove(&checker->innermost, event->former_tid)))
			map_put(&checker->innermost, event->tid, moved);
		break;
	case EVENT_LOST:
		checker->lost += event->lost.count;
		break;
	case EVENT_END:
		assert_int_equal(checker->entries, checker->exits);
		checker->ended = true;
		map_free(&checker->attached);
		map_free(&checker->innermost);
		break;
	default:
		break;
	}
}

static void ignore_flush(struct consumer *self)
{
	(void)self;
}

static const struct checker fresh_checker = { .consumer = { check, ignore_flush } };

/* Stages last as long as the program does. */
static VEC(struct consumer *) stages;

static struct consumer *kept(struct consumer *stage)
{
	VEC_PUSH(&stages, stage);
	return stage;
}

static struct consumer *saving_to(int fd)
{
	return kept(save_new((struct run_info){ .lib_from = "" },
			     (struct writer){ .fd = dup(fd), .name = "test" }));
}

static int saved_run(uint64_t run_seed, int steps)
{
	int fd = memfd_create("saved", 0);

	seed = run_seed;
	play(saving_to(fd), steps);
	return fd;
}

static struct checker checked_run(uint64_t run_seed, int steps)
{
	struct checker checker = fresh_checker;

	seed = run_seed;
	play(&checker.consumer, steps);
	return checker;
}

/* Also closes `fd`. */
static bool load_into(int fd, struct checker *checker)
{
	lseek(fd, 0, SEEK_SET);

	struct load *load = load_open(fd, "test");

	*checker = fresh_checker;

	bool whole = load_run(load, &checker->consumer);

	assert_true(checker->ended);
	load_free(load);
	close(fd);
	return whole;
}

enum { STEPS_FOR_BLOCKS = 100000 };

static void a_run_loads_as_it_was_saved(void **state)
{
	struct checker direct = checked_run(1, STEPS_FOR_BLOCKS), loaded;

	(void)state;
	assert_true(load_into(saved_run(1, STEPS_FOR_BLOCKS), &loaded));
	assert_int_equal(loaded.events, direct.events);
	assert_int_equal(loaded.digest, direct.digest);
}

static void damage_costs_one_block(void **state)
{
	struct checker direct = checked_run(2, STEPS_FOR_BLOCKS), loaded;

	(void)state;
	for (int place = 0; place < 3; place++) {
		int fd = saved_run(2, STEPS_FOR_BLOCKS);

		assert_int_equal(pwrite(fd, "junk", 4, 24 + place * lseek(fd, 0, SEEK_END) / 3), 4);
		assert_false(load_into(fd, &loaded));
		assert_in_range(loaded.lost, 1, direct.events / 3);
		assert_in_range(loaded.entries, direct.entries - loaded.lost, direct.entries - 1);
	}
}

static void ignore_read(struct block_reader *reader)
{
	(void)reader;
}

/* The checksum is right, so only the parser and the replay stand in the way. */
static void nonsense_in_a_whole_block_keeps_the_rules(void **state)
{
	enum { PREAMBLE_SIZE = BLOCK_LENGTH_SIZE + 11 };
	struct block_reader reader = { saved_run(3, 200), "test", .before_read = ignore_read };
	struct cursor block;
	struct checker loaded;
	int stderr_copy = dup(STDERR_FILENO), messages = memfd_create("messages", 0);

	(void)state;
	lseek(reader.fd, 0, SEEK_SET);
	block_reader_start(&reader);
	assert_true(block_read(&reader, &block));
	dup2(messages, STDERR_FILENO);
	for (int round = 0; round < 3000; round++) {
		int fd = memfd_create("changed", 0);
		struct block_writer writer = { .writer.fd = dup(fd) };
		struct buf changed = { 0 };

		buf_add(&changed, block.next, block.left);
		for (int i = 0; i <= round % 4; i++)
			changed.bytes[PREAMBLE_SIZE + random_below(block.left - PREAMBLE_SIZE)] =
				(char)random_below(round % 2 ? 14 : 256);
		block_writer_start(&writer);
		block_write(&writer, &changed);
		block_writer_close(&writer);
		buf_free(&changed);
		load_into(fd, &loaded);
	}
	dup2(stderr_copy, STDERR_FILENO);
	assert_true(lseek(messages, 0, SEEK_END) > 0);
	block_reader_close(&reader);
}

static void narrowing_keeps_the_rules(void **state)
{
	static struct syscall_set no_syscalls;
	struct nameset *within = nameset_parse("", "inner"), *all = nameset_parse("", "all");
	struct checker direct = checked_run(4, 5000);

	(void)state;
	for (unsigned filters = 1; filters < 1 << 5; filters++) {
		struct narrow_options options = {
			.selects = filters & 1,
			.syscalls = &no_syscalls,
			.names[LAYER_FUNC] = all,
			.within = filters & 2 ? within : NULL,
			.depth = filters & 4 ? 3 : UINT32_MAX,
			.min_time_ns = filters & 8 ? 5 * SCRIPT_STEP_NS : 0,
			.statuses = filters & 16 ? STATUS_UNFINISHED : STATUS_ALL,
			.signals = UINT64_MAX,
		};
		struct checker checker = fresh_checker;

		seed = 4;
		play(kept(narrow_new(&options, &(struct style){ 0 }, &checker.consumer)), 5000);
		assert_true(checker.ended);
		assert_in_range(checker.entries, 1, direct.entries - 1);
		assert_true(checker.levels <= options.depth);
	}
	nameset_free(within);
	nameset_free(all);
}

static void a_window_keeps_the_rules(void **state)
{
	static const int32_t utc_offset;
	struct window_needs needs = { &(struct style){ 0 }, &(struct files){ 0 }, &utc_offset };
	int32_t tid = SCRIPT_FIRST_TID + 1;

	(void)state;
	for (uint64_t round = 0; round < 200; round++) {
		struct checker direct = checked_run(round, 400), checker = fresh_checker;
		uint64_t since_ns = direct.time_ns / 4 + random_below(direct.time_ns / 2);
		struct window_options options = {
			.since = { BOUND_OFFSET, since_ns },
			.until = { BOUND_OFFSET, since_ns + direct.time_ns / 10 },
			.ids = { .items = &tid, .count = round % 2 },
		};
		struct consumer *window = window_new(&options, needs, &checker.consumer);

		seed = round;
		play(kept(window), 400);
		assert_true(checker.ended);
		assert_in_range(checker.entries, 1, direct.entries - 1);
	}
}

static void a_loop_of_writes_takes_few_bytes(void **state)
{
	enum { CALLS = 100000, BYTES_MAX = 12 };
	int fd = memfd_create("saved", 0);
	struct script script = script_start(saving_to(fd), 1);

	(void)state;
	for (uint64_t i = 0; i < CALLS; i++) {
		struct call *call = script_call(NULL, SYS_write);

		memcpy(call->regs, (uint64_t[]){ 1, 0x7ffd12345678, sizeof i }, 3 * sizeof i);
		captured_add(&call->captured, &(struct chunk){ call->regs[1], (const uint8_t *)&i,
							       .size = sizeof i });
		script_open(&script, 0, EVENT_ENTER, call);
		script.time_ns += random_below(500);
		script_exit(&script, 0, CALL_RETURNED, sizeof i);
		script.time_ns += random_below(500);
	}
	script_send(&script, 0, (struct event){ .type = EVENT_END });
	assert_in_range(lseek(fd, 0, SEEK_END), CALLS, CALLS * BYTES_MAX);
	close(fd);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_run_loads_as_it_was_saved),
		cmocka_unit_test(damage_costs_one_block),
		cmocka_unit_test(nonsense_in_a_whole_block_keeps_the_rules),
		cmocka_unit_test(narrowing_keeps_the_rules),
		cmocka_unit_test(a_window_keeps_the_rules),
		cmocka_unit_test(a_loop_of_writes_takes_few_bytes),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
