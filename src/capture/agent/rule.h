/*
 * Decides whether the agent may make a system call, or must leave it to a stop. It reads only what
 * it is given and changes nothing, so a unit test can hold it against the seccomp filter.
 */
#ifndef STRATA_AGENT_RULE_H
#define STRATA_AGENT_RULE_H

#include "ring.h"

/* The kernel's values, since the agent has no libc. */
enum { KERNEL_PROT_EXEC = 4, KERNEL_MREMAP_MAYMOVE = 1 };
enum { KERNEL_MAP_FIXED = 0x10, KERNEL_MAP_FIXED_NOREPLACE = 0x100000 };
enum { KERNEL_ARCH_SET_FS = 0x1002, KERNEL_ARCH_GET_FS = 0x1003 };

/* SIGILL, SIGTRAP, SIGBUS, SIGSEGV and SIGSYS. */
static inline bool is_trap_signal(uint32_t signal)
{
	return signal == 4 || signal == 5 || signal == 7 || signal == 11 || signal == 31;
}

/* `args` are those of rt_sigaction. */
static inline bool sets_trap_action(const uint64_t *args)
{
	return is_trap_signal(args[0]) && args[1];
}

/* Whether the range in a call's first two arguments is clear of guarded memory. */
static inline bool range_is_unguarded(const struct guard *guard, const uint64_t *args)
{
	struct range range = range_of(args[0], args[1]);

	for (uint32_t i = 0; i < guard->count; i++)
		if (range_overlaps(range, guard->ranges[i]))
			return false;
	return true;
}

static inline bool mmap_is_harmless(const struct guard *guard, const uint64_t *args)
{
	bool names_address = args[0] || (args[3] & (KERNEL_MAP_FIXED | KERNEL_MAP_FIXED_NOREPLACE));

	return !guard->is_limited && (!names_address || range_is_unguarded(guard, args));
}

/* A negative number is never a descriptor, so it has every class. */
static inline bool descriptor_has_class(const struct descriptor_classes *classes, uint64_t mode,
					int32_t fd, enum descriptor_class class)
{
	return fd < 0 || ((mode & MODE_CLASSES) && !classes->is_void && fd < CLASSED_DESCRIPTORS &&
			  (__atomic_load_n(&classes->of[fd], __ATOMIC_RELAXED) & class));
}

static inline bool rule_allows(const struct agent_tables *tables, const struct syscall_rule *rule,
			       uint64_t mode, const uint64_t *args)
{
	const struct guard *guard = &tables->guard;
	enum watch watch = __atomic_load_n(&rule->watch, __ATOMIC_ACQUIRE);
	uint64_t argument = args[rule->argument];

	switch (watch) {
	case WATCH_ALL:
	case WATCH_FLAG:
		return false;
	case WATCH_TRAP_SIGNAL:
		return !sets_trap_action(args) || (mode & MODE_ACTIONS);
	case WATCH_USER:
	case WATCH_GROUP:
		return (mode & MODE_IDS) && (int32_t)args[0] == -1 && (int32_t)args[2] == -1;
	case WATCH_EXEC:
		return mode & MODE_VFORKED;
	case WATCH_SEGMENT:
		return argument == KERNEL_ARCH_SET_FS || argument == KERNEL_ARCH_GET_FS;
	case WATCH_MASK:
		return mode & MODE_MASKS;
	case WATCH_MAP:
		return mmap_is_harmless(guard, args);
	case WATCH_RANGE:
		return range_is_unguarded(guard, args);
	case WATCH_PROTECT:
		return !guard->is_limited && range_is_unguarded(guard, args);
	case WATCH_REMAP:
		return !guard->is_limited && args[3] == KERNEL_MREMAP_MAYMOVE &&
		       range_is_unguarded(guard, args);
	case WATCH_BREAK:
		return !guard->is_limited && argument < guard->heap_limit;
	case WATCH_OUTPUT:
		return descriptor_has_class(&tables->classes, mode, (int32_t)argument,
					    DESCRIPTOR_QUIET);
	case WATCH_MESSAGE:
		return !rule->plan || !(mode & MODE_SHOWN) ||
		       descriptor_has_class(&tables->classes, mode, (int32_t)argument,
					    DESCRIPTOR_PLAIN);
	case WATCH_NONE:
	case WATCH_NOT_NULL:
	case WATCH_CLOSE:
	case WATCH_REPLACE:
	case WATCH_SOCKET:
	case WATCH_ACCEPT:
	case WATCH_PAIR:
		return true;
	}
	return false;
}

/* Whether the tracer has to hear of a call that the agent has made, before the thread goes on. */
static inline bool rule_reports(const struct syscall_rule *rule, uint64_t mode,
				const uint64_t *args)
{
	switch (rule->watch) {
	case WATCH_NOT_NULL:
		return args[rule->argument];
	case WATCH_SEGMENT:
		return mode & MODE_LOADING;
	case WATCH_MAP:
		return (args[2] & KERNEL_PROT_EXEC) && !(mode & MODE_LOADING);
	default:
		return false;
	}
}

/* The class of the sockets that a call makes, given the argument that its rule names. */
static inline uint8_t class_of_new_socket(enum watch watch, uint32_t argument)
{
	enum { KERNEL_AF_NETLINK = 16 };
	bool is_netlink = watch == WATCH_SOCKET && argument == KERNEL_AF_NETLINK;

	return DESCRIPTOR_MADE | DESCRIPTOR_QUIET | (is_netlink ? 0 : DESCRIPTOR_PLAIN);
}

#endif
