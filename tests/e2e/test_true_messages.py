"""A message names what is really missing, and claims no lack that there is not."""

import os
import re
import subprocess

import pytest

from harness import needs_root, program, tool
from test_samples import pytestmark as can_sample

UNMOUNTED = ["unshare", "-m", "sh", "-c", 'umount -qa -t tracefs; exec "$@"', "sh"]
FORK = "sched:sched_process_fork"
FORKS = f"-e event={FORK}"
SPINS = ["sh", "-c", "i=0; while [ $i -lt 5000 ]; do i=$((i + 1)); done"]


def without(*capabilities):
    dropped = ",".join(f"-{name}" for name in capabilities)
    return [tool("setpriv"), f"--bounding-set={dropped}", f"--inh-caps={dropped}"]


@pytest.fixture
def tracepoints():
    command = ["unshare", "-m", "mount", "-t", "tracefs", "tracefs", "/sys/kernel/tracing"]
    if os.geteuid() != 0 or subprocess.run(command, capture_output=True, check=False).returncode:
        pytest.skip("tracepoints take root, and a kernel with tracefs")


def assert_names(process, remedy):
    assert remedy in process.stderr
    assert "as root" not in process.stderr


@needs_root
def test_root_is_told_the_capability_for_an_attach(cli, processes):
    target = processes.start("cat", user="nobody")
    assert_names(cli.raw("-p", target.pid, under=without("sys_ptrace")), "CAP_SYS_PTRACE")


@needs_root
@pytest.mark.parametrize("capability", ["setuid", "setgid"])
def test_root_is_told_the_capability_for_another_user(cli, capability):
    process = cli.raw("-o", "log", "-u", "nobody", "true", under=without(capability))
    assert_names(process, f"CAP_{capability.upper()}")


@needs_root
def test_root_is_told_the_capability_for_closed_memory(cli):
    run = cli.run("--no-fast", program("undumpable"), "exec", under=without("sys_ptrace"))
    assert_names(run, "give strata CAP_SYS_PTRACE")


@pytest.mark.parametrize(
    ("under", "remedy"),
    [
        (lambda: without("sys_admin"), "give strata CAP_SYS_ADMIN\n"),
        (lambda: ["unshare", "-r"], "CAP_SYS_ADMIN outside its user namespace"),
    ],
)
def test_root_is_told_the_capability_for_tracefs(cli, tracepoints, under, remedy):
    assert_names(cli.run(FORKS, "true", under=[*UNMOUNTED, *under()]), remedy)


@needs_root
def test_root_is_told_the_capability_for_the_kernels_samples(cli):
    run = cli.run("--sample", "true", under=without("sys_admin", "perfmon"))
    if not run.stderr:
        pytest.skip("kernel.perf_event_paranoid lets anyone sample the kernel")
    assert_names(run, "CAP_PERFMON")


def test_memory_that_a_policy_denies_points_to_execmem(cli):
    run = cli.run("--lib", "echo", "whole", under=[program("denying"), "execmem"])
    assert run.stdout == "whole\n"
    assert_names(run, "execmem")


@pytest.mark.guest
def test_kprobes_are_found_where_tracefs_is_not_mounted(guest):
    script = """umount /sys/kernel/tracing
        strata -e kprobe=do_sys_openat2 /busybox cat /absent
        strata -e kprobe='do_sys_openat2 x=%nothing' /busybox true
        grep -c tracefs /proc/mounts
        mount -t tracefs tracefs /sys/kernel/tracing"""
    result = guest.run("sh", "-c", script, limit_s=400)
    assert "kprobe:do_sys_openat2" in result.stderr
    assert "Invalid register name" in result.stderr
    assert result.stdout == "0\n"


@can_sample
def test_a_run_with_samples_has_stacks(cli):
    assert cli.raw("--sample", "--save=alone", *SPINS).status == 0
    cli.raw("--sample", "-e", "trace=brk", "--save=both", *SPINS)
    for options in "--load=alone", "--load=both --sample":
        run = cli.run(f"-k {options}")
        assert (run.stderr, " > " in run.text) == ("", True)
    assert "only the samples have stacks" in cli.run("-k --load=both").stderr


@pytest.mark.parametrize(
    "query", ["--where child_pid>1", "--count-by child_pid", f"--where 'name == \"{FORK}\"'"]
)
def test_a_tracepoint_that_never_fired_has_its_fields(cli, tracepoints, query):
    run = cli.run(f"{FORKS} {query}", "true")
    assert (run.status, run.stderr) == (0, "")


def test_a_slip_in_such_a_field_is_corrected(cli, tracepoints):
    assert "did you mean 'child_pid'" in cli.run(f"{FORKS} --where chld_pid>1", "true").stderr


def test_a_saved_run_does_not_deny_such_a_field(cli, tracepoints):
    cli.raw(*FORKS.split(), "--save=run", "true")
    assert re.search("no saved call.*never fired", cli.run("--load=run --where child_pid").stderr)
