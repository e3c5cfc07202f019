/*
 * Races are likeliest in a thread's youth and just after it has made another. So the chance of a
 * delay starts high and falls with each call, to a floor at which delays cost less than the stops.
 */
#include "capture/keeper/chaos.h"

#include "capture/ptrace/tracer.h"
#include "core/stream/stream.h"

enum {
	FIRST_ODDS = 4, /* One in so many. */
	LAST_ODDS = 1024,
	AGE_PER_BIRTH = 2, /* Or a program that does little but make threads would crawl. */
	SHORTEST_NS = 128 * NS_PER_US,
	DOUBLINGS = 9, /* Each is as likely, so the longest delay is 66 ms and the mean is 11. */
	/* A thread's delays never add up to more than these. */
	ALLOWANCE_NS = 500 * NS_PER_MS,
	ALLOWANCE_PER_VISIT_NS = 20 * NS_PER_US,
};

/* SplitMix64's finalizer. */
static uint64_t mixed(uint64_t value)
{
	value += UINT64_C(0x9e3779b97f4a7c15);
	value = (value ^ value >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
	value = (value ^ value >> 27) * UINT64_C(0x94d049bb133111eb);
	return value ^ value >> 31;
}

static uint64_t draw(struct random_state *random_state)
{
	return mixed(mixed(tracer.options->chaos_seed) ^
		     mixed(random_state->lineage + random_state->draws++));
}

void chaos_visit(struct task *task, struct call *call)
{
	struct random_state *random_state = &task->faults.random_state;

	if (!tracer.options->chaos || !task_is_stopped(task) || task->birth.is_launching)
		return;

	uint64_t odds = MIN(FIRST_ODDS + random_state->age / 2, LAST_ODDS);

	random_state->age++;
	random_state->visits++;
	if (draw(random_state) % odds)
		return;

	uint64_t least_ns = (uint64_t)SHORTEST_NS << draw(random_state) % DOUBLINGS;
	uint64_t delay_ns = least_ns + draw(random_state) % least_ns;

	if (random_state->delayed_ns + delay_ns >
	    ALLOWANCE_NS + random_state->visits * ALLOWANCE_PER_VISIT_NS)
		return;
	random_state->delayed_ns += delay_ns;
	task->hold.delay_ns += delay_ns;
	if (call->layer == LAYER_SYSCALL)
		call->results[RESULT_FAULTS] |= FAULT_IN_TIME;
}

void chaos_birth(struct task *child, struct task *parent)
{
	struct random_state *random_state = &parent->faults.random_state;

	random_state->age = AGE_PER_BIRTH * random_state->births++;
	child->faults.random_state = (struct random_state){
		.lineage = mixed(mixed(random_state->lineage) + random_state->births),
		.age = random_state->age
	};
}
