"""A program that patches or copies its code behaves as it does untraced, and so do its children."""

import pytest

from harness import program
from hot import HOT

FUNCTIONS = "--func=triple,parent_id"


@pytest.mark.parametrize("follow", ["", "-f"])
@pytest.mark.parametrize("layers", ["", FUNCTIONS])
@pytest.mark.parametrize(
    "scene", ["patch 0", "patch 1", "patch-through-proc", "change-operand", "copy-hot-code"]
)
def test_program_is_unharmed(strata, scene, layers, follow):
    run = strata.json(f"--trace=getppid {layers} {follow}", program("own-code"), *scene.split())
    assert run.status == 0, run.stderr
    assert run.counts["syscall", "getppid"] >= 2 * HOT


@pytest.mark.parametrize(
    ("scene", "words"),
    [("patch", "makes code in own-code writable"), ("patch-through-proc", "rewrote its code")],
)
def test_calls_that_are_missed_are_told_of(strata, scene, words):
    run = strata.json(FUNCTIONS, program("own-code"), scene)
    assert (run.status, run.counts["func", "triple"]) == (0, HOT)
    assert words in run.stderr


def test_function_is_traced_again_once_it_is_restored(strata):
    run = strata.json(FUNCTIONS, program("own-code"), "mock-and-restore")
    assert (run.status, run.counts["func", "triple"]) == (0, 2 * HOT + 1)
