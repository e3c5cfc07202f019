"""A program's seccomp filter is never given a call of strata's that it would punish."""

import pytest

from harness import program
from hot import BEATS, HAS_DISPATCH, HOT, assert_fast, offsets
from processes import threads_of

FIRST, WHEN_HOT, WHEN_TOLD, IN_THREAD, FOR_COMMAND = range(5)
RULES = ["clocks", "link-size", "no-replace", "munmap", "madvise", "rt_sigaction"]


@pytest.mark.parametrize("moment", [FIRST, WHEN_HOT], ids=["first", "when-hot"])
@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("layers", ["-y -C --trace=lseek", f"-y -C {BEATS}"])
def test_own_filter(fast, layers, rule, moment):
    run = fast.run(layers, program("picky-sandbox"), rule, moment, user="nobody")
    assert (run.status, run.text.count("lseek(-1, ")) == (0, 2 * HOT)
    if "--func" in layers and rule == "rt_sigaction":
        assert "could cost it its action for SIGTRAP" in run.stderr
    elif "--func" in layers:
        assert run.text.count("beat(number=") == 2 * HOT


def attach_and_beat(tracer, target, options, **how):
    target.expect("ready")
    run = tracer.attach(f"--format=json {options}", target.pid, **how)
    target.send()
    target.expect("done")
    run.interrupt()
    assert target.wait().status == 0
    assert (len(offsets(run)), run.counts["func", "beat"]) == (2 * HOT, 2 * HOT)


@pytest.mark.usefixtures("may_attach")
@pytest.mark.parametrize("rule", ["no-replace", "madvise"])
def test_filter_that_is_not_stratas_own_allows_nothing(live, processes, rule):
    target = processes.start(program("picky-sandbox"), rule, WHEN_TOLD)
    container = [program("picky-sandbox"), "harmless", FOR_COMMAND]
    attach_and_beat(live, target, BEATS, under=container)


@pytest.mark.usefixtures("may_attach")
@pytest.mark.parametrize("user", [None, "nobody"])
def test_filter_of_one_thread(live, processes, user):
    target = processes.start(program("picky-sandbox"), "madvise", IN_THREAD, user=user)
    target.expect("ready")
    assert len(threads_of(target.pid)) == 2
    attach_and_beat(live, target, f"-f {BEATS}", user=user)


@pytest.mark.parametrize("rule", ["harmless", "no-replace", "dont-fork"])
def test_inherited_filter_is_tried_out(fast, rule):
    container = [program("picky-sandbox"), rule, FOR_COMMAND]
    run = fast.json(BEATS, program("parent"), "close-memory", 2, under=container)
    assert (run.status, len(offsets(run)), run.counts["func", "beat"]) == (0, 2 * HOT, 2 * HOT)
    if rule != "no-replace":
        assert_fast(run, 2 * HOT if HAS_DISPATCH else 0, 2 * HOT)
