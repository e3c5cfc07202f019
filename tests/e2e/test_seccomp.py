"""The filter that makes strata fast does not show, and nobody else's filter hides a call."""

import os
import select
import shutil
import signal

import pytest

from harness import needs_root, program, tool
from hot import HAS_DISPATCH
from native import SYS, native
from processes import is_blocked_in, proc_status, read_text, state_of, tracer_of, wait_for

OPENAT = SYS["openat"]
DENIED = native('mkdir("denied", 0700) = -1 EXDEV (Invalid cross-device link)')


@pytest.mark.parametrize(
    ("options", "added"),
    [
        ("", 0),
        ("--seccomp-bpf", 1),
        ("-f", int(not HAS_DISPATCH)),
        ("-f --no-fast", int(not HAS_DISPATCH)),
        ("-f --no-seccomp", 0),
        ("-f --kill-on-exit", 1),
        ("-f --kill-on-exit --no-seccomp", 0),
        ("--kill-on-exit", 0),
    ],
)
def test_filter_is_used_only_if_asked_for_or_harmless_or_needed(cli, options, added):
    if proc_status("self", "Seccomp") != "0":
        pytest.skip("the tests themselves run under a filter")
    run = cli.run(f"{options} -e trace=openat", "cat", "/proc/self/status")
    assert f"Seccomp_filters:\t{added}\n" in run.stdout


@pytest.mark.parametrize("user", [None, "nobody"])
def test_unfollowed_pipeline_works(strata, user):
    run = strata.run(
        "-e trace=openat,write,exit_group", "sh", "-c", "echo b a | xargs -n1 | sort", user=user
    )
    assert (run.status, run.stdout, run.stderr) == (0, "a\nb\n", "")


def release_daemon(folder):
    (folder / "go").write_text("")
    wait_for(lambda: read_text(folder / "done") == "alive\n", "the daemon's report")


@pytest.mark.parametrize("options", ["-e trace=openat,write", "-e func=report"])
@pytest.mark.parametrize("user", [None, "nobody"])
def test_daemon_outlives_strata_and_holds_none_of_its_pipes(
    strata, processes, folder, user, options
):
    os.mkfifo(folder / "go")
    readers, writers = zip(*(os.pipe() for _ in range(3)), strict=True)
    pipes = {"stdout": writers[0], "stderr": writers[1], "pass_fds": writers[2:]}
    run = strata.start(options, program("daemon"), user=user, **pipes)
    for writer in writers:
        os.close(writer)
    assert run.wait().status == 5
    daemon = processes.adopt(int(os.read(readers[0], 100).split()[1]))
    for reader in readers:
        wait_for(lambda reader=reader: select.select([reader], [], [], 0)[0], "the pipe to close")
        assert os.read(reader, 100) == b""
        os.close(reader)
    wait_for(lambda: is_blocked_in(daemon, OPENAT), "the daemon to wait")
    keeper, trace = tracer_of(daemon), run.text
    release_daemon(folder)
    wait_for(lambda: state_of(keeper) in "ZX", "the tracer to leave with the daemon")
    assert run.text == trace


def test_following_waits_for_the_daemon(strata, processes, folder):
    os.mkfifo(folder / "go")
    run = strata.start("-f -e trace=openat", program("daemon"))
    daemon = processes.adopt(int(run.process.expect("daemon")))
    wait_for(lambda: is_blocked_in(daemon, OPENAT), "the daemon to wait")
    assert not run.process.has_ended()
    release_daemon(folder)
    assert run.wait().status == 5
    assert 'openat(AT_FDCWD, "done"' in run.text


@needs_root
@pytest.mark.parametrize("options", ["-u nobody", "-f"])
def test_setuid_works_under_root(strata, folder, options):
    if os.statvfs(folder).f_flag & os.ST_NOSUID or proc_status("self", "NoNewPrivs") == "1":
        pytest.skip("setuid has no effect here")
    shutil.copy(tool("id"), folder / "id")
    (folder / "id").chmod(0o4755)
    drop = [] if "-u" in options else ["setpriv", "--reuid=65534"]
    run = strata.run(f"{options} -e trace=openat", *drop, "./id")
    assert "uid=65534(" in run.stdout
    assert "euid=0(" in run.stdout


@pytest.mark.parametrize(
    "options", ["-e trace=sched_yield,write", "-f", "-f --func=hammer_* --lib=strtol"]
)
def test_command_survives_kill_9_of_strata(strata, options):
    run = strata.start(options, program("hammer"))
    pid = int(run.process.expect("ready"))
    run.process.signal(signal.SIGKILL)
    wait_for(run.process.has_ended, "strata to die")
    run.process.send("\n\n")
    run.process.popen.stdin.close()
    wait_for(lambda: state_of(pid) in "ZX", "the command to end")
    assert run.process.stdout.endswith("round 2.\nunharmed\n")


@pytest.mark.parametrize("user", [None, "nobody"])
def test_call_denied_by_a_container_is_shown(strata, user):
    sandbox = program("sandbox")
    run = strata.run(
        native("-a1 -e trace=mkdir"), sandbox, "none", under=[sandbox, "seccomp"], user=user
    )
    assert run.lines == [DENIED] * 3 + ["+++ exited with 0 +++"]


@pytest.mark.parametrize("how", ["seccomp", "prctl", "tsync"])
def test_call_denied_by_the_programs_own_filter_is_shown(strata, how):
    run = strata.run(native("-f -a1 -e trace=mkdir"), program("sandbox"), how)
    in_any_libc = DENIED.removesuffix("(Invalid cross-device link)")
    assert (run.status, run.text.count(in_any_libc)) == (0, 3)


def test_own_filter_passes_to_a_child(strata):
    sandbox = program("sandbox")
    run = strata.run(
        native("-f -a1 -e trace=mkdir"),
        sandbox,
        "seccomp",
        "/bin/sh",
        "-c",
        f"{sandbox} none; exit",
    )
    assert (run.status, run.text.count(DENIED)) == (0, 3)


def test_call_that_kills_is_shown(strata):
    run = strata.run(native("-e trace=mkdir"), program("sandbox"), "kill")
    assert run.status == -signal.SIGSYS
    assert run.lines[0].startswith(native('mkdir("denied", 0700)'))


@pytest.mark.parametrize("how", ["strict", "strict-trespass"])
def test_strict_mode_works_as_untraced(strata, processes, how):
    untraced = processes.run(program("sandbox"), how)
    run = strata.run("-e trace=write", program("sandbox"), how)
    assert (run.status, run.stdout) == (untraced.status, untraced.stdout)
    assert not (processes.folder / "denied").exists()


def test_daemon_is_spared_the_filters_stops_after_the_trace(cli, folder):
    daemon = (
        "import os, re, time\n"
        "while not os.path.exists('go'): time.sleep(0.01)\n"
        "def switches():\n"
        "    return int(re.search(r'\\svoluntary.*?(\\d+)', open('/proc/self/status').read())[1])\n"
        "before = switches()\n"
        "for _ in range(20000): os.getppid()\n"
        "print(switches() - before, file=open('partial', 'w'), flush=True)\n"
        "os.rename('partial', 'switches')"
    )
    command = "sh", "-c", '/usr/bin/python3 -Sc "$0" >/dev/null 2>&1 &', daemon
    cli.run("--seccomp-bpf -e trace=getppid", *command)
    (folder / "go").touch()
    wait_for((folder / "switches").exists, "the daemon's count")
    assert int((folder / "switches").read_text()) < 2000
