"""Things go wrong at random moments. Nothing hangs, and nothing is left stopped or broken.

A test's moments come from its name and $STRATA_FAULT_SEED. $STRATA_FAULT_ROUNDS repeats each test
with other moments.
"""

import os
import random
import re
import shutil
import signal
import time

import pytest

from harness import needs_root, program, tool
from hot import HAS_DISPATCH
from processes import SLOWNESS, proc_status, read_text, state_of, tracer_of, wait_for

ROUNDS = int(os.environ.get("STRATA_FAULT_ROUNDS", "1"))
SEED = os.environ.get("STRATA_FAULT_SEED", "1")
EVERY_LAYER = "-f --trace=lseek,execve --func=churn_lap --lib=strtol"
CHECK_FAILED = 99
KEEPER_DIED = "strata: the tracing process was killed by SIGKILL"


@pytest.fixture(params=range(ROUNDS))
def dice(request):
    return random.Random(f"{SEED} {request.node.name}")


def linger(dice):
    """Between 0.1 and 60 ms, as often short as long: most happens at the start."""
    time.sleep(SLOWNESS * 0.0001 * 600 ** dice.random())


def residents(folder):
    """The processes that name the test's folder in their command line, as all of these do."""
    pids = map(int, filter(str.isdigit, os.listdir("/proc")))
    return {pid for pid in pids if str(folder) in read_text(f"/proc/{pid}/cmdline")}


def await_nobody(folder):
    wait_for(lambda: not residents(folder), "every process to end")


def keeper_of(run, folder):
    def keepers():
        return [pid for pid in residents(folder) if proc_status(pid, "Name") == "strata-keeper"]

    found = wait_for(lambda: keepers() or run.process.has_ended(), "the keeper")
    assert found is not True, run.process.stderr
    return found[0]


def complaints(process):
    lines = [line for line in process.stderr.splitlines() if line.startswith("strata: ")]
    return [line for line in lines if not re.match(r"strata: Process \d+ (at|de)tached", line)]


class Scene:
    """churn under strata, launched or attached to. `host` is the Process with its stdin and stdout."""

    def __init__(self, tracer, way, dice, options=None):
        self.tracer, self.folder, self.way = tracer, tracer.processes.folder, way
        self.options = options or dice.choice([EVERY_LAYER, EVERY_LAYER, "-f", "--func=churn_lap"])
        if way == "launch":
            self.run = tracer.start(self.options, program("churn"), self.folder)
            self.host = self.run.process
        else:
            self.host = tracer.processes.start(program("churn"), self.folder)
            self.host.expect("ready")
            self.run = tracer.start(f"{self.options} -p {self.host.pid}")

    def program_pid(self):
        if self.way == "attach":
            return self.host.pid
        keeper = keeper_of(self.run, self.folder)

        def commands():
            others = residents(self.folder) - {keeper}
            return [pid for pid in others if proc_status(pid, "PPid") == str(self.host.pid)]

        return wait_for(commands, "the command")[0]

    def finish(self):
        """Ends the program's input, and waits until all are gone."""
        self.host.wait()
        self.run.process.wait()
        await_nobody(self.folder)

    def is_unharmed(self):
        return self.host.stdout.endswith("unharmed\n")


@pytest.fixture(params=["launch", "attach"])
def way(request):
    if request.param == "attach":
        request.getfixturevalue("may_attach")
    return request.param


def test_program_is_killed(strata, way, dice):
    scene = Scene(strata, way, dice)
    pid = scene.program_pid()
    linger(dice)
    os.kill(pid, signal.SIGKILL)
    scene.finish()
    run = scene.run.wait()
    assert scene.host.status == -signal.SIGKILL
    assert not re.search("(---|killed by) SIG(TRAP|SEGV|ILL)", run.text)
    if said := complaints(run.process):
        # It was dead before strata had hold of it.
        [line] = said
        assert re.search(
            f"can't (attach to|trace) process {pid}: (it has exited|there is no)", line
        )
    else:
        assert "+++ killed by SIGKILL +++" in run.text


def test_strata_is_killed(strata, way, dice):
    scene = Scene(strata, way, dice)
    if is_under_way := dice.random() < 0.7:
        keeper_of(scene.run, scene.folder)
    linger(dice)
    scene.run.process.signal(signal.SIGKILL)
    if way == "attach":
        wait_for(lambda: not residents(f"{scene.folder}/"), "the keeper to leave")
        wait_for(lambda: not tracer_of(scene.host.pid), "the release")
    scene.finish()
    assert not complaints(scene.run.process)
    # A command that was never started has said nothing.
    if is_under_way or scene.host.stdout:
        wait_for(scene.is_unharmed, "the program to finish")
    if is_under_way:
        scene.run.wait()  # A saved run is whole.


def has_documented_end(scene):
    """Whether it ended as docs/reliability.md says that it may. SIGSEGV or SIGILL would be harm."""
    status, may_have_agent = scene.host.status, scene.tracer.path in ("fast", "saved")
    if status == 1:
        return scene.way == "launch" and not scene.host.stdout  # It never ran.
    if status == CHECK_FAILED:
        return "waitpid(child" in scene.host.stderr  # One of its children was killed.
    if status == -signal.SIGSYS:
        # Dispatch had raised it for a call, and the keeper died before it could take it away.
        return may_have_agent and HAS_DISPATCH
    return status in (-signal.SIGKILL, -signal.SIGTRAP)


def test_keeper_is_killed(strata, way, dice):
    scene = Scene(strata, way, dice)
    keeper = keeper_of(scene.run, scene.folder)
    linger(dice)
    os.kill(keeper, signal.SIGKILL)
    scene.finish()
    [line] = complaints(scene.run.process)
    assert line.startswith(KEEPER_DIED)
    assert scene.run.process.status != 0
    assert scene.is_unharmed() or has_documented_end(scene), (scene.options, scene.host.status)
    for saved in scene.folder.glob("saved-*"):
        load = strata.raw("-o", "loaded", f"--load={saved}")
        assert (load.status, len(complaints(load))) == (1, 1)


def test_untouched_program_outlives_the_keeper(cli, way, dice):
    scene = Scene(cli, way, dice, "-f --no-seccomp --no-fast")
    wait_for(lambda: "lseek(" in scene.run.text, "the trace to begin")
    linger(dice)
    os.kill(keeper_of(scene.run, scene.folder), signal.SIGKILL)
    scene.finish()
    assert scene.is_unharmed()


@pytest.mark.skipif(not HAS_DISPATCH, reason="needs syscall user dispatch")
@pytest.mark.parametrize("layers", ["", "-f", "--trace=lseek", "--lib", "--func"])
@pytest.mark.parametrize("victims", ["keeper", "both"])
def test_hot_program_outlives_the_keeper(cli, processes, way, dice, layers, victims):
    if way == "launch":
        run = cli.start(f"{layers} -o /dev/null", program("spinner"))
        host = run.process
        pid = int(host.expect("ready"))
    else:
        host = processes.start(program("spinner"))
        pid = int(host.expect("ready"))
        run = cli.attach(f"{layers} -o /dev/null", pid)

    def has_stopped_stopping():
        return "SYSV" in read_text(f"/proc/{pid}/maps") and state_of(pid) != "t"

    for _ in range(20):
        wait_for(has_stopped_stopping, "the program to get hot")
        time.sleep(0.005)
    linger(dice)
    os.kill(tracer_of(pid), signal.SIGKILL)
    if victims == "both":
        run.process.signal(signal.SIGKILL)
    wait_for(lambda: not tracer_of(pid), "the keeper to be gone")
    time.sleep(0.02)
    os.kill(pid, signal.SIGUSR1)
    wait_for(lambda: state_of(pid) in "ZX", "the program to end")
    assert host.stdout.endswith("unharmed\n")


@pytest.mark.parametrize("option", ["-o", "--save"])
def test_reader_goes_away(live, folder, dice, option):
    os.mkfifo(folder / "pipe")
    reader = live.processes.start("head", "-c", dice.randrange(1, 5000), "pipe")
    process = live.spawn(*EVERY_LAYER.split(), option, folder / "pipe", program("churn"), folder)
    reader.wait()
    wait_for(lambda: complaints(process), "the complaint")
    assert (process.wait().status, process.stdout.splitlines()[-1]) == (1, "unharmed")
    [line] = complaints(process)
    assert "Broken pipe" in line
    await_nobody(folder)


OUTPUTS = ["-o", "-ff -o", "--save", "--last=1M -o", "--report=procs,files -o"] + [
    f"--format={name} -o" for name in ("json", "chrome", "ctf", "folded", "pprof", "html")
]


@needs_root
@pytest.mark.parametrize("output", OUTPUTS)
def test_disk_fills_up(cli, processes, folder, dice, output):
    if processes.run(tool("unshare"), "-m", "true").status != 0:
        pytest.skip("may not make a mount namespace")
    (folder / "disk").mkdir()
    # What is small, or written at the end, finds the disk full from the start.
    is_streamed = re.search(r"^-o|-ff|save|json|chrome", output)
    free = 4096 * dice.randrange(4) if is_streamed else 0
    script = f'mount -t tmpfs -o size=64k none disk && head -c {65536 - free} /dev/zero >disk/ballast && exec "$@"'
    process = cli.spawn(
        *dice.choice([[], ["--no-fast"], ["--no-seccomp"]]),
        *f"{EVERY_LAYER} {output} {folder}/disk/trace".split(),
        *(program("churn"), folder),
        under=["unshare", "-m", "sh", "-c", script, "sh"],
    )
    if is_streamed:
        wait_for(lambda: complaints(process), "the complaint")
    process.wait()
    [line] = complaints(process)
    assert "No space left on device" in line
    assert process.status == 1
    assert process.stdout.endswith("unharmed\n")
    await_nobody(folder)


def test_few_descriptors(strata, folder, dice):
    """strata refuses to start, or misses nothing. LeakSanitizer would hang for want of one."""
    no_leak_check = strata.processes.environment["ASAN_OPTIONS"] + ":detect_leaks=0"
    for limit in (dice.randrange(4, 8), dice.randrange(8, 14)):
        run = strata.start(
            f"--format=json {EVERY_LAYER}",
            *(program("churn"), "copy", folder),
            under=[tool("prlimit"), f"--nofile={limit}"],
            env={"ASAN_OPTIONS": no_leak_check},
        )
        if said := complaints(run.process.wait()):
            [line] = said
            assert re.search("Too many open files.*ulimit", line)
            assert run.process.status == 1 and limit < 12
        else:
            assert run.wait().status == 0
            assert [len(run.calls(name)) for name in ("churn_lap", "strtol", "lseek")] == [20] * 3
        await_nobody(folder)


def replace_library(folder, how):
    if how == "deleted":
        os.unlink(folder / "libpart.so")
    else:
        shutil.copy(program("upgraded").with_name("libpart2.so"), folder / "new")
        os.rename(folder / "new", folder / "libpart.so")


@pytest.mark.parametrize(
    ("when", "how", "user"),
    [
        ("before", "renamed over", None),
        ("before", "renamed over", "nobody"),
        ("before", "deleted", "nobody"),
        ("during", "renamed over", "nobody"),
    ],
)
def test_library_is_replaced(strata, may_attach, processes, folder, when, how, user):
    if user and read_text("/proc/sys/kernel/yama/ptrace_scope").strip() not in ("", "0"):
        pytest.skip("Yama lets only root attach")
    shutil.copy(program("upgraded").with_name("libpart1.so"), folder / "libpart.so")
    target = processes.start(program("upgraded"), user=user)
    target.expect("ready")
    if when == "before":
        replace_library(folder, how)
    run = strata.attach("--format=json --trace=write --func=part_*@libpart*", target.pid, user=user)
    target.send()
    assert target.expect("round 1:") == "1"
    if when == "during":
        replace_library(folder, how)
    target.send()
    assert target.expect("round 2:") == "1"
    versions = [1, 1]
    if how != "deleted":
        target.send("r")
        assert target.expect("round 3:") == "2"
        versions.append(2)
    assert target.wait().status == 0
    said = complaints(run.wait().process)
    assert len(said) == (when == "before" and (user is not None or os.geteuid() != 0))
    assert all("libpart.so is gone or replaced" in line for line in said)
    calls = run.of_kind("func")
    assert {call["name"] for call in calls} == {"part_version"}
    # A library that is read from memory has no types, so its results are in hexadecimal.
    results = [int(str(call["ret"]), 0) for call in calls]
    assert results == [i + version for version in versions for i in range(200)]
