"""The address space, the limits and the registers are the program's, and no call is lost for it."""

import re
import resource
import signal

import pytest

from harness import program, tool
from hot import BEATS, HOT, assert_fast, offsets
from native import only_on
from processes import read_text

UNAVAILABLE = 77
WAYS_TO_MAP = ["fixed", "no-replace", "hint", "unmap-first", "remap", "segment"]
LAYERS = pytest.mark.parametrize("layers", ["--trace=lseek,read", f"{BEATS} --trace=read,lseek"])


def untraced(processes, *command, **how):
    """The scene's output, once it has worked."""
    process = processes.run(*command, **how)
    if process.status == UNAVAILABLE:
        pytest.skip(f"this kernel or user can't do {command[1]}")
    assert process.status == 0
    return process.stdout


def assert_whole(run, layers):
    """All beats are there, and a thread's long read is one call although it was moved."""
    assert run.status == 0, run.stderr
    assert len(offsets(run)) == 3 * HOT
    assert run.counts["func", "beat"] == (3 * HOT if "--func" in layers else 0)
    assert not run.of_kind("lost")
    assert not [call for call in run.calls("read") if call.get("errno", "").startswith("ERESTART")]


@LAYERS
@pytest.mark.parametrize("way", WAYS_TO_MAP)
@pytest.mark.parametrize("scene", ["map-over-code", "map-over-data"])
def test_program_maps_over_strata(fast, processes, scene, way, layers):
    command = program("own-space"), scene, WAYS_TO_MAP.index(way)
    untraced(processes, *command)
    run = fast.json(f"-f {layers}", *command)
    assert_whole(run, layers)
    assert_fast(run, HOT)
    assert "took 0" not in run.stdout


def test_program_maps_over_the_stubs_of_breakpoints(strata):
    run = strata.json(f"-f {BEATS}", program("own-space"), "map-over-code", 0)
    assert_whole(run, BEATS)
    assert "took 0" not in run.stdout


@pytest.mark.usefixtures("may_attach")
def test_file_at_the_rings_address_is_neither_written_nor_unmapped(live, processes):
    target = processes.start(program("own-space"), "map-file-first")
    target.expect("ready")
    run = live.attach(f"--format=json {BEATS}", target.pid)
    target.send()
    target.expect("done")
    assert len(offsets(run.interrupt())) == 3 * HOT
    assert target.wait().status == 0


@LAYERS
def test_heap_grows_over_strata(fast, processes, layers):
    command = program("own-space", FLAGS="-static"), "grow-heap"
    untraced(processes, *command)
    assert_whole(fast.json(f"-f {layers}", *command), layers)


def assert_same_amount(text, expected):
    """The stack takes a page or two more or less, by where it happens to begin."""
    got, wanted = (int(re.search(r"got (\d+)", each)[1]) for each in (text, expected))
    assert abs(got - wanted) <= 3


@LAYERS
@pytest.mark.parametrize("limit", [resource.RLIMIT_AS, resource.RLIMIT_DATA], ids=["as", "data"])
def test_program_gets_all_that_its_limit_allows(strata, processes, limit, layers):
    command = program("own-space"), "fill-memory", limit
    run = strata.json(layers, *command)
    assert_whole(run, layers)
    assert_same_amount(run.stdout, untraced(processes, *command))


@LAYERS
def test_nothing_of_strata_is_locked(fast, processes, layers):
    command = program("own-space"), "lock-memory"
    how = {"user": "nobody", "env": {"MALLOC_ARENA_MAX": "1"}}
    expected = untraced(processes, *command, **how)
    run = fast.json(f"-f {layers}", *command, **how)
    assert_whole(run, layers)
    assert_same_amount(run.stdout, expected)
    assert_fast(run, 2 * HOT)


@only_on("x86_64", "it has %gs")
@LAYERS
@pytest.mark.parametrize("way", [0, 1, 2], ids=["arch_prctl", "generated-code", "selector"])
def test_program_takes_gs(fast, processes, way, layers):
    command = program("own-space"), "take-gs", way
    untraced(processes, *command)
    run = fast.json(f"-f {layers}", *command)
    assert_whole(run, layers)
    assert "the program has a use of its own for %gs" in run.stderr


@pytest.mark.parametrize("layers", ["", "--lib"])
def test_core_has_every_threads_stack(fast, processes, folder, layers):
    if read_text("/proc/sys/kernel/core_pattern").strip() != "core":
        pytest.skip("needs a kernel.core_pattern of 'core'")
    if resource.getrlimit(resource.RLIMIT_CORE)[1] == 0:
        pytest.skip("core dumps are forbidden here")
    run = fast.run(f"-f --trace=read,getppid {layers}", program("own-space"), "dump-core")
    assert run.status == -signal.SIGABRT
    assert "ERESTARTSYS" not in run.text
    [core] = folder.glob("core*")
    stacks = processes.run(
        tool("gdb"), "-batch", "-nx", "-ex", "thread apply all bt", program("own-space"), core
    ).stdout
    for function in ("sleep_hot", "stay_busy", "crash"):
        assert f" {function} (" in stacks
