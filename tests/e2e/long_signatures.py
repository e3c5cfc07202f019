"""Every build of tests/signatures, with many functions. `scripts/test signatures` runs this."""

import os

import pytest

from random_signatures import tally_of
from rounds import BUILDS


@pytest.mark.parametrize("build", BUILDS)
def test_no_shown_value_differs(cli, build):
    tally = tally_of(cli, build, int(os.environ.get("STRATA_SIGNATURE_SEED", 1)), 400)
    assert tally.wrong == []
    assert tally.shown > tally.passed / 10
