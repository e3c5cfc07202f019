/* Writes a function's signature in the description language, every value with its location. */
#include "capture/symbols/signature.h"
#include "capture/symbols/types.h"
#include "core/base/map.h"

struct describe {
	struct map by_address;
};

/* Appends TYPE LOCATION, or `?`. */
static void write_value(struct types *types, struct parameter *parameter, struct buf *out)
{
	const struct location *location = &parameter->location;
	size_t before = out->size;

	if (location->is_by_reference)
		buf_text(out, "in ");
	if ((location->kind != LOCATION_VALUE && location->kind != LOCATION_MEMORY) ||
	    !parameter->shape.is_known ||
	    !types_name(types, &parameter->type, location->missing, out)) {
		out->size = before;
		buf_char(out, '?');
		return;
	}
	location_write(location,
		       location->is_by_reference ||
			       (!parameter->shape.is_record &&
				dwarf_tag(&parameter->type) != DW_TAG_array_type &&
				parameter->shape.count == 1),
		       out);
}

/* Names must differ, and the parameters of a pack share one. Go calls unnamed ones ~p0 and ~r0. */
static void write_name(const struct parameters *list, size_t index, const char *stem,
		       struct buf *out)
{
	const char *name = list->all.items[index].name;
	bool is_usable = *name && *name != '~' && strcmp(name, "_") != 0;

	for (size_t i = 0; i < index; i++)
		is_usable &= strcmp(name, list->all.items[i].name) != 0;
	if (is_usable)
		types_quote(out, name);
	else
		buf_printf(out, "%s%zu", stem, index);
	buf_text(out, ": ");
}

static bool append_pieces(struct location *whole, const struct location *part)
{
	if (part->kind != LOCATION_VALUE || whole->count + part->count > MOST_PIECES)
		return false;
	for (const struct piece *piece = part->pieces; piece < part->pieces + part->count; piece++)
		location_add(whole, piece->base, piece->offset, piece->size);
	return true;
}

/* Go's several results become one struct, made of the pieces of all that are known. */
static void write_results(struct types *types, struct parameters *results, struct buf *out)
{
	struct location whole = { .kind = LOCATION_UNKNOWN };
	struct buf fields = { 0 };
	size_t size = 0;

	for (size_t i = 0; i < results->all.count; i++) {
		struct parameter *result = &results->all.items[i];
		bool is_known = append_pieces(&whole, &result->location);

		write_name(results, i, "result", &fields);
		if (!is_known || !types_name(types, &result->type, 0, &fields))
			buf_text(&fields, "? = 0\n"); /* An offset might lie past the end. */
		else
			buf_printf(&fields, " @ %zu\n", size);
		size += is_known ? result->shape.size : 0;
	}
	buf_text(out, size ? "results" : "?");
	if (size) {
		buf_printf(&types->declarations, "struct results size %zu {\n%s}\n", size,
			   buf_string(&fields));
		location_write(&whole, false, out);
	}
	buf_free(&fields);
}

static char *write_signature(struct signature *signature)
{
	struct types types = { 0 };
	struct buf func = { 0 };

	buf_text(&func, "func f(");
	for (size_t i = 0; i < signature->arguments.all.count; i++) {
		buf_text(&func, i ? ", " : "");
		write_name(&signature->arguments, i, "arg", &func);
		write_value(&types, &signature->arguments.all.items[i], &func);
	}
	if (signature->is_variadic)
		buf_text(&func, signature->arguments.all.count ? ", ..." : "...");
	buf_text(&func, signature->results.all.count ? ") -> " : ")");
	if (signature->results.all.count == 1)
		write_value(&types, signature->results.all.items, &func);
	else if (signature->results.all.count)
		write_results(&types, &signature->results, &func);

	char *text = xasprintf("%s%s", buf_string(&types.declarations), buf_string(&func));

	buf_free(&types.declarations);
	buf_free(&func);
	return text;
}

GUARDABLE static const char *description_of(struct image *image,
					    const struct image_function *function)
{
	struct signature signature;

	/*
	 * An IFUNC's name is not its resolver's, and a part has none of its function's arguments.
	 */
	if (function->is_ifunc || function->not_called)
		return NULL;
	if (!image->describe)
		image->describe = xcalloc(1, sizeof *image->describe);

	char *text = map_get(&image->describe->by_address, function->address);

	if (text)
		return text;
	if (signature_read(&signature, image, function)) {
		text = write_signature(&signature);
		map_put(&image->describe->by_address, function->address, text);
	}
	signature_free(&signature);
	return text;
}

const char *image_describe(struct image *image, const struct image_function *function)
{
	const char *volatile text = NULL;

	GUARDED(&debug_info_guard, text = description_of(image, function));
	return text;
}

void describe_free(struct describe *describe)
{
	MAP_FOR_EACH (entry, &describe->by_address)
		free(entry->value);
	map_free(&describe->by_address);
	free(describe);
}
