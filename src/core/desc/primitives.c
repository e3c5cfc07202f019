/* The types that all others are built from. syscalls/base.desc goes on from here. */
#include "core/base/alloc.h"
#include "core/desc/parse.h"

enum { WORD = 0 };

static const struct primitive {
	const char *name;
	enum number_format format;
	uint8_t size;
} primitives[] = {
	{ "i8", NUMBER_SIGNED, 1 },
	{ "i16", NUMBER_SIGNED, 2 },
	{ "i32", NUMBER_SIGNED, 4 },
	{ "i64", NUMBER_SIGNED, 8 },
	{ "i128", NUMBER_SIGNED, 16 },
	{ "long", NUMBER_SIGNED, WORD },
	{ "u8", NUMBER_UNSIGNED, 1 },
	{ "u16", NUMBER_UNSIGNED, 2 },
	{ "u32", NUMBER_UNSIGNED, 4 },
	{ "u64", NUMBER_UNSIGNED, 8 },
	{ "u128", NUMBER_UNSIGNED, 16 },
	{ "ulong", NUMBER_UNSIGNED, WORD },
	{ "x8", NUMBER_HEX, 1 },
	{ "x16", NUMBER_HEX, 2 },
	{ "x32", NUMBER_HEX, 4 },
	{ "x64", NUMBER_HEX, 8 },
	{ "hex", NUMBER_HEX, WORD },
	{ "oct", NUMBER_OCTAL, 4 },
	{ "f32", NUMBER_FLOAT, 4 },
	{ "f64", NUMBER_FLOAT, 8 },
	{ "f80", NUMBER_FLOAT, 10 },
	{ "bool", NUMBER_BOOL, 1 },
	{ "char", NUMBER_CHAR, 1 },
	{ "ptr", NUMBER_POINTER, WORD },
	{ "addr", NUMBER_ADDRESS, WORD },
	{ "fd", NUMBER_FD, 4 },
	{ "dirfd", NUMBER_DIRFD, 4 },
	{ "pid", NUMBER_PID, 4 },
	{ "uid", NUMBER_UID, 4 },
	{ "x128", NUMBER_HEX, 16 },
	{ "pgid", NUMBER_PGID, 4 },
	{ "sid", NUMBER_SID, 4 },
	{ "pid_or_pgid", NUMBER_PID_OR_PGID, 4 },
};

static void declare(struct tables *tables, enum owner owner, const char *name, int64_t value)
{
	tables_add_entry(tables, owner, tables_add_text(tables, name), value);
}

static struct type number_type(enum abi abi, const struct primitive *primitive)
{
	enum number_format format = primitive->format;
	uint32_t size = primitive->size == WORD ? abi_word_size(abi) : primitive->size;
	struct type type = { .kind = TYPE_NUMBER, .format = format };

	if (size == 10) {
		size = abi == ABI_I386 ? 12 : 16;
		type.traits |= TRAIT_IN_MEMORY;
	}
	if (size <= 8)
		type.traits |= TRAIT_SCALAR;
	if (format == NUMBER_SIGNED || format == NUMBER_FD || format == NUMBER_DIRFD ||
	    format_is_id(format))
		type.traits |= TRAIT_SIGNED;
	type.size = type.min_size = size;
	type.align = abi == ABI_I386 ? MIN(size, 4) : size;
	*(format == NUMBER_FLOAT ? &type.float_bytes : &type.integer_bytes) = (1 << size) - 1;
	return type;
}

static void string_declare(struct tables *tables, const char *name, enum data_format format)
{
	struct type text = { .kind = TYPE_DATA, .format = format, .traits = TRAIT_FLEXIBLE };
	struct type pointer = number_type(tables->abi, &(struct primitive){ .format = NUMBER_HEX });

	pointer.kind = TYPE_POINTER;
	pointer.format = DIRECTION_IN;
	pointer.traits |= TRAIT_IMPLIED;
	pointer.inner = tables_add_type(tables, &text);
	declare(tables, OWNER_TYPES, name, tables_add_type(tables, &pointer));
}

void primitives_declare(struct tables *tables)
{
	for (size_t i = 0; i < ARRAY_LENGTH(primitives); i++) {
		struct type type = number_type(tables->abi, &primitives[i]);

		declare(tables, OWNER_TYPES, primitives[i].name, tables_add_type(tables, &type));
	}
	string_declare(tables, "cstr", DATA_CHARS);
	string_declare(tables, "path", DATA_PATH);
	declare(tables, OWNER_TYPES, "void", 0);
	declare(tables, OWNER_TYPES, "?",
		tables_add_type(tables, &(struct type){ .kind = TYPE_UNKNOWN }));
}
