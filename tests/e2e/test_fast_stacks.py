"""-k stays on the fast path, and gives the stacks that stops give."""

import re
from collections import defaultdict

import pytest

from harness import program, tool
from hot import FAST_FOR_ALL, HOT, assert_fast, fast_counts

LAPS = 200
LAYERS = "-f -k --trace=lseek --lib=strtol --func=beat --usdt=hot:lap"
SCENES = {
    "shapes": LAPS,
    "depths": LAPS,
    "handler": LAPS,
    "coroutines": LAPS,
    "threads": 3 * LAPS,
    "family": 3 * LAPS,
    "plugins": 4 * LAPS,
}


def stacks(run):
    """Each thread's calls with their stacks. The threads are in no order."""
    assert run.status == 0, run.stderr
    threads = defaultdict(list)
    for event in run.events:
        if "stack" in event and event["kind"] != "signal":
            threads[event["tid"]].append((event["name"], event["stack"], event.get("stack_cut")))
    return sorted(threads.values(), key=repr)


@pytest.mark.parametrize("scene", SCENES)
def test_every_layer_has_the_stacks_of_stops(fast, cli, scene):
    command = program("hot-stacks"), scene
    run = fast.json(LAYERS, *command)
    found = stacks(run)
    assert found == stacks(cli.json(f"--no-fast {LAYERS}", *command))
    assert sum(map(len, found)) == 4 * SCENES[scene]
    cuts = {cut for thread in found for *_, cut in thread}
    assert cuts == ({None, "too many stack frames"} if scene == "depths" else {None})
    assert_fast(run, SCENES[scene] // 2, 3 * SCENES[scene] // 2)


@pytest.mark.parametrize("flags", ["-O0", "-no-pie", "-fno-plt", "-fno-asynchronous-unwind-tables"])
def test_builds(fast, cli, flags):
    command = program("hot-stacks", FLAGS=flags), "shapes"
    run = fast.json(LAYERS, *command)
    assert stacks(run) == stacks(cli.json(f"--no-fast {LAYERS}", *command))
    assert_fast(run, LAPS // 2, 3 * LAPS // 2)


@pytest.mark.parametrize(
    "options", ["-k", "-kk", "-k --unwinder=libunwind", "-k --stack-trace-frame-limit=2"]
)
def test_text(strata, cli, options):
    options, command = f"{options} --trace=lseek", (program("hot-stacks"), "shapes")
    assert strata.run(options, *command).text == cli.run(f"--no-fast {options}", *command).text


def test_code_that_takes_the_place_of_other_code_has_its_own_frames(strata):
    run = strata.json("-k --trace=lseek", program("hot-stacks"), "plugins")
    callers = [call["stack"][3]["symbol"].split(".")[0] for call in run.calls("lseek")]
    assert callers == 2 * (LAPS * ["in_first"] + LAPS * ["in_second"])


def test_a_saved_run_has_the_stacks_of_fast_calls(fast, cli):
    command = program("hot-stacks"), "family"
    run = fast.run(f"{LAYERS} --save=run", *command)
    assert_fast(run, LAPS, 3 * LAPS)
    assert stacks(cli.json("-k --load=run")) == stacks(cli.json(f"--no-fast {LAYERS}", *command))


def test_goroutines(fast, cli):
    options, command = "-f -k --trace=lseek --func=main.beat", program("hot-goroutines")
    run = fast.json(options, command)

    def distinct(run):
        return {repr(call) for thread in stacks(run) for call in thread}

    assert distinct(run) == distinct(cli.json(f"--no-fast {options}", command))
    assert_fast(run, 4 * HOT, 4 * HOT)


def test_python(fast, cli):
    script = "import json, os\nfor n in range(1500): sorted([n], key=lambda _: os.getppid())"
    options = f"{FAST_FOR_ALL} -k --trace=getppid,openat,read,close"
    command = tool("python3"), "-IBc", script
    run = fast.json(options, *command)
    assert stacks(run) == stacks(cli.json(f"--no-fast {options}", *command))
    assert fast_counts(run.stderr)[0] > 1000


def test_a_program_that_runs_again_needs_few_stops_for_its_frames(fast, cli):
    options = "-f -k --trace=lseek,mmap"
    command = "sh", "-c", '"$0" shapes; "$0" shapes; "$0" shapes', program("hot-stacks")
    run = fast.json(options, *command)
    assert stacks(run) == stacks(cli.json(f"--no-fast {options}", *command))
    assert_fast(run, 3 * LAPS)


def test_calls_within_libc_that_are_not_shown_take_no_stops(fast, folder):
    for number in range(400):
        (folder / str(number)).touch()
    run = fast.run("-k --lib", "ls", "-l", env={"LC_ALL": "C"})
    stops = re.findall(r"(\d+) stops for .*its stack had a frame", run.stderr)
    assert fast_counts(run.stderr)[1] > 4000
    assert sum(map(int, stops)) < 200, run.stderr
