"""Ids of other pid namespaces, descriptors of other processes, and the details of BPF objects."""

import os
import re
import time
from datetime import datetime

import pytest

import comparison
import identities
import tables
from harness import ROOT, needs_root, only_on, program, tool
from needs import missing
from samples import Explorer, subjects

CALLS = "-f -a0 -qq -e signal=none -e tkill,kill,getpriority,getsid,kcmp,pidfd_getfd"
NO_BPF = 77

pytestmark = needs_root


@pytest.fixture
def nested(processes):
    """The command that runs another as the first process of a new pid namespace."""
    command = [tool("unshare"), "-pf"]
    if processes.run(*command, "true").status != 0:
        pytest.skip("may not make a PID namespace")
    return command


def ids_of(run):
    assert run.status == 0
    return [tuple(map(int, line.split())) for line in run.stdout.splitlines()]


def check_nested_ids(run):
    def shown(ids, name=""):
        return f"{ids[0]}{name} /* {ids[1]} in strace's PID NS */"

    thread, group, member, below = ids_of(run)
    calls = [line.split(maxsplit=1)[1] for line in run.lines]
    assert calls[:6] == [
        f"tkill({shown(thread, '<worker>')}, 0) = 0",
        f"kill(-{shown(group)}, 0) = 0",
        f"kill({group[0]}, 0) = -1 ESRCH (No such process)",
        f"getpriority(PRIO_PGRP, {shown(group)}) = {20 - os.nice(0)}",
        f"getpriority(PRIO_PGRP, {member[0]}) = -1 ESRCH (No such process)",
        f"getsid({shown(member, '<member>')}) = {shown(group)}",
    ]
    owners, theirs = (
        f"{shown(below, '<below>')}, {shown(member, '<member>')}",
        "9</dev/zero<char 1:5>>",
    )
    assert calls[6].startswith(f"kcmp({owners}, KCMP_FILE, {theirs}, 9) = ")
    assert f"<pid:{below[1]}<below>>, {theirs}, 0) = " in calls[7]


def test_ids_and_descriptors_of_other_processes(strata, nested):
    check_nested_ids(strata.run(f"{CALLS} -yy --decode-pids=all", *nested, program("nested-ids")))


@pytest.mark.parametrize("has_outer_proc", [False, True])
@pytest.mark.parametrize("has_ioctl", [False, True])
def test_ids_on_any_kernel_and_with_any_proc(cli, nested, has_ioctl, has_outer_proc):
    under = nested * has_outer_proc + [program("denying"), "pid-ioctl"] * (not has_ioctl)
    options = f"{CALLS} -yy --decode-pids=all"
    check_nested_ids(cli.run(options, *nested, program("nested-ids"), under=under))


def test_a_group_has_no_name_in_json(cli, nested):
    run = cli.json(f"{CALLS} -y --decode-pids=all", *nested, program("nested-ids"))
    group = ids_of(run)[1]
    assert run.calls("kill")[0]["args"]["pid"] == {"pid": -group[0], "outer_pid": group[1]}
    assert run.calls("pidfd_getfd")[0]["args"]["targetfd"] == {"fd": 9, "path": "/dev/zero"}


def test_a_path_filter_does_not_take_their_descriptor_for_ours(cli, nested):
    run = cli.run(f"{CALLS},dup2 -y -P /dev/null", *nested, program("nested-ids"))
    assert [re.search(r"\w+(?=\()", line)[0] for line in run.lines] == ["dup2"]


@pytest.mark.heavy
@only_on("x86_64", "the samples are made for it")
def test_every_id_and_descriptor_reads_as_in_strace(folder, binary, strace, nested, may_attach):
    lister = tables.lister_beside(os.environ.get("STRATA", ROOT / "build/strata"))
    if not lister.exists():
        missing(f"{lister}, which is built with strata")
    bench, findings = identities.CrowdBench(folder, tables.load(lister)), comparison.Findings()
    described = bench.tables["x86_64"]
    explorer = Explorer(described, seed=1, mixtures=0)
    bench.prepare("x86_64", [s for each in subjects(described) for s in explorer.samples(each, 0)])
    identities.compare(bench, binary, strace.binary, ["sessions"], "v", findings)
    assert findings.unjudged < findings.lines / 10
    differences = findings.differences.items()
    assert not differences, "\n".join(comparison.describe(*each) for each in differences)


def test_bpf_objects_as_strace(strata, strace):
    start = int(time.time())
    ours, theirs = (tracer.run("-v -e bpf", program("bpf-info")) for tracer in (strata, strace))
    if ours.status == NO_BPF:
        pytest.skip("may not load BPF programs")
    varying = re.compile(r"(?<= id=)\d+|(?<=load_time=)\d+ /\* \S+ \*/|0x[0-9a-f]{8,}")
    assert varying.sub("", ours.text) == varying.sub("", theirs.text)
    loaded = re.search(r"load_time=\d+ /\* (\S+) \*/", ours.text)[1]
    assert start <= datetime.strptime(loaded, "%Y-%m-%dT%H:%M:%S%z").timestamp() <= time.time()
