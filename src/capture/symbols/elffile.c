#include "capture/symbols/elffile.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

static const char NOT_ELF[] = "it is not an ELF file";

struct cursor elffile_range(struct elffile *file, uint64_t offset, uint64_t size)
{
	const uint8_t *bytes = snapshot_bytes(&file->snapshot, offset, size);

	return (struct cursor){ bytes, bytes ? size : 0 };
}

struct cursor elffile_contents(struct elffile *file, const GElf_Shdr *section)
{
	if (!section || section->sh_type == SHT_NOBITS)
		return (struct cursor){ 0 };
	return elffile_range(file, section->sh_offset, section->sh_size);
}

struct cursor elffile_at(struct elffile *file, uint64_t address, uint64_t size)
{
	VEC_FOR_EACH (segment, &file->segments) {
		uint64_t into = address - segment->p_vaddr;

		if (segment->p_type == PT_LOAD && into < segment->p_filesz)
			return elffile_range(file, segment->p_offset + into,
					     MIN(size, segment->p_filesz - into));
	}
	return (struct cursor){ 0 };
}

Elf_Data *elffile_table(struct elffile *file, struct cursor bytes, Elf_Type type)
{
	if (!bytes.left)
		return NULL;
	return elf_getdata_rawchunk(file->elf, bytes.next - file->snapshot.bytes, bytes.left, type);
}

const GElf_Phdr *elffile_segment(const struct elffile *file, uint32_t type)
{
	VEC_FOR_EACH (segment, &file->segments)
		if (segment->p_type == type)
			return segment;
	return NULL;
}

struct elffile *elffile_if_loadable(struct elffile *file, const char **why)
{
	if (!file || (elffile_segment(file, PT_LOAD) &&
		      (file->header.e_type == ET_EXEC || file->header.e_type == ET_DYN)))
		return file;
	*why = "it is neither a program nor a shared library";
	elffile_free(file);
	return NULL;
}

const GElf_Shdr *elffile_section(const struct elffile *file, const char *name)
{
	VEC_FOR_EACH (section, &file->sections)
		if (!strcmp(section->name, name))
			return &section->header;
	return NULL;
}

const GElf_Shdr *elffile_section_of_type(const struct elffile *file, uint32_t type)
{
	VEC_FOR_EACH (section, &file->sections)
		if (section->header.sh_type == type)
			return &section->header;
	return NULL;
}

struct note_search {
	const char *owner;
	uint32_t type;
	bool (*take)(void *context, struct cursor body);
	void *context;
};

/* False once the search is over. */
static bool search_notes(struct elffile *file, struct cursor notes, uint64_t alignment,
			 const struct note_search *search)
{
	Elf_Data *table = elffile_table(file, notes, alignment == 8 ? ELF_T_NHDR8 : ELF_T_NHDR);
	GElf_Nhdr note;

	for (size_t at = 0, name, body; (at = gelf_getnote(table, at, &note, &name, &body));)
		if (note.n_type == search->type && !strcmp(string_at(notes, name), search->owner) &&
		    !search->take(search->context,
				  (struct cursor){ notes.next + body, note.n_descsz }))
			return false;
	return true;
}

void elffile_notes(struct elffile *file, const char *owner, uint32_t type,
		   bool (*take)(void *context, struct cursor body), void *context)
{
	const struct note_search search = { owner, type, take, context };

	VEC_FOR_EACH (section, &file->sections)
		if (section->header.sh_type == SHT_NOTE &&
		    !search_notes(file, elffile_contents(file, &section->header),
				  section->header.sh_addralign, &search))
			return;
	if (file->sections.count)
		return;
	VEC_FOR_EACH (segment, &file->segments)
		if (segment->p_type == PT_NOTE &&
		    !search_notes(file, elffile_range(file, segment->p_offset, segment->p_filesz),
				  segment->p_align, &search))
			return;
}

static bool keep_first(void *context, struct cursor body)
{
	*(struct cursor *)context = body;
	return false;
}

struct cursor elffile_note(struct elffile *file, const char *owner, uint32_t type)
{
	struct cursor body = { 0 };

	elffile_notes(file, owner, type, keep_first, &body);
	return body;
}

/* False unless this machine can run it: no other code can be searched. */
static bool abi_of_header(const GElf_Ehdr *header, enum abi *abi)
{
	static const struct {
		unsigned machine, class;
		enum abi runs_on;
	} kinds[ABI_COUNT] = {
		[ABI_X86_64] = { EM_X86_64, ELFCLASS64, ABI_X86_64 },
		[ABI_I386] = { EM_386, ELFCLASS32, ABI_X86_64 },
		[ABI_AARCH64] = { EM_AARCH64, ELFCLASS64, ABI_AARCH64 },
	};

	for (*abi = 0; *abi < ABI_COUNT; (*abi)++)
		if (kinds[*abi].machine == header->e_machine &&
		    kinds[*abi].class == header->e_ident[EI_CLASS])
			return kinds[*abi].runs_on == ABI_NATIVE &&
			       header->e_ident[EI_DATA] == ELFDATA2LSB;
	return false;
}

/* libelf reads the section headers as it opens a file, so they are fetched without its help. */
static const char *fetch_headers(struct elffile *file)
{
	struct cursor start = elffile_range(file, 0, sizeof(Elf64_Ehdr));
	GElf_Ehdr *header = &file->header;

	if (!start.left || memcmp(start.next, ELFMAG, SELFMAG) != 0)
		return NOT_ELF;

	Elf *alone = elf_memory((char *)file->snapshot.bytes, start.left);
	bool is_valid = gelf_getehdr(alone, header);

	elf_end(alone);
	if (!is_valid)
		return "its ELF header is damaged";

	bool is_64 = header->e_ident[EI_CLASS] == ELFCLASS64;

	if (!abi_of_header(header, &file->abi))
		return "it is for another kind of processor";
	file->word_size = abi_word_size(file->abi);
	elffile_range(file, header->e_phoff,
		      header->e_phnum * (is_64 ? sizeof(Elf64_Phdr) : sizeof(Elf32_Phdr)));
	elffile_range(file, header->e_shoff,
		      header->e_shnum * (is_64 ? sizeof(Elf64_Shdr) : sizeof(Elf32_Shdr)));
	return NULL;
}

static void read_sections(struct elffile *file)
{
	struct section section;

	for (size_t i = 0; i < file->header.e_shnum; i++) {
		if (!gelf_getshdr(elf_getscn(file->elf, i), &section.header))
			break;
		VEC_PUSH(&file->sections, section);
	}
	if (file->header.e_shstrndx >= file->sections.count) {
		file->sections.count = 0;
		return;
	}

	struct cursor names =
		elffile_contents(file, &file->sections.items[file->header.e_shstrndx].header);

	VEC_FOR_EACH (each, &file->sections)
		each->name = string_at(names, each->header.sh_name);
}

static const char *read_headers(struct elffile *file)
{
	const char *why = fetch_headers(file);
	GElf_Phdr segment;

	if (why)
		return why;
	file->elf = elf_memory((char *)file->snapshot.bytes, file->snapshot.size);
	for (int i = 0; i < file->header.e_phnum && gelf_getphdr(file->elf, i, &segment); i++)
		VEC_PUSH(&file->segments, segment);
	if (!file->elf)
		return "its section headers are damaged";
	read_sections(file);
	return NULL;
}

struct elffile *elffile_of_snapshot(struct snapshot *snapshot, const char **why)
{
	struct elffile *file = xcalloc(1, sizeof *file);

	elf_version(EV_CURRENT);
	file->snapshot = *snapshot;
	*why = read_headers(file);
	if (!*why)
		return file;
	elffile_free(file);
	return NULL;
}

static const char *take_snapshot(struct snapshot *snapshot, int fd, struct stat *status)
{
	if (fstat(fd, status) < 0)
		return strerror(errno);
	if (!status->st_size)
		return NOT_ELF;
	return snapshot_of_file(snapshot, fd, status->st_size) ? NULL : strerror(errno);
}

struct elffile *elffile_open(const char *path, struct stat *status, const char **why)
{
	struct snapshot snapshot;

	/* Merely opening a device or a FIFO has effects. */
	if (stat(path, status) == 0 && !S_ISREG(status->st_mode)) {
		*why = "it is not a regular file";
		return NULL;
	}

	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);

	if (fd < 0) {
		*why = strerror(errno);
		return NULL;
	}
	*why = take_snapshot(&snapshot, fd, status);
	close(fd);
	return *why ? NULL : elffile_of_snapshot(&snapshot, why);
}

void elffile_free(struct elffile *file)
{
	if (!file)
		return;
	elf_end(file->elf);
	snapshot_free(&file->snapshot);
	free(file->segments.items);
	free(file->sections.items);
	free(file);
}
