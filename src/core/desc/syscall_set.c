/* Parses the SET of `-e trace=`. Each item adds to the set; a leading `!` then inverts it. */
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "core/base/alloc.h"
#include "core/base/diag.h"
#include "core/base/regexp.h"
#include "core/base/suggest.h"
#include "core/desc/numbers.h"

enum { ALL_ABIS = (1 << ABI_COUNT) - 1, MULTIPLEXED_LIMIT = 32 };

static const struct {
	const char *name;
	uint32_t classes;
	bool percent_is_optional;
} class_names[] = {
	{ "%file", CLASS_FILE, true },        { "%process", CLASS_PROCESS, true },
	{ "%network", CLASS_NETWORK, true },  { "%net", CLASS_NETWORK, false },
	{ "%signal", CLASS_SIGNAL, true },    { "%ipc", CLASS_IPC, true },
	{ "%desc", CLASS_DESC, true },        { "%memory", CLASS_MEMORY, true },
	{ "%creds", CLASS_CREDS, false },     { "%stat", CLASS_STAT, false },
	{ "%lstat", CLASS_LSTAT, false },     { "%fstat", CLASS_FSTAT, false },
	{ "%%stat", CLASS_ANY_STAT, false },  { "%statfs", CLASS_STATFS, false },
	{ "%fstatfs", CLASS_FSTATFS, false }, { "%%statfs", CLASS_ANY_STATFS, false },
	{ "%clock", CLASS_CLOCK, false },     { "%pure", CLASS_PURE, false },
};

struct item {
	enum { ITEM_ALL, ITEM_NUMBER, ITEM_CLASS, ITEM_REGEX, ITEM_GLOB } kind;
	const char *text;
	unsigned long number;
	uint32_t classes;
	regex_t regex;
};

static uint32_t class_named(const char *text)
{
	for (size_t i = 0; i < ARRAY_LENGTH(class_names); i++) {
		const char *name = class_names[i].name;

		if (strcmp(text, name) == 0 ||
		    (class_names[i].percent_is_optional && strcmp(text, name + 1) == 0))
			return class_names[i].classes;
	}
	return 0;
}

static void item_parse(struct item *item, const char *text)
{
	*item = (struct item){ .kind = ITEM_GLOB, .text = text, .classes = class_named(text) };
	if (item->classes) {
		item->kind = ITEM_CLASS;
	} else if (strcasecmp(text, "all") == 0) {
		item->kind = ITEM_ALL;
	} else if (text[0] && text[strspn(text, "0123456789")] == '\0') {
		item->kind = ITEM_NUMBER;
		item->number = strtoul(text, NULL, 10);
	} else if (text[0] == '/') {
		const char *mistake = regexp_compile(&item->regex, text + 1);

		item->kind = ITEM_REGEX;
		if (mistake)
			diag_fail("regcomp: %.200s: %s; see regex(7)", text + 1, mistake);
	}
}

static bool item_matches(const struct item *item, enum abi abi, unsigned number)
{
	const char *name = syscall_name(abi, number);

	switch (item->kind) {
	case ITEM_ALL:
		return true;
	case ITEM_NUMBER:
		return item->number == number;
	case ITEM_CLASS:
		return syscall_rows[abi][number].classes & item->classes;
	case ITEM_REGEX:
		return name && regexec(&item->regex, name, 0, NULL, 0) == 0;
	case ITEM_GLOB:
		return name && fnmatch(item->text, name, 0) == 0;
	}
	return false;
}

static _Noreturn void item_fail(const struct item *item, const char *written)
{
	struct suggestion hint = { .wanted = item->text };

	if (item->kind == ITEM_NUMBER)
		diag_fail("invalid system call '%s'; numbers go up to %d", written,
			  SYSCALL_LIMIT - 1);
	suggestion_mention(item->text, "all");
	suggestion_mention(item->text, "none");
	for (size_t i = 0; i < ARRAY_LENGTH(class_names); i++)
		suggestion_offer(&hint, class_names[i].name);
	for (enum abi abi = 0; abi < ABI_COUNT; abi++)
		for (unsigned number = 0; number < SYSCALL_LIMIT; number++)
			if (syscall_name(abi, number))
				suggestion_offer(&hint, syscall_name(abi, number));
	diag_fail("invalid system call '%s'; %s", written,
		  suggestion_or(&hint, "put ? before it if it need not match any"));
}

/* Cuts an @ suffix from `text`. Returns the ABIs that the item applies to, as bits. */
static unsigned abis_cut(char *text)
{
	char *at = strrchr(text, '@');
	unsigned abis = 0;

	if (!at)
		return ALL_ABIS;
	if (strcmp(at, "@64") != 0 && strcmp(at, "@32") != 0 && strcmp(at, "@x32") != 0)
		diag_fail("incorrect personality designator '%s' in qualification '%s'; use @64, "
			  "@32 or @x32",
			  at + 1, text);
	*at++ = '\0';
	for (enum abi abi = 0; abi < ABI_COUNT; abi++)
		abis |= (8UL * abi_word_size(abi) == strtoul(at, NULL, 10)) << abi;
	return abis;
}

static void set_add(struct syscall_set *set, const char *written)
{
	char *text = xstrdup(written);
	size_t marks = strspn(text, "?");
	unsigned abis = abis_cut(text + marks);
	/* x32 is no ABI of ours, so its items select nothing. It has the names of x86-64. */
	unsigned searched = abis ? abis : 1U << ABI_X86_64;
	bool matched = false;
	struct item item;

	item_parse(&item, text + marks);
	for (enum abi abi = 0; abi < ABI_COUNT; abi++) {
		for (unsigned number = 0; (searched >> abi & 1) && number < SYSCALL_LIMIT;
		     number++) {
			bool matches = item_matches(&item, abi, number);

			matched |= matches;
			set->has[abi][number] |= matches && abis;
		}
	}
	set->has_beyond |= item.kind == ITEM_ALL && abis;
	if (item.kind == ITEM_REGEX)
		regfree(&item.regex);
	if (!matched && !marks)
		item_fail(&item, written);
	free(text);
}

void syscall_set_add_unknown(struct syscall_set *set)
{
	for (enum abi abi = 0; abi < ABI_COUNT; abi++)
		for (unsigned number = 0; number < SYSCALL_LIMIT; number++)
			set->has[abi][number] |= !syscall_name(abi, number);
	set->has_beyond = true;
}

static void set_invert(struct syscall_set *set)
{
	for (enum abi abi = 0; abi < ABI_COUNT; abi++)
		for (unsigned number = 0; number < SYSCALL_LIMIT; number++)
			set->has[abi][number] = !set->has[abi][number];
	set->has_beyond = !set->has_beyond;
}

void syscall_set_join(struct syscall_set *set, const struct syscall_set *more)
{
	for (enum abi abi = 0; abi < ABI_COUNT; abi++)
		for (unsigned number = 0; number < SYSCALL_LIMIT; number++)
			set->has[abi][number] |= more->has[abi][number];
	set->has_beyond |= more->has_beyond;
}

bool syscall_set_may_have(const struct syscall_set *set, enum abi abi, uint64_t number)
{
	for (unsigned which = 0; which < MULTIPLEXED_LIMIT; which++)
		if (syscall_set_has(set, abi, syscall_effective(abi, number, which)))
			return true;
	return false;
}

const char *syscall_set_foreign(const struct syscall_set *set, enum abi machine)
{
	const char *name = NULL;

	for (enum abi abi = 0; abi < ABI_COUNT; abi++) {
		for (unsigned number = 0; number < SYSCALL_LIMIT; number++) {
			if (!set->has[abi][number] || !syscall_name(abi, number))
				continue;
			if (abi_machine(abi) == machine)
				return NULL;
			name = name ? name : syscall_name(abi, number);
		}
	}
	return name;
}

void syscall_set_parse(struct syscall_set *set, const char *text)
{
	size_t negations = strspn(text, "!");
	char *items = xstrdup(text + negations), *rest;

	*set = (struct syscall_set){ 0 };
	if (items[strspn(items, ",")] == '\0')
		diag_fail("invalid system call '%s'; name some, or write 'none'", text);
	if (strcmp(items, "none") != 0)
		for (char *item = strtok_r(items, ",", &rest); item;
		     item = strtok_r(NULL, ",", &rest))
			set_add(set, item);
	free(items);
	if (negations % 2)
		set_invert(set);
}
