"""Durations are the program's, and timestamps are the wall clock's.

A busy machine can only add to a duration, so the tests hold strata up for far longer than that, or
look at the quickest of many calls.
"""

import json
import os
import time
from pathlib import Path
from statistics import median

import pytest

from harness import ROOT, end_of, needs_root, only_on, program
from needs import missing

MS = 1_000_000
STALL_NS = 1500 * MS
CLOCKS = Path("/sys/devices/system/clocksource/clocksource0")


def run_with_stalled_output(tracer, options, mode):
    """Reads the trace from a pipe, and only after a while. Returns all that was written."""
    pipe = tracer.processes.folder / "pipe"
    os.mkfifo(pipe)
    process = tracer.spawn(*options.split(), "-o", pipe, program("timed"), mode)
    with pipe.open("rb") as reader:
        first = reader.read(1)
        time.sleep(STALL_NS / 1e9)
        written = first + reader.read()
    assert process.wait().status == 0
    return written


def call_with_stalled_output(tracer, options, mode, name):
    written = run_with_stalled_output(tracer, f"--format=json {options}", mode)
    [call] = [e for e in map(json.loads, written.splitlines()) if e.get("name") == name]
    return call


def test_reading_debug_information_is_in_no_call(strata):
    if not any(Path("/usr/lib/debug/.build-id").glob("*/*")):
        missing("libc6-dbg")
    runs = [strata.json("-e func=snprintf@libc*", program("timed"), "first") for _ in range(3)]
    call = min((run.calls("snprintf")[0] for run in runs), key=lambda call: call["dur"])
    assert call["dur"] < call["overhead"] / 4


def test_waiting_for_the_output_is_in_no_call(live):
    call = call_with_stalled_output(live, "-e func=flood,store", "flood", "flood")
    assert call["overhead"] > 0.8 * STALL_NS


def test_waiting_behind_another_thread_is_in_no_call(cli):
    if not Path("/proc/self/sched").exists():
        pytest.skip("needs /proc/PID/sched")
    call = call_with_stalled_output(cli, "-f --no-fast -e func=nap,store", "thread", "nap")
    assert 500 * MS <= call["dur"] < 1000 * MS
    assert call["dur"] + call["overhead"] > 0.8 * STALL_NS


def test_a_sleep_is_never_shortened(strata):
    run = strata.json("-e func=nap --trace=clock_nanosleep", program("timed"), "naps")
    for name in ["nap", "clock_nanosleep"]:
        assert 10 * MS <= min(call["dur"] for call in run.calls(name)) < 15 * MS


def test_timestamps_go_on_while_durations_stand_still(strata):
    options = "-e func=flood,store"
    run = strata.json(options, program("timed"), "flood")
    [flood], stores = run.calls("flood"), run.calls("store")
    ends = [end_of(call) for call in [*stores, flood]]
    assert all(end <= call["ts"] for end, call in zip(ends, stores[1:], strict=False))
    assert ends == sorted(ends)
    assert sum(call["dur"] for call in stores) <= flood["dur"]


def test_recording_is_not_charged_to_a_wrapper(cli):
    """Under --save the agent looks up each descriptor's path, which takes longer than the write."""
    cli.raw("--save=run", "-e", "func=store", "--trace=write", program("timed"), "flood")
    run = cli.json("--load=run")
    pairs = list(zip(run.calls("store"), run.calls("write"), strict=True))
    own_ns = median(store["dur"] - write["dur"] for store, write in pairs)
    assert own_ns < median(store["overhead"] for store, _ in pairs) / 2


def test_live_and_saved_profiles_of_a_coroutine_agree(cli):
    options = ["--format=folded", "-e", "func=resume,coroutine,flood,store"]
    cli.raw(*options, "-o", "live", "--save=run", program("timed"), "coroutine")
    loaded = cli.run([*options, "--load=run"])
    assert loaded.text == (cli.processes.folder / "live").read_text()

    times = {line.split()[0]: int(line.split()[1]) for line in loaded.lines}
    calls = cli.json("--load=run")
    [flood], [coroutine] = calls.calls("flood"), calls.calls("coroutine")
    assert sum(times.values()) == sum(call["dur"] for call in calls.calls("resume"))
    inside_ns = sum(spent for stack, spent in times.items() if "coroutine" in stack)
    assert flood["dur"] <= inside_ns <= coroutine["dur"]


def test_times_are_right_after_a_suspend(strata):
    sanitizer = strata.processes.environment["ASAN_OPTIONS"] + ":verify_asan_link_order=0"
    env = {"LD_PRELOAD": str(program("fake-suspend")), "ASAN_OPTIONS": sanitizer}
    run = strata.json("-E LD_PRELOAD -e func=nap", program("timed"), "suspend", env=env)
    naps = run.calls("nap")[5:]
    assert all(call["dur"] > 9.9 * MS for call in naps)
    assert min(call["dur"] for call in naps) < 15 * MS
    ended_ns = run.events[0]["wall_ns"] + end_of(naps[-1])
    assert abs(int(run.stdout) - ended_ns) < 200 * MS


@needs_root
@only_on("x86_64", "the architecture's counter is always sound")
@pytest.mark.parametrize("sources", ["hpet acpi_pm", "kvm-clock tsc"])
def test_the_counter_is_used_only_if_the_kernel_trusts_it(cli, sources):
    (cli.processes.folder / "sources").write_text(f"{sources} \n")
    script = f'mount --bind sources {CLOCKS}/available_clocksource && exec "$@"'
    under = ["unshare", "-m", "sh", "-c", script, "sh"]
    run = cli.json("--stats -e func=store", program("timed"), "flood", under=under)
    assert ("does not trust the time stamp counter" in run.stderr) == ("tsc" not in sources)
    assert ("0 other calls took the fast path, through 0" in run.stderr) == ("tsc" not in sources)


def test_version_2_still_loads(cli):
    sample = ROOT / "tests/samples/version-2"
    run = cli.run(["--format=folded", f"--load={sample}.strata"])
    assert (run.status, run.text) == (0, sample.with_suffix(".txt").read_text())


def test_no_call_pays_for_the_wait_at_the_launch(cli):
    for _ in range(20):
        calls = cli.json("-f --no-fast", "true").of_kind("syscall")
        assert min(call["dur"] for call in calls if "ret" in call) > 0
