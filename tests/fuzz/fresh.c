#include "fresh.h"

#include <getopt.h>
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "checks.h"
#include "core/base/alloc.h"
#include "fuzz.h"

enum { BLOCKS_MAX = 1 << 22, NO_SUCH_ERROR = -1 };

_Noreturn void __real_exit(int status);
_Noreturn void __wrap_exit(int status);
int __sanitizer_install_malloc_and_free_hooks(void (*on_malloc)(const volatile void *, size_t),
					      void (*on_free)(const volatile void *));
int __sanitizer_get_ownership(const volatile void *block);

/* state.ld gathers the library's variables between these. */
extern uint64_t strata_state_start[], strata_state_end[];

static uint64_t *first_state;
static int first_free_fd;
static FILE *messages;
static jmp_buf end_of_run;

/* libFuzzer has a thread of its own. */
static _Thread_local bool is_running;

/* All that the run allocated, freed or not. */
static void *blocks[BLOCKS_MAX];
static size_t block_count;

void __wrap_exit(int status)
{
	if (is_running)
		longjmp(end_of_run, 1);
	__real_exit(status);
}

static void block_note(const volatile void *block, size_t size)
{
	(void)size;
	if (is_running && block_count < BLOCKS_MAX)
		blocks[block_count++] = (void *)block;
}

static void block_forget(const volatile void *block)
{
	if (is_running && block_count && blocks[block_count - 1] == block)
		block_count--;
}

static void blocks_free(void)
{
	/* libc keeps the text for the last unknown error. */
	const char *kept = strerror(NO_SUCH_ERROR);

	while (block_count--)
		if (blocks[block_count] != kept && __sanitizer_get_ownership(blocks[block_count]))
			free(blocks[block_count]);
	block_count = 0;
}

/* The sanitizer's memcpy would object to the padding between variables. Few words differ. */
static void state_copy(uint64_t *to, const uint64_t *from)
{
	for (ptrdiff_t i = 0, count = strata_state_end - strata_state_start; i < count; i++)
		if (to[i] != from[i])
			to[i] = from[i];
}

static ssize_t message_take(void *cookie, const char *text, size_t size)
{
	(void)cookie;
	check_text((struct cursor){ (const uint8_t *)text, size });
	return (ssize_t)size;
}

void fresh_prepare(void)
{
	/* Without this, libc would allocate for the zone in some run, and keep that. */
	setenv("TZ", "UTC0", true);
	tzset();
	messages = fopencookie(NULL, "w", (cookie_io_functions_t){ .write = message_take });
	setbuf(messages, NULL);
	first_state = xcalloc(strata_state_end - strata_state_start, sizeof *first_state);
	state_copy(first_state, strata_state_start);
	first_free_fd = dup(STDERR_FILENO);
	close(first_free_fd);
	__sanitizer_install_malloc_and_free_hooks(block_note, block_forget);
}

void fresh_run(void (*run)(struct cursor input), struct cursor input)
{
	FILE *real_stderr = stderr;

	stderr = messages;
	optind = 0;
	is_running = true;
	if (!setjmp(end_of_run))
		run(input);
	is_running = false;
	stderr = real_stderr;
	blocks_free();
	state_copy(strata_state_start, first_state);
	closefrom(first_free_fd);
}
