#include "capture/symbols/dynamic.h"

#include "capture/symbols/span.h"

enum role { ROLE_OTHER, ROLE_JUMP_SLOT, ROLE_GOT, ROLE_WORD, ROLE_RELATIVE, ROLE_TLS_OFFSET };

static const uint32_t RELOCATION_TYPES[ABI_COUNT][ROLE_TLS_OFFSET + 1] = {
	[ABI_X86_64] = { R_X86_64_NONE, R_X86_64_JUMP_SLOT, R_X86_64_GLOB_DAT, R_X86_64_64,
			 R_X86_64_RELATIVE, R_X86_64_TPOFF64 },
	[ABI_I386] = { R_386_NONE, R_386_JMP_SLOT, R_386_GLOB_DAT, R_386_32, R_386_RELATIVE,
		       R_386_TLS_TPOFF },
	[ABI_AARCH64] = { R_AARCH64_NONE, R_AARCH64_JUMP_SLOT, R_AARCH64_GLOB_DAT, R_AARCH64_ABS64,
			  R_AARCH64_RELATIVE, R_AARCH64_TLS_TPREL },
};

struct relocation {
	uint64_t slot, addend;
	uint32_t symbol;
	enum role role;
};

struct gnu_hash {
	uint64_t buckets, chains; /* Addresses. */
	uint32_t bucket_count, first_symbol;
};

struct dynamic {
	struct symtab symbols;
	struct gnu_hash hash;
	VEC(struct image_import) imports;
	bool has_read_imports;
	uint64_t errno_slot;
	bool has_sought_errno;
};

/* The value of the first entry with that tag, or 0. */
static uint64_t tag_value(struct elffile *file, uint64_t wanted)
{
	const GElf_Phdr *segment = elffile_segment(file, PT_DYNAMIC);
	uint64_t tag, value;

	if (!segment)
		return 0;

	struct cursor in = elffile_at(file, segment->p_vaddr, segment->p_filesz);

	while (cursor_uint(&in, file->word_size, &tag) && tag != DT_NULL &&
	       cursor_uint(&in, file->word_size, &value))
		if (tag == wanted)
			return value;
	return 0;
}

static struct cursor tag_bytes(struct elffile *file, uint64_t tag, uint64_t size)
{
	uint64_t address = tag_value(file, tag);

	return address ? elffile_at(file, address, size) : (struct cursor){ 0 };
}

static uint64_t load(struct elffile *file, uint64_t address, size_t size)
{
	return uint_at(elffile_at(file, address, size), 0, size);
}

/* The relocations of data, then those of the PLT. */
struct relocations {
	struct elffile *file;
	struct cursor tables[2];
	bool have_addends;
};

static struct relocations relocations_of(struct elffile *file)
{
	bool have_addends = file->abi != ABI_I386;

	return (struct relocations){
		.file = file,
		.tables = { tag_bytes(file, have_addends ? DT_RELA : DT_REL,
				      tag_value(file, have_addends ? DT_RELASZ : DT_RELSZ)),
			    tag_bytes(file, DT_JMPREL, tag_value(file, DT_PLTRELSZ)) },
		.have_addends = have_addends,
	};
}

static bool relocations_next(struct relocations *all, struct relocation *relocation)
{
	struct cursor *in = &all->tables[!all->tables[0].left];
	size_t word = all->file->word_size;
	uint64_t info;

	if (!cursor_uint(in, word, &relocation->slot) || !cursor_uint(in, word, &info))
		return false;
	if (!all->have_addends)
		relocation->addend = load(all->file, relocation->slot, word);
	else if (!cursor_uint(in, word, &relocation->addend))
		return false;

	uint32_t type = word == 8 ? ELF64_R_TYPE(info) : ELF32_R_TYPE(info);

	relocation->symbol = word == 8 ? ELF64_R_SYM(info) : ELF32_R_SYM(info);
	relocation->role = ROLE_TLS_OFFSET;
	while (relocation->role && RELOCATION_TYPES[all->file->abi][relocation->role] != type)
		relocation->role--;
	return true;
}

static struct gnu_hash read_gnu_hash(struct elffile *file)
{
	struct cursor header = tag_bytes(file, DT_GNU_HASH, 16);
	struct gnu_hash hash = { .bucket_count = uint_at(header, 0, 4),
				 .first_symbol = uint_at(header, 4, 4) };

	hash.buckets = tag_value(file, DT_GNU_HASH) + 16 + uint_at(header, 8, 4) * file->word_size;
	hash.chains = hash.buckets + 4 * ((uint64_t)hash.bucket_count - hash.first_symbol);
	return hash;
}

/* No tag has the count. The table goes as far as the hash table or a relocation reaches. */
static size_t count_symbols(struct elffile *file, const struct gnu_hash *hash)
{
	struct cursor buckets = elffile_at(file, hash->buckets, 4 * (uint64_t)hash->bucket_count);
	struct relocations all = relocations_of(file);
	uint64_t last = 0, value;

	while (cursor_uint(&buckets, 4, &value))
		last = MAX(last, value);
	while (last && (value = load(file, hash->chains + 4 * last, 4)) && !(value & 1))
		last++;
	for (struct relocation relocation; relocations_next(&all, &relocation);)
		last = MAX(last, relocation.symbol);
	return MAX(last + 1, uint_at(tag_bytes(file, DT_HASH, 8), 4, 4));
}

static struct dynamic *dynamic_of(struct image *image)
{
	if (image->dynamic)
		return image->dynamic;

	struct elffile *file = image->file;
	struct dynamic *dynamic = image->dynamic = xcalloc(1, sizeof *dynamic);
	const GElf_Shdr *section = elffile_section_of_type(file, SHT_DYNSYM);

	dynamic->hash = read_gnu_hash(file);

	size_t size = section ? section->sh_size
			      : gelf_fsize(file->elf, ELF_T_SYM,
					   count_symbols(file, &dynamic->hash), EV_CURRENT);

	dynamic->symbols = symtab_of_bytes(file, tag_bytes(file, DT_SYMTAB, size),
					   tag_bytes(file, DT_STRTAB, tag_value(file, DT_STRSZ)));
	dynamic->symbols.versions = tag_bytes(file, DT_VERSYM, 2 * dynamic->symbols.count);
	return dynamic;
}

const struct symtab *dynamic_symbols(struct image *image)
{
	return &dynamic_of(image)->symbols;
}

bool image_links_to(struct image *image, const char *name)
{
	struct elf_symbol each;

	for (size_t index = 1; symtab_get(dynamic_symbols(image), index, &each); index++)
		if (strcmp(each.name, name) == 0)
			return true;
	return false;
}

bool image_needs(struct image *image, const char *name)
{
	struct elf_symbol each;

	for (size_t index = 1; symtab_get(dynamic_symbols(image), index, &each); index++)
		if (!each.is_defined && (symbol_is_function(&each) || each.type == STT_NOTYPE) &&
		    strcmp(each.name, name) == 0)
			return true;
	return false;
}

void image_read_needs(struct image *image)
{
	dynamic_of(image);
}

bool dynamic_find(struct image *image, const char *name, struct elf_symbol *symbol)
{
	const struct dynamic *dynamic = dynamic_of(image);
	const struct gnu_hash *hash = &dynamic->hash;
	struct elf_symbol each;
	bool is_found = false;
	uint64_t index = 1;

	/* Without GNU's hash table, which is rare, the whole table is one chain. */
	if (hash->bucket_count)
		index = load(image->file,
			     hash->buckets + 4 * (elf_gnu_hash(name) % hash->bucket_count), 4);
	for (; index && symtab_get(&dynamic->symbols, index, &each); index++) {
		if (each.is_defined && !strcmp(each.name, name) &&
		    (!is_found || symbol->is_old_version)) {
			*symbol = each;
			is_found = true;
		}
		if (hash->bucket_count && load(image->file, hash->chains + 4 * index, 4) & 1)
			break;
	}
	return is_found;
}

uint64_t dynamic_pointer_at(struct image *image, uint64_t address)
{
	struct relocations all = relocations_of(image->file);

	for (struct relocation relocation; relocations_next(&all, &relocation);)
		if (relocation.slot == address && relocation.role == ROLE_RELATIVE)
			return relocation.addend;
	return load(image->file, address, image->file->word_size);
}

uint64_t dynamic_next_pointer_to(struct image *image, uint64_t target, uint64_t after)
{
	struct relocations all = relocations_of(image->file);
	size_t word = image->file->word_size;
	uint64_t next = UINT64_MAX;

	for (struct relocation relocation; relocations_next(&all, &relocation);)
		if (relocation.role == ROLE_RELATIVE && relocation.addend == target &&
		    relocation.slot > after)
			next = MIN(next, relocation.slot);
	VEC_FOR_EACH (segment, &image->file->segments) {
		if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_W))
			continue;

		struct cursor data = elffile_at(image->file, segment->p_vaddr, segment->p_filesz);

		for (size_t at = -segment->p_vaddr % word;
		     at < data.left && segment->p_vaddr + at < next; at += word)
			if (segment->p_vaddr + at > after && uint_at(data, at, word) == target)
				next = segment->p_vaddr + at;
	}
	return next == UINT64_MAX ? 0 : next;
}

bool image_is_static(const struct image *image)
{
	return !tag_value(image->file, DT_NEEDED);
}

bool image_is_loader(const struct image *image)
{
	return image_is_static(image) && tag_value(image->file, DT_SONAME);
}

uint64_t image_program_entry(const struct image *image)
{
	struct elffile *file = image->file;
	bool is_program =
		file->header.e_type == ET_EXEC || (tag_value(file, DT_FLAGS_1) & DF_1_PIE);

	return is_program ? file->header.e_entry : 0;
}

uint64_t image_got(struct image *image)
{
	return tag_value(image->file, DT_PLTGOT);
}

bool image_exports_function(struct image *image, const char *name)
{
	struct elf_symbol symbol;

	return dynamic_find(image, name, &symbol) && symbol_is_function(&symbol);
}

static void add_import(struct dynamic *dynamic, const struct relocation *relocation)
{
	struct image_import import = { .slot = relocation->slot };
	struct elf_symbol symbol;

	if (relocation->role == ROLE_JUMP_SLOT)
		import.kind = IMPORT_JUMP_SLOT;
	else if (relocation->role == ROLE_GOT)
		import.kind = IMPORT_GOT;
	else if (relocation->role == ROLE_WORD && !relocation->addend)
		import.kind = IMPORT_DATA;
	else
		return;
	if (!symtab_get(&dynamic->symbols, relocation->symbol, &symbol) || !*symbol.name ||
	    (!symbol_is_function(&symbol) && symbol.type != STT_NOTYPE))
		return;
	import.name = symbol.name;
	VEC_PUSH(&dynamic->imports, import);
}

static void read_imports(struct dynamic *dynamic, struct elffile *file)
{
	struct relocations all = relocations_of(file);
	size_t kept = 0;

	for (struct relocation relocation; relocations_next(&all, &relocation);)
		add_import(dynamic, &relocation);
	SPAN_SORT(&dynamic->imports);

	/* Some linkers count the PLT's relocations in both tables. */
	VEC_FOR_EACH (import, &dynamic->imports)
		if (!kept || import->slot != dynamic->imports.items[kept - 1].slot)
			dynamic->imports.items[kept++] = *import;
	dynamic->imports.count = kept;
}

size_t image_imports(struct image *image, const struct image_import **imports)
{
	struct dynamic *dynamic = dynamic_of(image);

	if (!dynamic->has_read_imports)
		read_imports(dynamic, image->file);
	dynamic->has_read_imports = true;
	*imports = dynamic->imports.items;
	return dynamic->imports.count;
}

static uint64_t find_errno_slot(struct image *image)
{
	struct elf_symbol wanted, symbol;

	if (!dynamic_find(image, "errno", &wanted) || wanted.type != STT_TLS)
		return 0;

	struct relocations all = relocations_of(image->file);

	/* libc binds its own variables early, so the relocation has an offset and no name. */
	for (struct relocation relocation; relocations_next(&all, &relocation);)
		if (relocation.role == ROLE_TLS_OFFSET &&
		    symtab_get(dynamic_symbols(image), relocation.symbol, &symbol) &&
		    (symbol.is_defined || !relocation.symbol) &&
		    symbol.value + relocation.addend == wanted.value)
			return relocation.slot;
	return 0;
}

uint64_t image_errno_slot(struct image *image)
{
	struct dynamic *dynamic = dynamic_of(image);

	if (!dynamic->has_sought_errno)
		dynamic->errno_slot = find_errno_slot(image);
	dynamic->has_sought_errno = true;
	return dynamic->errno_slot;
}

void dynamic_free(struct dynamic *dynamic)
{
	free(dynamic->imports.items);
	free(dynamic);
}
