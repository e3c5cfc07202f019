#include "capture/probe/survey.h"

#include <stdlib.h>

#include "capture/probe/place.h"
#include "capture/probe/probe.h"
#include "capture/probe/probed.h"
#include "capture/probe/unmatched.h"
#include "capture/ptrace/tracer.h"
#include "core/base/diag.h"
#include "core/base/privilege.h"
#include "core/base/text.h"
#include "core/desc/signature.h"
#include "core/event/allocators.h"

static void plan(struct survey *survey, uint64_t address, struct probe probe)
{
	VEC_PUSH(&survey->probes, (struct planned){ .address = address, .probe = probe });
}

/* Every program has these, and nobody who asks for all of its functions means them. */
static bool is_start_up_code(const char *name)
{
	static const char *const names[] = {
		"_start_c",
		"_init",
		"_fini",
		"call_weak_fn",
		"frame_dummy",
		"register_tm_clones",
		"deregister_tm_clones",
		"__do_global_dtors_aux",
		"_dl_relocate_static_pie",
		"__libc_csu_init",
		"__libc_csu_fini",
	};

	for (size_t i = 0; i < ARRAY_LENGTH(names); i++)
		if (strcmp(name, names[i]) == 0)
			return true;
	return starts_with(name, "__x86.get_pc_thunk.");
}

/* A report finds the functions that it asked for by their plain names. */
static struct probed *probed_function(struct image *image, const struct image_function *function)
{
	const struct symbol plain = { .name = demangle(function->name),
				      .module = image_name(image) };
	char *folded =
		signature_prefers_prototype(&plain) ? NULL : image_folded_name(image, function);
	struct probed *probed =
		probed_new(LAYER_FUNC, image_abi(image), image, folded ? folded : plain.name);

	probed->shares_body = folded != NULL;
	probed->resolver = function->is_ifunc ? function->address : 0;
	free(folded);
	return probed;
}

static void plan_function(struct survey *survey, struct image *image,
			  const struct image_function *function)
{
	struct probed *probed = probed_function(image, function);

	if (function->is_ifunc) {
		plan(survey, function->address, (struct probe){ .ifunc = probed });
		return;
	}
	probed->function = function;
	plan(survey, image_entry_site(image, function->address),
	     (struct probe){ .openings[OPENING_FUNCTION] = probed });
}

/* Any other IFUNC of the image may choose the same code as a selected one. */
static void plan_unselected_ifuncs(struct survey *survey, struct image *image)
{
	const struct image_function *functions;
	size_t count = image_functions(image, &functions);
	struct map resolvers = { 0 };

	VEC_FOR_EACH (planned, &survey->probes)
		if (planned->probe.ifunc)
			map_put(&resolvers, planned->address, survey);
	for (size_t i = 0; resolvers.count && i < count; i++) {
		if (!functions[i].is_ifunc || map_get(&resolvers, functions[i].address))
			continue;

		struct probed *probed = probed_function(image, &functions[i]);

		probed->is_unselected = true;
		plan(survey, functions[i].address, (struct probe){ .ifunc = probed });
		map_put(&resolvers, functions[i].address, survey);
	}
	map_free(&resolvers);
}

/* The name that the user gave is the one to quote, if there is one. */
static void explain_inlined(struct image *image, bool is_main)
{
	const char *const *names, *module = image_name(image), *example = NULL;
	size_t count = image_inlined_functions(image, &names);
	enum match best = MATCH_NONE;
	bool has_others = false;

	for (size_t i = 0; i < count; i++) {
		const struct candidate candidate = { demangle(names[i]), names[i], module,
						     is_main };
		enum match match = nameset_match(probe_options->func, &candidate);

		has_others |= match && example && strcmp(example, candidate.name) != 0;
		if (match > best)
			example = candidate.name;
		best = MAX(best, match);
	}
	if (example)
		diag_warn("calls of %s%s that were inlined in %s are left out; to see such a copy "
			  "passed, name one of its lines as FILE:LINE",
			  example, has_others ? " and of other functions" : "", module);
}

static void survey_functions(struct survey *survey, struct image *image, bool is_main)
{
	const struct image_function *functions;
	size_t count = image_functions(image, &functions);

	if (image_is_salvaged(image))
		diag_warn("the file of %s is gone or replaced, so only its exported functions are "
			  "sure to be found; %s to read the old file",
			  image_name(image), PRIVILEGE_REMEDY(CAP_SYS_ADMIN));
	if (image_is_go(image) && !tracer.options->follow)
		diag_warn("%s is a Go program, whose goroutines move among threads; add -f to see "
			  "all its calls",
			  image_name(image));
	for (const struct image_function *next = functions; next < functions + count; next++) {
		const struct candidate candidate = { demangle(next->name), next->name,
						     image_name(image), is_main };
		enum match match = nameset_match(probe_options->func, &candidate);

		if (match == MATCH_BROAD && (next->is_alias || next->is_ifunc || next->not_called ||
					     is_start_up_code(next->name)))
			continue;
		if (match != MATCH_NONE && next->not_called)
			diag_warn("can't trace %s in %s as a function: %s; to see it passed, name "
				  "%s+0",
				  candidate.name, candidate.module, next->not_called, next->name);
		else if (match != MATCH_NONE)
			plan_function(survey, image, next);
	}
	plan_unselected_ifuncs(survey, image);
	if (nameset_covers_as_written(probe_options->func, image_name(image), is_main))
		explain_inlined(image, is_main);
}

static void survey_points(struct survey *survey, struct image *image, bool is_main)
{
	const char *module = image_name(image), *text;

	for (size_t cursor = 0;
	     (text = nameset_next_name(probe_options->func, &cursor, module, is_main));) {
		struct places places = { 0 };

		if (places_find(&places, image, text))
			nameset_match(probe_options->func,
				      &(struct candidate){ text, NULL, module, is_main });

		struct probed *probed = NULL;

		VEC_FOR_EACH (address, &places.addresses) {
			probed = probed ? probed
					: probed_new(LAYER_FUNC, image_abi(image), image, text);
			probed->symbol.is_point = true;
			plan(survey, *address, (struct probe){ .openings[OPENING_POINT] = probed });
		}
		free(places.addresses.items);
	}
}

static void survey_usdts(struct survey *survey, struct image *image)
{
	const struct image_usdt *usdts;
	size_t count = image_usdts(image, &usdts);

	for (const struct image_usdt *next = usdts; next < usdts + count; next++) {
		char *name = xasprintf("%s:%s", next->provider, next->name);

		if (nameset_match(
			    probe_options->usdt,
			    &(struct candidate){ name, next->name, image_name(image), true })) {
			struct probed *probed =
				probed_new(LAYER_USDT, image_abi(image), image, name);

			probed->symbol.is_point = true;
			probed->symbol.description = next->description;
			probed->loans = next->loans;
			VEC_PUSH(&survey->probes,
				 (struct planned){ next->address,
						   { .openings[OPENING_USDT] = probed },
						   next->semaphore });
		}
		free(name);
	}
}

/* Nothing about a free needs its return, so it is probed as a point, at half the price. */
static void plan_allocator(struct survey *survey, struct image *image,
			   const struct allocator *allocator, uint64_t address)
{
	struct probed *probed = probed_new(LAYER_FUNC, image_abi(image), image, allocator->name);
	struct probe probe = { 0 };

	probed->symbol.description = allocator->description;
	probed->symbol.is_point = !allocator->size;
	probe.openings[allocator->size ? OPENING_FUNCTION : OPENING_POINT] = probed;
	plan(survey, image_entry_site(image, address), probe);
}

static void survey_allocators(struct survey *survey, struct image *image)
{
	for (const struct allocator *next = allocators; next->name; next++) {
		char *symbols = xstrdup(next->symbols), *rest = symbols;

		for (char *mark; (mark = strchr(symbols, '?'));)
			*mark = image_abi(image) == ABI_I386 ? 'j' : 'm';
		for (const char *symbol; (symbol = strsep(&rest, " "));) {
			uint64_t address = image_lookup(image, symbol);

			if (address)
				plan_allocator(survey, image, next, address);
		}
		free(symbols);
	}
}

static uint8_t roles_needed(void)
{
	const struct probe_options *options = probe_options;

	return (options->lib || options->func || options->allocators ? ROLE_SETJMP | ROLE_SET_IP
								     : 0) |
	       (options->lib ? ROLE_DLSYM : 0) |
	       (options->lib_from || options->usdt ? ROLE_DLOPEN : 0);
}

static void survey_roles(struct survey *survey, struct image *image)
{
	static const struct {
		const char *name;
		enum role role;
	} roles[] = {
		{ "setjmp", ROLE_SETJMP },        { "_setjmp", ROLE_SETJMP },
		{ "sigsetjmp", ROLE_SETJMP },     { "__sigsetjmp", ROLE_SETJMP },
		{ "_Unwind_SetIP", ROLE_SET_IP }, { "dlopen", ROLE_DLOPEN },
		{ "dlmopen", ROLE_DLOPEN },       { "dlsym", ROLE_DLSYM },
		{ "dlvsym", ROLE_DLSYM },
	};

	for (size_t i = 0; i < ARRAY_LENGTH(roles); i++) {
		uint64_t address =
			roles[i].role & roles_needed() ? image_lookup(image, roles[i].name) : 0;

		if (address)
			plan(survey, image_entry_site(image, address),
			     (struct probe){ .roles = roles[i].role });
	}
}

static void survey_clear(void *survey)
{
	free(((struct survey *)survey)->probes.items);
}

const struct survey *survey_probes(struct image *image, bool is_main)
{
	static const struct image_memo kinds[2] = { { sizeof(struct survey), survey_clear },
						    { sizeof(struct survey), survey_clear } };
	struct survey *survey = image_memo(image, &kinds[is_main]);
	const char *module = image_name(image);

	if (survey->is_made)
		return survey;
	survey->is_made = true;
	unmatched_note(image, is_main);
	if (probe_options->allocators)
		survey_allocators(survey, image);
	if (probe_options->func && nameset_covers(probe_options->func, module, is_main)) {
		survey_functions(survey, image, is_main);
		survey_points(survey, image, is_main);
	}
	if (probe_options->usdt && nameset_covers(probe_options->usdt, module, true))
		survey_usdts(survey, image);
	survey_roles(survey, image);
	return survey;
}
