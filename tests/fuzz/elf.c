/*
 * ELF files: notes, symbols, the dynamic section, unwind tables, Go's table and DWARF. An input is
 * a file, and is asked all that tracing would ask.
 */
#include <sanitizer/asan_interface.h>

#include "capture/symbols/gotable.h"
#include "capture/symbols/rules.h"
#include "capture/symbols/source.h"
#include "core/desc/descriptions.h"
#include "fuzz.h"

enum { ASKED_MAX = 48, PAGE = 4096 };

static volatile size_t text_read;

static void text_touch(const char *text)
{
	text_read = text ? strlen(text) : 0;
}

static void description_compile(struct image *image, const char *text)
{
	if (text)
		descriptions_load_symbol(image_abi(image), "f", text);
}

static void address_ask(struct image *image, uint64_t address)
{
	struct source_frame frames[MOST_SOURCE_FRAMES];
	const uint8_t *code;
	uint64_t size;

	image_function_at(image, address);
	image_code_at(image, address);
	image_code_bytes(image, address, 16, &code);
	rules_at(image, address);
	gotable_frame_size(image, address, &size);
	for (size_t i = source_frames(image, address, frames); i-- > 0;) {
		text_touch(frames[i].function);
		text_touch(frames[i].file);
	}
}

static void functions_ask(struct image *image)
{
	const struct image_function *functions;
	size_t count = image_functions(image, &functions);

	for (size_t i = 0; i < MIN(count, ASKED_MAX); i++) {
		const struct image_function *function = &functions[i];

		text_touch(demangle(function->name));
		free(image_folded_name(image, function));
		image_lookup(image, function->name);
		image_exports_function(image, function->name);
		description_compile(image, image_describe(image, function));
		address_ask(image, function->address + function->size / 2);
	}
}

static void links_ask(struct image *image)
{
	const struct image_import *imports;
	uint64_t below;

	for (size_t i = image_imports(image, &imports); i-- > 0;)
		text_touch(imports[i].name);
	image_links_to(image, "environ");
	image_got(image);
	image_is_static(image);
	image_static_errno(image, &below);
	image_errno_slot(image);
}

static void probes_ask(struct image *image)
{
	const struct image_usdt *probes;
	const uint64_t *addresses;

	for (size_t i = image_usdts(image, &probes); i-- > 0;) {
		text_touch(probes[i].provider);
		text_touch(probes[i].name);
		description_compile(image, probes[i].description);
	}
	image_line_addresses(image, "specimen.c", 30, &addresses);
}

void fuzz_elf(struct cursor input)
{
	struct snapshot snapshot;
	const char *why;

	if (!snapshot_blank(&snapshot, input.left))
		return;
	memcpy(snapshot.bytes, input.next, input.left);

	struct elffile *file = elffile_if_loadable(elffile_of_snapshot(&snapshot, &why), &why);
	size_t slack = PAGE - 1 - snapshot.size % PAGE;

	if (!file)
		return;
	__asan_poison_memory_region(snapshot.bytes + snapshot.size + 1, slack);

	struct image *image = image_new(file, "/nowhere/specimen");

	image_is_go(image);
	probes_ask(image);
	links_ask(image);
	functions_ask(image);
	__asan_unpoison_memory_region(snapshot.bytes + snapshot.size + 1, slack);
	image_release(image);
}
