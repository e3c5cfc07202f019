"""A report claims only what it has seen."""

import re

import pytest

from harness import line_of, program, tool
from native import SYS
from processes import is_blocked_in, threads_of, wait_for

UNIT = 1 << 16
NO_RING = 77

CROSSED_LOCKS = """
import threading
first, second, both = threading.Lock(), threading.Lock(), threading.Barrier(2)
def take(outer, inner):
    with outer:
        both.wait()
        print("ready", flush=True)
        inner.acquire()
threading.Thread(target=take, args=(second, first)).start()
take(first, second)
"""


def hung(processes, *command, readies=1):
    process = processes.start(*command)
    wait_for(lambda: process.stdout.count("ready") == readies, "the threads")
    wait_for(
        lambda: all(is_blocked_in(tid, SYS["futex"]) for tid in threads_of(process.pid)), "the hang"
    )
    return process


@pytest.mark.usefixtures("may_attach")
def test_hang_counts_the_waits_whose_owners_it_cannot_see(cli, processes):
    process = hung(processes, tool("python3"), "-c", CROSSED_LOCKS, readies=2)
    text = cli.run(f"--report=hang -p {process.pid}").text
    assert "2 waits have owners that strata can't see, so a deadlock is not ruled out" in text
    assert "no deadlock" not in text
    crowds = cli.json(f"--report=hang -p {process.pid}").of_kind("threads")
    assert [crowd["owner_unseen"] for crowd in crowds for _ in crowd["threads"]] == [True, True]


@pytest.mark.usefixtures("may_attach")
def test_hang_rules_a_deadlock_out_if_it_has_seen_every_wait(cli, processes):
    process = processes.start("sleep", "100")
    wait_for(lambda: is_blocked_in(process.pid, SYS["clock_nanosleep"]), "the sleep")
    assert "; no deadlock was found" in cli.run(f"--report=hang -p {process.pid}").text


@pytest.mark.usefixtures("may_attach")
@pytest.mark.parametrize("way", ["libc", "state"])
def test_hang_finds_a_cycle_through_a_join(cli, processes, way):
    process = hung(processes, program("joiners"), way)
    [deadlock] = cli.json(f"--report=hang -p {process.pid}").of_kind("deadlock")
    assert [thread["wait"] for thread in deadlock["threads"]] == ["join", "mutex"]


def test_time_that_may_be_in_missing_calls_is_unknown(cli):
    cli.raw("--report=procs", "--save=run", "sleep", "0.2")
    assert cli.raw("--report=time", "--load=run").status == 1
    cli.raw("-f", "-e", "trace=!/sleep", "--save=run", "sleep", "0.2")
    for run in cli.json("--report=time --load=run"), cli.json("--report=time -Z", "sleep", "0.2"):
        shares = run.of_kind("time_share")
        assert shares[0]["cause"] == "unknown"
        assert shares[0]["time_ns"] > 0.19e9
        assert "running" not in [share["cause"] for share in shares]


@pytest.mark.parametrize("report", ["files", "net", "leaks", "procs", "time"])
def test_a_run_without_the_calls_of_a_report_is_refused(cli, report):
    cli.raw("-f", "-e", "trace=getpid", "--save=run", tool("true"))
    run = cli.raw(f"--report={report}", "--load=run")
    assert run.status == 1
    assert re.fullmatch(rf".*saved without \w+, .*give --report={report} to --save\n", run.stderr)


def test_what_a_saved_run_lacks_is_unknown_in_the_report_itself(cli):
    cli.raw("--save=run", "sh", "-c", "/bin/true; :")
    text = cli.run("--report=leaks,net --load=run").text
    assert "held at exit: an unknown heap" in text
    assert "what its children and threads did is unknown" in text
    assert "lookups that sent no DNS are unknown" in text
    [held] = cli.json("--report=leaks --load=run").of_kind("held")
    assert not {"bytes", "mapped_bytes"} & held.keys()


def own_lines(run, kind):
    return {
        each["maker"]["line"]: each
        for each in run.of_kind(kind)
        if each.get("maker", {}).get("file", "").endswith("holdings.cc")
    }


def line(mark):
    return line_of("holdings", f"// {mark}")


def test_leaks_counts_anonymous_mappings_but_not_the_allocators(strata):
    run = strata.json("--report=leaks", program("holdings"), "maps")
    mapped = {at: (m["mappings"], m["bytes"]) for at, m in own_lines(run, "mappings").items()}
    assert mapped == {
        line("whole"): (300, 300 * UNIT),
        line("holed"): (2, 3 * UNIT),
        line("grown"): (1, 7 * UNIT),
    }
    assert own_lines(run, "blocks")[line("large")]["bytes"] == 100 * UNIT
    assert 0 <= run.of_kind("held")[0]["mapped_bytes"] - 310 * UNIT < 4 * UNIT


def test_an_arena_that_free_maps_is_the_allocators(strata):
    run = strata.json("--report=leaks", program("holdings"), "arena")
    assert [maker["by"] for maker in own_lines(run, "mappings").values()] == [["pthread_create"]]


@pytest.mark.parametrize("end", [[], ["abort"]])
def test_leaks_counts_what_io_uring_opened_and_not_what_it_closed(strata, end):
    if strata.processes.run(program("holdings"), "ring").status == NO_RING:
        pytest.skip("needs io_uring")
    run = strata.json("--report=leaks", program("holdings"), "ring", *end)
    paths = {
        maker["by"][0]: [each["path"] for each in maker["descriptors"]]
        for maker in run.of_kind("descriptors")
    }
    assert paths.pop("io_uring") == ["/dev/zero"] * 3
    assert sorted(paths.values()) == [["/dev/full"], ["anon_inode:[io_uring]"]]
    assert line("plain") in own_lines(run, "descriptors")


@pytest.mark.usefixtures("may_attach")
def test_after_an_attach_a_leak_ranks_above_larger_caches(strata, processes):
    target = processes.start(program("holdings"), "caches")
    wait_for(lambda: is_blocked_in(target.pid, SYS["read"]), "the first read")
    run = strata.attach("--report=leaks --format=json", target.pid)
    target.send()
    target.expect("done")
    run.interrupt()
    makers = own_lines(run, "blocks")
    leak, old, young = (makers[line(mark)] for mark in ("the leak", "old cache", "young cache"))
    assert run.of_kind("blocks")[0] == leak
    assert 0.4 < leak["growth"] / leak["bytes"] < 0.6
    assert (old["growth"], young["growth"]) == (0, 0)
    assert min(old["bytes"], young["bytes"]) > leak["bytes"]


def port_of(entry):
    return entry["peer" if entry["role"] in ("connected", "outgoing") else "local"]["port"]


@pytest.mark.usefixtures("may_attach")
@pytest.mark.parametrize("options", ["", "-yy"])
def test_net_on_a_saved_attach_knows_the_sockets(cli, processes, options):
    target = processes.start(program("traffic"), "established")
    wait_for(lambda: target.stdout.endswith("\n"), "the port")
    saving = cli.attach(f"-f {options} --save=run", target.pid)
    target.send("x")
    saving.wait()
    connections = cli.json("--report=net --load=run").of_kind("connection")
    assert {(each["protocol"], each["role"], port_of(each)) for each in connections} == {
        ("tcp", role, int(target.stdout)) for role in ("incoming", "connected")
    }


@pytest.mark.parametrize(("family", "host"), [("AF_INET", "127.0.0.1"), ("AF_INET6", "::1")])
def test_net_learns_from_details_what_the_calls_do_not_say(cli, family, host):
    """The kernel picks the listener's port, and the program never asks for it."""
    script = f"import socket as s; l = s.socket(s.{family}); l.bind(('{host}', 0)); l.listen()"
    if cli.processes.run(tool("python3"), "-c", script).status:
        pytest.skip(f"needs the address {host}")
    run = cli.run("-f -yy --save=run", tool("python3"), "-c", script)
    assert run.status == 0
    [listener] = cli.json("--report=net --load=run").of_kind("listener")
    assert f"{listener['local']['port']}]>" in run.text
    assert listener["local"]["host"] == host
