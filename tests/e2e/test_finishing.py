"""Outputs that are written only at the end are finished even if strata is killed by SIGKILL."""

import json
import signal

import pytest

from harness import program
from processes import state_of, tracer_of, wait_for

ENDINGS = {
    "-c": lambda text: text.endswith(" total\n"),
    "--format=chrome": lambda text: json.loads(text) and "lseek" in text,
    "--report=files": lambda text: "libc.so" in text or "bystander" in text,
}


@pytest.mark.parametrize("output", ENDINGS)
def test_output_is_finished_after_strata_is_killed(cli, output):
    run = cli.start(f"-f --no-seccomp {output}", program("bystander"))
    keeper = tracer_of(int(run.process.expect("ready")))
    run.process.signal(signal.SIGKILL)
    wait_for(lambda: state_of(keeper) in "ZX", "the keeper to leave")
    assert ENDINGS[output](run.text)
    run.wait()
    wait_for(lambda: run.process.stdout.endswith("unharmed\n"), "the program to finish")
