"""The flight recorder: --last, --dump-on and SIGUSR1."""

import json
import re
import signal
from collections import Counter

import pytest

from harness import program
from native import SYS, native
from processes import is_blocked_in, proc_status, threads_of, tracer_of, wait_for

GAP = re.compile(r"\+\+\+ dropped (\d+) events?: not kept by --last \+\+\+")


def offsets(text):
    return [int(offset) for offset in re.findall(r"lseek\(-1, (\d+)", text)]


def await_read(process, times=1):
    """The id of the `flight` process, once a thread of it is blocked in its `times`th wait."""
    wait_for(lambda: process.stdout.count("waiting") == times, "the wait")
    children = f"/proc/{process.pid}/task/{process.pid}/children"
    with open(children) as listing:
        pids = [process.pid, *map(int, listing.read().split())]
    [pid] = [pid for pid in pids if proc_status(pid, "Name") == "flight"]
    wait_for(lambda: any(is_blocked_in(tid, SYS["read"]) for tid in threads_of(pid)), "the read")
    return pid


def test_crash_shows_the_newest_and_the_rare_and_counts_the_rest(strata):
    command = program("flight"), "500", "signal", "1500", "crash"
    run = strata.run("--last=32K -e trace=execve,lseek", *command)
    kept = offsets(run.text)
    assert run.status == -signal.SIGABRT
    assert 50 < len(kept) < 500
    assert kept == list(range(2000 - len(kept), 2000))
    assert '"500", "signal", "1500", "crash"]' in run.lines[0]
    assert GAP.fullmatch(run.lines[1])[1] == "1000"
    assert run.lines[2].startswith("--- SIGUSR2 {si_signo=SIGUSR2")
    assert int(GAP.fullmatch(run.lines[3])[1]) == 2 * (1500 - len(kept))
    assert run.lines[-1].startswith("+++ killed by SIGABRT")


def test_sigusr1_dumps_open_calls_and_is_not_passed_on(live):
    options = "-f --last=16K -e trace=lseek,read -e func=main,await_line"
    run = live.start(options, program("flight"), "400", "wait", "400")
    await_read(run.process)
    assert run.text == ""
    run.process.signal(signal.SIGUSR1)
    run.expect("+++ still in read after ")
    run.expect("+++ still in main after ")
    assert offsets(run.text)[-1] == 399
    run.process.send()
    assert run.wait().status == 0
    kept = offsets(run.text)
    assert kept == sorted(set(kept))
    assert kept[-1] == 799
    assert 400 not in kept
    assert '<... read resumed>, "\\n", 1) = 1' in run.text
    assert run.text.count("main(") == run.text.count("/* main */") == 1


def test_attached_dumps_go_to_a_saved_file_and_memory_is_bounded(cli, processes, may_attach):
    target = processes.start(program("flight"), "wait", "20000", "wait", "100000", "wait")
    await_read(target)
    run = cli.attach("-f --last=64K --save=run --format=json", target.pid)
    keeper, peaks = tracer_of(target.pid), []
    for times in (2, 3):
        target.send()
        await_read(target, times)
        peaks.append(int(proc_status(keeper, "VmHWM").split()[0]))
    run.process.signal(signal.SIGUSR1)
    run.expect('"kind":"open"')
    run.interrupt()
    [blocked] = run.calls("read", "open")
    assert blocked["ts"] == run.calls("read", "syscall")[-1]["ts"]
    assert all(gap["on_purpose"] for gap in run.of_kind("lost"))
    loaded = cli.json("--load=run")
    assert (loaded.status, loaded.stderr, loaded.text) == (0, "", run.text)
    assert cli.json("--load=run -e trace=read").calls("read", "open") == [blocked]
    # All of those calls would take 25 MB. A sanitizer holds back what is freed.
    if not cli.is_sanitized:
        assert peaks[1] - peaks[0] < 2048


@pytest.mark.parametrize(
    ("options", "act", "sign"),
    [
        (native("--dump-on=access"), "landmark", native('access("landmark"')),
        ("--dump-on=landmark", "landmark", "landmark()"),
        ("--dump-on=raise,SIGHUP", "signal", "raise("),
        ("--dump-on=USR2 -e signal=none", "signal", "--- SIGUSR2"),
        ("-f", "child", "+++ killed by SIGSEGV"),
    ],
)
def test_dump_comes_at_once_even_for_what_was_not_selected(cli, options, act, sign):
    run = cli.start(f"--last=8K -e trace=lseek {options}", program("flight"), "200", act, "wait")
    run.expect(sign)
    assert offsets(run.text)[-1] == 199
    assert 0 not in offsets(run.text)
    run.process.send()
    assert run.wait().status == 0


@pytest.mark.parametrize("name", ["coroutines", "exec-from-thread"])
def test_dumps_neither_change_nor_repeat_a_call(cli, name):
    cli.raw("-f", "--func", "--lib", "--trace=all", "--save=run", program(name))
    whole = cli.run("--load=run -tt -T")
    assert cli.run("--load=run -tt -T --last=1G").text == whole.text
    assert cli.run("--load=run -tt -T --last=1K --dump-on=all").text == whole.text

    def calls(run):
        return Counter(json.dumps(event | {"depth": 0}) for event in run.events if "dur" in event)

    part = cli.json("--load=run --last=2K --dump-on=mmap,write")
    assert (part.status, part.stderr) == (0, "")
    assert part.of_kind("lost")
    assert calls(part) < calls(cli.json("--load=run"))


def test_command_line_outlasts_a_flood_of_children(cli):
    run = cli.json("-f --last=16K", "sh", "-c", "for i in $(seq 12); do /bin/true $i; done")
    commands = [call["args"]["argv"] for call in run.calls("execve")]
    assert commands[0][:2] == ["sh", "-c"]
    assert commands[-1] == ["/bin/true", "12"]
    assert len(commands) < 12


def test_summary_says_that_it_is_of_the_kept_calls(cli):
    run = cli.json("-c --last=8K -e trace=lseek", program("flight"), "300")
    [row] = run.of_kind("summary")
    assert f"leaves out {2 * (300 - row['calls'])} events that --last did not keep" in run.stderr


def test_mistakes_are_explained(cli):
    for options, message in {
        "--last=100": "not a size of 1K or more",
        "--last=10X": "not a size of 1K or more",
        "--last=nan": "not a size of 1K or more",
        "--dump-on=read": "add --last=SIZE",
        "--last=1M --dump-on=": "the set is empty",
        "--last=1M --dump-on=SIGSEVG": "did you mean 'SIGSEGV'",
        "--last=1M --dump-on=11": "give its name",
        "--last=1M --dump-on=/(": "bad regular expression",
    }.items():
        refusal = cli.raw(*options.split(), "true")
        assert (refusal.status, refusal.stderr.count("\n")) == (1, 1)
        assert message in refusal.stderr
    run = cli.run("--last=1.5MiB --dump-on=mprotcet", "true")
    assert "no traced call for --dump-on matches 'mprotcet'; did you mean 'mprotect'" in run.stderr
