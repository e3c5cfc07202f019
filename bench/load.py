"""Runs strata under load, at a tenth of each size and at the whole, and prints a Markdown table.

The trace goes through a pipe to a counter, and must hold exactly the calls that were made. The
CPU time is that of strata's processes and the program together, and the memory is the peak of the
largest. Neither may grow much faster than the job.
"""

import argparse
import math
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

HERE = Path(__file__).resolve().parent
STRATA = os.path.abspath(os.environ["STRATA"])
LIMIT_S = 1800
SCALE = 10
# Caches miss more in a large job, and times vary. Quadratic work would make this a hundred.
GROWTH_MAX = 15
# Processes that have ended must leave nothing behind in the keeper.
PROCESSES_PEAK_MIB = 64e6 / 2**20


@cache
def compiled(name: str) -> str:
    subprocess.run(["cc", "-O2", "-g", "-pthread", "-o", name, HERE / f"{name}.c"], check=True)
    return f"./{name}"


@cache
def with_functions(count: int, laps: int) -> str:
    """A program that calls each of its functions `laps` times, from a place of its own."""
    name = f"functions-{count}-{laps}"
    lines = [f"long work{i}(long n) {{ return n + {i}; }}" for i in range(count)]
    for first in range(0, count, 100):
        calls = "".join(f"work{i}(n);" for i in range(first, first + 100))
        lines.append(f"void group{first}(long n) {{ {calls} }}")
    calls = "".join(f"group{first}(n);" for first in range(0, count, 100))
    lines.append(f"int main(void) {{ for (long n = 0; n < {laps}; n++) {{ {calls} }} }}")
    subprocess.run(
        ["cc", "-g", "-xc", "-o", name, "-"], input="\n".join(lines).encode(), check=True
    )
    return f"./{name}"


@dataclass(frozen=True)
class Row:
    name: str
    size: int
    options: str
    command: Callable[[int], list[str]]
    calls_each: int  # For each unit of the size.
    call: str = "work"  # A regular expression for the names that are counted.
    is_saved: bool = False
    peak_mib_max: float = math.inf


def crowd(name: str, size: int, options: str, calls: int) -> Row:
    def command(count: int) -> list[str]:
        return [compiled("crowd"), name.partition("-")[0], str(count), str(calls)]

    call = "work|getppid" if "--func" in options else "getppid"
    return Row(name, size, f"-f {options}".strip(), command, calls * len(call.split("|")), call)


def loop(count: int) -> list[str]:
    return [compiled("loop"), "func", str(count)]


def functions(name: str, laps: int) -> Row:
    return Row(name, 100_000, "--func", lambda n: [with_functions(n, laps)], laps, r"work\d+")


EVERY_LAYER = "-e trace=all --lib=pthread_* --func=work"
ROWS = [
    crowd("threads", 2000, "", 1000),
    crowd("threads-stops", 2000, "--no-fast", 20),
    crowd("threads-layers", 2000, EVERY_LAYER, 1000),
    replace(crowd("forks", 20_000, EVERY_LAYER, 2), peak_mib_max=PROCESSES_PEAK_MIB),
    replace(crowd("execs", 20_000, "", 2), peak_mib_max=PROCESSES_PEAK_MIB),
    Row("events", 100_000_000, "--func=work", loop, 1),
    Row("events-saved", 100_000_000, "--func=work", loop, 1, is_saved=True),
    functions("functions", 1),
    functions("functions-hot", 20),
]


@dataclass(frozen=True)
class Cost:
    cpu_s: float
    peak_mib: float
    calls: int


def counter(row: Row) -> list[str]:
    if row.is_saved:
        return [STRATA, "--load=-", "-c", "-U", "calls,name", "-o", "/dev/stdout"]
    return ["grep", "-acP", rf"^(\d+ )? *({row.call})\("]


def counted(row: Row, answer: str) -> int:
    if row.is_saved:
        return sum(map(int, re.findall(rf"^ *(\d+) +(?:{row.call})$", answer, re.MULTILINE)))
    return int(answer)


def measure(row: Row, size: int) -> Cost:
    command, pipe = row.command(size), subprocess.PIPE
    # A child of ours would start with our own peak.
    meter = ["timeout", "-sKILL", str(LIMIT_S), "/usr/bin/time", "-f%U %S %M", "-ocost"]
    output = "--save=/dev/stdout" if row.is_saved else "--output=/dev/fd/3"
    # The trace would be flushed at each stop if the program shared its descriptor.
    shell = [] if row.is_saved else ["sh", "-c", 'exec "$@" 3>&1 >/dev/null', "sh"]
    with subprocess.Popen(counter(row), stdin=pipe, stdout=pipe, env={"LC_ALL": "C"}) as count:
        subprocess.run(
            [*shell, *meter, STRATA, output, *row.options.split(), *command],
            stdin=subprocess.DEVNULL,
            stdout=count.stdin,
            check=True,
        )
        answer = count.communicate()[0].decode()
    user_s, system_s, peak_kib = map(float, Path("cost").read_text().split())
    return Cost(user_s + system_s, peak_kib / 1024, counted(row, answer))


def run(row: Row, divisor: int) -> bool:
    size = row.size // divisor
    tenth, whole = measure(row, size // SCALE), measure(row, size)
    growth = whole.cpu_s / max(tenth.cpu_s, 0.01)
    faults = [
        f"{cost.calls:,} calls, not {due:,}"
        for cost, due in ((tenth, size // SCALE * row.calls_each), (whole, size * row.calls_each))
        if cost.calls != due
    ]
    if max(growth, whole.peak_mib / tenth.peak_mib) > GROWTH_MAX:
        faults.append("it grows faster than the job")
    if whole.peak_mib > row.peak_mib_max:
        faults.append(f"it takes {whole.peak_mib:.0f} MiB, and may take {row.peak_mib_max:.0f}")
    print(
        f"| `{row.name}` | {size:,} | {whole.calls:,} | {tenth.cpu_s:.2f} | {whole.cpu_s:.2f} "
        f"| {growth:.1f} | {tenth.peak_mib:.0f} | {whole.peak_mib:.0f} |",
        flush=True,
    )
    for fault in faults:
        print(f"{row.name}: {fault}", file=sys.stderr)
    return not faults


def main() -> int:
    names = [row.name for row in ROWS]
    parser = argparse.ArgumentParser(prog="bench/load", description=__doc__)
    parser.add_argument("--quick", action="store_true", help="a tenth of every size")
    parser.add_argument("rows", nargs="*", metavar="ROW", help=", ".join(names))
    arguments = parser.parse_args()
    for name in set(arguments.rows) - set(names):
        parser.error(f"there is no row {name}; the rows are {', '.join(names)}")
    print("| Row | Size | Calls | CPU s, a tenth | CPU s | Growth | MiB, a tenth | MiB |")
    print("|---" * 8 + "|")
    with tempfile.TemporaryDirectory(prefix="strata-load-") as folder:
        os.chdir(folder)
        rows = [row for row in ROWS if row.name in (arguments.rows or names)]
        return [run(row, SCALE if arguments.quick else 1) for row in rows].count(False) > 0


if __name__ == "__main__":
    sys.exit(main())
