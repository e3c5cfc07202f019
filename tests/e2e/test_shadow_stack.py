"""Under a shadow stack no stub fakes a call, not even a stub that was made before it was on.

Few machines have one, so the program's request is answered by an injected result.
"""

import re

from harness import program
from hot import HOT
from native import IS_X86

# On x86-64 the C library's own arch_prctl comes first.
REQUEST, WHEN = ("arch_prctl", 2) if IS_X86 else ("prctl", 1)
OPTIONS = f"--func=starts_with_call+{0 if IS_X86 else 4} --trace={REQUEST}"


def test_a_call_is_stepped_in_place_once_it_is_on(live):
    run = live.json(
        f"{OPTIONS} --stats --inject={REQUEST}:retval=0:when={WHEN}", program("shadow-stack")
    )
    assert run.status == 0
    assert len(run.of_kind("func")) == 2 * HOT
    assert int(re.search(r"(\d+) breakpoints were stepped over", run.stderr)[1]) == HOT


def test_a_request_that_fails_changes_nothing(live):
    run = live.json(OPTIONS, program("shadow-stack"))
    assert (run.status, run.stderr) == (0, "")
    assert len(run.of_kind("func")) == 2 * HOT
