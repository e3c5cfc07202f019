/*
 * Netlink. A buffer is a run of messages, and most messages end in a run of attributes, which may
 * nest. Each starts with its own length. Descriptions name the parts; this file finds their bounds,
 * and keeps in the walk what an outer part says about those within it.
 *
 * Text has no brackets around a run of one, or a header with nothing after it. JSON always has.
 */
#include <ctype.h>
#include <linux/genetlink.h>
#include <linux/netlink.h>
#include <stdio.h>

#include "core/base/alloc.h"
#include "show/decode/decode.h"
#include "show/decode/walk.h"

/* A kind of record. It starts with its length, which counts its header. */
struct run {
	uint32_t header_size, length_size;
	void (*show)(struct walk *walk, const struct via *via, struct region *record);
};

static void group_open(struct walk *walk, enum group_kind kind, bool has_brackets)
{
	walk->sink->open(walk->sink,
			 &(struct group){ .kind = kind, .before = has_brackets ? "[" : "" });
}

static void group_close(struct walk *walk, enum group_kind kind, bool has_brackets)
{
	walk->sink->close(walk->sink,
			  &(struct group){ .kind = kind, .after = has_brackets ? "]" : "" });
}

/* Text does not name the parts of a record. */
static void part_begin(struct walk *walk, const char *name)
{
	walk->sink->key(walk->sink, name, FIELD_BARE);
}

static void blob_walk(struct walk *walk, struct region *region)
{
	walk_data(walk, DATA_BLOB, region, region->room);
}

/* What has no type, or no room for its type, is shown as bytes. */
static void part_walk(struct walk *walk, const struct type *type, struct region *region)
{
	type = type_resolve(walk, type, region);
	if (type->kind == TYPE_VOID || type->min_size > region->room ||
	    (type->kind == TYPE_ARRAY && walk_type(walk, type->inner)->size > region->room))
		blob_walk(walk, region);
	else
		walk_value(walk, type, region);
}

/* Shows the arm of a switch for `key`, or its default. */
static void arm_walk(struct walk *walk, const struct type *choice, uint64_t key,
		     struct region *region)
{
	const struct entry *arm = tables_find(walk->tables, choice->owner, key);

	part_walk(walk, walk_type(walk, arm ? arm->value : choice->inner), region);
}

/* Cuts a record's room to its length. Returns the distance to the next, or 0 if there is none. */
static uint64_t record_bound(const struct run *run, struct region *record)
{
	uint64_t length = region_uint(record, 0, run->length_size), room = record->room;
	uint64_t stride = align_up(length, NLA_ALIGNTO);

	record->room = MIN(room, MAX(length, run->header_size));
	return length >= run->header_size && stride < room ? stride : 0;
}

static void run_walk(struct walk *walk, const struct via *via, const struct run *run)
{
	struct region rest = *via->region;

	if (rest.room < run->header_size) {
		blob_walk(walk, &rest);
		return;
	}
	/* One read serves all the records, as far as it gets. */
	region_load(walk, &rest, MIN(rest.room, UINT16_MAX));
	if (rest.loaded < run->header_size) {
		emit_unreadable(walk, &rest);
		return;
	}

	struct region record = rest;
	uint64_t left = walk_element_limit(walk), stride = record_bound(run, &record);
	bool has_brackets = stride && left;

	group_open(walk, GROUP_ARRAY, has_brackets);
	do {
		record = rest;
		stride = 0;
		if (left-- == 0 || walk_is_spent(walk)) {
			emit_more(walk, NULL);
		} else if (rest.room < run->header_size) {
			blob_walk(walk, &rest);
		} else if (!region_load(walk, &record, run->header_size)) {
			emit_more(walk, &record);
		} else {
			stride = record_bound(run, &record);
			run->show(walk, via, &record);
		}
		rest = region_after(&rest, stride);
	} while (stride);
	group_close(walk, GROUP_ARRAY, has_brackets);
}

static void attribute_type_walk(struct walk *walk, const struct type *names, uint64_t number)
{
	struct group flags = { .kind = GROUP_FLAGS, .number = number };

	walk->sink->open(walk->sink, &flags);
	if (number & NLA_F_NESTED)
		emit_constant_as(walk, "NLA_F_NESTED", NUMBER_HEX, NLA_F_NESTED);
	if (number & NLA_F_NET_BYTEORDER)
		emit_constant_as(walk, "NLA_F_NET_BYTEORDER", NUMBER_HEX, NLA_F_NET_BYTEORDER);
	walk_number(walk, names, number & NLA_TYPE_MASK);
	walk->sink->close(walk->sink, &flags);
}

static void attribute_show(struct walk *walk, const struct via *via, struct region *record)
{
	struct region value = region_after(record, sizeof(struct nlattr));
	uint64_t type = region_uint(record, offsetof(struct nlattr, nla_type), sizeof(uint16_t));
	bool has_value = value.room != 0;

	group_open(walk, GROUP_STRUCT, has_value);
	part_begin(walk, "header");
	emit_open(walk, GROUP_STRUCT);
	emit_key(walk, "nla_len");
	emit_number(walk, NUMBER_UNSIGNED, region_uint(record, 0, sizeof(uint16_t)));
	emit_key(walk, "nla_type");
	attribute_type_walk(walk, walk_type(walk, via->args[0]), type);
	emit_close(walk, GROUP_STRUCT);
	if (has_value) {
		part_begin(walk, "value");
		arm_walk(walk, via->type, type & NLA_TYPE_MASK, &value);
	}
	group_close(walk, GROUP_STRUCT, has_value);
}

/* attributes(type(enum)), on a switch that has an arm for each type of attribute. */
CALLBACK(attributes)
{
	run_walk(walk, via,
		 &(struct run){ sizeof(struct nlattr), sizeof(uint16_t), attribute_show });
}

/* A struct whose last field is the payload, and whose others are the header. */
static void record_show(struct walk *walk, const struct type *type, const struct region *record)
{
	const struct scope *outer = walk->scope;
	struct scope scope = { tables_fields(walk->tables, type), *record };
	const struct field *payload = scope.fields + type->count - 1;
	bool has_payload = record->room > payload->location;

	walk->scope = &scope;
	group_open(walk, GROUP_STRUCT, has_payload);
	part_begin(walk, "header");
	emit_open(walk, GROUP_STRUCT);
	for (const struct field *field = scope.fields; field < payload; field++)
		walk_field(walk, field);
	emit_close(walk, GROUP_STRUCT);
	walk_field(walk, payload);
	group_close(walk, GROUP_STRUCT, has_payload);
	walk->scope = outer;
}

static void listed_record_show(struct walk *walk, const struct via *via, struct region *record)
{
	record_show(walk, walk_type(walk, via->type->inner), record);
}

/* On an array of structs that start with their length and end with a payload. */
CALLBACK(records)
{
	const struct type *record = walk_type(walk, via->type->inner);
	const struct field *fields = tables_fields(walk->tables, record);

	run_walk(walk, via,
		 &(struct run){ fields[record->count - 1].location,
				walk_type(walk, fields[0].type)->size, listed_record_show });
}

/* A struct that is cut short after its first field, by its room or by the end of the memory. */
static void first_field_show(struct walk *walk, const struct type *type,
			     const struct region *region)
{
	const struct scope *outer = walk->scope;
	struct region rest = region_after(region, sizeof(uint8_t));

	walk->scope = &(struct scope){ tables_fields(walk->tables, type), *region };
	emit_open(walk, GROUP_STRUCT);
	walk_field(walk, walk->scope->fields);
	if (region->room < type->size) {
		emit_more(walk, NULL);
	} else {
		part_begin(walk, "rest");
		emit_unreadable(walk, &rest);
	}
	emit_close(walk, GROUP_STRUCT);
	walk->scope = outer;
}

/* `rest_type` is the index of a type, or 0 if nothing after the body is shown. */
static void parts_show(struct walk *walk, struct region *region, const struct type *body,
		       const char *rest_name, uint32_t rest_type)
{
	bool is_whole = region->room >= body->size && region_load(walk, region, body->size);
	struct region rest = region_after(region, align_up(body->size, NLA_ALIGNTO));

	group_open(walk, GROUP_STRUCT, false);
	part_begin(walk, "body");
	if (is_whole)
		walk_value(walk, body, region);
	else
		first_field_show(walk, body, region);
	if (is_whole && rest.room && rest_type) {
		part_begin(walk, rest_name);
		part_walk(walk, walk_type(walk, rest_type), &rest);
	}
	group_close(walk, GROUP_STRUCT, false);
}

/* followed_by(type(T)), on a struct: the rest of the room, if there is any, holds T. */
CALLBACK(followed_by)
{
	parts_show(walk, via->region, via->type, "rest", via->args[0]);
}

/* with_tail(type(T)), on a struct: T follows it unaligned, and names itself if it is shown. */
CALLBACK(with_tail)
{
	struct region tail = region_after(via->region, via->type->size);

	group_open(walk, GROUP_STRUCT, false);
	part_begin(walk, "body");
	walk_value(walk, via->type, via->region);
	if (tail.room)
		walk_value(walk, walk_type(walk, via->args[0]), &tail);
	group_close(walk, GROUP_STRUCT, false);
}

static void body_show(struct walk *walk, struct region *region, const struct type *body,
		      uint32_t attributes)
{
	walk->netlink = (struct netlink_context){ .protocol = walk->netlink.protocol,
						  .family = region->loaded ? region->bytes[0] : 0 };
	parts_show(walk, region, body, "attributes", attributes);
}

/* message_body(type(attributes)), on the struct with which a message's payload starts. */
CALLBACK(message_body)
{
	body_show(walk, via->region, via->type, via->args[0]);
}

/*
 * family_body(type(struct), type(attributes)), on the address family with which that struct starts.
 * The family is shown even if the rest is missing.
 */
CALLBACK(family_body)
{
	body_show(walk, via->region, walk_type(walk, via->args[0]), via->args[1]);
}

/* These four choose the arm of a switch. */
CALLBACK(by_protocol)
{
	arm_walk(walk, via->type, walk->netlink.protocol, via->region);
}

CALLBACK(by_family)
{
	arm_walk(walk, via->type, walk->netlink.family, via->region);
}

CALLBACK(by_link_kind)
{
	arm_walk(walk, via->type, walk->netlink.link_kinds[via->args[0]], via->region);
}

CALLBACK(by_known_family)
{
	arm_walk(walk, via->type, walk->netlink.known_family, via->region);
}

/* Text that ends with a NUL where its room does; else it looks cut. */
static void text_show(struct walk *walk, struct region *region)
{
	uint64_t size = region->room;

	if (size == 0 || size - 1 > walk->style->string_limit || !region_load(walk, region, size)) {
		walk_data(walk, DATA_BYTES, region, size);
		return;
	}

	bool is_whole = region->bytes[size - 1] == '\0';

	emit_value(walk, &(struct value){ .kind = VALUE_DATA,
					  .format = DATA_BYTES,
					  .bytes = region->bytes,
					  .size = MIN(size - is_whole, walk->style->string_limit),
					  .is_cut = !is_whole });
}

CALLBACK(attribute_text)
{
	text_show(walk, via->region);
}

/* Ends the region at its first NUL. Returns the text before that, which is empty if unreadable. */
static struct view text_bound(struct walk *walk, struct region *region)
{
	if (!region->room || !region_load(walk, region, region->room))
		return (struct view){ .bytes = (const uint8_t *)"" };

	size_t length = strnlen((const char *)region->bytes, region->room);

	region->room = MIN(region->room, length + 1);
	return (struct view){ .bytes = region->bytes, .size = length };
}

CALLBACK(text_before_nul)
{
	text_bound(walk, via->region);
	text_show(walk, via->region);
}

/* link_kind(is_master): the name of a kind, which says how to read the attributes that follow. */
CALLBACK(link_kind)
{
	struct view name = text_bound(walk, via->region);
	uint64_t *kind = &walk->netlink.link_kinds[via->args[0]];

	*kind = 0;
	if (name.size < sizeof *kind)
		memcpy(kind, name.bytes, name.size);
	text_show(walk, via->region);
}

/*
 * generic_family_name(type(enum), first): the name says whose operations follow. The enum lists the
 * known families by their names, with no gap from `first` on.
 */
CALLBACK(generic_family_name)
{
	const struct type *families = walk_type(walk, via->args[0]);
	struct region region = *via->region;
	struct view name = text_bound(walk, &region);
	const char *known;

	walk->netlink.known_family = 0;
	for (uint32_t i = via->args[1]; (known = enum_name(walk->tables, families, i)); i++)
		if (strlen(known) == name.size && memcmp(known, name.bytes, name.size) == 0)
			walk->netlink.known_family = i;
	text_show(walk, via->region);
}

/* The type of a generic message, which the kernel gave to its family when that was registered. */
CALLBACK(generic_family)
{
	struct view name = captured_attribute(walk->captured, walk->phase, ATTRIBUTE_GENERIC_FAMILY,
					      via->number);
	char text[GENL_NAMSIZ] = "";
	bool is_safe = !name.error && name.size && name.size < sizeof text;

	for (size_t i = 0; is_safe && i < name.size; i++) {
		text[i] = (char)name.bytes[i];
		is_safe = isalnum(name.bytes[i]) || text[i] == '_' || text[i] == '-' ||
			  text[i] == '.';
	}
	if (is_safe)
		emit_constant_as(walk, text, NUMBER_HEX, via->number);
	else
		walk_number(walk, via->type, via->number);
}

/* netfilter_type(type(enum), subsystem), on the message's number within that subsystem. */
CALLBACK(netfilter_type)
{
	emit_open(walk, GROUP_FORMULA);
	emit_term(walk, "", "subsystem");
	walk_number(walk, walk_type(walk, via->args[0]), via->args[1]);
	emit_term(walk, "<<8|", "message");
	walk_value(walk, via->type, via->region);
	emit_close(walk, GROUP_FORMULA);
}

/* A number, unless its room is more than any number takes. */
CALLBACK(unless_long)
{
	if (via->region->room <= sizeof(uint64_t))
		walk_value(walk, via->type, via->region);
	else
		blob_walk(walk, via->region);
}

/* unless_cut(size), on a struct that has grown by counters of that size: each must be whole. */
CALLBACK(unless_cut)
{
	if (via->region->room < via->type->size && via->region->room % via->args[0])
		blob_walk(walk, via->region);
	else
		walk_value(walk, via->type, via->region);
}

/* On an array. Only text leaves it out. */
CALLBACK(address_unless_verbose)
{
	struct region *region = via->region;

	if (walk->style->verbose || !walk->sink->glue ||
	    region->room < walk_type(walk, via->type->inner)->size)
		part_walk(walk, via->type, region);
	else
		emit_number(walk, NUMBER_POINTER, region->address);
}

/* As big_endian, on a number that has a callback of its own. */
CALLBACK(byte_swapped)
{
	struct scratch scratch;
	struct region swapped = region_of_number(
		__builtin_bswap64(via->number) >> (64 - 8 * via->type->size), &scratch);

	walk_value(walk, via->type, &swapped);
}

/* any_width(type(T)): a number as wide as its room. */
CALLBACK(any_width)
{
	struct region *region = via->region;

	if (region->room <= sizeof(uint64_t) && region_load(walk, region, region->room))
		walk_number(walk, walk_type(walk, via->args[0]),
			    region_uint(region, 0, region->room));
	else
		blob_walk(walk, region);
}

static void counter_show(struct walk *walk, const struct via *via, uint64_t index,
			 struct region *region)
{
	walk_indexed(walk, walk_type(walk, via->args[0]), index, walk_type(walk, via->type->inner),
		     region);
}

/* counters(type(enum)), on an array: each element with the name of its index. */
CALLBACK(counters)
{
	const struct type *element = walk_type(walk, via->type->inner);
	uint64_t size = via->type->size ? via->type->size : via->region->room;
	uint64_t count = size / element->size;

	if (count == 0)
		blob_walk(walk, via->region);
	else
		walk_elements(walk, via, count, counter_show);
}

static void error_number_show(struct walk *walk, int64_t number)
{
	const char *name = number < 0 && number > INT32_MIN ? error_name((int)-number) : NULL;
	char text[32];

	if (!name) {
		emit_number(walk, NUMBER_SIGNED, number);
		return;
	}
	snprintf(text, sizeof text, "-%s", name);
	emit_constant(walk, text, number);
}

/* netlink_error(is_capped, type(attributes)): an error, the request that caused it, and details. */
CALLBACK(netlink_error)
{
	struct region request = region_after(via->region, offsetof(struct nlmsgerr, msg));

	/* A user's description may have put this type outside any message. */
	if (!walk->data_type || request.room < sizeof(struct nlmsghdr) ||
	    !region_load(walk, via->region, sizeof(struct nlmsgerr))) {
		blob_walk(walk, via->region);
		return;
	}
	request = region_after(via->region, offsetof(struct nlmsgerr, msg));

	uint64_t length = via->args[0] ? 0 : region_uint(&request, 0, sizeof(uint32_t));
	struct region details = region_after(&request, MAX(length, sizeof(struct nlmsghdr)));
	bool has_details = details.room != 0;

	request.room -= details.room;
	group_open(walk, GROUP_STRUCT, has_details);
	part_begin(walk, "body");
	emit_open(walk, GROUP_STRUCT);
	emit_key(walk, "error");
	error_number_show(walk, (int32_t)region_uint(via->region, 0, sizeof(int32_t)));
	emit_key(walk, "msg");
	walk_value(walk, walk->data_type, &request);
	emit_close(walk, GROUP_STRUCT);
	if (has_details) {
		part_begin(walk, "attributes");
		walk_value(walk, walk_type(walk, via->args[1]), &details);
	}
	group_close(walk, GROUP_STRUCT, has_details);
}

/*
 * socket_data(fd, type(messages)), on a buffer or on what holds iovecs: if the socket is known to
 * be netlink's, their data is messages.
 */
CALLBACK(socket_data)
{
	struct view attribute =
		captured_attribute(walk->captured, walk->phase, ATTRIBUTE_FD_NETLINK, via->args[0]);

	if (attribute.error || attribute.size != sizeof walk->netlink.protocol) {
		walk_value(walk, via->type, via->region);
		return;
	}
	memcpy(&walk->netlink.protocol, attribute.bytes, attribute.size);
	/* The kernel's device events are text, with no header. */
	if (walk->netlink.protocol != NETLINK_KOBJECT_UEVENT)
		walk->data_type = walk_type(walk, via->args[1]);
	if (walk->data_type && via->type->kind == TYPE_DATA) {
		via->region->room = walk_evaluate(walk, via->type->expr);
		walk_value(walk, walk->data_type, via->region);
	} else {
		walk_value(walk, via->type, via->region);
	}
	walk->data_type = NULL;
}
