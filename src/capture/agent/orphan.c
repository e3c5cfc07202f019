/* What the agent does once the keeper is gone: see capture/patch/orphan.h. */
#include "capture/agent/agent.h"

enum { ADVICE_DONTNEED = 4, SMALLEST_PAGE = 4096 };

/* The program may have unmapped the code since, and put its data there. */
static bool still_holds(uint64_t address, uint64_t word)
{
	uint64_t in_page = address % SMALLEST_PAGE;

	return own_syscall(__NR_madvise, address - in_page, pointer_to(in_page + sizeof word),
			   ADVICE_POPULATE_READ) == 0 &&
	       word_at(address) == word;
}

void orphan_undo(void)
{
	struct undoing *undoing = pointer_to(AGENT_TABLES + offsetof(struct agent_tables, undoing));

	for (size_t at = 0; undoing->has_selectors && at < SELECTORS_MAX; at += sizeof(uint64_t))
		__atomic_store_n((uint64_t *)pointer_to(AGENT_SELECTORS + at), 0, __ATOMIC_RELAXED);
	/* A second time would discard what the program has written there since the first. */
	if (__atomic_load_n(&undoing->is_done, __ATOMIC_RELAXED))
		return;
	__atomic_store_n(&undoing->is_done, true, __ATOMIC_RELAXED);
	for (uint64_t i = 0; i < undoing->count; i++) {
		const struct changed_code *code = &undoing->code[i];
		struct range range = code->range;

		if (still_holds(range.start, code->first) &&
		    still_holds(range.end - sizeof code->last, code->last))
			own_syscall(__NR_madvise, range.start, pointer_to(range.end - range.start),
				    ADVICE_DONTNEED);
	}
}

uint64_t orphan_way_back(uint32_t hook_index)
{
	return way_back(&tables()->hooks[hook_index]);
}

void orphan_end(void)
{
	enum { KILL = 9 };

	own_syscall(__NR_kill, own_syscall(__NR_getpid, 0, NULL, 0), pointer_to(KILL), 0);
	__builtin_trap();
}
