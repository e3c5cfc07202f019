/* Between convention.c and the files that hold each machine's rules. */
#ifndef STRATA_DESC_PLACING_H
#define STRATA_DESC_PLACING_H

#include "core/desc/convention.h"
#include "core/desc/parser.h"

/* Each places one field that has no location yet, and counts what it takes. */
struct placing {
	void (*result)(struct parser *parser, struct field *result, uint32_t used[VARARG_CLASSES]);
	void (*argument)(struct parser *parser, struct field *field, uint32_t used[VARARG_CLASSES]);
};

extern const struct placing placing_x86, placing_aarch64;

static inline const struct type *field_type(const struct parser *parser, const struct field *field)
{
	return tables_type(parser->tables, field->type);
}

static inline void field_set(struct field *field, enum field_site site, uint32_t location)
{
	field->site = site;
	field->location = location;
}

/* It is made of `width` bytes from each of those registers or results. */
void field_set_pieces(struct parser *parser, struct field *field, enum expr_op op,
		      const uint32_t *registers, uint32_t count, uint32_t width);

/* It lies where a trace does not look. */
void field_set_unknown(struct parser *parser, struct field *field);

void field_set_on_stack(struct parser *parser, struct field *field, uint32_t alignment,
			uint32_t used[VARARG_CLASSES]);

#endif
