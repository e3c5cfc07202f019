"""strata keeps no file, and no memory, for what the program is done with."""

import os
import shutil
from collections import Counter
from pathlib import Path

import pytest

from harness import needs_root, program, tool
from processes import proc_status, read_text, tracer_of

LAYERS = [
    "--trace=lseek",
    "--lib=* --lib-from=* --trace=none",
    "--func=beat,visit@* --trace=none",
    "-kk --trace=lseek",
    "--report=leaks",
]
SAMPLES = pytest.param("--sample --trace=none", marks=needs_root)
SUSPENDED_KEPT = 8192
# A function that was called keeps its symbol, of about 1 KB, until the trace ends.
SLACK_KB = 2048


def start(tracer, options, *command):
    """The run, and its keeper once the program stands by."""
    library = program("passing-through").with_name("libpassing.so")
    run = tracer.start(options, *command, env={"LIBRARY": str(library)})
    return run, tracer_of(int(run.process.expect("ready ")))


def files_of(pid):
    """The text that names all that a process has mapped or open."""
    links = [os.readlink(link) for link in Path(f"/proc/{pid}/fd").iterdir()]
    return read_text(f"/proc/{pid}/maps") + "\n".join(links)


def peak_kb(tracer, options, scene, count):
    if tracer.is_sanitized:
        pytest.skip("AddressSanitizer holds freed memory back")
    run, keeper = start(tracer, options, program("passing-through"), scene, count)
    peak = int(proc_status(keeper, "VmHWM").split()[0])
    assert run.wait().status == 0
    return peak


@needs_root
@pytest.mark.parametrize("options", [*LAYERS, SAMPLES])
def test_a_file_system_can_be_unmounted_after_its_program(live, processes, options):
    if processes.run(tool("unshare"), "-m", "true").status != 0:
        pytest.skip("needs a mount namespace")
    script = 'mkdir m && mount -t tmpfs none m && cp "$0" m/copy && m/copy work && umount m'
    command = "unshare", "-m", "sh", "-c", script, program("passing-through")
    run = live.run(f"-f {options}", *command)
    assert run.status == 0, run.stderr


@pytest.mark.parametrize("options", [*LAYERS, SAMPLES])
def test_a_program_and_its_debug_file_are_let_go_at_exec(live, processes, options):
    copy = shutil.copy(program("passing-through"), processes.folder / "outgoing")
    for step in (
        ("--only-keep-debug", copy, "outgoing.debug"),
        (
            "--strip-all",
            "--add-gnu-debuglink=outgoing.debug",
            copy,
        ),
    ):
        assert processes.run(tool("objcopy"), *step).status == 0
    run, keeper = start(live, options, copy, "replace-self")
    assert "/outgoing" not in files_of(keeper)
    assert run.wait().status == 0


@pytest.mark.parametrize("options", [*LAYERS, SAMPLES])
def test_an_unloaded_library_is_let_go(live, options):
    run, keeper = start(live, options, program("passing-through"), "unload", 0)
    assert "libunloaded" not in files_of(keeper)
    assert run.wait().status == 0


def test_a_program_that_is_run_again_or_replaced_is_read_rightly(strata):
    script = 'cp "$0" again; ./again work; ./again work; cp /bin/true again; ./again work'
    run = strata.json("-f --func=work --trace=none", "sh", "-c", script, program("passing-through"))
    assert (run.status, run.counts["func", "work"]) == (0, 2)


def test_calls_keep_their_module_after_its_image_is_freed(strata):
    count = 200
    options = "--format=json --func=visit@* --trace=none"
    run, _ = start(strata, options, program("passing-through"), "many-libraries", count)
    modules = [call["module"] for call in run.wait().calls("visit")]
    assert modules == [f"libpassing{number}.so" for number in range(count)]


@pytest.mark.parametrize("options", ["", "--lib=*", "--func=*@libpassing*", "-kk --trace=lseek"])
def test_memory_does_not_grow_with_unloaded_libraries(cli, options):
    few, many = (peak_kb(cli, options, "many-libraries", count) for count in (150, 1500))
    assert many < few + SLACK_KB


@pytest.mark.parametrize("options", ["", "-c", "--format=json", "--last=64k"])
def test_memory_does_not_grow_with_abandoned_coroutines(cli, options):
    options = f"--func=nap,wake --trace=none {options}"
    few, many = (peak_kb(cli, options, "abandon", count) for count in (9_000, 18_000))
    assert many < few + SLACK_KB


def test_a_dropped_call_ends_as_unwatched(cli):
    count, options = SUSPENDED_KEPT + 100, "--format=json --func=nap,wake --trace=none"
    run = cli.run(options, program("passing-through"), "abandon", count)
    ends = Counter((call["end"], call.get("why")) for call in run.calls("nap"))
    assert ends == {("unfinished", "unwatched"): 100, ("unfinished", None): SUSPENDED_KEPT}
    assert "taken for abandoned" in run.stderr


def test_coroutines_that_turn_out_alive_raise_the_limit(cli):
    count, options = SUSPENDED_KEPT + 100, "--format=json --func=nap,wake --trace=none"
    run = cli.run(options, program("passing-through"), "take-turns", count)
    ends = Counter(call.get("why", call.get("end")) for call in run.calls("nap"))
    assert ends == {"unwatched": 100, None: 2 * count - 100, "unfinished": count}
