/* What we know of one space's code, and all that we have done to it. */
#ifndef STRATA_PROBE_CODE_H
#define STRATA_PROBE_CODE_H

#include "capture/arch/call.h"
#include "capture/arch/scan.h"
#include "capture/ptrace/task.h"
#include "capture/symbols/image.h"
#include "range.h"

/* How far the lessons of capture/patch/lessons.h have been applied to a module. */
enum taught { TAUGHT_NOTHING, TAUGHT_MAPPED, TAUGHT_SETTLED };

/* An image, as one space has it mapped. */
struct module {
	struct image *image;
	uint64_t bias;
	uint64_t start, end; /* Of one executable mapping. */
	ino_t inode;
	uint64_t file_base;         /* Where the file would start, going by that mapping. */
	VEC(struct image *) pinned; /* See modules_pin. */
	bool is_main, is_go;
	bool is_closed;     /* Its image is only pinned, not held. */
	bool is_changed;    /* strata has written to it. */
	bool has_own_pages; /* So has the program, or it may have. */
	bool is_writable;   /* It was when it was first seen. */
	bool is_caller;     /* Its library calls are traced. */
	bool has_unwatched_imports;
	enum taught taught;
	bool is_settled; /* The loader has filled in its data, and we have acted on that. */
};

/* Memory that we mapped for stubs. It only fills up, so a thread is never left in a dead stub. */
struct area {
	uint64_t start, size, used;
	uint64_t made_for; /* An address in the code. */
	uint64_t made_at;  /* By tracer.clock. */
	VEC(struct mark) marks;
};

struct code {
	struct map sites;                  /* By address. */
	VEC(struct site *) unmapped_sites; /* Gone, but open calls still point to them. */
	VEC(struct module) modules;
	VEC(struct area) areas;
	VEC(struct range) lead_ins; /* Those that have a jump: see capture/arch/lead_in.h. */
	struct map writable_pages;  /* See capture/probe/rewriting.h. */
	uint64_t entry;             /* The program's entry point. */
	bool awaits_program; /* The loader was run as a command, and that is its own entry. */
	uint64_t edition;    /* It counts the changes to what the modules say of their pages. */
	bool knows_vdso;     /* Without probes, it is read only once it has made a system call. */
	bool has_jumps;
	bool has_shadow_stack; /* A thread was seen to turn one on. */
	uint64_t errno_offset; /* From the thread pointer, or 0 until it is known. */
};

/* The task's space has these from now on. Returns NULL if its memory is out of reach. */
struct code *code_open(struct task *task);
void code_free(struct space *space);

/*
 * Gives a forked child its own copy, before it runs. Changes that the parent's other threads caused
 * during the fork may or may not have reached the child's memory, so they are made again.
 */
void code_fork(struct task *child, const struct task *parent);

static inline struct code *code_of(const struct task *task)
{
	return task_space(task)->code;
}

/* The bytes at `address` as the program has them, without our changes. Returns how many came. */
size_t code_read(struct task *task, uint64_t address, uint8_t *into, size_t size);
bool code_decode(struct task *task, uint64_t address, struct insn *insn);

struct memory_reader code_memory(struct task *task);

const struct module *code_module_at(const struct code *code, uint64_t address);

/* Whether the range lies over the code or the data of any module. */
bool code_images_overlap(const struct code *code, struct range range);

/* The module's section of instructions around `address`, as in its file but at mapped addresses. */
bool module_range_at(const struct module *module, uint64_t address, struct code_range *range);

#endif
