"""Rings lose nothing, are not believed, and cost neither memory nor idle time."""

import os
import re
import signal
import time

import pytest

from harness import program
from hot import BEATS, HOT, assert_beats, assert_fast, fast_counts
from native import SYS, native
from processes import is_blocked_in, proc_status, read_text, state_of, tracer_of, wait_for

READ, WRITE = SYS["read"], SYS["write"]
KB_PER_MB = 1024


def test_full_ring_holds_the_program_up(fast, folder):
    count = 50 * HOT
    os.mkfifo(folder / "slow")
    process = fast.spawn("--trace=lseek", "-o", "slow", program("hot-rings"), "flood", count)
    with (folder / "slow").open() as slow:
        text = slow.read(100 * HOT)
        [pid] = read_text(f"/proc/{process.pid}/task/{process.pid}/children").split()[:1]
        wait_for(lambda: state_of(pid) == "t" and is_blocked_in(tracer_of(pid), WRITE), "a jam")
        assert "flooded" not in process.stdout
        process.popen.stdin.close()
        text += slow.read()
    assert re.findall(r"lseek\(-1, (\d+)", text) == [str(number) for number in range(count)]
    assert_fast(process.wait(), count)


@pytest.mark.parametrize(
    ("end", "status"), [("crash", -signal.SIGILL), ("kill", -signal.SIGKILL), ("exec", 0)]
)
def test_last_calls_outlive_the_program(fast, end, status):
    run = fast.json("-f --trace=lseek,kill --func=beat", program("hot-rings"), end)
    assert_beats(run, 2 * HOT, status)


def test_program_that_is_killed_at_full_speed(fast):
    run = fast.start(f"--format=json {BEATS}", program("hot-calls"), "on-demand")
    pid = int(run.process.expect("ready"))
    run.process.send("\n" * 1000)
    run.process.expect("round 3.")
    os.kill(pid, signal.SIGKILL)
    run.wait()
    assert run.counts["func", "beat"] >= run.stdout.count("round") * HOT
    assert (run.status, run.of_kind("lost")) == (-signal.SIGKILL, [])
    assert_fast(run, HOT, HOT)


def test_thread_that_dies_at_a_stop_has_lost_nothing(fast):
    for _ in range(20):
        run = fast.json("-f --trace=lseek", program("hot-rings"), "exit-amid-stops")
        assert (run.status, run.of_kind("lost")) == (0, [])
        assert_fast(run, HOT)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("layers", ["", "--func=beat --lib=all"], ids=["syscalls", "all"])
def test_scribbling_is_survived_and_reported(fast, layers, seed):
    run = fast.json(
        native(f"--trace=lseek,access {layers}"), program("hot-rings"), "scribble", seed
    )
    assert (run.status, run.events[-1]["kind"]) == (0, "exit")
    assert run.calls(native("access"), "syscall")[-1]["args"]["pathname"] == "survived"
    assert "overwrote" in run.of_kind("lost")[0]["reason"]
    assert fast_counts(run.stderr)[0] > 0


def kilobytes(pid, field):
    return int(proc_status(pid, field).split()[0])


def test_memory_is_bounded(fast, processes):
    count = 1000 * HOT
    untraced = processes.start(program("hot-rings"), "flood", 1)
    process = fast.spawn(*BEATS.split(), "-o", os.devnull, program("hot-rings"), "flood", count)
    pid, other = int(process.expect("flooded")), int(untraced.expect("flooded"))
    assert kilobytes(pid, "RssAnon") - kilobytes(other, "RssAnon") < 2 * KB_PER_MB
    if not fast.is_sanitized:
        assert kilobytes(tracer_of(pid), "VmHWM") < 64 * KB_PER_MB
    assert_fast(process.wait(), count, count)


def test_idle_program_wakes_nobody(fast):
    run = fast.start(f"--format=json {BEATS} --trace=lseek,read", program("hot-calls"), "on-demand")
    pid = int(run.process.expect("ready"))
    everyone = [pid, tracer_of(pid), run.process.pid]

    def switches():
        kinds = ["voluntary_ctxt_switches", "nonvoluntary_ctxt_switches"]
        return [(state_of(one), proc_status(one, kind)) for one in everyone for kind in kinds]

    def stays_asleep():
        before = switches()
        time.sleep(0.3)
        return switches() == before and all(state == "S" for state, _ in before)

    for number in (1, 2):
        run.process.send()
        run.process.expect(f"round {number}.")
        wait_for(lambda: is_blocked_in(pid, READ) and stays_asleep(), "all to sleep")
    assert_beats(run.wait(), 2 * HOT)
