/*
 * Several symbols at one address are either aliases of one function, or different functions that a
 * linker or compiler folded because their code came out the same. A call of a folded body may be a
 * call of any of them, so it is shown under all their names and with no types.
 *
 * DWARF tells the two apart. Without it, names count as different functions unless they look like
 * aliases: a doubt that is shown costs less than a wrong name.
 */
#include <ctype.h>

#include "capture/symbols/definitions.h"
#include "capture/symbols/source.h"
#include "core/base/buf.h"
#include "core/base/nameset.h"
#include "core/base/text.h"

enum { MOST_NAMES_SHOWN = 4 };

struct members {
	VEC(const struct image_function *) all;
};

static bool is_mangled(const char *name)
{
	return demangle(name) != name;
}

/* A C library has such names for the functions that it also exports under plain ones. */
static bool is_reserved(const char *name)
{
	return name[0] == '_' && (name[1] == '_' || isupper((uint8_t)name[1])) && !is_mangled(name);
}

/* Adds the symbols at the address of `function` that are not plainly aliases. */
static void add_candidates(struct members *members, struct image *image,
			   const struct image_function *function)
{
	const struct image_function *first = function, *end = function + 1, *all;
	size_t count = image_functions(image, &all);
	bool has_reserved = false;

	while (first->is_alias)
		first--;
	while (end < all + count && end->is_alias)
		end++;
	if (end - first == 1 || function->is_go)
		return;
	for (const struct image_function *next = first; next < end; next++)
		has_reserved |= is_reserved(next->name);
	for (const struct image_function *next = first; next < end; next++)
		if (next->is_ifunc == function->is_ifunc && !is_reserved(next->name) &&
		    !strstr(next->name, ".localalias") &&
		    !(has_reserved && next->is_weak && !is_mangled(next->name)))
			VEC_PUSH(&members->all, next);
}

static bool is_own_function(struct image *image, const struct image_function *member,
			    const struct image_function *function)
{
	Dwarf_Die die;
	bool has_dwarf = !member->is_ifunc && source_function(image, member->address, &die);

	if (!is_mangled(member->name))
		return has_dwarf ? definitions_have(image, member) : !member->is_weak;
	/* One name has several symbols if it is overloaded, but also if it is a constructor's. */
	return member == function ||
	       strcmp(demangle(member->name), demangle(function->name)) != 0 ||
	       (has_dwarf && definitions_have(image, member) && definitions_have(image, function));
}

static void add_other_names(struct buf *name, const struct members *members,
			    const struct image_function *function)
{
	const char *shown[MOST_NAMES_SHOWN] = { demangle(function->name) };
	size_t count = 1, left_out = 0;

	VEC_FOR_EACH (member, &members->all) {
		const char *other = demangle((*member)->name);
		bool is_new = true;

		for (size_t i = 0; i < count; i++)
			is_new &= strcmp(other, shown[i]) != 0;
		if (is_new && count < MOST_NAMES_SHOWN)
			buf_printf(name, NAME_ALTERNATIVE "%s", shown[count++] = other);
		else
			left_out += is_new;
	}
	if (left_out)
		buf_printf(name, NAME_ALTERNATIVE "%zu more", left_out);
}

GUARDABLE static char *folded_name_of(struct image *image, const struct image_function *function)
{
	struct members members = { 0 };
	struct buf name = { 0 };
	size_t kept = 0;

	add_candidates(&members, image, function);
	if (members.all.count > 1)
		VEC_FOR_EACH (member, &members.all)
			if (is_own_function(image, *member, function))
				members.all.items[kept++] = *member;
	members.all.count = kept;
	if (kept > 1) {
		buf_text(&name, demangle(function->name));
		add_other_names(&name, &members, function);
		buf_char(&name, '\0');
	}
	free(members.all.items);
	return name.bytes;
}

char *image_folded_name(struct image *image, const struct image_function *function)
{
	char *volatile name = NULL;

	GUARDED(&debug_info_guard, name = folded_name_of(image, function));
	return name;
}
