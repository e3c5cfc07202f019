"""What a test needs to build a program, trace it and read the trace. conftest.py has the fixtures.

    def test_open_is_shown(strata):                     # once on every path
        run = strata.run("-e trace=openat", program("nesting"))
        assert run.status == 1
        assert 'openat(AT_FDCWD, "app.conf", O_RDONLY)' in run.text

    def test_open_fails(strata):
        run = strata.json("-e trace=openat", program("nesting"), user="nobody")
        assert run.calls("openat")[-1]["errno"] == "ENOENT"

Options are a list, or one string split as a shell would. The harness adds `-o` if they lack it.
"""

import fcntl
import hashlib
import json
import os
import re
import shlex
import shutil
import signal
import subprocess
from collections import Counter
from functools import cached_property
from itertools import takewhile
from pathlib import Path

import pytest

import host_build
from native import IS_X86, MACHINE, only_on  # noqa: F401
from needs import missing
from paths import PATHS
from processes import read_text, wait_for

ROOT = Path(__file__).resolve().parents[2]
SOURCE_FOLDERS = [ROOT / "tests/programs", ROOT / "tests/cases"]
COMMAND_NOT_FOUND = 127

# These mean nothing to --load. Each takes the next word as its value.
LIVE_ONLY_OPTIONS = {"-p", "-E", "-u", "--inject", "--fault"}

needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="needs root")


def run_folder():
    """Holds what this run builds and writes. Every user can read it, wherever the source is."""
    return Path(os.environ["STRATA_TEST_FOLDER"])


def tool(name):
    """The path of an installed program."""
    return shutil.which(name, path="/usr/bin:/usr/sbin:/bin") or missing(name)


def source_of(name):
    [source] = [
        path
        for folder in SOURCE_FOLDERS
        for path in folder.glob(f"{name}.*")
        if path.suffix != ".h"
    ]
    return source


def line_of(name, text):
    """The number of the one line of a program's source that has `text` in it."""
    lines = source_of(name).read_text().splitlines()
    [number] = [number for number, line in enumerate(lines, 1) if text in line]
    return number


def program(name, **variables):
    """The path of tests/programs/NAME.* or tests/cases/NAME.*, built once for the whole run.

    The source's `// build:` line is a shell command that sees $SRC, $OUT, $DIR and `variables`,
    among which $CC is cc and $FLAGS is empty unless they are given. A line such as `// build on
    aarch64:` takes its place there, and `// only on x86_64: REASON` skips the test elsewhere.
    """
    source = source_of(name)
    variant = hashlib.sha256(repr(sorted(variables.items())).encode()).hexdigest()[:8]
    programs = os.environ.get("STRATA_TEST_PROGRAMS", run_folder() / "programs")
    folder = Path(programs, f"{name}-{variant}")
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / ".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / ".built").exists():
            _build(source, folder, variables)
            (folder / ".built").touch()
    return folder / name


def _run_build(command, folder, variables):
    """The status and the stderr of a build line."""
    if shared := os.environ.get("STRATA_TEST_BUILDER"):
        return host_build.ask(shared, command, folder, variables)
    # Debian's kernel headers serve -m32 too, but the link to them comes only with gcc-multilib,
    # which can't be installed beside a cross compiler.
    (folder / "asm").unlink(missing_ok=True)
    (folder / "asm").symlink_to(f"/usr/include/{MACHINE}-linux-gnu/asm")
    environment = os.environ | {"C_INCLUDE_PATH": str(folder)} | variables
    build = subprocess.run(
        command, shell=True, cwd=folder, env=environment, text=True, capture_output=True
    )
    return build.returncode, build.stderr


def _build_line(source):
    header = dict(re.findall(r"(?m)^// ((?:build|only)[ \w]*): (.*)", source.read_text()))
    for key, reason in header.items():
        if key.startswith("only on ") and key != f"only on {MACHINE}":
            pytest.skip(f"{source.name} is {key}: {reason}")
    return header.get(f"build on {MACHINE}", header["build"])


def _build(source, folder, variables):
    command = _build_line(source)
    places = {"SRC": source, "OUT": folder / source.stem, "DIR": folder}
    settings = {"CC": "cc", "FLAGS": ""} | places | variables
    if not IS_X86:
        if "-m32" in f"{command} {settings['FLAGS']}":
            pytest.skip("only on x86_64: it needs an i386 program")
        settings["FLAGS"] = settings["FLAGS"].replace("-m64", "")
    status, errors = _run_build(command, folder, {k: str(v) for k, v in settings.items()})
    if status == COMMAND_NOT_FOUND:
        missing(f"a tool to build {source.name}: {errors.strip()}")
    assert status == 0, f"{source.name} does not build:\n{errors}"


def words(options):
    return shlex.split(options) if isinstance(options, str) else [str(word) for word in options]


def end_of(call):
    """When a call of a JSON trace ended."""
    return call["ts"] + call["dur"] + call.get("overhead", 0)


class Run:
    """One trace. `status`, `stdout` and `stderr` are those of the strata that ran the command."""

    def __init__(self, process, output, load=None):
        self.process, self.output, self._load = process, output, load

    def wait(self):
        self.process.wait()
        self.status = self.process.status
        self.stdout, self.stderr = self.process.stdout, self.process.stderr
        if self._load:
            self._load()
        return self

    def interrupt(self):
        """Presses Ctrl-C, and waits for the end."""
        os.killpg(self.process.pid, signal.SIGINT)
        return self.wait()

    def expect(self, text):
        """Waits until a live trace has `text` in it."""
        wait_for(lambda: text in self.text, f"{text!r} in the trace")

    @property
    def text(self):
        return read_text(self.output)

    @property
    def lines(self):
        return self.text.splitlines()

    @cached_property
    def events(self):
        """The objects of a JSON trace, which must be valid UTF-8."""
        return [json.loads(line.decode()) for line in self.output.read_bytes().splitlines()]

    def of_kind(self, kind):
        return [event for event in self.events if event["kind"] == kind]

    def calls(self, name, kind=None):
        """The calls of this name, in the order in which they ended."""
        return [
            event
            for event in self.events
            if event.get("name") == name and kind in (None, event["kind"])
        ]

    @cached_property
    def counts(self):
        """How many events there are of each (kind, name)."""
        return Counter((event["kind"], event.get("name")) for event in self.events)


class Tracer:
    """A tracer on one of PATHS, or with nothing added if `path` is None.

    `check` is a PathCheck that is to watch its runs.
    Keyword arguments are those of Processes.start. `under` is a command to put before the tracer.
    """

    def __init__(self, binary, processes, path=None, check=None):
        self.binary, self.processes, self.path, self.check = binary, processes, path, check
        self._options, self._environment = PATHS.get(path, ([], {}))

    def spawn(self, *arguments, under=(), env=None, **how):
        """The tracer's Process, with just the path's options and these arguments."""
        # strata would say that an attached process can't be given a filter.
        is_attach = "-p" in takewhile(lambda word: word != "--", arguments)
        options = [word for word in self._options if not (is_attach and word == "--seccomp-bpf")]
        command = [*under, self.binary, *options, *arguments]
        watch = self.check.watch(is_attach) if self.check else {}
        return self.processes.start(*command, env=self._environment | watch | (env or {}), **how)

    @property
    def is_sanitized(self):
        return b"__asan_init" in self.binary.read_bytes()

    def command_line(self, *arguments):
        """What `spawn` runs, to be typed into a shell."""
        settings = [f"{name}={value}" for name, value in self._environment.items()]
        return shlex.join(words(["env", *settings, self.binary, *self._options, *arguments]))

    def raw(self, *arguments, **how):
        """As `spawn`, and waits for the end."""
        return self.spawn(*arguments, **how).wait()

    def start(self, options, *command, **how):
        """Begins a trace. Finish it with the Run's `wait` or `interrupt`."""
        options, command = words(options), ["--", *command] if command else []
        output = self.processes.folder / f"trace-{len(self.processes.started)}"
        if "-o" in options:
            at = options.index("-o")
            output = self.processes.folder / options[at + 1]
            del options[at : at + 2]
        if self.path != "saved":
            return Run(self.spawn(*options, "-o", output, *command, **how), output)
        saved = self.processes.folder / f"saved-{len(self.processes.started)}"
        process = self.spawn(*options, f"--save={saved}", *command, **how)
        return Run(process, output, lambda: self._load(options, saved, output, how.get("env")))

    def _load(self, options, saved, output, env):
        showing = [
            word
            for before, word in zip([None, *options], options, strict=False)
            if not {before, word} & LIVE_ONLY_OPTIONS
        ]
        load = self.raw(*showing, "-o", output, f"--load={saved}", env=env)
        assert output.exists() or "-ff" in options, f"--load wrote nothing: {load.stderr}"
        assert load.status == 0, f"--load failed: {load.stderr}"

    def run(self, options, *command, input="", **how):
        run = self.start(options, *command, **how)
        if input:
            run.process.send(input)
        return run.wait()

    def json(self, options, *command, **how):
        return self.run(["--format=json", *words(options)], *command, **how)

    def attach(self, options, *pids, **how):
        """Begins a trace of running processes, and returns once it says so (so, no -q)."""
        options = words(options)
        run = self.start([*options, *(word for pid in pids for word in ("-p", pid))], **how)

        def are_announced():
            return all(f"Process {pid} attached" in run.process.stderr for pid in pids)

        wait_for(lambda: are_announced() or run.process.has_ended(), "the attach")
        assert are_announced(), run.process.stderr
        return run
