/* The section is walked whole, since static programs lack the sorted table of .eh_frame_hdr. */
#include "capture/symbols/ehframe.h"

#include <dwarf.h>

#include "capture/symbols/span.h"

struct region {
	struct elffile *file;
	struct cursor bytes;
	uint64_t address;
};

/* Reads a value in one of the DW_EH_PE forms that linkers leave in a file. */
static bool take_encoded(const struct region *region, struct cursor *in, uint8_t encoding,
			 uint64_t *value)
{
	const uint8_t sizes[8] = { region->file->word_size, 0, 2, 4, 8 };
	uint64_t location = region->address + (in->next - region->bytes.next);
	size_t size = sizes[encoding & 7];

	if (!size || !cursor_uint(in, size, value))
		return false;
	if (encoding & DW_EH_PE_signed)
		*value = sign_extended(*value, size);
	if ((encoding & 0x70) == DW_EH_PE_pcrel)
		*value += location;
	if (region->file->word_size == 4)
		*value = (uint32_t)*value;
	return true;
}

static struct region find_region(struct elffile *file)
{
	const GElf_Shdr *section = elffile_section(file, ".eh_frame");
	const GElf_Phdr *segment = elffile_segment(file, PT_GNU_EH_FRAME);
	struct region header = { .file = file };
	uint64_t start, address;

	/* libdw will want the header either way. */
	if (segment) {
		header.bytes = elffile_range(file, segment->p_offset, segment->p_filesz);
		header.address = segment->p_vaddr;
	}
	if (section)
		return (struct region){ file, elffile_contents(file, section), section->sh_addr };

	struct cursor in = header.bytes;

	if (!cursor_uint(&in, 4, &start) || !take_encoded(&header, &in, start >> 8, &address))
		return (struct region){ .file = file };
	return (struct region){ file, elffile_at(file, address, UINT64_MAX), address };
}

/* What a common entry says about the form of its FDEs. */
struct cie {
	uint64_t offset;
	uint8_t encoding;
	bool has_augmentation;
};

static struct cie read_cie(const struct region *region, Elf_Data *data, uint64_t offset)
{
	struct cie cie = { offset, DW_EH_PE_omit, false };
	Dwarf_CFI_Entry entry;
	Dwarf_Off next;
	uint64_t byte, personality;

	if (dwarf_next_cfi(region->file->header.e_ident, data, true, offset, &next, &entry) != 0 ||
	    !dwarf_cfi_cie_p(&entry))
		return cie;

	struct cursor in = { entry.cie.augmentation_data, entry.cie.augmentation_data_size };

	cie.encoding = DW_EH_PE_absptr;
	cie.has_augmentation = entry.cie.augmentation[0] == 'z';
	for (const char *letter = entry.cie.augmentation; *letter; letter++) {
		if (!strchr("LPR", *letter) || !cursor_uint(&in, 1, &byte))
			continue;
		if (*letter == 'R')
			cie.encoding = byte;
		else if (*letter == 'P')
			take_encoded(region, &in, byte, &personality);
	}
	return cie;
}

/* Whether the instructions move on from the first address before they change any rule. */
static bool opens_as_its_cie(const struct cie *cie, struct cursor in)
{
	const uint8_t *skipped;
	uint64_t size, op;

	if (cie->has_augmentation &&
	    (!cursor_varint(&in, &size) || !cursor_take(&in, size, &skipped)))
		return false;
	while (cursor_uint(&in, 1, &op))
		if (op != DW_CFA_nop)
			return (op > DW_CFA_advance_loc && op < DW_CFA_offset) ||
			       (op >= DW_CFA_advance_loc1 && op <= DW_CFA_advance_loc4);
	return true;
}

static void add_fde(struct ehframe *ehframe, const struct region *region, const struct cie *cie,
		    const Dwarf_FDE *entry, uint64_t offset)
{
	struct cursor in = { entry->start, entry->end - entry->start };
	struct fde fde = { .address = region->address + offset };
	uint64_t size;

	if (!take_encoded(region, &in, cie->encoding, &fde.start) ||
	    !take_encoded(region, &in, cie->encoding & 7, &size) || fde.start + size <= fde.start)
		return;
	fde.end = fde.start + size;
	fde.opening = opens_as_its_cie(cie, in) ? cie->offset + 1 : 0;
	VEC_PUSH(&ehframe->fdes, fde);
}

static void read_fdes(struct ehframe *ehframe, const struct region *region)
{
	Elf_Data data = { .d_buf = (void *)region->bytes.next, .d_size = region->bytes.left };
	struct cie cie = { .offset = UINT64_MAX, .encoding = DW_EH_PE_omit };
	Dwarf_CFI_Entry entry;
	Dwarf_Off next;

	for (Dwarf_Off offset = 0; uint_at(region->bytes, offset, 4); offset = next) {
		if (dwarf_next_cfi(region->file->header.e_ident, &data, true, offset, &next,
				   &entry))
			break;
		if (dwarf_cfi_cie_p(&entry))
			continue;
		if (entry.fde.CIE_pointer != cie.offset)
			cie = read_cie(region, &data, entry.fde.CIE_pointer);
		add_fde(ehframe, region, &cie, &entry.fde, offset);
	}
	SPAN_SORT(&ehframe->fdes);
}

GUARDABLE static void ehframe_read(struct image *image)
{
	struct ehframe *ehframe = image->ehframe = xcalloc(1, sizeof *ehframe);
	struct region region = find_region(image->file);

	read_fdes(ehframe, &region);
	if (ehframe->fdes.count)
		ehframe->cfi = dwarf_getcfi_elf(image->file->elf);
}

const struct ehframe *ehframe_of(struct image *image)
{
	static const struct ehframe none;

	if (!image->ehframe)
		GUARDED(&debug_info_guard, ehframe_read(image));
	return debug_info_guard.has_failed ? &none : image->ehframe;
}

const struct fde *ehframe_find(struct image *image, uint64_t address)
{
	const struct fde *fde = SPAN_FLOOR(&ehframe_of(image)->fdes, address);

	return fde && address < fde->end ? fde : NULL;
}

uint64_t image_unwound_start(struct image *image, uint64_t address)
{
	const struct fde *fde = ehframe_find(image, address);

	return fde ? fde->start : 0;
}

void ehframe_free(struct ehframe *ehframe)
{
	dwarf_cfi_end(ehframe->cfi);
	free(ehframe->fdes.items);
	free(ehframe);
}
