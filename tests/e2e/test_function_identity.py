"""Functions that share a body, inlined copies, and results of no known type."""

import pytest

from harness import line_of, program, tool
from native import MACHINE
from processes import is_blocked_in, wait_for

LINKERS = {
    "lld": {"CC": "clang", "FLAGS": "-g -fuse-ld=lld"},
    "gold": {"FLAGS": "-g -fno-ipa-icf -fuse-ld=gold"},
    "no-dwarf": {"CC": "clang", "FLAGS": "-fuse-ld=lld"},
}


def names(run, kind="func"):
    return [call["name"] for call in run.of_kind(kind)]


@pytest.mark.parametrize("linker", LINKERS)
def test_folded_function_has_both_names_and_no_types(strata, linker):
    run = strata.json("-e func=pears", program("folded", **LINKERS[linker]))
    assert [(call["name"], call["args"]) for call in run.of_kind("func")] == [
        ("pears or apples", None)
    ] * 2
    assert run.stderr.count("share one body") == 1


def test_folded_function_under_a_broad_set(strata):
    run = strata.json("--func", program("folded", **LINKERS["lld"]))
    assert names(run) == ["pears or apples", "pears or apples", "plums", "main"]


def test_folded_function_in_a_stack(strata):
    run = strata.run("-k -e trace=getppid", program("folded", **LINKERS["lld"]))
    assert run.text.count("(pears or apples+0x") == 2


@pytest.mark.parametrize("linker", ["lld", "gold"])
def test_alias_keeps_its_name_and_types(strata, linker):
    run = strata.run("-e func=prunes", program("folded", **LINKERS[linker]))
    assert (run.lines[0], run.stderr) == ("prunes(count=1) = 8", "")


def test_ifuncs_that_choose_one_body(strata):
    run = strata.json("-e func=move@libchosen,fill@libchosen", program("chosen"), input="x")
    assert (run.status, names(run)) == (0, ["move or copy", "move or copy", "fill"])
    assert "share one body" in run.stderr


def test_ifuncs_that_chose_one_body_before_the_attach(live, processes):
    process = processes.start(program("chosen"))
    read = {"x86_64": 0, "aarch64": 63}[MACHINE]
    wait_for(lambda: is_blocked_in(process.pid, read), "the read")
    run = live.attach("--format=json -e func=move@libchosen", process.pid)
    process.send("x")
    assert names(run.wait()) == ["move or copy"] * 2
    assert "can't tell" not in run.stderr


def test_functions_that_share_a_prototype_keep_it(strata):
    run = strata.json("-e func=memcpy@libc", tool("ls"))
    assert all(call["args"] for call in run.of_kind("func"))
    assert {name.split(" or ")[0] for name in names(run)} == {"memcpy"}


def test_imports_tell_ifuncs_apart_but_pointers_do_not(strata):
    direct = strata.json("-e lib=copy,move", program("chosen"), input="x")
    assert names(direct, "lib") == ["copy", "move"]
    by_pointer = strata.json("-e lib=copy", program("chosen"), "pointers")
    assert names(by_pointer, "lib") == ["copy or move"]


@pytest.mark.parametrize("compiler", ["cc", "clang"])
@pytest.mark.parametrize(
    ("option", "said"),
    [
        ("-e func=square", "calls of square that were inlined"),
        ("-e func=cube", "calls of cube that were inlined"),
        ("--func", "and of other functions that were inlined"),
    ],
)
def test_inlined_copies_are_said_once_to_be_left_out(cli, compiler, option, said):
    [message] = cli.run(option, program("inlined", CC=compiler)).stderr.splitlines()
    assert said in message


def test_function_that_is_not_inlined_gets_no_message(strata):
    run = strata.run("-e func=halve", program("inlined"))
    assert (run.lines[0], run.stderr) == ("halve(whole=8) = 4", "")


def test_inlined_copy_is_seen_by_its_line(strata):
    line = f"inlined.c:{line_of('inlined', 'The line of cube.')}"
    assert names(strata.json(f"-e func={line}", program("inlined"))) == [line]


def test_result_of_no_known_type_is_marked_as_raw(strata):
    bare = program("inlined", FLAGS="-g0")
    assert strata.run("-e func=halve", bare).lines[0] == "halve(...) = 0x4 (raw)"
    [raw] = strata.json("-e func=halve", bare).calls("halve")
    assert (raw["ret"], raw["ret_raw"]) == ("0x4", True)
    [typed] = strata.json("-e func=halve", program("inlined")).calls("halve")
    assert (typed["ret"], "ret_raw" in typed) == (4, False)
