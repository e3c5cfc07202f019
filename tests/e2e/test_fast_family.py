"""Patched programs fork, spawn, unload code, take back what the agent uses, and are let go."""

import os
import re
import signal
from pathlib import Path

import pytest

from harness import program
from hot import BEATS, HAS_DISPATCH, HOT, assert_beats, assert_fast, fast_counts, offsets
from native import IS_X86, SYS, only_on
from processes import is_blocked_in, read_text, threads_of, tracer_of, wait_for

THREADS, CHILDREN, SITE_CALLS = 3, 20, 300 * 8
ROUNDS = int(os.environ.get("STRATA_ATTACH_ROUNDS", "20"))
READ = SYS["read"]


@pytest.mark.parametrize("by_syscall", [0, 1], ids=["fork", "syscall"])
@pytest.mark.parametrize("flags", ["", "-no-pie"])
def test_children_of_hot_threads(fast, flags, by_syscall):
    command = program("hot-family", FLAGS=flags), "children", by_syscall
    run = fast.json("-f --trace=lseek,getppid --func=beat", *command)
    count = THREADS * CHILDREN * HOT // 10
    assert (run.status, len(offsets(run)), run.counts["func", "beat"]) == (0, 2 * count, 2 * count)
    assert not run.of_kind("lost")
    assert_fast(run, count, count)


@pytest.mark.parametrize("options", ["--trace=lseek", BEATS, ""])
def test_children_that_are_not_followed(fast, options):
    run = fast.json(options, program("hot-family"), "children")
    assert (run.status, offsets(run)) == (0, [])


def test_threads_and_forks_race_with_patching(fast):
    run = fast.json("-f --trace=getppid", program("hot-family"), "patching")
    assert (run.status, len(run.calls("getppid"))) == (0, (THREADS + CHILDREN // 4) * SITE_CALLS)
    assert_fast(run, SITE_CALLS)


def test_rings_pass_from_thread_to_thread(fast):
    run = fast.json(f"-f {BEATS}", program("hot-family"), "brief-threads")
    assert_beats(run, THREADS * CHILDREN * HOT // 10)


@pytest.mark.parametrize("layers", ["", "--func=plugin_call@libhot.so"])
def test_patched_code_is_unloaded_and_loaded_again(fast, layers):
    run = fast.json(f"--trace=ftruncate {layers}", program("hot-family"), "reload")
    probed = 3 * HOT if layers else 0
    assert run.status == 0
    assert (len(run.calls("ftruncate")), len(run.calls("plugin_call"))) == (3 * HOT, probed)
    assert_fast(run, 3 * HOT, probed)


@pytest.mark.parametrize("layers", ["", "--func=plugin_call@libhot.so"])
@pytest.mark.parametrize("follow", ["", "-f"])
def test_data_where_patched_code_was_is_left_alone(fast, layers, follow):
    options = f"{follow} --trace=ftruncate {layers}"
    run = fast.json(options, program("hot-family"), "data-over-plugin")
    assert run.status == 0
    assert_fast(run, HOT)


@pytest.mark.parametrize(("scene", "reason"), [("own-gs", "%gs"), ("own-dispatch", "dispatches")])
@only_on("x86_64", "aarch64 has neither %gs nor syscall user dispatch")
def test_agent_gives_way(fast, scene, reason):
    run = fast.json(BEATS, program("hot-family"), scene)
    assert (run.status, offsets(run)) == (0, 2 * list(range(HOT)))
    assert run.counts["func", "beat"] == 2 * HOT
    assert reason in run.stderr
    assert_fast(run, HOT, HOT)


@pytest.mark.parametrize("follow", ["", "-f"])
@pytest.mark.parametrize("options", ["--trace=lseek", BEATS])
def test_child_whose_memory_is_closed(fast, options, follow):
    run = fast.json(f"{follow} {options}", program("hot-family"), "undumpable", user="nobody")
    assert (run.status, len(offsets(run))) == (0, 2 * HOT + (4 * HOT // 10 if follow else 0))
    assert ("are left out; run strata as root" in run.stderr) == (options == BEATS)
    assert_fast(run, HOT)


def code_of(pid):
    """The bytes of each executable mapping, and the places of all that have no name."""
    found = {}
    with Path(f"/proc/{pid}/mem").open("rb", buffering=0) as memory:
        for line in read_text(f"/proc/{pid}/maps").splitlines():
            start, end = (int(address, 16) for address in line.split()[0].split("-"))
            if " r-xp " in line:
                found[line] = hash(os.pread(memory.fileno(), end - start, start))
            elif not re.search(r"[/\[]", line):
                found[line] = None
    return found


def await_release(pid):
    wait_for(lambda: not any(map(tracer_of, threads_of(pid))), "the detach")


def play_round(target, number):
    target.send()
    target.expect(f"round {number}.")


@pytest.mark.usefixtures("may_attach")
@pytest.mark.parametrize("flags", ["", "-no-pie", "-static"])
def test_attach_and_detach(fast, processes, flags):
    """The program is blocked in the agent at the detach, and checks its own %gs afterwards."""
    target = processes.start(program("hot-calls", FLAGS=flags), "on-demand")
    target.expect("ready")
    before = code_of(target.pid)
    run = fast.attach("--format=json --trace=lseek,read --func=beat", target.pid)
    play_round(target, 1)
    wait_for(lambda: is_blocked_in(target.pid, READ), "the read")
    assert code_of(target.pid) != before
    run.interrupt()
    assert_beats(run, HOT, -signal.SIGINT, needs_dispatch=True)
    await_release(target.pid)
    assert code_of(target.pid) == before
    play_round(target, 2)
    assert target.wait().status == 0
    assert not IS_X86 or target.expect("gs") == "0"


@pytest.mark.usefixtures("may_attach")
def test_detach_from_busy_threads(fast, processes):
    target = processes.start(program("hammer"))
    target.expect("ready")
    before = code_of(target.pid)
    for number in range(1, ROUNDS + 1):
        run = fast.attach("-f --func=hammer_* --lib=strtol --usdt=all --trace=all", target.pid)
        wait_for(lambda run=run: run.text.count("sched_yield") > HOT / 2, "hot calls")
        syscalls, others = fast_counts(run.interrupt().stderr)
        assert (syscalls > 0, others > 0) == (HAS_DISPATCH, True)
        await_release(target.pid)
        assert code_of(target.pid) == before
        play_round(target, number)
    assert target.wait().status == 0


@pytest.mark.usefixtures("may_attach")
@pytest.mark.parametrize("options", ["", "--func=beat --lib=all"], ids=["syscalls", "all"])
def test_detach_amid_forks_and_signals(fast, processes, options):
    target = processes.start(program("hot-family"), "turmoil")
    target.expect("ready")
    for _ in range(ROUNDS):
        run = fast.attach(f"-f --trace=all {options}", target.pid)
        wait_for(lambda run=run: run.text.count("lseek") > 2 * HOT, "hot calls")
        assert (fast_counts(run.interrupt().stderr)[0] > 0) == HAS_DISPATCH
        await_release(target.pid)
        assert "7e8000000000-" not in read_text(f"/proc/{target.pid}/maps")
    assert target.wait().status == 0


def test_stops_amid_hot_calls(fast, processes):
    """Some come between the record of a call's entry and the call."""
    run = fast.run(f"-f -c -w -U calls,name {BEATS}", program("hot-stops"))
    assert run.status == 0
    counts = re.findall(r"(?m)^ *(\d+) .*(lseek|beat)$", run.text)
    beats = run.stdout.strip()
    assert sorted(counts) == [(beats, "beat"), (beats, "lseek")]
