/* A merge passes on the records of all its sources in the order of time, and in long runs. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#include <cmocka.h>

#include "core/stream/merge.h"

enum { QUEUES = 9, RECORDS = 50 };

struct queue {
	uint64_t times[RECORDS];
	size_t taken, count, turns;
};

static uint64_t latest;

static uint64_t queue_next(void *context)
{
	const struct queue *queue = context;

	return queue->taken < queue->count ? queue->times[queue->taken] : NO_RECORD;
}

static size_t queue_take(void *context, uint64_t last_time)
{
	struct queue *queue = context;
	size_t first = queue->taken;

	for (; queue_next(queue) <= last_time; queue->taken++) {
		assert_true(queue_next(queue) >= latest);
		latest = queue_next(queue);
	}
	queue->turns++;
	return queue->taken - first;
}

static const struct source source = { queue_next, queue_take };

static void records_come_in_order_and_stop_at_the_limit(void **state)
{
	struct queue queues[QUEUES] = { 0 };
	struct merge merge = { 0 };
	uint64_t seed = 1;
	const size_t half = RECORDS / 2;

	(void)state;
	latest = 0;
	for (size_t i = 0; i < QUEUES; i++) {
		for (; queues[i].count < RECORDS; queues[i].count++) {
			seed = seed * 6364136223846793005 + 1442695040888963407;
			queues[i].times[queues[i].count] = 10 * queues[i].count + (seed >> 32) % 10;
		}
		merge_join(&merge, &source, &queues[i]);
	}
	assert_int_equal(merge_run(&merge, 10 * half - 1), QUEUES * half);
	assert_int_equal(merge_run(&merge, UINT64_MAX), QUEUES * half);
	assert_int_equal(merge_next_time(&merge), NO_RECORD);
	free(merge.inputs.items);
}

static void a_lone_busy_source_takes_one_turn_after_a_refresh(void **state)
{
	struct queue idle = { 0 }, busy = { .times = { 1, 2, 3 } };
	struct merge merge = { 0 };

	(void)state;
	latest = 0;
	merge_join(&merge, &source, &idle);
	merge_join(&merge, &source, &busy);
	assert_int_equal(merge_run(&merge, UINT64_MAX), 0);
	busy.count = 3;
	merge_refresh(&merge);
	assert_int_equal(merge_run(&merge, UINT64_MAX), 3);
	assert_int_equal(busy.turns, 1);
	free(merge.inputs.items);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(records_come_in_order_and_stop_at_the_limit),
		cmocka_unit_test(a_lone_busy_source_takes_one_turn_after_a_refresh),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
