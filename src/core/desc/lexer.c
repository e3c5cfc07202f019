/*
 * The text is untrusted. A mistake becomes a TOKEN_BAD, which the parser reports when it gets
 * there.
 */
#include "core/desc/lexer.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum { TOKENS_MAX = 1 << 20, TOKEN_LENGTH_MAX = 1024 };

struct lexer {
	const char *next, *end, *line_start;
	uint32_t line;
	char *spare; /* Where the next token's text goes. */
};

static bool lexer_at(const struct lexer *lexer, const char *text)
{
	size_t length = strlen(text);

	return (size_t)(lexer->end - lexer->next) >= length &&
	       memcmp(lexer->next, text, length) == 0;
}

/* True if a line ended. */
static bool lexer_skip_space(struct lexer *lexer)
{
	bool line_ended = false, in_comment = false;

	for (; lexer->next < lexer->end; lexer->next++) {
		char byte = *lexer->next;

		if (byte == '\n' || (byte == '\r' && !lexer_at(lexer, "\r\n"))) {
			lexer->line++;
			lexer->line_start = lexer->next + 1;
			line_ended = true;
			in_comment = false;
		} else if (byte == '#' || lexer_at(lexer, "//")) {
			in_comment = true;
		} else if (lexer_at(lexer, "\xc2\xa0")) {
			lexer->next++; /* A no-break space, as text copied from a web page has. */
		} else if (!in_comment && !isspace((uint8_t)byte)) {
			break;
		}
	}
	return line_ended;
}

/* Names reach terminals and JSON as they are, so what is not plain in one is replaced. */
static void lexer_take(struct lexer *lexer, struct token *token, enum token_kind kind,
		       size_t length)
{
	token->kind = kind;
	token->text = lexer->spare;
	for (size_t i = 0; i < length; i++) {
		char byte = *lexer->next++;

		*lexer->spare++ = byte < ' ' || byte > '~' || byte == '\\' ? '_' : byte;
	}
	*lexer->spare++ = '\0';
}

static void token_spoil(struct token *token, const char *problem)
{
	token->kind = TOKEN_BAD;
	token->text = problem;
}

static void lexer_word(struct lexer *lexer, struct token *token)
{
	const char *end = lexer->next + 1;
	char *rest;

	while (end < lexer->end && (isalnum((uint8_t)*end) || *end == '_'))
		end++;
	lexer_take(lexer, token, TOKEN_WORD, end - lexer->next);
	if (!isdigit((uint8_t)token->text[0]))
		return;
	errno = 0;
	token->kind = TOKEN_NUMBER;
	token->number = strtoull(token->text, &rest, 0);
	if (*rest || errno)
		token_spoil(token, "this is no 64-bit number; write one as 10, 0x1f or 0644");
}

static void lexer_string(struct lexer *lexer, struct token *token)
{
	const char *end = ++lexer->next;

	while (end < lexer->end && *end != '"' && *end != '\n')
		end++;
	lexer_take(lexer, token, TOKEN_STRING, end - lexer->next);
	if (lexer_at(lexer, "\""))
		lexer->next++;
	else
		token_spoil(token, "this string has no end; close it with \" on the same line");
}

static void lexer_mark(struct lexer *lexer, struct token *token)
{
	static const char *const long_marks[] = { "...", "->", "=>", "+=", "<<", ">>",
						  "<=",  ">=", "==", "!=", "&&", "||" };

	for (size_t i = 0; i < ARRAY_LENGTH(long_marks); i++) {
		if (lexer_at(lexer, long_marks[i])) {
			lexer_take(lexer, token, TOKEN_MARK, strlen(long_marks[i]));
			return;
		}
	}

	bool is_mark = ispunct((uint8_t)*lexer->next);

	lexer_take(lexer, token, TOKEN_MARK, 1);
	if (!is_mark)
		token_spoil(token,
			    "this character can only stand in a comment; retype it in ASCII");
}

static void lexer_token(struct lexer *lexer, struct token *token)
{
	const char *next = lexer->next;

	if (isalnum((uint8_t)*next) || *next == '_' || *next == '$') {
		lexer_word(lexer, token);
	} else if (*next == '"') {
		lexer_string(lexer, token);
	} else if (*next == '\'' && lexer->end - next >= 3 && next[2] == '\'') {
		lexer_take(lexer, token, TOKEN_NUMBER, 3);
		token->number = (uint8_t)next[1];
	} else {
		lexer_mark(lexer, token);
	}
}

/* Past a limit, the text seems to be over. */
static void lexer_bounded_token(struct lexer *lexer, struct token *token, size_t count)
{
	const char *start = lexer->next;

	lexer_token(lexer, token);
	if (count == TOKENS_MAX)
		token_spoil(token, "there are over a million tokens before this; split the file");
	else if (lexer->next - start > TOKEN_LENGTH_MAX)
		token_spoil(token, "this is over 1024 bytes long; shorten it");
	else
		return;
	lexer->next = lexer->end;
}

void tokens_read(struct tokens *tokens, const char *text, size_t size)
{
	/* At worst, each byte is a token and needs a NUL. */
	*tokens = (struct tokens){ .texts = xmalloc(2 * size + 1) };

	struct lexer lexer = { text, text + size, text, 1, tokens->texts };

	if (lexer_at(&lexer, "\xef\xbb\xbf"))
		lexer.line_start = lexer.next += 3;
	for (int ends = 0; ends < 2;) {
		struct token token = { .text = "" };

		token.starts_line = lexer_skip_space(&lexer) || tokens->list.count == 0;
		token.line = lexer.line;
		token.column = lexer.next - lexer.line_start + 1;
		if (lexer.next < lexer.end)
			lexer_bounded_token(&lexer, &token, tokens->list.count);
		else
			ends++;
		VEC_PUSH(&tokens->list, token);
	}
}

void tokens_free(struct tokens *tokens)
{
	free(tokens->list.items);
	free(tokens->texts);
}
