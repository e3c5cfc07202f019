"""Kills strata under a program that checks its own results, and tells what became of it."""

import os
import re
import signal
import time

from harness import program
from native import SYS
from processes import SLOWNESS, is_blocked_in, read_text, state_of, tracer_of, wait_for

LAYERS = {"syscalls": "", "lib": "--lib", "func": "--func"}
VICTIMS = ["keeper", "front", "both"]
# The ends at which a program does nothing wrong first: it was bound, or met a trap or dispatch.
CLEAN_DEATHS = (-signal.SIGKILL, -signal.SIGTRAP, -signal.SIGILL, -signal.SIGSYS)


def survivor(scene):
    return [program("survivor"), scene]


def children_of(pid):
    return [int(child) for child in read_text(f"/proc/{pid}/task/{pid}/children").split()]


def is_alive(pid):
    return state_of(pid) not in "ZX"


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

    def await_laps(self, count):
        """Waits until survivor.c has the agent, and has gone round so often since."""

        def laps():
            found = re.search(r"pos:\s*(\d+)", read_text(f"/proc/{self.pid}/fdinfo/3"))
            return int(found[1]) // 3 if found else 0

        wait_for(lambda: "SYSV" in read_text(f"/proc/{self.pid}/maps"), "the agent")
        goal = laps() + count
        wait_for(lambda: laps() >= goal, "the laps")

    def await_rest(self):
        """Waits until the program sleeps in read, and the keeper has nothing to do."""
        for _ in range(3):
            wait_for(lambda: is_blocked_in(self.pid, SYS["read"]), "the program to block")
            wait_for(lambda: is_blocked_in(self.keeper, SYS["rt_sigtimedwait"]), "an idle keeper")
            time.sleep(0.005)

    def kill(self, victims):
        """The victims are one of VICTIMS, or "all", which takes the rescuer too."""
        helpers = children_of(self.keeper)
        for pid in helpers if victims == "all" else []:
            os.kill(pid, signal.SIGKILL)
        if victims != "front":
            os.kill(self.keeper, signal.SIGKILL)
        if victims != "keeper":
            self.front.signal(signal.SIGKILL)
        if victims != "front":
            wait_for(lambda: not any(map(is_alive, helpers)), "the rescuer to finish")

    def outcome(self):
        """Lets the program finish. Returns "survived", "died" or "went wrong"."""
        time.sleep(0.005 * SLOWNESS)
        self.host.wait()
        self.front.wait()
        wait_for(lambda: not is_alive(self.pid), "the program to end")
        if self.host.stdout.endswith("unharmed\n"):
            return "survived"
        # A program whose front is gone has no status to be had, but a failed check says so.
        has_complained = "survivor: " in self.host.stderr or "WRONG" in self.host.stdout
        return "died" if self.host.status in CLEAN_DEATHS and not has_complained else "went wrong"
