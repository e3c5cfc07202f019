/*
 * The walk over named values under -X raw and -X verbose. Raw is the value as the kernel sees it.
 * Verbose is that and then, as a comment, the usual form if it says any more.
 */
#include "show/decode/walk.h"

/* A sink that only notices whether it is sent more than a number and a hint. */
struct name_finder {
	struct sink sink;
	bool found;
};

static void finder_key(struct sink *self, const char *name, unsigned traits)
{
	(void)name, (void)traits;
	((struct name_finder *)self)->found = true;
}

static void finder_value(struct sink *self, const struct value *value)
{
	((struct name_finder *)self)->found |= value->kind != VALUE_NUMBER;
}

static void finder_group(struct sink *self, const struct group *group)
{
	((struct name_finder *)self)->found |= group->after && *group->after;
}

static void finder_glue(struct sink *self, const char *text, bool is_comment)
{
	(void)self, (void)text, (void)is_comment;
}

void walk_with_names(struct walk *walk, const struct type *type, struct region *region)
{
	const struct style *outer = walk->style;
	struct style style = *outer;

	style.constants = CONSTANTS_ABBREV;
	walk->style = &style;
	walk_value(walk, type, region);
	walk->style = outer;
}

void walk_number_with_names(struct walk *walk, const struct type *type, uint64_t number)
{
	struct scratch scratch;
	struct region region = region_of_number(number, &scratch);

	walk_with_names(walk, type, &region);
}

static bool value_has_names(struct walk *walk, const struct type *type, struct region *region)
{
	struct name_finder finder = {
		.sink = { finder_key, finder_value, finder_group, finder_group, finder_glue, NULL },
	};
	struct sink *outer = walk->sink;

	walk->sink = &finder.sink;
	walk_with_names(walk, type, region);
	walk->sink = outer;
	return finder.found;
}

static void raw_form_walk(struct walk *walk, const struct type *type, const struct type *raw,
			  struct region region)
{
	if (type->traits & raw->traits & TRAIT_SCALAR) {
		walk_number(walk, raw, region_scalar(&region, 0, type));
		return;
	}
	region.room = type->size;
	walk_value(walk, raw, &region);
}

void walk_raw_form(struct walk *walk, const struct type *type, const struct type *raw,
		   struct region *region)
{
	if (walk->style->constants == CONSTANTS_RAW || (raw->kind == TYPE_WRAP && raw->owner)) {
		raw_form_walk(walk, type, raw, *region);
	} else if (!walk->sink->glue || !value_has_names(walk, type, region)) {
		walk_with_names(walk, type, region);
	} else {
		emit_wrap_open(walk, "");
		raw_form_walk(walk, type, raw, *region);
		emit_wrap_open(walk, " /* ");
		walk_with_names(walk, type, region);
		emit_wrap_close(walk, " */");
		emit_wrap_close(walk, "");
	}
}

void walk_raw_number(struct walk *walk, const struct type *type, uint64_t number)
{
	const struct type *raw = type;
	struct scratch scratch;
	struct region region = region_of_number(number, &scratch);

	while (raw->kind != TYPE_NUMBER && raw->inner)
		raw = walk_type(walk, raw->inner);
	walk_raw_form(walk, type, raw, &region);
}

void emit_constant_as(struct walk *walk, const char *name, enum number_format format,
		      uint64_t number)
{
	enum constant_style style = walk->style->constants;

	if (style == CONSTANTS_ABBREV || (style == CONSTANTS_VERBOSE && !walk->sink->glue)) {
		emit_name(walk, name, number);
		return;
	}
	emit_number(walk, format, number);
	if (style == CONSTANTS_VERBOSE)
		emit_comment(walk, name);
}
