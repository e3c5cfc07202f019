/*
 * A living process has a heap in its notes, and each descriptor its origin. When the process ends,
 * these are summed by allocation site into an estate, and its blocks are forgotten.
 */
#include "show/report/leaks/leaks.h"

#include <sched.h>
#include <stdlib.h>
#include <unistd.h>

#include "show/report/leaks/estate.h"
#include "show/report/leaks/heap.h"
#include "show/report/leaks/surveys.h"

struct leaks {
	struct report report;
	struct estates estates;
	struct map allocators; /* By symbol. They have no name if it is none. */
	struct map surveys;    /* By process id. */
};

static const struct allocator *allocator_of(struct leaks *leaks, const struct call *call)
{
	static struct allocator none;
	const struct symbol *symbol = call->symbol;

	if (!symbol || symbol->layer != LAYER_FUNC)
		return NULL;

	struct allocator *known = map_get(&leaks->allocators, symbol->id);

	if (!known) {
		const struct allocator *found = allocator_find(symbol->name);

		known = found ? xmemdup(found, sizeof *found) : &none;
		map_put(&leaks->allocators, symbol->id, known);
	}
	return known->name ? known : NULL;
}

/* As when operator new calls malloc. The outer call's size is the one that was asked for. */
static bool is_allocators_own(struct leaks *leaks, const struct call *call)
{
	for (const struct call *around = call->parent; around; around = around->parent)
		if (allocator_of(leaks, around))
			return true;
	return false;
}

static void take_function(struct leaks *leaks, struct event_context *context)
{
	struct call *call = context->call;
	const struct allocator *allocator = allocator_of(leaks, call);
	struct heap *heap = context->process->notes[leaks->report.slot];
	void **moving = &context->thread->notes[leaks->report.slot];

	if (allocator && context->event->type == EVENT_ENTER)
		heap_enter(heap, allocator, call, moving);
	else if (allocator && allocator->size && !is_allocators_own(leaks, call))
		heap_exit(heap, allocator, call, moving, &leaks->estates.origins);
}

static struct heap *heap_at_birth(const struct leaks *leaks, const struct traced_thread *parent)
{
	struct heap *heap = parent ? parent->process->notes[leaks->report.slot] : NULL;

	if (!heap)
		return heap_new();
	if (!(parent->clone_flags & CLONE_VM))
		return heap_copy(heap);
	heap->references++;
	return heap;
}

static void holding_add(struct map *by_origin, uint32_t origin, uint64_t bytes)
{
	struct holding *holding = map_get(by_origin, origin);

	if (!holding) {
		holding = xmemdup(&(struct holding){ .origin = origin }, sizeof *holding);
		map_put(by_origin, origin, holding);
	}
	holding->count++;
	holding->bytes += bytes;
}

/* Empties `by_origin`. */
static void holdings_rank(struct leaks *leaks, struct map *by_origin, const struct growth *growth,
			  struct allocation_sites *sites)
{
	MAP_FOR_EACH (entry, by_origin) {
		struct holding *holding = entry->value;

		if (leaks->estates.has_attached)
			holding->growth = growth_of(growth, holding->origin);
		allocation_sites_add(sites, &leaks->estates.origins, *holding);
		free(holding);
	}
	map_free(by_origin);
	allocation_sites_rank(sites);
}

/* A heap that is shared, as after vfork, lives on in the other process. */
static void estate_add_memory(struct estate *estate, struct leaks *leaks, const struct heap *heap)
{
	struct map blocks = { 0 }, mappings = { 0 };

	MAP_FOR_EACH (entry, &heap->blocks) {
		const struct heap_block *block = entry->value;

		if (block->origin && heap->references == 1) {
			holding_add(&blocks, block->origin, block->size);
		} else {
			estate->inherited.count++;
			estate->inherited.bytes += block->size;
		}
	}
	VEC_FOR_EACH (range, &heap->mappings.ranges)
		if (range->origin && heap->references == 1)
			holding_add(&mappings, range->origin, range->end - range->start);
	holdings_rank(leaks, &blocks, &heap->growth, &estate->blocks);
	holdings_rank(leaks, &mappings, &heap->mappings.growth, &estate->mappings);
}

struct held {
	int fd;
	const char *path;
	uint32_t origin;
};

typedef VEC(struct held) held_list;

static int held_compare(const void *first, const void *second)
{
	const struct held *a = first, *b = second;

	return (a->fd > b->fd) - (a->fd < b->fd);
}

static uint32_t origin_of(const struct leaks *leaks, const struct descriptor *descriptor)
{
	return descriptor->is_inherited ? 0 : descriptor->notes[leaks->report.slot];
}

static held_list held_by_calls(const struct leaks *leaks, const struct descriptors *table)
{
	held_list all = { 0 };

	MAP_FOR_EACH (entry, &table->by_fd) {
		const struct descriptor *descriptor = entry->value;

		VEC_PUSH(&all, (struct held){ descriptor->fd, descriptor->file->name,
					      origin_of(leaks, descriptor) });
	}
	return all;
}

/* What is open at the end, and was neither open at the start nor made by a call, is io_uring's. */
static held_list held_by_survey(struct leaks *leaks, const struct descriptors *table,
				const struct surveys *surveys)
{
	held_list all = { 0 };

	MAP_FOR_EACH (entry, &surveys->last.paths) {
		struct held held = { (int)entry->key, entry->value, 0 };
		const struct descriptor *seen = descriptors_get(table, held.fd);
		const char *before = map_get(&surveys->first.paths, entry->key);

		if (seen && origin_of(leaks, seen) &&
		    survey_has(&surveys->last, held.fd, seen->file->name))
			held.origin = origin_of(leaks, seen);
		else if (!before || !survey_has(&surveys->last, held.fd, before))
			held.origin = origins_add_unseen(&leaks->estates.origins, "io_uring");
		VEC_PUSH(&all, held);
	}
	return all;
}

/* Standard input, output and error are meant to stay open, whoever put them there. */
static void estate_add_descriptors(struct estate *estate, struct leaks *leaks,
				   const struct descriptors *table, const struct surveys *surveys)
{
	bool is_surveyed = surveys->first.is_known && surveys->last.is_known;
	held_list all =
		is_surveyed ? held_by_survey(leaks, table, surveys) : held_by_calls(leaks, table);

	if (all.count)
		qsort(all.items, all.count, sizeof *all.items, held_compare);
	VEC_FOR_EACH (held, &all) {
		if (!held->origin || held->fd <= STDERR_FILENO)
			continue;

		struct allocation_site *site =
			allocation_sites_add(&estate->descriptors, &leaks->estates.origins,
					     (struct holding){ held->origin, .count = 1 });

		VEC_PUSH(&site->descriptors,
			 (struct held_descriptor){ held->fd, xstrdup(held->path) });
	}
	free(all.items);
	allocation_sites_rank(&estate->descriptors);
	estate->lacks_survey = surveys->uses_ring && !is_surveyed;
}

static void process_settle(struct leaks *leaks, const struct traced_thread *last, bool has_exited)
{
	struct traced_process *process = last->process;
	struct heap *heap = process->notes[leaks->report.slot];

	if (!heap)
		return;

	struct surveys *surveys = map_remove(&leaks->surveys, process->pid);
	struct estate estate = { process->pid, xstrdup(process->name), leaks->estates.all.count,
				 has_exited, .has_calls = heap->has_calls };

	estate_add_memory(&estate, leaks, heap);
	estate_add_descriptors(&estate, leaks, last->descriptors, surveys);
	VEC_PUSH(&leaks->estates.all, estate);
	leaks->estates.unknown += heap->references == 1 ? heap->unknown : 0;
	heap_release(heap);
	surveys_free(surveys);
	free(surveys);
	process->notes[leaks->report.slot] = NULL;
}

/* Without the allocator's calls, its mappings would pass for the program's. */
static bool has_mappings(const struct report *report)
{
	return !report->lacks_calls && (report->run_info->extras & EXTRA_ALLOCATION_SITES);
}

static void leaks_take(struct report *self, struct event_context *context)
{
	struct leaks *leaks = (struct leaks *)self;
	const struct event *event = context->event;

	leaks->estates.origins.by_stack = self->wants_stacks;
	if (event->type == EVENT_END)
		MAP_FOR_EACH (entry, &context->processes->threads)
			process_settle(leaks, entry->value, false);
	if (!context->process)
		return;

	void **heap = &context->process->notes[self->slot];

	if (context->begins_process) {
		*heap = heap_at_birth(leaks, context->parent);
		map_put(&leaks->surveys, context->process->pid, xcalloc(1, sizeof(struct surveys)));
	}
	surveys_take(map_get(&leaks->surveys, context->process->pid), context);
	if (context->call && context->call->symbol)
		take_function(leaks, context);
	else if (context->call && has_mappings(self))
		mappings_take(&((struct heap *)*heap)->mappings, context, &leaks->estates.origins,
			      is_allocators_own(leaks, context->call));
	VEC_FOR_EACH (made, &context->made)
		(*made)->notes[self->slot] =
			origins_add(&leaks->estates.origins, context->call, context->syscall);
	if (event->type == EVENT_EXEC) {
		heap_release(*heap);
		*heap = heap_new();
	}
	leaks->estates.has_attached |=
		event->type == EVENT_ATTACH && event->attach.cause == ATTACH_SEIZED;
	if (context->ends_process)
		process_settle(leaks, context->thread, event->type == EVENT_EXITED);
}

static void leaks_print(struct report *self, struct answer *answer)
{
	struct estates *estates = &((struct leaks *)self)->estates;

	estates->has_heap = self->run_info->layers & 1U << LAYER_FUNC;
	estates->has_mappings = has_mappings(self);
	estates_print(estates, answer);
}

static struct report *leaks_create(void)
{
	struct leaks *leaks = xcalloc(1, sizeof *leaks);

	leaks->report = (struct report){ .take = leaks_take, .print = leaks_print };
	return &leaks->report;
}

const struct report_kind leaks_report = {
	"leaks",
	{
		.optional = MAPPING_CALLS "," SURVEY_CALLS,
		.stops = MAPPING_ALLOCATION_SITES,
		.descriptors = true,
		.follows = true,
		.allocation_sites = true,
	},
	leaks_create,
};
