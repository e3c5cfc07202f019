#include "capture/keeper/keeper.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <unistd.h>

#include "capture/keeper/attach.h"
#include "capture/keeper/family.h"
#include "capture/keeper/feed.h"
#include "capture/keeper/freeze.h"
#include "capture/keeper/halt.h"
#include "capture/keeper/pressure.h"
#include "capture/keeper/release.h"
#include "capture/keeper/signals.h"
#include "capture/kernel/merge.h"
#include "capture/ptrace/status.h"
#include "capture/ptrace/tracer.h"
#include "capture/syscall/delay.h"
#include "capture/syscall/filter.h"
#include "capture/syscall/restart.h"
#include "core/base/diag.h"
#include "core/stream/stream.h"

enum {
	FLUSH_DELAY_NS = 20 * NS_PER_MS,
	CHORE_PERIOD_NS = NS_PER_MS,        /* When stops leave no pause. */
	RELEASE_PATIENCE_NS = 2 * NS_PER_S, /* A task in the kernel may not stop for long. */
};

static int front_channel = -1;
static bool end_is_requested, dump_is_requested;
static VEC(struct keeper_request) to_forward;

void trace_request_end(void)
{
	end_is_requested = true;
}

bool keeper_is_strata(pid_t pid)
{
	return pid == getpid() || (front_channel >= 0 && pid == getppid());
}

static void close_descriptors(bool only_inherited)
{
	DIR *folder = opendir("/proc/self/fd");
	int null = open("/dev/null", O_RDWR | O_CLOEXEC);

	for (struct dirent *entry; folder && (entry = readdir(folder));) {
		int fd = (int)strtol(entry->d_name, NULL, 10);
		bool is_inherited = !(fcntl(fd, F_GETFD) & FD_CLOEXEC);

		if (!is_inherited || (only_inherited && fd == STDERR_FILENO))
			continue;
		if (fd <= STDERR_FILENO)
			dup2(null, fd);
		else
			close(fd);
	}
	close(null);
	if (folder)
		closedir(folder);
}

void close_inherited_descriptors(void)
{
	close_descriptors(true);
}

static void handle_ready(void)
{
	struct waited waited;

	for (size_t left = tasks.count; left > 0 && wait_next(&waited); left--)
		tracer_handle(&waited);
}

/*
 * A signal that was sent to the whole process group has reached the command already. It goes from
 * being pending to being a stop, so it can't be missed by looking in that order.
 */
static void forward(const struct keeper_request *request)
{
	struct status status;

	if (status_read(&status, tracer.command_pid) &&
	    (status.shared_pending & signal_bit(request->forward)))
		return;
	handle_ready();
	/* A command that has been let go is still the front's child, while its id is its own. */
	if ((task_find(tracer.command_pid) || (status.pid && (pid_t)status.parent == getppid())) &&
	    !signals_came_lately(request->forward, request->sender))
		kill(tracer.command_pid, request->forward);
}

static void end_by_signal(void)
{
	end_is_requested = true;
	pressure_note(URGENCY_END);
}

/* It only takes notes, so it is safe amid a write. The bell stays pending for take_requests. */
static void receive_requests(void)
{
	struct keeper_request request;
	ssize_t size;

	while ((size = recv(front_channel, &request, sizeof request, MSG_DONTWAIT)) > 0) {
		if (request.forward)
			VEC_PUSH(&to_forward, request);
		if (request.ends_trace)
			end_by_signal();
		else
			pressure_note(request.is_fatal ? URGENCY_FATAL : URGENCY_SIGNAL);
		dump_is_requested |= request.dumps;
	}
	if (size == 0)
		end_by_signal();
}

static void listen_amid_write(void)
{
	sigset_t pending;

	receive_requests();
	if (sigpending(&pending) == 0 && sigismember(&pending, SIGTERM))
		end_by_signal();
}

static void take_requests(void)
{
	receive_requests();
	/* Forwarding handles stops, whose output may block and so add to the list. */
	for (size_t i = 0; i < to_forward.count; i++) {
		struct keeper_request request = to_forward.items[i];

		forward(&request);
	}
	to_forward.count = 0;
}

/* Like sigtimedwait, but an extension's descriptor ends the wait too. */
static int await_signal(const sigset_t *signals, siginfo_t *info, const struct timespec *timeout)
{
	static int signal_fd = -1;

	if (!merge_wake_fd() || tracer.is_ending)
		return sigtimedwait(signals, info, timeout);
	if (signal_fd < 0)
		signal_fd = signalfd(-1, signals, SFD_CLOEXEC);

	struct pollfd wakers[] = { { signal_fd, POLLIN, 0 }, { merge_wake_fd(), POLLIN, 0 } };

	if (signal_fd < 0)
		return sigtimedwait(signals, info, timeout);
	ppoll(wakers, ARRAY_LENGTH(wakers), timeout, NULL);
	return sigtimedwait(signals, info, &(struct timespec){ 0 });
}

static uint64_t sooner(uint64_t a_ns, uint64_t b_ns)
{
	return MIN(a_ns, b_ns);
}

/* Sleeps until a task changes, a signal comes or the time is up. */
static void sleep_for(uint64_t timeout_ns)
{
	uint64_t patience_ns = sooner(wait_patience(), pressure_patience());

	timeout_ns = MIN(timeout_ns, patience_ns);

	struct timespec timeout = { (time_t)(timeout_ns / NS_PER_S),
				    (long)(timeout_ns % NS_PER_S) };
	sigset_t signals;
	siginfo_t info;

	sigemptyset(&signals);
	sigaddset(&signals, SIGCHLD);
	sigaddset(&signals, KEEPER_BELL);
	sigaddset(&signals, SIGTERM);
	sigaddset(&signals, SIGUSR1); /* With -D there is no front to send it to. */

	int signal = await_signal(&signals, &info, timeout_ns == FOREVER ? NULL : &timeout);

	if (signal == SIGCHLD)
		wait_expect(info.si_pid);
	if (signal == KEEPER_BELL && front_channel >= 0)
		take_requests();
	if (signal == SIGTERM)
		end_by_signal();
	dump_is_requested |= signal == SIGUSR1 && tracer.options->dump;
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
		end_is_requested = true;
		return 0;
	}
	if (options->tick)
		due_ns = sooner(due_ns, options->tick(now));
	return due_ns - now;
}

/* Polls the extensions, and flushes the stream now and then. Returns how long all that can wait. */
static uint64_t do_chores(void)
{
	static uint64_t flushed_ns;
	uint64_t patience_ns = delay_release_due();

	patience_ns = sooner(patience_ns, family_sweep());
	patience_ns = sooner(patience_ns, restart_expire_due());
	for (size_t i = 0; i < tracer.extension_count; i++)
		if (tracer.extensions[i]->poll) {
			uint64_t its_ns = tracer.extensions[i]->poll();

			patience_ns = MIN(patience_ns, its_ns);
		}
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
	dump_is_requested = false;
	handle_ready();
	do_chores();
	tracer.options->dump(stream_mark());
}

/* With no process of its own, a trace of the whole system lasts until it is told to end. */
static bool trace_goes_on(void)
{
	bool has_roots = tracer.command_pid || tracer.options->pids.count;

	return !end_is_requested && (stream_shown_count() > 0 || !has_roots);
}

static void trace_to_end(void)
{
	struct waited waited;
	uint64_t patience_ns = FOREVER, chores_due_ns = 0;

	while (trace_goes_on()) {
		if (dump_is_requested)
			dump();
		if (!(patience_ns ? wait_next_eagerly(&waited) : wait_next_likely(&waited))) {
			patience_ns = do_chores();
			if (trace_goes_on())
				sleep_for(patience_ns);
			continue;
		}
		tracer_handle(&waited);

		uint64_t began_ns = stream_now();

		if (began_ns > chores_due_ns) {
			do_chores();
			take_requests();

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
	if (wait_next_eagerly(&waited)) {
		tracer_handle(&waited);
		return;
	}
	timeout_ns = sooner(timeout_ns, family_sweep());
	if (tasks.count > 0)
		sleep_for(timeout_ns);
}

static void freeze(void)
{
	if (tracer.options->freeze.with_children)
		freeze_gather_children();
	freeze_begin();
	for (uint64_t deadline = stream_now() + RELEASE_PATIENCE_NS;
	     freeze_is_pending() && stream_now() < deadline;) {
		handle_ready();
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
	EXTENSIONS_CALL(print_stats);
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
	prctl(PR_SET_NAME, "strata-keeper");
	prctl(PR_SET_PDEATHSIG, (long)KEEPER_BELL);
	if (getrlimit(RLIMIT_NOFILE, &descriptors) == 0) {
		descriptors.rlim_cur = descriptors.rlim_max;
		setrlimit(RLIMIT_NOFILE, &descriptors);
	}
	close_inherited_descriptors();
}

void keeper_run(struct consumer *consumer, int channel, int gate)
{
	const struct trace_options *options = tracer.options;
	struct keeper_report report = { 0 };

	front_channel = channel;
	settle_in();
	pressure_start(listen_amid_write);
	feed_start(consumer, options->pids.count + (gate >= 0));
	report.has_failed = !take_hold(gate);
	take_requests();
	if (!options->freeze.at_once)
		trace_to_end();
	take_requests();
	if (options->freeze.at_end)
		freeze();
	release_all();
	if (options->stats)
		print_stats();
	for (uint64_t deadline = stream_now() + RELEASE_PATIENCE_NS;
	     release_is_pending() && stream_now() < deadline;)
		serve(FLUSH_DELAY_NS);
	halt_announce();
	report.has_lost_output = !pressure_finish();
	report.has_failed |= report.has_lost_output;
	report.was_signalled = pressure_is_leaving();
	take_requests();

	report.stays = !freeze_has_spared_all() || (tracer.exits_slowly && !tasks.count);
	if (report.stays && chdir("/") == 0)
		close_descriptors(false);
	send(channel, &report, sizeof report, MSG_NOSIGNAL);
	while (report.stays && !freeze_has_spared_all())
		serve(FOREVER);
	exit(0);
}
