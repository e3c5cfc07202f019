/* The agent's clock on aarch64 is the virtual counter. */
#include "capture/patch/scale.h"

/* The second barrier keeps later loads, of the rings' heads, from overtaking it. */
uint64_t ticks_now(void)
{
	uint64_t ticks;

	__asm__ volatile("isb; mrs %0, cntvct_el0; isb" : "=r"(ticks) : : "memory");
	return ticks;
}

/* The architecture requires that of it. */
bool ticks_are_trusted(void)
{
	return true;
}
