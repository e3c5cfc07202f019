"""Once the keeper is dead, a signal's handler may run while its thread is in the agent."""

import os
import signal

import pytest

from harness import program
from hot import HAS_DISPATCH
from kills import Trial
from processes import read_text, state_of, tracer_of, wait_for

pytestmark = pytest.mark.skipif(not HAS_DISPATCH, reason="needs syscall user dispatch")

AGENT_CODE = range(0x7E8000000000, 0x7E8000010000)


def is_held_in_agent(pid):
    last = read_text(f"/proc/{pid}/syscall").split()[-1]
    return last != "running" and int(last, 16) in AGENT_CODE


@pytest.mark.parametrize("scene", ["interrupted", "restarted"])
def test_handler_passes_a_hook_during_a_blocked_call(cli, scene):
    trial = Trial(cli, "launch", "", [program("reentry"), scene])
    wait_for(lambda: state_of(trial.pid) == "S" and is_held_in_agent(trial.pid), "the read")
    trial.kill("keeper")
    wait_for(lambda: not tracer_of(trial.pid), "the keeper to be gone")
    os.kill(trial.pid, signal.SIGUSR1)
    trial.host.expect("handled")
    assert trial.outcome() == "survived"


def test_handler_runs_on_the_stack_of_the_agent(cli):
    trial = Trial(cli, "launch", "", [program("reentry"), "busy"])

    def fills_its_ring():
        """With the keeper stopped, the thread soon waits for room, unless a stop comes first."""
        os.kill(trial.keeper, signal.SIGSTOP)
        wait_for(lambda: state_of(trial.keeper) == "T", "the keeper to stop")
        wait_for(lambda: state_of(trial.pid) in "St", "the program to wait")
        if is_held_in_agent(trial.pid):
            return True
        os.kill(trial.keeper, signal.SIGCONT)
        return False

    wait_for(fills_its_ring, "the program to wait in the agent")
    os.kill(trial.pid, signal.SIGUSR1)
    wait_for(lambda: state_of(trial.pid) == "t", "the signal to stop the program")
    trial.kill("keeper")
    assert trial.outcome() == "survived"
