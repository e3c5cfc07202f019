/*
 * Plans against the decoder. Each described call is made up many times over random memory, and what
 * is shown from the plan's copies must be what is shown from the memory itself.
 */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/syscall.h>

#include <cmocka.h>

#include "core/base/alloc.h"
#include "core/desc/convention.h"
#include "core/desc/planner.h"
#include "core/desc/signature.h"
#include "core/desc/syscalls.h"
#include "rehearsal.h"

enum { TRIALS = 30, TRIALS_OF_PROTOTYPES = 6, TRIALS_OF_HOT_CALLS = 200 };

static const struct style styles[] = {
	{ .string_limit = 32 },
	{ .string_limit = 32, .verbose = true },
	{ .string_limit = 32, .fd_paths = true },
	{ .string_limit = 0 },
	{ .string_limit = 3, .fd_paths = true },
	{ .string_limit = 200, .verbose = true, .fd_paths = true },
};

static const char *const hot_calls[] = {
	"read",         "write",        "readv",
	"writev",       "pread64",      "pwrite64",
	"openat",       "close",        "newfstatat",
	"fstat",        "statx",        "getdents64",
	"lseek",        "fcntl",        "futex",
	"poll",         "ppoll",        "select",
	"pselect6",     "epoll_wait",   "epoll_pwait",
	"epoll_ctl",    "recvfrom",     "sendto",
	"recvmsg",      "sendmsg",      "recvmmsg",
	"sendmmsg",     "accept4",      "connect",
	"getsockname",  "setsockopt",   "getsockopt",
	"mmap",         "munmap",       "mprotect",
	"madvise",      "brk",          "rt_sigprocmask",
	"rt_sigaction", "ioctl",        "clock_nanosleep",
	"nanosleep",    "wait4",        "readlinkat",
	"getrandom",    "getrusage",    "io_uring_enter",
	"io_submit",    "io_getevents",
};

static const char *const hot_functions[] = {
	"malloc", "free",     "memcpy",       "memcmp",        "strlen",
	"strcmp", "strchr",   "fwrite",       "fgets",         "getenv",
	"printf", "snprintf", "__printf_chk", "__fprintf_chk", "__snprintf_chk",
};

/* What programs and their users may say of functions, beyond the built-in prototypes. */
static const char *const own_descriptions[] = {
	"func f(a: int, b: int, c: int, d: int, e: int, f: int, g: cstr, h: fd, i: out i8) -> cstr",
	"func f(s: str, t: str = {$0: 8, $3: 8}, x: f64 = $xmm3, gone: ?) -> str",
	"func f(a: i32 @ $6 + 4, b: u8 @ $0 + ($2 & 7) * 8, d: int = 5)",
	"struct big { a: cstr; n: u8; _: ptr }\nfunc f(b: big, p: in int[b.n])",
	"struct big { a: long; n: long; fds: fd[2] }\nfunc f(p: in big, q: in int[p.n & 7]) -> big",
	"struct two { fds: fd[2]; p: cstr }\nfunc f(t: two) -> two",
	"struct box { p: out bytes[n]; n: size }\nfunc f(b: in box) -> int fails b.n > 9",
	"struct one bare { a: cstr if n & 1; n: long hidden; b: cstr }\nfunc f(p: in one)",
	"func f(p: in bytes[(a - 9) / (b - 3) + (a - 7) % (b - 2) + 20], a: int, b: int)",
	"func f(p: in bytes[max((a - 9) >> b, -4) + (a << 1) + 4], a: int, b: u8)",
	"func f(p: in bytes[a >= b || a != 3 && b <= 2 ? a : 7], a: long, b: long)",
	"func f(p: in bytes[(a + 0x123456789) & 15], a: ulong)",
	"func f(p: out bytes[entry(*n)], n: inout size, d: inout fd) -> int fails -1",
	("func f(k: long, v: switch (k - 3) { -2: cstr; -1: fd; 0: in int; 1: path; 2: out u16; "
	 "4: in u8[3]; 0x100000001: in long; default: hex })"),
};

static struct plan_needs needs_of(const struct style *style)
{
	return (struct plan_needs){ .data = true,
				    .verbose = style->verbose,
				    .fd_paths = style->fd_paths,
				    .string_limit = style->string_limit };
}

static struct symbol function_of(const char *name, const char *description)
{
	static uint32_t next_id;

	return (struct symbol){ next_id++, LAYER_LIB, ABI_NATIVE, name, "", description, false };
}

static struct plan *plan_of(struct plan_needs needs, const struct symbol *symbol, int number)
{
	return symbol ? plan_for_symbol(&needs, symbol) : plan_for_syscall(&needs, number);
}

/* Returns the fewest calls that were not declined, in any style. */
static int rehearse(const struct symbol *symbol, int number, int trials)
{
	const struct entry *entry = tables_find(&descriptions[ABI_NATIVE], OWNER_SYSCALLS, number);
	uint32_t signature = symbol ? signature_of_symbol(symbol).type : entry ? entry->value : 0;
	int fewest = trials;

	for (size_t i = 0; i < ARRAY_LENGTH(styles); i++) {
		struct plan *plan = plan_of(needs_of(&styles[i]), symbol, number);
		struct rehearsal rehearsal = { &styles[i], plan, symbol, number, signature };
		int taken = 0;

		for (int trial = 0; plan && trial < trials; trial++)
			taken += rehearsal_run(&rehearsal);
		fewest = MIN(fewest, taken);
		free(plan);
	}
	return fewest;
}

static void every_system_call_shows_the_same(void **state)
{
	(void)state;
	for (int number = 0; number < SYSCALL_LIMIT; number++)
		if (syscall_name(ABI_NATIVE, number))
			rehearse(NULL, number, TRIALS);
}

static void every_prototype_shows_the_same(void **state)
{
	const struct tables *tables = &descriptions[ABI_NATIVE];

	(void)state;
	for (uint32_t i = 1; i < tables->entries.count; i++) {
		const struct entry *entry = &tables->entries.items[i];

		if (entry->owner != OWNER_FUNCTIONS)
			continue;

		struct symbol symbol = function_of(tables_text(tables, entry->key), NULL);

		rehearse(&symbol, 0, TRIALS_OF_PROTOTYPES);
	}
}

/* Random memory holds bad pointers too, so many calls are rightly declined. */
static void assert_often_taken(const char *name, const struct symbol *symbol, int number)
{
	int taken = rehearse(symbol, number, TRIALS_OF_HOT_CALLS);

	if (taken < TRIALS_OF_HOT_CALLS / 32)
		fail_msg("the plan of %s takes only %d calls", name, taken);
}

static void own_descriptions_show_the_same(void **state)
{
	(void)state;
	for (size_t i = 0; i < ARRAY_LENGTH(own_descriptions); i++) {
		struct symbol symbol = function_of("f", own_descriptions[i]);

		assert_true(signature_of_symbol(&symbol).is_own);
		assert_often_taken(symbol.description, &symbol, 0);
	}
}

static void hot_calls_have_plans(void **state)
{
	(void)state;
	for (size_t i = 0; i < ARRAY_LENGTH(hot_calls); i++)
		assert_often_taken(hot_calls[i], NULL, syscall_number(ABI_NATIVE, hot_calls[i]));
	for (size_t i = 0; i < ARRAY_LENGTH(hot_functions); i++) {
		struct symbol symbol = function_of(hot_functions[i], NULL);

		assert_often_taken(symbol.name, &symbol, 0);
	}
}

static void assert_plan(struct plan *plan, uint32_t steps, uint32_t reads, uint32_t keeps)
{
	assert_non_null(plan);
	assert_in_range(plan->count, 1, steps);
	assert_int_equal(plan->reads, reads);
	assert_int_equal(plan->keeps, keeps);
	free(plan);
}

static void common_plans_are_tiny(void **state)
{
	enum { SIX = 0x3f };
	const uint8_t *slots = conventions[ABI_NATIVE].integers;
	uint32_t first = 1 << slots[0], three = first | 1 << slots[1] | 1 << slots[2];
	struct symbol length = function_of("strlen", NULL), line = function_of("fgets", NULL);
	struct symbol unknown = function_of("no_such_function", NULL);
	struct plan_needs needs = needs_of(&styles[0]);

	(void)state;
	assert_plan(plan_of(needs, NULL, SYS_close), 1, SIX, 0);
	assert_plan(plan_of(needs, NULL, SYS_mmap), 1, SIX, 0);
	assert_plan(plan_of(needs, NULL, SYS_write), 4, SIX, 0);
	assert_plan(plan_of(needs, NULL, SYS_read), 7, SIX, 0);
	assert_plan(plan_of(needs, &length, 0), 3, first, 0);
	assert_plan(plan_of(needs, &line, 0), 5, three, first);
	assert_plan(plan_of(needs, &unknown, 0), 1, 0, 0);
	needs.data = false;
	assert_plan(plan_of(needs, NULL, SYS_ioctl), 1, SIX, 0);
	assert_plan(plan_of(needs, NULL, SYS_execve), 1, SIX, 0);
	assert_plan(plan_of(needs, &line, 0), 1, 0, 0);
}

static void what_cannot_be_planned_is_declined(void **state)
{
	struct symbol global = function_of("f", "func f(n: int @ $ip + 64)");
	struct plan_needs needs = needs_of(&styles[0]);

	(void)state;
	assert_null(plan_of(needs, &global, 0));
	assert_null(plan_of(needs, NULL, SYS_restart_syscall)); /* Its callback states no reads. */
}

static void a_huge_switch_gives_up_only_its_long_arms(void **state)
{
	struct buf text = { 0 };

	(void)state;
	buf_text(&text, "struct list { a: cstr; b: cstr; c: cstr; d: cstr }\n"
			"func f(k: uint, v: in switch (k) {\n");
	for (int key = 1; key <= 1000; key++)
		buf_printf(&text, key < 30 ? "%d: u8[%d]\n" : "%d: list[2] sized(%d)\n", key, key);
	buf_text(&text, "})");

	struct symbol symbol = function_of("f", buf_string(&text));

	assert_often_taken("a huge switch", &symbol, 0);
	buf_free(&text);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(common_plans_are_tiny),
		cmocka_unit_test(hot_calls_have_plans),
		cmocka_unit_test(every_system_call_shows_the_same),
		cmocka_unit_test(every_prototype_shows_the_same),
		cmocka_unit_test(own_descriptions_show_the_same),
		cmocka_unit_test(what_cannot_be_planned_is_declined),
		cmocka_unit_test(a_huge_switch_gives_up_only_its_long_arms),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
