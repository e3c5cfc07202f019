/*
 * libseccomp builds one part for each ABI, and a few instructions of ours choose between them.
 *
 * It translates numbers between ABIs by name, and knows neither the newest names nor our
 * selection's. So each part is built as if native, from raw numbers, and then told its real ABI.
 */
#include "capture/syscall/filter.h"

#include <errno.h>
#include <linux/seccomp.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "capture/ptrace/tracer.h"
#include "capture/remote/call_list.h"
#include "capture/remote/trap_signal.h"
#include "capture/syscall/restart.h"
#include "ring.h"

#include <seccomp.h> /* Last: it brings in an AT_ENTRY of its own. */

#define STOP SCMP_ACT_TRACE(FILTER_MARK)

typedef VEC(struct sock_filter) instructions;

static bool selects_everything(const struct syscall_set *set)
{
	return set->has_beyond && !memchr(set->has, false, sizeof set->has);
}

/*
 * A filter can't be taken off, and the calls that it stops fail once the keeper is gone. So unless
 * it is asked for, it is used only where it can't outlive the trace, or nothing else is fast.
 */
static const char *default_refusal(const struct trace_options *options)
{
	if (!options->follow)
		return "without -f, children are left untouched; --seccomp-bpf asks for one";
	if (!options->kill_on_exit && tracer.can_dispatch)
		return "the program could never be rid of it; --seccomp-bpf asks for one";
	return NULL;
}

const char *filter_refusal(void)
{
	const struct trace_options *options = tracer.options;

	if (options->filter == FILTER_REFUSED)
		return "--no-seccomp";
	if (options->runs_free && !tracer.watches_code)
		return "no system call has to stop";
	if (!options->command)
		return "a running process could never be rid of it";
	if (options->detach_on_exec || options->ends_early || options->duration_ns)
		return "the program is to be let go, and could never be rid of it";
	if (prctl(PR_GET_SECCOMP) != 0)
		return "the filter that strata runs under would hide the calls that it denies";
	if (selects_everything(&options->syscalls) && (!tracer.has_agent || tracer.can_dispatch))
		return "every call is traced";
	return options->filter == FILTER_ASKED_FOR ? NULL : default_refusal(options);
}

static int stop_if(scmp_filter_ctx context, int number, unsigned argument, uint32_t mask,
		   uint32_t value)
{
	return seccomp_rule_add_exact(context, STOP, number, 1,
				      SCMP_CMP(argument, SCMP_CMP_MASKED_EQ, mask, value));
}

static int stop_unless_null(scmp_filter_ctx context, int number, unsigned argument)
{
	return seccomp_rule_add_exact(context, STOP, number, 1, SCMP_CMP(argument, SCMP_CMP_NE, 0));
}

static int stop_if_standard(scmp_filter_ctx context, int number, unsigned argument)
{
	return stop_if(context, number, argument, UINT32_MAX, STDOUT_FILENO) |
	       stop_if(context, number, argument, UINT32_MAX, STDERR_FILENO);
}

/* Stops the uses of a call that may concern the tracer. Returns nonzero on failure. */
static int stop_for_row(scmp_filter_ctx context, int number, const struct policy_row *row,
			unsigned needs)
{
	int failed = 0;

	switch (row->watch) {
	case WATCH_FLAG:
		return stop_if(context, number, row->argument, row->flag, row->flag);
	case WATCH_MAP:
		return stop_if(context, number, 2, PROT_EXEC, PROT_EXEC) |
		       ((needs & NEED_CHANGES) && stop_unless_null(context, number, 0));
	case WATCH_NOT_NULL:
	case WATCH_BREAK:
		return stop_unless_null(context, number, row->argument);
	case WATCH_TRAP_SIGNAL:
		for (size_t i = 0; i < TRAP_SIGNALS; i++)
			failed |= stop_if(context, number, row->argument, UINT32_MAX,
					  trap_signals[i]);
		return failed;
	case WATCH_OUTPUT:
		return stop_if_standard(context, number, row->argument);
	case WATCH_CLOSE:
		/* The class of another descriptor matters only to a call that is shown. */
		if (!(needs & (NEED_WRITES | NEED_PROTOCOLS)))
			return stop_if_standard(context, number, row->argument);
		return seccomp_rule_add_exact(context, STOP, number, 0);
	default:
		return seccomp_rule_add_exact(context, STOP, number, 0);
	}
}

static bool is_stopped_as_unknown(enum abi abi, uint64_t number)
{
	return !syscall_name(abi, number) &&
	       syscall_set_has(&tracer.options->syscalls, abi, number);
}

static bool selects_most(enum abi abi)
{
	int balance = 0;

	for (int number = 0; number < SYSCALL_LIMIT; number++)
		if (syscall_name(abi, number))
			balance += tracer.options->syscalls.has[abi][number] ? 1 : -1;
	return balance > 0;
}

static int add_rules(scmp_filter_ctx context, enum abi abi, bool stops_by_default)
{
	int failed = seccomp_attr_set(context, SCMP_FLTATR_ACT_BADARCH, STOP);
	unsigned needs = policy_needs(abi);

	for (int number = 0; number < SYSCALL_LIMIT; number++) {
		const struct policy_row *row = policy_row(abi, number);
		bool is_watched = policy_watch(row, needs) != WATCH_NONE;
		bool always_stops = syscall_set_may_have(&tracer.options->syscalls, abi, number) ||
				    restart_guards(abi, number);

		if (!stops_by_default && is_stopped_as_unknown(abi, number))
			continue;
		if (stops_by_default && !always_stops && !is_watched)
			failed |= seccomp_rule_add_exact(context, SCMP_ACT_ALLOW, number, 0);
		else if (!stops_by_default && always_stops)
			failed |= seccomp_rule_add_exact(context, STOP, number, 0);
		else if (!stops_by_default && is_watched)
			failed |= stop_for_row(context, number, row, needs);
	}
	return failed;
}

static bool export_part(scmp_filter_ctx context, instructions *part)
{
	struct sock_filter exported[BPF_MAXINSNS];
	int fd = memfd_create("filter", MFD_CLOEXEC);
	ssize_t size = -1;

	if (fd < 0)
		return false;
	if (seccomp_export_bpf(context, fd) == 0)
		size = pread(fd, exported, sizeof exported, 0);
	close(fd);
	for (ssize_t i = 0; i < size / (ssize_t)sizeof exported[0]; i++)
		VEC_PUSH(part, exported[i]);
	return size > 0;
}

static bool build_part(enum abi abi, instructions *part)
{
	bool stops_by_default = tracer.options->syscalls.has_beyond && selects_most(abi);
	scmp_filter_ctx context = seccomp_init(stops_by_default ? STOP : SCMP_ACT_ALLOW);

	if (!context)
		return false;

	bool is_built = !add_rules(context, abi, stops_by_default) && export_part(context, part);

	seccomp_release(context);
	/* A part opens by loading the ABI and comparing it with the native one. */
	if (!is_built || part->count < 2 || part->items[1].k != seccomp_arch_native())
		return false;
	part->items[1].k = abi_audit_arch(abi);
	return true;
}

static void add(instructions *all, uint16_t code, uint32_t k, uint8_t if_true, uint8_t if_false)
{
	VEC_PUSH(all, (struct sock_filter){ code, if_true, if_false, k });
}

/* Numbers without a name come in long runs, and libseccomp has no rule for a range of calls. */
static void stop_unknown(instructions *all, enum abi abi)
{
	add(all, BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr), 0, 0);
	for (uint32_t first = 0, end; first <= SYSCALL_LIMIT; first = end + 1) {
		for (end = first; end <= SYSCALL_LIMIT && is_stopped_as_unknown(abi, end);)
			end++;
		if (end == first)
			continue;
		add(all, BPF_JMP | BPF_JGE | BPF_K, first, 0, 2);
		add(all, BPF_JMP | BPF_JGT | BPF_K, end > SYSCALL_LIMIT ? UINT32_MAX : end - 1, 1,
		    0);
		add(all, BPF_RET | BPF_K, STOP, 0, 0);
	}
}

/*
 * Sends every stop through a test for the agent's address, or the mark of a listed call. With that
 * test last, the kernel can still tell which calls always pass, and spare them the filter
 * altogether.
 */
static void let_agent_by(instructions *all)
{
	uint32_t ip = offsetof(struct seccomp_data, instruction_pointer);
	uint32_t fifth = offsetof(struct seccomp_data, args[4]);

	for (size_t i = 0; i < all->count; i++)
		if (all->items[i].code == (BPF_RET | BPF_K) && all->items[i].k == STOP)
			all->items[i] =
				(struct sock_filter){ BPF_JMP | BPF_JA, 0, 0, all->count - i - 1 };
	add(all, BPF_LD | BPF_W | BPF_ABS, fifth + sizeof(uint32_t), 0, 0);
	add(all, BPF_JMP | BPF_JEQ | BPF_K, LISTED_CALL_MARK, 4, 0);
	add(all, BPF_LD | BPF_W | BPF_ABS, ip + sizeof(uint32_t), 0, 0);
	add(all, BPF_JMP | BPF_JEQ | BPF_K, AGENT_CODE >> 32, 0, 3);
	add(all, BPF_LD | BPF_W | BPF_ABS, ip, 0, 0);
	add(all, BPF_JMP | BPF_JGE | BPF_K, AGENT_CODE_SIZE, 1, 0);
	add(all, BPF_RET | BPF_K, SECCOMP_RET_ALLOW, 0, 0);
	add(all, BPF_RET | BPF_K, STOP, 0, 0);
}

bool filter_build(struct sock_fprog *program)
{
	instructions all = { 0 };
	bool is_built = true;

	ABI_FOR_EACH_TRACED (abi) {
		instructions unknown = { 0 }, part = { 0 };

		stop_unknown(&unknown, abi);
		is_built &= build_part(abi, &part);
		add(&all, BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, arch), 0, 0);
		add(&all, BPF_JMP | BPF_JEQ | BPF_K, abi_audit_arch(abi), 1, 0);
		add(&all, BPF_JMP | BPF_JA, unknown.count + part.count, 0, 0);
		VEC_FOR_EACH (instruction, &unknown)
			VEC_PUSH(&all, *instruction);
		VEC_FOR_EACH (instruction, &part)
			VEC_PUSH(&all, *instruction);
		free(unknown.items);
		free(part.items);
	}
	add(&all, BPF_RET | BPF_K, SECCOMP_RET_ALLOW, 0, 0); /* See capture/keeper/foreign.h. */
	if (tracer.has_agent)
		let_agent_by(&all);
	*program = (struct sock_fprog){ all.count, all.items };
	return is_built;
}

static long try_load(const struct sock_fprog *program)
{
	/* Without the flag, some kernels slow the program with a defence against speculation. */
	return syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_SPEC_ALLOW,
		       program);
}

void filter_load(const struct sock_fprog *program)
{
	/* no_new_privs turns setuid off, so it is set only if the kernel insists. */
	if (try_load(program) != 0 && errno == EACCES &&
	    prctl(PR_SET_NO_NEW_PRIVS, 1L, 0L, 0L, 0L) == 0)
		try_load(program);
}
