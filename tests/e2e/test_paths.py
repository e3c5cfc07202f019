"""Each path is what its name says, and a test that strays from its path does not pass."""

import pytest

from harness import Tracer, program
from hot import BEATS, HOT
from paths import PathCheck
from processes import proc_status

pytestmark = pytest.mark.skipif(
    proc_status("self", "Seccomp") != "0", reason="the tests themselves run under a filter"
)


@pytest.fixture
def trace(binary, processes, folder):
    """Runs hot calls on a path. Returns a check that expects the path `claimed`."""

    def run(path, claimed, options=BEATS):
        check = PathCheck(claimed, folder)
        run = Tracer(binary, processes, path, check).run(options, program("hot-family"), "reload")
        assert (run.status, run.stderr) == (0, "")
        return check

    return run


def test_each_path_is_taken(trace):
    [stops], [seccomp], [fast] = (
        trace(path, path, "--trace=ftruncate").tallies() for path in ("stops", "seccomp", "fast")
    )
    assert (stops["fast_calls"], stops["why_no_filter"]) == (0, "--no-seccomp")
    assert (seccomp["fast_calls"], seccomp["why_no_filter"]) == (0, "")
    assert HOT < seccomp["stops"] < stops["stops"]
    assert fast["patches"] > 0
    assert fast["fast_calls"] > HOT


def test_a_wrong_path_fails_and_a_repeat_is_skipped(trace):
    with pytest.raises(AssertionError):
        trace("seccomp", "stops").judge()
    with pytest.raises(pytest.skip.Exception):
        trace("stops", "fast").judge()
    with pytest.raises(pytest.skip.Exception):
        trace("stops", "seccomp").judge()
