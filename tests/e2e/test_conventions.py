"""Arguments from DWARF are right in every language and at every optimisation, or else unknown."""

import pytest

from harness import program
from native import long_double

UNKNOWN = None


def only_call(run, prefix):
    [call] = [call for call in run.of_kind("func") if call["name"].startswith(prefix)]
    return call["args"], call.get("ret")


@pytest.mark.parametrize("abi", ["-m64", "-m32"])
@pytest.mark.parametrize("level", ["-O0", "-O2", "-O2 -gdwarf-4", "-O2 -flto"])
@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_cxx(cli, compiler, level, abi):
    flags = f"{level} {abi} -std=c++17" + (" -fuse-ld=lld" if compiler == "clang" else "")
    run = cli.json("--func", program("conventions", CC=compiler, FLAGS=flags))
    truths = {
        "adopt": ([{"id": 1}, {"id": 2}, 3], {"id": 6}),
        "flip": (["Plus", {"low": 5, "high": -1, "tag": "x"}], "Minus"),
        "extended": ([long_double(1.5, UNKNOWN), 4], 5),
        "total": ([1, 2], 3),
        "trimmed": ([77, 8, 9], 9),
    }
    assert run.status == 0
    for name, (arguments, result) in truths.items():
        shown, shown_result = only_call(run, name)
        values = [*list(shown.values())[: len(arguments)], shown_result]
        allowed = [] if level == "-O0" else [UNKNOWN]
        for value, truth in zip(values, [*arguments, result], strict=True):
            if allowed and isinstance(value, dict):
                value = truth | {key: each for key, each in value.items() if each is not UNKNOWN}
            assert value in [truth, *allowed], name
    assert only_call(run, "Counter::Counter")[0]["start"] in [7, *allowed]
    assert only_call(run, "trimmed")[0]["kept"] == 9


@pytest.mark.parametrize("level", ["-O0", "-O2"])
@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_conventions_that_dwarf_does_not_record(cli, compiler, level):
    run = cli.json("--func", program("unrecorded", CC=compiler, FLAGS=level))
    assert run.status == 0
    arguments = {
        "old_style": [3, 2.5],
        "windows_style": [4, 1.5, 5, 6, 7],
        "wasteful": [{"left": 1, "right": 2}, 1.5, 1],
    }
    for name, truths in arguments.items():
        for value, truth in zip(only_call(run, name)[0].values(), truths, strict=True):
            assert value in [truth, UNKNOWN], name
    assert only_call(run, "realigning") == ({"first": 8, "second": 9}, 3)


@pytest.mark.parametrize("flags", ["", "-gcflags=-N", "-buildmode=pie"])
def test_go(strata, flags):
    run = strata.json("-e func=main.*", program("registers", FLAGS=flags))
    assert run.status == 0
    assert only_call(run, "main.divide") == ({"a": 17, "b": 5}, {"quotient": 3, "rest": 2})
    assert only_call(run, "main.describe") == (
        {"name": "gopher", "pair": [1, 2], "where": {"open": True, "length": 2}, "ratio": 0.5},
        "go",
    )
    assert only_call(run, "main.attempt")[1] == {"count": 2, "failure": UNKNOWN}
    assert only_call(run, "main.second")[0]["kept"] in [1, UNKNOWN]
    assert only_call(run, "main.same")[0]["value"] in [4, UNKNOWN]


@pytest.mark.parametrize("flags", ["-ldflags=-s", "-ldflags=-s -buildmode=pie"])
def test_stripped_go_has_names_and_stacks(cli, flags):
    run = cli.run("-kk -e func=main.divide", program("registers", FLAGS=flags))
    assert "main.divide(...)" in run.text
    assert "(main.main+" in run.text
    assert "registers.go:" in run.text
    assert "(runtime.goexit+" in run.text


@pytest.mark.parametrize("flags", ["", "-O", "-C symbol-mangling-version=v0"])
def test_rust(cli, flags):
    run = cli.json("-e func=slices::measure", program("slices", FLAGS=flags))
    arguments, result = only_call(run, "slices::measure")
    allowed = [UNKNOWN] if flags == "-O" else []
    assert (run.status, arguments["extra"], arguments["scale"]) == (0, 1, 1.5)
    assert arguments["name"] in ["crab", *allowed]
    assert result in [7, *allowed]


@pytest.mark.parametrize("flags", ["-O0", "-O2"])
def test_cxx_strings_are_shown_as_text(strata, flags):
    run = strata.json("-e func=join", program("strings", FLAGS=flags))
    assert only_call(run, "join") == (
        {"first": "one", "second": "-two", "third": "-three"},
        "one-two-three",
    )


def test_an_enum_of_bits_is_shown_as_flags(strata):
    run = strata.run("-e func=without_bold", program("strings"))
    assert run.lines[:2] == [
        "without_bold(style=BOLD|DIM) = DIM",
        "without_bold(style=BOLD) = PLAIN",
    ]
