"""--report=leaks, on programs whose lines say what they keep."""

import re

import pytest

from harness import Tracer, line_of, program, source_of, tool
from native import SYS
from processes import is_blocked_in, wait_for

BUILDS = {
    "optimized": {"FLAGS": "-O2 -D_FORTIFY_SOURCE=2 -fno-optimize-sibling-calls"},
    "static": {"FLAGS": "-static"},
    "own-malloc": {"FLAGS": "-DOWN_MALLOC"},
    "i386": {"FLAGS": "-m32"},
}


def planted(name):
    """(blocks, bytes) by line."""
    lines = enumerate(source_of(name).read_text().splitlines(), 1)
    found = ((number, re.search(r"keeps (\d+) (\d+)", line)) for number, line in lines)
    return {number: (int(match[1]), int(match[2])) for number, match in found if match}


def line_in(entry):
    return entry["maker"].get("line")


def kept(run, pid=None):
    return {
        line_in(maker): (maker["blocks"], maker["bytes"])
        for maker in run.of_kind("blocks")
        if pid in (None, maker["pid"])
    }


def held(run):
    return {
        line_in(maker): [each["path"].partition(":")[0] for each in maker["descriptors"]]
        for maker in run.of_kind("descriptors")
    }


def check_planted(run, pid=None):
    """libc keeps blocks whose sizes are its own affair, but they too have the program's lines."""
    blocks = kept(run, pid)
    assert {line: blocks.get(line) for line in planted("leaks")} == planted("leaks")
    others = [line_of("leaks", text) for text in ("buffers", "fopen", "pthread_create")]
    assert set(blocks) - set(planted("leaks")) - {None} == set(others)
    assert held(run) == {
        line_of("leaks", f"holds {path}"): [path] for path in ("/dev/zero", "pipe", "socket")
    }
    assert not any("doubt" in event for event in run.events)


@pytest.fixture
def eager(binary, processes):
    return Tracer(binary, processes, "fast")


def test_each_process_answers_for_its_own(strata):
    run = strata.json("--report=leaks", program("leaks"), "family")
    parent, replaced, child = run.of_kind("held")
    check_planted(run, parent["pid"])
    assert kept(run, replaced["pid"]) == {line_of("leaks", "the new image keeps"): (1, 333)}
    assert kept(run, child["pid"]) == {line_of("leaks", "the child keeps"): (1, 111)}
    # The parent went on to get one more, for stdout.
    assert child["inherited_blocks"] == child["blocks"] - 1 == parent["blocks"] - 1
    assert [process["descriptors"] for process in (parent, replaced, child)] == [3, 0, 0]


@pytest.mark.parametrize("build", BUILDS)
def test_makers_are_found_however_it_was_built(eager, build):
    check_planted(eager.json("--report=leaks", program("leaks", **BUILDS[build])))


def test_a_maker_out_of_sight_is_not_guessed(eager):
    near, far = eager.json("--report=leaks", program("leaks"), "afar").of_kind("blocks")
    assert (line_in(near), near["by"]) == (line_of("leaks", "/* near */"), ["xmalloc"])
    assert (far["maker"]["symbol"], far["bytes"]) == ("xmalloc", 2)
    assert "deeper than the fast path looked" in far["doubt"]


def test_cpp_is_seen_through(eager):
    run = eager.json("--report=leaks", program("leaks-new"), "throw")
    [pool] = [maker for maker in run.of_kind("blocks") if maker.get("runtime")]
    assert kept(run) == planted("leaks-new") | {None: (1, pool["bytes"])}


@pytest.mark.parametrize("name", ["leaks", "leaks-new"])
def test_totals_are_valgrinds(cli, processes, name):
    options = ["--run-libc-freeres=no", "--run-cxx-freeres=no", "--undef-value-errors=no"]
    log = processes.run(tool("valgrind"), *options, program(name)).stderr.replace(",", "")
    [process] = cli.json("--report=leaks", program(name)).of_kind("held")
    assert f"in use at exit: {process['bytes']} bytes in {process['blocks']} blocks" in log


def test_attach_counts_from_then_on(cli, processes, may_attach):
    target = processes.start(program("leaks"), "wait")
    wait_for(lambda: is_blocked_in(target.pid, SYS["read"]), "the first read")
    run = cli.attach("--report=leaks --format=json", target.pid)
    target.send()
    target.expect("leak")
    run.interrupt()
    check_planted(run)
    assert run.of_kind("held")[0]["at"] == "detach"
    assert "before the attach" in run.of_kind("note")[0]["text"]
    target.send()
    assert target.wait().status == 0


def test_text_is_ranked_and_stacks_divide_a_maker(cli):
    cli.raw("--report=leaks", "-k", "--save=run", program("leaks-new"))
    brief = cli.run("--report=leaks --load=run --top=2").lines
    line = line_of("leaks-new", "push_back")
    assert re.fullmatch(r"leaks-new \(pid \d+\) held at exit: \d+ bytes in 108 blocks.*", brief[0])
    assert brief[3].split(None, 2) == [
        "512",
        "1",
        f"main (leaks-new.cc:{line}), by std::vector::push_back",
    ]
    assert brief[4] == "  ... and 6 more (--top=all)"
    assert re.fullmatch(r"  It also held \d+ bytes in \d+ anonymous mappings?\.", brief[5])
    line = line_of("leaks-new", "new std::string")
    makers = cli.json("--report=leaks --load=run -k").of_kind("blocks")
    stacks = [maker["stack"] for maker in makers if line_in(maker) == line]
    assert len(stacks) == 2
    assert {stack[0]["symbol"] for stack in stacks} == {"operator new"}


def test_what_cannot_be_followed_is_said(cli):
    stripped = program("leaks", FLAGS="-static -s")
    assert "no call of malloc or its kin was seen" in cli.run("--report=leaks", stripped).text
    cli.raw("-f", "--save=run", stripped)
    assert "saved without the heap" in cli.run("--report=leaks --load=run").stderr
