"""The keeper is killed 1,000 times for each layer., and half of those times the front too.

At least 99% of programs must survive, and none may go on with a wrong result.

The moments come from $STRATA_FAULT_SEED. $STRATA_KILLS is how many each test makes. A kill while a
program's calls are still cold, or in a job that starts processes all the time, is more often
fatal. Those are counted too, and must only never lead to a wrong result. -rP shows the counts.
"""

import os
import random
import time
from collections import Counter

import pytest

from hot import HAS_DISPATCH
from kills import LAYERS, Trial, survivor

pytestmark = [
    pytest.mark.skipif(not HAS_DISPATCH, reason="needs syscall user dispatch"),
    pytest.mark.usefixtures("may_attach"),
    pytest.mark.parametrize("layer", LAYERS),
    pytest.mark.parametrize("way", ["launch", "attach"]),
]

KILLS = int(os.environ.get("STRATA_KILLS", "500"))
FIRST_MOMENTS_S = 0.03
SCENES = ["hot", "threads", "timer", "declined", "blocked"]
# A child that dies with the keeper is a death of the job. Any other surprise is a wrong result.
SHELL_LOOP = """
echo ready $$
while ! read -t 0; do
	((++n))
	sum=$(/usr/bin/expr $n + 1) || { (($? > 128)) && kill -9 $$; echo WRONG; exit; }
	[[ $sum == $((n + 1)) ]] || { echo WRONG; exit; }
done
echo unharmed
"""


def tally(request, count, start):
    """`start` makes a Trial, and returns it at the moment for its kill."""
    dice = random.Random(f"{os.environ.get('STRATA_FAULT_SEED', '1')} {request.node.name}")
    outcomes, losses = Counter(), []
    for _ in range(count):
        trial = start(dice)
        trial.kill(dice.choice(["keeper", "both"]))
        outcomes[outcome := trial.outcome()] += 1
        if outcome != "survived":
            losses.append((outcome, trial.host.command[-1][:10], trial.host.status))
    print("counts:", request.node.name, dict(outcomes), Counter(losses))
    assert not outcomes["went wrong"], losses
    return outcomes["survived"]


def test_kills_of_a_running_program(request, cli, way, layer):
    def start(dice):
        scene = dice.choice(SCENES)
        trial = Trial(cli, way, LAYERS[layer], survivor(scene))
        if scene == "blocked":
            trial.await_rest()
        else:
            trial.await_laps(100)
        time.sleep(dice.uniform(FIRST_MOMENTS_S, 2 * FIRST_MOMENTS_S))
        return trial

    assert tally(request, KILLS, start) >= 0.99 * KILLS


def test_kills_in_the_first_moments(request, cli, way, layer):
    def start(dice):
        trial = Trial(cli, way, LAYERS[layer], survivor(dice.choice(SCENES)))
        time.sleep(dice.uniform(0, FIRST_MOMENTS_S))
        return trial

    tally(request, KILLS // 5, start)


def test_kills_of_a_shell_loop(request, cli, way, layer):
    def start(dice):
        trial = Trial(cli, way, LAYERS[layer], ["bash", "-c", SHELL_LOOP])
        time.sleep(dice.uniform(0.1, 0.13))
        return trial

    tally(request, KILLS // 10, start)
