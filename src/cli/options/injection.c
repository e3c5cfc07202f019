#include "cli/options/injection.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/diag.h"
#include "core/base/suggest.h"
#include "core/base/text.h"
#include "show/decode/decode.h"

enum { TURN_MAX = 65535, POKE_SIZE_MAX = 1024, POKED_ARGUMENTS = 7 };

static int64_t error_parse(struct given given)
{
	struct suggestion closest = { .wanted = given.value };

	if (isdigit((unsigned char)given.value[0]))
		return (int64_t)value_number(given, 1, ERRNO_MAX);
	for (int error = 1; error <= ERRNO_MAX; error++) {
		if (error_name(error) && strcasecmp(error_name(error), given.value) == 0)
			return error;
		if (error_name(error))
			suggestion_offer(&closest, error_name(error));
	}
	diag_fail("%s: there is no error '%s'; %s", given.option, given.value,
		  suggestion_or(&closest, "see errno(3)"));
}

static int64_t result_parse(struct given given)
{
	char *end;

	errno = 0;

	uint64_t result = strtoull(given.value, &end, 0);

	if (errno || end == given.value || *end)
		diag_fail("%s: retval takes a number, not '%s'", given.option, given.value);
	return (int64_t)result;
}

static int signal_parse(struct given given)
{
	uint64_t set = value_signal_set(given);

	if (__builtin_popcountll(set) != 1)
		diag_fail("%s: signal takes one signal, not '%s'", given.option, given.value);
	return __builtin_ctzll(set) + 1;
}

static const char *stand_in_parse(struct given given)
{
	struct syscall_set harmless;
	int number = syscall_number(ABI_NATIVE, given.value);

	syscall_set_parse(&harmless, "%pure");
	if (number < 0 || !syscall_set_has(&harmless, ABI_NATIVE, number))
		diag_fail("%s: '%s' can't stand in for a call; name one of %%pure, such as getpid",
			  given.option, given.value);
	return syscall_name(ABI_NATIVE, number);
}

static bool turn_take(const char **next, uint64_t *turn)
{
	char *end;
	bool is_number = isdigit((unsigned char)**next);

	*turn = strtoul(*next, &end, 10);
	*next = end;
	return is_number && *turn >= 1 && *turn <= TURN_MAX;
}

static void when_parse(struct injection *injection, struct given given)
{
	const char *next = given.value;
	bool is_right = turn_take(&next, &injection->first);

	injection->last = *next ? UINT64_MAX : injection->first;
	injection->step = 1;
	if (starts_with(next, "..")) {
		next += 2;
		is_right &= turn_take(&next, &injection->last) &&
			    injection->last >= injection->first && injection->last < TURN_MAX;
	}
	if (*next == '+' && *++next)
		is_right &= turn_take(&next, &injection->step);
	if (!is_right || *next)
		diag_fail("%s: when takes FIRST[..LAST][+[STEP]], each from 1 to %d with LAST "
			  "below that, not '%s'",
			  given.option, TURN_MAX, given.value);
}

static void poke_add(struct injection *injection, const char *option, const char *item,
		     enum phase phase)
{
	const size_t data_at = strlen("@arg1=");
	size_t length = strlen(item), digits = length - MIN(length, data_at);

	if (!digits || !starts_with(item, "@arg") || item[data_at - 1] != '=' ||
	    item[data_at - 2] < '1' || item[data_at - 2] > '0' + POKED_ARGUMENTS || digits % 2 ||
	    digits / 2 > POKE_SIZE_MAX ||
	    strspn(item + data_at, "0123456789abcdefABCDEF") != digits)
		diag_fail("%s: a poke is @argN= and up to %d bytes in hexadecimal, not '%s'",
			  option, POKE_SIZE_MAX, item);

	struct poke poke = { phase, item[data_at - 2] - '1', digits / 2, xmalloc(digits / 2) };

	VEC_FOR_EACH (other, &injection->pokes)
		if (other->phase == phase && other->argument == poke.argument)
			diag_fail("%s: give only one poke for @arg%u", option, poke.argument + 1);
	for (size_t i = 0; i < poke.size; i++) {
		const char *pair = item + data_at + 2 * i;

		poke.bytes[i] = strtoul((char[]){ pair[0], pair[1], '\0' }, NULL, 16);
	}
	VEC_PUSH(&injection->pokes, poke);
}

enum key { ERROR, RETVAL, SIGNAL, SYSCALL, DELAY_ENTER, DELAY_EXIT, POKE_ENTER, POKE_EXIT, WHEN };

static void setting_apply(struct injection *injection, enum key key, struct given given)
{
	const char *list = given.value;

	if (key == ERROR || key == RETVAL) {
		if (injection->sets_result)
			diag_fail("%s: give only one error or retval", given.option);
		injection->sets_result = true;
		injection->is_success = key == RETVAL;
		injection->result = key == ERROR ? -error_parse(given) : result_parse(given);
	} else if (key == SIGNAL) {
		if (injection->signal)
			diag_fail("%s: give only one signal", given.option);
		injection->signal = signal_parse(given);
	} else if (key == SYSCALL) {
		if (injection->stand_in)
			diag_fail("%s: give only one syscall", given.option);
		injection->stand_in = stand_in_parse(given);
	} else if (key == DELAY_ENTER || key == DELAY_EXIT) {
		enum phase phase = key == DELAY_ENTER ? AT_ENTRY : AT_EXIT;

		if (injection->has_delay[phase])
			diag_fail("%s: give only one delay_enter and one delay_exit", given.option);
		injection->has_delay[phase] = true;
		injection->delays_ns[phase] = value_microseconds_ns(given);
	} else if (key == WHEN) {
		when_parse(injection, given);
	} else if (!list[strspn(list, ",")]) {
		diag_fail("%s: the poke is empty; write it as in @arg1=00ff", given.option);
	} else {
		for (char *item; value_next_item(&list, ",", &item); free(item))
			poke_add(injection, given.option, item,
				 key == POKE_ENTER ? AT_ENTRY : AT_EXIT);
	}
}

/* The program can't tell some results from errors, and a 32-bit one gets only the lower half. */
static void result_check(uint64_t result)
{
	uint32_t half = (uint32_t)result;

	if (result && -result <= ERRNO_MAX)
		diag_warn("Inadvertent injection of error %ju is possible for retval=%ju; to "
			  "inject an error, use error=",
			  (uintmax_t)-result, (uintmax_t)result);
	else if (half && -half <= ERRNO_MAX)
		diag_warn("Inadvertent injection of error %u is possible in compat personality for "
			  "retval=%ju; to inject an error, use error=",
			  -half, (uintmax_t)result);
	else if (half != result)
		diag_warn("Injected return value %ju will be clipped to %u in compat personality",
			  (uintmax_t)result, half);
}

struct injection injection_parse(struct given given, bool is_fault)
{
	static const struct word keys[] = {
		{ "error", ERROR },
		{ "retval", RETVAL },
		{ "signal", SIGNAL },
		{ "syscall", SYSCALL },
		{ "delay_enter", DELAY_ENTER },
		{ "delay_exit", DELAY_EXIT },
		{ "poke_enter", POKE_ENTER },
		{ "poke_exit", POKE_EXIT },
		{ "when", WHEN },
		{ 0 },
	};
	struct injection injection = { .first = 1, .last = UINT64_MAX, .step = 1 };
	const char *list = given.value + strcspn(given.value, ":");
	char *calls = xstrndup(given.value, list - given.value);
	char *complaint =
		xasprintf("invalid %s argument '%s'", is_fault ? "fault" : "inject", given.value);
	bool has_action = is_fault;

	given.option = complaint;
	for (char *item; value_next_item(&list, ":", &item); free(item)) {
		char *equals = strchr(item, '=');

		if (!equals)
			diag_fail("%s: '%s' has no value; write it as in error=EIO", given.option,
				  item);
		*equals = '\0';

		enum key key = value_exact_word((struct given){ given.option, item }, keys);

		has_action |= key != WHEN && key != SYSCALL;
		setting_apply(&injection, key, (struct given){ given.option, equals + 1 });
	}
	syscall_set_parse(&injection.calls, calls);
	free(calls);
	if (!has_action)
		diag_fail("%s: nothing is to be injected; add :error=, :retval=, :signal=, a delay "
			  "or a poke",
			  given.option);
	if (is_fault && !injection.sets_result) {
		injection.sets_result = true;
		injection.result = -ENOSYS;
	}
	if (injection.is_success)
		result_check((uint64_t)injection.result);
	free(complaint);
	return injection;
}
