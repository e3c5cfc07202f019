/* Prologues are not analysed on aarch64, so only DWARF and the convention locate arguments. */
#include "capture/symbols/prologue.h"

void prologue_read(struct prologue *prologue, struct image *image, uint64_t entry)
{
	(void)image;
	(void)entry;
	*prologue = (struct prologue){ 0 };
}

uint64_t prologue_stack_reads(struct image *image, const struct image_function *function)
{
	(void)image;
	(void)function;
	return 0;
}
