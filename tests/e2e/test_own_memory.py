"""Programs that do unusual things to their memory, code or threads run as they do untraced."""

import pytest

from harness import program, tool
from hot import HOT
from native import native
from processes import threads_of, tracer_of

UNAVAILABLE = 77
ACCESS = native("access")


def scene(processes, *words):
    """The scene's command, once it has worked untraced."""
    command = program("own-memory"), *words
    status = processes.run(*command).status
    if status == UNAVAILABLE:
        pytest.skip(f"this kernel or user can't do {words[0]}")
    assert status == 0
    return command


@pytest.mark.parametrize(
    ("words", "calls"),
    [
        ("replace-code 0", 2 * HOT),
        ("replace-code 1", 2 * HOT),
        ("discard-code", 2 * HOT),
        ("little-room", 2 * HOT),
        ("no-vdso 0", HOT + 1),
        ("no-vdso 1", HOT + 1),
        ("own-dispatch 1", HOT + 1),
        ("own-dispatch 2", HOT + 1),
    ],
)
def test_every_call_is_shown(strata, processes, words, calls):
    run = strata.json("--func=stir --trace=lseek", *scene(processes, *words.split()))
    assert (run.status, run.stderr) == (0, "")
    assert [call.get("end") for call in run.calls("stir")] == [None] * calls


def test_calls_of_a_copy_are_said_to_be_missed(strata, processes):
    run = strata.json("--func=stir", *scene(processes, "run-a-copy"))
    assert (run.status, run.counts["func", "stir"]) == (0, HOT)
    assert "calls of the copy are left out" in run.stderr


def test_a_page_that_the_program_serves_is_not_waited_for(strata, processes):
    run = strata.json(f"-f -Z --trace={ACCESS}", *scene(processes, "serve-own-faults"))
    assert run.status == 0
    assert run.counts["syscall", ACCESS] >= HOT


@pytest.mark.usefixtures("may_attach")
def test_nor_after_an_attach(live, processes):
    target = processes.start(*scene(processes, "serve-own-faults"))
    target.expect("ready")
    run = live.attach(f"-f --format=json --trace={ACCESS}", target.pid)
    target.send()
    assert target.wait().status == 0
    assert run.wait().counts["syscall", ACCESS] == HOT


@pytest.mark.usefixtures("may_attach")
@pytest.mark.parametrize("name", ["kernel-workers", "reserve-much"])
def test_attach_and_detach(live, processes, name):
    target = processes.start(*scene(processes, name))
    target.expect("ready")
    run = live.attach("-f --format=json --func=stir --lib=lseek", target.pid)
    assert [tid for tid in threads_of(target.pid) if tracer_of(tid)] == [target.pid]
    target.send()
    target.expect("done")
    counts = run.interrupt().counts
    assert (counts["func", "stir"], counts["lib", "lseek"]) == (HOT, HOT)
    target.send()
    assert target.wait().status == 0


@pytest.mark.heavy
def test_valgrind_runs_its_program_unharmed(cli):
    run = cli.run("-f --lib --trace=write", tool("valgrind"), "-q", "--tool=none", "echo", "hi")
    assert (run.status, run.stdout) == (0, "hi\n")
    assert r'write(1, "hi\n", 3)' in run.text
    assert "can't probe a program that valgrind runs" in run.stderr
