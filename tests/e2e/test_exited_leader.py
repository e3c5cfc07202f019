"""A process whose main thread has exited is alive, for all that takes -p."""

import os

import pytest

from harness import program
from native import SYS
from processes import is_blocked_in, state_of, threads_of, wait_for


@pytest.fixture
def headless(processes):
    process = processes.start(program("headless"))
    wait_for(lambda: state_of(process.pid) == "Z", "the main thread's exit")
    return process


def worker_of(process):
    [worker] = set(threads_of(process.pid)) - {process.pid}
    return worker


@pytest.mark.parametrize(("layer", "name"), [("func", "worker"), ("lib", "read@libc.so.6")])
def test_list(cli, headless, layer, name):
    listing = cli.raw(f"--list={layer}", "-p", headless.pid)
    assert (listing.status, name in listing.stdout.splitlines()) == (0, True)


@pytest.mark.parametrize("follow", ["", "-f"])
def test_attach(live, headless, follow):
    worker = worker_of(headless)
    run = live.start(f"{follow} -k -e func=answer -e trace=exit_group -p {headless.pid}")
    wait_for(lambda: f"Process {worker} attached" in run.process.stderr, "the attach")
    headless.send("c")
    run.wait()
    assert "answer(byte=99)" in run.text
    assert "(worker+0x" in run.text
    assert (f"its thread {worker} is traced instead" in run.stderr) == (not follow)


def test_hang_report(cli, headless):
    worker = worker_of(headless)
    wait_for(lambda: state_of(worker) == "S", "the read")
    report = cli.raw("--report=hang", "-p", headless.pid)
    assert report.status == 0
    assert str(worker) in report.stdout + report.stderr
    assert "read" in report.stdout + report.stderr


def test_hang_report_finds_it_at_a_pipes_other_end(cli, processes):
    read_end, write_end = os.pipe()
    writer = processes.start(program("headless"), stdout=write_end)
    reader = processes.start("cat", stdin=read_end)
    os.close(read_end)
    os.close(write_end)
    wait_for(lambda: state_of(writer.pid) == "Z", "the main thread's exit")
    wait_for(lambda: is_blocked_in(reader.pid, SYS["read"]), "the read")
    [entry] = cli.json(f"--report=hang -p {reader.pid}").of_kind("threads")
    assert [party["pid"] for party in entry["for"]] == [writer.pid]
