"""The comparison on aarch64, in the guest that `tests/guest/run aarch64 start` has booted.

Its strace is 6.1, which lacks much that strata knows. So a difference counts only if the same
sample reads alike in strata and in that version on x86-64; otherwise the sample has no judge.
"""

import os
import subprocess

from comparison import HERE, Bench, choices_of, lines_of

ABI = "aarch64"
ENVIRONMENT = {"LIMIT_S": "3600"} | os.environ


def guest(*arguments, check=True):
    command = [HERE.parent / "guest/run", ABI, *arguments]
    return subprocess.run(
        command, stdin=subprocess.DEVNULL, capture_output=True, env=ENVIRONMENT, check=check
    )


class GuestBench(Bench):
    def compiler(self, _abi):
        return ["aarch64-linux-gnu-gcc"]

    def write_script(self, abi, samples):
        super().write_script(abi, samples)
        guest("put", self.folder / f"caller-{abi}", self.folder / f"script-{abi}")

    def execute(self, tracer, options, arguments):
        shell = ["sh", "-c", 'cd /guest && TZ=UTC exec "$@"', "sh"]
        run = guest("do", *shell, tracer, *options, "-o", "/tmp/trace", *arguments, check=False)
        return run, guest("get", "/tmp/trace").stdout.decode("latin-1")


def compare(benches, strata, old_strace, style, findings):
    here, there = benches
    disputed = {
        (sample.label, choices_of(sample))
        for sample, our, their in lines_of(here, "x86_64", style, strata, old_strace)
        if our != their
    }
    for sample, our, their in lines_of(there, ABI, style, "strata", "strace"):
        is_disputed = our != their and (sample.label, choices_of(sample)) in disputed
        findings.add(sample, ABI, style, our, None if is_disputed else their)
