#include "capture/keeper/pressure.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "capture/ptrace/status.h"
#include "capture/ptrace/tracer.h"
#include "core/base/backlog.h"
#include "core/base/diag.h"
#include "core/base/proc.h"
#include "core/base/tick.h"
#include "core/base/writer.h"
#include "core/stream/stream.h"

enum {
	/* What a signal's handler gets, before the output holds the program up again. */
	RESPITE_S = 5,
	RESPITE_BYTES = 16 << 20,
	READER_PATIENCE_NS = NS_PER_S,
	DRAIN_PERIOD_NS = 20 * NS_PER_MS,
};

static struct {
	void (*listen)(void);
	uint64_t respite_until_ns, fatal_until_ns;
	size_t backlog_limit;
	bool is_leaving;
	bool is_finishing;   /* No tracee waits to be let go. */
	pid_t traced_reader; /* A tracee that the output waits for, or 0. */
} pressure;

void pressure_note(enum urgency urgency)
{
	pressure.respite_until_ns = stream_now() + RESPITE_S * (uint64_t)NS_PER_S;
	pressure.backlog_limit = backlog_size() + RESPITE_BYTES;
	if (urgency == URGENCY_FATAL)
		pressure.fatal_until_ns = pressure.respite_until_ns;
	pressure.is_leaving |=
		urgency == URGENCY_END || (urgency == URGENCY_FATAL && pressure.is_finishing);
}

/* Under -D no front hears the terminal's signals, so they are looked for in the command. */
static void watch_command(void)
{
	static uint64_t known;
	const struct task *task = task_find(tracer.command_pid);
	uint64_t watched = signal_bit(SIGHUP) | signal_bit(SIGINT) | signal_bit(SIGQUIT) |
			   signal_bit(SIGTERM) | signal_bit(SIGTSTP);
	struct status status;

	if (!task || !status_read(&status, task->tid))
		return;

	uint64_t pending = status.shared_pending;

	if (task->stop == STOP_SIGNAL && task->arrived_signal)
		pending |= signal_bit(task->arrived_signal);
	if (pending & watched & ~known)
		pressure_note(URGENCY_SIGNAL);
	known = pending;
}

/* Whether the descriptor is the reading end of the pipe `output`, or that terminal's master. */
static bool is_other_end(pid_t tid, int fd, const struct stat *output)
{
	enum { PTS_MAJOR = 136 };
	const char *info = proc_text(tid, "fdinfo/%d", fd);
	struct stat file;

	if (S_ISCHR(output->st_mode))
		return major(output->st_rdev) == PTS_MAJOR && strstr(info, "tty-index:") &&
		       proc_number(info, "tty-index:", 10) == minor(output->st_rdev);
	return S_ISFIFO(output->st_mode) &&
	       (proc_number(info, "flags:", 8) & O_ACCMODE) == O_RDONLY &&
	       stat(proc_path(tid, "fd/%d", fd).text, &file) == 0 &&
	       file.st_dev == output->st_dev && file.st_ino == output->st_ino;
}

static bool reads_output(pid_t tid, int output_fd)
{
	struct stat output;
	DIR *folder = fstat(output_fd, &output) == 0 ? opendir(proc_path(tid, "fd").text) : NULL;
	bool reads = false;

	if (!folder)
		return false;
	for (int fd; !reads && proc_next_number(folder, &fd);)
		reads = is_other_end(tid, fd, &output);
	closedir(folder);
	return reads;
}

/* A pager or a terminal emulator that is traced waits for us while we wait for it. */
static void look_for_traced_reader(int fd)
{
	static uint64_t due_ns;

	if (stream_now() < due_ns)
		return;
	due_ns = stream_now() + READER_PATIENCE_NS;
	VEC_FOR_EACH (pid, &tracer.options->pids) {
		if (task_find(*pid) && reads_output(*pid, fd)) {
			pressure.traced_reader = *pid;
			trace_request_end();
		}
	}
}

static bool may_wait(int fd, uint64_t blocked_ns)
{
	pressure.listen();
	if (pressure.is_finishing)
		return !pressure.is_leaving || blocked_ns < READER_PATIENCE_NS;
	if (tracer.options->daemonize)
		watch_command();
	if (blocked_ns >= READER_PATIENCE_NS)
		look_for_traced_reader(fd);
	if (pressure.is_leaving || pressure.traced_reader)
		return false;
	return stream_now() >= pressure.respite_until_ns ||
	       backlog_size() >= pressure.backlog_limit;
}

void pressure_start(void (*listen)(void))
{
	pressure.listen = listen;
	tick_start();
	backlog_set_policy(may_wait);
}

void pressure_relieve(void)
{
	for (int error; (error = backlog_drain());)
		writer_fail(&(struct writer){ .name = "the trace's reader" }, -error);
}

uint64_t pressure_patience(void)
{
	return backlog_size() ? DRAIN_PERIOD_NS : FOREVER;
}

bool pressure_finish(void)
{
	if (pressure.traced_reader)
		diag_warn(
			"process %d reads strata's output, and each was waiting for the other, so "
			"the trace ends here; send it to a file with -o FILE",
			pressure.traced_reader);
	pressure.is_leaving |= stream_now() < pressure.fatal_until_ns;
	pressure.is_finishing = true;
	pressure_relieve();

	size_t lost = backlog_size();

	if (!lost)
		return !pressure.traced_reader;
	/* Stderr may be what is blocked, and then this is not waited for either. */
	pressure.is_finishing = false;
	diag_warn("the output is blocked, so its last %zu bytes are dropped; keep its reader "
		  "running, or write to a file",
		  lost);
	backlog_discard();
	return false;
}

bool pressure_is_leaving(void)
{
	return pressure.is_leaving;
}
