/*
 * Units are indexed by their own ranges, since clang and Go write no .debug_aranges. A unit's
 * functions are indexed when an address first falls in it.
 */
#include "capture/symbols/source.h"

#include "capture/symbols/debugfile.h"
#include "capture/symbols/gotable.h"
#include "capture/symbols/span.h"
#include "core/base/compat.h"
#include "core/base/diag.h"
#include "core/base/text.h"

struct range {
	uint64_t start, end;
	Dwarf_Die die;
	struct unit *unit;
};

struct ranges {
	VEC(struct range) all;
};

struct unit {
	Dwarf_Die die;
	struct ranges functions;
	bool has_read_functions;
};

struct line_search {
	char *file;
	unsigned line;
	VEC(uint64_t) addresses;
	VEC(void *) scopes; /* For each address, the function or inlined copy that it is in. */
};

struct source {
	VEC(struct unit *) units;
	struct ranges unit_ranges;
	VEC(struct line_search) searches;
};

/* The linker leaves the ranges of what it discarded at addresses where there is no code. */
static void add_ranges(struct ranges *ranges, struct image *image, Dwarf_Die *die,
		       struct unit *unit)
{
	Dwarf_Addr base, start, end;

	for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &start, &end)) > 0;)
		if (start > 1 && start < end && image_code_kind(image, start) != CODE_NONE)
			VEC_PUSH(&ranges->all, (struct range){ start, end, *die, unit });
}

static struct range *range_at(const struct ranges *ranges, uint64_t address)
{
	struct range *range = SPAN_FLOOR(&ranges->all, address);

	return range && address < range->end ? range : NULL;
}

static struct source *source_of(struct image *image)
{
	if (image->source)
		return image->source;

	struct source *source = image->source = xcalloc(1, sizeof *source);
	Dwarf *dwarf = debugfile_dwarf(image);
	bool is_split = false;
	Dwarf_Die die;
	uint8_t type;

	for (Dwarf_CU *cu = NULL; !dwarf_get_units(dwarf, cu, &cu, NULL, &type, &die, NULL);) {
		is_split |= type == DW_UT_skeleton;
		if (!die.addr ||
		    (!dwarf_hasattr(&die, DW_AT_ranges) && !dwarf_hasattr(&die, DW_AT_high_pc)))
			continue;

		struct unit *unit = xmemdup(&(struct unit){ .die = die }, sizeof *unit);

		VEC_PUSH(&source->units, unit);
		add_ranges(&source->unit_ranges, image, &die, unit);
	}
	SPAN_SORT(&source->unit_ranges.all);
	if (is_split)
		diag_warn(
			"the debug information of %s is in .dwo files, which strata can't read, so "
			"it shows no types or inlined functions; build it without -gsplit-dwarf",
			image->name);
	return source;
}

static void add_functions(struct unit *unit, struct image *image, Dwarf_Die *parent, int depth)
{
	DIE_FOR_EACH_CHILD (child, parent) {
		int tag = dwarf_tag(child);

		if (tag == DW_TAG_subprogram)
			add_ranges(&unit->functions, image, child, unit);
		if (depth < MOST_DIE_DEPTH && tag != DW_TAG_inlined_subroutine)
			add_functions(unit, image, child, depth + 1);
	}
}

static struct unit *unit_at(struct image *image, uint64_t address)
{
	const struct range *range = range_at(&source_of(image)->unit_ranges, address);

	return range ? range->unit : NULL;
}

bool source_function(struct image *image, uint64_t address, Dwarf_Die *function)
{
	struct unit *unit = unit_at(image, address);

	if (!unit)
		return false;
	if (!unit->has_read_functions) {
		add_functions(unit, image, &unit->die, 0);
		SPAN_SORT(&unit->functions.all);
		unit->has_read_functions = true;
	}

	const struct range *range = range_at(&unit->functions, address);

	if (range)
		*function = range->die;
	return range;
}

static bool enter_scope(Dwarf_Die *scope, uint64_t address)
{
	DIE_FOR_EACH_CHILD (child, scope) {
		if (dwarf_tag(child) != DW_TAG_subprogram && dwarf_haspc(child, address) > 0) {
			*scope = *child;
			return true;
		}
	}
	return false;
}

/* The function at `address`, then the copies inlined there, outermost first. */
static size_t scopes_at(struct image *image, uint64_t address, Dwarf_Die scopes[MOST_SOURCE_FRAMES])
{
	size_t count = 1;

	if (!source_function(image, address, &scopes[0]))
		return 0;
	for (Dwarf_Die scope = scopes[0];
	     count < MOST_SOURCE_FRAMES && enter_scope(&scope, address);)
		if (dwarf_tag(&scope) == DW_TAG_inlined_subroutine)
			scopes[count++] = scope;
	return count;
}

static const char *or_empty(const char *text)
{
	return text ? text : "";
}

/* The file that an attribute of `die` gives by its number, in the unit where the attribute is. */
static const char *file_of(Dwarf_Die *die, unsigned name)
{
	Dwarf_Attribute attribute;
	Dwarf_Files *files;
	Dwarf_Word index;
	Dwarf_Die unit;

	if (dwarf_formudata(dwarf_attr_integrate(die, name, &attribute), &index) != 0 ||
	    !dwarf_cu_die(attribute.cu, &unit, NULL, NULL, NULL, NULL, NULL, NULL) ||
	    dwarf_getsrcfiles(&unit, &files, NULL) != 0)
		return "";
	return or_empty(dwarf_filesrc(files, index, NULL, NULL));
}

size_t source_frames(struct image *image, uint64_t address,
		     struct source_frame frames[MOST_SOURCE_FRAMES])
{
	struct unit *unit = unit_at(image, address);
	Dwarf_Line *row = unit ? dwarf_getsrc_die(&unit->die, address) : NULL;
	struct source_frame frame = { .function = "" };
	Dwarf_Die scopes[MOST_SOURCE_FRAMES];
	size_t count = 0;
	int line;

	if (dwarf_lineno(row, &line) != 0)
		return gotable_frames(image, address, frames);
	frame.file = or_empty(dwarf_linesrc(row, NULL, NULL));
	frame.line = line;
	for (size_t left = scopes_at(image, address, scopes); left > 1; left--) {
		Dwarf_Die *scope = &scopes[left - 1];
		const char *mangled = die_string(scope, DW_AT_linkage_name);

		frame.function = *mangled ? mangled : die_string(scope, DW_AT_name);
		frames[count++] = frame;
		frame = (struct source_frame){ "", file_of(scope, DW_AT_call_file),
					       die_number(scope, DW_AT_call_line, 0) };
	}
	frames[count++] = frame;
	return count;
}

/* Whether `wanted` is `path` or its last components. */
static bool path_ends_with(const char *path, const char *wanted)
{
	size_t length = strlen(path), tail = strlen(wanted);

	return length >= tail && !strcmp(path + length - tail, wanted) &&
	       (length == tail || path[length - tail - 1] == '/');
}

/* A unit's paths can be relative to where it was compiled, and the user's may say more. */
static bool is_wanted_file(struct unit *unit, const char *path, const char *wanted)
{
	if (starts_with(wanted, "./"))
		wanted += 2;
	if (path_ends_with(path, wanted))
		return true;
	if (*path == '/' || !path_ends_with(wanted, basename(path)))
		return false;

	char *whole = xasprintf("%s/%s", die_string(&unit->die, DW_AT_comp_dir), path);
	bool is_wanted = path_ends_with(whole, wanted);

	free(whole);
	return is_wanted;
}

/* One address can start a line and also something inlined into that line. */
static void *scope_of_line(struct image *image, uint64_t address, const char *file, unsigned line)
{
	Dwarf_Die scopes[MOST_SOURCE_FRAMES];
	size_t count = scopes_at(image, address, scopes), best = 0;
	uint64_t best_line = 0;

	for (size_t i = 0; i < count; i++) {
		uint64_t first_line = die_number(&scopes[i], DW_AT_decl_line, 0);

		if (first_line <= line && first_line >= best_line &&
		    !strcmp(file_of(&scopes[i], DW_AT_decl_file), file)) {
			best = i;
			best_line = first_line;
		}
	}
	return count ? scopes[best].addr : NULL;
}

static bool is_in_cold_part(struct image *image, uint64_t address)
{
	const struct image_function *function = image_function_at(image, address);

	return function && function->not_called;
}

/* Rows come by address, so the first for a scope stays, unless it is in a part that seldom runs. */
static void add_start(struct line_search *search, struct image *image, uint64_t address,
		      void *scope)
{
	for (size_t i = 0; i < search->scopes.count; i++) {
		if (search->scopes.items[i] != scope)
			continue;
		if (is_in_cold_part(image, search->addresses.items[i]) &&
		    !is_in_cold_part(image, address))
			search->addresses.items[i] = address;
		return;
	}
	VEC_PUSH(&search->addresses, address);
	VEC_PUSH(&search->scopes, scope);
}

static void search_unit(struct line_search *search, struct image *image, struct unit *unit)
{
	Dwarf_Lines *rows;
	size_t count;

	if (dwarf_getsrclines(&unit->die, &rows, &count) != 0)
		return;
	for (size_t i = 0; i < count; i++) {
		Dwarf_Line *row = dwarf_onesrcline(rows, i);
		bool is_statement, is_end;
		Dwarf_Addr address;
		int line;

		if (dwarf_lineno(row, &line) || (unsigned)line != search->line ||
		    dwarf_linebeginstatement(row, &is_statement) || !is_statement ||
		    dwarf_lineendsequence(row, &is_end) || is_end || dwarf_lineaddr(row, &address))
			continue;

		const char *file = or_empty(dwarf_linesrc(row, NULL, NULL));

		if (unit_at(image, address) == unit && is_wanted_file(unit, file, search->file))
			add_start(search, image, address,
				  scope_of_line(image, address, file, search->line));
	}
}

GUARDABLE static size_t line_addresses_of(struct image *image, const char *file, unsigned line,
					  const uint64_t **addresses)
{
	struct source *source = source_of(image);

	VEC_FOR_EACH (known, &source->searches) {
		if (known->line == line && !strcmp(known->file, file)) {
			*addresses = known->addresses.items;
			return known->addresses.count;
		}
	}

	struct line_search search = { .file = xstrdup(file), .line = line };

	VEC_FOR_EACH (unit, &source->units)
		search_unit(&search, image, *unit);
	VEC_PUSH(&source->searches, search);
	*addresses = search.addresses.items;
	return search.addresses.count;
}

size_t image_line_addresses(struct image *image, const char *file, unsigned line,
			    const uint64_t **addresses)
{
	volatile size_t count = 0;

	GUARDED(&debug_info_guard, count = line_addresses_of(image, file, line, addresses));
	return count;
}

void source_free(struct source *source)
{
	VEC_FOR_EACH (unit, &source->units) {
		free((*unit)->functions.all.items);
		free(*unit);
	}
	VEC_FOR_EACH (search, &source->searches) {
		free(search->file);
		free(search->addresses.items);
		free(search->scopes.items);
	}
	free(source->units.items);
	free(source->unit_ranges.all.items);
	free(source->searches.items);
	free(source);
}
