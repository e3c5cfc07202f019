/* The layout of text, for orders of events that real programs can't be made to give at will. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cmocka.h>

#include "core/base/alloc.h"
#include "core/desc/syscalls.h"
#include "script.h"
#include "show/format/text.h"

static const struct symbol outer = { 0,       LAYER_FUNC, ABI_X86_64,
				     "outer", "app",      "func f(n: int) -> int",
				     false };
static const struct symbol inner = { 1,     LAYER_FUNC,       ABI_X86_64, "inner",
				     "app", "func f(n: int)", false };
static const struct symbol point = { 2,     LAYER_USDT,       ABI_X86_64, "app:tick",
				     "app", "func f(n: int)", true };

static struct output_options options;
static struct context context;
static struct script script;
static int output_fd;
static char written[1 << 14];

/* Stages last as long as the program does. */
static VEC(struct consumer *) stages;

static void start(struct output_options wanted, int threads)
{
	options = wanted;
	options.path = "test";
	output_fd = memfd_create("text", 0);
	VEC_PUSH(&stages, text_new(&options, &context, dup(output_fd)));
	script = script_start(stages.items[stages.count - 1], threads);
}

static const char *flushed(void)
{
	script.consumer->flush(script.consumer);

	ssize_t size = pread(output_fd, written, sizeof written - 1, 0);

	written[MAX(size, 0)] = '\0';
	return written;
}

static void enter(int thread, const struct symbol *symbol)
{
	script_open(&script, thread, EVENT_ENTER,
		    script_call(symbol, syscall_number(ABI_X86_64, "close")));
}

static void threads_interleave(void **state)
{
	(void)state;
	start((struct output_options){ .nested = true }, 2);
	enter(0, &outer);
	enter(0, NULL);
	assert_string_equal(flushed(), "100   outer(n=0) {\n100     close(0");
	enter(1, &inner);
	script_exit(&script, 0, CALL_RETURNED, 0);
	script_exit(&script, 1, CALL_RETURNED, 0);
	script_exit(&script, 0, CALL_RETURNED, 5);
	assert_string_equal(flushed(), "100   outer(n=0) {\n"
				       "100     close(0 <unfinished ...>\n"
				       "101   inner(n=0) {\n"
				       "100     <... close resumed>) = 0\n"
				       "101   } /* inner */\n"
				       "100   } = 5 /* outer */\n");
}

static void every_ending_is_marked(void **state)
{
	(void)state;
	start((struct output_options){ .nested = true }, 1);
	enter(0, &outer);
	for (enum call_end end = CALL_RETURNED; end <= CALL_PASSED; end++) {
		enter(0, end == CALL_PASSED ? &point : &inner);
		script_exit(&script, 0, end, 0);
	}
	script_exit(&script, 0, CALL_UNWOUND, 0);
	assert_string_equal(flushed(), "outer(n=0) {\n"
				       "  inner(n=0)\n"
				       "  inner(n=0) = ?\n"
				       "  inner(n=0) <unwound>\n"
				       "  inner(n=0) <detached ...>\n"
				       "  inner(n=0) = ? <return not traced>\n"
				       "  app:tick(n=0)\n"
				       "} <unwound> /* outer */\n");
}

static void a_coroutine_keeps_braces_balanced(void **state)
{
	(void)state;
	start((struct output_options){ .nested = true }, 1);
	enter(0, &outer);

	struct call *suspended = script_suspend(&script, 0);

	enter(0, &inner);
	script_open(&script, 0, EVENT_RESUME, suspended);
	script_exit(&script, 0, CALL_RETURNED, 1);
	script_exit(&script, 0, CALL_RETURNED, 0);
	assert_string_equal(flushed(), "outer(n=0) {\n"
				       "} <suspended> /* outer */\n"
				       "inner(n=0) {\n"
				       "  <... outer resumed> {\n"
				       "  } = 1 /* outer */\n"
				       "} /* inner */\n");
}

static void indentation_is_capped(void **state)
{
	(void)state;
	start((struct output_options){ .nested = true }, 1);
	for (int depth = 0; depth <= 50; depth++)
		enter(0, &inner);
	assert_string_equal(strrchr(flushed(), '\n') + 1 + 80, "[depth 50] inner(n=0");
	while (script.innermost[0])
		script_exit(&script, 0, CALL_RETURNED, 0);
}

static void a_graph_never_splits_a_call(void **state)
{
	(void)state;
	start((struct output_options){ .nested = true, .graph = true }, 2);
	enter(0, &outer);
	enter(0, NULL);
	enter(1, &inner);
	script_exit(&script, 1, CALL_RETURNED, 0);
	script_exit(&script, 0, CALL_RETURNED, 0);
	script.time_ns += UINT64_C(2) * NS_PER_S;
	script_exit(&script, 0, CALL_RETURNED, 5);
	assert_string_equal(flushed(), "    100)                 |  outer(n=0) {\n"
				       "    101)        7.000 us |  inner(n=0)\n"
				       "    100) +     21.000 us |    close(0) = 0\n"
				       "    100) $2000035.000 us |  } = 5 /* outer */\n");
}

static void a_flush_does_not_move_the_column(void **state)
{
	(void)state;
	context.utc_offset = -3600;
	context.start_wall_ns = UINT64_C(1000000) * NS_PER_S;
	start((struct output_options){ .column = 40,
				       .clock = CLOCK_FORMAT_TIME,
				       .clock_digits = 6 },
	      1);
	enter(0, NULL);
	flushed();
	script_exit(&script, 0, CALL_RETURNED, 0);
	assert_string_equal(flushed(), "12:46:40.000014 close(0)                = 0\n");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(threads_interleave),
		cmocka_unit_test(every_ending_is_marked),
		cmocka_unit_test(a_coroutine_keeps_braces_balanced),
		cmocka_unit_test(indentation_is_capped),
		cmocka_unit_test(a_graph_never_splits_a_call),
		cmocka_unit_test(a_flush_does_not_move_the_column),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
