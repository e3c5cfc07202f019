/* The answer of the report `leaks`. After an attach, what grew comes before what is large. */
#include <stdlib.h>

#include "show/report/leaks/estate.h"

enum { ESTATES_SHOWN = 5, ALLOCATION_SITES_SHOWN = 10, DESCRIPTORS_SHOWN = 3 };
enum { BLOCKS_COLUMN = 24, GROWTH_WIDTH = 11, DESCRIPTORS_COLUMN = 15 };

static void json_open(struct answer *answer, const char *kind, const struct estate *estate)
{
	answer_open(answer, kind);
	answer_number(answer, "pid", estate->pid);
}

static void json_amount(struct answer *answer, uint64_t count, uint64_t bytes)
{
	answer_number(answer, "blocks", (int64_t)count);
	answer_number(answer, "bytes", (int64_t)bytes);
}

static void json_descriptors(struct answer *answer, const struct allocation_site *site)
{
	answer_nest(answer, "descriptors", '[');
	VEC_FOR_EACH (held, &site->descriptors) {
		answer_nest(answer, NULL, '{');
		answer_number(answer, "fd", held->fd);
		answer_string(answer, "path", held->name);
		answer_unnest(answer, '}');
	}
	answer_unnest(answer, ']');
}

static void json_allocation_site(struct answer *answer, const struct estates *estates,
				 const struct allocation_site *site)
{
	if (estates->has_attached)
		answer_number(answer, "growth", (int64_t)site->growth);
	allocation_site_print_json(site, &estates->origins, answer);
	answer_close(answer);
}

static void json_totals(const struct estate *estate, const struct estates *estates,
			struct answer *answer)
{
	json_open(answer, "held", estate);
	answer_string(answer, "name", estate->name);
	answer_string(answer, "at", estate->has_exited ? "exit" : "detach");
	if (estates->has_heap) {
		json_amount(answer, estate->blocks.count + estate->inherited.count,
			    estate->blocks.bytes + estate->inherited.bytes);
		answer_number(answer, "inherited_blocks", (int64_t)estate->inherited.count);
		answer_number(answer, "inherited_bytes", (int64_t)estate->inherited.bytes);
	}
	if (estates->has_mappings) {
		answer_number(answer, "mappings", (int64_t)estate->mappings.count);
		answer_number(answer, "mapped_bytes", (int64_t)estate->mappings.bytes);
	}
	answer_number(answer, "descriptors", (int64_t)estate->descriptors.count);
	answer_close(answer);
}

static void estate_print_json(const struct estate *estate, const struct estates *estates,
			      struct answer *answer)
{
	json_totals(estate, estates, answer);
	VEC_FOR_EACH (site, &estate->blocks.all) {
		json_open(answer, "blocks", estate);
		json_amount(answer, site->count, site->bytes);
		json_allocation_site(answer, estates, site);
	}
	VEC_FOR_EACH (site, &estate->mappings.all) {
		json_open(answer, "mappings", estate);
		answer_number(answer, "mappings", (int64_t)site->count);
		answer_number(answer, "bytes", (int64_t)site->bytes);
		json_allocation_site(answer, estates, site);
	}
	VEC_FOR_EACH (site, &estate->descriptors.all) {
		json_open(answer, "descriptors", estate);
		json_descriptors(answer, site);
		allocation_site_print_json(site, &estates->origins, answer);
		answer_close(answer);
	}
}

/* `unit` heads the column of counts. */
static void print_memory(const struct allocation_sites *sites, const char *unit,
			 const struct estates *estates, struct answer *answer)
{
	size_t shown = answer_shown(answer, sites->all.count, ALLOCATION_SITES_SHOWN);
	int width = estates->has_attached ? GROWTH_WIDTH : 0;

	if (shown)
		buf_printf(answer->out, "  %-*s%10s %8s  Made in\n", width,
			   width ? "    Growth" : "", "Bytes", unit);
	for (size_t i = 0; i < shown; i++) {
		const struct allocation_site *site = &sites->all.items[i];

		buf_text(answer->out, "  ");
		if (width)
			buf_printf(answer->out, "%*ju ", width - 1, (uintmax_t)site->growth);
		buf_printf(answer->out, "%10ju %8ju  ", (uintmax_t)site->bytes,
			   (uintmax_t)site->count);
		allocation_site_print(site, &estates->origins, answer, BLOCKS_COLUMN + 1 + width);
	}
	answer_more(answer, sites->all.count - shown);
}

static void print_held(const struct allocation_site *site, struct answer *answer)
{
	size_t count = site->descriptors.count;
	size_t shown = answer_shown(answer, count, DESCRIPTORS_SHOWN);

	for (size_t i = 0; i < shown; i++) {
		buf_printf(answer->out, "%*s%d ", DESCRIPTORS_COLUMN + 2, "",
			   site->descriptors.items[i].fd);
		answer_text(answer, site->descriptors.items[i].name);
		if (i + 1 == shown && shown < count)
			buf_printf(answer->out, "; and %zu more", count - shown);
		buf_char(answer->out, '\n');
	}
}

static void print_descriptors(const struct allocation_sites *sites, const struct origins *origins,
			      struct answer *answer)
{
	size_t shown = answer_shown(answer, sites->all.count, ALLOCATION_SITES_SHOWN);

	if (shown)
		buf_text(answer->out, "  Descriptors  Made in\n");
	for (size_t i = 0; i < shown; i++) {
		const struct allocation_site *site = &sites->all.items[i];

		buf_printf(answer->out, "  %11ju  ", (uintmax_t)site->count);
		allocation_site_print(site, origins, answer, DESCRIPTORS_COLUMN + 2);
		print_held(site, answer);
	}
	answer_more(answer, sites->all.count - shown);
}

static void estate_print(const struct estate *estate, const struct estates *estates,
			 struct answer *answer)
{
	const struct holding *inherited = &estate->inherited;
	char *heap = xasprintf("%s in %s",
			       count_text(estate->blocks.bytes + inherited->bytes, "byte").text,
			       count_text(estate->blocks.count + inherited->count, "block").text);

	answer_heading(answer, "%s (pid %d) held at %s: %s, and %s", estate->name, estate->pid,
		       estate->has_exited ? "exit" : "detach",
		       estates->has_heap ? heap : "an unknown heap",
		       count_text(estate->descriptors.count, "descriptor").text);
	free(heap);
	if (inherited->count)
		buf_printf(answer->out, "  Of these, %s in %s came from its parent.\n",
			   count_text(inherited->bytes, "byte").text,
			   count_text(inherited->count, "block").text);
	print_memory(&estate->blocks, "Blocks", estates, answer);
	if (estate->mappings.count)
		buf_printf(answer->out, "  It also held %s in %s.\n",
			   count_text(estate->mappings.bytes, "byte").text,
			   count_text(estate->mappings.count, "anonymous mapping").text);
	print_memory(&estate->mappings, "Mappings", estates, answer);
	print_descriptors(&estate->descriptors, &estates->origins, answer);
}

static uint64_t estate_growth(const struct estate *estate)
{
	return estate->blocks.growth + estate->mappings.growth;
}

static uint64_t estate_bytes(const struct estate *estate)
{
	return estate->blocks.bytes + estate->mappings.bytes;
}

static int estate_compare(const void *first, const void *second)
{
	const struct estate *a = first, *b = second;

	if (estate_growth(a) != estate_growth(b))
		return estate_growth(a) > estate_growth(b) ? -1 : 1;
	if (estate_bytes(a) != estate_bytes(b))
		return estate_bytes(a) > estate_bytes(b) ? -1 : 1;
	if (a->descriptors.count != b->descriptors.count)
		return a->descriptors.count > b->descriptors.count ? -1 : 1;
	return (a->order > b->order) - (a->order < b->order);
}

static void print_notes(const struct estates *estates, struct answer *answer)
{
	const struct estate *silent = NULL;
	size_t silent_count = 0;

	VEC_FOR_EACH (estate, &estates->all) {
		if (!estate->has_calls && !silent_count++)
			silent = estate;
		if (estate->lacks_survey)
			answer_note(answer,
				    "%s (pid %d) used io_uring, and what it opened and closed "
				    "through that is unknown",
				    estate->name, estate->pid);
	}
	if (!estates->has_heap || !estates->has_mappings)
		answer_note(answer, "%s unknown; give --report=leaks to --save",
			    estates->has_heap ? "anonymous mappings are"
					      : "the heap and anonymous mappings are");
	if (silent && estates->has_heap)
		answer_note(answer,
			    "no call of malloc or its kin was seen in %s%s; an allocator that is "
			    "stripped of its names, or has others, is not followed",
			    silent->name, silent_count > 1 ? " and other processes" : "");
	if (estates->unknown)
		answer_note(answer, "the result of %s is missing: the caller can't be probed",
			    count_text(estates->unknown, "allocation").text);
	if (estates->has_attached)
		answer_note(answer, "what was made before the attach is not counted; growth is "
				    "that in the second half of the trace");
}

void estates_print(struct estates *estates, struct answer *answer)
{
	size_t count = estates->all.count, shown = answer_shown(answer, count, ESTATES_SHOWN);

	if (count)
		qsort(estates->all.items, count, sizeof(struct estate), estate_compare);
	for (size_t i = 0; i < shown; i++)
		(answer->json ? estate_print_json : estate_print)(&estates->all.items[i], estates,
								  answer);
	if (shown < count)
		answer_heading(answer, "... and %zu more processes (--top=all)", count - shown);
	print_notes(estates, answer);
}
