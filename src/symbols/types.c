#include "symbols/types.h"

#include <inttypes.h>

#include "base/alloc.h"
#include "base/text.h"

/* A trace shows a value on one line, so larger ones are left as `?`. */
enum {
	LARGEST_STRUCT = BYTE_SET_SIZE,
	MOST_NESTING = 4,
	MOST_DECLARATIONS = 64,
	MOST_ENUMERATORS = 2048
};

void types_quote(struct buf *out, const char *name)
{
	buf_char(out, '"');
	for (const unsigned char *next = (const unsigned char *)name; *next; next++)
		buf_char(out, *next < ' ' || strchr("\"\\\x7f", *next) ? '_' : (char)*next);
	buf_char(out, '"');
}

bool type_is_record(Dwarf_Die *type)
{
	int tag = dwarf_tag(type);

	return tag == DW_TAG_structure_type || tag == DW_TAG_class_type || tag == DW_TAG_union_type;
}

bool type_size(Dwarf_Die *type, uint64_t *size)
{
	int tag = dwarf_tag(type);
	Dwarf_Die unit, pointee;
	uint8_t word;

	if (dwarf_aggregate_size(type, size) == 0)
		return *size <= UINT32_MAX;
	if ((tag != DW_TAG_ptr_to_member_type && tag != DW_TAG_unspecified_type) ||
	    !dwarf_diecu(type, &unit, &word, NULL))
		return false;

	/* A pointer to a method comes with an adjustment to `this`. */
	bool is_method = die_type(type, &pointee) && dwarf_tag(&pointee) == DW_TAG_subroutine_type;

	*size = is_method ? 2 * word : word;
	return true;
}

/* DWARF 2 gives the offset as an expression, and a virtual base has no fixed one. */
static uint64_t member_offset(Dwarf_Die *child)
{
	Dwarf_Attribute attribute;
	Dwarf_Word offset;
	Dwarf_Op *ops;
	size_t count;

	if (!dwarf_attr(child, DW_AT_data_member_location, &attribute))
		return 0;
	if (dwarf_formudata(&attribute, &offset) == 0)
		return MIN(offset, UINT32_MAX);
	if (dwarf_getlocation(&attribute, &ops, &count) == 0 && count == 1 &&
	    ops->atom == DW_OP_plus_uconst)
		return MIN(ops->number, UINT32_MAX);
	return UINT32_MAX;
}

bool type_member(Dwarf_Die *child, struct member *member)
{
	int tag = dwarf_tag(child);
	uint64_t size = 0;

	if ((tag != DW_TAG_member && tag != DW_TAG_inheritance) ||
	    dwarf_hasattr(child, DW_AT_declaration) || !die_type(child, &member->type))
		return false;
	member->bit_size = die_number(child, DW_AT_bit_size, 0);
	member->bit_offset = die_number(child, DW_AT_data_bit_offset, 8 * member_offset(child));

	/* The older form counts from the top of a storage unit. */
	if (dwarf_hasattr(child, DW_AT_bit_offset) && type_size(&member->type, &size))
		member->bit_offset += 8 * die_number(child, DW_AT_byte_size, size) -
				      die_number(child, DW_AT_bit_offset, 0) - member->bit_size;
	return true;
}

static bool is_named(Dwarf_Die *die, const char *name)
{
	return !strcmp(die_string(die, DW_AT_name), name);
}

static bool is_char(Dwarf_Die *type)
{
	return dwarf_tag(type) == DW_TAG_base_type &&
	       (is_named(type, "char") || is_named(type, "char8_t")) && dwarf_bytesize(type) == 1;
}

static bool is_signed(Dwarf_Die *type)
{
	Dwarf_Die base;
	uint64_t encoding = die_number(type, DW_AT_encoding, 0);

	if (!encoding && die_type(type, &base))
		encoding = die_number(&base, DW_AT_encoding, 0);
	return !encoding || encoding == DW_ATE_signed || encoding == DW_ATE_signed_char;
}

static bool name_integer(char letter, uint64_t size, struct buf *out)
{
	if (size > 16 || size & (size - 1))
		return false;
	buf_printf(out, "%c%" PRIu64, letter, 8 * size);
	return true;
}

static bool name_as(const char *name, struct buf *out)
{
	buf_text(out, name);
	return true;
}

static bool name_complex(struct types *types, uint64_t size, struct buf *out)
{
	if (size != 8 && size != 16)
		return false;
	buf_printf(&types->declarations, "struct t%u { re: f%d; im: f%d }\n", ++types->count,
		   4 * (int)size, 4 * (int)size);
	buf_printf(out, "t%u", types->count);
	return true;
}

static bool name_base(struct types *types, Dwarf_Die *type, uint64_t size, struct buf *out)
{
	switch (die_number(type, DW_AT_encoding, 0)) {
	case DW_ATE_boolean:
		return size == 1 ? name_as("bool", out) : name_integer('u', size, out);
	case DW_ATE_float:
		if (is_named(type, "long double") && size > 8)
			return name_as("f80", out);
		return (size == 4 || size == 8) && name_integer('f', size, out);
	case DW_ATE_complex_float:
		return name_complex(types, size, out);
	case DW_ATE_signed:
	case DW_ATE_signed_char:
	case DW_ATE_unsigned:
	case DW_ATE_unsigned_char:
	case DW_ATE_UTF:
		if (is_char(type))
			return name_as("char", out);
		return name_integer(is_signed(type) ? 'i' : 'u', size, out);
	default:
		return false;
	}
}

/* Three or more single bits, and no other value but zero, are meant to be combined. */
static bool is_set_of_bits(Dwarf_Die *type)
{
	uint64_t seen = 0;

	DIE_FOR_EACH_CHILD (child, type) {
		uint64_t value = die_number(child, DW_AT_const_value, 0);

		if (value & (value - 1) || value & seen)
			return false;
		seen |= value;
	}
	return __builtin_popcountll(seen) >= 3;
}

static bool name_enum(struct types *types, Dwarf_Die *type, uint64_t size, struct buf *out)
{
	struct buf *text = &types->declarations;
	unsigned spare = 64 - 8 * size, count = 0;
	bool has_sign = is_signed(type);

	if (size > 8 || size & (size - 1))
		return false;
	buf_printf(text, "%s t%u: ", is_set_of_bits(type) ? "flags" : "enum", ++types->count);
	name_integer(has_sign ? 'i' : 'u', size, text);
	buf_text(text, " {\n");
	DIE_FOR_EACH_CHILD (child, type) {
		if (dwarf_tag(child) != DW_TAG_enumerator || !*die_string(child, DW_AT_name) ||
		    count++ >= MOST_ENUMERATORS)
			continue;

		uint64_t top = die_number(child, DW_AT_const_value, 0) << spare;

		types_quote(text, die_string(child, DW_AT_name));
		buf_printf(text, " %#" PRIx64 "\n",
			   has_sign ? (uint64_t)((int64_t)top >> spare) : top >> spare);
	}
	buf_text(text, "}\n");
	buf_printf(out, "t%u", types->count);
	return true;
}

static bool name_nested(struct types *types, Dwarf_Die *type, int depth, struct buf *out);

static bool name_array(struct types *types, Dwarf_Die *type, uint64_t size, int depth,
		       struct buf *out)
{
	Dwarf_Die element;
	uint64_t each;

	if (!die_type(type, &element) || !type_size(&element, &each) || !each ||
	    dwarf_tag(&element) == DW_TAG_array_type)
		return false;
	if (is_char(&element))
		buf_text(out, "chars");
	else if (!name_nested(types, &element, depth + 1, out))
		return false;
	buf_printf(out, "[%" PRIu64 "]", size / each);
	return true;
}

/* The fields of one struct, as they are written. */
struct fields {
	struct types *types;
	struct buf text;
	uint64_t size;
	byte_set missing;
	unsigned count;
	int depth;
};

/* A hidden field holds the bytes around the bits, which are then cut out of it. */
static void add_bit_field(struct fields *fields, const char *name, struct member *member)
{
	uint64_t width = 1, first = member->bit_offset / 8, bits = member->bit_size;

	while (width < 8 && 8 * width < member->bit_offset % 8 + bits)
		width *= 2;
	if (first + width > fields->size && width <= fields->size)
		first = fields->size - width;

	uint64_t shift = member->bit_offset - 8 * first;

	if (bits > 63 || shift + bits > 8 * width || first + width > fields->size ||
	    fields->missing &
		    byte_range(member->bit_offset / 8, (member->bit_offset % 8 + bits + 7) / 8)) {
		types_quote(&fields->text, name);
		buf_text(&fields->text, ": ? @ 0\n");
		return;
	}

	uint64_t sign = is_signed(&member->type) ? 1ULL << (bits - 1) : 0;

	buf_printf(&fields->text, "_bits%u: u%" PRIu64 " @ %" PRIu64 " hidden\n", fields->count,
		   8 * width, first);
	types_quote(&fields->text, name);
	buf_text(&fields->text, ": ");
	if (!name_nested(fields->types, &member->type, fields->depth + 1, &fields->text))
		buf_text(&fields->text, "i64");
	buf_printf(&fields->text,
		   " = ((_bits%u >> %" PRIu64 " & %#llx) ^ %#" PRIx64 ") - %#" PRIx64 "\n",
		   fields->count, shift, (1ULL << bits) - 1, sign, sign);
}

static bool has_data(Dwarf_Die *record)
{
	struct member member;

	DIE_FOR_EACH_CHILD (child, record)
		if (type_member(child, &member))
			return true;
	return false;
}

static void add_field(struct fields *fields, Dwarf_Die *child, struct member *member)
{
	const char *name = die_string(child, DW_AT_name);
	uint64_t size = 0, offset = member->bit_offset / 8;
	bool is_base = dwarf_tag(child) == DW_TAG_inheritance;
	bool is_known = type_size(&member->type, &size);

	/* Left out: padding, a pointer to virtual functions, and what takes no room. */
	if ((member->bit_size && !*name) || die_flag(child, DW_AT_artificial) ||
	    (is_known && !size) || offset >= fields->size ||
	    (is_base && is_known && !has_data(&member->type)))
		return;
	fields->count++;
	fields->types->missing = member->bit_size ? 0 : fields->missing >> offset;
	if (member->bit_size) {
		add_bit_field(fields, name, member);
		return;
	}
	name = is_base ? die_string(&member->type, DW_AT_name) : name;
	if (*name)
		types_quote(&fields->text, name);
	else
		buf_printf(&fields->text, "field%u", fields->count);
	buf_text(&fields->text, ": ");
	if (offset + size > fields->size ||
	    !name_nested(fields->types, &member->type, fields->depth + 1, &fields->text))
		buf_char(&fields->text, '?');
	buf_printf(&fields->text, " @ %" PRIu64 "\n", offset);
}

static bool is_string(Dwarf_Die *type)
{
	Dwarf_Die unit;
	int language = dwarf_diecu(type, &unit, NULL, NULL) ? dwarf_srclang(&unit) : -1;

	return (language == DW_LANG_Go && is_named(type, "string")) ||
	       (language == DW_LANG_Rust &&
		(is_named(type, "&str") || is_named(type, "&mut str") || is_named(type, "&[u8]")));
}

/* The offset in bits of the member of that name, or UINT64_MAX. */
static uint64_t offset_of_member(Dwarf_Die *record, const char *name)
{
	struct member member;

	DIE_FOR_EACH_CHILD (child, record)
		if (is_named(child, name) && type_member(child, &member))
			return member.bit_offset;
	return UINT64_MAX;
}

/* libstdc++'s string and string_view are shown as their text. False for any other type. */
static bool name_cxx_string(struct types *types, Dwarf_Die *type, struct buf *out)
{
	static const struct {
		const char *prefix, *data, *length;
	} kinds[] = {
		{ "basic_string<char, std::char_traits<char>, std::allocator<", "_M_dataplus",
		  "_M_string_length" },
		{ "basic_string_view<char,", "_M_str", "_M_len" },
	};
	const char *name = die_string(type, DW_AT_name);
	uint64_t size;

	for (size_t i = 0; i < ARRAY_LENGTH(kinds); i++) {
		if (!starts_with(name, kinds[i].prefix) || !type_size(type, &size))
			continue;

		uint64_t data = offset_of_member(type, kinds[i].data) / 8;
		uint64_t length = offset_of_member(type, kinds[i].length) / 8;

		if (data >= size || length >= size || size > LARGEST_STRUCT)
			return false;
		buf_printf(&types->declarations,
			   "struct t%u bare size %" PRIu64 " { data: in bytes[length] @ %" PRIu64
			   "; length: size @ %" PRIu64 " hidden }\n",
			   ++types->count, size, data, length);
		buf_printf(out, "t%u", types->count);
		return true;
	}
	return false;
}

bool type_is_cxx_string(Dwarf_Die *type)
{
	return starts_with(die_string(type, DW_AT_name), "basic_string<");
}

static bool name_reference(struct types *types, Dwarf_Die *type, struct buf *out)
{
	size_t before = out->size;
	Dwarf_Die target;

	buf_text(out, "in ");
	if (die_type(type, &target) && name_cxx_string(types, &target, out))
		return true;
	out->size = before;
	return name_as("ptr", out);
}

static bool name_struct(struct types *types, Dwarf_Die *type, uint64_t size, int depth,
			struct buf *out)
{
	struct fields fields = { .types = types,
				 .size = size,
				 .missing = types->missing & byte_range(0, size),
				 .depth = depth };
	struct member member;

	if (is_string(type))
		return !fields.missing && name_as("str", out);
	if (!fields.missing && name_cxx_string(types, type, out))
		return true;

	/* Which of a Rust enum's variants it holds takes more than a struct can say. */
	DIE_FOR_EACH_CHILD (child, type)
		if (dwarf_tag(child) == DW_TAG_variant_part)
			return false;
	DIE_FOR_EACH_CHILD (child, type)
		if (type_member(child, &member))
			add_field(&fields, child, &member);
	buf_printf(&types->declarations, "struct t%u size %" PRIu64 " {\n%s}\n", ++types->count,
		   size, buf_string(&fields.text));
	buf_printf(out, "t%u", types->count);
	buf_free(&fields.text);
	return true;
}

static bool name_nested(struct types *types, Dwarf_Die *type, int depth, struct buf *out)
{
	bool has_room = depth < MOST_NESTING && types->count < MOST_DECLARATIONS;
	Dwarf_Die pointee;
	uint64_t size;

	if (!type_size(type, &size) || !size || size > LARGEST_STRUCT)
		return false;
	if (types->missing & byte_range(0, size) && dwarf_tag(type) != DW_TAG_structure_type &&
	    dwarf_tag(type) != DW_TAG_class_type)
		return false;
	switch (dwarf_tag(type)) {
	case DW_TAG_base_type:
		return name_base(types, type, size, out);
	case DW_TAG_pointer_type:
		return name_as(die_type(type, &pointee) && is_char(&pointee) ? "cstr" : "ptr", out);
	case DW_TAG_reference_type:
	case DW_TAG_rvalue_reference_type:
		return has_room ? name_reference(types, type, out) : name_as("ptr", out);
	case DW_TAG_unspecified_type: /* nullptr_t */
	case DW_TAG_subroutine_type:  /* Go's func */
		return name_as("ptr", out);
	case DW_TAG_enumeration_type:
		return has_room ? name_enum(types, type, size, out)
				: name_integer(is_signed(type) ? 'i' : 'u', size, out);
	case DW_TAG_union_type: /* Which member it holds is not known, so its bits are shown. */
		return size <= 8 && name_integer('x', size, out);
	case DW_TAG_structure_type:
	case DW_TAG_class_type:
		return has_room && name_struct(types, type, size, depth, out);
	case DW_TAG_array_type:
		return has_room && name_array(types, type, size, depth, out);
	default:
		return false;
	}
}

bool types_name(struct types *types, Dwarf_Die *type, byte_set missing, struct buf *out)
{
	types->missing = missing;
	return name_nested(types, type, 0, out);
}
