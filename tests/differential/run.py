#!/usr/bin/python3
"""Compares strata's text with strace's, over calls that are generated from the descriptions."""

import argparse
import json
import os
import sys
import tempfile
from pathlib import Path

import comparison
import compat
import foreign
import known
import tables
from samples import Explorer, subjects


def arguments():
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("patterns", nargs="*", default=["*"], help="such as fcntl, 'ioctl TC*' or '*xattr'")
    add("--strata", default=os.environ.get("STRATA", tables.ROOT / "build/strata"))
    add("--strace", default=os.environ.get("STRACE", tables.ROOT / "build/tools/conda/bin/strace"))
    add("--old-strace", default="/usr/bin/strace", help="one that knows i386's layouts")
    add("--i386", action="store_true", help="compare that ABI too")
    add("--aarch64", action="store_true", help="compare that ABI instead, in a running guest")
    add("--share", type=float, default=1, help="the part of the unusual values to try")
    add("--style", action="append", help=f"{', '.join(comparison.STYLES)}, or '-s 5'")
    add("--seed", type=int, default=1)
    add("--mixtures", type=int, default=8, help="random samples for each call and case")
    add("--pairs", type=int, default=1, help="differing pairs to show for each label")
    add("--new", action="store_true", help="leave out what known.txt excuses")
    add("--dump", type=argparse.FileType("w"), help="a file for every differing pair, as JSON")
    return parser.parse_args()


def samples_of(described, options):
    explorer = Explorer(described, options.seed, options.mixtures)
    calls = [pattern.split()[0] for pattern in options.patterns]
    return [
        sample
        for subject in subjects(described)
        if comparison.matches(subject.name, options.patterns)
        or (not subject.selections and comparison.matches(subject.call, calls))
        for sample in explorer.samples(subject, options.share)
        if comparison.matches(sample.label, options.patterns)
    ]


def main():
    options = arguments()
    strata, strace = Path(options.strata).resolve(), Path(options.strace).resolve()
    described = tables.load(tables.lister_beside(strata))
    findings = comparison.Findings()
    with tempfile.TemporaryDirectory(prefix="strata-differential-") as folder:
        bench, guest = comparison.Bench(folder, described), foreign.GuestBench(folder, described)
        styles = options.style or comparison.STYLES
        bench.prepare("x86_64", samples_of(described["x86_64"], options))
        if options.aarch64:
            guest.prepare(foreign.ABI, samples_of(described[foreign.ABI], options))
        for style in styles:
            if options.aarch64:
                foreign.compare((bench, guest), strata, options.old_strace, style, findings)
            else:
                comparison.compare(bench, strata, strace, style, findings)
        if options.i386:
            bench.prepare(compat.ABI, samples_of(described[compat.ABI], options))
            for style in styles:
                tracers = (strata, strace, options.old_strace)
                compat.compare(bench, tracers, style, findings, options.seed)
    if not findings.lines:
        sys.exit("no call matches; a pattern is a call's name, and then perhaps a sub-command's")
    if options.new:
        findings.differences = known.unexcused(findings.differences)
    for label, differences in findings.differences.items():
        print(comparison.describe(label, differences, options.pairs))
    if options.dump:
        json.dump(findings.differences, options.dump)
    print(comparison.summary(findings))
    return bool(findings.differences)


if __name__ == "__main__":
    sys.exit(main())
