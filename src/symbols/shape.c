#include "symbols/shape.h"

#include "base/alloc.h"
#include "symbols/types.h"

/* Types share parts, so a small file can describe an enormous tree. */
enum { MOST_VISITS = 4096 };

struct survey {
	struct shape shape;
	unsigned visits;
};

static void add_leaf(struct shape *shape, uint64_t offset, uint64_t size, enum leaf_kind kind)
{
	if (shape->count == MOST_LEAVES)
		shape->is_overfull = true;
	else
		shape->leaves[shape->count++] = (struct leaf){ offset, size, kind };
}

static void add_scalar(struct shape *shape, uint64_t offset, uint64_t size, enum leaf_kind kind)
{
	uint64_t alignment = size & -size;

	shape->alignment = MAX(shape->alignment, alignment);
	shape->is_misaligned |= size && offset % alignment;
	if (size)
		add_leaf(shape, offset, size, kind);
}

static void add_base(struct shape *shape, Dwarf_Die *type, uint64_t offset, uint64_t size)
{
	uint64_t encoding = die_number(type, DW_AT_encoding, 0);
	uint64_t parts = encoding == DW_ATE_complex_float ? 2 : 1, each = size / parts;
	enum leaf_kind kind = LEAF_INTEGER;

	if (encoding == DW_ATE_float || encoding == DW_ATE_decimal_float || parts == 2) {
		const char *name = die_string(type, DW_AT_name);
		bool is_x87 = strstr(name, "long double") || strstr(name, "Float64x") ||
			      !strcmp(name, "complex");

		kind = each <= 8 ? LEAF_FLOAT : is_x87 ? LEAF_X87 : LEAF_VECTOR;
	}
	for (uint64_t i = 0; i < parts; i++)
		add_scalar(shape, offset + i * each, each, kind);
}

/* Whether `method` is a constructor that copies or moves a `record`. */
static bool is_copier(Dwarf_Die *method, Dwarf_Die *record)
{
	const char *name = die_string(method, DW_AT_name), *own = die_string(record, DW_AT_name);
	size_t length = strcspn(own, "<");
	unsigned explicit_count = 0;
	bool takes_own = false;
	Dwarf_Die type;

	if (strlen(name) != length || strncmp(name, own, length) != 0)
		return false;
	DIE_FOR_EACH_CHILD (child, method) {
		if (dwarf_tag(child) != DW_TAG_formal_parameter ||
		    die_flag(child, DW_AT_artificial))
			continue;
		takes_own = !explicit_count++ && die_type(child, &type) &&
			    (dwarf_tag(&type) == DW_TAG_reference_type ||
			     dwarf_tag(&type) == DW_TAG_rvalue_reference_type) &&
			    die_type(&type, &type) && !strcmp(die_string(&type, DW_AT_name), own);
	}
	return takes_own;
}

/* clang says so outright. For gcc, this is the C++ ABI's rule, but for members and bases. */
static bool is_nontrivial(Dwarf_Die *record)
{
	uint64_t stated = die_number(record, DW_AT_calling_convention, 0);
	unsigned copiers = 0, deleted = 0;

	if (stated)
		return stated == DW_CC_pass_by_reference;
	DIE_FOR_EACH_CHILD (child, record) {
		if (die_number(child, DW_AT_virtuality, 0))
			return true;
		if (dwarf_tag(child) != DW_TAG_subprogram)
			continue;

		bool copies = is_copier(child, record), is_deleted = die_flag(child, DW_AT_deleted);

		copiers += copies;
		deleted += copies && is_deleted;
		if ((copies || *die_string(child, DW_AT_name) == '~') && !is_deleted &&
		    !die_flag(child, DW_AT_artificial) &&
		    die_number(child, DW_AT_defaulted, 0) != DW_DEFAULTED_in_class)
			return true;
	}
	return copiers && deleted == copiers;
}

static void add_type(struct survey *survey, Dwarf_Die *type, uint64_t offset, int depth);

static void add_record(struct survey *survey, Dwarf_Die *record, uint64_t offset, int depth)
{
	struct shape *shape = &survey->shape;
	struct member member;
	unsigned before = shape->count;

	shape->is_nontrivial |= is_nontrivial(record);
	shape->has_overlap |= dwarf_tag(record) == DW_TAG_union_type;
	DIE_FOR_EACH_CHILD (child, record) {
		shape->has_overlap |= dwarf_tag(child) == DW_TAG_variant_part;
		if (shape->is_nontrivial || !type_member(child, &member))
			continue;

		uint64_t at = offset + member.bit_offset / 8;

		shape->alignment = MAX(shape->alignment, die_number(child, DW_AT_alignment, 1));
		if (member.bit_size)
			add_leaf(shape, at, (member.bit_offset % 8 + member.bit_size + 7) / 8,
				 LEAF_INTEGER);
		else
			add_type(survey, &member.type, at, depth + 1);
	}
	shape->has_wrapper |= depth && shape->count == before + 1;
}

static void add_array(struct survey *survey, Dwarf_Die *type, uint64_t offset, uint64_t size,
		      int depth)
{
	Dwarf_Die element, bounds;
	uint64_t each;

	if (die_flag(type, DW_AT_GNU_vector)) {
		add_scalar(&survey->shape, offset, size, size <= 8 ? LEAF_FLOAT : LEAF_VECTOR);
	} else if (die_type(type, &element) && type_size(&element, &each)) {
		survey->shape.has_array = true;
		/* The elements may take no room. */
		survey->shape.has_long_array |=
			size > each ||
			(die_first(type, &bounds) && die_number(&bounds, DW_AT_count, 0) > 1);
		for (uint64_t i = 0; each && i < MIN(size / each, MOST_LEAVES + 1); i++)
			add_type(survey, &element, offset + i * each, depth + 1);
	} else {
		survey->shape.is_known = false;
	}
}

static void add_type(struct survey *survey, Dwarf_Die *type, uint64_t offset, int depth)
{
	struct shape *shape = &survey->shape;
	int tag = dwarf_tag(type);
	uint64_t size;

	if (depth > MOST_DIE_DEPTH || survey->visits++ > MOST_VISITS || !type_size(type, &size)) {
		/* A flexible array takes no room. */
		shape->is_known &= depth && tag == DW_TAG_array_type;
		return;
	}
	shape->alignment = MAX(shape->alignment, die_number(type, DW_AT_alignment, 1));
	if (type_is_record(type)) {
		add_record(survey, type, offset, depth);
	} else if (tag == DW_TAG_array_type) {
		add_array(survey, type, offset, size, depth);
	} else if (tag == DW_TAG_base_type) {
		add_base(shape, type, offset, size);
	} else if (tag == DW_TAG_ptr_to_member_type) {
		add_leaf(shape, offset, size, LEAF_INTEGER);
	} else {
		add_scalar(shape, offset, size, LEAF_INTEGER);
	}
}

struct shape shape_of(Dwarf_Die *type)
{
	struct survey survey = { .shape = { .alignment = 1, .is_record = type_is_record(type) } };
	struct shape *shape = &survey.shape;

	shape->is_known = true;
	if (!type_size(type, &shape->size))
		shape->size = 0;
	add_type(&survey, type, 0, 0);
	/* DWARF does not say that a struct is packed, but its size may. */
	if (shape->is_record && shape->size && shape->alignment > (shape->size & -shape->size))
		shape->alignment = 1;

	/* Such a class goes by reference, whatever is in it. */
	shape->is_nontrivial |= shape->is_record && is_nontrivial(type);
	shape->is_known |= shape->is_nontrivial;
	return *shape;
}
