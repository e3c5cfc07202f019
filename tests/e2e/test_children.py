"""Without -f, children are not touched. Nor is one left with code that strata can't take out."""

import os
import re
import shutil

import pytest

from harness import needs_root, program, tool
from hot import BEATS, HOT, assert_fast, offsets
from processes import proc_status, read_text, tracer_of

WAYS = ["fork", "vfork", "spawn", "sharing", "spawn-in-thread"]
LAYERS = pytest.mark.parametrize("layers", ["--trace=lseek", BEATS, "--trace=all --lib"])
WITHOUT_PTRACE = ["setpriv", "--bounding-set", "-sys_ptrace"]


@pytest.fixture(params=["by-stops", "when-hot", "at-once"])
def unfiltered(request, cli):
    """Runs strata on each path that it takes without -f, and gives the trace as JSON."""
    options = "--no-fast" if request.param == "by-stops" else ""
    env = {"STRATA_PROMOTE_AFTER": "0"} if request.param == "at-once" else {}

    def run(layers, *command, **how):
        return cli.json(f"{options} {layers}", *command, env=env, **how)

    return run


@LAYERS
@pytest.mark.parametrize("way", WAYS)
def test_child_has_nothing_of_stratas(unfiltered, processes, way, layers):
    fields = "grep", "-E", "^(TracerPid|Seccomp|NoNewPrivs)", "/proc/self/status"
    command = program("parent"), "exec-in-child", WAYS.index(way), tool("env"), *fields
    run = unfiltered(layers, *command, user="nobody")
    assert (run.status, run.stdout) == (0, processes.run(*command, user="nobody").stdout)
    assert len(offsets(run)) == 2 * HOT
    if layers == BEATS and way != "sharing":
        assert (run.counts["func", "beat"], run.stderr) == (2 * HOT, "")


@needs_root
@LAYERS
@pytest.mark.parametrize("way", WAYS)
def test_setuid_works_in_a_child(unfiltered, folder, way, layers):
    if os.statvfs(folder).f_flag & os.ST_NOSUID or proc_status("self", "NoNewPrivs") == "1":
        pytest.skip("setuid has no effect here")
    shutil.copy(tool("id"), folder / "id")
    os.chown(folder / "id", 1, 1)
    (folder / "id").chmod(0o4755)
    command = program("parent"), "exec-in-child", WAYS.index(way), "./id", "-u"
    run = unfiltered(layers, *command, user="nobody")
    assert (run.status, run.stdout) == (0, "1\n")


@LAYERS
@pytest.mark.parametrize("way", ["fork", "vfork", "sharing"])
def test_child_can_be_traced_by_its_parent(unfiltered, way, layers):
    assert unfiltered(layers, program("parent"), "trace-child", WAYS.index(way)).status == 0


@pytest.mark.heavy
def test_gdb_runs_a_program(unfiltered):
    gdb = tool("gdb"), "-batch", "-nx", "-ex", "break beat", "-ex", "run", "-ex", "kill", "--args"
    run = unfiltered("--trace=ptrace", *gdb, program("parent"), "trace-child", 0)
    assert run.status == 0
    assert "Breakpoint 1, beat (" in run.stdout


def test_patches_come_back_after_a_vfork(fast):
    run = fast.json(BEATS, program("parent"), "exec-in-child", WAYS.index("spawn"), tool("true"))
    assert_fast(run, 2 * HOT, 2 * HOT)


def test_no_call_is_lost_while_another_thread_spawns(unfiltered):
    run = unfiltered(BEATS, program("parent"), "beat-beside-spawns", 0, tool("true"))
    count = int(re.search(r"beats (\d+)", run.stdout)[1])
    assert (run.status, len(offsets(run)), run.counts["func", "beat"]) == (0, count, count)


def test_child_that_waits_for_a_shown_thread_ends_and_the_loss_is_said(cli):
    run = cli.json(BEATS, program("parent"), "child-needs-main-thread", 0, tool("true"))
    assert run.status == 0
    assert "vfork child" in run.of_kind("lost")[0]["reason"]


def test_nothing_is_left_when_strata_returns(unfiltered, processes, folder):
    unfiltered("--trace=openat", "sh", "-c", "setsid sleep 100 & echo $! >pid", user="nobody")
    daemon = processes.adopt(int(read_text(folder / "pid")))
    assert tracer_of(daemon) == 0
    for field in ("Seccomp", "NoNewPrivs"):
        assert proc_status(daemon, field) == proc_status("self", field)


@needs_root
@pytest.mark.parametrize("layers", ["--trace=lseek", BEATS, f"-f {BEATS}", "-f --trace=lseek"])
@pytest.mark.parametrize("way", [0, 1], ids=["setuid", "prctl"])
def test_strata_leaves_before_the_memory_closes(strata, way, layers):
    run = strata.json(layers, program("parent"), "close-memory", way, under=WITHOUT_PTRACE)
    assert run.status == 0
    assert len(offsets(run)) == (4 if "-f" in layers.split() else 2) * HOT
    assert ("give strata CAP_SYS_PTRACE to see them" in run.stderr) == ("--func" in layers)


def test_setting_the_same_ids_closes_nothing(strata):
    run = strata.json(BEATS, program("parent"), "close-memory", 2, user="nobody")
    assert (run.status, run.counts["func", "beat"], run.stderr) == (0, 2 * HOT, "")


@pytest.mark.usefixtures("may_attach")
@pytest.mark.parametrize("layers", ["--trace=lseek", BEATS])
@pytest.mark.parametrize("way", ["fork", "vfork"])
def test_code_that_only_ptrace_can_write_is_restored(live, processes, way, layers):
    target = processes.start(program("parent"), "beat-when-told", WAYS.index(way), tool("true"))
    target.expect("ready")
    preload = {"LD_PRELOAD": str(program("unforced-writes"))}
    run = live.attach(f"--format=json {layers}", target.pid, env=preload)
    target.send()
    target.expect("done")
    assert len(offsets(run.interrupt())) == 2 * HOT
    assert tracer_of(target.pid) == 0
    assert target.wait().status == 0
