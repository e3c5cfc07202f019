"""A static strata in a root that holds nothing else. `scripts/test portable` runs this."""

import json
import os
import shutil
import signal
import subprocess

import pytest

from harness import needs_root, program, tool
from test_layers import LAPS

pytestmark = needs_root


class Jail:
    """A folder with strata and one static program, /bare, in it."""

    def __init__(self, cli):
        self.processes = cli.processes
        self.root = cli.processes.folder / "root"
        (self.root / "proc").mkdir(parents=True)
        shutil.copy(cli.binary, self.root / "strata")
        shutil.copy(program("bare"), self.root / "bare")

    def write(self, name, text):
        (self.root / name).parent.mkdir(exist_ok=True)
        (self.root / name).write_text(text)

    def run(self, arguments, has_proc=True):
        mount = [f"--mount-proc={self.root}/proc"] if has_proc else []
        command = [tool("unshare"), *mount, tool("chroot"), self.root, "/strata"]
        return self.processes.start(*command, *arguments.split()).wait()

    def events(self, arguments):
        run = self.run(f"--format=json -o /trace {arguments}")
        assert (run.status, run.stderr) == (0, "")
        return [json.loads(line) for line in (self.root / "trace").read_text().splitlines()]


@pytest.fixture
def jail(cli):
    if subprocess.run([tool("unshare"), "--mount", "true"]).returncode:
        pytest.skip("needs a mount namespace")
    return Jail(cli)


def values(events, name, argument):
    return [event["args"][argument] for event in events if event.get("name") == name]


@pytest.mark.parametrize("path", ["", "--no-fast", "--seccomp-bpf -f"])
def test_calls_and_functions(jail, path):
    events = jail.events(f"{path} --func=lap --trace=lseek /bare")
    assert values(events, "lap", "number") == values(events, "lseek", "offset") == LAPS


def test_stacks_have_source_lines(jail):
    run = jail.run("-kk -e trace=getgroups /bare")
    assert run.status == 0
    assert "main" in run.stderr and "bare.c:" in run.stderr


def test_saved_run_loads(jail):
    assert jail.run("--save=/run --trace=lseek /bare").status == 0
    assert values(jail.events("--load=/run"), "lseek", "offset") == LAPS


def test_user_comes_from_the_files_whatever_nsswitch_says(jail):
    jail.write("etc/nsswitch.conf", "passwd: systemd\ngroup: systemd\n")
    jail.write("etc/passwd", "root:x:0:0::/:/\nann:x:1200:1300::/:/\n")
    jail.write("etc/group", "own:x:1300:ann\nhis:x:1301:anna\nours:x:1302:bob,ann\n")
    run = jail.run("-u ann -o /trace /bare")
    assert (run.status, run.stdout) == (0, "1200 1300 1300 1302\n")


def test_user_without_any_files(jail):
    assert jail.run("-u 7:8 -o /trace /bare").stdout == "7 8\n"
    run = jail.run("-u ann /bare")
    assert run.status == 1 and "user 'ann'" in run.stderr


def test_says_that_proc_is_missing(jail):
    run = jail.run("/bare", has_proc=False)
    assert run.status == 1 and "mount -t proc" in run.stderr


def test_signal_that_musl_reserves_stays_blocked(cli):
    command = [cli.binary, "-o", os.devnull, tool("grep"), "SigBlk", "/proc/self/status"]
    mask = subprocess.check_output(
        command, preexec_fn=lambda: signal.pthread_sigmask(signal.SIG_SETMASK, [34])
    )
    assert int(mask.split()[1], 16) == 1 << 33
