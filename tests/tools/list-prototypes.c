/*
 * Prints the built-in prototypes and constants as JSON, a line each, so that a test can hold them
 * against the libraries' headers. Of a type it prints what C can check: class, size and layout.
 */
#include <inttypes.h>
#include <stdio.h>

#include "core/desc/tables.h"

static const struct tables *tables;

static const char *number_class(const struct type *type)
{
	switch (type->format) {
	case NUMBER_FLOAT:
		return "float";
	case NUMBER_POINTER:
		return "pointer";
	case NUMBER_SIGNED:
		return "signed";
	case NUMBER_UNSIGNED:
		return "unsigned";
	default:
		return "integer";
	}
}

static const char *type_class(const struct type *type)
{
	switch (type->kind) {
	case TYPE_NUMBER:
		return number_class(type);
	case TYPE_ENUM:
	case TYPE_FLAGS:
		return "integer";
	case TYPE_POINTER:
		return "pointer";
	case TYPE_STRUCT:
		return "struct";
	case TYPE_VOID:
		return "void";
	case TYPE_PRINTF:
		return "varargs";
	default:
		return "other";
	}
}

static void members_print(const struct type *type)
{
	const char *separator = "";

	printf(",\"members\":{");
	for (uint32_t i = 0; i < type->count && !(type->traits & TRAIT_BARE); i++) {
		const struct field *field = &tables_fields(tables, type)[i];

		if (field->site != SITE_OFFSET || field->traits & (FIELD_HIDDEN | FIELD_INLINE))
			continue;
		printf("%s\"%s\":%u", separator, tables_text(tables, field->name), field->location);
		separator = ",";
	}
	putchar('}');
}

static void type_print(uint32_t index)
{
	const struct type *type = tables_type(tables, index), *core = type_core(tables, type);

	/* A callback gives a number a meaning of its own, in which its sign plays no part. */
	bool is_callback_number = type->kind == TYPE_CALLBACK && core->kind == TYPE_NUMBER;

	printf("{\"class\":\"%s\",\"size\":%u", is_callback_number ? "integer" : type_class(core),
	       type->size);
	if (core->kind == TYPE_STRUCT)
		members_print(core);
	if (core->kind == TYPE_POINTER) {
		printf(",\"is_written\":%s,\"target\":",
		       core->format == DIRECTION_IN ? "false" : "true");
		type_print(core->inner);
	}
	putchar('}');
}

static void signature_print(const struct type *signature)
{
	const struct field *fields = tables_fields(tables, signature);

	printf("\"arguments\":[");
	for (uint32_t i = 0; i < signature->count; i++) {
		if (fields[i].traits & FIELD_AFTER)
			continue;
		printf("%s", i ? "," : "");
		type_print(fields[i].type);
	}
	printf("],\"result\":");
	type_print(signature_result(tables, signature)->type);
}

static void entry_print(const struct entry *entry)
{
	printf("{\"abi\":\"%s\",\"name\":\"%s\",", abi_name(tables->abi),
	       tables_text(tables, entry->key));
	if (entry->owner == OWNER_FUNCTIONS)
		signature_print(tables_type(tables, entry->value));
	else
		printf("\"value\":%" PRId64, entry->value);
	puts("}");
}

int main(void)
{
	for (enum abi abi = 0; abi < ABI_COUNT; abi++) {
		tables = &descriptions[abi];
		for (uint32_t i = 1; i < tables->entries.count; i++) {
			const struct entry *entry = &tables->entries.items[i];

			if (entry->owner == OWNER_FUNCTIONS || entry->owner == OWNER_CONSTANTS)
				entry_print(entry);
		}
	}
	return fflush(stdout) != 0;
}
