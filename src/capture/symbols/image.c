/* What an image's headers say: where it is loaded, and which parts of it are instructions. */
#include "capture/symbols/parts.h"
#include "capture/symbols/span.h"
#include "core/base/text.h"

enum { SMALLEST_PAGE = 4096 };

const char *image_name(const struct image *image)
{
	return image->name;
}

enum abi image_abi(const struct image *image)
{
	return image->file->abi;
}

bool image_is_salvaged(const struct image *image)
{
	return !image->file->snapshot.is_copied && !image->file->sections.count;
}

static bool is_code_segment(const GElf_Phdr *segment)
{
	return segment->p_type == PT_LOAD && segment->p_flags & PF_X;
}

static bool is_code_section(const GElf_Shdr *section)
{
	return section->sh_type == SHT_PROGBITS && section->sh_flags & SHF_ALLOC &&
	       section->sh_flags & SHF_EXECINSTR;
}

static bool is_plt(const struct section *section)
{
	return starts_with(section->name, ".plt") || !strcmp(section->name, ".iplt");
}

bool image_bias(const struct image *image, const struct mapping *mapping, uint64_t *bias)
{
	VEC_FOR_EACH (segment, &image->file->segments) {
		if (!is_code_segment(segment) ||
		    mapping->offset < (segment->p_offset & -(uint64_t)SMALLEST_PAGE) ||
		    mapping->offset >= segment->p_offset + segment->p_filesz)
			continue;
		*bias = mapping->start - (segment->p_vaddr - segment->p_offset + mapping->offset);
		if (image->file->header.e_type == ET_DYN || !*bias)
			return true;
	}
	return false;
}

void image_extent(const struct image *image, uint64_t *start, uint64_t *end)
{
	*start = UINT64_MAX;
	*end = 0;
	VEC_FOR_EACH (segment, &image->file->segments) {
		if (segment->p_type != PT_LOAD)
			continue;
		*start = MIN(*start, segment->p_vaddr);
		*end = MAX(*end, segment->p_vaddr + segment->p_memsz);
	}
}

static bool is_in_code_segment(const struct elffile *file, uint64_t address)
{
	VEC_FOR_EACH (segment, &file->segments)
		if (is_code_segment(segment) && address - segment->p_vaddr < segment->p_filesz)
			return true;
	return false;
}

enum code_kind image_code_kind(const struct image *image, uint64_t address)
{
	if (!is_in_code_segment(image->file, address))
		return CODE_NONE;
	VEC_FOR_EACH (section, &image->file->sections)
		if (address - section->header.sh_addr < section->header.sh_size &&
		    is_code_section(&section->header))
			return is_plt(section) ? CODE_PLT : CODE_PLAIN;
	return image->file->sections.count ? CODE_NONE : CODE_PLAIN;
}

/* The bytes come by way of the segments, since those are what the process has. */
static void add_code(struct image *image, uint64_t address, uint64_t size, bool in_plt)
{
	struct cursor bytes = elffile_at(image->file, address, size);

	if (bytes.left && is_in_code_segment(image->file, address))
		VEC_PUSH(&image->code,
			 (struct image_code){ address, bytes.left, bytes.next, in_plt });
}

static void read_code(struct image *image)
{
	if (image->has_read_code)
		return;
	image->has_read_code = true;
	VEC_FOR_EACH (section, &image->file->sections)
		if (is_code_section(&section->header))
			add_code(image, section->header.sh_addr, section->header.sh_size,
				 is_plt(section));
	if (!image->code.count)
		VEC_FOR_EACH (segment, &image->file->segments)
			if (is_code_segment(segment))
				add_code(image, segment->p_vaddr, segment->p_filesz, false);
	SPAN_SORT(&image->code);
}

uint64_t image_code_end(const struct image *image)
{
	uint64_t end = 0;

	VEC_FOR_EACH (segment, &image->file->segments)
		if (is_code_segment(segment))
			end = MAX(end, segment->p_vaddr + segment->p_filesz);
	return end;
}

size_t image_code_bytes(struct image *image, uint64_t address, size_t size, const uint8_t **bytes)
{
	if (image_code_kind(image, address) == CODE_NONE)
		return 0;

	struct cursor code = elffile_at(image->file, address, size);

	if (code.left)
		*bytes = code.next;
	return code.left;
}

bool image_peek(const struct image *image, uint64_t offset, void *into, size_t size)
{
	return snapshot_peek(&image->file->snapshot, offset, into, size);
}

size_t image_code(struct image *image, const struct image_code **code)
{
	read_code(image);
	*code = image->code.items;
	return image->code.count;
}

const struct image_code *image_code_at(struct image *image, uint64_t address)
{
	read_code(image);

	const struct image_code *code = SPAN_FLOOR(&image->code, address);

	return code && address - code->address < code->size ? code : NULL;
}

struct code_range image_range(struct image *image, uint64_t address, uint64_t size)
{
	struct code_range range = { image_abi(image), address, 0, (const uint8_t *)"" };

	range.size = image_code_bytes(image, address, size, &range.bytes);
	return range;
}

uint64_t image_entry_site(struct image *image, uint64_t address)
{
	struct code_range body = image_range(image, address, 2 * (uint64_t)INSN_SIZE_MAX);
	const struct image_function *function =
		image_is_go(image) ? image_function_at(image, address) : NULL;

	if (!function || function->address != address || scan_entry_body(&body) != address)
		return scan_entry_body(&body);
	body = image_range(image, address, function->size);
	return scan_go_body(&body);
}
