#!/usr/bin/python3
"""Compares which numbers strata and strace take for ids and descriptors, and what they say of them.

The samples run in a pid namespace below the tracer's, in which every ordinary number is a real id
and a real descriptor (crowd.c). So neither tracer's choice depends on what the descriptions say.
The crowd has one role at a time, which tells a process from a group and a session. A sample counts
only if the two tracers agree on it without these options.
"""

import argparse
import re
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

import comparison
import tables
from run import samples_of

ROLES = ("sessions", "groups", "processes")
OPTIONS = ["-y", "--decode-pids=comm,pidns"]
PIPES = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}

# strace is wrong about whether these return a descriptor.
MISTAKEN_RESULTS = ["bpf BPF_OBJ_PIN", "bpf BPF_PROG_BIND_MAP", "bpf BPF_RAW_TRACEPOINT_OPEN"]
# It expects none from these if their struct can't be read, and no kernel gives one then.
UNREAD_STRUCT = re.compile(r"(bpf\(|ioctl\(.*UDMABUF_CREATE)[^{]*$")


class CrowdBench(comparison.Bench):
    def __init__(self, folder, described):
        super().__init__(folder, described)
        self._namespace = None
        source = comparison.HERE / "crowd.c"
        subprocess.run(["cc", "-O1", "-o", self.folder / "crowd", source], check=True)

    @contextmanager
    def crowd(self, role):
        command = ["unshare", "--pid", "--fork", "--kill-child", "./crowd", "gather", role]
        with subprocess.Popen(command, cwd=self.folder, **PIPES) as holder:
            if not holder.stdout.readline():
                raise RuntimeError(f"{' '.join(command)} failed")
            self._namespace = f"/proc/{holder.pid}/ns/pid_for_children"
            yield

    def execute(self, tracer, options, arguments):
        """The tracer stays in our namespace, so it attaches to the caller in the crowd's."""
        output = self.folder / "trace"
        entering = ["nsenter", f"--pid={self._namespace}", "./crowd", "join", *arguments]
        with subprocess.Popen(entering, cwd=self.folder, **PIPES) as caller:
            command = [tracer, *options, "-o", output, "-p", caller.stdout.readline().strip()]
            with subprocess.Popen(
                command,
                env=comparison.ENVIRONMENT,
                stderr=subprocess.PIPE,
                preexec_fn=comparison.confine,
            ) as tracing:
                attached = tracing.stderr.readline()
                caller.stdin.close()
                said = attached + tracing.communicate(timeout=comparison.TRACE_LIMIT_S)[1]
        run = subprocess.CompletedProcess(command, tracing.returncode, b"", said)
        return run, output.read_text("latin-1")

    def pairs(self, strata, strace, options):
        ours = self.trace(strata, "x86_64", ["--no-fast", *options])
        theirs = self.trace(strace, "x86_64", options, comparison.REFERENCE_DEATHS)
        return list(zip(ours, theirs, strict=True))


def is_excused(label, ours, theirs):
    bare = {re.sub(r"(= \d+)<[^>]*>$", r"\1", line) for line in (ours, theirs)}
    is_mistaken = comparison.matches(label, MISTAKEN_RESULTS) or UNREAD_STRUCT.match(theirs)
    return is_mistaken and len(bare) == 1


def compare(bench, strata, strace, roles, style, findings):
    options = comparison.STYLES.get(style, style.split())
    with bench.crowd(roles[0]):
        plain = bench.pairs(strata, strace, options)
    for role in roles:
        with bench.crowd(role):
            pairs = bench.pairs(strata, strace, [*OPTIONS, *options])
        for sample, (our, their), bare in zip(bench.samples["x86_64"], pairs, plain, strict=True):
            findings.labels.add(sample.label)
            findings.lines += 1
            if bare[0] != bare[1] or their is None:
                findings.unjudged += 1
            elif our != their and not is_excused(sample.label, our, their):
                choices = comparison.choices_of(sample)
                difference = comparison.Difference(
                    "x86_64", f"{style}, {role}", choices, our, their
                )
                findings.differences[sample.label].append(difference)


def arguments():
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("patterns", nargs="*", default=["*"], help="as for run.py")
    add("--strata", type=Path, default=tables.ROOT / "build/strata")
    add("--strace", type=Path, default=tables.ROOT / "build/tools/conda/bin/strace")
    add("--role", action="append", choices=ROLES)
    add("--style", default="v", help="as for run.py")
    add("--share", type=float, default=0.05, help="the part of the unusual values to try")
    add("--seed", type=int, default=1)
    add("--pairs", type=int, default=1, help="differing pairs to show for each label")
    parser.set_defaults(mixtures=0)
    return parser.parse_args()


def main():
    options = arguments()
    strata, strace = options.strata.resolve(), options.strace.resolve()
    described = tables.load(tables.lister_beside(strata))
    findings = comparison.Findings()
    with tempfile.TemporaryDirectory(prefix="strata-differential-") as folder:
        bench = CrowdBench(folder, described)
        bench.prepare("x86_64", samples_of(described["x86_64"], options))
        compare(bench, strata, strace, options.role or ROLES, options.style, findings)
    for label, differences in findings.differences.items():
        print(comparison.describe(label, differences, options.pairs))
    print(comparison.summary(findings))
    return bool(findings.differences)


if __name__ == "__main__":
    sys.exit(main())
