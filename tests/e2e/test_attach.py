"""Attaching to running processes, and leaving them as they were."""

import os
import re
import signal

import pytest

from harness import needs_root, program
from native import native
from processes import proc_status, read_text, state_of, threads_of, tracer_of, wait_for

pytestmark = pytest.mark.usefixtures("may_attach")

EVERY_LAYER = "-f --func=hammer_* --lib=strtol --trace=sched_yield"
ROUNDS = int(os.environ.get("STRATA_ATTACH_ROUNDS", "20"))


def start(processes, name, **how):
    target = processes.start(program(name), **how)
    target.expect("ready")
    return target


def play_round(target, number):
    target.send()
    target.expect(f"round {number}.")


def is_released(pid):
    return not any(map(tracer_of, threads_of(pid)))


def workers(run):
    return sorted(call["tid"] for call in run.calls(native("access"), "syscall"))


@pytest.mark.parametrize("user", [None, "nobody"])
def test_all_threads_of_several_processes(strata, processes, user):
    if user and read_text("/proc/sys/kernel/yama/ptrace_scope").strip() not in ("", "0"):
        pytest.skip("Yama lets only root attach")
    targets = [start(processes, "crew", user=user) for _ in range(2)]
    pids = [target.pid for target in targets]
    run = strata.attach(native("-f --format=json -e trace=access"), *pids, user=user)
    for target in targets:
        play_round(target, 1)
    run.interrupt()
    assert workers(run) == sorted(tid for pid in pids for tid in threads_of(pid))
    assert f"Process {pids[0]} attached with 4 threads" in run.stderr
    for target in targets:
        play_round(target, 2)
        assert target.wait().status == 0


@pytest.mark.parametrize("probes", ["", "--func=crew_work"], ids=["bare", "probed"])
def test_one_thread_without_follow(strata, processes, probes):
    target = start(processes, "crew")
    run = strata.attach(native(f"--format=json -e trace=access {probes}"), target.pid)
    play_round(target, 1)
    assert workers(run.interrupt()) == [target.pid]
    assert target.wait().status == 0


@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGHUP"])
def test_a_signal_to_strata_detaches(strata, processes, name):
    target = start(processes, "crew")
    run = strata.attach("-f", target.pid)
    play_round(target, 1)
    run.process.signal(signal.Signals[name])
    assert run.wait().status == -signal.Signals[name]
    assert f"Process {target.pid} detached" in run.stderr
    assert is_released(target.pid)
    assert proc_status(target.pid, "Seccomp_filters") == proc_status("self", "Seccomp_filters")
    play_round(target, 2)


def test_call_cut_by_the_detach_is_unfinished(live, processes):
    target = start(processes, "crew")
    run = live.attach("-e trace=read", target.pid)
    run.expect("read(0")
    assert run.interrupt().text.endswith("<detached ...>\n")


def test_trace_ends_with_the_process(strata, processes):
    target = start(processes, "crew")
    run = strata.attach("-f", target.pid)
    assert target.wait().status == 0
    assert run.wait().status == 0
    assert run.text.count("+++ exited with 0 +++") == 4


def test_children_born_after_the_attach_are_followed(strata, processes):
    target = processes.start("sh", "-c", "echo ready; read line; /bin/echo born; exit 6")
    target.expect("ready")
    run = strata.attach("-f -e trace=execve", target.pid)
    assert target.wait().status == 6
    assert 'execve("/bin/echo", ["/bin/echo", "born"]' in run.wait().text


@pytest.mark.parametrize("options", ["-f", "-f --func=crew_work"])
@pytest.mark.parametrize("stop", ["before", "during"])
def test_stopped_process_stays_stopped(live, processes, stop, options):
    def are_all_stopped():
        return all(state_of(tid) == "T" for tid in threads_of(target.pid))

    target = start(processes, "crew")
    if stop == "before":
        target.signal(signal.SIGSTOP)
        wait_for(are_all_stopped, "the stop")
    run = live.attach(options, target.pid)
    if stop == "during":
        target.signal(signal.SIGSTOP)
    wait_for(lambda: run.text.count("--- stopped by SIGSTOP ---") == 4, "the stop in the trace")
    target.send()
    run.interrupt()
    wait_for(are_all_stopped, "the stop to outlast the trace")
    assert "round" not in target.stdout
    target.signal(signal.SIGCONT)
    target.expect("round 1.")


def code_of(pid):
    """The bytes of each executable mapping of a file."""
    code = {}
    with open(f"/proc/{pid}/mem", "rb", buffering=0) as memory:
        for span, rights, *_, path in map(str.split, read_text(f"/proc/{pid}/maps").splitlines()):
            if "x" in rights and os.path.exists(path):
                start, end = (int(edge, 16) for edge in span.split("-"))
                code[path] = code.get(path, b"") + os.pread(memory.fileno(), end - start, start)
    return code


def changed_code(pid, before):
    after = code_of(pid)
    return [path for path in before if before[path] != after[path]]


@pytest.mark.parametrize("options", [EVERY_LAYER, "-f --usdt=hammer:blow"], ids=["calls", "usdt"])
def test_rounds_on_a_busy_process_leave_its_code_as_it_was(strata, processes, options):
    target = start(processes, "hammer")
    before = code_of(target.pid)
    mappings = []
    for round in range(1, ROUNDS + 1):
        run = strata.attach(f"--format=json {options}", target.pid)
        play_round(target, round)
        run.interrupt()
        assert is_released(target.pid)
        assert not changed_code(target.pid, before)
        # A moment of the fast path is too many objects to parse.
        assert len(set(re.findall(r'"kind":"(?:func|usdt)".*?"tid":(\d+)', run.text))) == 3
        run.output.unlink()
        mappings.append(read_text(f"/proc/{target.pid}/maps").count("\n"))
    assert mappings[-1] <= mappings[0], "each round leaves more behind"
    assert target.wait().status == 0


def test_kill_9_after_attaching_takes_the_breakpoints_away(live, processes):
    target = start(processes, "hammer")
    before = code_of(target.pid)
    run = live.attach(EVERY_LAYER, target.pid)
    run.expect("hammer_inner")
    run.process.signal(signal.SIGKILL)
    wait_for(lambda: is_released(target.pid), "the release")
    assert not changed_code(target.pid, before)
    play_round(target, 1)
    assert target.wait().status == 0


@needs_root
def test_process_in_another_mount_namespace(strata, processes, folder):
    # Outside the namespace, the same path holds another program.
    (folder / "inside").mkdir()
    (folder / "inside/app").write_bytes(program("nesting").read_bytes())
    script = f"mount -t tmpfs none inside && cp {program('crew')} inside/app && exec inside/app"
    if processes.run("unshare", "-m", "true").status != 0:
        pytest.skip("may not make a mount namespace")
    target = processes.start("unshare", "-m", "sh", "-c", script)
    target.expect("ready")
    run = strata.attach("-f --format=json --func=crew_work", target.pid)
    play_round(target, 1)
    assert [call["ret"] for call in run.interrupt().calls("crew_work")] == [2] * 4


def start_half_moved(processes, call):
    target = processes.start(program("half-moved"), call)
    target.expect("ready")
    wait_for(lambda: state_of(target.pid) == "S", "the call to block")
    return target


@pytest.mark.parametrize("call", ["write", "writev", "sendto", "sendmsg", "recvfrom"])
def test_attach_does_not_cut_a_transfer_short(strata, processes, call):
    target = start_half_moved(processes, call)
    run = strata.attach(f"--format=json --trace={call} --func=main", target.pid)
    assert target.wait().status == 0
    assert target.expect("moved") == str(1 << 20)
    assert call == "recvfrom" or target.expect("received") == str(1 << 20)
    assert run.wait().calls(call)[0]["ret"] == 1 << 20


def test_resumed_transfer_that_is_interrupted_counts_all_its_bytes(cli, processes):
    target = start_half_moved(processes, "writev")
    cli.attach("", target.pid).expect("writev(")
    target.signal(signal.SIGUSR1)
    moved = target.expect("moved")
    assert target.wait().status == 0
    assert 0 < int(moved) == int(target.expect("received"))
