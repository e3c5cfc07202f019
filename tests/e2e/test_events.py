"""Tracepoints and software events."""

import os
import re
import shutil
import signal
import subprocess
from collections import Counter
from functools import cache
from pathlib import Path

import pytest

from harness import end_of, program, tool
from native import SYS
from processes import is_blocked_in, proc_status, wait_for

WITH_TRACEFS = [
    *("unshare", "--mount", "sh", "-c"),
    'mount -t tracefs tracefs /sys/kernel/tracing; exec "$@"',
    "sh",
]
LAPS = 400
AGENT_CODE = range(0x7E8000000000, 0x7E8000010000)
CLOSES = "syscalls:sys_enter_close"


@cache
def has_tracepoints():
    command = [*WITH_TRACEFS, "test", "-d", "/sys/kernel/tracing/events/syscalls"]
    return os.geteuid() == 0 and not subprocess.run(command, capture_output=True).returncode


@pytest.fixture
def work():
    if not has_tracepoints():
        pytest.skip("tracepoints take root, and a kernel with tracefs")
    return program("kernel-work")


def bad_closes(run):
    return [event for event in run.calls(CLOSES) if event["args"]["fd"] == 777]


def test_events_nest_in_the_call_that_caused_them(strata, work):
    events = f"{CLOSES},sys_enter_mmap,sys_enter_readlink,kmem_cache_alloc,sched_switch,page-faults"
    run = strata.json(f"-f -y -e trace=mmap -e event={events}", work, LAPS, "fork")
    inside, laps = {}, 0
    for event in run.events:
        if event["kind"] == "event" and event["depth"]:
            inside.setdefault(event["tid"], []).append(event)
        elif event["kind"] == "syscall":
            own = inside.pop(event["tid"], [])
            assert all(event["ts"] <= each["ts"] <= end_of(event) for each in own)
            entries = [each["args"]["len"] for each in own if "sys_enter" in each["name"]]
            assert entries == [event["args"]["length"]]
            laps += entries == [4001]
    assert laps == len(bad_closes(run)) == 3 * LAPS
    faults = run.calls("software:page-faults")
    assert len(faults) >= 3 * LAPS
    # Nothing of strata's own: its stops, the signals that they send, or its agent.
    assert not [fault for fault in faults if int(fault["args"]["ip"], 16) in AGENT_CODE]
    assert not run.calls("syscalls:sys_enter_readlink")
    assert not [e for e in run.calls("sched:sched_switch") if "t" in e["args"]["prev_state"]]
    # A stop's signal is allocated before its mark, and is known only by how soon that follows.
    signals = [e for e in run.calls("kmem:kmem_cache_alloc") if "sigqueue" in str(e["args"])]
    assert len(signals) < 10, "of the thousands of stops, few can be held up just there"


def test_text_shows_flags_functions_and_the_kernels_stack(cli, work):
    run = cli.run("-k -e trace=mmap -e event=kmem:*,sched:sched_switch,!kmem:*free*", work, 1)
    assert re.search(
        r"^mmap\(NULL, 8192, .*\) \{\n( > .*\n)+(  .*\n( > .*\n)+)*"
        r'  kmem:kmem_cache_alloc\(call_site="\w+\+0x\w+", .*gfp_flags=GFP_KERNEL.*\)\n'
        r"( > \[kernel\].*\n)* > \[kernel\]\(do_mmap\+.*\n(  .*\n| > .*\n)*\} = 0x\w+ /\* mmap \*/",
        run.text,
        re.MULTILINE,
    )
    assert "_free(" not in run.text


def test_counts_equal_perf_stats(cli, work):
    names = ["raw_syscalls:sys_enter", "syscalls:sys_enter_mmap", CLOSES]
    command = [*WITH_TRACEFS, tool("perf"), "stat", "-x,", "-e", ",".join(names), work, "5000"]
    stat = subprocess.run(command, capture_output=True, text=True, input="", check=True).stderr
    counted = {name: int(count) for count, name in re.findall(r"(?m)^(\d+),,([\w:]+),", stat)}
    run = cli.json(["--stats", f"--event={','.join(names)}"], work, 5000)
    assert Counter(event["name"] for event in run.of_kind("event")) == counted
    assert int(re.search(r"(\d+) stops in all", run.stderr)[1]) < 30


def test_children_take_f_and_conditions_read_fields(cli, work):
    run = cli.json([f"--event={CLOSES}", "--where=fd == 777"], work, LAPS, "fork")
    assert len(run.of_kind("event")) == LAPS


def test_intervals_count_the_schedulers_events(cli, work):
    run = cli.json("-c --interval=100ms -e event=sched:sched_[ps][rw]*", "sleep", "0.35")
    assert len(run.of_kind("interval")) >= 3
    assert "sched:sched_switch" in run.text


def keeper_of(pid):
    return re.search(r"TracerPid:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[1]


def test_an_idle_process_costs_nothing_and_losses_are_counted(cli, work, processes):
    laps = 150_000
    target = processes.start(work, laps, stdin=subprocess.PIPE)
    wait_for(lambda: is_blocked_in(target.pid, SYS["read"]), "the read")
    run = cli.attach(["--format=json", "--event=raw_syscalls:*", "--where=id == 0"], target.pid)
    wait_for(lambda: is_blocked_in(target.pid, SYS["read"]), "the read, made again")
    keeper = int(keeper_of(target.pid))
    waiting = Path(f"/proc/{keeper}/syscall")
    endless = [str(SYS["ppoll"]), "0x0"]
    wait_for(lambda: waiting.read_text().split()[::3][:2] == endless, "an endless ppoll")
    os.kill(keeper, signal.SIGSTOP)
    target.send("go")
    wait_for(lambda: "tracing stop" in Path(f"/proc/{target.pid}/status").read_text(), "its exit")
    os.kill(keeper, signal.SIGCONT)
    lost = run.wait().of_kind("lost")
    assert 0 < sum(event["count"] for event in lost) < 6 * laps


def test_list_has_fields(cli, work):
    listed = cli.raw("--list=event", "-e", "event=sched:sched_sw*,major-faults").stdout
    assert re.search(r"(?m)^sched:sched_switch\t.*pid_t prev_pid, ", listed)
    assert "software:major-faults\t" in listed


def test_what_is_missing_takes_one_line(cli, work):
    for event, user, says in [("sched:*", "nobody", "as root"), ("no:such", None, "--list=event")]:
        process = cli.raw(f"--event={event}", "echo", "ran", user=user)
        assert (process.status, process.stdout) == (1, "")
        assert process.stderr.count("\n") == 1
        assert says in process.stderr


@pytest.mark.usefixtures("work")
@pytest.mark.parametrize("mode", [0o755, 0o4755], ids=["plain", "setuid"])
def test_an_exec_that_ends_the_events_is_reported(cli, folder, mode):
    if os.statvfs(folder).f_flag & os.ST_NOSUID or proc_status("self", "NoNewPrivs") == "1":
        pytest.skip("setuid has no effect here")
    Path(shutil.copy(tool("id"), folder)).chmod(mode)
    run = cli.json("-u nobody -e event=syscalls:sys_enter_exit_group", "./id")
    counts = len(run.of_kind("event")), len(run.of_kind("lost"))
    assert counts == ((0, 1) if "euid=0(" in run.stdout else (1, 0))
    assert ("euid=0(" in run.stdout) == (mode != 0o755)
