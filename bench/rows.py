"""What is compared with what, and the ratio that strata is held to."""

import os
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from trials import TRACE, Tracer, Work, attached, bytes_a_lap, loaded, loaded_peak_kib, served


@dataclass(frozen=True)
class Row:
    """`required` and `goal` are the least of the peer's time over strata's."""

    name: str
    work: Work
    ours: Tracer
    peer: Tracer
    required: float
    goal: float | None = None
    peer_divisor: int = 1  # The peer does this much less of the work.


def text_tracer(name: str, program: str) -> Callable[..., Tracer]:
    return lambda *options: Tracer(name, [program, "-o", str(TRACE), *options])


STRATA = os.path.abspath(os.environ["STRATA"])
UNTRACED = Tracer("untraced", [])
strata = text_tracer("strata", STRATA)
strace = text_tracer("strace 7.2", os.environ["STRACE"])
debian_strace = text_tracer("Debian's strace", "/usr/bin/strace")
ltrace = text_tracer("ltrace", "ltrace")


def strata_by_stops(*options: str) -> Tracer:
    return replace(strata("--no-fast", *options), name="--no-fast")


def saving(*options: str) -> Tracer:
    return Tracer("strata", [STRATA, f"--save={TRACE}", *options])


def uftrace(*options: str) -> Tracer:
    return Tracer("uftrace", ["uftrace", "record", "-d", str(TRACE), "--no-event", *options])


VALGRIND = Tracer(
    "valgrind",
    ["valgrind", f"--log-file={TRACE}", "--run-libc-freeres=no", "--run-cxx-freeres=no"],
)


INSTANCE = f"strata-bench-{os.getpid()}"


def with_tracefs(name: str, *words: str) -> Tracer:
    """In a mount namespace of its own, so that the machine's mounts stay as they are."""
    # A trace-cmd that fails leaves its instance behind.
    script = (
        'mount -t tracefs tracefs /sys/kernel/tracing 2>/dev/null; "$@" && exit; '
        f"rmdir /sys/kernel/tracing/instances/{INSTANCE} 2>/dev/null; exit 1"
    )
    return Tracer(name, ["unshare", "--mount", "sh", "-c", script, "sh", *words])


def event_rows(name: str, work: Work, events: str) -> list[Row]:
    """The peers get as much buffer as strata takes, so that they drop nothing either."""
    ours = saving("-f", f"--event={events}")
    each = [word for event in events.split(",") for word in ("-e", event)]
    perf = ["perf", "record", "-o", str(TRACE), "-m", "16M", "-B", "-N", "--no-bpf-event", *each]
    instance = ["-B", INSTANCE, "-b", "16384", *each]
    trace_cmd = ["trace-cmd", "record", "-o", str(TRACE), *instance, "-c", "-F"]
    return [
        Row(f"{name}-perf", work, ours, with_tracefs("perf record", *perf, "--"), 1 / 1.2),
        Row(f"{name}-cmd", work, ours, with_tracefs("trace-cmd", *trace_cmd), 1 / 1.2),
    ]


def loop(kind: str) -> Callable[[int], list[str]]:
    return lambda count: ["./loop", kind, str(count)]


def fixed(*command: str) -> Work:
    return Work(lambda _: list(command), size=1)


def sqlite_inserts(count: int) -> list[str]:
    """Each insert is a transaction. None waits for the disk, which would hide the tracer."""
    Path("db").unlink(missing_ok=True)
    inserts = "".join(f"INSERT INTO t VALUES({row}, 'row {row}');\n" for row in range(count))
    Path("inserts.sql").write_text(f"PRAGMA synchronous=OFF;\nCREATE TABLE t(a, b);\n{inserts}")
    return ["/usr/bin/sqlite3", "db", ".read inserts.sql"]


def sqlite_rows(count: int) -> list[str]:
    """One transaction, so that the time goes into calls and not into the file system."""
    command = sqlite_inserts(count)
    script = Path("inserts.sql")
    script.write_text(script.read_text().replace("INSERT", "BEGIN; INSERT", 1) + "COMMIT;\n")
    return command


def sort_lines(count: int) -> list[str]:
    Path("lines").write_text("".join(f"{line * 7919 % count}\n" for line in range(count)))
    return ["/usr/bin/sort", "lines"]


def python_sums(count: int) -> list[str]:
    return ["/usr/bin/python3", "-S", "-c", f"sum(len(str(n) + 'x') for n in range({count}))"]


def compile_one(_: int) -> list[str]:
    Path("hello.c").write_text('#include <stdio.h>\nint main(void) { puts("hello"); }\n')
    return ["cc", "-c", "hello.c"]


def redis_requests(count: int) -> list[str]:
    return ["redis-benchmark", "-q", "-t", "set", "-n", str(count)]


WRITES = Work(loop("write"), call="write")
UNSELECTED_WRITES = Work(loop("write"), call="openat")
ATTACHED_WRITES = Work(loop("write"), call="write", driver=attached)
DEEP_WRITES = Work(loop("deep"), call="write")
LIB_CALLS = Work(loop("lib"), call="strlen")
OWN_CALLS = Work(loop("func"), call="work")
NESTED_CALLS = Work(loop("nested"), call="work|outer")
FIND = fixed("find", "/usr/include", "-size", "+1")
TAR = fixed("tar", "-cf", "-", "-C", "/usr", "include")
IMPORTS = fixed("/usr/bin/python3", "-c", "import argparse, json, logging, subprocess")
REDIS = Work(redis_requests, size=200_000, call="write", driver=served)
SAVED_SIZE = Work(loop("write"), 1_000_000, "write", bytes_a_lap, "B")
LOADED_CALLS = Work(loop("nested"), 2_000_000, "work|outer", loaded())
LOADED_GRAPH = replace(LOADED_CALLS, driver=loaded("--format=graph"))
LOADED_WRITES = Work(loop("write"), 5_000_000, "write", loaded())
LOADED_PEAK = replace(LOADED_WRITES, driver=loaded_peak_kib, unit="KiB")
WRITE_EVENTS = Work(loop("write"), 2_000_000, "syscalls:sys_enter_write")
FIND_EVENTS = replace(FIND, call="kmem:kmem_cache_free")
A_TENTH = replace(saving(), name="strata, a tenth")

ROWS = [
    Row("stops-write", WRITES, strata("--no-fast"), strace(), 1),
    Row("stops-find", FIND, strata("-f", "--no-fast"), strace("-f"), 1),
    Row("stops-lib", LIB_CALLS, strata("--lib", "--no-fast"), ltrace(), 3),
    Row("stops-func", OWN_CALLS, strata("--func=work", "--no-fast"), ltrace("-L", "-x", "work"), 3),
    Row("stacks", DEEP_WRITES, strata("-k"), debian_strace("-k"), 5),
    Row("stacks-lib", LIB_CALLS, strata("--lib", "-k"), strata_by_stops("--lib", "-k"), 20),
    Row("details", WRITES, strata("-yy"), strace("-yy"), 5),
    Row("details-redis", REDIS, strata("-f", "-yy"), strace("-f", "-yy"), 3),
    Row("write", WRITES, strata(), strace(), 20, 45),
    Row("find", FIND, strata("-f"), strace("-f"), 8, 15),
    Row("tar", TAR, strata("-f"), strace("-f"), 8, 15),
    Row("sqlite", Work(sqlite_inserts, size=3000), strata("-f"), strace("-f"), 8, 15),
    Row("short-true", fixed("/bin/true"), strata("-f"), strace("-f"), 1),
    Row("short-ls", fixed("ls", "/usr"), strata("-f"), strace("-f"), 1),
    Row("short-python", IMPORTS, strata("-f"), strace("-f"), 1, 2),
    Row("short-cc", Work(compile_one, size=1), strata("-f"), strace("-f"), 1, 2),
    Row("attached", ATTACHED_WRITES, strata(), strace(), 10, 40),
    Row("text-lib", LIB_CALLS, strata("--lib"), ltrace(), 150, 600),
    Row("text-func", OWN_CALLS, strata("--func=work"), ltrace("-L", "-x", "work"), 150, 600),
    Row("save-lib", LIB_CALLS, saving("--lib"), uftrace("--force"), 1 / 0.6, 4),
    Row("save-func", OWN_CALLS, saving("--func=work"), uftrace("-P", "work"), 1 / 0.6, 4),
    Row("save-nested", NESTED_CALLS, saving("--func=work,outer"), uftrace("-P", "work|outer"), 0),
    Row("saved-size", SAVED_SIZE, saving(), uftrace("--force"), 32 / 12),
    Row("load-text", LOADED_CALLS, saving("--func=work,outer"), uftrace("-P", "work|outer"), 1),
    Row("load-graph", LOADED_GRAPH, saving("--func=work,outer"), uftrace("-P", "work|outer"), 1),
    Row("load-10x", LOADED_WRITES, saving(), A_TENTH, 1 / 12, peer_divisor=10),
    Row("load-memory", LOADED_PEAK, saving(), A_TENTH, 1 / 1.1, peer_divisor=10),
    Row("lib-sort", Work(sort_lines, size=1000), strata("--lib"), ltrace(), 50, 300),
    Row("lib-sqlite", Work(sqlite_rows, size=2000), strata("--lib"), ltrace(), 50, 300),
    Row("lib-commits", Work(sqlite_inserts, size=2000), strata("--lib"), UNTRACED, 0),
    Row("lib-python", Work(python_sums, size=15_000), strata("--lib"), ltrace(), 50, 300),
    Row("leaks-sqlite", Work(sqlite_rows, size=20_000), strata("--report=leaks"), VALGRIND, 1, 4),
    Row("leaks-python", IMPORTS, strata("--report=leaks"), VALGRIND, 1, 4),
    Row("redis", REDIS, strata("-f"), UNTRACED, 0.6, 0.85),
    *event_rows("event", WRITE_EVENTS, "syscalls:sys_enter_write"),
    *event_rows("kmem", FIND_EVENTS, "kmem:*,sched:sched_switch"),
]
