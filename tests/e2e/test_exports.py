"""Each export is read by the tool that it is for, and must agree with the JSON of the same run."""

import base64
import gzip
import json
import os
import re
import subprocess
from collections import Counter
from functools import cache

import pytest

from browser import Browser
from harness import ROOT, Tracer, end_of, program, tool
from needs import missing

LAYERS = "-f --func --lib --trace=all -e usdt=exported:*"
CALL_KINDS = {"syscall", "lib", "func"}
HOSTILE, WORKER, PATH = r'a;b\x0a\xff"', r"w;\x0a\xff", 'no;\n"\udcff'
SPEEDSCOPE = ROOT / "build/tools/speedscope/dist/release/index.html"

# Ctrl-S makes speedscope write out what it understood.
SPEEDSCOPE_SAVE = """(() => {
    URL.createObjectURL = blob => (window.saved = blob, "#");
    HTMLAnchorElement.prototype.click = () => {};
    dispatchEvent(new KeyboardEvent("keydown", {key: "s", ctrlKey: true}));
    return window.saved?.text();
})()"""


class Recording:
    """A saved run, and its JSON."""

    def __init__(self, cli, options, *command):
        self.cli, self.path = cli, cli.processes.folder / "run"
        self.events = cli.json(f"{options} --save={self.path}", *command).events
        self.calls = [event for event in self.events if event["kind"] in CALL_KINDS]

    def export(self, name, options=""):
        run = self.cli.run(f"--load={self.path} --format={name} {options}")
        assert (run.status, run.stderr) == (0, "")
        return run.output

    def only(self, name):
        [call] = [call for call in self.calls if call["name"] == name]
        return call

    def stacks(self):
        """Self time and calls by stack, for a run without coroutines."""
        times, counts, opened = Counter(), Counter(), {}
        for call in sorted(self.calls, key=lambda call: (call["ts"], call["depth"])):
            around = opened.get(call["tid"], ())[: call["depth"]]
            stack = opened[call["tid"]] = (*around, spelled(call["name"]))
            counts[stack] += 1
            times[stack] += call["dur"]
            times[around] -= call["dur"]
        return +times, counts


def spelled(name):
    return name.replace("\n", r"\x0a").replace("\udcff", r"\xff")


def exported(strata, name, options, *command):
    """A run in that format, on any path. Saving takes a format only along with -o."""
    if strata.path != "saved":
        return strata.run(f"{options} --format={name}", *command)
    saved = strata.processes.folder / f"run-{name}"
    strata.raw(*options.split(), f"--save={saved}", *command)
    return Tracer(strata.binary, strata.processes).run(f"--load={saved} --format={name}")


def output_of(*command):
    done = subprocess.run(command, capture_output=True, check=False)
    assert (done.returncode, done.stderr) == (0, b"")
    return done.stdout.decode()


def folded_stacks(path):
    stacks = Counter()
    for line in path.read_bytes().decode().splitlines():
        stack, time = line.rsplit(" ", 1)
        stacks[stack] += int(time)
    return stacks


def speedscope_read(browser, path):
    """For each profile by name, its slices as (stack, start, end)."""
    script = path.with_suffix(".js")
    contents = base64.b64encode(path.read_bytes()).decode()
    script.write_text(f'speedscope.loadFileFromBase64("trace", "{contents}")')
    browser.open(f"{SPEEDSCOPE.as_uri()}#localProfilePath={script}")
    model = json.loads(browser.wait_for(SPEEDSCOPE_SAVE))
    profiles = {}
    for profile in model["profiles"]:
        slices = profiles[profile["name"]] = []
        names, starts = [], []
        for edge in profile["events"]:
            if edge["type"] == "O":
                names.append(model["shared"]["frames"][edge["frame"]]["name"])
                starts.append(edge["at"])
            else:
                slices.append((tuple(names), starts.pop(), edge["at"]))
                names.pop()
    return profiles


def without_arguments(stack):
    return tuple(name.split(" {")[0] for name in stack)


def slices_nest(events):
    """Strictly, as a reader adds the times up."""
    spans = [(e["tid"], e["ts"], e["ts"] + e["dur"]) for e in events if e["ph"] == "X"]
    ends = {tid: [] for tid, _, _ in spans}
    for tid, start, end in sorted(spans):
        around = ends[tid] = [later for later in ends[tid] if later >= start]
        if around and end >= around[-1]:
            return False
        around.append(end)
    return bool(spans)


@pytest.fixture
def recording(cli):
    return Recording(cli, LAYERS, program("exported"))


@pytest.mark.browser
def test_speedscope_reads_chrome_and_folded(recording):
    if not SPEEDSCOPE.exists():
        missing("speedscope: `scripts/test browser` fetches it if npm is installed")
    with Browser() as browser:
        tracks = speedscope_read(browser, recording.export("chrome"))
        [flames] = speedscope_read(browser, recording.export("folded")).values()
    times, counts = recording.stacks()

    pid, tid = recording.only("work")["pid"], recording.only("work")["tid"]
    first = f"exported (pid {pid}), exported (tid {pid})"
    assert set(tracks) == {first, f"exported (pid {pid}), {WORKER} (tid {tid})"}
    slices = [piece for track in tracks.values() for piece in track]
    assert Counter(without_arguments(stack) for stack, _, _ in slices) == counts
    [(stack, start, end)] = [piece for piece in slices if piece[0][-1].startswith("nap ")]
    assert '"milliseconds":30' in stack[-1]
    nap = recording.only("nap")
    # A slice also holds the overhead that lies between the slices inside it.
    assert -3 <= (end - start) * 1000 - nap["dur"] <= nap.get("overhead", 0) + 3

    widths = Counter()
    for stack, start, end in flames:
        widths[stack] += end - start
    assert widths["exported", "main", "nap"] == recording.only("nap")["dur"] >= 30_000_000
    deepest = ("work", HOSTILE, "open", "openat")
    in_folded = (
        "exported",
        WORKER.replace(";", ":"),
        "work",
        HOSTILE.replace(";", ":"),
        "open",
        "openat",
    )
    assert widths[in_folded] == times[deepest] > 0


def test_chrome_has_details_and_instants(cli):
    run = cli.run(f"{LAYERS} --format=chrome", program("exported"))
    assert (run.status, run.stderr) == (3, "")
    events = {(event.get("cat"), event["name"]): event for event in json.loads(run.text)}
    assert events["syscall", "openat"]["args"]["args"]["pathname"] == PATH.replace(
        "\udcff", r"\xff"
    )
    assert events["func", HOSTILE]["args"] == {"args": {"weight": 0.5}, "ret": -1}
    assert events["func", "leap"]["args"]["end"] == "unwound"
    assert events["func", "main"]["args"]["end"] == "unfinished"
    assert events["signal", "SIGUSR1"]["args"]["info"]["si_code"] == "SI_TKILL"
    assert events["usdt", "exported:halfway"]["ph"] == "i"
    assert events["exit", "exit"]["args"] == {"status": 3}


def test_chrome_has_no_lone_surrogate(strata):
    run = exported(strata, "chrome", "-e trace=write", "printf", r"\377\376é\\udcff\\\377")
    [write] = [event["args"] for event in json.loads(run.text) if event["name"] == "write"]
    assert write == {"args": {"fd": 1, "buf": r"\xff\xfeé\udcff\\xff", "count": 12}, "ret": 12}


def test_large_integers_have_an_exact_form(strata):
    options, large = "-e func=pass -e trace=lseek,utimensat", 2**53 + 1
    run = strata.json(options, program("large-integers"))
    query = 'select(.name == "pass") | . + .exact | "\\(.args.number) \\(.ret)"'
    assert output_of(tool("jq"), "-r", query, run.output).splitlines() == [
        f"{large - 2} {large - 2}",
        f"{large} {large}",
        f"{-large} {2**64 - large}",
    ]
    small, *_ = run.calls("pass")
    [start], [seek], [touch] = run.of_kind("start"), run.calls("lseek"), run.calls("utimensat")
    assert "exact" not in small
    assert start["exact"] == {"wall_ns": str(start["wall_ns"])}
    assert seek["args"]["offset"] == large
    assert seek["exact"] == {"args": seek["args"] | {"offset": str(large)}}
    assert [time["tv_sec"] for time in touch["exact"]["args"]["times"]] == [1, str(large + 2)]

    chrome = exported(strata, "chrome", options, program("large-integers"))
    [slice_] = [event["args"] for event in json.loads(chrome.text) if event["name"] == "lseek"]
    assert (slice_["args"], slice_["exact"]) == (seek["args"], seek["exact"])


def test_a_large_sum_has_an_exact_form(cli):
    run = cli.json("-e trace=lseek --count-by=offset --sum=offset", program("large-integers"))
    [group] = run.of_kind("aggregate")
    assert group["exact"] == {"key": {"offset": str(2**53 + 1)}, "sum": str(2**53 + 1)}


def test_time_goes_under_the_name_that_a_thread_gave_itself(strata):
    run = exported(strata, "folded", "-f --func --lib --trace=all", program("self-named"))
    stacks = folded_stacks(run.output)

    def under(start):
        return sum(time for stack, time in stacks.items() if stack.startswith(start))

    assert {stack.split(";")[1] for stack in stacks if ";work" in stack} == {"sleeper"}
    assert under("self-named;sleeper;work;getppid") > 0
    assert under("self-named;sleeper;work;usleep") >= 20_000_000
    assert under("self-named;first;serve;usleep") >= 10_000_000
    assert under("self-named;second;serve;usleep") >= 30_000_000
    assert under("self-named;serve") == 0


def test_a_name_is_found_without_a_traced_prctl(strata):
    options = "-f -e func=work"
    folded = exported(strata, "folded", options, program("self-named"))
    assert list(folded_stacks(folded.output)) == ["self-named;sleeper;work"]
    events = json.loads(exported(strata, "chrome", options, program("self-named")).text)
    names = {e["tid"]: e["args"]["name"] for e in events if e["name"] == "thread_name"}
    assert [names[e["tid"]] for e in events if e["name"] == "work"] == ["sleeper"]
    profile = gzip.decompress(
        exported(strata, "pprof", options, program("self-named")).output.read_bytes()
    )
    assert b"sleeper" in profile


def test_a_rename_loses_no_time(cli):
    recording = Recording(cli, "-f --func --lib --trace=all", program("self-named"))
    stacks = folded_stacks(recording.export("folded"))
    charged = sum(time for stack, time in stacks.items() if ";serve" in stack)
    assert charged == recording.only("serve")["dur"]


def test_time_before_an_exec_stays_with_the_old_program(strata):
    run = exported(strata, "folded", "-f", "sh", "-c", "umask 0; exec sleep 0.01")
    assert {"sh;umask", "sh;execve", "sleep;clock_nanosleep"} <= set(folded_stacks(run.output))
    assert "sleep;umask" not in folded_stacks(run.output)


def test_pprof_has_calls_errors_and_time_by_stack(recording):
    profile = recording.export("pprof")

    @cache
    def sums(value, *options):
        options = [f"-sample_index={value}", "-unit=ns", *options]
        report = output_of(tool("go"), "tool", "pprof", "-traces", *options, profile)
        found = Counter()
        for sample in re.split(r"-+\+-+\n", report)[1:-1]:
            amount, frames = re.search(r"(?ms)^ *(\d+)(?:ns)?   (.*)", sample).groups()
            found[tuple(frame.strip() for frame in frames.splitlines()[::-1])] += int(amount)
        return +found

    times, counts = recording.stacks()
    moments = sums("calls") - counts
    assert sums("calls") == counts + moments
    assert sorted(stack[-1] for stack in moments) == ["SIGUSR1", "exported:halfway"]
    assert sums("time")["main", "nap", "nanosleep", "clock_nanosleep"] >= 30_000_000
    assert all(sums("time")[stack] == time for stack, time in times.items() if stack != ("main",))
    assert sums("errors", "-tagfocus=layer=syscall")["work", HOSTILE, "open", "openat"] == 3


def ctf_events(folder):
    """(time, name, the rest) as babeltrace2 prints them."""
    text = output_of(tool("babeltrace2"), "--clock-cycles", "--no-delta", folder)
    lines = (re.fullmatch(r"\[(\d+)\] (\w+): (.*)", line) for line in text.splitlines())
    return [(int(line[1]), line[2], line[3]) for line in lines]


def test_babeltrace_reads_ctf(recording):
    events = ctf_events(recording.export("ctf"))

    def last(name, word=""):
        return [rest for _, found, rest in events if found == name and word in rest][-1]

    entries = [time for time, name, _ in events if "_entry" in name]
    exits = [time for time, name, _ in events if "_exit" in name and "_entry" not in name]
    assert entries == sorted(call["ts"] for call in recording.calls)
    assert exits == sorted(end_of(call) for call in recording.calls)
    assert f"vtid = {recording.only('work')['tid']}, " in last("syscall_exit_openat")
    assert r'procname = "w;\\x0a\\xff"' in last("syscall_exit_openat")
    assert last("syscall_exit_openat").endswith(
        r'args = { dirfd = "AT_FDCWD", pathname = "no;\\n\\\"\\udcff", _flags_length = 1, '
        'flags = [ [0] = "O_RDONLY" ] }, ret = -1, errno = "ENOENT" }'
    )
    assert "args = { weight = 0.5 }, ret = -1" in last("func_exit", "a;b")
    assert 'end = "unwound"' in last("func_exit", "leap")
    assert 'name = "SIGUSR1"' in last("signal")
    assert 'name = "exported:halfway"' in last("usdt")
    assert last("exit").endswith("{ status = 3 }")

    # The filter holds entries back, and those of two threads overlap.
    failed = ctf_events(recording.export("ctf", "-Z -o held"))
    assert {time for time, name, _ in failed if "_entry" in name} <= set(entries)
    assert recording.only("work")["ts"] in [time for time, _, _ in failed]


def test_ctf_replaces_only_its_own_trace(cli, folder):
    for _ in range(2):
        assert cli.raw("--format=ctf", "-o", "trace", "-e", "trace=execve", "true").status == 0
    names = [name for _, name, _ in ctf_events(folder / "trace")]
    assert names == ["syscall_entry_execve", "syscall_exit_execve", "exit"]
    (folder / "trace/notes").touch()
    assert "trace holds notes" in cli.raw("--format=ctf", "-o", "trace", "true").stderr
    assert len(ctf_events(folder / "trace")) == 3


def test_a_suspended_coroutine_is_not_charged(cli):
    recording = Recording(cli, "-f -e func=resume,produce,yield_value", program("coroutines"))
    slices = json.loads(recording.export("chrome").read_text())
    running = sum(event["dur"] * 1000 for event in slices if event["name"] == "produce")
    stacks = folded_stacks(recording.export("folded"))
    charged = sum(time for stack, time in stacks.items() if "produce" in stack)
    assert any(event["args"].get("end") == "suspended" for event in slices)
    assert 0 < charged <= running + 4 * len(slices)
    # The coroutines take turns, and only their durations include one another's.
    calls = [call for call in recording.calls if call["name"] == "produce"]
    passed = max(map(end_of, calls)) - min(call["ts"] for call in calls)
    assert running <= passed + 4 * len(slices)
    assert charged < sum(call["dur"] for call in calls)

    # A filter tells of these calls late, and of some only on another thread.
    held = json.loads(recording.export("chrome", "-z").read_text())
    assert slices_nest(slices)
    assert slices_nest(held)


def test_an_exec_stays_on_the_track_where_it_began(cli):
    recording = Recording(cli, "-f", program("exec-from-thread"))
    for options in ("", "--min-time=1ns"):
        assert slices_nest(json.loads(recording.export("chrome", options).read_text()))


def test_names_outlast_the_events_that_brought_them(recording):
    since = [call for call in recording.calls if call["name"] == "open"][-1]["ts"]
    stacks = folded_stacks(recording.export("folded", f"--since={since}ns -e trace=openat"))
    assert list(stacks) == [f"exported;{WORKER.replace(';', ':')};openat"]


def test_deep_recursion_is_gathered(cli):
    recording = Recording(cli, "-e func=descend", program("exported"), "3000")
    stacks = folded_stacks(recording.export("folded"))
    assert max(stacks, key=len) == "descend;" * 1022 + "[deeper];descend"
    assert sum(stacks.values()) == recording.calls[-1]["dur"]


def test_native_stacks_join_the_traced_calls(cli):
    run = cli.run("-k -e lib=fopen -e trace=openat --format=folded", program("nesting"))
    [outer, inner] = sorted(stack for stack in folded_stacks(run.output) if "load_config" in stack)
    assert re.fullmatch(r"_start;.*;main;load_config;fopen", outer)
    assert re.fullmatch(re.escape(outer) + r";.+;openat", inner)


def test_a_cut_run_shows_its_loss(recording, cli):
    recording.path.write_bytes(recording.path.read_bytes()[:-1])
    chrome, ctf, folded = (
        cli.run(f"--load={recording.path} --format={name}") for name in ("chrome", "ctf", "folded")
    )
    assert "lost" in [event["name"] for event in json.loads(chrome.text)]
    assert "lost" in [name for _, name, _ in ctf_events(ctf.output)]
    assert "some sums are too low" in folded.stderr


def test_options_that_do_not_suit_a_format(cli):
    for options, message in {
        "--format=chrome -ff -o x": "keeps all threads together",
        "--format=pprof -C -o x": "no place for the table",
        "--format=chrome -A -o x": "can't be appended to",
        "--format=ctf": "writes a folder",
        "--format=ctf -o /dev/null": "Not a directory",
        "--format=folded --save=x": "add -o",
    }.items():
        run = cli.raw(*options.split(), "true")
        assert (run.status, run.stderr.count("\n")) == (1, 1)
        assert message in run.stderr
    assert "no effect on --format=folded" in cli.run("--format=folded -y", "true").stderr
    assert json.loads(cli.raw("--format=chrome", "-f", "true").stderr)
    assert "mixed into this chrome" in cli.raw("--format=chrome", "-tt", "true").stderr
    assert "mixed into this chrome" in cli.raw("--format=chrome", "-efunc=absent", "true").stderr

    terminal, device = os.openpty()
    refusal = cli.raw("--format=pprof", "-o", os.ttyname(device), "true")
    os.close(terminal)
    os.close(device)
    assert "writes binary data" in refusal.stderr


def test_json_of_a_struct_that_is_only_partly_there(cli):
    """glibc's request for the interfaces has just the first byte of an ifinfomsg."""
    script = "import socket; socket.if_nameindex()"
    run = cli.json("-e trace=sendto", tool("python3"), "-S", "-c", script)
    body = output_of(tool("jq"), "-c", ".args.buf[0].payload.body // empty", run.output)
    assert body == '{"ifi_family":"AF_UNSPEC","...":{"cut":true}}\n'


def test_jq_reads_json_and_every_field_is_documented(cli):
    run = cli.json(f"{LAYERS} -C -n -i -e read=all", program("exported"))
    query = 'select(.kind == "syscall" and .errno == "ENOENT" and .tid != .pid) | .name'
    assert output_of(tool("jq"), "-r", query, run.output) == "openat\n" * 3
    seen = set(output_of(tool("jq"), "-r", "keys[]", run.output).split())

    # The sources have the fields that are too rare for one run.
    sources = "format/json.c format/frames.c format/dump.c format/value/json.c"
    sources += " format/value/exact.c report/summary/summary.c"
    text = "".join((ROOT / "src/show" / name).read_text() for name in sources.split())
    written = set(re.findall(r'\\"(\w+)\\":', text))
    assert {"dump", "wall", "superseded_by", "stack_cut"} <= written
    assert seen <= written

    manual = (ROOT / "docs/json.md").read_text()
    rows = " ".join(re.findall(r"(?m)^\| (.*?) \|", manual))
    values = (ROOT / "docs/descriptions.md").read_text().split("## JSON")[1]
    assert seen <= set(re.findall(r"`(\w+)`", rows))
    assert not written - set(re.findall(r"`(\w+)`", rows) + re.findall(r'"(\w+)":', values))
