#!/usr/bin/python3 -B
"""Builds programs of random functions, traces them, and holds each shown value against the truth.

    tests/signatures/rounds.py [--seed N] [--functions N] [--keep FOLDER] STRATA [PATTERN...]

runs the builds whose names match, such as 'clang*' or '*-O2', and prints the counts and each wrong
value. A value is a scalar: an argument, a result, or a member of one. It may be shown as unknown.
"""

import argparse
import json
import os
import platform
import re
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass, field
from fnmatch import fnmatch
from pathlib import Path

from write_c import C, Cxx
from write_go import Go
from write_rust import Rust

TRACING = ["-f", "--format=json", "-e", "func=*case_mark*,*case[0-9]*"]
FUNCTION = re.compile(r"case\d+_(function|driver.*(closure|operator\(\)|func\d))")
HELPER = re.compile(r"drop_in_place|function::case")  # They have the function in their names.
LEVELS = ["-O0", "-O1", "-O2", "-O3", "-Os", "-Og"]


@dataclass
class Build:
    writer: type
    command: list  # `-o PROGRAM SOURCE` follows.

    def is_possible(self):
        return shutil.which(self.command[0]) is not None


def all_builds():
    builds = {}
    for compiler, writer in {"gcc": C, "clang": C, "g++": Cxx, "clang++": Cxx}.items():
        variants = [[level] for level in LEVELS] + [["-O2", "-flto"], ["-O2", "-gdwarf-4"]]
        if platform.machine() == "x86_64" and writer is C:
            variants += [["-O0", "-m32"], ["-O2", "-m32"]]
        for flags in variants:
            command = [compiler, "-g", "-w", "-Wno-psabi", *flags]
            command += ["-std=gnu++17"] * (writer is Cxx)
            command += ["-fuse-ld=lld"] * ("clang" in compiler and "-flto" in flags)
            builds[compiler + "".join(flags)] = Build(writer, command)
    for name, compiler in {"rustc": "/usr/bin/rustc", "path-rustc": "rustc"}.items():
        for level in "0123sz":
            builds[f"{name}-O{level}"] = Build(Rust, [compiler, "-g", f"-Copt-level={level}"])
        # The symbols of a program with several units, or of a library, are not all local.
        builds[f"{name}-O2-exported"] = Build(
            Rust,
            [compiler, "-g", "-Copt-level=2", "-Clink-dead-code", "-Ccodegen-units=4", "-Clto=off"],
        )
    builds["go"] = Build(Go, ["go", "build"])
    builds["go-N-l"] = Build(Go, ["go", "build", "-gcflags=-N -l"])
    return builds


BUILDS = all_builds()


@dataclass
class Tally:
    passed: int = 0
    shown: int = 0
    wrong: list = field(default_factory=list)

    def compare(self, where, truth, shown):
        if isinstance(truth, list):
            truth = dict(enumerate(truth))
            shown = dict(enumerate(shown)) if isinstance(shown, list) else shown
        if isinstance(truth, dict) and (shown is None or isinstance(shown, dict)):
            for name, member in truth.items():
                self.compare(f"{where}.{name}", member, (shown or {}).get(name))
        elif truth is not None:
            self.passed += 1
            self.shown += shown is not None
            if shown is not None and shown != truth:
                self.wrong.append(f"{where} is {truth!r}, but is shown as {shown!r}")

    def add(self, other):
        self.passed += other.passed
        self.shown += other.shown
        self.wrong += other.wrong

    def __str__(self):
        return f"{self.passed} values passed, {self.shown} shown, {len(self.wrong)} wrong"


class Program:
    def __init__(self, name, seed, functions, folder):
        build = BUILDS[name]
        self.writer = build.writer(f"{name} {seed}", functions, 32 if "-m32" in name else 64)
        self.path = Path(folder, re.sub(r"\W", "_", f"{name.replace('+', 'x')}_{seed}"))
        source, text = self.path.with_suffix(self.writer.suffix), self.writer.source()
        if self.path.exists() and source.read_text() == text:
            return
        self.path.unlink(missing_ok=True)
        source.write_text(text)
        environment = {"GOCACHE": str(Path(folder, "go-cache").absolute())} | os.environ
        command = [*build.command, "-o", self.path, source]
        built = subprocess.run(command, env=environment, capture_output=True, text=True)
        assert built.returncode == 0, f"{source} does not build:\n{built.stderr[:2000]}"

    def judge(self, output, events):
        """The Tally of a run that printed `output`, and whose trace has these JSON objects."""
        calls = [(case, call) for case in self.writer.cases for call in case.calls]
        printed = [number for case, call in calls for number in case.printed(call)]
        assert list(map(int, output.split())) == printed, f"{self.path} printed other values"
        tally, traced = Tally(), split_at_marks(events)
        assert len(traced) == len(calls), f"the trace of {self.path} has {len(traced)} marks"
        for (case, call), events in zip(calls, traced, strict=True):
            # A function that was inlined, or is not in the trace, has shown none of its values.
            for event in events or [{}]:
                self._judge_call(tally, case, call, event)
        return tally

    def _judge_call(self, tally, case, call, event):
        where = f"{self.path.name}: case{case.number} ({case.style})"
        arguments = event.get("args") if isinstance(event.get("args"), dict) else {}
        for parameter, value in zip(case.parameters, call.arguments, strict=True):
            use = "changed" if case.is_changed(parameter) else f"{len(parameter.used)} parts used"
            what = f"{where}, {use}: {parameter.kind.spelling} {parameter.name}"
            tally.compare(what, value.shown, arguments.get(parameter.name))
        results = {f"result{index}": value.shown for index, value in enumerate(call.results)}
        if results:
            truth = results if len(results) > 1 else results["result0"]
            what = f"{where}, {'used' if case.is_result_used else 'unused'}: result"
            tally.compare(what, truth, event.get("ret") if "args" in event else None)


def split_at_marks(events):
    """For each call that a driver made, the events of the function and of its wrappers."""
    calls = []
    for event in events:
        name = event["name"] if event["kind"] == "func" else ""
        if "case_mark" in name:
            calls.append([])
        elif FUNCTION.search(name) and not HELPER.search(name):
            calls[-1].append(event)
    return calls


def trace(strata, program):
    log = program.path.with_suffix(".json")
    command = [strata, *TRACING, "-o", log, program.path]
    output = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    return program.judge(output, map(json.loads, log.read_text().splitlines()))


def main():
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--functions", type=int, default=200)
    parser.add_argument("--keep", type=Path)
    parser.add_argument("strata")
    parser.add_argument("patterns", nargs="*", default=["*"])
    options, total = parser.parse_args(), Tally()
    with tempfile.TemporaryDirectory() as scratch:
        for name, build in BUILDS.items():
            if not any(fnmatch(name, pattern) for pattern in options.patterns):
                continue
            if not build.is_possible():
                print(f"{name}: skipped, since there is no {build.command[0]}")
                continue
            program = Program(name, options.seed, options.functions, options.keep or scratch)
            tally = trace(options.strata, program)
            print(f"{name}: {tally}", *tally.wrong, sep="\n  ", flush=True)
            total.add(tally)
    print(f"in all: {total}")
    return bool(total.wrong) or not total.shown


if __name__ == "__main__":
    sys.exit(main())
