"""A crash is traced to its cause, or strata says how to."""

import re
import signal

import pytest

from harness import program


def stack_after(run, start):
    frames = re.search(rf"^{start}.*\n((?: > .*\n)*)", run.text, re.MULTILINE)[1]
    assert "cut short" not in frames
    return re.findall(r"\((dispatch|main)\+", frames)


@pytest.mark.parametrize("unwinder", ["libdw", "libunwind"])
@pytest.mark.parametrize("scene", ["null", "data"])
def test_stack_from_a_call_through_a_bad_pointer(strata, scene, unwinder):
    run = strata.run(f"-k --unwinder={unwinder} -e trace=none", program("crashes"), scene)
    assert stack_after(run, "--- SIGSEGV") == ["dispatch", "main"]


@pytest.mark.parametrize("flags", ["-m64", "-m32"])
def test_stack_through_a_handler_of_a_bad_call(strata, flags):
    run = strata.run("-k -e trace=exit_group", program("crashes", FLAGS=flags), "handled")
    assert stack_after(run, "exit_group") == ["dispatch", "main"]


@pytest.mark.parametrize("options", ["", "-e func=main", "-c"])
def test_crash_in_an_untraced_thread_points_to_f(live, options):
    run = live.run(options, program("crashes"), "thread")
    assert run.stderr.count("SIGSEGV in a thread that is not traced; add -f") == 1


@pytest.mark.parametrize(
    ("options", "scene"),
    [("-f", "thread"), ("", "null"), ("-e signal=none", "null"), ("-c", "null")],
)
def test_crash_in_a_traced_thread_does_not(live, options, scene):
    run = live.run(options, program("crashes"), scene)
    assert run.status == -signal.SIGSEGV
    assert "add -f" not in run.stderr
