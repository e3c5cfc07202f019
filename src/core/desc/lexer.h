/* Splits the text of a description into tokens. */
#ifndef STRATA_DESC_LEXER_H
#define STRATA_DESC_LEXER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "core/base/alloc.h"

enum token_kind { TOKEN_END, TOKEN_WORD, TOKEN_STRING, TOKEN_NUMBER, TOKEN_MARK, TOKEN_BAD };

struct token {
	enum token_kind kind;
	bool starts_line;
	uint32_t line, column;
	const char *text; /* Safe to show anywhere. For TOKEN_BAD, what is wrong. */
	uint64_t number;
};

struct tokens {
	VEC(struct token) list; /* It ends with two of TOKEN_END, so that looking ahead is safe. */
	char *texts;
};

void tokens_read(struct tokens *tokens, const char *text, size_t size);
void tokens_free(struct tokens *tokens);

#endif
