"""The paths on which an event can travel, and the check that a test took the one in its name.

Each run on a path leaves its counts in a file of its own, through $STRATA_STATS_FILE. A test fails
if a run used what its path forbids. If none of its runs used what the path is for, it has only
repeated another path, and is reported as skipped. test_paths.py shows that each path can be taken.
"""

import json
import os
import tempfile
from pathlib import Path

import pytest

# Each path's options and environment.
PATHS = {
    "stops": (["--no-seccomp", "--no-fast"], {}),
    "seccomp": (["--seccomp-bpf", "--no-fast"], {}),
    "fast": ([], {"STRATA_PROMOTE_AFTER": "0"}),
    "saved": ([], {}),
}


class PathCheck:
    def __init__(self, path, folder):
        self.path, self._folder, self._files = path, folder, []

    def watch(self, is_attach):
        """What to add to the environment of a run that is about to start."""
        if self.path == "seccomp" and is_attach and not self._files:
            pytest.skip("the same as on the path of stops: an attached process gets no filter")
        fd, name = tempfile.mkstemp(dir=self._folder)
        os.fchmod(fd, 0o666)
        os.close(fd)
        self._files.append(Path(name))
        return {"STRATA_STATS_FILE": name}

    def tallies(self):
        """A run has none if it traced nothing, or if its keeper was killed."""
        return [json.loads(line) for file in self._files for line in file.read_text().splitlines()]

    def judge(self):
        tallies = self.tallies()
        refusals = [tally["why_no_filter"] for tally in tallies]
        if self.path in ("stops", "seccomp"):
            assert not any(tally["patches"] or tally["fast_calls"] for tally in tallies)
        if self.path == "stops":
            assert all(refusals), "a filter was used on the path of stops"
        if self.path == "seccomp" and tallies and all(refusals):
            pytest.skip(f"the same as on the path of stops, with no filter: {refusals[0]}")
        if self.path == "fast" and tallies and not any(tally["patches"] for tally in tallies):
            pytest.skip("the same as on a path of stops: nothing was patched")
