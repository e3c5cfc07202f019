"""What wakes a blocked thread only because it is traced does not show to the program."""

import contextlib
import errno
import os
import re
import signal
import socket
import struct
import termios
import time
import tty

import pytest

from harness import program
from native import IS_X86, SYS
from processes import is_blocked_in, proc_status, state_of, tracer_of, wait_for

pytestmark = pytest.mark.usefixtures("may_attach")

SIZE, TIMEOUT_MS = 1 << 20, 600
DATA = (bytes(range(251)) * (SIZE // 251 + 1))[:SIZE]
FIRST_PART = 5000

TRANSFERS = [
    ("write", "pipe"),
    ("write", "terminal"),
    ("writev", "pipe"),
    ("sendto", "socket"),
    ("sendmsg", "socket"),
    ("sendmmsg", "socket"),
    ("sendfile", "socket"),
    ("splice", "socket"),
    ("recvfrom", "socket"),
    ("recvmsg", "socket"),
]
TIMEOUTS = [
    ("read", "timed socket", -errno.EAGAIN),
    ("read", "timed terminal", 0),
    ("recvfrom", "timed socket", FIRST_PART),
    ("accept", "listener", -errno.EAGAIN),
    ("connect", "full listener", -errno.EAGAIN),
    ("epoll_pwait", "pipe", 0),
    ("rt_sigtimedwait", "pipe", -errno.EAGAIN),
]


class Scene:
    """tests/programs/woken.c in one call, with the test at the descriptor's other end."""

    def __init__(self, call, kind, stack, folder):
        self.call, self.number, self.receives = call, SYS[call], call.startswith("recv")
        if kind == "pipe" or "terminal" in kind:
            self.peer, self.fd = os.pipe() if kind == "pipe" else os.openpty()
            stack.callback(os.close, self.peer)
            stack.callback(os.close, self.fd)
        else:
            self._open_socket(kind, stack, str(folder / "socket"))
        if "terminal" in kind:
            tty.setraw(self.fd)
            settings = termios.tcgetattr(self.fd)
            settings[tty.CC][termios.VMIN] = 0
            settings[tty.CC][termios.VTIME] = TIMEOUT_MS // 100
            termios.tcsetattr(self.fd, termios.TCSANOW, settings)
        if self.receives:
            os.write(self.peer, DATA[:FIRST_PART])
        self.command = [program("woken"), call, self.fd]

    def _open_socket(self, kind, stack, path):
        if "listener" in kind:
            own, self.socket = (stack.enter_context(socket.socket(socket.AF_UNIX)) for _ in "ab")
            own.bind(path)
            own.listen(0)
            if kind == "full listener":
                self.socket.connect(path)
        else:
            own, self.socket = map(stack.enter_context, socket.socketpair())
        if kind != "socket":
            for option in socket.SO_RCVTIMEO, socket.SO_SNDTIMEO:
                own.setsockopt(socket.SOL_SOCKET, option, struct.pack("ll", 0, TIMEOUT_MS * 1000))
        self.fd, self.peer = own.fileno(), self.socket.fileno()

    def launch(self, tracer, options, *more, env=None):
        run = tracer.start(options, *self.command, *more, env=env, pass_fds=[self.fd])
        self._watch(run.process)
        return run

    def start(self, processes, *more):
        self._watch(processes.start(*self.command, *more, pass_fds=[self.fd]))

    def _watch(self, process):
        self.process, self.pid = process, int(process.expect("ready"))
        self.await_call()

    def has_ended(self):
        return "result" in self.process.stdout

    def await_call(self):
        def is_asleep():
            pending = int(proc_status(self.pid, "ShdPnd") or "0", 16)
            return not pending and is_blocked_in(self.pid, self.number)

        wait_for(lambda: self.has_ended() or (is_asleep() and state_of(self.pid) == "S"), self.call)

    def signal(self, number):
        with contextlib.suppress(ProcessLookupError):
            os.kill(self.pid, number)
        self.await_call()

    def finish(self):
        """Moves the rest of the data, and checks that the call has moved it all, in order."""
        assert not self.has_ended(), self.process.stdout
        if self.receives:
            self.socket.sendall(DATA[FIRST_PART:-1])
            socket.send_fds(self.socket, [DATA[-1:]], [self.peer])
        else:
            received = b""
            while len(received) < SIZE:
                received += os.read(self.peer, SIZE)
            assert received == DATA
        assert self.outcome()[0] == SIZE

    def outcome(self):
        """The call's result, and how many milliseconds it took."""
        wait_for(self.has_ended, "the end of the call")
        return tuple(map(int, self.process.expect("result").split()))


@pytest.fixture
def scene(folder):
    with contextlib.ExitStack() as stack:
        yield lambda call, kind: Scene(call, kind, stack, folder)


def selection(call, is_selected):
    if not (is_selected or IS_X86) and call in ("read", "write", "writev", "sendfile", "splice"):
        pytest.skip("only on x86_64: a call that runs free loses its descriptor to its result")
    return f"-f -e trace={call if is_selected else 'chdir'}"


@pytest.mark.parametrize("is_selected", [True, False])
@pytest.mark.parametrize(("call", "kind"), TRANSFERS)
def test_ignored_signal_does_not_cut_a_transfer(live, scene, call, kind, is_selected):
    scene = scene(call, kind)
    run = scene.launch(live, f"--format=json {selection(call, is_selected)}")
    for number in signal.SIGWINCH, signal.SIGUSR2, signal.SIGCHLD:
        scene.signal(number)
    scene.finish()
    assert run.wait().status == 0
    if is_selected:
        results = [event["ret"] for event in run.calls(call)]
        assert results.count(2 if call == "sendmmsg" else SIZE) == 1
        assert "ERESTART" not in run.text


def test_descriptors_come_with_the_rest_of_a_receive(live, scene):
    scene = scene("recvmsg", "socket")
    scene.launch(live, "-e trace=recvmsg", env={"TAKES_DESCRIPTORS": "1"})
    scene.signal(signal.SIGWINCH)
    scene.finish()
    assert scene.process.expect("descriptors") == "1"


@pytest.mark.parametrize("is_selected", [True, False])
def test_ignored_signal_does_not_cut_a_batch_of_messages(live, scene, is_selected):
    scene = scene("recvmmsg", "socket")
    scene.launch(live, selection("recvmmsg", is_selected))
    scene.signal(signal.SIGWINCH)
    assert not scene.has_ended()
    os.write(scene.peer, b"x")
    assert scene.outcome()[0] == 2


@pytest.mark.parametrize(("call", "kind"), [("writev", "pipe"), ("sendfile", "socket")])
def test_transfer_of_an_i386_program_goes_on(cli, scene, call, kind):
    scene = scene(call, kind)
    scene.command[0] = program("woken", FLAGS="-m32")
    scene.number = {"writev": 146, "sendfile": 187}[call]
    scene.launch(cli, "")
    scene.signal(signal.SIGWINCH)
    scene.finish()


@pytest.mark.parametrize("call", ["write", "writev"])
def test_handler_cuts_a_transfer_that_went_on(strata, scene, call):
    scene = scene(call, "pipe")
    run = scene.launch(strata, f"--format=json -e trace={call}")
    scene.signal(signal.SIGWINCH)
    received = os.read(scene.peer, 8192)
    scene.await_call()
    os.kill(scene.pid, signal.SIGUSR1)
    moved = scene.outcome()[0]
    assert received + os.read(scene.peer, SIZE) == DATA[:moved]
    assert moved in [event["ret"] for event in run.wait().calls(call)]


def test_handler_cuts_a_transfer_just_after_an_ignored_signal(live, scene):
    scene = scene("write", "pipe")
    scene.launch(live, "-f -e trace=chdir")
    os.kill(scene.pid, signal.SIGWINCH)
    os.kill(scene.pid, signal.SIGUSR1)
    moved = scene.outcome()[0]
    assert os.read(scene.peer, SIZE) == DATA[:moved]


def test_peer_that_closes_raises_no_sigpipe_for_a_transfer_that_went_on(live, scene):
    scene = scene("write", "socket")
    run = scene.launch(live, "-e trace=write")
    scene.signal(signal.SIGWINCH)
    scene.socket.close()
    assert 0 < scene.outcome()[0] < SIZE
    assert run.wait().status == 0


@pytest.mark.parametrize(
    ("call", "kind", "result", "is_selected"),
    [(*each, index % 2 == 1) for index, each in enumerate(TIMEOUTS)]
    + [(*TIMEOUTS[0], True), ("write", "timed socket", None, True)],
)
def test_ignored_signals_do_not_put_a_timeout_off(live, scene, call, kind, result, is_selected):
    scene = scene(call, kind)
    scene.launch(live, selection(call, is_selected))
    wait_for(lambda: scene.signal(signal.SIGWINCH) or scene.has_ended(), "the timeout", 5)
    got, took_ms = scene.outcome()
    assert got == (len(os.read(scene.peer, SIZE)) if result is None else result)
    assert took_ms >= TIMEOUT_MS - 10


def assert_timeout_ran_once(scene, result):
    got, took_ms = scene.outcome()
    assert got == result
    assert TIMEOUT_MS - 10 <= took_ms < TIMEOUT_MS * 1.6


@pytest.mark.parametrize("options", ["-e trace=read", "--no-seccomp -e trace=chdir"])
def test_late_signal_does_not_start_a_timeout_again(live, scene, options):
    scene = scene("read", "timed socket")
    scene.launch(live, options)
    time.sleep(TIMEOUT_MS * 0.7 / 1000)
    scene.signal(signal.SIGWINCH)
    assert_timeout_ran_once(scene, -errno.EAGAIN)


@pytest.mark.parametrize(
    ("options", "call", "kind", "result"),
    [("--no-fast", *TIMEOUTS[0]), *(("--func=block --trace=all", *each) for each in TIMEOUTS)],
)
def test_detach_does_not_start_a_timeout_again(cli, scene, options, call, kind, result):
    scene = scene(call, kind)
    run = scene.launch(cli, f"--no-seccomp --duration=450ms {options}")
    assert_timeout_ran_once(scene, result)
    assert "<detached ...>" in run.wait().text


@pytest.mark.skipif(not os.path.exists("/proc/self/sched"), reason="needs /proc/PID/sched")
@pytest.mark.parametrize(("call", "kind", "result"), [TIMEOUTS[0], TIMEOUTS[-2]])
def test_attach_does_not_start_a_timeout_again(cli, processes, scene, call, kind, result):
    scene = scene(call, kind)
    scene.start(processes)
    time.sleep(TIMEOUT_MS * 0.65 / 1000)
    cli.attach("", scene.pid)
    assert_timeout_ran_once(scene, result)


@pytest.mark.parametrize("options", ["", "-f --func=block --trace=all"])
@pytest.mark.parametrize(("call", "kind"), TRANSFERS)
def test_attach_and_detach_do_not_cut_a_transfer(cli, processes, scene, options, call, kind):
    scene = scene(call, kind)
    scene.start(processes, "with a thread")
    run = cli.attach(options, scene.pid)
    run.expect(f"{call}(")
    scene.await_call()
    keeper = tracer_of(scene.pid)
    run.interrupt()
    scene.await_call()
    scene.finish()
    wait_for(lambda: state_of(keeper) in "ZX", "the keeper's end")


def test_detach_leaves_an_untouched_transfer_asleep(cli, scene):
    scene = scene("write", "pipe")
    run = scene.launch(cli, "--no-seccomp --no-fast --duration=300ms")
    run.expect("<detached ...>")
    wait_for(lambda: not tracer_of(scene.pid), "the detach")
    scene.finish()


@pytest.mark.parametrize(
    ("call", "kind", "result"),
    [("read", "socket", 1), ("clock_nanosleep", "pipe", 0), ("epoll_pwait", "pipe", 0)],
)
def test_own_interrupt_does_not_show_in_the_trace(live, scene, call, kind, result):
    scene = scene(call, kind)
    run = scene.launch(live, f"-f -e trace={call},restart_syscall", "with a thread")
    scene.process.send()
    scene.process.expect("loaded")
    if call == "read":
        os.write(scene.peer, b"x")
    assert scene.outcome()[0] == result
    assert not re.search("ERESTART|EINTR|restart_syscall", run.wait().text)
    entry = f"read\\({scene.fd}\\b" if call == "read" else f"{call}\\("
    assert len(re.findall(f"(?m)^{scene.pid} +{entry}", run.text)) == 1


def test_own_interrupt_leaves_a_call_open_until_its_thread_dies(live, scene):
    scene = scene("write", "pipe")
    run = scene.launch(live, "-f --format=json -e trace=write", "with a thread")
    scene.process.send()
    scene.process.expect("loaded")
    scene.process.send()
    calls = [call for call in run.wait().calls("write") if call["args"]["fd"] == scene.fd]
    assert [call.get("ret") for call in calls] == [None]


@pytest.mark.parametrize("signals", ["ignored", "handled"])
def test_each_byte_moves_once_in_a_storm_of_signals(live, signals):
    run = live.run("-f -e trace=write,writev", program("pestered"), signals)
    assert run.status == 0
    assert run.process.expect("read") == run.process.expect("written")
    assert (run.process.expect("short") == "0") == (signals == "ignored")
