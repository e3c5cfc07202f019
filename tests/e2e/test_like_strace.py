"""With `alias strace=strata`, the text, the messages and the status are strace's.

A message may go on after strace's words, with a cause or a remedy. strace's line that points to -h
is left out, since strata's message is one line.
"""

import re
import signal
from pathlib import Path

import pytest

from harness import Tracer, program, words

CASES = [
    line
    for line in Path(__file__).with_name("strace_options.txt").read_text().splitlines()
    if not line.startswith("#")
]
PARTS = 12
RESULTS = "-e dup,getpid,getuid,umask"


def plain(text):
    """Without times, ids, addresses and padding."""
    text = re.sub(r"(?m)^ *\d+\.\d\d .*\n", "", text)
    text = re.sub(r"\d+\.\d{3,}|\d\d:\d\d:\d\d|0x[57f][0-9a-f]{11}|\d+ vars", "N", text)
    text = re.sub(r"(?m)(^|pid[ =]|rocess |changed to )\d+(?=[ ,:\]])", r"\1ID", text)
    return re.sub(" +", " ", text)


def outcome(tracer, arguments):
    process = tracer.raw(*arguments)
    text = plain(process.stderr.replace(str(tracer.binary), "TRACER"))
    return process.status, [line for line in text.splitlines() if not line.startswith("Try '")]


def without_additions(ours, theirs):
    is_message = theirs.startswith("TRACER: ")
    return theirs if is_message and re.match(rf"{re.escape(theirs)}[;:] ", ours) else ours


@pytest.fixture
def alias(binary, processes, folder):
    (folder / "strace").symlink_to(binary)
    return Tracer(folder / "strace", processes)


@pytest.mark.parametrize("part", range(PARTS))
def test_each_option_has_straces_words_and_status(alias, strace, part):
    found, expected = {}, {}
    for case in CASES[part::PARTS]:
        is_whole = case.startswith("@")
        arguments = words(case[1:]) if is_whole else ["-echdir", *words(case), program("manners")]
        status, ours = outcome(alias, arguments)
        expected[case] = _, theirs = outcome(strace, arguments)
        if status == 1:
            assert any(re.search("; |, not |: give ", line) for line in ours), (
                f"{case} gets no remedy: {ours}"
            )
        found[case] = status, [*map(without_additions, ours, theirs), *ours[len(theirs) :]]
    assert {
        case: (found[case], expected[case]) for case in found if found[case] != expected[case]
    } == {}


@pytest.mark.parametrize(
    ("scene", "options"),
    [
        ("unknown", "-e chdir"),
        ("unknown", "-e none"),
        ("unknown", "-e chdir@x32 -n"),
        ("unknown", "-e chdir -z"),
        ("unknown", "-e chdir --inject all:error=EIO"),
        ("results", f"{RESULTS} --inject all:retval=0x100000005"),
        ("results", f"{RESULTS} --inject all:retval=-2"),
        ("results", f"{RESULTS} --inject all:retval=-2 -Z"),
        ("results", f"{RESULTS} --inject all:error=2"),
        ("none", "-e chdir --inject chdir:signal=CONT"),
        ("none", "-e chdir --inject chdir:signal=TERM:error=EIO"),
        ("none", "-e chdir -n"),
        ("none", "-e chdir -n -Z"),
        ("killed", "-e chdir -n"),
        ("exec", "-f -e execve -z"),
        ("exec", "-f -e execve -Z -n"),
        ("exec", "-f -e execve -e status=!unfinished"),
        ("exec", "-f -e execve -e status=none"),
    ],
)
def test_the_trace_is_straces(strata, strace, scene, options):
    def trace(tracer):
        run = tracer.run(f"-a0 {options}", program("manners"), scene)
        return run.status, plain(run.text)

    assert trace(strata) == trace(strace)


@pytest.mark.parametrize("flags", ["-m64", "-m32"])
def test_unknown_calls_are_counted_under_any_set(strata, flags):
    run = strata.run("-e chdir -c -U calls,name", program("manners", FLAGS=flags), "unknown")
    assert re.search(r"(?m)^ +1 syscall_0x258$", run.text)
    assert re.search(r"(?m)^ +6 total$", run.text)


def test_a_poke_that_fails_says_so(live):
    run = live.run("-a0 -e chdir --inject chdir:poke_enter=@arg1=2e", program("manners"), "null")
    assert run.lines[:2] == [
        "chdir(NULL) = -1 EFAULT (Bad address)",
        'chdir(".") = 0 (INJECTED: args)',
    ]
    assert re.fullmatch(r"strata: .*tamper with process \d+: couldn't poke; .*\n", run.stderr)


@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGUSR1", "SIGTSTP", "SIGALRM"])
def test_a_signal_that_was_pending_at_the_start_does_nothing(live, name):
    under = [program("manners"), "pending", str(signal.Signals[name].value)]
    process = live.raw("-a0", "-echdir", program("manners"), under=under)
    assert (process.status, process.stderr) == (3, 'chdir("/") = 0\n+++ exited with 3 +++\n')


@pytest.mark.parametrize(
    "colors", [" syscall = 1 : RETVAL=4", "SysCall=1; 4", "syscall=;", "syscall=1:syscall=\t2\n"]
)
def test_colors_are_read_as_in_strace(cli, strace, colors):
    def codes(tracer):
        run = tracer.run(
            "--color=always -echdir", program("manners"), env={"STRACE_COLORS": colors}
        )
        return re.findall(r"\x1b\[([\d;]*)m(?:chdir|0\x1b)", run.text)

    assert len(codes(strace)) == 2
    assert codes(cli) == codes(strace)
