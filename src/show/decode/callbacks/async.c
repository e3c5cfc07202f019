/* Arguments of io_uring_register. */
#include <stdio.h>

#include "core/base/alloc.h"
#include "show/decode/walk.h"

enum { PROBE_HEADER_SIZE = 16 };

/* uring_restriction(operand): under a kind that has no name, the operand has none either. */
CALLBACK(uring_restriction)
{
	char comment[16];

	walk_number(walk, via->type, via->number);
	if (enum_name(walk->tables, via->type, via->number))
		return;
	snprintf(comment, sizeof comment, "op: %#x", (uint8_t)via->args[0]);
	emit_comment(walk, comment);
}

/* uring_probed(type(op), count): those that there is room for. At entry, no count is set. */
CALLBACK(uring_probed)
{
	const struct type *op = walk_type(walk, via->args[0]);
	struct region rest = region_after(&walk->scope->region, PROBE_HEADER_SIZE);
	uint64_t count = rest.phase == AT_ENTRY ? rest.room / op->size : (uint64_t)via->args[1];
	uint64_t shown = MIN(MIN(count, rest.room / op->size), walk_element_limit(walk));

	emit_open(walk, GROUP_ARRAY);
	for (uint64_t i = 0; i < shown; i++) {
		walk_value(walk, op, &rest);
		rest = region_after(&rest, op->size);
	}
	if (shown < count)
		emit_more(walk, NULL);
	emit_close(walk, GROUP_ARRAY);
}

static void emit_worker_limit(struct walk *walk, const struct via *via, uint64_t index,
			      struct region *region)
{
	emit_open(walk, GROUP_FORMULA);
	emit_term(walk, "[", "index");
	walk_number(walk, walk_type(walk, via->args[0]), index);
	emit_term(walk, "]=", "value");
	walk_value(walk, walk_type(walk, via->type->inner), region);
	emit_close(walk, GROUP_FORMULA);
}

/* uring_workers(type(kind), count): a limit for each kind of worker. */
CALLBACK(uring_workers)
{
	walk_elements(walk, via, via->args[1], emit_worker_limit);
}

/* A description can't name itself. The walk's own limit on depth ends a list that loops. */
CALLBACK(uring_next_query)
{
	uint32_t header = tables_find_built_in(walk->tables, "io_uring_query_hdr");

	walk_target(walk, walk_type(walk, header), via->number);
}
