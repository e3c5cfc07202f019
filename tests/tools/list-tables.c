/*
 * Prints the compiled descriptions as JSON, a line for each ABI, for the tests that are generated
 * from them. Each item is an array, which tests/differential/tables.py takes apart.
 */
#include <inttypes.h>
#include <stdio.h>

#include "core/desc/numbers.h"
#include "core/desc/tables.h"

static void types_print(const struct tables *tables)
{
	printf("\"types\":[");
	for (uint32_t i = 0; i < tables->types.count; i++) {
		const struct type *type = tables_type(tables, i);

		printf("%s[%u,%u,%u,%u,%u,%u,%u,%u,%u,%u,%u,%u]", i ? "," : "", type->kind,
		       type->format, type->traits, type->size, type->align, type->min_size,
		       type->inner, type->expr, type->owner, type->first, type->count, type->notes);
	}
	printf("],");
}

static void fields_print(const struct tables *tables)
{
	printf("\"fields\":[");
	for (uint32_t i = 0; i < tables->fields.count; i++) {
		const struct field *field = &tables->fields.items[i];

		printf("%s[\"%s\",%u,%u,%u,%u,%u]", i ? "," : "", tables_text(tables, field->name),
		       field->type, field->condition, field->location, field->site, field->traits);
	}
	printf("],");
}

static void exprs_print(const struct tables *tables)
{
	printf("\"exprs\":[");
	for (uint32_t i = 0; i < tables->exprs.count; i++) {
		const struct expr *expr = tables_expr(tables, i);

		printf("%s[%u,%u,%u,%" PRId64 "]", i ? "," : "", expr->op, expr->a, expr->b,
		       expr->value);
	}
	printf("],");
}

static void entries_print(const struct tables *tables)
{
	printf("\"entries\":[");
	for (uint32_t i = 0; i < tables->entries.count; i++) {
		const struct entry *entry = &tables->entries.items[i];

		printf("%s[%u,%" PRId64 ",%" PRId64 "]", i ? "," : "", entry->owner,
		       (int64_t)entry->key, entry->value);
	}
	printf("],");
}

/* With a line break for each NUL. */
static void texts_print(const struct tables *tables)
{
	printf("\"texts\":\"");
	for (uint32_t i = 0; i < tables->texts.count; i++)
		if (tables->texts.items[i])
			putchar(tables->texts.items[i]);
		else
			printf("\\n");
	printf("\",");
}

static void calls_print(enum abi abi)
{
	const char *separator = "";

	printf("\"calls\":{");
	for (unsigned number = 0; number < SYSCALL_LIMIT; number++) {
		if (!syscall_name(abi, number))
			continue;
		printf("%s\"%s\":%u", separator, syscall_name(abi, number), number);
		separator = ",";
	}
	putchar('}');
}

int main(void)
{
	for (enum abi abi = 0; abi < ABI_COUNT; abi++) {
		printf("{\"word\":%u,", abi_word_size(abi));
		types_print(&descriptions[abi]);
		fields_print(&descriptions[abi]);
		exprs_print(&descriptions[abi]);
		entries_print(&descriptions[abi]);
		texts_print(&descriptions[abi]);
		calls_print(abi);
		puts("}");
	}
	return fflush(stdout) != 0;
}
