#include "capture/patch/plans.h"

#include <stdlib.h>

#include "capture/patch/agent.h"
#include "capture/ptrace/tracer.h"
#include "capture/syscall/fault.h"
#include "core/base/intern.h"

struct made {
	bool is_made;
	struct plan *plan;
};

static struct plan_needs plan_needs;
static struct made by_number[SYSCALL_RULES];
static VEC(struct made) by_symbol;
static bool is_common[SYSCALL_RULES];

/* What the loader, libc's start, stdio, malloc and a shell's or a compiler's work come to. */
static const char common_names[] =
	"access,arch_prctl,brk,chdir,close,dup2,dup3,execve,exit_group,faccessat,faccessat2,"
	"fcntl,fstat,getcwd,getdents64,getegid,geteuid,getgid,getpid,getppid,getrandom,getuid,"
	"lseek,lstat,mmap,mprotect,munmap,newfstatat,open,openat,pipe2,pread64,prlimit64,"
	"read,readlink,readlinkat,rseq,rt_sigaction,rt_sigprocmask,set_robust_list,"
	"set_tid_address,stat,statfs,statx,uname,wait4,write";

void plans_start(const struct plan_needs *needs)
{
	plan_needs = *needs;

	char names[sizeof common_names], *rest = memcpy(names, common_names, sizeof names);

	while (rest) {
		int number = syscall_number(ABI_NATIVE, strsep(&rest, ","));

		if (number >= 0)
			is_common[number] = true;
	}
}

const struct plan *plans_for_syscall(uint64_t number)
{
	struct made *made = &by_number[number];

	if (!made->is_made)
		*made = (struct made){ true, plan_for_syscall(&plan_needs, number) };
	return made->plan;
}

/*
 * Most functions' plans are alike. One stays a symbol's own if it has an exit, by which the agent
 * tells open calls apart, or if it is a USDT probe's, whose loans go with it.
 */
static struct plan *plan_shared(const struct symbol *symbol)
{
	static struct intern contents;
	static VEC(struct plan *) distinct;
	struct plan *plan = plan_for_symbol(&plan_needs, symbol);

	if (!plan || plan->exit || symbol->layer == LAYER_USDT)
		return plan;

	uint32_t number =
		intern_add(&contents, plan, sizeof *plan + plan->count * sizeof plan->steps[0]);

	if (number == distinct.count)
		VEC_PUSH(&distinct, plan);
	else
		free(plan);
	return distinct.items[number];
}

const struct plan *plans_for_probed(struct probed *probed)
{
	const struct symbol *symbol = probed_symbol(probed);

	VEC_REACH(&by_symbol, symbol->id);

	struct made *made = &by_symbol.items[symbol->id];

	if (!made->is_made)
		*made = (struct made){ true, plan_shared(symbol) };
	return made->plan;
}

unsigned plans_policy_needs(void)
{
	static unsigned needs;

	if (!needs)
		needs = policy_needs(ABI_NATIVE) | NEED_IN_AGENT;
	return needs;
}

struct syscall_rule plans_rule(uint64_t number, unsigned needs, uint32_t plan)
{
	const struct policy_row *row = policy_row(ABI_NATIVE, number);
	enum watch watch = policy_watch(row, needs);

	return (struct syscall_rule){
		.plan = plan,
		.watch = watch == WATCH_FLAG ? WATCH_ALL : watch,
		.argument = row->argument,
		.data = row->blocking.data,
		.flags_argument = row->blocking.flags_argument,
		.receives = row->blocking.timeout == TIMEOUT_RECEIVE,
	};
}

static bool is_selected(uint64_t number)
{
	return syscall_set_has(&tracer.options->syscalls, ABI_NATIVE, number);
}

/* Planning all of ioctl's commands takes as long as a hundred stops. */
bool plans_is_costly(uint64_t number)
{
	return number < SYSCALL_RULES && !by_number[number].is_made && is_selected(number) &&
	       (int)number == syscall_number(ABI_NATIVE, "ioctl");
}

const char *plans_syscall_refusal(uint64_t number)
{
	if (number >= SYSCALL_RULES || !syscall_name(ABI_NATIVE, number))
		return "it is not a known call";
	if (fault_concerns(ABI_NATIVE, number))
		return "it is to be tampered with";
	if (plans_rule(number, plans_policy_needs(), 0).watch == WATCH_ALL)
		return "the tracer has to see this call";
	if (is_selected(number) && !plans_for_syscall(number))
		return "its arguments can't be copied by a plan";
	return NULL;
}

void plans_teach_syscall(struct task *task, uint64_t number)
{
	struct agent *agent = agent_of(task);

	if (number >= SYSCALL_RULES || agent->has_rule[number] || plans_syscall_refusal(number))
		return;

	uint32_t plan = is_selected(number) ? agent_add_plan(task, plans_for_syscall(number),
							     &(struct slot_loans){ 0 })
					    : 0;

	is_common[number] = true;
	agent->has_rule[number] = plan || !is_selected(number);
	if (agent->has_rule[number])
		agent_set_rule(task, number, plans_rule(number, plans_policy_needs(), plan));
}

bool plans_is_common(uint64_t number)
{
	return number < SYSCALL_RULES && is_common[number];
}
