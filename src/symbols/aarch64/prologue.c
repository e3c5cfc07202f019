/* No instruction of aarch64 is followed, so DWARF and the convention are the only witnesses. */
#include "symbols/prologue.h"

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
