/*
 * The build's own tool: `compile-descriptions FILE...` prints those descriptions as C.
 *
 * The output holds each member's value, and no bytes of this machine's structs, so the tool may run
 * on another machine than strata does.
 */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "core/base/alloc.h"
#include "core/base/diag.h"
#include "core/desc/parse.h"
#include "core/desc/source_file.h"

static char **paths;
static size_t path_count;
static bool *is_read;
static struct tables compiled[ABI_COUNT];

static bool file_use(struct tables *tables, const char *name);

static void file_compile(struct tables *tables, size_t index)
{
	struct buf text = { 0 };

	if (is_read[index])
		return;
	is_read[index] = true;
	source_file_read(&text, paths[index]);

	struct source source = { paths[index], text.bytes, text.size, file_use };
	struct parsed parsed = source_parse(tables, &source);

	if (parsed.error)
		diag_fail("%s", parsed.error);
	buf_free(&text);
}

static bool file_use(struct tables *tables, const char *name)
{
	char *ending = xasprintf("syscalls/%s.desc", name);
	size_t length = strlen(ending), i = 0;

	while (i < path_count && (strlen(paths[i]) < length ||
				  strcmp(paths[i] + strlen(paths[i]) - length, ending) != 0))
		i++;
	free(ending);
	if (i < path_count)
		file_compile(tables, i);
	return i < path_count;
}

static void types_print(const struct tables *tables)
{
	printf("static const struct type types_%d[] = {\n", tables->abi);
	for (uint32_t i = 0; i < tables->types.count; i++) {
		const struct type *type = tables_type(tables, i);

		printf("{%u,%u,%u,%u,%u,%u,%u,%u,%u,%u,%u,%u,%u,%u,%u,%u,%u,%u,%u},\n", type->kind,
		       type->format, type->traits, type->size, type->align, type->min_size,
		       type->inner, type->expr, type->owner, type->first, type->count, type->text,
		       type->text_after, type->integer_bytes, type->float_bytes, type->depth,
		       type->shared, type->at_entry, type->notes);
	}
	printf("};\nstatic const struct field fields_%d[] = {\n", tables->abi);
	for (uint32_t i = 0; i < tables->fields.count; i++) {
		const struct field *field = &tables->fields.items[i];

		printf("{%u,%u,%u,%u,%u,%u},\n", field->name, field->type, field->condition,
		       field->location, field->site, field->traits);
	}
	printf("};\nstatic const struct expr exprs_%d[] = {\n", tables->abi);
	for (uint32_t i = 0; i < tables->exprs.count; i++) {
		const struct expr *expr = tables_expr(tables, i);

		printf("{%u,%u,%u,(int64_t)%#" PRIx64 "},\n", expr->op, expr->a, expr->b,
		       (uint64_t)expr->value);
	}
	puts("};");
}

static void names_print(const struct tables *tables)
{
	printf("static const struct entry entries_%d[] = {\n", tables->abi);
	for (uint32_t i = 0; i < tables->entries.count; i++) {
		const struct entry *entry = &tables->entries.items[i];

		printf("{%#" PRIx64 ",(int64_t)%#" PRIx64 ",%u,%u},\n", entry->key,
		       (uint64_t)entry->value, entry->owner, entry->next);
	}
	printf("};\nstatic const uint32_t buckets_%d[] = {", tables->abi);
	for (uint32_t i = 0; i < BUCKET_COUNT; i++)
		printf("%s%u,", i % 16 ? "" : "\n", tables->buckets.items[i]);
	printf("\n};\nstatic const char texts_%d[] =\n", tables->abi);
	for (uint32_t i = 0; i < tables->texts.count; i++) {
		putchar('"');
		/* A hint's question marks could make a trigraph. */
		for (; tables->texts.items[i]; i++)
			printf(tables->texts.items[i] == '?' ? "\\%c" : "%c",
			       tables->texts.items[i]);
		puts("\\0\"");
	}
	puts(";");
}

static void callbacks_print(const struct tables *tables, const char *before, const char *after)
{
	for (uint32_t i = 1; i < tables->entries.count; i++)
		if (tables->entries.items[i].owner == OWNER_CALLBACKS)
			printf("%scallback_%s%s\n", before,
			       tables_text(tables, tables->entries.items[i].key), after);
}

static void roots_print(void)
{
	puts("struct tables descriptions[ABI_COUNT] = {");
	for (int abi = 0; abi < ABI_COUNT; abi++) {
		const struct tables *tables = &compiled[abi];

		printf("{%d,{types_%d,%u,0},{fields_%d,%u,0},{exprs_%d,%u,0},", abi, abi,
		       tables->types.count, abi, tables->fields.count, abi, tables->exprs.count);
		printf("{entries_%d,%u,0},{buckets_%d,%u,0},{texts_%d,%u,0},%u},\n", abi,
		       tables->entries.count, abi, tables->buckets.count, abi, tables->texts.count,
		       tables->callback_count);
	}
	puts("};\ncallback_function *const *const callbacks[ABI_COUNT] = {");
	for (int abi = 0; abi < ABI_COUNT; abi++) {
		puts("(callback_function *const[]){");
		callbacks_print(&compiled[abi], "", ",");
		puts("},");
	}
	puts("};");
}

int main(int argc, char **argv)
{
	paths = argv + 1;
	path_count = argc - 1;
	is_read = xcalloc(argc, sizeof *is_read);
	puts("/* Generated from the descriptions in syscalls/. */\n#include "
	     "\"show/decode/walk.h\"");
	for (enum abi abi = 0; abi < ABI_COUNT; abi++) {
		struct tables *tables = &compiled[abi];

		memset(is_read, 0, path_count * sizeof *is_read);
		tables_init(tables, abi);
		primitives_declare(tables);
		file_use(tables, "base");
		for (size_t i = 0; i < path_count; i++)
			file_compile(tables, i);
		types_print(tables);
		names_print(tables);
		callbacks_print(tables, "callback_function ", ";");
	}
	roots_print();
	return fflush(stdout) != 0 || ferror(stdout);
}
