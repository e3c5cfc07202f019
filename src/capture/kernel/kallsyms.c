#include "capture/kernel/kallsyms.h"

#include <linux/perf_event.h>
#include <stdio.h>
#include <stdlib.h>

#include "core/base/alloc.h"
#include "core/event/stack.h"

enum { FUNCTION_SIZE_MAX = 1 << 18 };

struct function {
	uint64_t address;
	size_t name; /* An offset in `names`. */
};

static VEC(struct function) functions;
static struct buf names;

/* Of several names for one address, the first listed comes last, and is the one found. */
static int compare_functions(const void *left, const void *right)
{
	const struct function *a = left, *b = right;

	if (a->address != b->address)
		return a->address < b->address ? -1 : 1;
	return a->name < b->name ? 1 : -1;
}

/* Each line is `ADDRESS TYPE NAME`, and maybe a tab and a module. */
static void functions_read(void)
{
	FILE *file = fopen("/proc/kallsyms", "re");
	char line[1024], *rest;

	if (!file)
		return;
	while (fgets(line, sizeof line, file)) {
		uint64_t address = strtoull(line, &rest, 16);

		if (!address || strlen(rest) < sizeof " T x" || !strchr("tTwW", rest[1]))
			continue;
		VEC_PUSH(&functions, (struct function){ address, names.size });
		buf_add(&names, rest + 3, strcspn(rest + 3, "\t\n"));
		buf_char(&names, '\0');
	}
	fclose(file);
	if (functions.items)
		qsort(functions.items, functions.count, sizeof *functions.items, compare_functions);
}

bool kallsyms_are_shown(void)
{
	static bool is_read;

	if (!is_read)
		functions_read();
	is_read = true;
	return functions.count > 0;
}

const char *kallsyms_find(uint64_t address, uint64_t *offset)
{
	size_t low = 0, high = kallsyms_are_shown() ? functions.count : 0;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (functions.items[middle].address <= address)
			low = middle + 1;
		else
			high = middle;
	}
	if (!low || address - functions.items[low - 1].address >= FUNCTION_SIZE_MAX)
		return NULL;
	*offset = address - functions.items[low - 1].address;
	return names.bytes + functions.items[low - 1].name;
}

void kallsyms_add_frames(struct buf *stack, const uint64_t *chain, size_t length)
{
	for (size_t i = 0; i < length && chain[i] != (uint64_t)PERF_CONTEXT_USER; i++) {
		struct stack_frame frame = { .module = "[kernel]",
					     .address = chain[i],
					     .file = "" };

		if (chain[i] >= (uint64_t)PERF_CONTEXT_MAX)
			continue;

		const char *name = kallsyms_find(chain[i], &frame.offset);

		frame.symbol = name ? name : "";
		stack_add_frame(stack, &frame);
	}
}
