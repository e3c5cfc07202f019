"""One timed run of one tracer on one piece of work, in the current folder.

The clock stops when the tracer has exited, so that writing the trace out is paid for. The events
in that trace are then counted: a tracer can't win by dropping them.
"""

import json
import os
import re
import shutil
import signal
import socket
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

TRACE = Path("trace")
LOG = Path("log")
TALLY = Path("tally")  # What $STRATA_STATS_FILE names.
LIMIT_S = 600
ANY_CALL = r"[\w.>@-]+"


class TrialError(Exception):
    pass


@dataclass(frozen=True)
class Result:
    seconds: float
    events: int | None  # None if the work was not traced.
    stops: int | None  # None unless strata traced it.


def count_lines(path: Path, pattern: str) -> int:
    # grep, because a second of the fast path is millions of lines.
    command = ["grep", "-acP", rf"^(\d+ )? *{pattern}", str(path)]
    return int(subprocess.run(command, capture_output=True, check=False).stdout or 0)


def count_processes() -> int:
    """Of a text trace of programs that start no threads."""
    return count_lines(TRACE, r"\+\+\+ (exited|killed)")


KERNEL_REPORTS = {
    "perf record": "perf script -F event -i",
    "trace-cmd": "trace-cmd report -i",
}


def count_kernel_events(report: str, call: str) -> int:
    """trace-cmd leaves out an event's group."""
    command = ["sh", "-c", f'{report} {TRACE} | grep -acP "$0"', rf"\b({call.split(':')[-1]}):"]
    return int(subprocess.run(command, capture_output=True, check=False).stdout or 0)


@dataclass(frozen=True)
class Tracer:
    """A command line that writes its trace to TRACE. With no words, the work runs untraced."""

    name: str
    words: list[str]

    def count(self, call: str) -> int | None:
        if not self.words:
            return None
        if self.name in KERNEL_REPORTS:
            return count_kernel_events(KERNEL_REPORTS[self.name], call)
        if f"--save={TRACE}" in self.words:
            subprocess.run(
                [self.words[0], f"--load={TRACE}", "-o", TRACE.with_suffix(".txt")], check=True
            )
            TRACE.with_suffix(".txt").replace(TRACE)
        if self.name == "valgrind" or "--report=leaks" in self.words:
            held = re.search(r"at exit: [\d,]+ bytes? in ([\d,]+) block", TRACE.read_text())
            return int(held[1].replace(",", "")) if held else 0
        if self.name != "uftrace":
            return count_lines(TRACE, rf"({call})\(")
        command = [self.words[0], "report", "-d", str(TRACE), "-f", "call"]
        report = subprocess.run(command, capture_output=True, text=True, check=True).stdout
        return sum(map(int, re.findall(rf"^ *(\d+) +(?:{call})$", report, re.MULTILINE)))


def clear_trace() -> None:
    """Freeing the last trace's blocks is not the next tracer's cost."""
    if TRACE.is_dir():
        shutil.rmtree(TRACE)
    TRACE.unlink(missing_ok=True)


@contextmanager
def running(
    command: list[str], stdin: int = subprocess.DEVNULL
) -> Iterator["subprocess.Popen[bytes]"]:
    # /dev/null would let tar skip reading its files.
    with LOG.open("ab") as log, Path("output").open("wb") as output:
        process = subprocess.Popen(
            command, stdin=stdin, stdout=output, stderr=log, start_new_session=True
        )
    try:
        yield process
    finally:
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGKILL)
            process.wait()


def finish(process: "subprocess.Popen[bytes]") -> None:
    """Waits without polling, which would round short times up."""
    signal.signal(signal.SIGALRM, lambda *_: os.killpg(process.pid, signal.SIGKILL))
    signal.alarm(LIMIT_S)
    status = process.wait()
    signal.alarm(0)
    if status:
        last_words = LOG.read_text(errors="replace").strip().rpartition("\n")[2]
        raise TrialError(f"exit status {status}: {last_words}")


def await_log(text: str, process: "subprocess.Popen[bytes]") -> None:
    deadline = time.monotonic() + LIMIT_S
    while text not in LOG.read_text(errors="replace"):
        if process.poll() is not None or time.monotonic() > deadline:
            finish(process)
            raise TrialError(f"ended without saying {text!r}")
        time.sleep(0.002)


def time_command(command: list[str]) -> float:
    start = time.perf_counter()
    with running(command) as process:
        finish(process)
        return time.perf_counter() - start


def launched(tracer: Tracer, command: list[str]) -> float:
    return time_command([*tracer.words, *command])


def attached(tracer: Tracer, command: list[str]) -> float:
    """`command` waits for the end of its stdin."""
    with (
        running(command, subprocess.PIPE) as target,
        running([*tracer.words, "-p", str(target.pid)]) as process,
    ):
        await_log("attached", process)
        start = time.perf_counter()
        target.communicate()
        finish(process)
        finish(target)
        return time.perf_counter() - start


def served(tracer: Tracer, client: list[str]) -> float:
    """The time that `client` takes against a redis-server of our own, on loopback."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = str(probe.getsockname()[1])
    server = [
        "redis-server",
        "--bind",
        "127.0.0.1",
        "--port",
        port,
        "--save",
        "",
        "--logfile",
        str(LOG),
        "--pidfile",
        "pid",
    ]
    with running([*tracer.words, *server]) as process:
        await_log("Ready to accept", process)
        seconds = time_command([*client, "-h", "127.0.0.1", "-p", port])
        with suppress(ProcessLookupError):
            os.kill(int(Path("pid").read_text()), signal.SIGTERM)
        finish(process)
        return seconds


def recorded(tracer: Tracer, command: list[str], *options: str) -> list[str]:
    """Records, and returns the command that prints the record as text."""
    launched(tracer, command)
    if tracer.name == "uftrace":
        return [tracer.words[0], "replay", "--no-pager", "-d", str(TRACE)]
    return [tracer.words[0], f"--load={TRACE}", "-o", "output", *options]


def loaded(*options: str) -> Callable[[Tracer, list[str]], float]:
    """The time that it takes to print a record. The options are strata's."""
    return lambda tracer, command: time_command(recorded(tracer, command, *options))


def loaded_peak_kib(tracer: Tracer, command: list[str]) -> float:
    # A child of ours would start with our own peak.
    time_command(["/usr/bin/time", "-f%M", "-opeak", *recorded(tracer, command)])
    return float(Path("peak").read_text())


def bytes_a_lap(tracer: Tracer, command: list[str]) -> float:
    """`command` ends with its count. Of uftrace's folder, only the events are counted."""
    launched(tracer, command)
    files = TRACE.glob("*.dat") if TRACE.is_dir() else [TRACE]
    return sum(file.stat().st_size for file in files) / int(command[-1])


@dataclass(frozen=True)
class Work:
    """`command` takes a size. With no `size` here it is a loop, and is sized to each tracer."""

    command: Callable[[int], list[str]]
    size: int | None = None
    call: str = ANY_CALL  # What to count: a regular expression for the name.
    driver: Callable[[Tracer, list[str]], float] = launched
    unit: str | None = None  # Of what the driver returns, if that is no time.

    def run(self, tracer: Tracer, size: int) -> Result:
        command = self.command(size)
        clear_trace()
        LOG.write_text("")
        TALLY.write_text("")
        seconds = self.driver(tracer, command)
        tally = TALLY.read_text()
        return Result(seconds, tracer.count(self.call), json.loads(tally or "{}").get("stops"))
