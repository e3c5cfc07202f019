#include "capture/symbols/gotable.h"

#include "capture/symbols/dynamic.h"
#include "capture/symbols/span.h"

static const uint32_t GO_1_16 = 0xfffffffa, GO_1_18 = 0xfffffff0, GO_1_20 = 0xfffffff1;

enum { NOTE_GO_BUILD_ID = 4, HEADER_SIZE = 8, FLAG_TOP_FRAME = 1, FLAG_WRITES_SP = 2 };

/* Words into the runtime's `moduledata`, which begins with the table's address. */
enum { MODULE_NAMES = 1, MODULE_TEXT = 22, MODULE_DATA = 38, MODULE_DATA_1_20 = 40 };

/* Bytes into a function's record, after its address. */
enum {
	FUNC_NAME = 0,
	FUNC_ARGUMENT_BYTES = 4,
	FUNC_FRAME_SIZES = 12,
	FUNC_FILES = 16,
	FUNC_LINES = 20,
	FUNC_TABLE_COUNT = 24,
	FUNC_UNIT = 28,
	FUNC_FLAGS = 33,
	FUNC_FLAGS_1_20 = 37,
};

/* After its flags come a count of its data, the offsets of its tables, and those of its data. */
enum { FLAGS_TO_DATA_COUNT = 2, FLAGS_TO_TABLES = 3, TABLE_INLINING = 2, DATA_INLINED_CALLS = 3 };

/*
 * The record of an inlined call: its size, and where it has the callee's name and the call's
 * address.
 */
static const struct inlined_layout {
	uint8_t size, name, location;
} INLINED = { 20, 12, 16 }, INLINED_1_20 = { 16, 4, 8 };

struct gotable {
	uint32_t version;
	uint8_t quantum; /* Lengths of code count in these. */
	uint64_t data;   /* The address of the functions' data, or 0. */
	struct cursor names, units, files, values, records;
	VEC(struct go_function) functions;
};

bool image_is_go(const struct image *image)
{
	return elffile_section(image->file, ".go.buildinfo") ||
	       elffile_section(image->file, ".gopclntab") ||
	       elffile_note(image->file, "Go", NOTE_GO_BUILD_ID).left;
}

static struct cursor skipping(struct cursor bytes, uint64_t size)
{
	const uint8_t *skipped;

	return cursor_take(&bytes, size, &skipped) ? bytes : (struct cursor){ 0 };
}

static uint64_t header_word(struct cursor table, size_t word_size, size_t index)
{
	return uint_at(table, HEADER_SIZE + index * word_size, word_size);
}

/* Which word of the header has the first offset: 1.18 put the address of the code before it. */
static size_t first_offset(uint32_t version)
{
	return version == GO_1_16 ? 2 : 3;
}

static bool is_header(struct cursor table, size_t word)
{
	uint32_t version = uint_at(table, 0, 4);

	if (version != GO_1_16 && version != GO_1_18 && version != GO_1_20)
		return false;

	uint64_t names = header_word(table, word, first_offset(version));
	uint64_t records = header_word(table, word, first_offset(version) + 4);

	return !uint_at(table, 4, 2) && uint_at(table, 7, 1) == word && names && names < 256 &&
	       names < records && records < table.left;
}

/* An external linker may merge the table into another section, and stripping drops its symbol. */
static uint64_t find_table(struct image *image)
{
	struct elffile *file = image->file;
	const GElf_Shdr *section = elffile_section(file, ".gopclntab");

	if (section)
		return section->sh_addr;
	VEC_FOR_EACH (segment, &file->segments) {
		if (segment->p_type != PT_LOAD)
			continue;

		struct cursor bytes = elffile_at(file, segment->p_vaddr, segment->p_filesz);

		for (size_t at = -segment->p_vaddr % 4; at < bytes.left; at += 4)
			if (is_header(skipping(bytes, at), file->word_size))
				return segment->p_vaddr + at;
	}
	return 0;
}

static uint64_t module_word(struct image *image, uint64_t module, size_t index)
{
	return module ? dynamic_pointer_at(image, module + index * image->file->word_size) : 0;
}

static uint64_t find_module(struct image *image, uint64_t table, uint64_t names)
{
	uint64_t module = 0;

	do
		module = dynamic_next_pointer_to(image, table, module);
	while (module && module_word(image, module, MODULE_NAMES) != names);
	return module;
}

/* What functions' addresses count from. The newest versions leave the header's word empty. */
static uint64_t find_text(struct image *image, uint64_t table, uint64_t module)
{
	uint64_t text = dynamic_pointer_at(image, table + HEADER_SIZE + 2 * image->file->word_size);

	text = text ? text : image_lookup(image, "runtime.text");
	return text ? text : module_word(image, module, MODULE_TEXT);
}

/*
 * `rest` is the function's record from its flags on. Before 1.18, data had pointers, not offsets.
 */
static void read_inlining(const struct gotable *go, struct go_function *function,
			  uint64_t table_count, struct cursor rest)
{
	bool has_calls = go->version != GO_1_16 &&
			 uint_at(rest, FLAGS_TO_DATA_COUNT, 1) > DATA_INLINED_CALLS;

	if (table_count > TABLE_INLINING)
		function->inlining = uint_at(rest, FLAGS_TO_TABLES + 4 * TABLE_INLINING, 4);
	function->inlined_calls =
		has_calls
			? uint_at(rest, FLAGS_TO_TABLES + 4 * (table_count + DATA_INLINED_CALLS), 4)
			: UINT32_MAX;
}

static void read_functions(struct gotable *go, uint64_t count, size_t width, uint64_t text)
{
	size_t flags_at = go->version == GO_1_20 ? FUNC_FLAGS_1_20 : FUNC_FLAGS;

	for (size_t i = 0; i < MIN(count, go->records.left / (2 * width)); i++) {
		uint64_t offset = uint_at(go->records, (2 * i + 1) * width, width);
		struct cursor record = skipping(go->records, offset + width);
		struct go_function function = {
			.start = text + uint_at(go->records, 2 * i * width, width),
			.end = text + uint_at(go->records, (2 * i + 2) * width, width),
			.name = string_at(go->names, uint_at(record, FUNC_NAME, 4)),
			.is_outermost = uint_at(record, flags_at, 1) & FLAG_TOP_FRAME,
			.switches_stack = uint_at(record, flags_at, 1) & FLAG_WRITES_SP,
			.argument_bytes = uint_at(record, FUNC_ARGUMENT_BYTES, 4),
			.frame_sizes = uint_at(record, FUNC_FRAME_SIZES, 4),
			.files = uint_at(record, FUNC_FILES, 4),
			.lines = uint_at(record, FUNC_LINES, 4),
			.unit = uint_at(record, FUNC_UNIT, 4),
		};

		read_inlining(go, &function, uint_at(record, FUNC_TABLE_COUNT, 4),
			      skipping(record, flags_at));
		/* The linker's markers, and C code that it linked in, have no frame sizes. */
		if (function.start < function.end && *function.name && function.frame_sizes)
			VEC_PUSH(&go->functions, function);
	}
	SPAN_SORT(&go->functions);
}

static void read_table(struct gotable *go, struct image *image)
{
	size_t word = image->file->word_size;
	uint64_t address = find_table(image);
	struct cursor table = elffile_at(image->file, address, UINT64_MAX);
	struct cursor *parts[] = { &go->names, &go->units, &go->files, &go->values, &go->records };

	if (!is_header(table, word))
		return;
	go->version = uint_at(table, 0, 4);
	go->quantum = uint_at(table, 6, 1);
	for (size_t i = 0; i < ARRAY_LENGTH(parts); i++)
		*parts[i] =
			skipping(table, header_word(table, word, first_offset(go->version) + i));

	uint64_t count = header_word(table, word, 0);

	if (go->version == GO_1_16) {
		read_functions(go, count, word, 0);
		return;
	}

	uint64_t module = find_module(image, address, address + (go->names.next - table.next));
	uint64_t text = find_text(image, address, module);

	go->data =
		module_word(image, module, go->version == GO_1_20 ? MODULE_DATA_1_20 : MODULE_DATA);
	if (text)
		read_functions(go, count, 4, text);
}

static const struct gotable *gotable_of(struct image *image)
{
	if (!image->gotable) {
		image->gotable = xcalloc(1, sizeof *image->gotable);
		if (image_is_go(image))
			read_table(image->gotable, image);
	}
	return image->gotable;
}

size_t gotable_functions(struct image *image, const struct go_function **functions)
{
	*functions = gotable_of(image)->functions.items;
	return image->gotable->functions.count;
}

const struct go_function *gotable_find(struct image *image, uint64_t address)
{
	const struct go_function *function = SPAN_FLOOR(&gotable_of(image)->functions, address);

	return function && address < function->end ? function : NULL;
}

/* Values by address are pairs of a zigzag change of value and a length of code. -1 if absent. */
static int32_t value_at(const struct gotable *go, uint32_t table, uint64_t into_function)
{
	struct cursor in = skipping(go->values, table);
	uint64_t change, length, reached = 0;
	uint32_t value = -1;

	while (table && cursor_varint(&in, &change) && (change || !reached) &&
	       cursor_varint(&in, &length)) {
		value += change & 1 ? ~(change >> 1) : change >> 1;
		reached += length * go->quantum;
		if (into_function < reached)
			return (int32_t)value;
	}
	return -1;
}

bool gotable_frame_size(struct image *image, uint64_t address, uint64_t *size)
{
	const struct go_function *function = gotable_find(image, address);

	if (!function)
		return false;

	int32_t value = value_at(image->gotable, function->frame_sizes, address - function->start);

	*size = value;
	return value >= 0;
}

static bool read_line(const struct gotable *go, const struct go_function *function,
		      uint64_t into_function, struct source_frame *frame)
{
	int32_t index = value_at(go, function->files, into_function);
	int32_t line = value_at(go, function->lines, into_function);

	if (index < 0 || line < 0)
		return false;

	uint64_t file = uint_at(go->units, 4 * ((uint64_t)function->unit + index), 4);

	*frame = (struct source_frame){ "", string_at(go->files, file), line };
	return true;
}

/* "" unless a name starts there, which shows that the record was read where it really is. */
static const char *name_at(const struct gotable *go, uint64_t offset)
{
	return offset && !uint_at(go->names, offset - 1, 1) ? string_at(go->names, offset) : "";
}

/* The line tables give the innermost callee's line. Its record has an address with its caller's. */
size_t gotable_frames(struct image *image, uint64_t address,
		      struct source_frame frames[MOST_SOURCE_FRAMES])
{
	const struct go_function *function = gotable_find(image, address);
	const struct gotable *go = image->gotable;
	const struct inlined_layout *layout = go->version == GO_1_20 ? &INLINED_1_20 : &INLINED;
	int64_t inner = INT64_MAX;

	if (!function)
		return 0;

	uint64_t location = address - function->start;

	for (size_t i = 0; i < MOST_SOURCE_FRAMES && read_line(go, function, location, &frames[i]);
	     i++) {
		int64_t index = value_at(go, function->inlining, location);

		if (index < 0)
			return i + 1;
		if (index >= inner || !go->data || function->inlined_calls == UINT32_MAX)
			break;

		struct cursor call = elffile_at(
			image->file, go->data + function->inlined_calls + index * layout->size,
			layout->size);

		frames[i].function = name_at(go, uint_at(call, layout->name, 4));
		if (!*frames[i].function)
			break;
		location = uint_at(call, layout->location, 4);
		inner = index;
	}
	return 0;
}

void gotable_free(struct gotable *gotable)
{
	free(gotable->functions.items);
	free(gotable);
}
