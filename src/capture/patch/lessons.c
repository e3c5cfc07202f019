#include "capture/patch/lessons.h"

#include <stdlib.h>

#include "capture/patch/agent.h"
#include "capture/patch/patch.h"
#include "capture/patch/plans.h"
#include "capture/patch/stats.h"
#include "capture/patch/trampoline.h"
#include "capture/probe/jump.h"
#include "capture/remote/batch.h"

/* Addresses are the file's own. */
struct lesson {
	uint64_t address;
	uint64_t id; /* No other lesson of any image has it. */
	enum { LESSON_SYSCALL, LESSON_PROBE, LESSON_RETURN } kind;
	bool has_outputs;        /* Of a return site. */
	uint16_t stack_size;     /* Likewise. */
	struct lead_in *lead_in; /* Of a system call, if its jump goes there. */
};

struct lessons {
	VEC(struct lesson *) all;
	struct map by_address;
	VEC(uint64_t) entered; /* The addresses that other code jumps to, within a jump. */
	struct map stops;      /* A count for each address. */
	bool is_surveyed;
};

static void lessons_clear(void *memo)
{
	struct lessons *lessons = memo;

	VEC_FOR_EACH (lesson, &lessons->all) {
		free((*lesson)->lead_in);
		free(*lesson);
	}
	free(lessons->all.items);
	map_free(&lessons->by_address);
	MAP_FOR_EACH (entry, &lessons->stops)
		free(entry->value);
	map_free(&lessons->stops);
	free(lessons->entered.items);
}

static struct lessons *lessons_of(struct image *image)
{
	static const struct image_memo kind = { sizeof(struct lessons), lessons_clear };

	return image_memo(image, &kind);
}

struct habits {
	bool are_known;
	struct map lessons; /* A set, by id. */
	bool syscalls[SYSCALL_RULES];
};

static void habits_clear(void *habits)
{
	map_free(&((struct habits *)habits)->lessons);
}

/* Those of the task's program, or NULL if its file could not be read. */
static struct habits *habits_of(const struct task *task)
{
	static const struct image_memo kind = { sizeof(struct habits), habits_clear };

	VEC_FOR_EACH (module, &code_of(task)->modules)
		if (module->is_main)
			return image_memo(module->image, &kind);
	return NULL;
}

/* Notes that the task's program makes a system call at that address. */
static void habit_add(const struct task *task, uint64_t address)
{
	const struct module *module = code_module_at(code_of(task), address);
	struct habits *habits = habits_of(task);
	const struct lesson *lesson =
		module ? map_get(&lessons_of(module->image)->by_address, address - module->bias)
		       : NULL;

	if (habits && lesson)
		map_put(&habits->lessons, lesson->id, habits);
}

static void lesson_keep(struct image *image, struct lesson lesson)
{
	static uint64_t last_id;
	struct lessons *lessons = lessons_of(image);
	struct lesson *known = map_get(&lessons->by_address, lesson.address);

	lesson.id = known ? known->id : ++last_id;
	if (known) {
		free(known->lead_in);
		*known = lesson;
		return;
	}
	known = xmemdup(&lesson, sizeof lesson);
	VEC_PUSH(&lessons->all, known);
	map_put(&lessons->by_address, lesson.address, known);
}

static enum lead_in_result lead_in_at(struct image *image, uint64_t address,
				      struct lead_in *lead_in)
{
	uint64_t start = image_unwound_start(image, address);

	if (!start)
		return LEAD_IN_NO_CALL;

	struct code_range function =
		image_range(image, start, address + SYSCALL_INSTRUCTION_SIZE - start);

	return lead_in_find(&function, address, lead_in);
}

static void keep_syscall(struct image *image, uint64_t address, const struct lead_in *lead_in)
{
	lesson_keep(image, (struct lesson){
				   .address = address,
				   .kind = LESSON_SYSCALL,
				   .lead_in = lead_in ? xmemdup(lead_in, sizeof *lead_in) : NULL,
			   });
}

static bool is_named(const struct image *image, const char *prefix)
{
	return strncmp(image_name(image), prefix, strlen(prefix)) == 0;
}

/* Before glibc 2.34, libpthread has its own wrappers for the calls that can be cancelled. */
static bool is_c_library(const struct image *image)
{
	return image_is_loader(image) || is_named(image, "libc.so") || is_named(image, "libc-2.") ||
	       is_named(image, "libpthread") || is_named(image, "ld-musl");
}

bool lessons_come_cheap(const struct module *module)
{
	return is_c_library(module->image);
}

static void survey_range(struct image *image, const struct code_range *code)
{
	struct lead_in lead_in;

	for (uint64_t at = code->address; scan_next_syscall(code, &at); at += TRAP_SIZE) {
		int number = scan_guess_syscall_number(code, at);

		if (number >= 0 && !plans_is_common(number))
			continue;

		enum lead_in_result found = lead_in_at(image, at, &lead_in);

		if (found != LEAD_IN_NO_CALL)
			keep_syscall(image, at, found == LEAD_IN_FOUND ? &lead_in : NULL);
	}
}

/* The code is read in pieces, since a copy of all of it would cost more than the search. */
static void survey(const struct module *module)
{
	enum { PIECE_SIZE = 64 << 10 };
	static uint8_t piece[PIECE_SIZE + SYSCALL_INSTRUCTION_SIZE];

	lessons_of(module->image)->is_surveyed = true;
	for (uint64_t at = module->start; at < module->end; at += PIECE_SIZE) {
		struct code_range code = { ABI_NATIVE, at - module->bias,
					   MIN(sizeof piece, module->end - at), piece };

		if (image_peek(module->image, at - module->file_base, piece, code.size))
			survey_range(module->image, &code);
	}
}

static uint32_t *stops_at(const struct module *module, uint64_t address)
{
	struct map *stops = &lessons_of(module->image)->stops;
	uint32_t *count = map_get(stops, address - module->bias);

	if (!count)
		map_put(stops, address - module->bias, count = xcalloc(1, sizeof *count));
	return count;
}

uint32_t lessons_count_stop(const struct task *task, const struct site *site)
{
	const struct module *module = code_module_at(code_of(task), site->address);
	const struct lesson *lesson =
		map_get(&lessons_of(module->image)->by_address, site->address - module->bias);

	habit_add(task, site->address);
	return lesson && !lesson->lead_in ? UINT32_MAX : ++*stops_at(module, site->address);
}

static void count_patch(const char *refusal)
{
	fast_counts.patches += !refusal;
}

bool lessons_patch_lead_in(struct task *task, const struct site *site)
{
	const struct module *module = code_module_at(code_of(task), site->address);
	uint64_t address = site->address - module->bias;
	struct lead_in lead_in;

	if (lead_in_at(module->image, address, &lead_in) != LEAD_IN_FOUND ||
	    !trampoline_patch_lead_in(task, module, &lead_in))
		return false;
	keep_syscall(module->image, address, &lead_in);
	habit_add(task, site->address);
	*stops_at(module, site->address) = 0;
	fast_counts.patches++;
	return true;
}

const char *lessons_patch_syscall(struct task *task, struct site *site)
{
	const struct module *module = code_module_at(code_of(task), site->address);
	const char *refusal = patch_site(task, site);

	if (refusal)
		return refusal;
	keep_syscall(module->image, site->address - module->bias, NULL);
	habit_add(task, site->address);
	fast_counts.patches++;
	return NULL;
}

const char *lessons_patch_probe(struct task *task, struct site *site)
{
	const struct module *module = code_module_at(code_of(task), site->address);
	const char *refusal = patch_site(task, site);

	if (!refusal)
		lesson_keep(module->image,
			    (struct lesson){
				    .address = site->address - module->bias,
				    .kind = site_has_openings(site) ? LESSON_PROBE : LESSON_RETURN,
				    .has_outputs = site->has_outputs,
				    .stack_size = site->stack_size,
			    });
	count_patch(refusal);
	return refusal;
}

void lessons_note_entered(const struct task *task, struct site *site)
{
	const struct module *module = code_module_at(code_of(task), site->address);

	site->is_entered = true;
	VEC_PUSH(&lessons_of(module->image)->entered, site->address - module->bias);
}

static void mark_entered(struct task *task, const struct module *module)
{
	VEC_FOR_EACH (address, &lessons_of(module->image)->entered) {
		struct site *site = site_get(task, module->bias + *address);

		if (site)
			site->is_entered = true;
	}
}

/* NULL if it is not to be patched, or not yet. */
static struct site *site_of_lesson(struct task *task, const struct lesson *lesson, uint64_t address)
{
	struct site *site = site_find(code_of(task), address);

	if (site && (site->hook || site->cover || site->refusal))
		return NULL;
	if (lesson->kind == LESSON_SYSCALL)
		return site_get(task, address);
	if (lesson->kind == LESSON_PROBE)
		return site && site->changed_size ? site : NULL;
	if (!(site = site_plant(task, address)) || !site->changed_size)
		return NULL;
	site->has_outputs |= lesson->has_outputs;
	site->stack_size = MAX(site->stack_size, lesson->stack_size);
	return site;
}

static void lesson_apply(struct task *task, const struct module *module,
			 const struct lesson *lesson)
{
	uint64_t address = module->bias + lesson->address;
	struct site *site;

	if (address < module->start || address >= module->end)
		return;
	if (lesson->lead_in)
		fast_counts.patches += trampoline_patch_lead_in(task, module, lesson->lead_in);
	else if ((site = site_of_lesson(task, lesson, address)))
		count_patch(patch_site(task, site));
}

static bool lesson_is_due(const struct lesson *lesson, const struct module *module,
			  const struct habits *habits)
{
	if (module->taught != TAUGHT_NOTHING)
		return lesson->kind == LESSON_PROBE;
	return lesson->kind != LESSON_SYSCALL || !habits || map_get(&habits->lessons, lesson->id);
}

void lessons_apply(struct task *task)
{
	const struct habits *habits = agent_of(task)->learns_habits ? NULL : habits_of(task);

	VEC_FOR_EACH (module, &code_of(task)->modules) {
		struct lessons *lessons = lessons_of(module->image);
		enum taught due = module->is_settled ? TAUGHT_SETTLED : TAUGHT_MAPPED;

		if (module->taught >= due)
			continue;
		if (!lessons->is_surveyed && image_is_loader(module->image))
			survey(module);
		if (module->taught == TAUGHT_NOTHING)
			mark_entered(task, module);
		VEC_FOR_EACH (lesson, &lessons->all)
			if (lesson_is_due(*lesson, module, habits))
				lesson_apply(task, module, *lesson);
		module->taught = due;
	}
}

bool lessons_survey(struct task *task, const struct site *site)
{
	const struct module *module = code_module_at(code_of(task), site->address);
	const struct lessons *lessons = lessons_of(module->image);

	if (lessons->is_surveyed || !is_c_library(module->image))
		return false;
	survey(module);

	bool is_batched = batch_begin(task);

	VEC_FOR_EACH (lesson, &lessons->all)
		if ((*lesson)->kind == LESSON_SYSCALL)
			lesson_apply(task, module, *lesson);
	if (is_batched)
		batch_end(task);
	return site->hook || jumps_have_lead_in(code_of(task), site->address);
}

void lessons_teach_syscall(struct task *task, uint64_t number)
{
	struct habits *habits = habits_of(task);

	plans_teach_syscall(task, number);
	if (habits && number < SYSCALL_RULES)
		habits->syscalls[number] = true;
}

void lessons_teach_rules(struct task *task)
{
	const struct habits *habits = habits_of(task);
	struct agent *agent = agent_of(task);

	agent->learns_habits = !habits || !habits->are_known;
	for (uint64_t number = 0; number < SYSCALL_RULES; number++)
		if (agent->learns_habits ? plans_is_common(number) : habits->syscalls[number])
			plans_teach_syscall(task, number);
}

void lessons_learn_habits(struct task *task)
{
	const struct agent *agent = agent_of(task);
	struct habits *habits = agent->learns_habits ? habits_of(task) : NULL;
	struct syscall_rule rules[SYSCALL_RULES];

	if (!habits)
		return;

	struct hook *hooks = xcalloc(agent->hooks.count, sizeof *hooks);

	if (agent_read_tables(task, offsetof(struct agent_tables, syscalls), rules, sizeof rules) &&
	    agent_read_tables(task, offsetof(struct agent_tables, hooks), hooks,
			      agent->hooks.count * sizeof *hooks)) {
		habits->are_known = true;
		for (size_t number = 0; number < SYSCALL_RULES; number++)
			habits->syscalls[number] |= rules[number].was_used;
		for (size_t i = 1; i < agent->hooks.count; i++)
			if (hooks[i].flags & HOOK_WAS_USED)
				habit_add(task, agent->hooks.items[i].address);
	}
	free(hooks);
}
