"""The fast path covers every layer and kind of program, and shows what stops would."""

import contextlib
import os
import pty
import re
import subprocess

import pytest

from harness import program
from hot import BEATS, HOT, assert_beats, assert_fast, fast_counts, offsets
from native import native
from processes import read_text

BUILDS = {
    "pie": {},
    "no-pie": {"FLAGS": "-no-pie"},
    "unoptimized": {"FLAGS": "-O0"},
    "static": {"FLAGS": "-static"},
    "static-pie": {"FLAGS": "-static-pie"},
    "musl": {"CC": "musl-gcc"},
    "musl-static": {"CC": "musl-gcc", "FLAGS": "-static"},
}
LAPS = list(range(HOT))


def values(calls):
    return [list(call["args"].values()) for call in calls]


@pytest.mark.parametrize("build", BUILDS)
def test_system_calls(fast, build):
    command = program("hot-calls", **BUILDS[build]), "layers"
    run = fast.json("--trace=lseek,ftruncate", *command, user="nobody")
    assert (run.status, offsets(run)) == (0, LAPS)
    assert values(run.calls("ftruncate")) == [[-1, lap] for lap in LAPS]
    assert_fast(run, syscalls=2 * HOT)


@pytest.mark.parametrize("build", BUILDS)
def test_functions_and_usdt(fast, build):
    command = program("hot-calls", **BUILDS[build]), "layers"
    run = fast.json("--func=beat --usdt=hot:lap", *command, user="nobody")
    assert run.status == 0
    assert values(run.calls("beat")) == [[lap] for lap in LAPS]
    assert [call["ret"] for call in run.calls("beat")] == [lap + 1 for lap in LAPS]
    assert values(run.calls("hot:lap")) == [[lap, -lap] for lap in LAPS]
    assert_fast(run, others=2 * HOT)


@pytest.mark.parametrize("build", [build for build in BUILDS if "static" not in build])
def test_library_calls(fast, build):
    run = fast.json("--lib=strtol,snprintf", program("hot-calls", **BUILDS[build]), "layers")
    assert run.status == 0
    assert [call["ret"] for call in run.calls("strtol")] == LAPS
    for name in ("strtol", "snprintf"):
        assert [first for first, *_ in values(run.calls(name))] == [str(lap) for lap in LAPS]
    assert_fast(run, others=2 * HOT)


@pytest.mark.parametrize("flags", ["", "-buildmode=pie"])
def test_go(fast, flags):
    run = fast.json("-f --trace=lseek --func=main.beat", program("hot-goroutines", FLAGS=flags))
    assert (run.status, sorted(offsets(run))) == (0, sorted(4 * LAPS))
    assert sorted(call["ret"] - 1 for call in run.calls("main.beat")) == sorted(4 * LAPS)
    assert_fast(run, 4 * HOT, 4 * HOT)


def test_under_the_programs_own_filter(fast):
    command = program("sandbox"), "errno", program("hot-calls"), "layers"
    assert_beats(fast.json(BEATS, *command), HOT, needs_dispatch=True)


def test_under_a_containers_filter(fast):
    container = [program("sandbox"), "errno"]
    run = fast.json(BEATS, program("hot-calls"), "layers", under=container)
    assert_beats(run, HOT, needs_dispatch=True)


def steady_lines(run):
    """The lines, without what differs between two runs."""
    passing = r"0x[0-9a-f]{6,}|(?<=socket:\[)\d+|st_atime=.*?\*/|st_atime_nsec=\d+"
    return re.sub(passing, "", run.text).splitlines()


SHAPES = native(
    "writev,readv,poll,sendmsg,recvmsg,connect,getsockname,/^epoll,getdents64,%fstat,close"
)


@pytest.mark.parametrize(
    ("scene", "options", "syscalls", "others"),
    [
        ("layers", f"{BEATS} --lib=all --usdt=hot:*", HOT, 6 * HOT),
        ("shapes", f"--trace={SHAPES}", 13 * HOT, 0),
        ("shapes", f"--trace={SHAPES} -v -y -s 5", 13 * HOT, 0),
        ("shapes", "--lib=all", 0, 14 * HOT),
        ("bad-addresses", native("--trace=access"), HOT * 0.9, 0),
        ("brief-files", "--trace=openat,write,close -y", 3 * HOT, 0),
        ("brief-files", "--trace=write -xx -s 6", HOT, 0),
    ],
)
def test_output_is_that_of_stops(fast, cli, scene, options, syscalls, others):
    run = fast.run(options, program("hot-calls"), scene)
    slow = cli.run(f"--no-fast {options}", program("hot-calls"), scene)
    assert (run.status, slow.status) == (0, 0)
    assert steady_lines(run) == steady_lines(slow)
    assert_fast(run, syscalls, others)


def test_a_library_call_shows_only_the_bytes_that_came(fast):
    run = fast.json("--lib=recvmsg", program("hot-calls"), "shapes")
    vectors = [call["args"]["msg"]["msg_iov"] for call in run.calls("recvmsg")]
    assert {tuple(len(each["iov_base"]) for each in vector) for vector in vectors[:100]} == {(3, 9)}


def test_path_of_a_descriptor_that_is_closed_at_once(fast, folder):
    run = fast.run("-y --trace=write", program("hot-calls"), "brief-files")
    found = re.findall(r'write\(\d+<(.*)>, "(.*)"', run.text)
    assert found == [(f"{folder}/file-{lap}", f"file-{lap}") for lap in LAPS]
    assert_fast(run, HOT)


def test_threads_are_in_order_of_time(fast):
    run = fast.json(f"-f {BEATS}", program("hot-calls"), "relay")
    assert_beats(run, 3 * HOT)
    assert offsets(run) == list(range(3 * HOT))
    times = [call["ts"] for call in run.calls("lseek")]
    assert times == sorted(times)


def test_blocked_call_shows_while_it_blocks(fast):
    run = fast.start("--trace=read", program("hot-calls"), "on-demand")
    run.process.send()
    run.process.expect("round 1.")
    run.expect("(Bad file descriptor)\nread(0")
    assert "=" not in run.lines[-1]
    assert_fast(run.wait(), HOT)


def read_to_end(fd):
    """A terminal whose other side is closed ends with an error."""
    parts = []
    with open(fd, "rb", buffering=0) as source, contextlib.suppress(OSError):
        while part := source.read(1 << 16):
            parts.append(part)
    return b"".join(parts).decode()


@pytest.mark.parametrize(
    ("medium", "scene"),
    [(medium, f"chatter {copy}") for medium in ("terminal", "pipe", "file") for copy in (0, 1)]
    + [("pipe", "chatter-by-kernel 0"), ("pipe", "chatter-by-kernel 1")],
)
def test_lines_keep_their_order_with_the_programs(fast, folder, medium, scene):
    if medium == "file":
        ours, theirs = None, os.open(folder / "both", os.O_WRONLY | os.O_CREAT)
    else:
        ours, theirs = pty.openpty() if medium == "terminal" else os.pipe()
    command = "--trace=lseek,write", program("hot-calls"), *scene.split()
    process = fast.spawn(*command, stdout=theirs, stderr=subprocess.STDOUT)
    os.close(theirs)
    text = read_to_end(ours) if ours else process.wait() and read_text(folder / "both")
    expected = [
        f"{what}{lap}" for lap in LAPS for what in ["lseek(-1, ", "said "][: 1 if lap % 10 else 2]
    ]
    assert re.findall(r'lseek\(-1, \d+|(?<!")said \d+', text) == expected
    assert fast_counts(text)[0] > HOT * 0.9


def test_stats_name_a_site_that_stays_a_stop(fast):
    run = fast.run("--trace=ftruncate", program("hot-calls", FLAGS="-m32"), "layers")
    assert (run.status, fast_counts(run.stderr)) == (0, (0, 0))
    assert re.search(rf"{HOT} stops for ftruncate.*64-bit", run.stderr)


def test_calls_that_are_over_are_saved_as_they_are_shown(fast, cli):
    """They take a short cut to the file: nested, with strings, output buffers, floats and errno."""
    command = program("hot-plain")
    options = "--lib --func=leaf,twig,bough,trunk"
    saving = fast.raw(*options.split(), "--save=run", command)
    assert fast_counts(saving.stderr)[1] > 5 * HOT
    assert not re.search(r"\d{3} stops for getcwd.*plan", saving.stderr)
    runs = cli.run("--load=run"), fast.run(f"--no-fast {options}", command)
    loaded, by_stops = (re.sub(r"0x\w+", "ADDRESS", run.text).splitlines() for run in runs)
    assert loaded == by_stops
