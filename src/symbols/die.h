/* Short ways to ask about a DWARF entry. Attributes are followed to origins and declarations. */
#ifndef STRATA_SYMBOLS_DIE_H
#define STRATA_SYMBOLS_DIE_H

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <stdbool.h>
#include <stdint.h>

/* Entries can refer to each other in circles, so every descent has this limit. */
enum { MOST_DIE_DEPTH = 32 };

#define DIE_FOR_EACH_CHILD(child, parent)                                                          \
	for (Dwarf_Die child##_entry, *(child) = die_first(parent, &child##_entry); (child);       \
	     (child) = dwarf_siblingof(child, child) == 0 ? (child) : NULL)

static inline Dwarf_Die *die_first(Dwarf_Die *parent, Dwarf_Die *child)
{
	return dwarf_child(parent, child) == 0 ? child : NULL;
}

static inline uint64_t die_number(Dwarf_Die *die, unsigned name, uint64_t otherwise)
{
	Dwarf_Attribute attribute;
	Dwarf_Word value;

	return dwarf_formudata(dwarf_attr_integrate(die, name, &attribute), &value) ? otherwise
										    : value;
}

static inline bool die_flag(Dwarf_Die *die, unsigned name)
{
	Dwarf_Attribute attribute;
	bool value;

	return dwarf_formflag(dwarf_attr_integrate(die, name, &attribute), &value) == 0 && value;
}

/* "" if it has none. */
static inline const char *die_string(Dwarf_Die *die, unsigned name)
{
	Dwarf_Attribute attribute;
	const char *text = dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));

	return text ? text : "";
}

/*
 * An attribute that holds a location, or NULL. Go writes expressions as blocks, which libdw refuses
 * from DWARF 4 on. A short block is laid out as an expression is.
 */
static inline Dwarf_Attribute *die_location(Dwarf_Die *die, unsigned name,
					    Dwarf_Attribute *attribute)
{
	Dwarf_Block block;

	if (!dwarf_attr(die, name, attribute))
		return NULL;
	if (attribute->form == DW_FORM_block1 && dwarf_formblock(attribute, &block) == 0 &&
	    block.length < 0x80)
		attribute->form = DW_FORM_exprloc;
	return attribute;
}

/* Its type, without typedefs and qualifiers. False for void. `type` may be `die` itself. */
static inline bool die_type(Dwarf_Die *die, Dwarf_Die *type)
{
	Dwarf_Attribute attribute;

	if (!dwarf_formref_die(dwarf_attr_integrate(die, DW_AT_type, &attribute), type) ||
	    dwarf_peel_type(type, type) != 0)
		return false;
	/* With -fdebug-types-section, what is here only points to the definition. */
	dwarf_formref_die(dwarf_attr(type, DW_AT_signature, &attribute), type);
	return true;
}

#endif
