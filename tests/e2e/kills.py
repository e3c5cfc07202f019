"""Kills strata under a program that checks its own results, and tells what became of the program."""

import os
import signal
import time

from harness import program
from processes import SLOWNESS, state_of, tracer_of, wait_for

LAYERS = {"syscalls": "", "lib": "--lib", "func": "--func"}
VICTIMS = ["keeper", "front", "both"]
# The ends at which a program does nothing wrong first: it was bound, or met a trap or dispatch.
CLEAN_DEATHS = (-signal.SIGKILL, -signal.SIGTRAP, -signal.SIGILL, -signal.SIGSYS)


def survivor(scene):
    return [program("survivor"), scene]


class Trial:
    """One command under strata. It must print `ready PID`, and `unharmed` once stdin is closed."""

    def __init__(self, tracer, way, options, command, **how):
        options = f"-f {options} -o /dev/null"
        if way == "launch":
            self.front = self.host = tracer.start(options, *command, **how).process
            self.pid = int(self.host.expect("ready"))
        else:
            self.host = tracer.processes.start(*command)
            self.pid = int(self.host.expect("ready"))
            self.front = tracer.attach(options, self.pid, **how).process
        self.keeper = tracer_of(self.pid)
        assert self.keeper

    def kill(self, victims):
        if victims != "front":
            os.kill(self.keeper, signal.SIGKILL)
        if victims != "keeper":
            self.front.signal(signal.SIGKILL)

    def outcome(self):
        """Lets the program finish. Returns "survived", "died" or "went wrong"."""
        time.sleep(0.005 * SLOWNESS)
        self.host.wait()
        self.front.wait()
        wait_for(lambda: state_of(self.pid) in "ZX", "the program to end")
        if self.host.stdout.endswith("unharmed\n"):
            return "survived"
        # A program whose front is gone has no status to be had, but a failed check says so.
        has_complained = "survivor: " in self.host.stderr or "WRONG" in self.host.stdout
        return "died" if self.host.status in CLEAN_DEATHS and not has_complained else "went wrong"
