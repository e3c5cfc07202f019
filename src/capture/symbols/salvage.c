#include "capture/symbols/salvage.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "core/base/proc.h"

static bool same_file(const struct mapping *one, const struct mapping *other)
{
	return one->inode == other->inode && one->device == other->device &&
	       !strcmp(one->path, other->path);
}

/* The mapping of the file's first page that is nearest below `mapping`. */
static const struct mapping *find_head(const struct maps *maps, const struct mapping *mapping)
{
	const struct mapping *head = NULL;

	VEC_FOR_EACH (each, &maps->all) {
		if (each->start > mapping->start)
			break;
		/* lld's segments share pages, so several in a row can map the first one. */
		if (same_file(each, mapping) && !each->offset &&
		    !(head && same_file(each - 1, mapping) && !each[-1].offset))
			head = each;
	}
	return head;
}

static struct elffile *read_head(int memory, const struct mapping *head, const char **why)
{
	struct snapshot snapshot;
	size_t size = head->inode ? (size_t)getpagesize() : head->end - head->start;

	if (!snapshot_blank(&snapshot, size)) {
		*why = strerror(errno);
		return NULL;
	}
	if (pread(memory, snapshot.bytes, size, (off_t)head->start) == (ssize_t)size)
		return elffile_if_loadable(elffile_of_snapshot(&snapshot, why), why);
	*why = "its file is out of reach, and its memory can't be read";
	snapshot_free(&snapshot);
	return NULL;
}

/* glibc adds the bias to some entries of the dynamic section, where the others are far below it. */
static void unrelocate(struct snapshot *snapshot, const struct elffile *head, uint64_t bias)
{
	const GElf_Phdr *dynamic = elffile_segment(head, PT_DYNAMIC);
	size_t word = head->word_size;

	if (!dynamic || !snapshot_bytes(snapshot, dynamic->p_offset, dynamic->p_filesz))
		return;
	for (size_t at = word; at + word <= dynamic->p_filesz; at += 2 * word) {
		uint8_t *location = snapshot->bytes + dynamic->p_offset + at;
		uint64_t value = uint_at((struct cursor){ location, word }, 0, word);

		value -= value >= bias ? bias : 0;
		memcpy(location, &value, word);
	}
}

static void drop_section_headers(struct snapshot *snapshot, enum abi abi)
{
	if (abi == ABI_I386) {
		Elf32_Ehdr *header = (Elf32_Ehdr *)snapshot->bytes;

		header->e_shoff = header->e_shnum = header->e_shstrndx = 0;
	} else {
		Elf64_Ehdr *header = (Elf64_Ehdr *)snapshot->bytes;

		header->e_shoff = header->e_shnum = header->e_shstrndx = 0;
	}
}

static struct elffile *read_segments(int memory, const struct elffile *head, uint64_t start,
				     const char **why)
{
	const GElf_Phdr *first = elffile_segment(head, PT_LOAD);
	uint64_t bias = start - (first->p_vaddr - first->p_offset), size = head->snapshot.size;
	struct snapshot snapshot;

	VEC_FOR_EACH (segment, &head->segments)
		if (segment->p_type == PT_LOAD)
			size = MAX(size, segment->p_offset + segment->p_filesz);
	*why = "its file is out of reach, and it is not loaded whole";
	if (!snapshot_blank(&snapshot, size))
		return NULL;
	VEC_FOR_EACH (segment, &head->segments) {
		if (segment->p_type == PT_LOAD &&
		    (!snapshot_bytes(&snapshot, segment->p_offset, segment->p_filesz) ||
		     pread(memory, snapshot.bytes + segment->p_offset, segment->p_filesz,
			   (off_t)(bias + segment->p_vaddr)) != (ssize_t)segment->p_filesz)) {
			snapshot_free(&snapshot);
			return NULL;
		}
	}
	unrelocate(&snapshot, head, bias);
	drop_section_headers(&snapshot, head->abi);
	return elffile_if_loadable(elffile_of_snapshot(&snapshot, why), why);
}

static struct elffile *salvage_from(int memory, pid_t pid, const struct mapping *mapping,
				    const char **why)
{
	struct maps maps;

	/* The vDSO is mapped whole, section headers and all. */
	if (!mapping->inode)
		return read_head(memory, mapping, why);
	maps_read(&maps, pid);
	*why = "its file is out of reach, and its header is not mapped";

	const struct mapping *first = find_head(&maps, mapping);
	struct elffile *head = first ? read_head(memory, first, why) : NULL;
	struct elffile *file = head ? read_segments(memory, head, first->start, why) : NULL;

	elffile_free(head);
	maps_free(&maps);
	return file;
}

struct elffile *salvage_file(pid_t pid, const struct mapping *mapping, const char **why)
{

	int memory = open(proc_path(pid, "mem").text, O_RDONLY | O_CLOEXEC);

	if (memory < 0) {
		*why = strerror(errno);
		return NULL;
	}

	struct elffile *file = salvage_from(memory, pid, mapping, why);

	close(memory);
	return file;
}

bool salvage_alike(struct elffile *one, struct elffile *other)
{
	struct cursor id = elffile_note(one, "GNU", NT_GNU_BUILD_ID);
	struct cursor other_id = elffile_note(other, "GNU", NT_GNU_BUILD_ID);

	if (one->snapshot.size != other->snapshot.size || id.left != other_id.left)
		return false;
	if (id.left)
		return !memcmp(id.next, other_id.next, id.left);
	return !memcmp(one->snapshot.bytes, other->snapshot.bytes, one->snapshot.size);
}
