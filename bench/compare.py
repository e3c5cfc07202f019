"""Measures strata beside its peers, and prints two tables.

The first has builds and scripts: each tracer's time over the untraced time, and strata's stops for
each process. The second says how many times faster than a peer strata is.

The tracers take turns, and the median of their runs is used. A loop is sized so that each
tracer spends about as long on it, and its time is for one call, with the tracer's start included.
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
from itertools import groupby
from math import inf
from pathlib import Path

from jobs import JOBS, Job
from rows import ROWS, STRATA, UNSELECTED_WRITES, UNTRACED, Row, strace, strata
from trials import TALLY, Result, Tracer, TrialError, Work, count_processes

COLUMNS = "{:15}{:16}{:>10}{:>10}{:>11}{:>9}{:>9}{:>9}{:>6}  {}"
HEADINGS = "row", "peer", "its time", "strata's", "events", "speed", "against", "required", "goal"
JOB_HEADINGS = "row", "untraced", "strace", "strata", "events", "stops", *HEADINGS[-3:]
# Two runs of a real program differ by a few calls.
EVENTS_TOLERANCE = 0.98


@dataclass(frozen=True)
class Effort:
    rounds: int
    loop_s: float
    size_divisor: int
    against: str | None = None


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


def sized(work: Work, tracer: Tracer, effort: Effort) -> Side:
    """Also warms the caches."""
    size = max(1, work.size // effort.size_divisor) if work.size else 100
    while (seconds := work.run(tracer, size).seconds) < effort.loop_s / 2 and not work.size:
        size = int(size * min(20, effort.loop_s / seconds))
    return Side(tracer, size, [])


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


def take_turns(work: Work, peers: list[Side], ours: Side, effort: Effort) -> list[Side]:
    """Fills in the results, and returns `ours` and the strata of --against."""
    stratas = [ours]
    if effort.against:
        stratas.append(Side(with_binary(ours.tracer, effort.against), ours.size, []))
        work.run(stratas[1].tracer, ours.size)  # Its caches are to be as warm.
    for number in range(effort.rounds):
        # Neither strata always follows the peer.
        for side in (*peers, *(reversed(stratas) if number % 2 else stratas)):
            side.results.append(work.run(side.tracer, side.size))
    return stratas


def spell_change(work: Work, stratas: list[Side]) -> str:
    ours, *others = (side.seconds(work) for side in stratas)
    return f"{others[0] / ours:.2f}" if others else "-"


def failure(work: Work, stratas: list[Side], peer: Side) -> str | None:
    for side in stratas:
        if fault := events_fault(work, side, peer):
            return f"FAILED{'' if side is stratas[0] else ' (--against)'}: {fault}"
    return None


def measure_row(row: Row, effort: Effort) -> tuple[list[str], str]:
    """The row's figures, and its verdict."""
    if row.peer.words and not shutil.which(row.peer.words[0]):
        return [], f"skipped: {row.peer.name} is not installed"
    ours, peer = (sized(row.work, tracer, effort) for tracer in (row.ours, row.peer))
    peer.size //= row.peer_divisor
    stratas = take_turns(row.work, [peer], ours, effort)
    times = [peer.seconds(row.work), ours.seconds(row.work)]
    ratio = times[0] / times[1]
    unit = row.work.unit
    spelled = [f"{value:.4g} {unit}" if unit else spell_time(value) for value in times]
    change = spell_change(row.work, stratas)
    figures = [row.peer.name, *spelled, str(ours.events()), f"{ratio:.2f}", change]
    verdict = "MISSED" if ratio < row.required else "goal" if ratio >= (row.goal or inf) else "ok"
    return figures, failure(row.work, stratas, peer) or verdict


def measure_job(job: Job, effort: Effort) -> tuple[list[str], str]:
    """The job's figures, and its verdict."""
    work, options = job.work, job.options.split()
    peers = [sized(work, UNTRACED, effort)]
    if job.has_strace and shutil.which(strace().words[0]):
        peers.append(sized(work, strace(*options), effort))
    ours = sized(work, strata(*options), effort)
    stratas = take_turns(work, peers, ours, effort)
    untraced = peers[0].seconds(work)
    ratio = ours.seconds(work) / untraced
    stops = max(result.stops or 0 for result in ours.results) / max(1, count_processes())
    figures = [
        spell_time(untraced),
        f"{peers[1].seconds(work) / untraced:.2f}" if peers[1:] else "-",
        f"{ratio:.2f}",
        str(ours.events()),
        f"{stops:.1f}",
        spell_change(work, stratas),
    ]
    verdict = "MISSED" if ratio > job.required else "goal" if ratio <= job.goal else "ok"
    if job.stops_max and not 0 < stops <= job.stops_max:
        verdict = f"MISSED: at most {job.stops_max} stops for each process"
    return figures, failure(work, stratas, peers[-1]) or verdict


def report(row: Row | Job, effort: Effort) -> bool:
    """Prints the row's line. False if it falls short."""
    try:
        figures, verdict = (
            measure_job(row, effort) if isinstance(row, Job) else measure_row(row, effort)
        )
    except (TrialError, OSError, subprocess.CalledProcessError) as error:
        is_refused = "Can't enable ftrace" in str(error)
        figures = []
        verdict = f"{'skipped: the kernel refuses it' if is_refused else 'FAILED'}: {error}"
    targets = f"{row.required:.3g}" if row.required else "-", row.goal or "-"
    print(COLUMNS.format(row.name, *(figures or ["-"] * 6), *targets, verdict), flush=True)
    return not verdict.startswith(("FAILED", "MISSED"))


def commands(row: Row | Job) -> list[str]:
    if isinstance(row, Job):
        return [row.options, "| untraced"]
    return [*row.ours.words[1:], "|", row.peer.name, *row.peer.words[1:]]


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
    every: list[Row | Job] = [*JOBS, *ROWS]
    for pattern in settings.rows:
        if not any(fnmatch(row.name, pattern) for row in every):
            parser.error(f"no row is named {pattern}; --list shows them")
    rows = [row for row in every if any(fnmatch(row.name, p) for p in settings.rows or ["*"])]
    if settings.list:
        for row in rows:
            print(f"{row.name:15} strata", *commands(row))
        return 0

    source = Path(__file__).resolve().with_name("loop.c")
    os.environ["LC_ALL"] = "C"
    with tempfile.TemporaryDirectory(prefix="strata-bench-") as folder:
        os.chdir(folder)
        # ltrace sees only the calls that go through a lazy PLT.
        flags = ["-O2", "-g", "-fno-builtin", "-fcf-protection=none", "-Wl,-z,lazy"]
        subprocess.run(["cc", *flags, "-o", "loop", source], check=True)
        os.environ["STRATA_STATS_FILE"] = str(TALLY.resolve())
        effort = QUICK if settings.quick else replace(FULL, rounds=settings.rounds)
        effort, verdicts = replace(effort, against=against), []
        for kind, table in groupby(rows, type):
            print(COLUMNS.format(*(JOB_HEADINGS if kind is Job else HEADINGS), ""))
            verdicts += [report(row, effort) for row in table]
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
