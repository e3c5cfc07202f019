/*
 * The matching of returns to calls. Hits are made up, and no process is traced. The events are
 * written as words: "+a" enters a, "-a" returns from it, "!a" ends it as unwound and "?a" ends it
 * in any other way; "<a" suspends it and ">a" resumes it.
 */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include <stdio.h>
#include <unistd.h>

#include "capture/keeper/lifetime.h"
#include "capture/probe/hit.h"
#include "capture/probe/probed.h"
#include "capture/ptrace/tracer.h"
#include "core/stream/stream.h"

/* Functions are named by a letter. The sites that calls return to are named by a digit. */
enum { SITES = 128, CODE = 0x400000, WORD = sizeof(uint64_t) };
enum { STACK = 0x7000000, OTHER_STACK = 0x5000000, G1 = 0xc000, G2 = 0xd000 };

static struct code code;
static struct site sites[SITES];
static struct probed functions[SITES];
static char names[SITES][2], events[256];
static struct task *first, *second;

/* The thread and the goroutine that the next hit comes from. */
static struct task *running;
static uint64_t goroutine;

static void event_take(struct consumer *self, const struct event *event)
{
	const char *mark = event->type == EVENT_ENTER     ? "+"
			   : event->type == EVENT_SUSPEND ? "<"
			   : event->type == EVENT_RESUME  ? ">"
							  : NULL;
	size_t length = strlen(events);

	(void)self;
	if (event->type == EVENT_EXIT)
		mark = event->call->end == CALL_RETURNED  ? "-"
		       : event->call->end == CALL_UNWOUND ? "!"
							  : "?";
	if (mark)
		snprintf(events + length, sizeof events - length, "%s%s%s", length ? " " : "", mark,
			 event->call->symbol->name);
}

static struct task *thread_add(pid_t tid, struct process *process)
{
	struct task *task = task_new(tid, process);

	stream_show(&task->thread, (struct event){ 0 });
	return task;
}

static int process_set_up(void **state)
{
	static struct trace_options options;
	static struct consumer consumer = { .take = event_take };
	struct process *process = process_new(getpid(), space_new());

	(void)state;
	tracer.options = &options;
	process->space->code = &code;
	stream_start(&(struct stream_setup){ .consumer = &consumer, .roots = 1 });
	first = thread_add(getpid(), process);
	second = thread_add(getpid() + 1, process);
	return 0;
}

static int sites_set_up(void **state)
{
	(void)state;
	for (int name = 0; name < SITES; name++) {
		struct probed *function = &functions[name];

		names[name][0] = (char)name;
		function->symbol = (struct symbol){ .layer = LAYER_FUNC, .name = names[name] };
		function->shown = &function->symbol;
		function->loop = LOOP_NONE;
		sites[name] = (struct site){ .address = CODE + name, .changed_size = TRAP_SIZE };
		if (name >= 'a')
			sites[name].probe.openings[OPENING_FUNCTION] = function;
		map_put(&code.sites, sites[name].address, &sites[name]);
	}
	running = first;
	goroutine = 0;
	events[0] = '\0';
	return 0;
}

static void fill_nothing(const struct hit *hit, struct task *task, struct call *call)
{
	(void)hit, (void)task, (void)call;
}

static void reach(int name, uint64_t sp, struct hit hit)
{
	hit.site = &sites[name];
	hit.site->is_go = goroutine;
	hit.sp = sp;
	hit.stack_position = (struct stack_position){ goroutine, sp };
	hit.fill_entry = hit.fill_exit = fill_nothing;
	hit_handle(running, &hit);
}

/* In all three, `sp` is the caller's stack pointer, as it is before the call and after it. */
static void enter(int function, uint64_t sp, int return_site)
{
	reach(function, sp - (CALL_PUSHES ? WORD : 0),
	      (struct hit){ .return_address = CODE + return_site });
}

static void return_to(int site, uint64_t sp)
{
	reach(site, sp, (struct hit){ .follows_return = true });
}

static void jump_to(int site, uint64_t sp)
{
	reach(site, sp, (struct hit){ 0 });
}

/* Ending the trace adds "?" for whatever is still open, so no frame goes unaccounted for. */
static void events_expect(const char *expected)
{
	tracer.is_ending = true;
	frames_abandon(first, CALL_DETACHED);
	frames_abandon(second, CALL_DETACHED);
	tracer.is_ending = false;
	assert_string_equal(events, expected);
}

static void test_recursion_is_matched_by_the_stack(void **state)
{
	(void)state;
	enter('a', STACK, '0');
	enter('a', STACK - 64, '1');
	enter('a', STACK - 128, '1');
	return_to('1', STACK - 128);
	return_to('1', STACK - 256);
	events_expect("+a +a +a -a ?a ?a");
}

static void test_one_return_ends_all_tail_calls(void **state)
{
	(void)state;
	enter('a', STACK, '0');
	enter('b', STACK, '0');
	enter('c', STACK, '0');
	return_to('0', STACK);
	events_expect("+a +b +c -c -b -a");
	assert_int_equal(sites['0'].waiting, 0);
}

static void test_a_loop_to_the_entry_is_no_call(void **state)
{
	(void)state;
	functions['a'].loop = LOOP_TO_ENTRY;
	enter('a', STACK, '0');
	enter('a', STACK, '0');
	return_to('0', STACK);
	events_expect("+a -a");
}

static void test_longjmp_unwinds_what_it_skips(void **state)
{
	(void)state;
	sites['9'].probe.roles = ROLE_LANDING;
	enter('a', STACK, '0');
	enter('b', STACK - 64, '1');
	enter('c', STACK - 128, '2');
	jump_to('9', STACK - 64);
	return_to('0', STACK);
	events_expect("+a +b +c !c !b -a");
}

static void test_a_slot_in_new_use_shows_an_unseen_jump(void **state)
{
	(void)state;
	enter('a', STACK, '0');
	enter('b', STACK - 64, '1');
	enter('c', STACK, '2');
	return_to('2', STACK);
	events_expect("+a +b !b !a +c -c");
}

static void test_a_jump_to_the_return_site_is_no_return(void **state)
{
	(void)state;
	enter('a', STACK, '0');
	jump_to('0', STACK);
	events_expect("+a !a");
}

static void test_a_coroutine_is_suspended_and_resumed(void **state)
{
	(void)state;
	enter('a', STACK, '0');
	enter('b', OTHER_STACK, '1');
	return_to('0', STACK);
	enter('c', STACK, '2');
	return_to('1', OTHER_STACK);
	return_to('2', STACK);
	events_expect("+a +b <b -a +c >b -b -c");
}

static void test_a_coroutine_may_return_on_another_thread(void **state)
{
	(void)state;
	enter('a', OTHER_STACK, '0');
	running = second;
	return_to('0', OTHER_STACK);
	events_expect("+a <a >a -a");
}

static void test_an_abandoned_coroutine_ends_with_the_trace(void **state)
{
	(void)state;
	enter('a', STACK, '0');
	enter('b', OTHER_STACK, '1');
	return_to('0', STACK);
	events_expect("+a +b <b -a >b ?b");
}

static void test_goroutines_have_stacks_of_their_own(void **state)
{
	(void)state;
	goroutine = G1;
	enter('a', STACK, '0');
	goroutine = G2;
	enter('b', STACK, '0');
	goroutine = G1;
	return_to('0', STACK);
	goroutine = G2;
	return_to('0', STACK);
	events_expect("+a <a +b <b >a -a >b -b");
}

static void test_a_goroutine_takes_its_frames_to_another_thread(void **state)
{
	(void)state;
	goroutine = G1;
	enter('a', STACK, '0');
	running = second;
	enter('b', STACK - 64, '1');
	return_to('1', STACK - 64);
	return_to('0', STACK);
	events_expect("+a <a >a +b -b -a");
}

static void test_a_recovered_panic_unwinds_the_inner_calls(void **state)
{
	(void)state;
	goroutine = G1;
	enter('a', STACK, '0');
	enter('b', STACK - 64, '1');
	return_to('0', STACK);
	events_expect("+a +b !b -a");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup(test_recursion_is_matched_by_the_stack, sites_set_up),
		cmocka_unit_test_setup(test_one_return_ends_all_tail_calls, sites_set_up),
		cmocka_unit_test_setup(test_a_loop_to_the_entry_is_no_call, sites_set_up),
		cmocka_unit_test_setup(test_longjmp_unwinds_what_it_skips, sites_set_up),
		cmocka_unit_test_setup(test_a_slot_in_new_use_shows_an_unseen_jump, sites_set_up),
		cmocka_unit_test_setup(test_a_jump_to_the_return_site_is_no_return, sites_set_up),
		cmocka_unit_test_setup(test_a_coroutine_is_suspended_and_resumed, sites_set_up),
		cmocka_unit_test_setup(test_a_coroutine_may_return_on_another_thread, sites_set_up),
		cmocka_unit_test_setup(test_an_abandoned_coroutine_ends_with_the_trace,
				       sites_set_up),
		cmocka_unit_test_setup(test_goroutines_have_stacks_of_their_own, sites_set_up),
		cmocka_unit_test_setup(test_a_goroutine_takes_its_frames_to_another_thread,
				       sites_set_up),
		cmocka_unit_test_setup(test_a_recovered_panic_unwinds_the_inner_calls,
				       sites_set_up),
	};

	return cmocka_run_group_tests(tests, process_set_up, NULL);
}
