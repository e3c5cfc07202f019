"""No value that is shown differs from the one that was passed. tests/signatures makes the programs."""

import pytest

from harness import IS_X86, program
from random_signatures import tally_of

UNKNOWN = None
# For each build, the least share of the values that must be shown, so that `?` is no way out.
SHARES = {
    "gcc-O0": 0.85,
    "gcc-O2": 0.4,
    "clang-O0": 0.75,
    "clang-O2": 0.2,
    "g++-O2": 0.25,
    "clang++-O0": 0.75,
    "clang++-O2": 0.3,
    "rustc-O0": 0.5,
    "path-rustc-O0": 0.5,
    "path-rustc-O2": 0.1,
    "go": 0.5,
    "go-N-l": 0.5,
}


@pytest.mark.skipif(not IS_X86, reason="only on x86_64: the shares are those of its conventions")
@pytest.mark.parametrize("build", SHARES)
def test_random_signatures(cli, build):
    tally = tally_of(cli, build, seed=1, functions=50)
    assert tally.wrong == []
    assert tally.shown >= SHARES[build] * tally.passed > 0


@pytest.mark.skipif(not IS_X86, reason="only on x86_64: the shares are those of its conventions")
@pytest.mark.parametrize("build", ["clang-O2", "rustc-O0"])
def test_random_signatures_on_every_path(strata, build):
    tally = tally_of(strata, build, seed=1, functions=50)
    assert tally.wrong == []
    assert tally.shown >= SHARES[build] * tally.passed > 0


def test_the_captures_of_a_closure_are_not_its_first_argument(strata):
    run = strata.json("-e func=closures::main::*", program("closures"))
    truths = [({"v": 5}, 105), ({"a": 6, "b": 7}, 25), ({"n": 8}, 9), ({"last": 10}, 13)]
    if not IS_X86:
        truths = [(dict.fromkeys(arguments, UNKNOWN), result) for arguments, result in truths]
    for call, (arguments, result) in zip(run.of_kind("func"), truths, strict=True):
        assert ({name: call["args"][name] for name in arguments}, call["ret"]) == (
            arguments,
            result,
        )


def test_a_parameter_that_dwarf_leaves_out_does_not_shift_the_others(strata):
    run = strata.json("-e func=after_unused", program("unlisted"))
    [call] = run.of_kind("func")
    assert call["args"]["count"] in ([7] if IS_X86 else [7, UNKNOWN])


def test_the_unused_half_of_a_struct_is_unknown(strata):
    run = strata.json("-e func=second_of", program("unlisted", FLAGS="-O2"))
    [call] = run.of_kind("func")
    assert call["args"] == {"pair": {"first": UNKNOWN, "second": 4}}
