/*
 * There are three sources for where an argument is. A DWARF location that holds at the first
 * instruction is believed, unless the function may have assigned to the parameter by then. Most do
 * not hold there, as in all unoptimised code; the calling convention then answers, but only for a
 * function that shows no sign of having left it. The prologue tells where LLVM has not optimised,
 * as Rust has no fixed convention, and it shows that optimised code does use what it is passed.
 */
#include "capture/symbols/signature.h"

#include <stdlib.h>

#include "capture/symbols/doubts.h"
#include "capture/symbols/go_locations.h"
#include "capture/symbols/mangled.h"
#include "capture/symbols/rules.h"
#include "capture/symbols/source.h"
#include "core/base/text.h"

enum { MOST_PARAMETERS = 32 };

struct subject {
	struct image *image;
	const struct image_function *function;
	Dwarf_Die die;
	const char *producer;
	struct convention convention;
	struct signature *signature;
	struct prologue prologue;
	bool is_unprototyped, is_optimised;
};

/* An inlined function's copy, and any function after LTO, only points to what was declared. */
static Dwarf_Die origin_of(Dwarf_Die *die)
{
	Dwarf_Die origin = *die, next;
	Dwarf_Attribute attribute;

	for (int depth = 0; depth < MOST_DIE_DEPTH; depth++) {
		if (!dwarf_formref_die(dwarf_attr(&origin, DW_AT_abstract_origin, &attribute),
				       &next))
			break;
		origin = next;
	}
	return origin;
}

static bool is_pack(Dwarf_Die *die)
{
	return dwarf_tag(die) == DW_TAG_GNU_formal_parameter_pack;
}

static bool find_copy(Dwarf_Die *parent, Dwarf_Die *declared, Dwarf_Die *copy)
{
	DIE_FOR_EACH_CHILD (child, parent) {
		if (is_pack(child) && !is_pack(parent) && find_copy(child, declared, copy))
			return true;
		if (origin_of(child).addr == declared->addr) {
			*copy = *child;
			return true;
		}
	}
	return false;
}

static void add_parameter(struct subject *subject, struct parameters *list, Dwarf_Die *declared,
			  Dwarf_Die *copy)
{
	struct parameter parameter = { .name = die_string(declared, DW_AT_name) };

	if (die_type(declared, &parameter.type))
		parameter.shape = shape_of(&parameter.type);
	if (copy) {
		parameter.die = *copy;
		parameter.stated = location_of_parameter(subject->image, &subject->die,
							 subject->function->address, copy,
							 parameter.shape.size);
	}
	if (list->all.count < MOST_PARAMETERS)
		VEC_PUSH(&list->all, parameter);
	else
		subject->signature->is_variadic = true;
}

static void add_declared(struct subject *subject, Dwarf_Die *parent)
{
	struct signature *signature = subject->signature;
	Dwarf_Die copy;

	DIE_FOR_EACH_CHILD (child, parent) {
		if (is_pack(child) && !is_pack(parent))
			add_declared(subject, child);
		signature->is_variadic |= dwarf_tag(child) == DW_TAG_unspecified_parameters;
		if (dwarf_tag(child) != DW_TAG_formal_parameter)
			continue;

		bool has_copy = find_copy(&subject->die, child, &copy);

		/* gcc declares the hidden parameters of all a constructor's variants together. */
		if (die_flag(child, DW_AT_variable_parameter))
			add_parameter(subject, &signature->results, child, NULL);
		else if (has_copy || !die_flag(child, DW_AT_artificial) ||
			 !signature->arguments.all.count)
			add_parameter(subject, &signature->arguments, child,
				      has_copy ? &copy : NULL);
	}
}

static void read_parameters(struct subject *subject)
{
	Dwarf_Die origin = origin_of(&subject->die), type;

	/* Go lists all of them in the copy, and leaves the unnamed ones out of the origin. */
	if (subject->convention.language != LANGUAGE_GO) {
		add_declared(subject, &origin);
		if (die_type(&subject->die, &type))
			add_parameter(subject, &subject->signature->results, &subject->die, NULL);
		return;
	}
	DIE_FOR_EACH_CHILD (child, &subject->die)
		if (dwarf_tag(child) == DW_TAG_formal_parameter)
			add_parameter(subject,
				      die_flag(child, DW_AT_variable_parameter)
					      ? &subject->signature->results
					      : &subject->signature->arguments,
				      child, child);
}

static bool is_gcc(const struct subject *subject)
{
	return starts_with(subject->producer, "GNU ");
}

/* The number that follows `mark` in a producer's name, or 0. */
static unsigned long number_after(const char *producer, const char *mark)
{
	const char *found = strstr(producer, mark);

	return found ? strtoul(found + strlen(mark), NULL, 10) : 0;
}

static unsigned long clang_version(const char *producer)
{
	return number_after(producer, "clang version ");
}

/* Where the first parameters of a unit are kept. */
struct poll {
	unsigned visits, in_memory, elsewhere;
};

static void poll_parameters(struct poll *poll, Dwarf_Die *parent, int depth)
{
	enum { ENOUGH = 128, MOST_VISITS = 1 << 14 };

	DIE_FOR_EACH_CHILD (child, parent) {
		Dwarf_Attribute attribute;
		Dwarf_Addr base, start, end;
		Dwarf_Op *ops;
		size_t count;

		if (poll->in_memory + poll->elsewhere >= ENOUGH || poll->visits++ >= MOST_VISITS)
			return;
		if (dwarf_tag(child) != DW_TAG_formal_parameter) {
			if (depth < MOST_DIE_DEPTH && dwarf_tag(child) != DW_TAG_inlined_subroutine)
				poll_parameters(poll, child, depth + 1);
		} else if (dwarf_attr(child, DW_AT_location, &attribute) &&
			   dwarf_getlocations(&attribute, 0, &base, &start, &end, &ops, &count) >
				   0 &&
			   count) {
			bool is_in_memory =
				ops[count - 1].atom != DW_OP_stack_value &&
				(ops->atom == DW_OP_fbreg ||
				 (ops->atom >= DW_OP_breg0 && ops->atom <= DW_OP_breg31));

			poll->in_memory += is_in_memory;
			poll->elsewhere += !is_in_memory;
		}
	}
}

/* An optimised function too keeps its arguments in memory, if it takes their addresses. */
static bool is_unit_optimised(Dwarf_Die *function)
{
	struct poll poll = { 0 };
	Dwarf_Die unit;

	if (dwarf_diecu(function, &unit, NULL, NULL))
		poll_parameters(&poll, &unit, 0);
	return !poll.in_memory || 8 * poll.elsewhere > poll.in_memory;
}

/* gcc records its flags. LLVM does not, but without optimisation keeps every argument in memory. */
static bool is_optimised(struct subject *subject)
{
	const char *flag = NULL;

	for (const char *next = subject->producer; (next = strstr(next, " -O")); next++)
		flag = next;
	if (is_gcc(subject) && strstr(subject->producer, " -"))
		return flag && flag[3] != '0';
	if (die_number(&subject->die, DW_AT_calling_convention, 0) == DW_CC_nocall ||
	    die_flag(&subject->die, DW_AT_call_all_calls) ||
	    die_flag(&subject->die, DW_AT_GNU_all_call_sites))
		return true;
	VEC_FOR_EACH (each, &subject->signature->arguments.all)
		if (each->stated.location.kind != LOCATION_FRAME &&
		    each->stated.location.kind != LOCATION_MEMORY)
			return true;
	return subject->convention.language == LANGUAGE_RUST && is_unit_optimised(&subject->die);
}

/* gcc renames a function whose parameters or result it changes. */
static bool is_clone(const char *name)
{
	static const char *const marks[] = { ".isra",    ".constprop", ".part",   ".specialized",
					     ".argprom", ".argelim",   "._omp_fn" };

	for (size_t i = 0; i < ARRAY_LENGTH(marks); i++)
		if (strstr(name, marks[i]))
			return true;
	return false;
}

/* Whether the compiler was free to give the function a convention of its own. */
static bool may_be_altered(struct subject *subject)
{
	const struct image_function *function = subject->function;

	if (is_clone(function->name) ||
	    die_number(&subject->die, DW_AT_calling_convention, DW_CC_normal) != DW_CC_normal)
		return true;
	if (function->is_exported || !subject->is_optimised)
		return false;
	if (is_gcc(subject) && !function->is_unnamed && subject->convention.abi != ABI_I386)
		return false;
	/* LTO makes a function local, but leaves it external in DWARF. */
	return function->is_unnamed || !function->is_global;
}

/* The first register, or the address. Sizes and padding may be told differently. */
static bool locations_agree(const struct location *stated, const struct location *conventional)
{
	const struct piece *a = stated->pieces, *b = conventional->pieces;

	if (!is_located(stated) || !is_located(conventional) || a->base >= BASE_IP ||
	    b->base >= BASE_IP)
		return true;
	return a->base == b->base && (stated->kind != LOCATION_MEMORY || a->offset == b->offset);
}

static bool is_word_of(const struct shape *shape, enum leaf_kind kind)
{
	return !shape->is_record && shape->size == 4 && shape->count == 1 &&
	       shape->leaves->kind == kind;
}

/*
 * DWARF may tell where an argument will be after the prologue, as if it were there already: a float
 * that comes as a double to an old-style definition, or a register that ms_abi stores in the four
 * words above the return address.
 */
static bool is_stated_too_early(const struct subject *subject, const struct parameter *argument)
{
	enum { HOME_END = 5 * sizeof(uint64_t) };
	const struct piece *stated = argument->stated.location.pieces;

	if (subject->is_unprototyped && is_word_of(&argument->shape, LEAF_FLOAT))
		return true;
	return subject->convention.abi == ABI_X86_64 && is_gcc(subject) &&
	       argument->stated.location.kind == LOCATION_MEMORY &&
	       argument->conventional.kind == LOCATION_VALUE &&
	       stated->base == dwarf_sp(ABI_X86_64) && stated->offset < HOME_END;
}

/* Neither regparm, nor ms_abi, nor an old-style definition's promotions are recorded in DWARF. */
static bool contradicts_convention(const struct subject *subject, const struct parameter *argument)
{
	if (is_stated_too_early(subject, argument))
		return true;
	/* A word that came on the stack is left there. */
	if (is_word_of(&argument->shape, LEAF_INTEGER) && subject->convention.abi == ABI_I386 &&
	    is_gcc(subject) && argument->stated.location.kind == LOCATION_FRAME &&
	    strcmp(subject->function->name, "main") != 0)
		return true;
	return !locations_agree(&argument->stated.location, &argument->conventional);
}

/* In a clone, gcc states a parameter that it has removed by the register that it had before. */
static bool is_stated_as_before_cloning(const struct subject *subject,
					const struct parameter *argument)
{
	return argument->stated.is_entry_value &&
	       (subject->function->is_unnamed || is_clone(subject->function->name));
}

static void read_homes(struct subject *subject)
{
	VEC_FOR_EACH (argument, &subject->signature->arguments.all) {
		if (argument->stated.location.kind != LOCATION_FRAME)
			continue;

		struct location home =
			prologue_location(&subject->prologue, subject->convention.abi,
					  &subject->die, &argument->die, argument->shape.size);

		if (is_located(&home))
			argument->stated.location = home;
	}
}

/* From LLVM 20 on, a caller need not set the members that the function overwrites unread. */
static bool skips_overwritten(const struct subject *subject)
{
	return number_after(subject->producer, "rustc version 1.") >= 87;
}

static void doubt_memory(struct subject *subject)
{
	enum abi abi = subject->convention.abi;
	bool is_scanned = false;
	uint64_t stack_reads = 0;

	VEC_FOR_EACH (argument, &subject->signature->arguments.all) {
		bool is_pointed_to = argument->location.is_by_reference ||
				     (argument->location.kind == LOCATION_MEMORY &&
				      !is_passed_on_stack(argument, abi));

		if (is_pointed_to && (argument->shape.is_nontrivial || skips_overwritten(subject)))
			doubt_unbuilt(argument, &subject->prologue);
		if (is_gcc(subject) || !is_passed_on_stack(argument, abi))
			continue;
		if (!is_scanned)
			stack_reads = prologue_stack_reads(subject->image, subject->function);
		is_scanned = true;
		doubt_unread_stack(argument, abi, stack_reads);
	}
}

static bool takes_class(const struct signature *signature)
{
	VEC_FOR_EACH (argument, &signature->arguments.all)
		if (argument->shape.is_nontrivial)
			return true;
	return false;
}

static void judge_native(struct subject *subject)
{
	struct signature *signature = subject->signature;
	bool is_llvm = !is_gcc(subject);

	subject->is_optimised = is_optimised(subject);

	bool is_altered = may_be_altered(subject), is_contradicted = false;
	bool keeps_order =
		is_llvm && subject->convention.abi == ABI_NATIVE &&
		die_number(&subject->die, DW_AT_calling_convention, DW_CC_normal) <= DW_CC_nocall;

	if (is_llvm || takes_class(signature))
		prologue_read(&subject->prologue, subject->image, subject->function->address);
	doubt_assigned(&signature->arguments, !is_llvm, keeps_order);
	if (is_llvm && !subject->is_optimised)
		read_homes(subject);
	VEC_FOR_EACH (argument, &signature->arguments.all)
		is_contradicted |= contradicts_convention(subject, argument);
	VEC_FOR_EACH (argument, &signature->arguments.all) {
		const struct location *stated = &argument->stated.location;
		bool is_stated = is_located(stated) && !is_stated_too_early(subject, argument) &&
				 !is_stated_as_before_cloning(subject, argument);

		/* LLVM records other conventions, so this is the register of what it was set to. */
		if (keeps_order && subject->is_optimised && !is_altered &&
		    !locations_agree(stated, &argument->conventional))
			continue;
		if (!is_altered && !is_contradicted)
			argument->location =
				is_llvm && subject->is_optimised
					? doubt_unused_registers(argument, &subject->prologue)
					: argument->conventional;
		if (is_stated && (!stated->missing || !is_located(&argument->location)))
			argument->location = *stated;
	}
	if (subject->is_optimised)
		doubt_memory(subject);
	prologue_free(&subject->prologue);

	/*
	 * Registers for arguments change nothing about a result in one, but a clone may have none.
	 */
	bool keeps_result = is_gcc(subject) && !is_clone(subject->function->name) &&
			    !subject->function->is_unnamed;

	VEC_FOR_EACH (result, &signature->results.all)
		if ((!is_altered && !is_contradicted) ||
		    (keeps_result && !result->shape.is_record &&
		     result->conventional.kind == LOCATION_VALUE &&
		     result->conventional.pieces->base < BASE_VECTOR))
			result->location = result->conventional;
}

/* False for assembly, and for languages whose conventions are not known here. */
static bool read_language(struct subject *subject)
{
	Dwarf_Die origin = origin_of(&subject->die), unit, declaring_unit;

	if (!dwarf_diecu(&subject->die, &unit, NULL, NULL) ||
	    !dwarf_diecu(&origin, &declaring_unit, NULL, NULL))
		return false;
	subject->producer = die_string(&unit, DW_AT_producer);

	unsigned long clang = clang_version(subject->producer);

	subject->convention.splits_int128 = clang && clang < 18;
	switch (die_number(&declaring_unit, DW_AT_language, die_number(&unit, DW_AT_language, 0))) {
	case DW_LANG_C89:
	case DW_LANG_C:
	case DW_LANG_C99:
	case DW_LANG_C11:
	case 0x2c: /* C17 */
		subject->is_unprototyped = !die_flag(&subject->die, DW_AT_prototyped);
		return true;
	case DW_LANG_C_plus_plus:
	case DW_LANG_C_plus_plus_03:
	case DW_LANG_C_plus_plus_11:
	case DW_LANG_C_plus_plus_14:
	case 0x2a: /* C++17 */
	case 0x2b: /* C++20 */
		return true;
	case DW_LANG_Rust:
		subject->convention.language = LANGUAGE_RUST;
		return true;
	case DW_LANG_Go:
		subject->convention.language = LANGUAGE_GO;
		subject->convention.has_go_registers = strstr(subject->producer, "regabi");
		return !strstr(subject->function->name, ".abi0") && !is_gcc(subject);
	default:
		return false;
	}
}

/* With -g1, a function has a name and nothing else, which must not pass for `void f(void)`. */
static bool has_types(struct subject *subject)
{
	const struct signature *signature = subject->signature;
	Dwarf_Die origin = origin_of(&subject->die), unit;

	if (signature->arguments.all.count || signature->results.all.count ||
	    subject->convention.language == LANGUAGE_GO ||
	    die_flag(&subject->die, DW_AT_prototyped))
		return true;
	if (!dwarf_diecu(&origin, &unit, NULL, NULL))
		return false;
	DIE_FOR_EACH_CHILD (child, &unit)
		if (dwarf_tag(child) == DW_TAG_base_type ||
		    dwarf_tag(child) == DW_TAG_imported_unit)
			return true;
	return false;
}

/*
 * Whether DWARF leaves out a parameter. The body of a Rust closure or async block, which has a name
 * such as {closure#0}, is first passed its captures, by reference or by value. Without
 * optimisation, clang says nothing of a class that goes by reference and is not used.
 */
static bool has_hidden_parameter(struct subject *subject)
{
	size_t listed = subject->signature->is_variadic;

	if (subject->convention.language == LANGUAGE_RUST)
		return *die_string(&subject->die, DW_AT_name) == '{';
	if (!clang_version(subject->producer))
		return false;
	VEC_FOR_EACH (argument, &subject->signature->arguments.all)
		listed += !argument->die.addr || !die_flag(&argument->die, DW_AT_artificial);
	return listed < mangled_parameter_count(die_string(&subject->die, DW_AT_linkage_name));
}

static bool starts_at(Dwarf_Die *function, uint64_t address)
{
	Dwarf_Addr base, start, end;

	return dwarf_ranges(function, 0, &base, &start, &end) > 0 && start == address;
}

bool signature_read(struct signature *signature, struct image *image,
		    const struct image_function *function)
{
	struct subject subject = { .image = image,
				   .function = function,
				   .signature = signature,
				   .convention = { .abi = image_abi(image) } };

	*signature = (struct signature){ 0 };
	if (!source_function(image, function->address, &subject.die) ||
	    !starts_at(&subject.die, function->address) || !read_language(&subject))
		return false;
	read_parameters(&subject);
	VEC_FOR_EACH (result, &signature->results.all)
		result->conventional = convention_result(&subject.convention, &result->shape);
	subject.convention.is_lost |= has_hidden_parameter(&subject);
	VEC_FOR_EACH (argument, &signature->arguments.all)
		argument->conventional = convention_argument(&subject.convention, &argument->shape);
	if (subject.convention.language == LANGUAGE_GO)
		go_locations_judge(signature, &subject.convention, image, function->address);
	else
		judge_native(&subject);
	return has_types(&subject);
}

void signature_free(struct signature *signature)
{
	free(signature->arguments.all.items);
	free(signature->results.all.items);
}
