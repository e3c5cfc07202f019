"""A launched command starts, has children and ends as it would untraced."""

import os
import pwd
import re
import resource
import signal

import pytest

from harness import needs_root, program
from native import native

CHILDREN = ["fork", "vfork", "clone", "spawn", "thread"]


def test_trace_runs_from_execve_to_exit(strata):
    run = strata.run("", "/bin/true")
    assert run.lines[0].startswith('execve("/bin/true", ["/bin/true"], 0x')
    assert run.lines[-2:] == ["exit_group(0)".ljust(40) + "= ?", "+++ exited with 0 +++"]
    assert (run.status, run.stdout, run.stderr) == (0, "", "")


@pytest.mark.parametrize("user", [None, "nobody"])
def test_only_the_selected_calls_are_shown(strata, folder, user):
    (folder / "greeting").write_text("hello\n")
    run = strata.run("-e trace=read,openat", "head", "greeting", user=user)
    assert run.stdout == "hello\n"
    assert 'openat(AT_FDCWD, "greeting", O_RDONLY)  = 3' in run.lines
    assert re.search(r'^read\(3, "hello\\n", \d+\) += 6$', run.text, re.MULTILINE)
    assert {line.split("(")[0] for line in run.lines[:-1]} == {"read", "openat"}


def test_trace_goes_to_stderr_in_step_with_the_program(live):
    process = live.raw(
        "-e", native("trace=access"), "sh", "-c", "echo one >&2; exec /bin/echo two >&2"
    )
    lines = [line.split("(")[0] for line in process.stderr.splitlines()]
    assert lines == [native("access"), "one", native("access"), "two", "+++ exited with 0 +++"]


def test_stdin_belongs_to_the_command(strata):
    assert strata.run("", "cat", input="all of it\n").stdout == "all of it\n"


def test_exit_status_is_the_commands(strata):
    run = strata.run("-e trace=none", "sh", "-c", "exit 42")
    assert (run.status, run.lines) == (42, ["+++ exited with 42 +++"])


@pytest.mark.parametrize("name", ["SIGTERM", "SIGINT", "SIGKILL", "SIGSEGV", "SIGPIPE", "SIGTRAP"])
def test_strata_dies_by_the_commands_signal(strata, name):
    run = strata.run("", "sh", "-c", f"ulimit -c 0; kill -{name[3:]} $$")
    assert run.status == -signal.Signals[name]
    assert run.lines[-1].startswith(f"+++ killed by {name} ")


def test_status_is_the_commands_when_a_child_ends_later(strata):
    script = "mkfifo f; (read line <f; exit 9) & exec 3>f; exit 4"
    assert strata.run("-f", "sh", "-c", script).status == 4


def test_environment_is_changed_only_as_asked(strata):
    run = strata.run("-E ADDED=a=b -E HOME -E LC_ALL=POSIX", "env")
    seen = dict(line.split("=", 1) for line in run.stdout.splitlines())
    seen.pop("STRATA_PROMOTE_AFTER", None)
    del seen["STRATA_STATS_FILE"]
    expected = strata.processes.environment | {"ADDED": "a=b", "LC_ALL": "POSIX"}
    del expected["HOME"]
    assert seen == expected


@needs_root
def test_command_runs_as_another_user(strata):
    user = pwd.getpwnam("nobody")
    run = strata.run("-f -u nobody -e trace=getuid", "sh", "-c", "id -ru; id -u; id -G")
    assert run.stdout.split() == [str(user.pw_uid), str(user.pw_uid), str(user.pw_gid)]
    assert re.search(rf"getuid\(\) += {user.pw_uid}\n", run.text)


def unusual_inheritance():
    for number in (signal.SIGINT, signal.SIGHUP, signal.SIGPIPE, signal.SIGCHLD, signal.SIGTRAP):
        signal.signal(number, signal.SIG_IGN)
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM, signal.SIGUSR2, signal.SIGCHLD])
    resource.setrlimit(resource.RLIMIT_NOFILE, (200, resource.getrlimit(resource.RLIMIT_NOFILE)[1]))
    os.umask(0o027)
    os.dup2(1, 7)
    os.close(0)


@pytest.mark.parametrize("options", ["-e trace=openat", "-f --func --lib --trace=all"])
@pytest.mark.parametrize("prepare", [None, unusual_inheritance], ids=["usual", "unusual"])
def test_command_inherits_what_strata_did(strata, processes, options, prepare):
    how = {"preexec_fn": prepare, "close_fds": not prepare}
    untraced = processes.run(program("inherited"), **how)
    run = strata.run(options, program("inherited"), **how)
    assert untraced.status == 0
    assert (run.status, run.stdout) == (0, untraced.stdout)


def marks(run):
    """Who left each mark: {name: (pid, tid)}."""
    return {
        call["args"]["pathname"]: (call["pid"], call["tid"])
        for call in run.calls(native("access"), "syscall")
        if "/" not in call["args"]["pathname"]
    }


@pytest.mark.parametrize("flags", ["", "-m32"], ids=["native", "i386"])
@pytest.mark.parametrize("how", CHILDREN)
def test_children_are_followed(strata, how, flags):
    run = strata.json(native("-f -e trace=access"), program("family", FLAGS=flags), how)
    assert run.status == 0
    (parent, _), (child_pid, child_tid) = marks(run)["parent"], marks(run)["child"]
    assert child_tid != parent
    assert child_pid == (parent if how == "thread" else child_tid)
    assert sorted(event["tid"] for event in run.of_kind("exit")) == sorted([parent, child_tid])


@pytest.mark.parametrize("probes", ["", "-e func=child_work -e lib=access"], ids=["bare", "probed"])
@pytest.mark.parametrize("how", CHILDREN)
def test_unfollowed_children_work_and_stay_unseen(strata, how, probes):
    run = strata.json(f"-e trace={native('access')} {probes}", program("family"), how)
    assert (run.status, run.stderr) == (0, "")
    assert list(marks(run)) == ["parent"]
    assert len({event["tid"] for event in run.events if "tid" in event}) == 1


def test_exec_from_a_thread_takes_the_leaders_id(strata):
    run = strata.run(native("-f -e trace=execve,access"), program("family"), "thread-exec")
    leader = run.lines[0].split()[0]
    thread = re.search(r'^(\d+) +execve\("/proc/self/exe"', run.text, re.MULTILINE)[1]
    after = [line.split(None, 1) for line in run.lines]
    assert thread != leader
    assert [leader, f"+++ superseded by execve in pid {thread} +++"] in after
    assert re.search(native(rf'^{leader} +access\("child"'), run.text, re.MULTILINE)
    assert (run.status, after[-1]) == (0, [leader, "+++ exited with 0 +++"])


def test_exec_from_an_unfollowed_thread_works(strata):
    run = strata.run(native("-e trace=access"), program("family"), "thread-exec")
    assert run.status == 0


def test_each_process_gets_its_own_file(strata, folder):
    strata.run(native("-ff -o each -e trace=access"), program("family"), "fork")
    found = [
        re.findall(native(r'^access\("(\w+)"'), path.read_text(), re.MULTILINE)
        for path in folder.glob("each.*")
    ]
    assert sorted(found) == [["child"], ["parent"]]


def test_int_0x80_has_the_names_of_i386(strata):
    run = strata.json("-e trace=getpid,writev", program("two-abis"))
    pid = int(run.stdout.split()[0])
    calls = [(call["name"], call["ret"]) for call in run.of_kind("syscall")]
    assert calls == [("getpid", pid), ("writev", 0)] * 3


def test_a_filter_tells_the_abis_apart(strata):
    run = strata.json("-e trace=getpid", program("two-abis"))
    assert [call["name"] for call in run.of_kind("syscall")] == ["getpid"] * 3


def test_exec_switches_the_abi(strata):
    run = strata.json("-e trace=/^mmap", "env", program("family", FLAGS="-m32"), "leaf")
    names = [call["name"] for call in run.of_kind("syscall")]
    assert (names[0], names[-1]) == ("mmap", "mmap2")
