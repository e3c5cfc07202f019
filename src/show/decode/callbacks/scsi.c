/*
 * SG_IO. Text shows the request and the reply between one pair of braces, and breaks off between
 * them while the device works. Every other sink gets two whole structs.
 */
#include "show/decode/walk.h"

enum { SG_V3 = 'S', SG_V4 = 'Q', VERSION_BYTES = 4 };

/* `braces` replaces those that text would put around the fields. */
static void struct_walk_between(struct walk *walk, const struct scope *scope, uint32_t count,
				const struct group *braces)
{
	const struct scope *outer = walk->scope;

	walk->scope = scope;
	walk->sink->open(walk->sink, braces);
	for (uint32_t i = 0; i < count; i++)
		walk_field(walk, &scope->fields[i]);
	walk->sink->close(walk->sink, braces);
	walk->scope = outer;
}

/* On a struct: text leaves out its closing brace. */
CALLBACK(left_open)
{
	struct scope scope = { tables_fields(walk->tables, via->type), *via->region };

	struct_walk_between(walk, &scope, via->type->count,
			    &(struct group){ .kind = GROUP_STRUCT, .after = "" });
}

/* A reply that starts with a bare field goes on from the request's last value, as `A => B`. */
static bool reply_starts_bare(struct walk *walk, const struct scope *scope, uint32_t count)
{
	const struct scope *outer = walk->scope;
	uint32_t first = 0;

	walk->scope = scope;
	while (first < count && !field_is_shown(walk, &scope->fields[first]))
		first++;
	walk->scope = outer;
	return first < count && (scope->fields[first].traits & FIELD_BARE);
}

/* The kernel never changes it. If another thread did, the new one is all that is shown. */
static bool version_has_changed(struct walk *walk, uint64_t address, uint64_t version)
{
	struct region now = { .room = VERSION_BYTES, .address = address, .phase = AT_EXIT };

	if (!region_load(walk, &now, now.room) || region_uint(&now, 0, now.room) == version)
		return false;
	walk->sink->key(walk->sink, "argp_after", FIELD_AFTER);
	walk->sink->open(walk->sink, &(struct group){ .kind = GROUP_STRUCT, .before = "" });
	emit_key(walk, version == SG_V3 ? "interface_id" : "guard");
	emit_number(walk, NUMBER_UNSIGNED, region_uint(&now, 0, now.room));
	emit_close(walk, GROUP_STRUCT);
	return true;
}

/* sg_reply(type(version 3), type(version 4)), inline on the pointer: what follows left_open. */
CALLBACK(sg_reply)
{
	struct region request = { .room = UINT64_MAX, .address = via->number, .phase = AT_ENTRY };

	if (!walk->has_returned || walk->style->is_shallow || !request.address ||
	    !region_load(walk, &request, VERSION_BYTES))
		return;

	uint64_t version = region_uint(&request, 0, VERSION_BYTES);

	if (version != SG_V3 && version != SG_V4)
		return;

	const struct type *type = walk_type(walk, via->args[version == SG_V4]);
	struct scope reply = {
		tables_fields(walk->tables, type),
		{ .room = type->size, .address = request.address + VERSION_BYTES, .phase = AT_EXIT }
	};
	enum phase outer = walk->phase;

	if (!region_load(walk, &reply.region, type->size)) {
		request = region_after(&request, VERSION_BYTES);
		if (region_load(walk, &request, type->size)) {
			walk->sink->key(walk->sink, "argp_after", FIELD_AFTER);
			emit_unreadable(walk, &reply.region);
		}
		emit_glue(walk, "}");
		return;
	}
	if (version_has_changed(walk, via->number, version))
		return;
	walk->phase = AT_EXIT;
	walk->sink->key(walk->sink, "argp_after",
			reply_starts_bare(walk, &reply, type->count) ? FIELD_AFTER : FIELD_BARE);
	struct_walk_between(walk, &reply, type->count,
			    &(struct group){ .kind = GROUP_STRUCT, .before = "" });
	walk->phase = outer;
}

/* For an inline response_len, which text has a second time. */
CALLBACK(response_len_again)
{
	if (!walk->sink->glue)
		return;
	emit_key(walk, "response_len");
	walk_number(walk, via->type, via->number);
}

/* iov_holding(size): the iovecs within hold that much data, even if the call failed. */
CALLBACK(iov_holding)
{
	uint64_t outer = walk->data_left;
	bool has_failed = walk->has_failed;

	walk->data_left = via->args[0];
	walk->has_failed = false;
	walk_value(walk, via->type, via->region);
	walk->has_failed = has_failed;
	walk->data_left = outer;
}
