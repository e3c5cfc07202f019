/*
 * An image is one ELF file, read lazily and shared by all the processes that map it. It is
 * untrusted. Addresses here are the file's own: add the bias for a process's. All that these
 * functions return lasts as long as the image does.
 *
 * While an image is *held*, strata has its file mapped, which keeps the file system busy and a
 * deleted file's space in use. So it is held only for as long as a traced process has it mapped
 * too. A *pin* keeps what was read of it, but not the file. With neither, it waits in a bounded
 * cache.
 */
#ifndef STRATA_SYMBOLS_IMAGE_H
#define STRATA_SYMBOLS_IMAGE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#include "abi.h"
#include "capture/arch/scan.h"
#include "capture/symbols/demangle.h"
#include "capture/symbols/maps.h"
#include "registers.h"

struct image;

/*
 * The very file that `pid` has mapped there, even if it was deleted or replaced or lies in another
 * mount namespace; or the vDSO. NULL, with the reason in *why, if it can't be had or is not ELF.
 * The caller holds the image that either of these returns.
 */
struct image *image_of_mapping(pid_t pid, const struct mapping *mapping, const char **why);
struct image *image_of_path(const char *path, const char **why);

/* Only an image that is held already can be held again. Each of these takes NULL too. */
void image_hold(struct image *image);
void image_release(struct image *image);
void image_pin(struct image *image);
void image_unpin(struct image *image);

/* Something that another folder works out once for each image, and that is freed with it. */
struct image_memo {
	size_t size;
	void (*clear)(void *memo); /* Frees what it points to. May be NULL. */
};

/* The image's memo of that kind, which is all zero at first. */
void *image_memo(struct image *image, const struct image_memo *kind);

const char *image_name(const struct image *image); /* The file name, without folders. */
enum abi image_abi(const struct image *image);
bool image_is_salvaged(const struct image *image); /* Its file was out of reach. */
bool image_is_static(const struct image *image);   /* It needs no shared library. */
bool image_is_loader(const struct image *image);   /* The dynamic one. */
bool image_is_go(const struct image *image);

/* Where it starts if it is a program, or else 0. */
uint64_t image_program_entry(const struct image *image);

/*
 * The bias of an image, from one of its executable mappings. False if the loader would not map so.
 */
bool image_bias(const struct image *image, const struct mapping *mapping, uint64_t *bias);

/* The lowest and highest address of all its loaded segments. */
void image_extent(const struct image *image, uint64_t *start, uint64_t *end);

/* Instructions as the file has them: an executable section, or segment if there are no sections. */
struct image_code {
	uint64_t address;
	size_t size;
	const uint8_t *bytes;
	bool is_plt;
};

size_t image_code(struct image *image, const struct image_code **code);
const struct image_code *image_code_at(struct image *image, uint64_t address);

/* The rest of these don't read all the code, which in a large program takes milliseconds. */
uint64_t image_code_end(const struct image *image);

/* Up to `size` bytes from `address` on, if that is in the code. Returns how many. */
size_t image_code_bytes(struct image *image, uint64_t address, size_t size, const uint8_t **bytes);

/* An image's instructions from `address` on, up to `size` bytes. Empty if there are none. */
struct code_range image_range(struct image *image, uint64_t address, uint64_t size);

/* Where the function at `address` is watched. */
uint64_t image_entry_site(struct image *image, uint64_t address);

/* Whether a mapping symbol says that the code holds data there, such as a literal pool. */
bool image_is_data(struct image *image, uint64_t address);

/* Copies from an offset in the file. */
bool image_peek(const struct image *image, uint64_t offset, void *into, size_t size);

struct image_function {
	uint64_t address, size;
	const char *name; /* As in the file, without a version; module+0xOFFSET if it has none. */
	bool is_alias;    /* The entry before it has the same address and a better name. */
	bool is_ifunc;    /* The code at `address` is the resolver. */
	bool is_exported;
	bool is_global; /* Other files of the program can call it. */
	bool is_weak;   /* Or of an old version: the marks of an alias. */
	bool is_unnamed;
	/* Its description expects %rbx, not %rdx, as the second register of a result. */
	bool is_go;
	/*
	 * Why its first instruction does not find a return address where a call leaves it, or NULL:
	 * the entry point, a .cold part, a signal trampoline.
	 */
	const char *not_called;
};

/* All its functions from every source, by address, without PLT stubs. */
size_t image_functions(struct image *image, const struct image_function **functions);

/* Where the unwind tables have the code around `address` begin, or 0. It reads no symbols. */
uint64_t image_unwound_start(struct image *image, uint64_t address);

/* The function, never an alias, that holds `address`, or NULL. */
const struct image_function *image_function_at(struct image *image, uint64_t address);

/*
 * NULL unless different functions were folded into the body of `function`, which is one of
 * image_functions. Then this is the name for that body, "pears or apples", which the caller frees.
 */
char *image_folded_name(struct image *image, const struct image_function *function);

/* The symbol names of the functions that have inlined copies. A name may come more than once. */
size_t image_inlined_functions(struct image *image, const char *const **names);

/* A symbol's address from .dynsym or .symtab, cheaply: no debug file is opened. 0 if absent. */
uint64_t image_lookup(struct image *image, const char *name);

/* Whether .dynsym defines `name` as a function or IFUNC. */
bool image_exports_function(struct image *image, const char *name);

/* Whether .dynsym has `name` at all, defined or not. */
bool image_links_to(struct image *image, const char *name);

/* Whether .dynsym leaves a function `name` undefined. After the second, that needs no file. */
bool image_needs(struct image *image, const char *name);
void image_read_needs(struct image *image);

/* A word that the dynamic loader fills with a function's address. */
struct image_import {
	uint64_t slot;
	const char *name;
	enum { IMPORT_JUMP_SLOT, IMPORT_GOT, IMPORT_DATA } kind;
};

/* By slot. Imports of data objects are left out; those of no known type are in. */
size_t image_imports(struct image *image, const struct image_import **imports);

/* DT_PLTGOT, which an i386 PLT finds in %ebx. 0 if there is none. */
uint64_t image_got(struct image *image);

/*
 * How far below the thread pointer a static executable, or musl's shared libc, keeps errno; false
 * if unknown. If it is above, the distance wraps around.
 */
bool image_static_errno(struct image *image, uint64_t *below);

/* For a shared libc: the GOT slot that holds errno's offset from the thread pointer, or 0. */
uint64_t image_errno_slot(struct image *image);

/* The function's arguments and result from DWARF, for struct symbol's description, or NULL. */
const char *image_describe(struct image *image, const struct image_function *function);

/* Where the code for a source line starts, once for each function or inlined copy that has it. */
size_t image_line_addresses(struct image *image, const char *file, unsigned line,
			    const uint64_t **addresses);

struct image_usdt {
	uint64_t address, semaphore; /* The semaphore is 0 if there is none. */
	const char *provider, *name;
	const char *description; /* Of its arguments, for struct symbol. */
	struct slot_loans loans;
};

size_t image_usdts(struct image *image, const struct image_usdt **probes);

#endif
