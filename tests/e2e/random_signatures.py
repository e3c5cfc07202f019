"""Runs a program of tests/signatures under a test's tracer."""

import os
from functools import cache

from harness import run_folder
from needs import missing
from rounds import BUILDS, TRACING, Program


@cache
def built(name, seed, functions):
    if not BUILDS[name].is_possible():
        missing(BUILDS[name].command[0])
    folder = run_folder() / f"signatures-{os.getpid()}"
    folder.mkdir(exist_ok=True)
    return Program(name, seed, functions, folder)


def tally_of(tracer, name, seed, functions):
    program = built(name, seed, functions)
    run = tracer.run(TRACING, program.path)
    assert run.status == 0
    assert "can't use the types" not in run.stderr
    return program.judge(run.stdout, run.events)
