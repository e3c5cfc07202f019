/* Descriptions that come with a symbol: compiled, placed and spelled, however hostile they are. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#include <cmocka.h>

#include "core/base/alloc.h"
#include "core/desc/descriptions.h"
#include "core/desc/syscalls.h"
#include "core/event/call.h"
#include "show/format/value/format.h"

enum { RAX = 0, RBX = 3, RSI = 4, RDI = 5, RBP = 6, RSP = 7, MEMORY = 0x1000 };

static const struct style style = { .string_limit = 32 };
static struct buf out;

/* Spells a call that returned 7, whose registers point at or measure "hello\0\0\0" and a 5. */
static const char *spelled(const char *description, bool as_json)
{
	static const uint8_t memory[] = "hello\0\0\0\5\0\0";
	static uint32_t next_id;
	struct symbol symbol = {
		next_id++, LAYER_FUNC, ABI_X86_64, "f", "app", description, false
	};
	struct call *call = call_new(LAYER_FUNC, ABI_X86_64);

	memset(call->regs, 0, sizeof call->regs);
	call->symbol = &symbol;
	call->regs[RDI] = call->regs[RAX] = call->regs[RBP] = call->regs[RSP] = call->ip = MEMORY;
	call->regs[RSI] = call->regs[RBX] = 2;
	call->results[RESULT_INT] = 7;
	call->end = CALL_RETURNED;
	captured_add(&call->captured, &(struct chunk){ MEMORY, memory, sizeof memory, 0,
						       ATTRIBUTE_MEMORY, AT_ENTRY });
	out.size = 0;
	if (as_json) {
		format_json_call(&out, &style, call);
	} else {
		format_entry(&out, &style, call);
		format_exit(&out, &style, call);
		buf_text(&out, ") = ");
		format_result(&out, &style, call);
	}
	call_release(call);
	return buf_string(&out);
}

static void locations_override_the_convention(void **state)
{
	(void)state;
	assert_string_equal(spelled("func f(s: str = {$rax: 8, $rbx: 8}, n: int @ $rbp + $rbx * 4, "
				    "c: char @ $ip + 1,"
				    "k: int = -5, gone: ?) -> int",
				    false),
			    "f(s=\"he\", n=5, c='e', k=-5, gone=?) = 7");
}

static void structs_have_explicit_offsets_and_bit_fields(void **state)
{
	const char *description =
		"enum e: u8 { \"E::h\" 0x68 }\n"
		"struct s size 12 { a: e @ 0; n: u8 @ 8 hidden; low: u8 = n & 3 }\n"
		"func f(p: in s, ...) -> ?";

	(void)state;
	assert_string_equal(spelled(description, false), "f(p={a=E::h, low=1}, ...) = ?");
	assert_string_equal(
		spelled(description, true),
		"\"args\":{\"p\":{\"a\":\"E::h\",\"low\":1},\"varargs\":null},\"ret\":null");
}

static void a_symbols_names_do_not_outlast_it(void **state)
{
	(void)state;
	assert_string_equal(spelled("type int = cstr\nfunc f(a: int)", false), "f(a=\"hello\") = ");
	assert_string_equal(spelled("func f(a: int)", false), "f(a=4096) = ");
}

static void names_cannot_reach_the_terminal_or_break_json(void **state)
{
	(void)state;
	assert_string_equal(spelled("func f(\"a\033\\\": int)", true),
			    "\"args\":{\"a__\":4096},\"ret\":null");
}

static void circular_values_end(void **state)
{
	(void)state;
	assert_non_null(strstr(spelled("func f(a: int = b + b, b: int = a + a)", false), "f("));
}

static void mistakes_are_located(void **state)
{
	static const char *const cases[][2] = {
		{ "func f(a: itn)", "d:1:11: unknown type 'itn'; did you mean 'int'?" },
		{ "func f(\n\tbuf: in bytes[cont], count: int)",
		  "d:2:16: 'cont' is no field or constant; did you mean 'count'?" },
		{ "func f(int a)", "d:1:8: 'int' has no type; write each field as 'name: type'" },
		{ "// old Mac\rfunc\xc2\xa0g(a: double, b: uint32_t)\r\nfunc f(a: char *)",
		  "d:3:16: a pointer is written cstr, ptr, 'in T' or 'out T'" },
		{ "int f(int a);", "d:1:1: expected struct, enum, flags, type, const or "
				   "'func NAME(ARGUMENT: TYPE, ...) -> TYPE', not 'int'" },
		{ "func f(a: int", "d:1:14: expected ')' before the end" },
		{ "func f(a: int via date)",
		  "d:1:15: only built-in descriptions can use 'via'; remove it" },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
		struct parsed parsed = descriptions_load_symbol(ABI_X86_64, "d", cases[i][0]);

		assert_string_equal(parsed.error, cases[i][1]);
		free(parsed.error);
	}
}

static const char *random_of(unsigned *seed, const char *const *words, size_t count)
{
	return words[rand_r(seed) % count];
}

static const char *random_built_in(unsigned *seed)
{
	const struct tables *tables = &descriptions[ABI_X86_64];

	for (;;) {
		const struct entry *entry =
			&tables->entries.items[1 + rand_r(seed) % (tables->entries.count - 1)];

		if (entry->owner == OWNER_TYPES)
			return tables_text(tables, entry->key);
	}
}

/* Every built-in type, callbacks and all, may be put where its author never meant it. */
static void any_type_can_stand_anywhere(void **state)
{
	static const char *const before[] = { "", "", "in ", "in ", "out ", "inout ", "changing " };
	static const char *const after[] = {
		"",          "",          "[]",   "[b]",     "[3]",     " as u8",    " as u64",
		" sized(b)", " sized(9)", " = b", " @ 4096", " inline", " = {b: 3}", " => out int",
		"[",         " if *a",
	};
	struct buf text = { 0 };
	unsigned seed = 1, compiled = 0;

	(void)state;
	for (int round = 0; round < 3000; round++) {
		text.size = 0;
		buf_text(&text, "func f(a: ");
		buf_text(&text, random_of(&seed, before, ARRAY_LENGTH(before)));
		buf_text(&text, random_built_in(&seed));
		for (int i = 0; i < 2; i++)
			buf_text(&text, random_of(&seed, after, ARRAY_LENGTH(after)));
		buf_printf(&text, ", b: int) -> %s", random_built_in(&seed));

		struct parsed parsed = descriptions_load_symbol(ABI_X86_64, "d", buf_string(&text));

		free(parsed.error);
		if (parsed.error)
			continue;
		compiled++;
		assert_memory_equal(spelled(text.bytes, false), "f(", 2);
		assert_memory_equal(spelled(text.bytes, true), "\"args\":{", 8);
	}
	assert_true(compiled > 1000);
	buf_free(&text);
}

static bool set_has(const char *text, enum abi abi, const char *name)
{
	struct syscall_set set;

	syscall_set_parse(&set, text);
	return syscall_set_may_have(&set, abi, syscall_number(abi, name));
}

static void sets_select_system_calls(void **state)
{
	(void)state;
	assert_true(set_has("%file", ABI_X86_64, "openat"));
	assert_false(set_has("%file", ABI_X86_64, "read"));
	assert_true(set_has("%%stat", ABI_I386, "fstat64"));
	assert_true(set_has("/^open,?nothing", ABI_X86_64, "openat2"));
	assert_true(set_has("!read*", ABI_X86_64, "write"));
	assert_false(set_has("!read*", ABI_X86_64, "readv"));
	assert_false(set_has("read@32", ABI_X86_64, "read"));
	assert_true(set_has("accept", ABI_I386, "socketcall"));
	assert_false(set_has("accept", ABI_I386, "ipc"));
}

static void every_named_call_is_described(void **state)
{
	struct buf missing = { 0 };

	(void)state;
	for (enum abi abi = 0; abi < ABI_COUNT; abi++)
		for (uint64_t number = 0; number < SYSCALL_LIMIT; number++)
			if (syscall_name(abi, number) &&
			    !tables_find(&descriptions[abi], OWNER_SYSCALLS, number))
				buf_printf(&missing, "%s ", syscall_name(abi, number));
	assert_string_equal(buf_string(&missing), "");
	buf_free(&missing);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(locations_override_the_convention),
		cmocka_unit_test(structs_have_explicit_offsets_and_bit_fields),
		cmocka_unit_test(a_symbols_names_do_not_outlast_it),
		cmocka_unit_test(names_cannot_reach_the_terminal_or_break_json),
		cmocka_unit_test(circular_values_end),
		cmocka_unit_test(mistakes_are_located),
		cmocka_unit_test(any_type_can_stand_anywhere),
		cmocka_unit_test(sets_select_system_calls),
		cmocka_unit_test(every_named_call_is_described),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
