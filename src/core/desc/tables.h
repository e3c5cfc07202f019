/*
 * Compiled descriptions: one set of tables for each ABI, linked by index so that they need no
 * relocation. Index 0 of each table means "none".
 *
 * The built-in tables are constant. The first addition at run time moves a table to the heap, and
 * any addition may move it again: across one, keep indexes and not pointers.
 */
#ifndef STRATA_DESC_TABLES_H
#define STRATA_DESC_TABLES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "abi.h"

/* Each comment says which members of struct type the kind uses. */
enum type_kind {
	TYPE_VOID,
	TYPE_UNKNOWN,
	TYPE_NUMBER,   /* format: a number_format. */
	TYPE_ENUM,     /* inner: for a value with no name. owner: of the names. text: the hint. */
	TYPE_FLAGS,    /* Fields with a mask in `location`. inner, text: as for an enum. */
	TYPE_DATA,     /* format: a data_format. expr: the size, if it has one. */
	TYPE_POINTER,  /* format: a direction. inner: the target. expr: when it is filled. */
	TYPE_ARRAY,    /* inner: the element. expr: the count, if it has one. */
	TYPE_STRUCT,   /* Fields. expr: a record's length. */
	TYPE_SIZED,    /* inner. expr: the room. */
	TYPE_SWITCH,   /* expr: the selector. owner: of the arms. inner: the default. */
	TYPE_WRAP,     /* inner. text, text_after. owner: the type of its raw form, if any. */
	TYPE_CHANGING, /* inner. format: CHANGING_GIVEN, or 0. */
	TYPE_CALLBACK, /* inner. owner: its index. expr: a list of arguments. Fields: its reads. */
	TYPE_PRINTF, /* expr: a list of the format, and of how much of each vararg_class is used. */
	/* See signature_result. expr: the selector of its cases, or when it fails. */
	TYPE_SIGNATURE,
};

enum number_format {
	NUMBER_SIGNED,
	NUMBER_UNSIGNED,
	NUMBER_HEX,
	NUMBER_OCTAL,
	NUMBER_POINTER,
	NUMBER_ADDRESS,
	NUMBER_BOOL,
	NUMBER_CHAR,
	NUMBER_FLOAT,
	NUMBER_FD,
	NUMBER_DIRFD,
	NUMBER_PID,
	NUMBER_UID,
	/* Only types have these. A sink gets their values as NUMBER_PID. */
	NUMBER_PGID,
	NUMBER_SID,
	NUMBER_PID_OR_PGID, /* A group is negated. */
};

static inline bool format_is_id(enum number_format format)
{
	return format == NUMBER_PID || format == NUMBER_PGID || format == NUMBER_SID ||
	       format == NUMBER_PID_OR_PGID;
}

enum data_format {
	DATA_BYTES,
	DATA_BLOB,
	DATA_CHARS,
	DATA_TEXT,
	DATA_PATH,
	/* These only say what a callback reads, and are never shown. */
	DATA_MEMORY,
	DATA_FD_BITS,
	DATA_STRING_LIST,
};

enum { CALLBACK_READS_STATED = 1 }; /* A callback's format. */
enum { CHANGING_GIVEN = 1 };        /* Only what it was at entry is shown. */

enum direction { DIRECTION_IN, DIRECTION_OUT, DIRECTION_INOUT };
enum vararg_class { VARARG_INTEGER, VARARG_VECTOR, VARARG_STACK, VARARG_CLASSES };

enum type_trait {
	TRAIT_SCALAR = 1 << 0,   /* One number. */
	TRAIT_SIGNED = 1 << 1,   /* It widens with its sign. */
	TRAIT_FLEXIBLE = 1 << 2, /* It may use more room than its size. */
	TRAIT_OUTPUT = 1 << 3,   /* It can't be shown before the exit. */
	TRAIT_IMPLIED = 1 << 4,  /* A pointer whose `in` was not written. */
	TRAIT_BARE = 1 << 5,
	TRAIT_IN_MEMORY = 1 << 6, /* Never passed in registers, however small. */
	TRAIT_FUNCTION = 1 << 7,  /* A signature that is not a system call's. */
	TRAIT_INDIRECT = 1 << 8,
	TRAIT_BUILT_IN = 1 << 9,      /* A signature that no user wrote. */
	TRAIT_HAS_CALLBACK = 1 << 10, /* Showing it may come to a callback. */
};

struct type {
	uint8_t kind, format;
	uint16_t traits;
	uint32_t size, align, min_size;
	uint32_t inner, expr, owner;
	uint32_t first, count; /* Its fields. */
	uint32_t text, text_after;
	uint16_t integer_bytes, float_bytes; /* A bit for each of the first 16 bytes. */
	uint8_t depth;
	uint8_t shared, at_entry, notes; /* Of a signature: counts of fields. */
};

enum field_trait {
	FIELD_VERBOSE = 1 << 0,
	FIELD_HIDDEN = 1 << 1,
	FIELD_INLINE = 1 << 2,
	FIELD_NAMED = 1 << 3,
	FIELD_BARE = 1 << 4,
	FIELD_AFTER = 1 << 5,    /* The right side of `=>`. */
	FIELD_OPTIONAL = 1 << 6, /* Left out if it is all zero. */
};

enum field_site {
	SITE_UNPLACED,
	SITE_OFFSET,  /* `location` bytes into the struct, or into the call's registers. */
	SITE_VALUE,   /* `location` is an expression. */
	SITE_PIECES,  /* `location` is a list. */
	SITE_ADDRESS, /* `location` is an expression. */
};

/* Among flags, one with a name is a flag, one with a type is a field, and the other is `rest`. */
struct field {
	uint32_t name, type, condition, location;
	uint8_t site, traits;
};

enum expr_op {
	EXPR_CONSTANT,
	EXPR_NAME,   /* Only while parsing. value: a token's index. */
	EXPR_FIELD,  /* value: its position among the fields in scope. */
	EXPR_TARGET, /* a: a field. */
	/* a: a field. value: a position in its struct; while parsing, a token's index. */
	EXPR_MEMBER,
	EXPR_REGISTER,
	EXPR_RESULT,
	EXPR_IP,
	EXPR_NUMBER,
	EXPR_RET,
	EXPR_FAILED,
	EXPR_ERRNO,
	EXPR_ROOM,
	EXPR_VERBOSE,
	EXPR_ENTRY,    /* a. */
	EXPR_READABLE, /* b bytes at a. */
	EXPR_LIST,     /* a: an item. b: the rest. value: the size of a piece. */
	EXPR_CHOOSE,   /* a ? b : the expression whose index is `value`. */
	/* The rest are binary. */
	EXPR_OR_ELSE,
	EXPR_AND_THEN,
	EXPR_OR,
	EXPR_XOR,
	EXPR_AND,
	EXPR_EQUAL,
	EXPR_UNEQUAL,
	EXPR_LESS,
	EXPR_AT_MOST,
	EXPR_GREATER,
	EXPR_AT_LEAST,
	EXPR_LEFT,
	EXPR_RIGHT,
	EXPR_ADD,
	EXPR_SUBTRACT,
	EXPR_MULTIPLY,
	EXPR_DIVIDE,
	EXPR_REMAINDER,
	EXPR_MIN,
	EXPR_MAX,
};

/* EXPR_READABLE looks no further. */
enum { READABLE_SIZE_MAX = 4096 };

struct expr {
	uint32_t op, a, b;
	int64_t value;
};

/*
 * One hash table holds every look-up. An owner below OWNER_SYSCALLS has names for keys. A type may
 * own entries too: an enum its names, a switch its arms and a signature its cases, by value.
 * Such an owner stands for a void type of its own: the `size` entries from `first` include its own.
 */
enum owner {
	OWNER_TYPES,
	OWNER_CONSTANTS,
	OWNER_FUNCTIONS,
	OWNER_CALLS,
	OWNER_CALLBACKS,
	OWNER_SYSCALLS,
	OWNER_FIRST_TYPE,
};

struct entry {
	uint64_t key;
	int64_t value;
	uint32_t owner, next;
};

enum { BUCKET_BITS = 13, BUCKET_COUNT = 1 << BUCKET_BITS, CALLBACK_ARGUMENTS_MAX = 8 };
enum { PIECES_SIZE_MAX = 128 };

/* A capacity of 0 means that the items are constant. */
#define TABLE(type)                                                                                \
	struct {                                                                                   \
		__typeof__(type) const *items;                                                     \
		uint32_t count, capacity;                                                          \
	}

struct tables {
	enum abi abi;
	TABLE(struct type) types;
	TABLE(struct field) fields;
	TABLE(struct expr) exprs;
	TABLE(struct entry) entries;
	TABLE(uint32_t) buckets;
	TABLE(char) texts; /* Printable ASCII, without quotes or backslashes. */
	uint32_t callback_count;
};

/* The built-in descriptions, and those loaded since. */
extern struct tables descriptions[ABI_COUNT];

static inline const struct type *tables_type(const struct tables *tables, uint32_t index)
{
	return &tables->types.items[index];
}

static inline const struct field *tables_fields(const struct tables *tables,
						const struct type *type)
{
	return &tables->fields.items[type->first];
}

static inline const struct expr *tables_expr(const struct tables *tables, uint32_t index)
{
	return &tables->exprs.items[index];
}

static inline const char *tables_text(const struct tables *tables, uint32_t index)
{
	return &tables->texts.items[index];
}

/* A signature's fields are its `count` arguments, then the result, then the notes. */
static inline const struct field *signature_result(const struct tables *tables,
						   const struct type *signature)
{
	return tables_fields(tables, signature) + signature->count;
}

/* A struct that gives its own length. */
static inline bool type_is_record(const struct type *type)
{
	return type->kind == TYPE_STRUCT && type->expr;
}

static inline uint64_t align_up(uint64_t size, uint32_t align)
{
	return align > 1 ? (size + align - 1) / align * align : size;
}

/* The low `size` bytes of `value`, widened again. */
static inline uint64_t number_narrow(uint64_t value, uint32_t size, bool is_signed)
{
	unsigned unused = size == 0 || size >= 8 ? 0 : 64 - 8 * size;

	value <<= unused;
	return is_signed ? (uint64_t)((int64_t)value >> unused) : value >> unused;
}

/* NULL if there is none. Of several, the newest. */
const struct entry *tables_find(const struct tables *tables, uint32_t owner, uint64_t key);
const struct entry *tables_find_name(const struct tables *tables, enum owner owner,
				     const char *name);

/* The entry of a type's `owner` that follows `after`, or its first, or NULL. None is hidden. */
const struct entry *tables_next(const struct tables *tables, uint32_t owner,
				const struct entry *after);

/* The built-in type of that name, even if a user's file has declared another. */
uint32_t tables_find_built_in(const struct tables *tables, const char *name);

/* `type` without the callbacks, wraps and the like that are around it. */
const struct type *type_core(const struct tables *tables, const struct type *type);

/* Never traps: overflow wraps, and division by zero gives zero. */
int64_t expr_apply(enum expr_op op, int64_t a, int64_t b);

/* Tables that hold nothing but their "none" items. */
void tables_init(struct tables *tables, enum abi abi);

uint32_t tables_add_type(struct tables *tables, const struct type *type);
uint32_t tables_add_fields(struct tables *tables, const struct field *fields, uint32_t count);
uint32_t tables_add_expr(struct tables *tables, struct expr expr);
uint32_t tables_add_text(struct tables *tables, const char *text);
void tables_add_entry(struct tables *tables, uint32_t owner, uint64_t key, int64_t value);

/* Only for an expression that was added at run time. */
void tables_set_expr(struct tables *tables, uint32_t index, struct expr expr);

/* Makes the names among the entries from `first` on unfindable. What they name stays. */
void tables_forget_names(struct tables *tables, uint32_t first);

#endif
