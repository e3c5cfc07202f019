/* Captured data: what a live reader said once is said again without it, and nothing else is. */
#include <errno.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include "core/base/alloc.h"
#include "core/event/captured.h"

enum { BASE = 0x10000, MAPPED = 200000, END = BASE + MAPPED };

/* A stopped thread that has one mapping, full of 'x', and one descriptor. */
static struct {
	struct live_reader live_reader;
	uint8_t memory[MAPPED];
	int questions;
} thread;

static struct captured captured;

static size_t thread_ask(struct live_reader *self, enum attribute attribute, uint64_t key,
			 uint8_t *into, size_t size, int *error)
{
	size_t got = 0;

	(void)self;
	thread.questions++;
	if (attribute == ATTRIBUTE_FD_PATH) {
		*error = key == 3 ? 0 : ENOENT;
		return key == 3 ? stpcpy((char *)into, "/etc") - (char *)into : 0;
	}
	if (key >= BASE && key < END) {
		got = MIN(size, END - key);
		memcpy(into, thread.memory + (key - BASE), got);
	}
	if (got < size)
		*error = EFAULT;
	return got;
}

static int stop_at_entry(void **state)
{
	(void)state;
	memset(thread.memory, 'x', MAPPED);
	thread.live_reader.ask = thread_ask;
	thread.questions = 0;
	captured_free(&captured);
	captured.live_reader = &thread.live_reader;
	captured.phase = AT_ENTRY;
	return 0;
}

static void check_view(struct view view, size_t size, int error)
{
	assert_int_equal(view.size, size);
	assert_int_equal(view.error, error);
}

static void each_phase_keeps_its_own_bytes(void **state)
{
	(void)state;
	check_view(captured_memory(&captured, AT_ENTRY, BASE, 8), 8, 0);
	thread.memory[2] = 'y';
	captured.phase = AT_EXIT;
	assert_int_equal(captured_memory(&captured, AT_EXIT, BASE + 2, 1).bytes[0], 'y');
	assert_int_equal(captured_memory(&captured, AT_ENTRY, BASE + 2, 1).bytes[0], 'x');
	check_view(captured_memory(&captured, AT_ENTRY, BASE + 4, 8), 4, NOT_CAPTURED);
	assert_int_equal(thread.questions, 2);
}

static void a_fault_is_remembered(void **state)
{
	(void)state;
	for (int round = 0; round < 2; round++, captured.live_reader = NULL) {
		check_view(captured_memory(&captured, AT_ENTRY, END - 5, 9), 5, EFAULT);
		check_view(captured_memory(&captured, AT_ENTRY, 0, 9), 0, EFAULT);
		check_view(captured_memory(&captured, AT_ENTRY, UINT64_MAX, 9), 0, EFAULT);
	}
}

static void a_wild_size_gives_what_is_mapped(void **state)
{
	(void)state;
	check_view(captured_memory(&captured, AT_ENTRY, BASE, SIZE_MAX), MAPPED, EFAULT);
}

static void a_string_ends_at_its_nul_its_limit_or_a_fault(void **state)
{
	(void)state;
	thread.memory[5000] = '\0';
	check_view(captured_string(&captured, AT_ENTRY, BASE, 10), 10, 0);
	check_view(captured_string(&captured, AT_ENTRY, BASE, 9000), 5000, 0);
	check_view(captured_string(&captured, AT_ENTRY, END - 3, 9000), 3, EFAULT);
}

static void a_string_may_end_with_its_page(void **state)
{
	(void)state;
	thread.memory[MAPPED - 1] = '\0';
	check_view(captured_string(&captured, AT_ENTRY, END - 3, 100), 2, 0);
}

static void a_attribute_is_asked_once(void **state)
{
	(void)state;
	for (int round = 0; round < 2; round++) {
		assert_memory_equal(
			captured_attribute(&captured, AT_ENTRY, ATTRIBUTE_FD_PATH, 3).bytes, "/etc",
			4);
		check_view(captured_attribute(&captured, AT_ENTRY, ATTRIBUTE_FD_PATH, 4), 0,
			   ENOENT);
	}
	assert_int_equal(thread.questions, 2);
	captured_clear(&captured);
	check_view(captured_attribute(&captured, AT_ENTRY, ATTRIBUTE_FD_PATH, 3), 0, NOT_CAPTURED);
}

/* This is what saving and loading rest on. It also shows that views outlast later fetches. */
static void a_copy_of_the_chunks_gives_the_same_answers(void **state)
{
	struct {
		uint64_t address;
		size_t size;
		struct view view;
	} asked[200];
	struct captured copy = { 0 };
	unsigned seed = 1;

	(void)state;
	for (size_t i = 0; i < MAPPED; i++)
		thread.memory[i] = rand_r(&seed);
	for (int i = 0; i < 200; i++) {
		asked[i].address = END - 20000 + rand_r(&seed) % 21000;
		asked[i].size = rand_r(&seed) % 3000;
		asked[i].view = (i % 2 ? captured_string : captured_memory)(
			&captured, AT_ENTRY, asked[i].address, asked[i].size);
	}
	for (uint32_t i = 0; i < captured.count; i++)
		captured_add(&copy, &captured.chunks[i]);
	for (int i = 0; i < 200; i++) {
		struct view view = (i % 2 ? captured_string : captured_memory)(
			&copy, AT_ENTRY, asked[i].address, asked[i].size);

		check_view(view, asked[i].view.size, asked[i].view.error);
		assert_memory_equal(view.bytes, asked[i].view.bytes, view.size);
	}
	captured_free(&copy);
}

static void thousands_of_answers_of_all_sizes_are_found_again(void **state)
{
	(void)state;
	for (size_t i = 0; i < MAPPED; i++)
		thread.memory[i] = i % 251;
	for (int pass = 0; pass < 2; pass++, captured.live_reader = NULL) {
		for (size_t i = 0; i < 3000; i++) {
			size_t offset = i * 7919 % (MAPPED / 2),
			       size = 1 + i % (i % 100 ? 40 : 3000);
			struct view view =
				captured_memory(&captured, AT_ENTRY, BASE + offset, size);

			check_view(view, size, 0);
			assert_memory_equal(view.bytes, thread.memory + offset, size);
			check_view(captured_attribute(&captured, AT_ENTRY, ATTRIBUTE_FD_PATH, i),
				   i == 3 ? 4 : 0, i == 3 ? 0 : ENOENT);
		}
	}
	check_view(captured_memory(&captured, AT_ENTRY, END - 1, 1), 0, NOT_CAPTURED);
	check_view(captured_memory(&captured, AT_EXIT, BASE, 1), 0, NOT_CAPTURED);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup(thousands_of_answers_of_all_sizes_are_found_again,
				       stop_at_entry),
		cmocka_unit_test_setup(each_phase_keeps_its_own_bytes, stop_at_entry),
		cmocka_unit_test_setup(a_fault_is_remembered, stop_at_entry),
		cmocka_unit_test_setup(a_wild_size_gives_what_is_mapped, stop_at_entry),
		cmocka_unit_test_setup(a_string_ends_at_its_nul_its_limit_or_a_fault,
				       stop_at_entry),
		cmocka_unit_test_setup(a_string_may_end_with_its_page, stop_at_entry),
		cmocka_unit_test_setup(a_attribute_is_asked_once, stop_at_entry),
		cmocka_unit_test_setup(a_copy_of_the_chunks_gives_the_same_answers, stop_at_entry),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
