"""A program outlives strata, whether that is killed or leaves. long_kills.py has the full counts."""

import os
import random
import signal
import time
from pathlib import Path

import pytest

from harness import program
from hot import BEATS, HAS_DISPATCH, HOT, assert_beats
from kills import LAYERS, VICTIMS, Trial, children_of, is_alive, survivor
from processes import proc_status, read_text, state_of, threads_of, tracer_of, wait_for

pytestmark = pytest.mark.skipif(not HAS_DISPATCH, reason="needs syscall user dispatch")

# How many laps each scene takes to get over its first, cold calls.
BUSY_SCENES = {"hot": HOT, "threads": 10 * HOT, "timer": 10 * HOT, "declined": 100, "sleepy": 8}


@pytest.fixture(params=["launch", "attach"])
def way(request):
    if request.param == "attach":
        request.getfixturevalue("may_attach")
    return request.param


def as_before_linux_6_4():
    return [program("denying"), "dispatch-request"]


def assert_survives(request, tracer, way, options, scene, victims=None, **how):
    """A rare kill meets a trap all the same, so a clean death earns one more try."""
    dice = random.Random(request.node.name)
    for _ in range(2):
        trial = Trial(tracer, way, options, survivor(scene), **how)
        trial.await_laps(BUSY_SCENES[scene])
        time.sleep(dice.uniform(0, 0.02))
        trial.kill(victims or dice.choice(["keeper", "both", "all"]))
        if (outcome := trial.outcome()) != "died":
            break
    assert outcome == "survived", trial.host.status


@pytest.mark.parametrize("layer", LAYERS)
@pytest.mark.parametrize("scene", ["hot", "threads", "timer", "declined"])
def test_busy_program(request, cli, way, layer, scene):
    assert_survives(request, cli, way, LAYERS[layer], scene)


@pytest.mark.parametrize("layer", ["lib", "func"])
def test_program_whose_ring_falls_asleep(request, cli, way, layer):
    assert_survives(request, cli, way, LAYERS[layer], "sleepy")


@pytest.mark.parametrize("options", [*LAYERS.values(), "--no-fast --func", "--no-fast --lib"])
@pytest.mark.parametrize("victims", VICTIMS)
def test_idle_program_wakes_to_no_breakpoint(cli, way, options, victims):
    trial = Trial(cli, way, options, survivor("blocked"))
    trial.await_rest()
    trial.kill(victims)
    assert trial.outcome() == "survived"


def test_idle_32_bit_program(cli, way):
    trial = Trial(cli, way, "--func", [program("survivor", FLAGS="-m32"), "blocked"])
    i386_read = "3 "
    wait_for(lambda: read_text(f"/proc/{trial.pid}/syscall").startswith(i386_read), "the read")
    wait_for(lambda: changed_code(trial.pid) and state_of(trial.pid) == "S", "the breakpoints")
    trial.kill("keeper")
    assert trial.outcome() == "survived"


def test_handler_gets_no_signal_of_stratas(cli, way):
    """It would return into the middle of an instruction, so the program goes with the keeper."""
    trial = Trial(cli, way, "--func", survivor("handlers"))
    trial.await_laps(HOT)
    trial.kill("keeper")
    assert trial.outcome() == "died"


def test_trace_goes_on_without_the_rescuer(cli):
    run = cli.start("--no-fast --trace=none --func=beat", *survivor("blocked"))
    [rescuer] = children_of(tracer_of(int(run.process.expect("ready"))))
    os.kill(rescuer, signal.SIGKILL)
    wait_for(lambda: state_of(rescuer) == "X", "the rescuer to be reaped")
    assert (run.wait().status, run.stderr) == (0, "")


def changed_code(pid):
    """The executable mappings that have no file, or differ from theirs."""
    changed = []
    with open(f"/proc/{pid}/mem", "rb", buffering=0) as memory:
        for line in read_text(f"/proc/{pid}/maps").splitlines():
            span, access, offset, _, _, *path = line.split()
            if "x" not in access or (path and path[0].startswith("[")):
                continue
            start, end = (int(address, 16) for address in span.split("-"))
            own = Path(path[0]).read_bytes()[int(offset, 16) :][: end - start] if path else None
            if not own or os.pread(memory.fileno(), len(own), start) != own:
                changed.append(line)
    return changed


@pytest.mark.parametrize("options", ["", "--trace=openat", "--lib", "--func"])
@pytest.mark.parametrize("kernel", ["this", "older"])
def test_daemon_has_nothing_of_stratas_after_ctrl_c(cli, processes, may_attach, options, kernel):
    under = as_before_linux_6_4() if kernel == "older" else []
    run = cli.start(f"-f {options} -o /dev/null", *survivor("daemon"), under=under)
    command, daemon = int(run.process.expect("ready")), int(run.process.expect("daemon"))
    processes.adopt(daemon)
    keeper = tracer_of(daemon)
    strata = [run.process.pid, keeper, *children_of(keeper)]
    wait_for(lambda: state_of(command) == "X", "the daemon's parent to end")
    wait_for(lambda: len(threads_of(daemon)) == 3 and changed_code(daemon), "the patches")
    os.killpg(run.process.pid, signal.SIGINT)
    wait_for(run.process.has_ended, "strata to end")

    assert not any(map(is_alive, strata))
    assert not any(map(tracer_of, threads_of(daemon)))
    filters = int(proc_status("self", "Seccomp_filters")) + len(under) // 2
    assert int(proc_status(daemon, "Seccomp_filters")) == filters
    assert not changed_code(daemon)
    agents_addresses = ("7e800000", "7e80b59f", "7e80b5a0", "7e810000")
    maps = read_text(f"/proc/{daemon}/maps").splitlines()
    assert not [line for line in maps if line.startswith(agents_addresses)]
    assert not [line for line in maps if "SYSV" in line]
    # With dispatch left on, its next call would kill it. It checks %gs itself.
    run.process.popen.stdin.close()
    wait_for(lambda: not is_alive(daemon), "the daemon to end")
    assert run.process.stdout.endswith("unharmed\n")


def test_calls_are_fast_without_the_ptrace_request(cli):
    run = cli.json(f"--stats -f {BEATS}", *survivor("blocked"), under=as_before_linux_6_4())
    assert_beats(run, HOT)


@pytest.mark.parametrize("layer", LAYERS)
@pytest.mark.parametrize("victims", ["keeper", "all"])
def test_busy_program_without_the_ptrace_request(request, cli, layer, victims):
    under = as_before_linux_6_4()
    assert_survives(request, cli, "launch", LAYERS[layer], "threads", victims, under=under)
