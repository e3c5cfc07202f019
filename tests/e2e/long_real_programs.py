"""Real programs do under strata what they do untraced. `scripts/test programs` runs this.

Every site is patched at its first call. A program's outcome is its status and its stdout, which
has "done" in it if all went well. Where no tracer can leave that alone, strace's is the bar.
"""

import re
import shutil
from typing import NamedTuple

import pytest

from harness import ROOT, needs_root, program, run_folder, tool

pytestmark = needs_root

LIMIT_S = 120
AS_NOBODY = ["setpriv", "--reuid=nobody", "--regid=nogroup", "--clear-groups"]
USERS = {
    "root": [],
    "no_ptrace": ["setpriv", "--bounding-set=-sys_ptrace"],
    "nobody": AS_NOBODY,
}
DEBUGGING = ["break report", "run", "backtrace", "print status = 7", "call (int)getuid()", "cont"]

# Each is a command. A word such as "@NAME" is a file of tests/real.
PROGRAMS = {
    "python": lambda: [tool("python3"), "@threads.py"],
    "perl": lambda: [tool("perl"), "@children.pl"],
    "ruby": lambda: [tool("ruby"), "--disable-gems", "@fibers.rb"],
    "bash": lambda: [tool("bash"), "@jobs.bash"],
    "node": lambda: [tool("node"), "@workers.js"],
    "luajit": lambda: [tool("luajit"), "@traces.lua"],
    "java": lambda: [tool("java"), "-XX:-UsePerfData", "-Xmx64m", "@Faults.java"],
    "go": lambda: [program("spawner")],
    "sqlite": lambda: [tool("sqlite3"), "-init", "@mapped.sql", "database", ".quit"],
    "redis": lambda: tool("redis-server") and ["sh", "@redis-client.sh"],
    "git": lambda: tool("git") and ["sh", "@history.sh"],
    "make": lambda: [tool("make"), "-s", "-j2", "-f", "@build.mk"],
    "bubblewrap": lambda: [
        *[tool("bwrap"), "--unshare-all", "--ro-bind", "/", "/", "--proc", "/proc"],
        program("two-threads"),
    ],
    "gdb": lambda: [
        *[tool("gdb"), "-nx", "-batch-silent", "--readnever"],
        *[f"-ex={command}" for command in DEBUGGING],
        program("two-threads"),
    ],
    "strace": lambda: [tool("strace"), "-f", "-o", "inner", program("two-threads")],
    "strata": lambda: [run_folder() / "strata", "-f", "-o", "inner", program("two-threads")],
    "asan": lambda: [
        *["env", "ASAN_OPTIONS=detect_leaks=0"],
        program("two-threads", FLAGS="-fsanitize=address"),
    ],
    "tsan": lambda: ["setarch", "-R", program("two-threads", FLAGS="-fsanitize=thread")],
}

# A process has one tracer at most, so these fail under -f.
TRACERS = {"gdb", "strace", "strata"}

# These act only on their own processes. Each has its number of operations, and other bounds.
STRESSORS = {
    "brk": "300",
    "clone": "30 --clone-max=4",
    "context": "20",
    "exec": "8 --exec-max=2",
    "fork": "30",
    "mlock": "20",
    "mmap": "4 --mmap-bytes=256k",
    "mmapaddr": "300",
    "mmapfixed": "10 --timeout=1",  # Its search for room can take a million calls.
    "mprotect": "300",
    "mremap": "2 --mremap-bytes=256k",
    "munmap": "100",
    "pthread": "40 --pthread-max=8",
    "ptrace": "100",
    "seccomp": "20",
    "sigabrt": "10",
    "sigfpe": "200",
    "signal": "200",
    "signest": "100",
    "sigq": "200",
    "sigsegv": "200",
    "sigsuspend": "200",
    "sigtrap": "200",
    "spawn": "8",
    "stackmmap": "2",
    "usersyscall": "200",
    "vfork": "30",
}


class Outcome(NamedTuple):
    status: int
    stdout: str


@pytest.fixture
def outcome(processes, folder):
    """Runs a command in a new folder, with no network."""
    scripts = shutil.copytree(ROOT / "tests/real", folder / "real")

    def run(*command):
        place = folder / f"run-{len(processes.started)}"
        place.mkdir()
        place.chmod(0o777)
        process = processes.start(
            *["unshare", "--net", *(re.sub("^@", f"{scripts}/", str(word)) for word in command)],
            cwd=place,
            env={"STRATA_PROMOTE_AFTER": "0"},
        ).wait(LIMIT_S)
        return Outcome(process.status, process.stdout)

    return run


@pytest.fixture
def compare(request, outcome, binary, folder):
    def run(name, options, under):
        command = PROGRAMS[name]()
        if name in TRACERS and "-f" in options:
            strace = shutil.copy(request.getfixturevalue("strace").binary, folder)
            expected = outcome(*under, strace, "-f", "-o", "trace", *command)
        else:
            expected = outcome(*under, *command)
            if name == "bubblewrap" and expected.status:
                pytest.skip("bubblewrap can't make its namespaces here")
            assert expected.status == 0 and "done" in expected.stdout
        assert outcome(*under, binary, *options.split(), "-o", "trace", *command) == expected

    return run


@pytest.mark.parametrize("options", ["", "-f"], ids=["alone", "followed"])
@pytest.mark.parametrize("user", USERS)
@pytest.mark.parametrize("name", PROGRAMS)
def test_program(compare, name, user, options):
    compare(name, options, USERS[user])


@pytest.mark.parametrize(("user", "options"), [("root", "-f --lib"), ("nobody", "--lib")])
@pytest.mark.parametrize("name", sorted(PROGRAMS.keys() - {"java", "node", "gdb"}))
def test_with_library_calls(compare, name, user, options):
    compare(name, options, USERS[user])


@pytest.mark.parametrize("options", ["-f", "--lib"])
@pytest.mark.parametrize("name", ["python", "bash", "luajit", "go", "redis", "make", "asan"])
def test_in_a_container(compare, name, options):
    compare(name, options, [*USERS["no_ptrace"], program("contained")])


@pytest.mark.parametrize("limit", ["--as=400000000", "--memlock=65536"])
@pytest.mark.parametrize("name", ["python", "perl", "luajit", "sqlite", "git"])
def test_under_a_limit(compare, name, limit):
    compare(name, "-f", [*AS_NOBODY, "prlimit", limit])


@pytest.mark.parametrize(
    ("user", "options"), [*((user, "-f") for user in USERS), ("root", "-f --lib"), ("root", "")]
)
@pytest.mark.parametrize("name", STRESSORS)
def test_stressor(outcome, binary, name, user, options):
    """As root, stress-ng would tune the machine, so only strata has that user's rights."""
    command = [
        *(["setpriv"] if user == "nobody" else AS_NOBODY),
        "--no-new-privs",  # The seccomp stressor counts on that.
        *[tool("stress-ng"), "--stdout", "--verify", "--no-madvise", "--oomable", "--verbose"],
        *[f"--{name}=1", *f"--{name}-ops={STRESSORS[name]}".split()],
    ]

    def verdict(*tracer):
        status, log = outcome(*USERS[user], *tracer, *command)
        return status, re.findall(
            r"(?m)(?:fail|error): +\[\d+\] (.*)|(killed by|terminated on)", log
        )

    assert verdict() == (0, [])
    assert verdict(binary, *options.split(), "-o", "trace") == (0, [])
