#include "capture/keeper/front.h"

#include <errno.h>
#include <poll.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "capture/keeper/descriptors.h"
#include "capture/keeper/keeper.h"
#include "capture/keeper/launch.h"
#include "capture/ptrace/tracer.h"
#include "core/base/diag.h"
#include "core/base/guard.h"
#include "core/stream/stream.h"

/* How long a command that was sent a fatal signal is given to end, so that its status is ours. */
enum { GRACE_MS = 1000 };

struct front {
	pid_t keeper, command; /* Each is 0 once it is reaped. */
	int channel;           /* -1 once the keeper has reported. */
	int keeper_status, command_status;
	bool command_is_stopped;
	int stop_signal;        /* One that we got, and will obey when the command has. */
	int fatal_signal;       /* The one that ended the trace. */
	bool may_leave_command; /* That signal was meant for strata, not typed at the command. */
	bool was_told_to_end;   /* The last fatal signal was sent, not typed. */
	struct keeper_report report;
};

static bool is_in_a_hurry;

static void watched_signals(sigset_t *signals)
{
	static const int watched[] = { SIGCHLD, SIGINT,  SIGTERM, SIGQUIT, SIGUSR1,
				       SIGUSR2, SIGTSTP, SIGTTIN, SIGTTOU };
	struct sigaction on_hangup;

	sigemptyset(signals);
	for (size_t i = 0; i < ARRAY_LENGTH(watched); i++)
		sigaddset(signals, watched[i]);
	if (sigaction(SIGHUP, NULL, &on_hangup) == 0 && on_hangup.sa_handler != SIG_IGN)
		sigaddset(signals, SIGHUP);
}

/*
 * As a container's first process or a subreaper we are given orphans, and an exec may have left us
 * children. Nobody else can reap them.
 */
static void reap_children(struct front *front)
{
	int status;

	for (pid_t pid;
	     (pid = waitpid(-1, &status, WNOHANG | WUNTRACED | WCONTINUED | __WALL)) > 0;) {
		bool has_ended = WIFEXITED(status) || WIFSIGNALED(status);

		if (pid == front->command)
			front->command_is_stopped = WIFSTOPPED(status);
		if (pid == front->command && has_ended) {
			front->command_status = status;
			front->command = 0;
		} else if (pid == front->keeper && has_ended) {
			front->keeper_status = status;
			front->keeper = 0;
		}
	}
}

static void tell_keeper(const struct front *front, const struct keeper_request *request)
{
	if (front->channel < 0 || !front->keeper)
		return;
	send(front->channel, request, sizeof *request, MSG_NOSIGNAL | MSG_DONTWAIT);
	kill(front->keeper, KEEPER_BELL);
}

static void stop_self(struct front *front)
{
	sigset_t only;

	sigemptyset(&only);
	sigaddset(&only, front->stop_signal);
	raise(front->stop_signal);
	sigprocmask(SIG_UNBLOCK, &only, NULL);
	sigprocmask(SIG_BLOCK, &only, NULL);
	front->stop_signal = 0;
}

static bool may_be_interrupted(void)
{
	return tracer.options->interruptible == INTERRUPT_DEFAULT ||
	       tracer.options->interruptible == INTERRUPT_ALWAYS;
}

static bool is_interruptible(const struct front *front)
{
	if (tracer.options->interruptible == INTERRUPT_DEFAULT)
		return !front->command || !tracer.options->outlast_signals;
	return tracer.options->interruptible == INTERRUPT_ALWAYS;
}

static void pass_on(struct front *front, const struct signalfd_siginfo *info)
{
	int signal = (int)info->ssi_signo;
	/* A terminal signals its whole foreground group, but hangs up on the session's leader. */
	bool is_typed = info->ssi_code == SI_KERNEL && (signal != SIGHUP || getsid(0) != getpid());
	bool is_fatal = signal != SIGUSR1 && signal != SIGUSR2;
	bool dumps = signal == SIGUSR1 && tracer.options->dump;
	struct keeper_request request = {
		.forward = front->command && !is_typed && !dumps &&
					   (pid_t)info->ssi_pid != front->command
				   ? signal
				   : 0,
		.sender = (pid_t)info->ssi_pid,
		.is_fatal = is_fatal && may_be_interrupted(),
		.ends_trace = is_fatal && is_interruptible(front),
		.dumps = dumps,
	};

	if (request.ends_trace) {
		front->fatal_signal = signal;
		front->may_leave_command = !is_typed;
	}
	if (request.is_fatal)
		front->was_told_to_end = !is_typed;
	tell_keeper(front, &request);
	if (front->channel < 0 && request.forward)
		kill(front->command, signal);
	/* As a shell does: a command that was left stopped could not act on the signal. */
	if (front->channel < 0 && front->command && front->command_is_stopped && is_fatal)
		kill(front->command, SIGCONT);
}

static void take_signal(struct front *front, int signal_fd)
{
	struct signalfd_siginfo info;

	if (read(signal_fd, &info, sizeof info) != sizeof info)
		return;
	reap_children(front);
	if (info.ssi_signo == SIGTSTP || info.ssi_signo == SIGTTIN || info.ssi_signo == SIGTTOU) {
		front->stop_signal = (int)info.ssi_signo;
		/* The command can't stop while the keeper waits for its output. */
		if (front->command)
			tell_keeper(front, &(struct keeper_request){ 0 });
	} else if (info.ssi_signo != SIGCHLD) {
		pass_on(front, &info);
	}
	if (tracer.options->interruptible == INTERRUPT_NEVER_STOP)
		front->stop_signal = 0;
	if (front->stop_signal && (!front->command || front->command_is_stopped))
		stop_self(front);
}

static void take_report(struct front *front)
{
	bool has_report = recv(front->channel, &front->report, sizeof front->report, 0) > 0;

	close(front->channel);
	front->channel = -1;
	if (!front->report.stays && front->keeper)
		waitpid(front->keeper, &front->keeper_status, 0);
	front->keeper = 0;

	int status = front->keeper_status;

	if (WIFSIGNALED(status))
		diag_warn("the tracing process was killed by SIG%s, so the trace is cut short, and "
			  "any process that could not do without it was killed too; to "
			  "end a trace, signal the strata that you started, and if nobody sent "
			  "that signal, report a bug",
			  sigabbrev_np(WTERMSIG(status)));
	front->report.has_failed |= !has_report || status != 0;
}

static int front_wait(struct front *front, int signal_fd)
{
	reap_children(front);
	while (front->channel >= 0 || front->command) {
		struct pollfd ready[] = { { signal_fd, POLLIN, 0 }, { front->channel, POLLIN, 0 } };
		bool is_leaving = front->channel < 0 && front->may_leave_command;

		if (poll(ready, ARRAY_LENGTH(ready), is_leaving ? GRACE_MS : -1) == 0)
			break;
		if (ready[0].revents)
			take_signal(front, signal_fd);
		if (ready[1].revents)
			take_report(front);
	}
	is_in_a_hurry = front->report.was_signalled &&
			(front->was_told_to_end || front->report.has_lost_output);
	if (front->fatal_signal && (front->command || !tracer.command_pid))
		return W_EXITCODE(0, front->fatal_signal);
	if (front->report.has_failed && front->command_status == 0)
		return W_EXITCODE(1, 0);
	return front->command_status;
}

/* What is left to do, such as the wait for a reader, may block. Earlier signals are done with. */
static void stop_watching(sigset_t watched)
{
	if (!may_be_interrupted())
		return;
	sigdelset(&watched, SIGUSR1);
	sigdelset(&watched, SIGUSR2);
	while (sigtimedwait(&watched, NULL, &(struct timespec){ 0 }) > 0)
		continue;
	sigprocmask(SIG_UNBLOCK, &watched, NULL);
}

bool front_is_in_a_hurry(void)
{
	return is_in_a_hurry;
}

static _Noreturn void become_keeper(struct consumer *consumer, int channel, int gate)
{
	guard_start();
	keeper_run(consumer, channel, gate);
}

int front_run(const struct trace_options *options, struct consumer *consumer)
{
	struct inheritance inheritance;
	struct front front = { 0 };
	sigset_t all, watched;
	int gate = -1, ends[2];

	tracer.options = options;
	tracer.shares_output = stream_is_shared(options->output_fd);
	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, &inheritance.mask);
	sigaction(SIGCHLD, &(struct sigaction){ .sa_handler = SIG_DFL }, &inheritance.on_child);
	if (options->command)
		front.command = tracer.command_pid = launch_command(&inheritance, &gate);
	if (options->daemonize)
		become_keeper(consumer, -1, gate);
	/* What was blocked and pending when we were run is no request to us. */
	while (sigtimedwait(&inheritance.mask, NULL, &(struct timespec){ 0 }) > 0)
		continue;
	watched_signals(&watched);

	int signal_fd = signalfd(-1, &watched, SFD_CLOEXEC);

	if (signal_fd < 0 || socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0 ||
	    (front.keeper = fork()) < 0)
		diag_fail("can't start a process: %s; check the limits (ulimit -a)",
			  strerror(errno));
	if (front.keeper == 0) {
		close(signal_fd);
		close(ends[0]);
		become_keeper(consumer, ends[1], gate);
	}
	close(ends[1]);
	if (gate >= 0)
		close(gate);
	front.channel = ends[0];
	close_inherited_descriptors();
	sigprocmask(SIG_SETMASK, &watched, NULL);

	int status = front_wait(&front, signal_fd);

	stop_watching(watched);
	return status;
}
