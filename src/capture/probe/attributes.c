#include "capture/probe/attributes.h"

#include <stdlib.h>

#include "capture/probe/area.h"
#include "capture/ptrace/proc_snapshot.h"
#include "capture/ptrace/tracer.h"
#include "capture/remote/memory.h"
#include "capture/symbols/unwind.h"
#include "core/event/stack.h"

static bool module_errno_offset(struct task *task, const struct module *module, uint64_t *offset)
{
	uint64_t slot = image_errno_slot(module->image);

	if (slot) {
		*offset = memory_word(task, module->bias + slot);
		return *offset != 0;
	}
	if (!image_static_errno(module->image, offset))
		return false;
	*offset = -*offset;
	return true;
}

bool attributes_errno_offset(struct task *task, uint64_t *offset)
{
	struct code *code = code_of(task);

	if (!code)
		return false;
	/* Until the loader has been there, the slot holds an offset within libc's own storage. */
	VEC_FOR_EACH (module, &code->modules)
		if (!code->errno_offset && module->is_settled &&
		    module_errno_offset(task, module, offset))
			code->errno_offset = *offset;
	*offset = code->errno_offset;
	return *offset != 0;
}

bool attributes_tell_errno(struct task *task, struct buf *answer)
{
	uint64_t offset;
	int32_t value;

	if (!attributes_errno_offset(task, &offset))
		return false;

	uint64_t address = regs_thread_pointer(task_regs(task), task->tid) + offset;

	if (task->process->abi == ABI_I386)
		address = (uint32_t)address;
	if (!memory_read(task, address, &value, sizeof value))
		return false;
	buf_add(answer, &value, sizeof value);
	return true;
}

/* 0 if all that it looks up goes through getenv, as far as its symbols tell. */
static enum environ_reader environ_reader_of(const struct module *module)
{
	struct image *image = module->image;

	if (module->is_main &&
	    (image_is_go(image) || (image_is_static(image) && !image_lookup(image, "getenv"))))
		return READER_WITHOUT_GETENV;
	if (image_exports_function(image, "__libc_start_main"))
		return 0;
	return image_links_to(image, "environ") || image_links_to(image, "__environ")
		       ? READER_OF_ENVIRON
		       : 0;
}

bool attributes_tell_environ_readers(struct task *task, struct buf *answer)
{
	const struct code *code = code_of(task);

	if (!code)
		return false;
	VEC_FOR_EACH (module, &code->modules) {
		enum environ_reader reader = environ_reader_of(module);

		if (reader)
			buf_printf(answer, "%c%s%c", reader, image_name(module->image), '\0');
	}
	return true;
}

static size_t read_for_unwinder(void *task, uint64_t address, void *into, size_t size)
{
	int error;

	return memory_read_some(task, address, into, size, &error);
}

struct unwind_start attributes_unwind_start(struct task *task)
{
	struct unwind_start start = {
		.tid = task->tid,
		.abi = task->process->abi,
		.ip = area_original_ip(task, regs_ip(task_regs(task))),
		.after_syscall = regs_syscall_number(task_regs(task)) >= 0,
		.read = read_for_unwinder,
		.context = task,
	};

	call_registers(task_regs(task), start.regs);
	return start;
}

/* Of a thread that has not stopped, only the stack pointer and the address are known. */
static void walk_sleeper(struct task *task, struct buf *stack)
{
	struct unwind_start start = { .tid = task->tid,
				      .read = read_for_unwinder,
				      .context = task };
	uint64_t sleeps = proc_snapshot_sleeps(task->tid);
	struct proc_snapshot proc_snapshot;
	struct buf walked = { 0 };
	struct stack_frame frame;

	if (proc_snapshot_take(&proc_snapshot, task->tid)) {
		start.abi = proc_snapshot.abi;
		start.ip = area_original_ip(task, proc_snapshot.ip);
		start.after_syscall = proc_snapshot.number >= 0;
		start.regs[abi_registers(proc_snapshot.abi)->sp] = proc_snapshot.sp;
		unwinder_walk(task_space(task)->stacks, &start, &walked);
	}

	struct stack_reader reader = stack_read((const uint8_t *)walked.bytes, walked.size);
	bool has_slept_on = proc_snapshot_take(&proc_snapshot, task->tid) &&
			    sleeps == proc_snapshot_sleeps(task->tid);

	while (has_slept_on && stack_next(&reader, &frame))
		stack_add_frame(stack, &frame);
	if (!has_slept_on) {
		stack_add_cut(stack, "the thread moved while it was read");
	} else if (reader.cut) {
		char *cut =
			xasprintf("%s, and the thread was left asleep, with its registers unread",
				  reader.cut);

		stack_add_cut(stack, cut);
		free(cut);
	}
	buf_free(&walked);
}

bool attributes_tell_stack(struct task *task, struct buf *answer)
{
	const struct trace_options *options = tracer.options;
	struct space *space = task_space(task);

	if (!options->stacks)
		return false;
	if (!space->stacks)
		space->stacks = unwinder_new(options->unwinder, options->stacks > 1);
	if (!task_is_stopped(task)) {
		walk_sleeper(task, answer);
		return true;
	}

	struct unwind_start start = attributes_unwind_start(task);

	unwinder_walk(space->stacks, &start, answer);
	return true;
}
