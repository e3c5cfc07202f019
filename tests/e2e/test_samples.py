"""--sample. burn.c counts in CPU time, so a busy machine changes none of the proportions."""

import os
import re
import shutil
import signal
from collections import Counter

import pytest

from harness import needs_root, program, tool
from processes import read_text, state_of, tracer_of, wait_for

PARANOIA = int(read_text("/proc/sys/kernel/perf_event_paranoid") or 3)
SHARE_NS = 40_000_000

pytestmark = pytest.mark.skipif(
    PARANOIA > 2 and os.geteuid() != 0, reason="kernel.perf_event_paranoid forbids samples"
)


def names(sample):
    """The program's frames, from the outermost."""
    frames = [frame for frame in sample["stack"] if frame.get("module") != "[kernel]"]
    return [frame.get("symbol") for frame in reversed(frames)]


def spinners(run):
    """The samples in spin, by its caller."""
    found = {}
    for sample in run.of_kind("sample"):
        if "spin" in (stack := names(sample)):
            found.setdefault(stack[stack.index("spin") - 1], []).append(sample)
    return found


def assert_split(run):
    found = spinners(run)
    for name in ("heavy", "light"):
        for sample in found[name]:
            assert names(sample)[0] == "_start" and "stack_cut" not in sample
            assert f"main {name} spin" in " ".join(map(str, names(sample)))
    heavy, light = (sum(sample["cpu"] for sample in found[name]) for name in ("heavy", "light"))
    assert SHARE_NS < heavy < 9 * SHARE_NS
    assert heavy > light > 0


def folded(run):
    lines = (line.rsplit(" ", 1) for line in run.lines)
    return Counter({stack: int(time) for stack, time in lines})


def time_in(stacks, part):
    return sum(time for stack, time in stacks.items() if part in stack)


def test_stacks_follow_threads_children_plugins_and_exec(cli):
    run = cli.json("-f --sample", program("burn"), "family")
    found = spinners(run)
    assert run.status == 0
    assert_split(run)
    assert set(found) == {
        *("heavy", "light", "in_thread", "in_child", "one", "two", "descend", "before_exec")
    }
    main = found["heavy"][0]["pid"]
    assert all(sample["pid"] == main != sample["tid"] for sample in found["in_thread"])
    assert all(sample["pid"] != main and "family" in names(sample) for sample in found["in_child"])
    assert all("use_plugin" in names(sample) for sample in found["one"] + found["two"])
    assert found["one"][-1]["ts"] < found["two"][0]["ts"]
    for sample in found["descend"]:
        assert sample["stack_cut"] == "the stack is deeper than its copy"
        assert set(names(sample)[: names(sample).index("spin")]) == {"descend"}


@needs_root
@pytest.mark.skipif(PARANOIA > 2, reason="kernel.perf_event_paranoid forbids a user's samples")
def test_a_plain_user_samples_a_32_bit_program(cli):
    run = cli.json("--sample=500", program("burn", FLAGS="-m32"), user="nobody")
    assert run.status == 0
    assert ("leave out time in the kernel" in run.stderr) == (PARANOIA == 2)
    assert_split(run)
    assert {sample["cpu"] for sample in run.of_kind("sample")} == {2_000_000}


@needs_root
@pytest.mark.skipif(PARANOIA > 2, reason="kernel.perf_event_paranoid forbids a user's events")
def test_a_plain_user_gets_page_faults_with_stacks(cli):
    run = cli.json("-k -e event=page-faults", tool("true"), user="nobody")
    assert run.status == 0
    assert run.calls("software:page-faults")


def test_a_running_process_is_sampled(cli, processes, may_attach):
    burner = processes.start(program("burn"), "wait")
    burner.expect("ready")
    run = cli.attach("--format=json --sample", burner.pid)
    burner.send()
    assert_split(run.wait())
    assert burner.wait().status == 0


def test_samples_in_our_own_code_are_explained(live):
    shown = """--where 'layer == "sample" || name == "chatter"'"""
    run = live.json(
        f"--sample --func=tiny,chatter --trace=read {shown}", program("burn"), "chatter"
    )
    inside = [sample for sample in run.of_kind("sample") if sample["depth"]]
    assert len(inside) > 10
    for sample in inside:
        stack = names(sample)
        assert stack == ["[strata agent]"] or (stack[0] == "_start" and "main" in stack), sample


def test_time_in_an_unselected_call_is_the_programs(live):
    run = live.json("--sample --trace=exit_group", program("burn"), "chatter")
    samples = [names(sample) for sample in run.of_kind("sample")]
    assert sum("read" in stack and "chatter" in stack for stack in samples) > len(samples) / 3


def test_a_saved_run_shows_in_every_form_and_counts_no_time_twice(cli, folder):
    assert cli.raw("--sample", "--func=heavy", "--save=run", program("burn")).status == 0
    run = cli.json("--load=run")
    assert_split(run)

    stacks = folded(cli.run("--load=run --format=folded"))
    [heavy] = run.calls("heavy", "func")
    between = sum(sample["cpu"] for sample in run.of_kind("sample") if not sample["depth"])
    assert sum(stacks.values()) == heavy["dur"] + between
    assert sum(time for stack, time in stacks.items() if stack.startswith("heavy;spin")) > SHARE_NS
    assert time_in(stacks, ";main;light;spin") > SHARE_NS / 4

    count = len(run.calls("spin", "sample"))
    assert re.search(rf"(?m) {count} spin$", cli.run("--load=run -c").text)
    assert cli.run("--load=run").text.count("--- sample in spin ---") == count
    for form in ("html", "pprof", "chrome", "ctf"):
        assert cli.raw("--load=run", f"--format={form}", "-o", folder / form).status == 0


def test_samples_that_were_dropped_are_counted(cli):
    run = cli.start("--format=json --sample=20000", program("burn"), "wait")
    run.process.expect("ready")
    pid = int(run.process.stdout.split()[1])
    keeper = tracer_of(pid)
    os.kill(keeper, signal.SIGSTOP)
    run.process.send()
    wait_for(lambda: state_of(pid) in "tZ", "the program's end")
    os.kill(keeper, signal.SIGCONT)
    run.wait()
    lost = sum(loss.get("count", 0) for loss in run.of_kind("lost"))
    assert lost > 0 and run.of_kind("sample")
    assert lost + len(run.of_kind("sample")) < 2 * 4 * SHARE_NS * 20000 / 1e9


def test_a_refusal_names_the_setting(cli, binary):
    # The leak checker can't work in a process that is traced.
    inner = ["env", "ASAN_OPTIONS=detect_leaks=0", binary, "--sample", "touch", "ran"]
    run = cli.run("-f --trace=perf_event_open --inject=perf_event_open:error=EACCES", *inner)
    assert run.status == 1 and not (cli.processes.folder / "ran").exists()
    assert re.match(r"strata: can't take samples: .*kernel.perf_event_paranoid\n", run.stderr)


@pytest.mark.parametrize("rate", ["0", "fast", "1000000000"])
def test_a_bad_rate_is_refused(cli, rate):
    refusal = cli.raw(f"--sample={rate}", "true")
    assert refusal.status == 1
    assert re.match(r"strata: .*--sample.*1 to 20000", refusal.stderr)


def test_a_module_keeps_a_name_that_ends_like_the_mark_of_a_removed_file(cli, folder):
    run = cli.json("--sample", shutil.copy(program("burn"), folder / "burn (deleted)"))
    spins = [sample for sample in run.of_kind("sample") if sample["name"] == "spin"]
    assert {sample["module"] for sample in spins} == {"burn (deleted)"}
