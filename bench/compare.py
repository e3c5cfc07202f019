"""Measures strata beside its peers, and prints how many times faster it is.

The two take turns, and the median of their runs is used. A loop is sized so that each tracer
spends about as long on it, and its time is for one call, with the tracer's start included.
Exits 1 if a row misses what is required, loses events or fails to run.

With --against, a second strata takes its turns too, on the same work. The column "against" is that
one's figure over this one's, so below 1 this one is slower.
"""

import argparse
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
from dataclasses import dataclass, replace
from fnmatch import fnmatch
from pathlib import Path

from rows import ROWS, STRATA, UNSELECTED_WRITES, Row
from trials import Result, Tracer, TrialError, Work

COLUMNS = "{:13}{:16}{:>10}{:>10}{:>11}{:>9}{:>9}{:>9}{:>6}  {}"
HEADINGS = "row", "peer", "its time", "strata's", "events", "speed", "against", "required", "goal"
# Two runs of a real program differ by a few calls.
EVENTS_TOLERANCE = 0.98


@dataclass(frozen=True)
class Effort:
    rounds: int
    loop_s: float
    size_divisor: int


FULL, QUICK = Effort(3, 1.0, 1), Effort(1, 0.1, 20)


@dataclass
class Side:
    tracer: Tracer
    size: int
    results: list[Result]

    def seconds(self, work: Work) -> float:
        median = statistics.median(result.seconds for result in self.results)
        return median if work.size else median / self.size

    def events(self) -> int:
        return min(result.events or 0 for result in self.results)


def choose_size(work: Work, tracer: Tracer, effort: Effort) -> int:
    """Also warms the caches."""
    size = max(1, work.size // effort.size_divisor) if work.size else 100
    while (seconds := work.run(tracer, size).seconds) < effort.loop_s / 2 and not work.size:
        size = int(size * min(20, effort.loop_s / seconds))
    return size


def events_fault(work: Work, ours: Side, peer: Side) -> str | None:
    for side in (ours, peer):
        is_one_a_lap = not work.size or not peer.tracer.words
        least = side.size if is_one_a_lap and work is not UNSELECTED_WRITES else 1
        if side.tracer.words and side.events() < least:
            return f"{side.tracer.name} wrote {side.events()} of {least} events"
    if work.size and ours.events() < EVENTS_TOLERANCE * peer.events():
        return f"strata wrote {ours.events()} of {peer.tracer.name}'s {peer.events()} events"
    return None


def spell_time(seconds: float) -> str:
    scale, unit = (1, "s") if seconds >= 1 else (1e3, "ms") if seconds >= 1e-3 else (1e6, "us")
    return f"{seconds * scale:.3g} {unit}"


def with_binary(tracer: Tracer, binary: str) -> Tracer:
    return replace(tracer, words=[binary if word == STRATA else word for word in tracer.words])


def measure(row: Row, effort: Effort, against: str | None) -> tuple[list[str], str]:
    """The row's figures, and its verdict."""
    ours, peer = (
        Side(tracer, choose_size(row.work, tracer, effort), []) for tracer in (row.ours, row.peer)
    )
    peer.size //= row.peer_divisor
    stratas = [ours]
    if against:
        stratas.append(Side(with_binary(row.ours, against), ours.size, []))
        row.work.run(stratas[1].tracer, ours.size)  # Its caches are to be as warm.
    for number in range(effort.rounds):
        # Neither strata always follows the peer.
        for side in (peer, *(reversed(stratas) if number % 2 else stratas)):
            side.results.append(row.work.run(side.tracer, side.size))
    times = [peer.seconds(row.work), ours.seconds(row.work)]
    ratio = times[0] / times[1]
    unit = row.work.unit
    spelled = [f"{value:.4g} {unit}" if unit else spell_time(value) for value in times]
    change = f"{stratas[1].seconds(row.work) / times[1]:.2f}" if against else "-"
    figures = [*spelled, str(ours.events()), f"{ratio:.2f}", change]
    for side in stratas:
        if fault := events_fault(row.work, side, peer):
            return figures, f"FAILED{'' if side is ours else ' (--against)'}: {fault}"
    if ratio < row.required:
        return figures, "MISSED"
    return figures, "goal" if row.goal and ratio >= row.goal else "ok"


def report(row: Row, effort: Effort, against: str | None) -> bool:
    """Prints the row's line. False if it falls short."""
    figures = ["-"] * 5
    if row.peer.words and not shutil.which(row.peer.words[0]):
        verdict = f"skipped: {row.peer.name} is not installed"
    else:
        try:
            figures, verdict = measure(row, effort, against)
        except (TrialError, OSError, subprocess.CalledProcessError) as error:
            is_refused = "Can't enable ftrace" in str(error)
            verdict = f"{'skipped: the kernel refuses it' if is_refused else 'FAILED'}: {error}"
    targets = f"{row.required:.3g}" if row.required else "-", row.goal or "-"
    print(COLUMNS.format(row.name, row.peer.name, *figures, *targets, verdict), flush=True)
    return not verdict.startswith(("FAILED", "MISSED"))


def main() -> int:
    parser = argparse.ArgumentParser("bench/run", description=__doc__)
    parser.add_argument("--quick", action="store_true", help="one short round: a rough figure")
    parser.add_argument("--rounds", type=int, default=FULL.rounds, help="how many turns each takes")
    parser.add_argument("--against", metavar="PATH", help="a second strata to measure beside it")
    parser.add_argument("--list", action="store_true", help="print the rows' commands and stop")
    parser.add_argument("rows", nargs="*", metavar="ROW", help="a row's name, or a glob")
    settings = parser.parse_args()
    against = settings.against and os.path.abspath(settings.against)
    if against and not shutil.which(against):
        parser.error(f"{against} is not a program; --against takes the path of a strata")
    if settings.rounds < 1:
        parser.error("--rounds takes 1 or more")
    for pattern in settings.rows:
        if not any(fnmatch(row.name, pattern) for row in ROWS):
            parser.error(f"no row is named {pattern}; --list shows them")
    rows = [row for row in ROWS if any(fnmatch(row.name, p) for p in settings.rows or ["*"])]
    if settings.list:
        for row in rows:
            print(
                f"{row.name:13} strata",
                *row.ours.words[1:],
                "|",
                row.peer.name,
                *row.peer.words[1:],
            )
        return 0

    source = Path(__file__).resolve().with_name("loop.c")
    os.environ["LC_ALL"] = "C"
    with tempfile.TemporaryDirectory(prefix="strata-bench-") as folder:
        os.chdir(folder)
        # ltrace sees only the calls that go through a lazy PLT.
        flags = ["-O2", "-g", "-fno-builtin", "-fcf-protection=none", "-Wl,-z,lazy"]
        subprocess.run(["cc", *flags, "-o", "loop", source], check=True)
        print(COLUMNS.format(*HEADINGS, ""))
        effort = QUICK if settings.quick else replace(FULL, rounds=settings.rounds)
        verdicts = [report(row, effort, against) for row in rows]
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
