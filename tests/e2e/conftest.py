"""The fixtures. harness.py shows how a test reads.

strata     a Tracer; the test runs once on each path: stops, seccomp, fast and saved; see paths.py
live       the same without `saved`, for what only a live trace does
fast       a Tracer with --stats; the test runs once on each of the fast path's ways
cli        a Tracer that adds no option, for a test that runs once
strace     a Tracer that runs strace 7.2
guest      a QEMU guest with Debian's kernel and `strata` on its PATH; see tests/guest/machine.py
newer_guest  the same with Linux 6.12, for a test marked newer_kernel
arm_guest  the same for aarch64, with $STRATA_AARCH64, for a test marked aarch64
processes  starts untraced commands
folder     the empty folder in which all of these run

$STRATA names the program under test (build/strata), and $STRACE the reference.
$STRATA_TEST_PROGRAMS may name a folder in which several runs share the programs that they build.
With $STRATA_TEST_STRICT set, a test that lacks an installable tool fails, and is not skipped.
"""

import ctypes
import os
import shutil
import signal
import subprocess
import tempfile
import threading
import zlib
from functools import cache
from pathlib import Path

import pytest

pytest.register_assert_rewrite("harness", "hot", "paths", "processes")

from harness import ROOT, Tracer, run_folder
from hot import WAYS, FastTracer
from kernel import ARM, NEWER, STOCK
from machine import Guest
from native import IS_X86
from needs import missing
from packages import Unavailable
from paths import PATHS, PathCheck
from processes import SLOWNESS, Processes, read_text
from sampling import sample

TEST_LIMIT_S = 400 * SLOWNESS
REFERENCE_VERSION = "7.2"


def pytest_addoption(parser):
    parser.addoption(
        "--one-cpu-each",
        action="store_true",
        help="keep each worker to one CPU: stops cost less there, and threads meet in other orders",
    )
    parser.addoption("--share", metavar="K/N", help="run only the Kth of N parts, counting from 0")
    parser.addoption("--sample", type=int, metavar="N", help="run one in N of each test's variants")
    parser.addoption("--sample-heavy", action="store_true", help="let --sample take heavy tests")
    parser.addoption("--rest", action="store_true", help="run only what --sample leaves out")


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(config, items):
    if config.option.sample:
        light = [item for item in items if not item.get_closest_marker("heavy")]
        chosen = sample(items if config.option.sample_heavy else light, config.option.sample)
        items[:] = [item for item in items if (item in chosen) != config.option.rest]
    if config.option.share:
        number, count = map(int, config.option.share.split("/"))
        items[:] = [item for item in items if zlib.crc32(item.nodeid.encode()) % count == number]


def stop_passing_on_signal_settings():
    """Under nohup or `&`, commands would inherit ignored signals. A handler ends at an exec."""
    signal.pthread_sigmask(signal.SIG_SETMASK, [])
    for name in ("SIGHUP", "SIGINT", "SIGQUIT", "SIGTERM", "SIGTSTP", "SIGTTIN", "SIGTTOU"):
        if signal.getsignal(signal.Signals[name]) == signal.SIG_IGN:
            signal.signal(signal.Signals[name], lambda *_: None)


def pytest_configure(config):
    if hasattr(config, "workerinput"):
        if config.option.one_cpu_each:
            cpus = sorted(os.sched_getaffinity(0))
            number = int(config.workerinput["workerid"].removeprefix("gw"))
            os.sched_setaffinity(0, {cpus[number % len(cpus)]})
        return
    os.umask(0o022)
    stop_passing_on_signal_settings()
    folder = Path(tempfile.mkdtemp(prefix="strata-test-"))
    folder.chmod(0o755)
    config.add_cleanup(lambda: shutil.rmtree(folder))
    os.environ["STRATA_TEST_FOLDER"] = str(folder)
    # A copy is within any user's reach, and stays the same while the next build goes on.
    binary = Path(os.environ.get("STRATA", ROOT / "build/strata"))
    if binary.exists():
        shutil.copy(binary, folder / "strata")


@pytest.fixture(autouse=True)
def time_limit():
    """A worker may run its tests outside its main thread, where no alarm can be had."""
    arguments = ctypes.c_ulong(threading.get_ident()), ctypes.py_object(TimeoutError)
    timer = threading.Timer(TEST_LIMIT_S, ctypes.pythonapi.PyThreadState_SetAsyncExc, arguments)
    timer.start()
    yield
    timer.cancel()


def shared_folder(prefix):
    path = Path(tempfile.mkdtemp(prefix=prefix, dir=run_folder()))
    path.chmod(0o1777)
    return path


@pytest.fixture
def folder():
    path = shared_folder("test-")
    yield path
    shutil.rmtree(path)


@pytest.fixture
def processes(folder):
    # The process that owns ptrace has no stderr to speak of, so sanitizers report to files.
    reports = shared_folder("sanitizers-")
    environment = {
        "PATH": "/usr/bin:/bin",
        "HOME": str(folder),
        "LC_ALL": "C",
        "ASAN_OPTIONS": f"log_path={reports}/asan",
        "UBSAN_OPTIONS": f"log_path={reports}/ubsan:print_stacktrace=1",
    }
    processes = Processes(folder, environment)
    yield processes
    processes.end()
    found = "".join(map(read_text, reports.iterdir()))
    assert not found, found


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item):
    """Adds what each process wrote to stderr to the report of a failure."""
    report = (yield).get_result()
    if report.failed and report.when == "call" and "processes" in item.funcargs:
        for process in item.funcargs["processes"].started[-4:]:
            if process.stderr:
                report.sections.append(
                    (f"stderr of {process.command[0]}", ascii_tail(process.stderr))
                )


def ascii_tail(text):
    return text[-2000:].encode("ascii", "backslashreplace").decode()


@pytest.fixture
def binary():
    path = run_folder() / "strata"
    assert path.exists(), "there is no strata to test: build it, or name it in $STRATA"
    return path


@pytest.fixture
def on_path(binary, processes):
    stats = shared_folder("stats-")
    yield lambda path: Tracer(binary, processes, path, PathCheck(path, stats))
    shutil.rmtree(stats)


@pytest.fixture(params=list(PATHS))
def strata(request, on_path):
    return on_path(request.param)


@pytest.fixture(params=[path for path in PATHS if path != "saved"])
def live(request, on_path):
    return on_path(request.param)


@pytest.hookimpl(trylast=True)
def pytest_runtest_call(item):
    """Runs once the test's own assertions have held."""
    for tracer in item.funcargs.values():
        if isinstance(tracer, Tracer) and tracer.check:
            tracer.check.judge()


@pytest.fixture(params=list(WAYS))
def fast(request, binary, processes):
    return FastTracer(binary, processes, request.param)


@pytest.fixture
def cli(binary, processes):
    return Tracer(binary, processes)


@pytest.fixture
def may_attach():
    scope = read_text("/proc/sys/kernel/yama/ptrace_scope").strip() or "0"
    if scope != "0" and (os.geteuid() != 0 or scope == "3"):
        pytest.skip(f"Yama forbids attaching: kernel.yama.ptrace_scope is {scope}")


@cache
def reference_strace():
    for place in (
        os.environ.get("STRACE"),
        IS_X86 and ROOT / "build/tools/conda/bin/strace",
        "strace",
    ):
        if place and (path := shutil.which(place)):
            version = subprocess.run([path, "-V"], capture_output=True, text=True, check=True)
            if version.stdout.startswith(f"strace -- version {REFERENCE_VERSION}\n"):
                return Path(path).resolve()
    return None


@pytest.fixture
def strace(processes):
    path = reference_strace() or missing(f"strace {REFERENCE_VERSION}: set $STRACE")
    return Tracer(path, processes)


def booted(kernel, binary=None):
    try:
        guest = Guest.boot(shared_folder("guest-"), kernel=kernel)
    except Unavailable as reason:
        missing(f"a QEMU guest: {reason}")
    with guest:
        guest.install(binary or run_folder() / "strata")
        yield guest


@pytest.fixture(scope="session")
def guest():
    yield from booted(STOCK)


@pytest.fixture
def newer_guest():
    yield from booted(NEWER)


@pytest.fixture(scope="session")
def arm_guest():
    binary = os.environ.get("STRATA_AARCH64") or pytest.skip("needs $STRATA_AARCH64, a cross build")
    yield from booted(ARM, binary)
