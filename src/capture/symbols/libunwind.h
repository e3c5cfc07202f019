/* The back end that has libunwind read and follow the rules of .eh_frame. It knows x86-64 alone. */
#ifndef STRATA_SYMBOLS_LIBUNWIND_H
#define STRATA_SYMBOLS_LIBUNWIND_H

#include "capture/symbols/unwind_cursor.h"

/* One for each address space. NULL if libunwind can't make one. */
struct unw_addr_space *libunwind_new(void);
void libunwind_free(struct unw_addr_space *space);
void libunwind_forget(struct unw_addr_space *space);

/* Moves to the caller by what `fde` says of the instruction at `pc`, a process's address. */
bool libunwind_step(struct unw_addr_space *space, struct unwind_cursor *cursor, uint64_t pc,
		    const struct fde *fde, uint64_t bias);

#endif
