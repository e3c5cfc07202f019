/*
 * The memory is a row of patches, each laid out like some kind of argument. There are several
 * versions of it, and a call finds one at its entry and another at its exit.
 */
#include "rehearsal.h"

#include <errno.h>
#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <unistd.h>

#include <cmocka.h>

#include "capture/agent/run_plan.h"
#include "core/base/alloc.h"
#include "core/desc/convention.h"
#include "core/event/call.h"
#include "show/decode/decode.h"
#include "show/format/value/format.h"

enum { PATCH_WORDS = 64, PATCHES = 32, WORDS = PATCH_WORDS * PATCHES, VERSIONS = 16 };
enum patch { PAIRS, MORE_PAIRS, SMALL, HALVES, TEXT, FORMAT, RECORDS, MIXED, PATCH_KINDS };

static uint64_t *memory, versions[VERSIONS][WORDS];

static uint64_t random_below(uint64_t limit)
{
	static uint64_t state = 0x5eed;

	state = state * 6364136223846793005U + 1442695040888963407U;
	return (state >> 24) % limit;
}

static uint64_t random_small(void)
{
	static const uint64_t limits[] = { 3, 3, 12, 12, 40, 40, 300 };

	return random_below(limits[random_below(ARRAY_LENGTH(limits))]);
}

static uint64_t random_pointer(void)
{
	if (!random_below(12))
		return 0;
	return (uintptr_t)&memory[PATCH_WORDS * random_below(PATCHES) + 2 * random_below(8)];
}

static uint64_t random_word(void)
{
	return random_below(2)    ? random_pointer()
	       : random_below(16) ? random_small()
				  : 0 - random_small();
}

static uint64_t random_text(const char *letters, int end_odds)
{
	uint64_t word = 0;

	for (int i = 0; i < 8; i++)
		word = word << 8 |
		       (random_below(end_odds) ? letters[random_below(strlen(letters))] : 0);
	return word;
}

static uint64_t random_conversion(void)
{
	static const char conversions[][8] = { "%s abcde", "%s %d %s", "%.*s %lu", "%f%g%.3s",
					       "%Lf %%%c", "%-9s%hhx", "%ls%p %m", "%*.0s%zd",
					       "the end",  "%s%s%s\n", "%2$s %y" };
	uint64_t word;

	memcpy(&word, conversions[random_below(ARRAY_LENGTH(conversions))], sizeof word);
	return word;
}

static uint64_t patch_word(enum patch patch, size_t index)
{
	switch (patch) {
	case PAIRS:
	case MORE_PAIRS:
		return index % 2 ? random_small() : random_pointer();
	case SMALL:
		return random_small();
	case HALVES:
		return random_small() << 48 | random_small() << 32 | random_small();
	case TEXT:
		return random_text("abc/", 60);
	case FORMAT:
		return random_conversion();
	case RECORDS:
		return index % 2 ? (1 + random_below(2)) << 32 | SOL_SOCKET : 16 + random_below(20);
	default:
		return random_word();
	}
}

/* Nothing is mapped after it. */
static void memory_make(void)
{
	memory = mmap(NULL, 2 * sizeof *versions, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	assert_int_equal(mprotect(memory, sizeof *versions, PROT_READ | PROT_WRITE), 0);
	for (size_t version = 0; version < VERSIONS; version++)
		for (size_t i = 0; i < WORDS; i++)
			versions[version][i] = patch_word(i / PATCH_WORDS % PATCH_KINDS, i);
}

/* Any number will do for the other facts, as long as it is always the same. */
static size_t ask_all(struct live_reader *self, enum attribute attribute, uint64_t key,
		      uint8_t *into, size_t size, int *error)
{
	(void)self;
	/* Netlink's messages are kept off the fast path, and not by a plan. */
	if (attribute == ATTRIBUTE_FD_NETLINK) {
		*error = ENOTSOCK;
		return 0;
	}
	if (attribute != ATTRIBUTE_MEMORY)
		return snprintf((char *)into, size, "/%03d", (int)key);

	size_t page = 4096, first = MIN(size, page - key % page);
	struct iovec local = { into, size };
	struct iovec remote[] = { { pointer_to(key), first },
				  { pointer_to(key + first), size - first } };
	ssize_t got = process_vm_readv(getpid(), &local, 1, remote, 2, 0);

	*error = got == (ssize_t)size ? 0 : EFAULT;
	return MAX(got, 0);
}

/* What the tracer knows without stopping the thread. */
static size_t ask_afar(struct live_reader *self, enum attribute attribute, uint64_t key,
		       uint8_t *into, size_t size, int *error)
{
	if (attribute == ATTRIBUTE_ERRNO || attribute == ATTRIBUTE_INTERFACE ||
	    attribute == ATTRIBUTE_UTC_OFFSET)
		return ask_all(self, attribute, key, into, size, error);
	*error = NOT_CAPTURED;
	return 0;
}

static long fd_path_read(struct thread_state *thread, int fd, uint8_t *into, size_t size)
{
	(void)thread;
	return (long)ask_all(NULL, ATTRIBUTE_FD_PATH, fd, into, size, NULL);
}

static sigjmp_buf fault;

static void fault_catch(int signal)
{
	siglongjmp(fault, signal);
}

/* As in a tracee, a bad address declines the call. */
static bool steps_run(const struct plan_step *steps, uint64_t *values, enum phase phase,
		      struct record_out *out)
{
	static const int signals[] = { SIGSEGV, SIGBUS };
	struct sigaction catching = { .sa_handler = fault_catch, .sa_flags = SA_NODEFER },
			 former[2];
	volatile bool is_taken = false;

	for (int i = 0; i < 2; i++)
		sigaction(signals[i], &catching, &former[i]);
	if (!sigsetjmp(fault, false))
		is_taken = run_plan(steps, values, phase, out);
	for (int i = 0; i < 2; i++)
		sigaction(signals[i], &former[i], NULL);
	return is_taken;
}

static bool plan_perform(const struct plan *plan, enum phase phase, uint64_t *values,
			 struct captured *captured)
{
	static uint64_t record[RECORD_SIZE_MAX / sizeof(uint64_t)];
	uint8_t *start = (uint8_t *)record;
	struct record_out out = { start, start + sizeof record, .read_fd_path = fd_path_read };

	if (phase == AT_EXIT && !plan->exit)
		return true;
	if (!steps_run(&plan->steps[phase == AT_EXIT ? plan->exit : 0], values, phase, &out))
		return false;
	for (struct record_out in = { .next = start }; in.next < out.next;) {
		struct ring_chunk chunk = *(struct ring_chunk *)in.next;

		captured_add(captured, &(struct chunk){ chunk.key, chunk_bytes(&in), chunk.size, 0,
							chunk.attribute, chunk.phase });
		in.next = chunk_bytes(&in) + align_up(chunk.size, sizeof *record);
	}
	return true;
}

/* One of the keys of a table of cases or arms. */
static uint64_t random_key(const struct tables *tables, uint32_t owner, uint32_t *type)
{
	const struct entry *chosen = NULL;
	uint64_t seen = 0;

	for (const struct entry *entry = NULL; (entry = tables_next(tables, owner, entry));)
		if (!random_below(++seen))
			chosen = entry;
	if (!chosen)
		return 0;
	*type = chosen->value;
	return chosen->key;
}

/* Gives pointers pointers and counts counts, and picks a case if there are any. */
static void arguments_make(struct call *call, uint32_t index, uint32_t first)
{
	const struct tables *tables = &descriptions[ABI_NATIVE];
	const struct type *signature = tables_type(tables, index);
	const struct field *fields = tables_fields(tables, signature);

	for (uint32_t i = first; i < signature->count; i++) {
		const struct type *type = type_core(tables, tables_type(tables, fields[i].type));
		bool points = type->kind == TYPE_POINTER ||
			      (type->kind == TYPE_NUMBER && type->format == NUMBER_POINTER);

		if (fields[i].site == SITE_OFFSET && (type->traits & TRAIT_SCALAR) &&
		    random_below(16))
			call->regs[fields[i].location / 8] =
				points ? random_pointer() : random_small();
	}
	if (!signature->shared || !random_below(8))
		return;

	uint32_t chosen = 0;

	call->regs[signature->shared - 1] = random_key(tables, signature->owner, &chosen);
	if (chosen)
		arguments_make(call, chosen, signature->shared);
}

static void call_make(struct call *call, const struct rehearsal *rehearsal)
{
	for (int i = 0; i < CALL_REGS; i++)
		call->regs[i] = random_word();
	call->regs[conventions[ABI_NATIVE].stack_pointer] =
		(uintptr_t)&memory[PATCH_WORDS * random_below(PATCHES) + 1];
	arguments_make(call, rehearsal->signature, 0);
}

static void results_make(uint64_t results[CALL_RESULTS], bool is_function)
{
	for (int i = 0; i < CALL_RESULTS; i++)
		results[i] = is_function ? random_word() : random_small();
	if (!is_function) /* A call that gets faults is never recorded by the agent. */
		results[RESULT_FAULTS] = 0;
	if (!random_below(4))
		results[RESULT_INT] = random_below(2) ? -1 : -EINTR;
}

/* An entry may be spelled by a short cut, and an opening never is. */
static void entry_show(struct call *call, const struct style *style, struct buf *out)
{
	static struct buf opening;
	size_t start = out->size;

	format_entry(out, style, call);
	opening.size = 0;
	format_opening(&opening, style, call);
	opening.size = MIN(opening.size, out->size - start);
	assert_string_equal(buf_string(out) + start, buf_string(&opening));
}

static void call_show(struct call *call, const struct style *style, struct live_reader *live_reader,
		      enum phase phase, struct buf *out)
{
	struct event event = { .type = phase == AT_ENTRY ? EVENT_ENTER : EVENT_EXIT,
			       .captured = &call->captured,
			       .call = call };

	call->captured.live_reader = live_reader;
	call->captured.phase = phase;
	call->end = phase == AT_ENTRY ? CALL_OPEN : CALL_RETURNED;
	decode_gather(style, &event);
	entry_show(call, style, out);
	if (phase == AT_EXIT) {
		format_exit(out, style, call);
		format_result(out, style, call);
	}
	buf_text(out, "\n");
	format_json_call(out, style, call);
	buf_text(out, "\n");
}

/* The agent passes on only the registers that the plan names. */
static void values_limit(uint64_t *values, int count, uint64_t kept)
{
	for (int i = 0; i < count; i++)
		if (!(kept >> i & 1))
			values[i] = 0xdeadbeefdeadbeef;
}

bool rehearsal_run(const struct rehearsal *rehearsal)
{
	static struct live_reader all = { ask_all }, afar = { ask_afar };
	static struct buf expected, shown;
	const struct plan *plan = rehearsal->plan;
	enum layer layer = rehearsal->symbol ? LAYER_LIB : LAYER_SYSCALL;
	struct call *live = call_new(layer, ABI_NATIVE), *fast = call_new(layer, ABI_NATIVE);
	uint64_t values[PLAN_VALUES] = { 0 };
	bool is_taken = true;

	if (!memory)
		memory_make();
	call_make(live, rehearsal);
	live->symbol = fast->symbol = rehearsal->symbol;
	fast->captured.is_past = true;
	live->number = fast->number = rehearsal->number;
	memcpy(values, live->regs, sizeof live->regs);
	values_limit(values, PLAN_ZERO, plan->reads);
	memcpy(fast->regs, values, sizeof fast->regs);
	expected.size = shown.size = 0;
	for (enum phase phase = AT_ENTRY; phase <= AT_EXIT && is_taken; phase++) {
		memcpy(memory, versions[random_below(VERSIONS)], sizeof *versions);
		if (phase == AT_EXIT) {
			results_make(live->results, rehearsal->symbol);
			memcpy(fast->results, live->results, sizeof live->results);
			values_limit(values, PLAN_ZERO,
				     rehearsal->symbol ? plan->keeps : UINT64_MAX);
			memcpy(values + PLAN_RESULT, live->results, sizeof live->results);
		}
		is_taken = plan_perform(plan, phase, values, &fast->captured);
		if (!is_taken)
			break;
		call_show(live, rehearsal->style, &all, phase, &expected);
		call_show(fast, rehearsal->style, &afar, phase, &shown);
		assert_string_equal(buf_string(&shown), buf_string(&expected));
	}
	call_release(live);
	call_release(fast);
	return is_taken;
}
