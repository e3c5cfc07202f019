"""A process is patched before its first instruction. It takes few stops, and can't tell.

A program's first run in a trace teaches strata its habits, so most tests run it more than once.
"""

import json
import re
import signal
from collections import defaultdict

import pytest

from harness import program, tool
from hot import HAS_DISPATCH, HOT, fast_counts, offsets
from native import only_on

STOPS_MAX = 20
LAPS = 50  # Of first-moments.c.
AGENT_CODE = 0x7E8000000000
BUILDS = {
    "pie": {},
    "no-pie": {"FLAGS": "-no-pie"},
    "static": {"FLAGS": "-static"},
    "musl": {"CC": "musl-gcc"},
}


def repeated(count, *command):
    script = f'i=0; while [ $i -lt {count} ]; do "$@"; i=$((i + 1)); done'
    return "sh", "-ec", script, "sh", *command


def shell_loop(folder, size):
    return repeated(size, "/bin/true")


def small_make(folder, size):
    for number in range(size):
        (folder / f"part{number}.c").write_text(f"int part{number};\n")
    return tool("make"), "-B", "-j2", *(f"part{number}.o" for number in range(size))


def counted(tracer, folder, options, *command, **how):
    """The Run and its tally."""
    file = folder / "tally"
    file.write_text("")
    file.chmod(0o666)
    run = tracer.run(options, *command, env={"STRATA_STATS_FILE": str(file)}, **how)
    return run, json.loads(file.read_text())


@pytest.mark.skipif(not HAS_DISPATCH, reason="without dispatch, a loader's calls take more stops")
@pytest.mark.parametrize("setting", ["own-user", "plain-user", "container"])
@pytest.mark.parametrize(("job", "sizes"), [(shell_loop, (5, 25)), (small_make, (3, 7))])
def test_a_short_process_takes_few_stops(cli, folder, job, sizes, setting):
    how = {
        "own-user": {},
        "plain-user": {"user": "nobody"},
        "container": {"user": "nobody", "under": [program("sandbox"), "errno"]},
    }[setting]
    stops, processes = [], []
    for size in sizes:
        run, tally = counted(cli, folder, "-f", *job(folder, size), **how)
        assert run.status == 0
        stops.append(tally["stops"])
        processes.append(run.text.count("+++ exited with 0 +++"))
    assert processes[1] - processes[0] >= sizes[1] - sizes[0]
    assert (stops[1] - stops[0]) / (processes[1] - processes[0]) <= STOPS_MAX


# One process runs at a time, apart from a parent's way into its wait.
SCRIPT = """
for lap in 1 2 3; do
    (env -i ONLY=one /bin/true)
    "$0" start printenv V7
    true && env true $(seq 300) "$LONG" 2>&1 || exit
done
"""
ENVIRONMENT = {f"V{number}": "v" * number for number in range(200)} | {
    "LONG": "long" * 5000,
    "PATH": "/no/such/folder:/usr/bin:/bin",
}
# These differ from run to run, or with the order in which the processes run.
RACY = "--trace=!wait4,rt_sigreturn,read,write,getrandom,getppid --signal=!CHLD"
PASSING = r"0x[0-9a-f]{6,}|st_[amc]time=.*?\*/|(st_ino|st_[amc]time_nsec)=\d+|[\d.]+ ?[mun]?s\b"


def steady_text(run):
    """The lines of each process, in order of birth, without what differs between two runs."""
    lines, begun = defaultdict(list), {}
    for pid, line in re.findall(r"(?m)^(\d+) +(.*)", run.text):
        if line.endswith(" <unfinished ...>"):
            begun[pid] = line.removesuffix(" <unfinished ...>")
        else:
            lines[pid].append(begun.pop(pid, "") + re.sub(r"^<\.\.\. \w+ resumed>", "", line))
    text = "\n".join(line for each in lines.values() for line in each)
    return re.sub(rf"\b({'|'.join(lines)})\b|{PASSING}| +(?==)", "", text).splitlines()


def steady_json(run):
    events = defaultdict(list)
    for event in run.of_kind("syscall"):
        events[event["pid"]].append([event["name"], event["args"], event.get("ret")])
    text = "\n".join(json.dumps(event) for each in events.values() for event in each)
    return re.sub(rf"\b({'|'.join(map(str, events))})\b|\d{{6,}}|{PASSING}", "", text).splitlines()


def steady_report(run):
    """The table of programs, which is in order of CPU time, is left out."""
    text = re.sub(r"(?s)EXECS.*?\n\n", "", run.text)
    return re.sub(r"(?m)^ *\d+( +([\d.]+ [mun]?s|0)){3}|[\d.]+ [mun]?s\b", "", text).split()


def both_ways(tracer, options, build="pie"):
    """A run of SCRIPT by default, and one by stops."""
    command = "sh", "-ec", SCRIPT, program("first-moments", **BUILDS[build])
    runs = [
        tracer.run(f"-f --stats {way} {options}", *command, env=ENVIRONMENT)
        for way in ("", "--no-fast")
    ]
    assert [(run.status, run.stdout) for run in runs] == 2 * [(0, 9 * "vvvvvvv\n")]
    return runs


@pytest.mark.parametrize(
    ("options", "steady"),
    [
        (RACY, steady_text),
        (f"{RACY} -v", steady_text),
        (f"{RACY} -s 3", steady_text),
        ("--trace=execve --signal=none", steady_text),
        ("--trace=execve --signal=none -v -s 30000", steady_text),
        ("--trace=execve --signal=none --seccomp-bpf", steady_text),
        ("--trace=execve,openat,mmap,rt_sigaction --signal=none --format=json", steady_json),
        ("--report=procs --top=all", steady_report),
        ("--report=env", steady_report),
    ],
)
def test_script_reads_as_by_stops(cli, options, steady):
    fast, slow = both_ways(cli, options)
    assert "printenv" in fast.text or "PATH" in fast.text
    assert steady(fast) == steady(slow)


@pytest.mark.parametrize("build", BUILDS)
def test_each_kind_of_program_reads_as_by_stops(cli, build):
    fast, slow = both_ways(cli, RACY, build)
    assert steady_text(fast) == steady_text(slow)
    assert fast_counts(fast.stderr)[0] > len(steady_text(fast)) / 2


@pytest.mark.parametrize("options", ["", "-v -s 30000"])
def test_saved_script_loads_as_by_stops(cli, options):
    _, slow = both_ways(cli, f"{RACY} {options}")
    command = "sh", "-ec", SCRIPT, program("first-moments")
    saving = cli.raw("-f", "--save=run", *options.split(), *command, env=ENVIRONMENT)
    assert saving.status == 0
    assert steady_text(cli.run(f"-f {RACY} {options} --load=run")) == steady_text(slow)


def assert_laps(run, runs, layers):
    assert run.status == 0, run.stderr
    assert offsets(run) == runs * list(range(LAPS))
    assert run.counts["func", "beat"] == (runs * LAPS if "--func" in layers else 0)


LAYERS = ["--trace=all", "--trace=all --func=beat"]


@pytest.mark.parametrize("layers", LAYERS)
@pytest.mark.parametrize("name", ["SIGSEGV", "SIGTRAP", "SIGSYS"])
def test_action_outlasts_a_trap_while_its_signal_is_blocked(fast, name, layers):
    command = program("first-moments"), "action", int(signal.Signals[name])
    assert_laps(fast.json(f"-f {layers}", *repeated(3, *command)), 3, layers)


@pytest.mark.parametrize("layers", LAYERS)
@pytest.mark.parametrize("how", ["blocked", "ignored", "tiny-stack"])
def test_what_a_program_starts_with_is_kept(fast, how, layers):
    launcher = program("first-moments"), "launch", how
    command = program("first-moments"), "launched", how
    assert_laps(fast.json(f"-f {layers}", *repeated(3, *launcher, *command)), 3, layers)
    if how == "ignored" and fast.is_sanitized:
        pytest.skip("ASan handles SIGSEGV in strata, so its command can't inherit SIG_IGN")
    if how != "tiny-stack":
        assert_laps(fast.json(layers, *command, under=launcher), 1, layers)


@pytest.mark.parametrize("layers", LAYERS)
@pytest.mark.parametrize("offset", [0, 0xB5A00000, 1 << 32], ids=["code", "threads", "rings"])
def test_program_that_lies_where_the_agent_would(fast, offset, layers):
    address = AGENT_CODE + offset
    built = program("first-moments", FLAGS=f"-fPIE -pie -Wl,-Ttext-segment={address:#x}")
    run = fast.json(f"-f {layers}", *repeated(2, built, "launched", "plainly"))
    assert_laps(run, 2, layers)
    assert {int(line, 16) >> 20 for line in run.stdout.split()} == {address >> 20}


@pytest.mark.parametrize("options", ["", "--trace=execve"])
def test_exec_of_a_vfork_child_whose_parent_was_killed(fast, options):
    run = fast.json(f"-f {options}", program("first-moments"), "orphan", "/bin/echo", "orphan")
    assert (run.status, run.stdout) == (-signal.SIGKILL, "orphan\n")
    shown = [call["ret"] for call in run.calls("execve") if "/bin/echo" in call["args"].values()]
    assert shown == [0] or (not shown and run.of_kind("lost"))


@pytest.mark.parametrize("build", BUILDS)
@pytest.mark.parametrize("layers", ["--trace=all", "--trace=all --lib"])
def test_signal_trampoline_keeps_its_bytes(fast, processes, build, layers):
    command = repeated(2, program("first-moments", **BUILDS[build]), "trampoline")
    run = fast.json(f"-f {layers}", *command)
    assert (run.status, run.stdout) == (0, processes.run(*command).stdout)
    assert len(run.calls("rt_sigreturn")) >= 2 * LAPS


@only_on("x86_64", "an aarch64 jump covers one instruction")
@pytest.mark.parametrize("first_laps", [0, HOT])
def test_branch_to_just_after_a_patched_call_takes_no_stop(fast, folder, first_laps):
    """glibc 2.43 makes its cancellable calls so, once the program has started a thread."""
    command = program("shared-return"), first_laps, HOT
    run, tally = counted(fast, folder, "--format=json --trace=lseek", *command)
    assert (run.status, offsets(run)) == (0, list(range(first_laps + HOT)))
    assert tally["stops"] < HOT / 4, run.stderr
