"""strata ends, stops and reaps when it should: at any exec, and whatever blocks its output."""

import os
import re
import signal
import sys
import termios

import pytest

from harness import needs_root, program, tool
from native import SYS
from processes import is_blocked_in, read_text, state_of, tracer_of, wait_for
from test_signals import terminal  # noqa: F401

LIMIT_S = 20
ONE_CPU = ["taskset", "-c", min(os.sched_getaffinity(0))]
COUNTER = """
import os, signal, sys
signal.signal(signal.SIGINT, lambda *_: (print("caught", flush=True), os._exit(3)))
print("ready", os.getpid(), flush=True)
sys.stdin.readline()
fd = os.open("/dev/null", os.O_RDONLY)
for number in range(int(sys.argv[1])):
    os.lseek(fd, 1000000 + number, 0)
print("unharmed", flush=True)
"""
FOREVER, SOME = 10**12, 10000


def counter(count):
    return [sys.executable, "-ISc", COUNTER, count]


def await_jam(pid):
    def is_jammed():
        return state_of(pid) == "t" and is_blocked_in(tracer_of(pid), SYS["write"])

    wait_for(is_jammed, "the output to block")


def await_end(process):
    wait_for(process.has_ended, "strata to end", LIMIT_S)
    return process.wait()


@pytest.fixture
def unread(folder):
    """The reading end of the FIFO `unread`."""
    os.mkfifo(folder / "unread")
    with open(os.open(folder / "unread", os.O_RDONLY | os.O_NONBLOCK)) as fifo:
        os.set_blocking(fifo.fileno(), True)
        yield fifo


def start_jammed(live, count, *options, **how):
    process = live.spawn("--trace=lseek", *options, *counter(count), **how)
    pid = int(process.expect("ready"))
    process.send()
    await_jam(pid)
    return process, pid


@pytest.mark.parametrize("leader", [[], ["exits"]], ids=["busy", "gone"])
def test_exec_from_a_thread_that_is_not_followed(live, leader):
    for _ in range(15):
        process = live.spawn("-o", "log", program("thread-exec"), 1, *leader, under=ONE_CPU)
        assert await_end(process).status == 7


@pytest.mark.usefixtures("may_attach")
@pytest.mark.parametrize("options", [[], ["-f"], ["-f", "--lib"]], ids=str)
def test_attach_amid_execs_from_threads(live, processes, options):
    target = processes.start(program("thread-exec"), FOREVER)
    for _ in range(5):
        await_end(live.spawn(*options, "--duration=50ms", "-o", "log", "-p", target.pid))
        wait_for(lambda: not tracer_of(target.pid), "the detach", LIMIT_S)
        assert not target.has_ended()


@needs_root
def test_first_process_of_a_container_reaps_orphans(live):
    script = "(sleep 0.1 & echo $! >pid); while kill -0 $(cat pid); do sleep 0.05; done"
    under = [tool("unshare"), "-pf", "--mount-proc"]
    assert await_end(live.spawn("-o", "log", "sh", "-c", script, under=under)).status == 0


@pytest.mark.usefixtures("may_attach")
@pytest.mark.parametrize("attaches", [False, True])
def test_child_that_came_through_exec_is_reaped(live, processes, attaches):
    what = ["-p", processes.start("cat").pid] if attaches else ["cat"]
    under = ["sh", "-c", 'sleep 600 & echo child $!; exec "$@"', "sh"]
    process = live.spawn("-o", "log", *what, under=under)
    child = int(process.expect("child"))
    wait_for(lambda: read_text(processes.folder / "log"), "the trace to begin")
    os.kill(child, signal.SIGKILL)
    wait_for(lambda: state_of(child) == "X", "the child to be reaped", LIMIT_S)
    assert not process.has_ended()


@pytest.mark.parametrize("output", ["unread", "|exec sleep 600"])
def test_sigterm_while_the_output_is_blocked(live, unread, output):
    process, _ = start_jammed(live, FOREVER, "-o", output)
    process.signal(signal.SIGTERM)
    assert await_end(process).status == -signal.SIGTERM
    assert "the output is blocked" in process.stderr


@pytest.mark.parametrize("options", [["-o", "unread"], ["--save=unread"], ["-Do", "unread"], []])
def test_ctrl_c_reaches_the_handler_while_the_output_is_blocked(live, folder, unread, options):
    with (folder / "unread").open("w") as stderr:
        process, _ = start_jammed(live, FOREVER, *options, stderr=stderr)
    os.killpg(process.pid, signal.SIGINT)
    assert await_end(process).status == 3
    assert "caught" in process.stdout


@pytest.mark.usefixtures("may_attach")
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_blocked_output_does_not_keep_an_attached_process(live, processes, unread, number):
    target = processes.start(*counter(5 * SOME))
    target.expect("ready")
    run = live.attach("--trace=lseek -o unread", target.pid)
    target.send()
    await_jam(target.pid)
    run.process.signal(number)
    assert await_end(run.process).status == -number
    assert (await_end(target).status, target.stdout.split()[-1]) == (0, "unharmed")


def test_ctrl_z_and_fg_lose_no_line(live, folder, unread, terminal):  # noqa: F811
    (folder / "counter.py").write_text(COUNTER)
    command = live.command_line("--trace=lseek", sys.executable, "-IS", "counter.py", 5 * SOME)
    terminal.type(f"{command} 2>unread\n")
    terminal.expect("ready ")
    pid = live.processes.adopt(int(terminal.expect("\r\n")))
    terminal.type("\n")
    await_jam(pid)
    terminal.type("\x1a")
    terminal.expect("Stopped")
    terminal.type("fg; echo status $?\n")
    numbers = re.findall(r"lseek\(\d+, (1\d{6}),", unread.read())
    assert numbers == [str(1000000 + number) for number in range(5 * SOME)]
    terminal.expect("status 0")


def test_sigterm_while_the_terminal_is_stopped(live):
    master, slave = os.openpty()
    termios.tcflow(slave, termios.TCOOFF)
    process = live.spawn("sleep", "600", stderr=slave)
    children = f"/proc/{process.pid}/task/{process.pid}/children"
    await_jam(int(wait_for(lambda: read_text(children), "the command").split()[0]))
    process.signal(signal.SIGTERM)
    assert await_end(process).status == -signal.SIGTERM
    os.close(master)
    os.close(slave)


def test_sigterm_while_nobody_opens_the_fifo(cli, folder):
    os.mkfifo(folder / "unopened")
    process = cli.spawn("-o", "unopened", "true")
    wait_for(lambda: is_blocked_in(process.pid, SYS["openat"]), "the open")
    process.signal(signal.SIGTERM)
    assert await_end(process).status == -signal.SIGTERM


def test_sigterm_while_only_the_reader_is_left(cli):
    process = cli.spawn("-o", "|cat >log; echo read; exec sleep 600", "true")
    process.expect("read")
    wait_for(lambda: is_blocked_in(process.pid, SYS["wait4"]), "the wait for the reader")
    process.signal(signal.SIGTERM)
    assert await_end(process).status == -signal.SIGTERM


@pytest.mark.parametrize("offset", [0, 1], ids=["front", "keeper"])
@needs_root
def test_attach_to_itself_is_refused(cli, offset):
    """In a new pid namespace, the ids are known beforehand."""
    under = [tool("unshare"), "-pf", "--mount-proc"]
    process = await_end(cli.spawn("-f", "-p", 1 + offset, under=under))
    assert process.status == 1
    assert process.stderr.endswith(": it is strata itself; name another process\n")


@pytest.mark.usefixtures("may_attach")
@pytest.mark.parametrize("make_ends", [os.pipe, os.openpty])
def test_attach_to_the_reader_of_its_own_output(cli, processes, make_ends):
    reading, writing = make_ends()
    reader = processes.start("dd", "bs=1", "status=none", stdin=reading)
    process = cli.spawn("-p", reader.pid, stderr=writing)
    assert await_end(process).status == 1
    wait_for(lambda: "reads strata's output" in reader.stdout, "the reason")
    assert tracer_of(reader.pid) == 0
    os.close(reading)
    os.close(writing)


@pytest.mark.parametrize("pinning", [[], ONE_CPU], ids=["all-cpus", "one-cpu"])
def test_thread_is_killed_late_in_its_exec(strata, pinning):
    run = strata.start("-f --trace=execve", *pinning, program("killed-exec"))
    assert await_end(run.process).status == 0
    text = run.wait().text
    assert text.count("+++ superseded by execve") == text.count("+++ killed by SIGKILL") == 30
