/* The hash table, against a plain array that takes the same seeded changes. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#include <cmocka.h>

#include "core/base/map.h"

enum { KEYS = 300, CHANGES = 20000 };

static char values[CHANGES];

static void empty_has_nothing(void **state)
{
	struct map map = { 0 };
	void **copy = map_values(&map);

	(void)state;
	assert_null(map_get(&map, 0));
	assert_null(map_remove(&map, 0));
	assert_null(map_next(&map, NULL));
	assert_null(copy[0]);
	free(copy);
	map_free(&map);
}

static void check_same(const struct map *map, void *const *model, uint64_t stride)
{
	void **copy = map_values(map);
	size_t count = 0, walked = 0;

	for (uint64_t i = 0; i < KEYS; i++) {
		assert_ptr_equal(map_get(map, i * stride), model[i]);
		count += model[i] != NULL;
	}
	MAP_FOR_EACH (entry, map) {
		assert_ptr_equal(entry->value, model[entry->key / stride]);
		assert_ptr_equal(entry->value, copy[walked++]);
	}
	assert_int_equal(walked, count);
	assert_int_equal(map->count, count);
	assert_null(copy[count]);
	free(copy);
}

static void check_changes(uint64_t stride)
{
	struct map map = { 0 };
	void *model[KEYS] = { 0 };
	unsigned seed = 1;

	for (int change = 0; change < CHANGES; change++) {
		uint64_t i = rand_r(&seed) % KEYS;

		if (rand_r(&seed) % 5 < 3) {
			map_put(&map, i * stride, model[i] = &values[change]);
		} else {
			assert_ptr_equal(map_remove(&map, i * stride), model[i]);
			model[i] = NULL;
		}
		if (change % 50 == 0)
			check_same(&map, model, stride);
	}
	map_free(&map);
}

static void follows_the_model_with_ids_pages_and_high_bits_as_keys(void **state)
{
	(void)state;
	check_changes(1);
	check_changes(4096);
	check_changes(UINT64_C(1) << 55);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(empty_has_nothing),
		cmocka_unit_test(follows_the_model_with_ids_pages_and_high_bits_as_keys),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
