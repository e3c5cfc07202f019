/*
 * The walker: it follows a type over a call's registers and captured data, and sends what it finds
 * to a sink. This is also all that a callback needs.
 *
 * A walk changes nothing but the captured data, and what it sends depends on nothing else. So a
 * call can be walked any number of times, live or loaded.
 */
#ifndef STRATA_DECODE_WALK_H
#define STRATA_DECODE_WALK_H

#include <errno.h>
#include <string.h>

#include "event.h"
#include "show/decode/sink.h"
#include "show/decode/style.h"

/* The bytes of a value, and where they lie. Memory is read only when region_load asks for it. */
struct region {
	const uint8_t *bytes;
	uint64_t loaded; /* How many of `bytes` there are. */
	uint64_t room;   /* How many belong to the value, at most. */
	uint64_t address;
	enum phase phase;
	int error; /* Why region_load last failed. */
};

/* The struct or call whose fields expressions name. */
struct scope {
	const struct field *fields;
	struct region region;
};

/* What the outer parts of a netlink message say about those within. */
struct netlink_context {
	uint32_t protocol, family;
	uint64_t link_kinds[2]; /* The bytes of a link's kind, and of its master's. */
	uint32_t known_family;  /* The generic family that the message describes, or 0. */
};

enum { WALK_FEW_STEPS = 32, WALK_STEPS_MAX = 1 << 23, WALK_OUTPUT_MAX = 64 << 20 };

struct walk {
	struct call *call;
	struct captured *captured;
	const struct style *style;
	struct sink *sink;
	const struct tables *tables;
	const struct scope *scope;
	const struct type *signature;
	enum phase phase; /* In which pointers are followed. */
	bool has_returned, has_failed;
	bool is_unabridged;    /* Inside a field that text would leave out. */
	uint32_t depth, steps; /* Bounded, since a description may be hostile. */
	uint64_t data_left;    /* Of a vectored read: how much more was filled. */
	uint64_t element;      /* The index in the innermost array. */
	/* What iovecs hold, if not plain bytes. */
	const struct type *data_type;
	struct netlink_context netlink;
};

/* A walk is bounded, since a few pages of pointers to each other can expand without end. */
static inline bool walk_is_spent(const struct walk *walk)
{
	const struct sink *sink = walk->sink;

	return walk->steps >= WALK_FEW_STEPS &&
	       (walk->steps >= WALK_STEPS_MAX ||
		(sink->size && sink->size(sink) > WALK_OUTPUT_MAX));
}

/* Room for a value that is not in memory. */
struct scratch {
	uint8_t bytes[PIECES_SIZE_MAX];
};

static inline struct region region_at(const struct walk *walk, uint64_t address, uint64_t room)
{
	return (struct region){ .room = room, .address = address, .phase = walk->phase };
}

/* What follows the first `offset` bytes. */
static inline struct region region_after(const struct region *region, uint64_t offset)
{
	struct region rest = *region;
	uint64_t skipped = offset < region->loaded ? offset : region->loaded;

	if (skipped)
		rest.bytes += skipped;
	rest.loaded -= skipped;
	rest.room = offset < region->room ? region->room - offset : 0;
	rest.address += offset;
	return rest;
}

bool region_fetch(struct walk *walk, struct region *region, uint64_t size);

/* Makes sure of the first `size` bytes. On failure, `loaded` says how many there are. */
static inline bool region_load(struct walk *walk, struct region *region, uint64_t size)
{
	return size <= region->loaded || region_fetch(walk, region, size);
}

/* An unsigned integer of up to 8 bytes, which must be loaded. */
static inline uint64_t region_uint(const struct region *region, uint64_t offset, uint32_t size)
{
	uint64_t number = 0;

	/* A constant size makes the copy one instruction. */
	if (region->loaded - offset >= sizeof number)
		memcpy(&number, region->bytes + offset, sizeof number);
	else if (size)
		memcpy(&number, region->bytes + offset,
		       size < sizeof number ? size : sizeof number);
	return number_narrow(number, size, false);
}

/* The value of a scalar type, which must be loaded. */
static inline uint64_t region_scalar(const struct region *region, uint64_t offset,
				     const struct type *type)
{
	return number_narrow(region_uint(region, offset, type->size), type->size,
			     type->traits & TRAIT_SIGNED);
}

/* Of `size` bytes, which must be loaded. */
static inline bool region_is_zero(const struct region *region, uint64_t size)
{
	for (uint64_t i = 0; i < size; i++)
		if (region->bytes[i])
			return false;
	return true;
}

/* The value of a scalar type; false if it can't be read. */
bool region_number(struct walk *walk, struct region *region, const struct type *type,
		   uint64_t *number);

/* A region that holds `number`. */
struct region region_of_number(uint64_t number, struct scratch *scratch);

static inline const struct type *walk_type(const struct walk *walk, uint32_t index)
{
	return tables_type(walk->tables, index);
}

/* Most fields are scalars that lie, loaded, in their scope. These need no region of their own. */
static inline bool field_is_at_hand(const struct walk *walk, const struct field *field)
{
	const struct type *type = walk_type(walk, field->type);
	const struct region *region = &walk->scope->region;
	uint64_t end = (uint64_t)field->location + type->size;

	return field->site == SITE_OFFSET && (type->traits & TRAIT_SCALAR) &&
	       end <= region->loaded && end <= region->room;
}

static inline uint64_t field_at_hand(const struct walk *walk, const struct field *field)
{
	return region_scalar(&walk->scope->region, field->location, walk_type(walk, field->type));
}

/* evaluate.c. What can't be read counts as 0. */
int64_t walk_compute(struct walk *walk, const struct expr *expr);
void walk_evaluate_list(struct walk *walk, uint32_t list, int64_t values[CALLBACK_ARGUMENTS_MAX]);
struct region field_region(struct walk *walk, const struct field *field, struct scratch *scratch);
int64_t field_number(struct walk *walk, const struct field *field);

/* Most expressions are one term, which needs no call. */
static inline int64_t walk_evaluate(struct walk *walk, uint32_t index)
{
	const struct expr *expr = tables_expr(walk->tables, index);

	if (expr->op == EXPR_CONSTANT)
		return expr->value;
	if (expr->op == EXPR_RESULT && walk->call)
		return walk->call->results[expr->value];
	if (expr->op == EXPR_REGISTER && walk->call)
		return walk->call->regs[expr->value];
	if (expr->op == EXPR_FIELD && field_is_at_hand(walk, &walk->scope->fields[expr->value]))
		return field_at_hand(walk, &walk->scope->fields[expr->value]);
	return walk_compute(walk, expr);
}

/* walk.c */
void walk_value(struct walk *walk, const struct type *type, struct region *region);
bool field_is_shown(struct walk *walk, const struct field *field);
void walk_field(struct walk *walk, const struct field *field);
/* What `address` points to, or the address if it is NULL or unreadable. */
void walk_target(struct walk *walk, const struct type *type, uint64_t address);
/* Whether the call has written what an `out` pointer points to. */
bool pointer_is_filled(struct walk *walk, const struct type *type);
/* Whether it is a pointer, or a callback that is given one or nothing. */
bool type_is_address(const struct walk *walk, const struct type *type);
/* Chooses the arm of a switch and applies `sized`, as often as needed. */
const struct type *type_resolve(struct walk *walk, const struct type *type, struct region *region);
/* The length that a loaded record gives itself. */
uint64_t record_length(struct walk *walk, const struct type *type, const struct region *region);

/* numbers.c */
void walk_number(struct walk *walk, const struct type *type, uint64_t number);
void walk_long_number(struct walk *walk, const struct type *type, const struct region *region);
/* NULL if the enum has no name for it. */
const char *enum_name(const struct tables *tables, const struct type *type, uint64_t number);

/* constants.c. These two show names whatever -X says. */
void walk_with_names(struct walk *walk, const struct type *type, struct region *region);
void walk_number_with_names(struct walk *walk, const struct type *type, uint64_t number);
/* Under -X raw or verbose: a loaded value, whose raw form is `raw`; an enum or flags. */
void walk_raw_form(struct walk *walk, const struct type *type, const struct type *raw,
		   struct region *region);
void walk_raw_number(struct walk *walk, const struct type *type, uint64_t number);
/* A name, or as -X says its number in `format`, or both. */
void emit_constant_as(struct walk *walk, const char *name, enum number_format format,
		      uint64_t number);

/* sequences.c */
void walk_data(struct walk *walk, enum data_format format, struct region *region, uint64_t size);
/* Shows up to `limit` elements. */
void walk_array(struct walk *walk, const struct type *type, struct region *region, uint64_t limit);
/* An element, after its index as `names` shows that. */
void walk_indexed(struct walk *walk, const struct type *names, uint64_t index,
		  const struct type *element, struct region *region);
/* How many elements of an array are shown. */
uint64_t walk_element_limit(const struct walk *walk);

/* varargs.c */
void walk_varargs(struct walk *walk, const struct type *type);

/* What a callback is asked to show. */
struct via {
	const struct type *type; /* The one before `via`. */
	struct region *region;   /* Loaded up to the type's size. */
	uint64_t number;         /* Its value, if the type is a scalar. */
	int64_t args[CALLBACK_ARGUMENTS_MAX];
};

typedef void callback_function(struct walk *walk, const struct via *via);

/* sequences.c. For a callback on an array whose elements are shown according to their index. */
typedef void element_function(struct walk *walk, const struct via *via, uint64_t index,
			      struct region *region);
void walk_elements(struct walk *walk, const struct via *via, uint64_t count,
		   element_function *show);

#define CALLBACK(name)                                                                             \
	callback_function callback_##name;                                                         \
	void callback_##name(struct walk *walk, const struct via *via)

/* Generated, from the names that descriptions use. */
extern callback_function *const *const callbacks[ABI_COUNT];

static inline void emit_key(struct walk *walk, const char *name)
{
	walk->sink->key(walk->sink, name, 0);
}

static inline void emit_value(struct walk *walk, const struct value *value)
{
	walk->sink->value(walk->sink, value);
}

static inline void emit_number(struct walk *walk, enum number_format format, uint64_t number)
{
	emit_value(walk,
		   &(struct value){ .kind = VALUE_NUMBER, .format = format, .number = number });
}

/* Whatever -X says. */
static inline void emit_name(struct walk *walk, const char *name, uint64_t number)
{
	emit_value(walk, &(struct value){ .kind = VALUE_CONSTANT, .name = name, .number = number });
}

static inline void emit_constant(struct walk *walk, const char *name, uint64_t number)
{
	emit_constant_as(walk, name, NUMBER_SIGNED, number);
}

static inline void emit_data(struct walk *walk, enum data_format format, const void *bytes,
			     size_t size)
{
	emit_value(walk,
		   &(struct value){
			   .kind = VALUE_DATA, .format = format, .bytes = bytes, .size = size });
}

/* After region_load has failed. */
static inline void emit_unreadable(struct walk *walk, const struct region *region)
{
	emit_value(walk, &(struct value){ .kind = VALUE_UNREADABLE,
					  .number = region->address,
					  .error = region->error });
}

/* As emit_unreadable, for a part of a struct: text leaves out the address of memory that is bad. */
static inline void emit_missing(struct walk *walk, const struct region *region)
{
	if (walk->sink->glue && region->error == EFAULT)
		emit_name(walk, "???", 0);
	else
		emit_unreadable(walk, region);
}

/* Ends a group early: at a limit, or where `unreadable` could not be loaded. */
static inline void emit_more(struct walk *walk, const struct region *unreadable)
{
	emit_value(walk, &(struct value){ .kind = VALUE_MORE,
					  .number = unreadable ? unreadable->address : 0,
					  .error = unreadable ? unreadable->error : 0 });
}

static inline void emit_open(struct walk *walk, enum group_kind kind)
{
	walk->sink->open(walk->sink, &(struct group){ .kind = kind });
}

static inline void emit_close(struct walk *walk, enum group_kind kind)
{
	walk->sink->close(walk->sink, &(struct group){ .kind = kind });
}

static inline void emit_glue(struct walk *walk, const char *text)
{
	if (walk->sink->glue)
		walk->sink->glue(walk->sink, text, false);
}

static inline void emit_comment(struct walk *walk, const char *text)
{
	if (walk->sink->glue)
		walk->sink->glue(walk->sink, text, true);
}

/* In a GROUP_FORMULA, leads to the next value: by `glue` in text, and otherwise by `key`. */
static inline void emit_term(struct walk *walk, const char *glue, const char *key)
{
	emit_glue(walk, glue);
	emit_key(walk, key);
}

/* In a GROUP_FORMULA, something that holds: `glue` in text, and otherwise a true `key`. */
static inline void emit_truth(struct walk *walk, const char *glue, const char *key)
{
	emit_term(walk, glue, key);
	if (walk->sink->glue)
		emit_glue(walk, "");
	else
		emit_number(walk, NUMBER_BOOL, true);
}

/* An unsigned number that text shows in a way of its own. */
static inline void emit_formatted(struct walk *walk, const char *text, uint64_t number)
{
	if (walk->sink->glue)
		emit_name(walk, text, number);
	else
		emit_number(walk, NUMBER_UNSIGNED, number);
}

/* Around one value, with what text puts before and after it. */
static inline void emit_wrap_open(struct walk *walk, const char *before)
{
	walk->sink->open(walk->sink, &(struct group){ .kind = GROUP_WRAP, .before = before });
}

static inline void emit_wrap_close(struct walk *walk, const char *after)
{
	walk->sink->close(walk->sink, &(struct group){ .kind = GROUP_WRAP, .after = after });
}

#endif
