#include "capture/probe/hit.h"

#include "capture/probe/altstack.h"
#include "capture/probe/library.h"
#include "capture/probe/probed.h"
#include "capture/remote/memory.h"
#include "core/event/call.h"
#include "core/stream/stream.h"

enum {
	TAIL_CALLS_MAX = 1 << 14, /* A loop of tail calls would otherwise nest without end. */
	CALLEE_POPS_MAX = 256,    /* On i386 a function may pop its arguments as it returns. */
};

static struct stack_position stack_position_below(struct stack_position position, uint64_t bytes)
{
	return (struct stack_position){ position.goroutine, position.height - bytes };
}

/* Whether the site is the call instruction itself. */
static bool is_before_call(const struct site *site, enum opening opening)
{
	return opening == OPENING_IMPORT && site->probe.call_size;
}

/* How far under the stack pointer the slot is of a call that begins at the site. */
static uint64_t unpushed_size(const struct site *site, enum opening opening, enum abi abi)
{
	return is_before_call(site, opening) || !CALL_PUSHES ? abi_word_size(abi) : 0;
}

static struct frame *returning_frame(struct task *task, const struct hit *hit)
{
	enum abi abi = task->process->abi;
	uint64_t word_size = abi_word_size(abi),
		 last = abi == ABI_I386 ? CALLEE_POPS_MAX : word_size;

	for (uint64_t popped = word_size; popped <= last; popped += word_size) {
		struct stack_position slot = stack_position_below(hit->stack_position, popped);
		struct frame *frame =
			hit->follows_return ? frames_seek(task, slot) : frames_at(task, slot);

		if (frame && frame->return_address == hit->site->address)
			return frame;
	}
	return NULL;
}

/*
 * A jump can reach a return site too, after the call was left in some other way. So can an
 * exception, whose unwinder lands as if by a return.
 */
static bool end_calls(struct task *task, const struct hit *hit)
{
	struct frame *frame = returning_frame(task, hit);

	if (!frame && hit->follows_return)
		frames_note_stray_return(task,
					 stack_position_below(hit->stack_position,
							      abi_word_size(task->process->abi)));
	if (!frame)
		return false;
	if (!hit->follows_return || task->chain->landing == hit->site->address) {
		frames_unwind(task, frame, hit->time_ns);
		return true;
	}
	frames_uncover(task, frame, hit->time_ns);
	for (uint32_t left = frame->tail_calls + 1; left > 0; left--) {
		hit->fill_exit(hit, task, task->chain->top->call);
		frames_pop(task, CALL_RETURNED, hit->time_ns);
	}
	return true;
}

static struct call *call_for(struct task *task, const struct hit *hit, struct probed *probed)
{
	struct call *call = call_new(probed->symbol.layer, task->process->abi);

	call->symbol = probed_symbol(probed);
	call->ip = hit->site->address;
	hit->fill_entry(hit, task, call);
	return call;
}

static void pass_point(struct task *task, const struct hit *hit, struct probed *probed)
{
	struct call *call = call_for(task, hit, probed);

	stream_enter(&task->thread, call, hit->time_ns);
	stream_exit(&task->thread, call, CALL_PASSED, hit->time_ns);
}

static bool slot_has_library_call(const struct frame *frame)
{
	while (frame->call->layer != LAYER_LIB && frame->tail_calls && frame->outer)
		frame = frame->outer;
	return frame->call->layer == LAYER_LIB;
}

/*
 * A frame that already has the slot made a tail call, or is looping, or was skipped unseen. Returns
 * false if no new call begins.
 */
static bool clear_slot(struct task *task, const struct hit *hit, struct frame *old,
		       enum opening opening)
{
	struct probed *probed = hit->site->probe.openings[opening];
	bool is_same_call = !is_before_call(hit->site, opening) &&
			    old->return_address == hit->return_address && !old->inner;
	bool is_same_function = is_same_call && old->probed == probed;

	if (is_same_call && opening == OPENING_EXPORT && slot_has_library_call(old))
		return false;
	if (is_same_function && !hit->site->is_go && probed_loops_to_entry(probed))
		return false;
	if (is_same_call && old->tail_calls < TAIL_CALLS_MAX &&
	    !(is_same_function && hit->site->is_go))
		frames_uncover(task, old, hit->time_ns);
	else
		frames_unwind(task, old, hit->time_ns);
	return true;
}

static void begin_call(struct task *task, const struct hit *hit, enum opening opening)
{
	const struct site *site = hit->site;
	enum abi abi = task->process->abi;
	uint64_t unpushed = unpushed_size(site, opening, abi);
	uint64_t return_address = is_before_call(site, opening)
					  ? site->address + site->probe.call_size
					  : hit->return_address;
	struct stack_position slot = stack_position_below(hit->stack_position, unpushed);
	struct frame *old = frames_at(task, slot);

	if (opening == OPENING_EXPORT && !library_called_by_pointer(task, return_address))
		return;
	if (old && !clear_slot(task, hit, old, opening))
		return;

	struct frame *frame = frame_new();

	frame->probed = site->probe.openings[opening];
	frame->slot = slot;
	frame->return_address = return_address;
	frame->return_site = site_plant(task, return_address);
	frame->call = call_for(task, hit, frame->probed);
	frame->call->regs[abi_registers(abi)->sp_slot] = hit->sp - (CALL_PUSHES ? unpushed : 0);
	frames_push(task, frame, hit->time_ns);
	if (frame->return_site)
		frame->return_site->waiting++;
	else if (!site_is_dead_end(task, return_address))
		frames_pop(task, CALL_UNWATCHED, hit->time_ns);
}

static void begin_calls(struct task *task, const struct hit *hit)
{
	struct probed *const *openings = hit->site->probe.openings;

#pragma GCC unroll 5
	for (enum opening opening = 0; opening < OPENING_COUNT; opening++) {
		if (!openings[opening])
			continue;
		if (openings[opening]->symbol.is_point)
			pass_point(task, hit, openings[opening]);
		else
			begin_call(task, hit, opening);
	}
}

static const struct image_function *function_around(struct task *task, uint64_t address)
{
	const struct module *module = code_module_at(code_of(task), address);

	return module ? image_function_at(module->image, address - module->bias) : NULL;
}

/*
 * On i386, setjmp returns with its arguments still on the stack. So a later call from the same
 * function that has fewer of them has its slot just above the landing.
 */
static void land(struct task *task, const struct hit *hit)
{
	enum { ARGUMENTS_SIZE = 16, WORD_SIZE = 4 };

	frames_land(task, hit->stack_position, hit->time_ns);

	struct frame *top = task->chain->top;

	if (task->process->abi != ABI_I386 || !top ||
	    top->slot.height - hit->sp > ARGUMENTS_SIZE - WORD_SIZE)
		return;

	const struct image_function *landing = function_around(task, hit->site->address);

	if (landing && landing == function_around(task, top->return_address - 1))
		frames_unwind(task, top, hit->time_ns);
}

bool hit_handle(struct task *task, const struct hit *hit)
{
	const struct site *site = hit->site;
	static const struct probe landing = { .roles = ROLE_LANDING };

	if (site->probe.roles & ROLE_SETJMP)
		site_add(task, hit->return_address, &landing);
	if (site->probe.roles & ROLE_SET_IP)
		site_add(task, hit->second_argument, &landing);
	if (!task->thread.is_shown)
		return false;
	chain_of(task);
	if (frames_take_rerun(task, site->address, hit->stack_position))
		return false;
	frames_switch(task, hit->stack_position.goroutine, hit->time_ns);

	bool has_ended = site->waiting && end_calls(task, hit);

	if (site->probe.roles & (ROLE_LANDING | ROLE_SET_IP))
		task->chain->landing = site->probe.roles & ROLE_SET_IP ? hit->second_argument : 0;
	if (site->probe.roles & ROLE_LANDING)
		land(task, hit);
	altstack_note_sp(task->chain, hit->sp);
	frames_end_lapsed(task, hit->stack_position, hit->time_ns);
	frames_trim(task, hit->time_ns);
	begin_calls(task, hit);
	return has_ended;
}

bool hit_foresee(struct task *task, const struct site *site, const struct site *return_site,
		 uint64_t sp, struct plain_call *call)
{
	struct probed *const *openings = site->probe.openings;
	enum opening opening = openings[OPENING_FUNCTION] ? OPENING_FUNCTION : OPENING_IMPORT;
	enum abi abi = task->process->abi;
	uint64_t slot = sp - unpushed_size(site, opening, abi);

	if (!openings[OPENING_FUNCTION] == !openings[OPENING_IMPORT] || openings[OPENING_EXPORT] ||
	    openings[OPENING_POINT] || openings[OPENING_USDT] || site->probe.roles ||
	    site->waiting || return_site->probe.roles || site_has_openings(return_site) ||
	    !task->chain || task->syscall.is_open || frames_expect_reruns(task) ||
	    frame_has_lapsed(task->chain->top) ||
	    frames_at(task, (struct stack_position){ 0, slot }))
		return false;
	*call = (struct plain_call){ openings[opening], CALL_PUSHES ? slot : sp,
				     slot + abi_word_size(abi) };
	return true;
}

static void fill_entry_of_stop(const struct hit *hit, struct task *task, struct call *call)
{
	const struct slot_loans loans = call->layer == LAYER_USDT
						? hit->site->probe.openings[OPENING_USDT]->loans
						: (struct slot_loans){ 0 };
	const struct abi_registers *registers = abi_registers(call->abi);
	uint64_t general[MOST_REGISTERS];

	call_registers(task_regs(task), general);
	for (size_t slot = 0; slot < GENERAL_SLOTS; slot++)
		call->regs[slot] = general[loans.registers[slot] ? loans.registers[slot] : slot];
	call->regs[registers->sp_slot] = general[registers->sp];
	regs_fetch_vector_arguments(task->tid, &call->regs[CALL_REG_VECTOR]);
}

static void fill_exit_of_stop(const struct hit *hit, struct task *task, struct call *call)
{
	const struct image_function *function = task->chain->top->probed->function;

	(void)hit;
	regs_fetch_results(task_regs(task), task->tid, call->results);
	if (function && function->is_go)
		call->results[RESULT_INT2] = regs_second_go_result(task_regs(task));
}

/* A g starts with the bounds of its stack. */
static bool stack_position_in_goroutine(struct task *task, uint64_t g,
					struct stack_position *position)
{
	uint64_t bounds[2], sp = regs_sp(task_regs(task));

	if (!memory_read(task, g, bounds, sizeof bounds) || sp < bounds[0] || sp > bounds[1])
		return false;
	*position = (struct stack_position){ g, sp - bounds[1] };
	return true;
}

struct stack_position hit_stack_position(struct task *task, const struct site *site)
{
	const struct regs *regs = task_regs(task);
	struct stack_position position = { 0, regs_sp(regs) };

	for (unsigned place = 0; site->is_go && place < GO_G_PLACES; place++)
		if (stack_position_in_goroutine(
			    task, call_go_g(regs, task->tid, place, code_memory(task)), &position))
			break;
	return position;
}

struct hit hit_of_stop(struct task *task, struct site *site)
{
	const struct regs *regs = task_regs(task);
	uint64_t time_ns = stream_now();
	struct linkage linkage = call_linkage(regs, site->address, code_memory(task));

	return (struct hit){
		.site = site,
		.time_ns = time_ns,
		.sp = regs_sp(regs),
		.stack_position = hit_stack_position(task, site),
		.return_address = linkage.return_address,
		.second_argument = linkage.second_argument,
		.follows_return = linkage.follows_return,
		.fill_entry = fill_entry_of_stop,
		.fill_exit = fill_exit_of_stop,
	};
}
