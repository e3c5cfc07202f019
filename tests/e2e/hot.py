"""For the tests of the fast path, whose programs make their calls with beat() of scenes.h."""

import platform
import re

import pytest

from harness import Tracer
from native import IS_X86

HOT = 1000
BEATS = "--trace=lseek --func=beat"

HAS_DISPATCH = IS_X86 and tuple(map(int, re.findall(r"\d+", platform.release())[:2])) >= (5, 11)
# The ways in which the agent's system calls run free, and when sites are promoted.
WAYS = {
    "filter": (["--seccomp-bpf"], {"STRATA_PROMOTE_AFTER": "0"}),
    "dispatch": (["--no-seccomp"], {"STRATA_PROMOTE_AFTER": "0"}),
    "default": ([] if HAS_DISPATCH else ["--seccomp-bpf"], {}),
}
# Without dispatch, a trace of every call gets the filter that the agent needs only if it follows.
FAST_FOR_ALL = "" if HAS_DISPATCH else "-f"


class FastTracer(Tracer):
    """A tracer that goes one of WAYS, and prints its --stats."""

    def __init__(self, binary, processes, way):
        super().__init__(binary, processes)
        options, self._environment = WAYS[way]
        self._options = ["--stats", *options]
        if way == "dispatch" and not HAS_DISPATCH:
            pytest.skip("there is syscall user dispatch only on x86-64, from Linux 5.11 on")


def fast_counts(stats):
    """How many system calls, and how many others, took the fast path."""
    found = re.search(r"(\d+) system calls and (\d+) other calls took the fast path", stats)
    assert found, stats
    return int(found[1]), int(found[2])


def assert_fast(run, syscalls=0, others=0):
    """Most of so many calls took the fast path. The rest made their sites hot, or woke a ring."""
    found = fast_counts(run.stderr)
    assert found[0] >= syscalls * 0.7, run.stderr
    assert found[1] >= others * 0.7, run.stderr


def offsets(run):
    """The numbers that the system calls of beat() show."""
    calls = run.calls("lseek", "syscall")
    return [call["args"]["offset"] for call in calls if call["args"]["fd"] == -1]


def assert_beats(run, count, status=0, needs_dispatch=False):
    """The trace has all of `count` beats in both layers, mostly from the fast path."""
    assert run.status == status
    assert (len(offsets(run)), run.counts["func", "beat"]) == (count, count)
    assert not run.of_kind("lost")
    if needs_dispatch and not HAS_DISPATCH:
        assert "it takes syscall user dispatch" in run.stderr
        assert_fast(run, others=count)
    else:
        assert_fast(run, count, count)
