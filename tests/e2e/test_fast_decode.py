"""What the agent copies inside the tracee is shown just as what the tracer reads at a stop."""

import re

import pytest

from harness import Tracer, program, tool
from hot import HAS_DISPATCH

STYLES = ["", "-v", "-y", "-s 200", "-s 1", "--format=json", "--format=json -v -y"]

# What differs between two runs of one program, even without random addresses.
PASSING = re.compile(
    r'"(pid|tid|ts|dur|wall\w*)":[\d.]+|,"overhead":\d+|(socket|pipe):\[\d+\]|/\.\d+\.std\w+'
    r'|stx?_atime=.*?\*/(, st_atime_nsec=\d+)?|"stx?_atime(_nsec)?":(\d+|\{.*?\})'
)


def traced(tracer, options, name, first_call):
    """The lines after `first_call`, and how many calls took the fast path."""
    under = [tool("setarch"), "-R"]
    if not HAS_DISPATCH and "--lib" not in options:
        options += " --trace=!reboot"  # With any call left out, there is a filter for the agent.
    run = tracer.run(f"--stats {options}", program(name), env={"TZ": "EST5"}, under=under)
    assert run.status == 0
    start = next(at for at, line in enumerate(run.lines) if first_call in line)
    lines = [re.sub(r"\) += ", ") = ", PASSING.sub("", line)) for line in run.lines[start + 1 :]]
    counts = re.search(r"(\d+) system calls and (\d+) other calls took the fast path", run.stderr)
    return lines, int(counts[1]) + int(counts[2])


@pytest.fixture
def compare(binary, processes):
    """Returns the lines that both paths show, and how many calls were fast."""

    def compare(options, name, first_call):
        fast = Tracer(binary, processes, "fast")
        expected, none = traced(fast, f"--no-fast {options}", name, first_call)
        lines, fast_count = traced(fast, options, name, first_call)
        assert none == 0
        assert lines == expected
        return lines, fast_count

    return compare


@pytest.mark.parametrize("style", STYLES)
def test_edge_arguments(compare, style):
    _, fast_count = compare(style, "edges", "getppid")
    assert fast_count > 50


@pytest.mark.parametrize("style", STYLES)
@pytest.mark.parametrize("layers", ["", "--lib"])
def test_hot_calls_with_data(compare, layers, style):
    lines, fast_count = compare(f"{layers} {style}", "hot-data", "getppid")
    assert len(lines) > 300
    assert fast_count > 0.85 * len(lines)


@pytest.mark.parametrize("style", STYLES)
def test_prototypes(compare, style):
    compare(f"--lib {style}", "prototypes", "snprintf")
