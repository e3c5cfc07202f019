/* The formatting of single values: what the text and JSON sinks have in common, and C's quoting. */
#ifndef STRATA_FORMAT_VALUE_SCALAR_H
#define STRATA_FORMAT_VALUE_SCALAR_H

#include "core/base/buf.h"
#include "show/decode/sink.h"
#include "show/decode/style.h"

/* `bytes` as they would stand between C's double quotes. `delimiters` are escaped too. */
void format_escaped(struct buf *out, const uint8_t *bytes, size_t size, enum hex_strings hex,
		    const char *delimiters);

/* A VALUE_REAL, with the fewest digits that give it back. */
void format_real(struct buf *out, const struct value *value);

/* A VALUE_WIDE, in decimal. */
void format_wide(struct buf *out, const struct value *value, unsigned base);

/* In quotes. */
void format_data(struct buf *out, const uint8_t *bytes, size_t size, bool is_cut,
		 enum hex_strings hex);

void format_any_integer(struct buf *out, enum number_format format, uint64_t number,
			enum hex_strings hex);

/* As text has it. Most are decimal, and go straight there. */
static inline void format_integer(struct buf *out, enum number_format format, uint64_t number,
				  enum hex_strings hex)
{
	if (format == NUMBER_UNSIGNED ||
	    ((format == NUMBER_SIGNED || format == NUMBER_FD) && (int64_t)number >= 0))
		buf_unsigned(out, number);
	else
		format_any_integer(out, format, number, hex);
}

#endif
