/*
 * libunwind's own way to find tables fails for lld's layout and for static programs, and where it
 * finds none it guesses. So it takes one step at a time, and is handed the one entry that applies.
 */
#include "capture/symbols/libunwind.h"

#include <libunwind.h>

/* Exported for libunwind-ptrace's sake, but in no header. */
int UNW_OBJ(dwarf_search_unwind_table)(unw_addr_space_t space, unw_word_t ip, unw_dyn_info_t *table,
				       unw_proc_info_t *info, int needs_rules, void *context);

/* Where the search table pretends to be: no process can have memory there. */
static const uint64_t TABLE_ADDRESS = 0x8000000000000000;

struct step {
	struct unwind_cursor *cursor;
	uint64_t pc, bias;
	const struct fde *fde;
};

static int find_proc_info(unw_addr_space_t space, unw_word_t ip, unw_proc_info_t *info,
			  int needs_rules, void *context)
{
	const struct step *step = context;
	unw_dyn_info_t table = {
		.start_ip = step->bias + step->fde->start,
		.end_ip = step->bias + step->fde->end,
		.format = UNW_INFO_FORMAT_REMOTE_TABLE,
		.u.rti = { .segbase = step->bias + step->fde->address,
			   .table_len = 1,
			   .table_data = TABLE_ADDRESS },
	};

	if (ip < table.start_ip || ip >= table.end_ip)
		return -UNW_EINVALIDIP;
	return UNW_OBJ(dwarf_search_unwind_table)(space, ip, &table, info, needs_rules, context);
}

static void put_unwind_info(unw_addr_space_t space, unw_proc_info_t *info, void *context)
{
	(void)space, (void)info, (void)context;
}

static int get_dyn_info_list_addr(unw_addr_space_t space, unw_word_t *address, void *context)
{
	(void)space, (void)address, (void)context;
	return -UNW_ENOINFO;
}

static int access_mem(unw_addr_space_t space, unw_word_t address, unw_word_t *value, int is_write,
		      void *context)
{
	const struct step *step = context;

	(void)space;
	if (is_write)
		return -UNW_EINVAL;
	if (address != TABLE_ADDRESS)
		return unwind_cursor_read(step->cursor, address, sizeof *value, value)
			       ? 0
			       : -UNW_EINVAL;

	/* Two 32-bit offsets from the base, which is the entry: of the code, and of the entry. */
	*value = (uint32_t)(step->fde->start - step->fde->address);
	return 0;
}

static int access_reg(unw_addr_space_t space, unw_regnum_t reg, unw_word_t *value, int is_write,
		      void *context)
{
	const struct step *step = context;

	(void)space;
	if (is_write || reg < 0 || reg > UNW_REG_IP)
		return -UNW_EBADREG;
	*value = reg == UNW_REG_IP ? step->pc : step->cursor->regs.general[reg];
	return 0;
}

struct unw_addr_space *libunwind_new(void)
{
	unw_accessors_t accessors = {
		.find_proc_info = find_proc_info,
		.put_unwind_info = put_unwind_info,
		.get_dyn_info_list_addr = get_dyn_info_list_addr,
		.access_mem = access_mem,
		.access_reg = access_reg,
	};
	unw_addr_space_t space = unw_create_addr_space(&accessors, 0);

	if (space)
		unw_set_caching_policy(space, UNW_CACHE_GLOBAL);
	return space;
}

void libunwind_free(struct unw_addr_space *space)
{
	unw_destroy_addr_space(space);
}

void libunwind_forget(struct unw_addr_space *space)
{
	unw_flush_cache(space, 0, 0);
}

bool libunwind_step(struct unw_addr_space *space, struct unwind_cursor *cursor, uint64_t pc,
		    const struct fde *fde, uint64_t bias)
{
	struct step step = { cursor, pc, bias, fde };
	struct registers caller;
	unw_cursor_t unw;

	if (unw_init_remote(&unw, space, &step) < 0 || unw_step(&unw) < 0 ||
	    unw_get_reg(&unw, UNW_REG_IP, &caller.ip) < 0)
		return false;
	for (int reg = 0; reg < (int)dwarf_register_count(ABI_X86_64); reg++)
		if (unw_get_reg(&unw, reg, &caller.general[reg]) < 0)
			caller.general[reg] = 0;
	cursor->regs = caller;
	return true;
}
