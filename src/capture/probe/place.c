#include "capture/probe/place.h"

#include <ctype.h>
#include <stdlib.h>

#include "capture/probe/code.h"
#include "core/base/diag.h"
#include "core/base/text.h"

static bool number_parse(const char *text, uint64_t *number)
{
	char *end;

	*number = strtoull(text, &end, starts_with(text, "0x") ? 16 : 10);
	return isdigit((unsigned char)text[0]) && !*end;
}

static void add_if_harmless(struct places *places, struct image *image, const char *text,
			    uint64_t address)
{
	const struct image_function *function = image_function_at(image, address);
	uint64_t start = function ? function->address : address;
	struct code_range code =
		image_range(image, start, address - start + 2 * (uint64_t)INSN_SIZE_MAX);
	const char *obstacle = image_is_data(image, address) ? "it is data among the code"
							     : scan_trap_obstacle(&code, address);

	if (obstacle)
		diag_warn("can't probe %s: %s; choose another instruction", text, obstacle);
	else
		VEC_PUSH(&places->addresses, address);
}

/* A trap in the middle of an instruction would change it. */
static void add_checked(struct places *places, struct image *image, const char *text,
			uint64_t start, uint64_t address)
{
	struct code_range code = image_range(image, start, address - start + INSN_SIZE_MAX);
	enum boundary boundary = scan_boundary(&code, address);

	if (boundary == BOUNDARY_YES)
		add_if_harmless(places, image, text, address);
	else if (boundary == BOUNDARY_IN_DOUBT)
		diag_warn(
			"can't probe %s: the length of an instruction before it is not known; name "
			"an earlier place, or its source line",
			text);
	else
		diag_warn("can't probe %s: no instruction starts there; objdump -d shows where "
			  "they do",
			  text);
}

/* The start of a function that has no name is matched as a function, under that same spelling. */
static bool find_address(struct places *places, struct image *image, const char *text,
			 uint64_t address)
{
	const struct image_function *function = image_function_at(image, address);

	if (function && strcmp(function->name, text) != 0)
		add_checked(places, image, text, function->address, address);
	return function;
}

static bool find_offset(struct places *places, struct image *image, const char *text,
			const char *name, uint64_t offset)
{
	const struct image_function *functions;
	size_t count = image_functions(image, &functions);
	bool is_known = false;

	if (strcmp(name, image_name(image)) == 0 && !image_lookup(image, name))
		return find_address(places, image, text, offset);
	for (const struct image_function *next = functions; next < functions + count; next++) {
		if (strcmp(next->name, name) != 0 && strcmp(demangle(next->name), name) != 0)
			continue;
		is_known = true;
		if (offset > 0 && offset >= next->size)
			diag_warn("can't probe %s: the function has only %zu bytes; give a smaller "
				  "offset",
				  text, (size_t)next->size);
		else
			add_checked(places, image, text, next->address, next->address + offset);
	}
	return is_known;
}

static bool find_line(struct places *places, struct image *image, const char *text,
		      const char *file, uint64_t line)
{
	const uint64_t *addresses;
	size_t count = image_line_addresses(image, file, line, &addresses);

	for (size_t i = 0; i < count; i++)
		add_if_harmless(places, image, text, addresses[i]);
	return count > 0;
}

bool places_find(struct places *places, struct image *image, const char *text)
{
	const char *plus = strrchr(text, '+'), *colon = strrchr(text, ':');
	const char *split = plus && (!colon || plus > colon) ? plus : colon;
	uint64_t number;

	if (number_parse(text, &number))
		return find_address(places, image, text, number);
	if (!split || split == text || !number_parse(split + 1, &number))
		return false;

	char *name = xstrndup(text, split - text);
	bool is_found = split == plus ? find_offset(places, image, text, name, number)
				      : find_line(places, image, text, name, number);

	free(name);
	return is_found;
}
