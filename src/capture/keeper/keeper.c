#include "capture/keeper/keeper.h"

#include <inttypes.h>
#include <malloc.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#include "capture/keeper/attach.h"
#include "capture/keeper/death.h"
#include "capture/keeper/delay.h"
#include "capture/keeper/descriptors.h"
#include "capture/keeper/feed.h"
#include "capture/keeper/freeze.h"
#include "capture/keeper/halt.h"
#include "capture/keeper/inbox.h"
#include "capture/keeper/pressure.h"
#include "capture/keeper/release.h"
#include "capture/keeper/rescuer.h"
#include "capture/keeper/stop.h"
#include "capture/keeper/tally.h"
#include "capture/kernel/kernel.h"
#include "capture/patch/fast.h"
#include "capture/probe/probe.h"
#include "capture/ptrace/invariant.h"
#include "capture/ptrace/tracer.h"
#include "capture/syscall/filter.h"
#include "capture/syscall/restart.h"
#include "core/base/compat.h"
#include "core/base/diag.h"
#include "core/stream/stream.h"

enum {
	HEAP_KEPT_SIZE = 4 << 20,
	FLUSH_DELAY_NS = 20 * NS_PER_MS,
	CHORE_PERIOD_NS = NS_PER_MS, /* When stops leave no pause. */
};

static uint64_t sooner(uint64_t a_ns, uint64_t b_ns)
{
	return MIN(a_ns, b_ns);
}

/* Sees to --duration and --interval. Returns how long they can wait. */
static uint64_t keep_time(void)
{
	const struct trace_options *options = tracer.options;
	uint64_t due_ns = options->duration_ns ? options->duration_ns : FOREVER;

	if (!options->duration_ns && !options->tick)
		return FOREVER;

	uint64_t now = stream_now();

	if (now >= due_ns) {
		trace_request_end();
		return 0;
	}
	if (options->tick)
		due_ns = sooner(due_ns, options->tick(now));
	return due_ns - now;
}

/* Polls the sources, and flushes the stream now and then. Returns how long all that can wait. */
static uint64_t do_chores(void)
{
	static uint64_t flushed_ns;
	uint64_t patience_ns = delay_release_due();

	patience_ns = sooner(patience_ns, death_sweep());
	patience_ns = sooner(patience_ns, restart_expire_due());
	patience_ns = sooner(patience_ns, kernel_poll());
	patience_ns = sooner(patience_ns, patch_poll());
	patience_ns = sooner(patience_ns, keep_time());
	pressure_relieve();
	if (!stream_is_dirty())
		return sooner(patience_ns, stream_settle());

	uint64_t now = stream_now();

	if (now - flushed_ns < FLUSH_DELAY_NS)
		return MIN(patience_ns, flushed_ns + FLUSH_DELAY_NS - now);
	stream_flush();
	flushed_ns = now;
	return sooner(patience_ns, stream_settle());
}

/* What has happened by now, at stops and in rings, belongs in the dump. */
static void dump(void)
{
	stop_handle_ready();
	do_chores();
	tracer.options->dump(stream_mark());
}

/* With no process of its own, a trace of the whole system lasts until it is told to end. */
static bool trace_goes_on(void)
{
	bool has_roots = tracer.command_pid || tracer.options->pids.count;

	return !inbox_wants_end() && !invariant_is_broken() &&
	       (stream_shown_count() > 0 || !has_roots);
}

static void trace_to_end(void)
{
	struct waited waited;
	uint64_t patience_ns = FOREVER, chores_due_ns = 0;

	while (trace_goes_on()) {
		if (inbox_take_dump())
			dump();
		if (!wait_next_eagerly(&waited, patience_ns)) {
			patience_ns = do_chores();
			if (trace_goes_on())
				inbox_sleep(patience_ns);
			continue;
		}
		stop_handle(&waited);

		uint64_t began_ns = stream_now();

		if (began_ns > chores_due_ns) {
			do_chores();
			inbox_take_requests();

			/* With many rings to read, chores take longer than their period. */
			uint64_t now = stream_now();

			chores_due_ns = now + MAX(CHORE_PERIOD_NS, now - began_ns);
		}
	}
}

static void serve(uint64_t timeout_ns)
{
	struct waited waited;

	timeout_ns = sooner(timeout_ns, delay_release_due());
	timeout_ns = sooner(timeout_ns, restart_expire_due());
	if (wait_next_eagerly(&waited, timeout_ns)) {
		stop_handle(&waited);
		return;
	}
	timeout_ns = sooner(timeout_ns, death_sweep());
	if (tasks.count > 0)
		inbox_sleep(timeout_ns);
}

static void freeze(void)
{
	if (tracer.options->freeze.with_children)
		freeze_gather_children();
	freeze_begin();
	for (uint64_t deadline = stream_now() + RELEASE_PATIENCE_NS;
	     freeze_is_pending() && stream_now() < deadline;) {
		stop_handle_ready();
		serve(CHORE_PERIOD_NS);
	}
	freeze_spare_sleepers();
}

static void print_stats(void)
{
	const char *refusal = filter_refusal();

	diag_warn("%" PRIu64 " system calls were traced by stops; there were %" PRIu64
		  " stops in all",
		  tracer.counts.syscalls, tracer.counts.stops);
	if (refusal)
		diag_warn("no seccomp filter was used: %s", refusal);
	else
		diag_warn("a seccomp filter let the other system calls run free");
	probe_print_stats();
	patch_print_stats();
}

static bool take_hold(int gate)
{
	bool has_all = true;

	if (gate >= 0) {
		has_all = attach_command(tracer.command_pid) && write(gate, "", 1) == 1;
		close(gate);
	}
	VEC_FOR_EACH (pid, &tracer.options->pids)
		has_all &= attach_running(*pid);
	return has_all;
}

static void settle_in(void)
{
	struct rlimit descriptors;

	setsid();
	/* It comes first, so that no second process ever has the keeper's name. */
	if ((tracer.has_agent || tracer.alters_all) && !tracer.options->kill_on_exit)
		rescuer_start();
	prctl(PR_SET_NAME, "strata-keeper");
	prctl(PR_SET_PDEATHSIG, (long)KEEPER_BELL);
	if (getrlimit(RLIMIT_NOFILE, &descriptors) == 0) {
		descriptors.rlim_cur = descriptors.rlim_max;
		setrlimit(RLIMIT_NOFILE, &descriptors);
	}
	close_inherited_descriptors();
	/* Each short process would otherwise have the heap shrink and grow again. */
	mallopt(M_TRIM_THRESHOLD, HEAP_KEPT_SIZE);
}

void keeper_run(struct consumer *consumer, int channel, int gate)
{
	const struct trace_options *options = tracer.options;
	struct keeper_report report = { 0 };

	settle_in();
	inbox_open(channel);
	feed_start(consumer, options->pids.count + (gate >= 0));
	patch_start();
	report.has_failed = !take_hold(gate);
	inbox_take_requests();
	if (!options->freeze.at_once)
		trace_to_end();
	inbox_take_requests();
	if (options->freeze.at_end)
		freeze();
	release_all();
	if (options->stats)
		print_stats();
	tally_write();
	for (uint64_t deadline = stream_now() + RELEASE_PATIENCE_NS;
	     release_is_pending() && stream_now() < deadline;)
		serve(FLUSH_DELAY_NS);
	halt_announce();
	report.has_lost_output = !pressure_finish();
	report.has_failed |= report.has_lost_output || invariant_is_broken();
	report.was_signalled = pressure_is_leaving();
	inbox_take_requests();

	report.stays = !freeze_has_spared_all() || (tracer.exits_slowly && !tasks.count);
	if (report.stays && chdir("/") == 0)
		close_all_inherited_descriptors();
	send(channel, &report, sizeof report, MSG_NOSIGNAL);
	while (report.stays && !freeze_has_spared_all())
		serve(FOREVER);
	rescuer_stop();
	exit(0);
}
