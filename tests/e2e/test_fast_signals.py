"""No signal, and nothing that a program does about signals, lets it see the agent."""

import pytest

from harness import program
from hot import BEATS, HOT, assert_fast, offsets
from native import native, only_on

NO_BREAKPOINTS = 77

# Saving and restoring the registers alone takes 32.
AGENT_INSTRUCTIONS_MIN = 150


@pytest.mark.parametrize("nests", [0, 1], ids=["plain", "nested"])
@pytest.mark.parametrize(
    ("scene", "option", "name"),
    [("syscall", "--trace=write", "write"), ("call", "--func=probed", "probed")],
    ids=["syscall", "probe"],
)
def test_signal_at_each_instruction(fast, scene, option, name, nests):
    """The program checks its registers and flags, and where its handler finds it."""
    command = program("each-instruction"), scene, nests
    run = fast.json(option, *command)
    if run.status == NO_BREAKPOINTS == fast.processes.run(*command).status:
        pytest.skip(run.stderr.splitlines()[0])
    assert run.status == 0
    calls, signals = map(int, run.stdout.split())
    shown = [call for call in run.calls(name) if (call["args"] or {}).get("fd") != 1]
    assert signals > AGENT_INSTRUCTIONS_MIN
    assert (len(shown), len(run.of_kind("signal"))) == (calls, signals)
    assert all("ret" in call for call in shown)
    assert_fast(run, **{"syscalls" if scene == "syscall" else "others": calls})


@pytest.mark.parametrize(
    ("scene", "rounds"), [("blocked", 1), ("pending", 2), ("ignored", 2), ("caught", 2)]
)
def test_signals_of_traps_are_the_programs_own(fast, scene, rounds):
    run = fast.json(native(f"{BEATS} --trace=lseek,access"), program("hot-signals"), scene)
    assert (run.status, offsets(run)) == (0, rounds * list(range(HOT)))
    assert run.counts["func", "beat"] == rounds * HOT
    assert len(run.of_kind("signal")) == (5 if scene in ("ignored", "caught") else 0)
    assert_fast(run, 2 * HOT, rounds * HOT)


def test_queued_signals_keep_their_order(fast):
    run = fast.run("--trace=lseek", program("hot-signals"), "queued")
    assert run.status == 0
    assert run.text.count("lseek(-1, ") == int(run.stdout)
    assert_fast(run, int(run.stdout))


def test_queued_signals_reach_their_own_threads(fast):
    run = fast.run("-f --trace=lseek -o /dev/null", program("hot-signals"), "queued-to-threads")
    assert run.status == 0
    assert_fast(run, 2 * HOT)


@pytest.mark.parametrize("layers", ["", "--lib=read --func=read_until_blocked"])
@pytest.mark.parametrize("scene", ["cancelled", "unwound"])
def test_unwinding_from_a_blocked_call(fast, scene, layers):
    run = fast.json(f"-f --trace=read {layers}", program("hot-signals"), scene)
    assert run.status == 0
    assert_fast(run, HOT, HOT if layers else 0)


def test_only_a_handled_signal_ends_a_wait(fast):
    run = fast.json(native("-f --trace=epoll_wait"), program("hot-signals"), "interrupted")
    assert run.status == 0
    assert_fast(run, HOT)


def test_wait_with_a_mask_of_its_own(fast):
    run = fast.json(
        "--trace=epoll_pwait,rt_sigsuspend,tgkill", program("hot-signals"), "masked-wait"
    )
    assert run.status == 0
    assert len(run.of_kind("signal")) == len(run.calls("tgkill")) == 2 * HOT
    assert_fast(run, 2 * HOT)


@pytest.mark.parametrize(
    "scene", ["trapped", pytest.param("no-counter", marks=only_on("x86_64", "PR_SET_TSC"))]
)
def test_restriction_that_comes_once_a_site_is_hot(fast, scene):
    run = fast.json(BEATS, program("hot-signals"), scene)
    assert (run.status, offsets(run)) == (0, 2 * list(range(HOT)))
    assert run.counts["func", "beat"] == 2 * HOT
    assert_fast(run, HOT, HOT)
