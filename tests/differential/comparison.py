"""Runs samples under strata and strace, and sorts them by label into equal and different."""

import os
import re
import resource
import subprocess
from collections import defaultdict, namedtuple
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path

import edges
import image

HERE = Path(__file__).resolve().parent
STYLES = {
    "plain": [],
    "v": ["-v"],
    "raw": ["-X", "raw"],
    "verbose": ["-X", "verbose"],
    "long": ["-s", "5000"],
    "short": ["-s", "1"],
}
TRACE_LIMIT_S = 120
TRACE_SIZE_MAX = 128 << 20  # A tracer that believes a huge count could fill the disk.
IMPOSSIBLE_PID = 777777777
REFERENCE_DEATHS = 999  # strace gives up on a few samples, such as large signal sets in -X verbose.
ENVIRONMENT = {"TZ": "UTC", "LC_ALL": "C"}

Difference = namedtuple("Difference", "abi style choices ours theirs")


@dataclass
class Findings:
    labels: set = field(default_factory=set)
    lines: int = 0
    unjudged: int = 0
    differences: dict = field(default_factory=lambda: defaultdict(list))

    def add(self, sample, abi, style, ours, theirs):
        """`theirs` is None if the sample has no judge."""
        self.labels.add(sample.label)
        self.lines += 1
        if theirs is None:
            self.unjudged += 1
        elif ours != theirs:
            difference = Difference(abi, style, choices_of(sample), ours, theirs)
            self.differences[sample.label].append(difference)


def confine():
    """A tracer and the caller's threads only take turns, which costs half as much on one CPU."""
    cpus = sorted(os.sched_getaffinity(0))
    os.sched_setaffinity(0, {cpus[os.getppid() % len(cpus)]})
    resource.setrlimit(resource.RLIMIT_FSIZE, (TRACE_SIZE_MAX,) * 2)


class Bench:
    """A folder that holds the caller and the script of each ABI."""

    def __init__(self, folder, tables):
        self.folder, self.tables = Path(folder), tables
        self.prepared = {}
        self.samples = {}  # Those of the prepared ones that are in the script now.

    def compiler(self, abi):
        flags = f"-m{8 * self.tables[abi].word} -idirafter /usr/include/x86_64-linux-gnu"
        return ["cc", *flags.split()]

    def prepare(self, abi, samples):
        command = [*self.compiler(abi), "-O1", "-D_GNU_SOURCE", "-pthread", "-no-pie", "-o"]
        subprocess.run([*command, self.folder / f"caller-{abi}", HERE / "caller.c"], check=True)
        self.prepared[abi] = samples
        self.write_script(abi, samples)

    def write_script(self, abi, samples):
        tables = self.tables[abi]
        nothing = image.Group(6 * tables.word, [])
        first = image.step(tables.calls["getpid"], nothing, IMPOSSIBLE_PID, tables.word)
        steps = [first, *(sample.step for sample in samples)]
        (self.folder / f"script-{abi}").write_bytes(b"".join(steps))
        self.samples[abi] = samples

    def execute(self, tracer, options, arguments):
        """How the tracer ended, and what it wrote."""
        output = self.folder / "trace"
        run = subprocess.run(
            [tracer, *options, "-o", output, *arguments],
            cwd=self.folder,
            env=ENVIRONMENT,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=TRACE_LIMIT_S,
            preexec_fn=confine,
            check=False,
        )
        text = output.read_text("latin-1") if output.exists() else ""
        output.unlink(missing_ok=True)
        return run, text

    def _run(self, tracer, abi, options, first):
        """The whole lines from sample `first` on, and what went wrong, if anything did."""
        skipped = sum(len(sample.step) for sample in self.samples[abi][:first])
        arguments = [f"./caller-{abi}", f"script-{abi}", str(skipped)]
        run, text = self.execute(tracer, options, arguments)
        lines = text.partition(f"= {IMPOSSIBLE_PID}\n")[2].split("\n")[:-1]
        count = len(self.samples[abi]) - first
        # The last call never returns, and the exit has a line of its own.
        if not run.returncode and len(lines) == count + 2:
            return lines[:count], None
        return lines, (
            f"{tracer} {' '.join(options)} gave status {run.returncode} and {len(lines)} lines for"
            f" {count} calls:\n{text[-300:]}\n{run.stderr.decode('latin-1')[-300:]}"
        )

    def trace(self, tracer, abi, options, deaths=0):
        """A line for each sample, or None for one of the `deaths` that the tracer may die of."""
        lines = []
        for _ in range(deaths + 1):
            more, failure = self._run(tracer, abi, options, len(lines))
            if not failure:
                return lines + more
            if more and more[-1].endswith("<detached ...>"):
                more.pop()
            lines += [*more, None]
        raise RuntimeError(failure)


def choices_of(sample):
    return ", ".join(f"{'.'.join(map(str, key))}={value}" for key, value in sample.variation)


def twin_of(label):
    """What x86-64 calls a label of i386."""
    return re.sub(r" \((socketcall|ipc)\)|_time64\b", "", label)


def suits(style, sample):
    """Whether a style can show something of the sample that the plain one does not."""
    choices = {"names" if key[0] == "names" else key[-1] for key, _ in sample.variation}
    if style in ("raw", "verbose"):
        return not choices & edges.CHOICES
    if style in ("long", "short"):
        return choices <= {"arm", "if", "count", "text", "long", "many", "room"}
    return style != "v" or not choices & {"failing", "cleared", "shared"}


def lines_of(bench, abi, style, strata, *straces):
    """Each prepared sample that suits the style, with each tracer's line."""
    options = STYLES.get(style, style.split())
    samples = [sample for sample in bench.prepared[abi] if suits(style, sample)]
    bench.write_script(abi, samples)
    # To set up the fast path, strata may lift the filter for calls of its own.
    ours = bench.trace(strata, abi, ["--no-fast", *options])
    theirs = [bench.trace(strace, abi, options, REFERENCE_DEATHS) for strace in straces]
    return zip(samples, ours, *theirs, strict=True)


def compare(bench, strata, strace, style, findings):
    for sample, our, their in lines_of(bench, "x86_64", style, strata, strace):
        findings.add(sample, "x86_64", style, our, their)


def matches(label, patterns):
    """A pattern for a call also covers its sub-commands."""
    return any(fnmatchcase(label, each) or fnmatchcase(label, f"{each} *") for each in patterns)


def describe(label, differences, count=1, width=400):
    """The shortest differing pairs, cut to the part around the first difference."""
    report = [f"{label}: {len(differences)} lines differ"]
    for each in sorted(differences, key=lambda each: len(each.ours + each.theirs))[:count]:
        pairs = enumerate(zip(each.ours, each.theirs, strict=False))
        at = next((i for i, (a, b) in pairs if a != b), min(len(each.ours), len(each.theirs)))
        start = max(0, at - width // 2)
        report += [
            f"  [{each.abi}, {each.style}] {each.choices or 'ordinary'}",
            f"    strata: {each.ours[start : start + width]}",
            f"    strace: {each.theirs[start : start + width]}",
        ]
    return "\n".join(report)


def summary(findings):
    def counts(labels):
        calls = {label.split()[0] for label in labels}
        return f"{len(calls)} calls and {sum(' ' in label for label in labels)} sub-commands"

    differing = sum(map(len, findings.differences.values()))
    return (
        f"covered: {counts(findings.labels)}, in {findings.lines} lines"
        f" ({findings.unjudged} with no judge)\n"
        f"differ:  {counts(findings.differences)}, in {differing} lines"
    )
