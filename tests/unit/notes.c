/* Views that see the same calls keep their notes apart, so each writes what it would alone. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cmocka.h>

#include "core/event/call.h"
#include "core/event/notes.h"
#include "script.h"
#include "show/export/chrome.h"
#include "show/filter/fanout.h"
#include "show/format/text.h"
#include "show/report/summary/summary.h"

enum view_kind { VIEW_TEXT, VIEW_CHROME, VIEW_SUMMARY };
enum { OUTPUT_MAX = 4096 };

static const struct symbol outer = { .layer = LAYER_FUNC,
				     .abi = ABI_X86_64,
				     .name = "outer",
				     .module = "app",
				     .description = "func f(n: int) -> int" };
static struct context context;
static const struct output_options options = { .path = "test",
					       .nested = true,
					       .context = &context };

/* Stages last as long as the program does. */
static VEC(struct consumer *) stages;

static struct consumer *view_new(enum view_kind view, int fd)
{
	if (view == VIEW_TEXT)
		return text_new(&options, &context, fd);
	if (view == VIEW_CHROME)
		return chrome_new(&options, fd);
	return summary_new((struct summary_options){ .layered = true },
			   output_writer(&options, fd));
}

/* Returns the file that the view writes. */
static int view_add(struct fanout *fanout, enum view_kind view)
{
	int fd = memfd_create("view", 0);

	VEC_PUSH(&stages, view_new(view, dup(fd)));
	fanout_add(fanout, stages.items[stages.count - 1]);
	return fd;
}

static void play(struct fanout *fanout)
{
	struct script script = script_start(fanout_consumer(fanout), 1);

	script_open(&script, 0, EVENT_ENTER, script_call(&outer, 0));
	script_open(&script, 0, EVENT_ENTER,
		    script_call(NULL, syscall_number(ABI_X86_64, "close")));
	script_exit(&script, 0, CALL_RETURNED, 0);
	script_exit(&script, 0, CALL_RETURNED, 5);
	script_send(&script, 0, (struct event){ .type = EVENT_EXITED });
	script_send(&script, 0, (struct event){ .type = EVENT_END });
	free(fanout->stages.items);
}

static void assert_as_alone(enum view_kind view, int fd)
{
	char together[OUTPUT_MAX] = "", alone[OUTPUT_MAX] = "";
	struct fanout fanout = { 0 };
	int alone_fd = view_add(&fanout, view);

	play(&fanout);
	assert_true(pread(fd, together, sizeof together - 1, 0) > 0);
	assert_true(pread(alone_fd, alone, sizeof alone - 1, 0) > 0);
	assert_string_equal(together, alone);
}

static void assert_apart(enum view_kind first, enum view_kind second)
{
	struct fanout fanout = { 0 };
	int first_fd = view_add(&fanout, first), second_fd = view_add(&fanout, second);

	play(&fanout);
	assert_as_alone(first, first_fd);
	assert_as_alone(second, second_fd);
}

static void two_formats_do_not_collide(void **state)
{
	(void)state;
	assert_apart(VIEW_TEXT, VIEW_CHROME);
	assert_apart(VIEW_CHROME, VIEW_TEXT);
}

static void two_summaries_do_not_collide(void **state)
{
	(void)state;
	assert_apart(VIEW_SUMMARY, VIEW_SUMMARY);
}

static void a_reused_call_has_no_notes(void **state)
{
	struct call *call = call_new(LAYER_SYSCALL, ABI_X86_64);

	call_notes(call, state)[CALL_NOTE_WORDS - 1] = 1;
	call_release(call);
	assert_ptr_equal(call_new(LAYER_SYSCALL, ABI_X86_64), call);
	assert_int_equal(call_notes(call, state)[CALL_NOTE_WORDS - 1], 0);
	call_release(call);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(two_formats_do_not_collide),
		cmocka_unit_test(two_summaries_do_not_collide),
		cmocka_unit_test(a_reused_call_has_no_notes),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
