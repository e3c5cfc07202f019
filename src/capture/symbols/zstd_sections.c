/*
 * The copy has the headers and the uncompressed debug sections where the file has them. Unpacked
 * sections follow the file's end, and their headers point there. The gaps take no memory.
 */
#include "capture/symbols/zstd_sections.h"

#include <zstd.h>

#include "core/base/text.h"

enum { COMPRESSED_BY_ZSTD = 2, ALIGNMENT = 8 };

/* In words: the fields of a compression header, and those of a section header after its type. */
enum { PACKED_SIZE = 1, PACKED_DATA = 3 };
enum { SECTION_FLAGS = 0, SECTION_OFFSET = 2, SECTION_SIZE = 3 };

static bool is_packed(struct elffile *file, const struct section *section)
{
	return starts_with(section->name, ".debug_") && section->header.sh_flags & SHF_COMPRESSED &&
	       section->header.sh_size > PACKED_DATA * file->word_size &&
	       uint_at(elffile_contents(file, &section->header), 0, 4) == COMPRESSED_BY_ZSTD;
}

/* A size that DWARF's offsets could not span is cut, and the section then fails to unpack. */
static size_t unpacked_size(struct elffile *file, const struct section *section)
{
	return MIN(uint_at(elffile_contents(file, &section->header), PACKED_SIZE * file->word_size,
			   file->word_size),
		   UINT32_MAX);
}

static size_t aligned(size_t size)
{
	return (size + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
}

bool zstd_sections_exist(struct elffile *file)
{
	VEC_FOR_EACH (section, &file->sections)
		if (is_packed(file, section))
			return true;
	return false;
}

static bool copy_in_place(struct snapshot *copy, const struct elffile *file, struct cursor bytes)
{
	if (bytes.left)
		memcpy(copy->bytes + (bytes.next - file->snapshot.bytes), bytes.next, bytes.left);
	copy->copied_size += bytes.left;
	return bytes.left;
}

static size_t section_header_size(const struct elffile *file)
{
	return gelf_fsize(file->elf, ELF_T_SHDR, 1, EV_CURRENT);
}

static bool unpack_section(struct snapshot *copy, struct elffile *file,
			   const struct section *section, uint64_t offset)
{
	struct cursor packed = elffile_contents(file, &section->header);
	uint64_t size = unpacked_size(file, section);
	uint64_t flags = section->header.sh_flags & ~(uint64_t)SHF_COMPRESSED;
	size_t word = file->word_size;
	uint8_t *fields = copy->bytes + file->header.e_shoff +
			  (section - file->sections.items) * section_header_size(file) +
			  offsetof(GElf_Shdr, sh_flags);

	memcpy(fields + SECTION_FLAGS * word, &flags, word);
	memcpy(fields + SECTION_OFFSET * word, &offset, word);
	memcpy(fields + SECTION_SIZE * word, &size, word);
	copy->copied_size += size;
	return ZSTD_decompress(copy->bytes + offset, size, packed.next + PACKED_DATA * word,
			       packed.left - PACKED_DATA * word) == size;
}

static bool fill(struct snapshot *copy, struct elffile *file)
{
	const struct section *names = &file->sections.items[file->header.e_shstrndx];
	size_t end = aligned(file->snapshot.size);

	copy->copied_size = 0;
	copy_in_place(copy, file, elffile_range(file, 0, sizeof(Elf64_Ehdr)));
	if (!copy_in_place(copy, file,
			   elffile_range(file, file->header.e_shoff,
					 file->sections.count * section_header_size(file))))
		return false;
	VEC_FOR_EACH (section, &file->sections) {
		if (is_packed(file, section)) {
			if (!unpack_section(copy, file, section, end))
				return false;
			end += aligned(unpacked_size(file, section));
		} else if (section == names || starts_with(section->name, ".debug_")) {
			copy_in_place(copy, file, elffile_contents(file, &section->header));
		}
	}
	return true;
}

struct elffile *zstd_sections_unpack(struct elffile *file)
{
	size_t size = aligned(file->snapshot.size);
	struct snapshot copy;
	const char *why;

	VEC_FOR_EACH (section, &file->sections)
		if (is_packed(file, section))
			size += aligned(unpacked_size(file, section));
	if (!snapshot_blank(&copy, size))
		return NULL;
	if (fill(&copy, file))
		return elffile_of_snapshot(&copy, &why);
	snapshot_free(&copy);
	return NULL;
}
