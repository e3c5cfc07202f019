#include "capture/probe/altstack.h"

#include "capture/remote/memory.h"

/* How far uc_stack of the kernel's rt_sigframe lies above the handler's first stack pointer. */
static const uint8_t uc_stack_offsets[ABI_COUNT] = {
	[ABI_X86_64] = 24,
	[ABI_I386] = 152,
	[ABI_AARCH64] = 144,
};

/* A stack_t is three words: the start, the flags and the size. It is empty if it can't be read. */
static struct range stack_of_frame(struct task *task, uint64_t sp)
{
	enum abi abi = task->process->abi;
	uint64_t address = sp + uc_stack_offsets[abi], word_size = abi_word_size(abi);
	uint64_t start = 0, size = 0;

	if (!memory_read(task, address, &start, word_size) ||
	    !memory_read(task, address + 2 * word_size, &size, word_size) || !start)
		return (struct range){ 0 };
	return range_of(start, size);
}

void altstack_handler_entered(struct task *task)
{
	/* The signal's frame is at the top, and takes less than this with any registers. */
	enum { SIGNAL_FRAME_MAX = 256 << 10 };
	struct chain *chain = chain_of(task);
	uint64_t sp = regs_sp(task_regs(task));
	struct range range = stack_of_frame(task, sp);
	size_t level = altstack_level(chain, sp);

	if (!range_overlaps(range, range_of(sp, 1)) || range.end - sp > SIGNAL_FRAME_MAX ||
	    (level && chain->signal_stacks.items[level - 1].range.start == range.start))
		return;
	VEC_PUSH(&chain->signal_stacks, (struct signal_stack){ range, sp });
}

void altstack_handler_returns(struct chain *chain, uint64_t sp)
{
	size_t level = altstack_level(chain, sp);

	chain->signal_stacks.count =
		level - (level && sp >= chain->signal_stacks.items[level - 1].entry_sp);
}
