"""Where /proc is another pid namespace's, a number there means another process."""

import sys

import pytest

from harness import needs_root, program, tool

pytestmark = needs_root

THREADS = """
import os, threading
def work():
    with open("mine", "w") as file:
        file.write("x")
    os.close(os.pidfd_open(os.getpid()))
thread = threading.Thread(target=work)
thread.start()
thread.join()
print(os.getpid())
"""


def beside_bystanders():
    """A namespace under one whose /proc gives the same small ids to processes with other files."""
    script = 'for i in 1 2 3 4 5 6; do sleep 600 >bystander & done; unshare -pf "$@"'
    return [tool("unshare"), "-pf", "--mount-proc", "sh", "-c", script, "sh"]


def test_files_are_the_traced_threads_own(strata):
    command = [sys.executable, "-ISc", THREADS]
    run = strata.run("-f -yy -e trace=write,close", *command, under=beside_bystanders())
    assert run.status == 0
    assert 'mine>, "x", 1)' in run.text and "bystander" not in run.text
    assert f"<pid:{run.stdout.strip()}>" in run.text


def test_breakpoints_go_into_the_traced_process(live):
    run = live.run("-f --lib=write", "sh", "-c", "echo one; /bin/echo", under=beside_bystanders())
    assert (run.status, run.stdout, run.stderr) == (0, "one\n\n", "")
    assert '"one\\n", 4)' in run.text


def test_attach_finds_every_thread(cli, folder):
    script = (
        'sleep 600 | "$0" >ready & until [ -s ready ]; do sleep 0.01; done; "$@" -p $!; kill $!'
    )
    under = [*beside_bystanders(), "sh", "-c", script, program("crew")]
    process = cli.raw("-f", "--duration=100ms", "-o", "log", under=under)
    assert "attached with 4 threads" in process.stderr


@pytest.mark.parametrize(
    "spoil", ["mount -t tmpfs none /proc", "unshare -pf mount -t proc proc /proc"]
)
def test_proc_that_cannot_see_strata_is_refused(cli, spoil):
    if cli.is_sanitized:
        pytest.skip("AddressSanitizer itself needs /proc")
    under = [tool("unshare"), "-m", "sh", "-c", f'{spoil} && exec "$@"', "sh"]
    process = cli.raw("echo", "ran", under=under)
    assert (process.status, process.stdout) == (1, "")
    [line] = process.stderr.splitlines()
    assert "mount -t proc proc /proc" in line
