/* The agent is one run of bytes with its labels first. It has no data of its own. */
SECTIONS
{
	.text 0 : { KEEP(*(.text.labels)) *(.text*) *(.rodata*) }
	.data : { *(.data*) *(.bss*) }
	/DISCARD/ : { *(.note*) *(.comment) *(.eh_frame*) }
}
ASSERT(SIZEOF(.text) <= 0x8000, "the upper half of the agent's code is for the machine's tables")
ASSERT(SIZEOF(.data) == 0, "the agent must keep its state in struct thread_state")
