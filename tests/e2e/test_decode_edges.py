"""Edges that the differential test makes up, here with the real kernel and on every path."""

import re

from harness import program

ROUNDS = 300


def count(run, pattern):
    return sum(bool(re.search(pattern, line)) for line in run.lines)


def test_shared_changed_and_overlong_arguments(strata):
    run = strata.run("-s 1000", program("edge-calls"))
    assert run.status == 0
    assert count(run, r"pselect6\(10, \[9\], \[9\], \[9\], NULL, NULL\) += 1 \(\)$") == ROUNDS
    assert count(run, r"capget\(\{version=0 /\*.*, pid=0\}, NULL\) += 0$") == ROUNDS
    assert count(run, r'memfd_create\("x{250}"\.\.\., 0\) += -1 EINVAL') == ROUNDS


def test_only_text_cuts_an_array_within_a_struct(strata):
    run = strata.run("-s 1", program("edge-calls"))
    assert count(run, r"f_fsid=\{val=\[\w+, \.\.\.\]\}") == ROUNDS
    filesystem = strata.json("-s 1", program("edge-calls")).calls("statfs")[-1]["args"]["buf"]
    assert [isinstance(word, dict) for word in filesystem["f_fsid"]["val"]] == [False, False]
