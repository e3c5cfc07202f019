/* The answer of the report `files`. In text, what changed comes first, and what failed last. */
#include <stdlib.h>

#include "show/report/files/files.h"

enum { LONG_LIST = 10, SHORT_LIST = 5, PLACES_SHOWN = 2 };

/* A loader reads a library's header before it maps it, which is not worth a second entry. */
enum { HEADER_SIZE_MAX = 4096 };

enum {
	USES_WRITING = USE_WRITTEN | USE_CREATED | USE_MAYBE_CREATED | USE_TRUNCATED | USE_CHANGED |
		       USE_MAPPED_TO_WRITE
};

static const struct use_name {
	enum file_use use;
	const char *json, *remark; /* The remark goes with a file that was written. */
} use_names[] = {
	{ USE_EXAMINED, "examined", NULL },
	{ USE_OPENED, "opened", NULL },
	{ USE_READ, "read", NULL },
	{ USE_LISTED, "listed", NULL },
	{ USE_WRITTEN, "written", NULL },
	{ USE_CREATED, "created", "created" },
	{ USE_MAYBE_CREATED, "maybe_created", "created if absent" },
	{ USE_TRUNCATED, "truncated", "truncated" },
	{ USE_CHANGED, "changed", "attributes set" },
	{ USE_REMOVED, "removed", "removed" },
	{ USE_REPLACED, "replaced", NULL },
	{ USE_EXECUTED, "executed", NULL },
	{ USE_MAPPED, "mapped", NULL },
	{ USE_MAPPED_TO_WRITE, "mapped_to_write", "mapped to write" },
	{ USE_FOLLOWED, "followed", NULL },
	{ USE_TRAVERSED, "traversed", NULL },
	{ USE_INTERPRETED, "interpreter", NULL },
};

struct ranked {
	uint64_t weight;
	size_t order; /* Of first use, which breaks ties. */
};

typedef VEC(struct ranked) ranking;

static int ranked_compare(const void *left, const void *right)
{
	const struct ranked *a = left, *b = right;

	if (a->weight != b->weight)
		return a->weight > b->weight ? -1 : 1;
	return a->order < b->order ? -1 : 1;
}

/* Each of these says whether a file is in a list, and sets what it is ranked by. */

static bool weigh_written(const struct used_file *file, uint64_t *weight)
{
	*weight = file->written_bytes;
	return file->uses & USES_WRITING;
}

static bool weigh_read(const struct used_file *file, uint64_t *weight)
{
	*weight = file->read_bytes;
	if ((file->uses & USE_MAPPED) && file->read_bytes <= HEADER_SIZE_MAX * file->opens)
		return false;
	return (file->uses & (USE_READ | USE_LISTED)) ||
	       (file->uses & (USE_OPENED | USES_WRITING)) == USE_OPENED;
}

static bool weigh_renamed(const struct used_file *file, uint64_t *weight)
{
	*weight = 0;
	return file->renamed_to;
}

static bool weigh_removed(const struct used_file *file, uint64_t *weight)
{
	*weight = 0;
	return (file->uses & (USE_REMOVED | USE_CREATED)) == USE_REMOVED; /* Not temporary files. */
}

static bool weigh_executed(const struct used_file *file, uint64_t *weight)
{
	*weight = file->runs;
	return file->runs;
}

static bool weigh_mapped(const struct used_file *file, uint64_t *weight)
{
	*weight = file->mapped_bytes;
	return file->uses & USE_MAPPED;
}

static bool weigh_interpreter(const struct used_file *file, uint64_t *weight)
{
	*weight = 0;
	return file->uses & USE_INTERPRETED;
}

static bool weigh_followed(const struct used_file *file, uint64_t *weight)
{
	*weight = 0;
	return file->uses & USE_FOLLOWED;
}

/* What had to be there, and is in no other list. */
static bool weigh_examined(const struct used_file *file, uint64_t *weight)
{
	*weight = 0;
	return file->uses && !(file->uses & ~(USE_EXAMINED | USE_TRAVERSED));
}

static bool weigh_failed(const struct used_file *file, uint64_t *weight)
{
	*weight = 0;
	VEC_FOR_EACH (failure, &file->failures)
		*weight += failure->count;
	return *weight;
}

static void remarks_written(struct answer *answer, const struct used_file *file)
{
	const char *lead = "  (";

	for (const struct use_name *name = use_names; name < use_names + ARRAY_LENGTH(use_names);
	     name++) {
		if (!(file->uses & name->use) || !name->remark)
			continue;
		buf_printf(answer->out, "%s%s", lead, name->remark);
		lead = ", ";
	}
	if (lead[0] == ',')
		buf_char(answer->out, ')');
}

static void remarks_read(struct answer *answer, const struct used_file *file)
{
	if (file->uses & USE_LISTED)
		buf_text(answer->out, "  (listed)");
	else if (!(file->uses & USE_READ))
		buf_text(answer->out, "  (only opened)");
	if (file->opens > 1)
		buf_printf(answer->out, "  %s", count_text(file->opens, "open").text);
}

static void remarks_renamed(struct answer *answer, const struct used_file *file)
{
	buf_text(answer->out, " -> ");
	answer_text(answer, file->renamed_to);
}

static void remarks_followed(struct answer *answer, const struct used_file *file)
{
	buf_text(answer->out, " -> ");
	answer_text(answer, file->link_text);
}

static void remarks_failed(struct answer *answer, const struct used_file *file)
{
	VEC_FOR_EACH (failure, &file->failures)
		buf_printf(answer->out, "%s%s %s", failure == file->failures.items ? "  " : ", ",
			   failure->call, error_text(failure->error).text);
}

static const struct list {
	const char *title;
	bool (*weigh)(const struct used_file *file, uint64_t *weight);
	void (*remarks)(struct answer *answer, const struct used_file *file);
	const char *unit; /* Of the weight: "" for bytes, NULL if it is not shown. */
	size_t usual;
} lists[] = {
	{ "Written", weigh_written, remarks_written, "", LONG_LIST },
	{ "Renamed", weigh_renamed, remarks_renamed, NULL, SHORT_LIST },
	{ "Removed", weigh_removed, NULL, NULL, SHORT_LIST },
	{ "Read", weigh_read, remarks_read, "", LONG_LIST },
	{ "Mapped", weigh_mapped, NULL, "", SHORT_LIST },
	{ "Executed", weigh_executed, NULL, "run", SHORT_LIST },
	{ "Interpreters and loaders", weigh_interpreter, NULL, NULL, SHORT_LIST },
	{ "Links followed", weigh_followed, remarks_followed, NULL, SHORT_LIST },
	{ "Only looked at", weigh_examined, NULL, NULL, SHORT_LIST },
	{ "Failed", weigh_failed, remarks_failed, "call", LONG_LIST },
};

static void line_print(struct answer *answer, const struct list *list, const struct used_file *file,
		       uint64_t weight)
{
	if (list->unit)
		buf_printf(
			answer->out, "  %10s %8s",
			(list->unit[0] ? count_text(weight, list->unit) : size_text(weight)).text,
			duration_text(file->time_ns).text);
	buf_text(answer->out, "  ");
	answer_text(answer, file->path);
	if (list->remarks)
		list->remarks(answer, file);
	buf_char(answer->out, '\n');
}

static void list_print(struct answer *answer, const struct list *list, const struct file_uses *uses)
{
	ranking ranks = { 0 };
	uint64_t weight, total = 0;

	for (size_t i = 0; i < uses->files.count; i++) {
		if (list->weigh(uses->files.items[i], &weight)) {
			VEC_PUSH(&ranks, (struct ranked){ weight, i });
			total += weight;
		}
	}
	if (!ranks.count)
		return;

	bool has_bytes = list->unit && !list->unit[0];
	size_t shown = answer_shown(answer, ranks.count, list->usual);

	qsort(ranks.items, ranks.count, sizeof *ranks.items, ranked_compare);
	answer_heading(answer, "%s: %s%s%s", list->title, count_text(ranks.count, "file").text,
		       has_bytes ? ", " : "", has_bytes ? size_text(total).text : "");
	for (const struct ranked *rank = ranks.items; rank < ranks.items + shown; rank++)
		line_print(answer, list, uses->files.items[rank->order], rank->weight);
	answer_more(answer, ranks.count - shown);
	free(ranks.items);
}

/* A program often makes sure that a file is not there before it creates it. That is no search. */
static bool search_is_precaution(struct file_uses *uses, const struct search *search)
{
	VEC_FOR_EACH (path, &search->tried) {
		const struct used_file *file =
			uses->files.items[intern_add(&uses->paths, *path, strlen(*path))];

		if (!(file->uses & (USE_CREATED | USE_REPLACED)))
			return false;
	}
	return true;
}

static void folders_print(struct answer *answer, const struct search *search)
{
	size_t count = search->tried.count;
	size_t shown =
		answer->top == SIZE_MAX ? count : MIN(count, search->found ? 1 : PLACES_SHOWN);

	for (size_t i = 0; i < shown; i++) {
		const char *path = search->tried.items[i];
		size_t length = strlen(path), sought = strlen(search->sought);
		bool ends_so =
			length > sought && strcmp(path + length - sought, search->sought) == 0;
		char *folder = xstrndup(path, ends_so ? length - sought : length);

		buf_text(answer->out, i ? ", " : "  tried ");
		answer_text(answer, folder);
		free(folder);
	}
	if (shown < count)
		buf_printf(answer->out, " and %zu more", count - shown);
}

static void search_print(struct answer *answer, const struct search *search)
{
	buf_printf(answer->out, "  %10s %8s  ", count_text(search->misses, "miss").text,
		   duration_text(search->time_ns).text);
	answer_text(answer, search->sought);
	if (search->found) {
		buf_text(answer->out, " -> ");
		answer_text(answer, search->found);
	}
	if (strcmp(search->sought, search->tried.items[0]) != 0)
		folders_print(answer, search);
	buf_char(answer->out, '\n');
}

static void search_print_json(struct answer *answer, const struct search *search)
{
	answer_open(answer, "search");
	answer_string(answer, "sought", search->sought);
	answer_string(answer, "found", search->found);
	answer_number(answer, "misses", (int64_t)search->misses);
	answer_number(answer, "time_ns", (int64_t)search->time_ns);
	answer_nest(answer, "tried", '[');
	VEC_FOR_EACH (path, &search->tried)
		answer_string(answer, NULL, *path);
	answer_unnest(answer, ']');
	answer_close(answer);
}

static void searches_print(struct answer *answer, struct file_uses *uses, bool were_found)
{
	ranking ranks = { 0 };
	uint64_t misses = 0;

	for (size_t i = 0; i < uses->searches.all.count; i++) {
		const struct search *search = uses->searches.all.items[i];

		if (!search->found != were_found && !search_is_precaution(uses, search)) {
			VEC_PUSH(&ranks, (struct ranked){ search->misses, i });
			misses += search->misses;
		}
	}
	if (!ranks.count)
		return;

	size_t shown = answer_shown(answer, ranks.count, were_found ? SHORT_LIST : LONG_LIST);

	qsort(ranks.items, ranks.count, sizeof *ranks.items, ranked_compare);
	answer_heading(answer, "%s: %s, %s", were_found ? "Found by searching" : "Not found",
		       count_text(ranks.count, "name").text, count_text(misses, "miss").text);
	for (const struct ranked *rank = ranks.items; rank < ranks.items + shown; rank++)
		(answer->json ? search_print_json
			      : search_print)(answer, uses->searches.all.items[rank->order]);
	answer_more(answer, ranks.count - shown);
	free(ranks.items);
}

static void file_print_json(struct answer *answer, const struct used_file *file)
{
	answer_open(answer, "file");
	answer_string(answer, "path", file->path);
	answer_nest(answer, "uses", '[');
	for (size_t i = 0; i < ARRAY_LENGTH(use_names); i++)
		if (file->uses & use_names[i].use)
			answer_string(answer, NULL, use_names[i].json);
	answer_unnest(answer, ']');
	answer_string(answer, "renamed_to", file->renamed_to);
	answer_string(answer, "link", file->link_text);
	answer_number(answer, "opens", (int64_t)file->opens);
	answer_number(answer, "runs", (int64_t)file->runs);
	answer_number(answer, "read", (int64_t)file->read_bytes);
	answer_number(answer, "written", (int64_t)file->written_bytes);
	answer_number(answer, "mapped", (int64_t)file->mapped_bytes);
	answer_number(answer, "time_ns", (int64_t)file->time_ns);
	failures_print_json(&file->failures, answer);
	answer_close(answer);
}

void file_uses_print(struct file_uses *uses, struct answer *answer)
{
	if (answer->json) {
		VEC_FOR_EACH (file, &uses->files)
			if ((*file)->uses || (*file)->renamed_to || (*file)->failures.count)
				file_print_json(answer, *file);
	} else {
		for (size_t i = 0; i < ARRAY_LENGTH(lists); i++)
			list_print(answer, &lists[i], uses);
	}
	searches_print(answer, uses, true);
	searches_print(answer, uses, false);
	if (answer->out->size == answer->start)
		answer_heading(answer, "No file was opened, changed or missed.");
}
