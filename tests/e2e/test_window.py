"""--since, --until and --only-pid. tests/unit/stream.c checks the nesting on random streams."""

import re

import pytest

from harness import end_of, program

SCRIPT = "echo a; sleep 0.3 & sleep 0.3; wait; echo b"


def test_calls_that_span_the_window_are_whole_live_and_loaded(cli):
    options = "-f -T -y -Y --since=1ms --until=2ms"
    live = cli.run(f"{options} --save=run", "sh", "-c", SCRIPT)
    assert (live.status, live.stdout) == (0, "a\nb\n")
    assert cli.run(f"{options} --load=run").text == live.text

    cli.raw("-f", "--save=run", "sh", "-c", SCRIPT)
    calls = cli.json("--load=run").of_kind("syscall")
    nap = next(call for call in calls if call["name"] == "clock_nanosleep")
    since, until = nap["ts"] + nap["dur"] // 2, nap["ts"] + nap["dur"] - 1000
    kept = cli.json(f"--load=run --since={since}ns --until={until}ns")
    assert kept.status == 0
    assert nap in kept.events
    assert kept.of_kind("syscall") == [
        call for call in calls if call["ts"] <= until and end_of(call) >= since
    ]


def test_a_call_entered_before_the_window_keeps_its_arguments(strata):
    run = strata.run("--since=200ms -e trace=clock_nanosleep,execve", "sleep", "0.4")
    assert "{tv_sec=0, tv_nsec=400000000}" in run.text
    assert run.lines[-1] == "+++ exited with 0 +++"


@pytest.mark.parametrize("clock", ["-tt", "-ttt"])
def test_a_printed_time_finds_its_call_inside_its_callers(cli, clock):
    cli.raw("--func", "--lib", "--save=run", program("nesting"), env={"TZ": "XXX-5:30"})
    whole = cli.run(f"--load=run {clock}").lines
    [line] = [line for line in whole if " fopen(" in line]
    stamp = line.split()[0]
    lines = cli.run(f"--load=run {clock} --since={stamp} --until={stamp}").lines
    assert line in lines
    assert any(" main(" in line for line in lines)
    assert lines[-1].endswith("/* main */") or lines[-1].endswith("/* _start */")
    assert set(lines) < set(whole)


def test_only_some_processes(cli, folder):
    cli.raw("-f", "--save=run", "sh", "-c", "/bin/true; /bin/false; /bin/true; :")
    events = cli.json("--load=run").events[1:]
    _, first, _, last = dict.fromkeys(event["pid"] for event in events)
    kept = cli.json(f"--load=run --only-pid={first},{last} --only-pid=1")
    assert kept.events[1:] == [event for event in events if event["pid"] in (first, last)]
    assert "no process or thread 1 " in kept.stderr
    cli.raw("--load=run", "-ff", "-o", "each", f"--only-pid={last}")
    assert [path.name for path in folder.glob("each.*")] == [f"each.{last}"]


def test_mistakes_and_empty_windows_are_explained(cli):
    cli.raw("--save=run", "true")
    for options, message in [
        ("--since=5", "give an offset with its unit"),
        ("--until=24:00", "is not a time"),
        ("--since=2s --until=1s", "--until is before --since"),
        ("--since=1h", "into a run of"),
        ("--until=1000000000.5", "before the run's start"),
        ("--only-pid=me", "whole number"),
    ]:
        process = cli.raw("--load=run", *options.split())
        assert re.fullmatch(f"strata: .*{message}.*\n", process.stderr)
