/* Sets of signals, and what signals say about system calls. */
#include <linux/audit.h>
#include <stdio.h>
#include <string.h>

#include "core/desc/syscalls.h"
#include "show/decode/decode.h"
#include "show/decode/walk.h"

/* A set that is at least two thirds full is shown by what it lacks. */
static void emit_signal_set(struct walk *walk, uint64_t set, uint32_t size)
{
	bool is_inverted = (uint32_t)__builtin_popcountll(set) >= size * 8 * 2 / 3;
	enum group_kind kind = is_inverted ? GROUP_SET_EXCEPT : GROUP_SET;

	emit_open(walk, kind);
	for (set = number_narrow(is_inverted ? ~set : set, size, false); set; set &= set - 1) {
		int signal = __builtin_ctzll(set) + 1;

		emit_constant(walk, signal_name(signal) + strlen("SIG"), signal);
	}
	emit_close(walk, kind);
}

CALLBACK(signal_set)
{
	uint32_t size = via->type->size;

	emit_signal_set(walk, region_uint(via->region, 0, size), size);
}

/* On as much of a set as there is room for. */
CALLBACK(partial_signal_set)
{
	struct region *region = via->region;

	if (region->room == 0 || region->room > sizeof(uint64_t))
		emit_number(walk, NUMBER_POINTER, region->address);
	else if (region_load(walk, region, region->room))
		emit_signal_set(walk, region_uint(region, 0, region->room),
				(region->room + 3) / 4 * 4);
	else
		emit_unreadable(walk, region);
}

/* What sigreturn restores. */
CALLBACK(signal_frame_mask)
{
	struct view mask = captured_attribute(walk->captured, AT_ENTRY, ATTRIBUTE_SIGNAL_FRAME, 0);
	uint64_t set;

	(void)via;
	if (mask.error || mask.size != sizeof set) {
		emit_value(walk, &(struct value){ .kind = VALUE_UNKNOWN });
		return;
	}
	memcpy(&set, mask.bytes, sizeof set);
	emit_signal_set(walk, set, sizeof set);
}

CALLBACK(resumed_call)
{
	const char *name = syscall_name(walk->call->abi, walk->call->resumes);

	(void)via;
	emit_wrap_open(walk, "<... resuming interrupted ");
	emit_name(walk, name ? name : "system call", walk->call->resumes);
	emit_wrap_close(walk, " ...>");
}

/* ABI_COUNT if it is none of ours. */
static enum abi abi_of_audit(uint32_t arch)
{
	static const uint32_t arches[ABI_COUNT] = { AUDIT_ARCH_X86_64, AUDIT_ARCH_I386,
						    AUDIT_ARCH_AARCH64 };
	enum abi abi = 0;

	while (abi < ABI_COUNT && arches[abi] != arch)
		abi++;
	return abi;
}

/* syscall_macro(audit_arch): a number as __NR_name. */
CALLBACK(syscall_macro)
{
	enum abi abi = abi_of_audit(via->args[0]);
	const char *name = abi < ABI_COUNT ? syscall_name(abi, via->number) : NULL;
	char macro[64];

	if (!name) {
		walk_number(walk, via->type, via->number);
		return;
	}
	/* The program's own macros have the numbers of its own ABI. */
	if (walk->sink->glue && walk->call && walk->call->abi != abi) {
		walk_number(walk, via->type, via->number);
		if (walk->style->constants != CONSTANTS_RAW &&
		    abi_machine(abi) == abi_machine(walk->call->abi))
			emit_comment(walk, name);
		return;
	}
	snprintf(macro, sizeof macro, "%s%s", walk->sink->glue ? "__NR_" : "", name);
	emit_constant(walk, macro, via->number);
}
