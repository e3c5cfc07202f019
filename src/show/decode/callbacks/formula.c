/* Values that text shows as a C expression, or with a remark. */
#include <stdio.h>

#include "show/decode/walk.h"

/* The fields of a struct, with no names in text but `separator` between them. */
static void emit_joined(struct walk *walk, const struct via *via, const char *separator)
{
	const struct scope *outer = walk->scope;
	struct scope scope = { tables_fields(walk->tables, via->type), *via->region };
	const char *before = "";

	walk->scope = &scope;
	emit_open(walk, GROUP_FORMULA);
	for (uint32_t i = 0; i < via->type->count; i++) {
		if (!field_is_shown(walk, &scope.fields[i]))
			continue;
		emit_glue(walk, before);
		walk_field(walk, &scope.fields[i]);
		before = separator;
	}
	emit_close(walk, GROUP_FORMULA);
	walk->scope = outer;
}

/* On a struct: its fields as the operands of a macro. */
CALLBACK(operands)
{
	emit_joined(walk, via, ", ");
}

/* On a struct: its fields as the terms of a sum. */
CALLBACK(addends)
{
	emit_joined(walk, via, "+");
}

/* On a struct of two fields: the first, divided by the second. */
CALLBACK(quotient)
{
	emit_joined(walk, via, "/");
}

/* On a struct of two fields: the first, shifted by the second. */
CALLBACK(shift)
{
	emit_joined(walk, via, "<<");
}

/* On a struct: its fields as the parts of a bitwise or. */
CALLBACK(alternatives)
{
	emit_joined(walk, via, "|");
}

/* named_offset(end), on an enum: the last name at or before the number, plus the rest. */
CALLBACK(named_offset)
{
	uint64_t end = via->args[0], base = via->number;

	while (base && base <= end && !enum_name(walk->tables, via->type, base))
		base--;
	if (base == via->number) {
		walk_number(walk, via->type, base);
		return;
	}
	emit_open(walk, GROUP_FORMULA);
	emit_term(walk, "", "base");
	walk_number(walk, via->type, base);
	emit_term(walk, "+", "offset");
	emit_number(walk, NUMBER_UNSIGNED, via->number - base);
	emit_close(walk, GROUP_FORMULA);
}

/* shifted_name(bits), on a field of flags. A hint comes after the shift. */
CALLBACK(shifted_name)
{
	uint64_t number = via->number >> via->args[0];
	bool has_name = walk->style->constants != CONSTANTS_RAW &&
			enum_name(walk->tables, via->type, number);
	char shift[8];

	snprintf(shift, sizeof shift, "<<%d", (int)via->args[0] & 63);
	emit_wrap_open(walk, "");
	walk_number(walk, has_name ? via->type : walk_type(walk, via->type->inner), number);
	emit_wrap_close(walk, shift);
	if (!has_name && via->type->text)
		emit_comment(walk, tables_text(walk->tables, via->type->text));
}

static void walk_in_style(struct walk *walk, const struct via *via, enum constant_style constants)
{
	const struct style *outer = walk->style;
	struct style style = *outer;

	style.constants = constants;
	walk->style = &style;
	walk_value(walk, via->type, via->region);
	walk->style = outer;
}

/* The number and its names, unless -X raw wants the number alone. */
CALLBACK(numbered)
{
	bool is_raw = walk->style->constants == CONSTANTS_RAW;

	walk_in_style(walk, via, is_raw ? CONSTANTS_RAW : CONSTANTS_VERBOSE);
}

/* The number and its names, whatever -X says. */
CALLBACK(always_numbered)
{
	walk_in_style(walk, via, CONSTANTS_VERBOSE);
}

/* For an inline note: the result in names, which -X raw leaves out. */
CALLBACK(meaning)
{
	if (walk->style->constants == CONSTANTS_RAW)
		return;
	walk->sink->key(walk->sink, "meaning", FIELD_BARE);
	walk_with_names(walk, via->type, via->region);
}

/* Under -X, the number; and if it is verbose, what `show` makes of the value, as a comment. */
static void emit_annotated(struct walk *walk, const struct via *via, enum number_format format,
			   uint64_t number,
			   void show(struct walk *, const struct type *, struct region *))
{
	enum constant_style style = walk->style->constants;

	if (style == CONSTANTS_RAW) {
		emit_number(walk, format, number);
	} else if (style == CONSTANTS_VERBOSE && walk->sink->glue) {
		emit_wrap_open(walk, "");
		emit_number(walk, format, number);
		emit_wrap_open(walk, " /* ");
		show(walk, via->type, via->region);
		emit_wrap_close(walk, " */");
		emit_wrap_close(walk, "");
	} else {
		walk_value(walk, via->type, via->region);
	}
}

/* annotated(raw form, condition): if that holds, -X verbose comments even where it has no name. */
CALLBACK(annotated)
{
	if (via->args[1])
		emit_annotated(walk, via, NUMBER_HEX, via->args[0], walk_with_names);
	else
		walk_value(walk, via->type, via->region);
}

/* io_priority(is a note), on its macro. Unlike other comments, this one follows -X itself. */
CALLBACK(io_priority)
{
	uint64_t number =
		number_narrow(region_uint(via->region, 0, sizeof(int)), sizeof(int), true);

	if (!via->args[0]) {
		emit_annotated(walk, via, NUMBER_SIGNED, number, walk_value);
	} else if (walk->style->constants != CONSTANTS_RAW) {
		walk->sink->key(walk->sink, "ioprio", FIELD_BARE);
		walk_value(walk, via->type, via->region);
	}
}

/* The same in an iocb, whose raw form is hexadecimal. */
CALLBACK(iocb_priority)
{
	emit_annotated(walk, via, NUMBER_HEX, region_uint(via->region, 0, via->type->size),
		       walk_value);
}

/* On what a pointer points to: the address follows as a comment. */
CALLBACK(with_address)
{
	char address[24];

	walk_value(walk, via->type, via->region);
	snprintf(address, sizeof address, "%#llx", (unsigned long long)via->region->address);
	emit_comment(walk, address);
}

/* For an inline field: says that the struct goes on. */
CALLBACK(goes_on)
{
	(void)via;
	emit_more(walk, NULL);
}
