"""A short seeded round of tests/differential: strata's text is strace's for every described call.

It takes every call, case and arm, all of their edges, and a part of their unusual values. What
known.txt lists gets all of its values, so that an entry that no longer differs is noticed.
"""

import os
import subprocess
from pathlib import Path

import pytest

import comparison
import compat
import known
import tables
from harness import ROOT
from native import only_on
from needs import missing
from samples import Explorer, subjects

SEED, SHARE = 1, 0.05
OLD_STRACE = Path("/usr/bin/strace")

pytestmark = only_on("x86_64", "what is known to differ is listed for its ABIs")


@pytest.fixture
def bench(folder):
    lister = tables.lister_beside(os.environ.get("STRATA", ROOT / "build/strata"))
    if not lister.exists():
        missing(f"{lister}, which is built with strata")
    return comparison.Bench(folder, tables.load(lister))


def short_round(described, listed):
    explorer = Explorer(described, SEED, mixtures=0)
    return [
        sample
        for subject in subjects(described)
        for sample in explorer.samples(subject, 1 if is_listed(subject, listed) else SHARE, 1)
    ]


def is_listed(subject, listed):
    """A label that is longer than its subject's name names an arm, or a value with no case."""
    return any(f"{label} ".startswith(f"{subject.name} ") for label in listed)


def check(findings, abi):
    print(comparison.summary(findings))
    news = [
        comparison.describe(label, unexcused)
        for label, unexcused in known.unexcused(findings.differences).items()
    ]
    assert not news, "\n".join(news)
    mended = [label for label in known.labels(abi) if label not in findings.differences]
    assert not mended, f"these no longer differ; take them out of known.txt: {mended}"


@pytest.mark.heavy
def test_every_call_reads_as_in_strace(bench, binary, strace):
    findings = comparison.Findings()
    bench.prepare("x86_64", short_round(bench.tables["x86_64"], known.labels("x86_64")))
    for style in comparison.STYLES:
        comparison.compare(bench, binary, strace.binary, style, findings)
    assert len({label.split()[0] for label in findings.labels}) > 380
    check(findings, "x86_64")


@pytest.mark.heavy
def test_every_i386_call_reads_as_in_strace(bench, binary, strace):
    features = OLD_STRACE.exists() and subprocess.check_output([OLD_STRACE, "-V"], text=True)
    if not features or "version 6.1\n" not in features or " m32-mpers" not in features:
        missing("Debian's strace 6.1, which knows the layouts of i386")
    findings = comparison.Findings()
    bench.prepare("i386", short_round(bench.tables["i386"], known.labels("i386")))
    compat.compare(bench, (binary, strace.binary, OLD_STRACE), "plain", findings, SEED)
    check(findings, "i386")


def test_a_known_difference_excuses_nothing_else_in_its_call():
    def is_excused(ours):
        theirs = "semget(0x1, 2, 0x10000000) = 0"
        return known.excuses("semget", comparison.Difference("x86_64", "plain", "", ours, theirs))

    assert is_excused("semget(0x1, 2, 0x10000|000) = 0")
    assert not is_excused("semget(0x1, 3, 0x10000|000) = 0")
