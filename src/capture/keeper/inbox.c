#include "capture/keeper/inbox.h"

#include <poll.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <unistd.h>

#include "capture/keeper/keeper.h"
#include "capture/keeper/pressure.h"
#include "capture/keeper/signals.h"
#include "capture/keeper/stop.h"
#include "capture/kernel/merge.h"
#include "capture/ptrace/status.h"
#include "capture/ptrace/tracer.h"
#include "core/base/units.h"
#include "core/stream/stream.h"

enum { SLEPT_NS = 20 * NS_PER_US };

static int front_channel = -1;
static bool end_is_requested, dump_is_requested;
static VEC(struct keeper_request) to_forward;

void trace_request_end(void)
{
	end_is_requested = true;
}

bool keeper_is_strata(pid_t pid)
{
	return pid == getpid() || pid == tracer.rescuer || (front_channel >= 0 && pid == getppid());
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
	stop_handle_ready();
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

/* It only takes notes, so it is safe amid a write. The bell stays pending for inbox_sleep. */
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

void inbox_take_requests(void)
{
	receive_requests();
	/* Forwarding handles stops, whose output may block and so add to the list. */
	for (size_t i = 0; i < to_forward.count; i++) {
		struct keeper_request request = to_forward.items[i];

		forward(&request);
	}
	to_forward.count = 0;
}

/* Like sigtimedwait, but a record of the kernel's ends the wait too. */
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

void inbox_sleep(uint64_t timeout_ns)
{
	uint64_t search_ns = wait_patience(), output_ns = pressure_patience();

	timeout_ns = MIN(timeout_ns, MIN(search_ns, output_ns));

	struct timespec timeout = { (time_t)(timeout_ns / NS_PER_S),
				    (long)(timeout_ns % NS_PER_S) };
	sigset_t signals;
	siginfo_t info;

	sigemptyset(&signals);
	sigaddset(&signals, SIGCHLD);
	sigaddset(&signals, KEEPER_BELL);
	sigaddset(&signals, SIGTERM);
	sigaddset(&signals, SIGUSR1); /* With -D there is no front to send it to. */

	uint64_t asleep_ns = stream_now();
	int signal = await_signal(&signals, &info, timeout_ns == FOREVER ? NULL : &timeout);

	/* A signal that was pending already ends the sleep at once. */
	if (stream_now() - asleep_ns > SLEPT_NS)
		wait_note_quiet();
	if (signal == SIGCHLD)
		wait_expect(info.si_pid);
	if (signal == KEEPER_BELL && front_channel >= 0)
		inbox_take_requests();
	if (signal == SIGTERM)
		end_by_signal();
	dump_is_requested |= signal == SIGUSR1 && tracer.options->dump;
}

void inbox_open(int channel)
{
	front_channel = channel;
	pressure_start(listen_amid_write);
}

bool inbox_wants_end(void)
{
	return end_is_requested;
}

bool inbox_take_dump(void)
{
	bool is_requested = dump_is_requested;

	dump_is_requested = false;
	return is_requested;
}
