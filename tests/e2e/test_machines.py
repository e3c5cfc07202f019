"""A run shows the same on every machine, whichever made it."""

import re
import subprocess

import pytest

from compilers import compiler
from harness import ROOT, program
from native import only_on
from test_layout import SOURCES, folder_of

SYSTEM_HEADER = re.compile(r"^#include <(?:\w+|(?:sys|linux|asm|net\w*|arpa)/\w+)\.h>", re.M)

# Not of libc or the kernel, or about the numbers in which strata itself works.
LIBRARIES = re.compile(r"zstd|zlib")
OWN_BUSINESS = re.compile(r"LDBL_\w+")

# tests/samples/NAME.strata is `strata -v --save=FILE own-layouts`, on that machine.
on_each_sample = pytest.mark.parametrize("machine", ["x86_64", "aarch64"])

EVENT = "{events=EPOLLIN, data=0x1122334455667788}"
OWN_LAYOUTS = [
    '"seven", O_WRONLY|O_CREAT|O_NOFOLLOW, 0600)',
    "st_mode=S_IFREG|0600, st_nlink=1,",
    "st_size=7,",
    '"absent", O_RDONLY|O_DIRECTORY)',
    '"absent", O_RDONLY|O_DIRECT)',
    '"absent", O_RDWR|O_TMPFILE, 0600)',
    f"[{EVENT}, {EVENT}], 2, 0,",
    "sem_nsems=5}",
    "--- SIGUSR1 {si_signo=SIGUSR1, si_code=SI_USER,",
    "rt_sigreturn({mask=[USR2 CHLD]})",
    "tls=0x1000, child_tidptr=0x2000)",
]


def loading(machine):
    return f"--load={ROOT}/tests/samples/{machine}.strata"


def test_this_machines_own_layouts_are_read(strata):
    text = strata.run("-v", program("own-layouts")).text
    assert not [part for part in OWN_LAYOUTS if part not in text]


@on_each_sample
def test_each_machines_run_loads_here(cli, machine):
    text = cli.run(["-v", loading(machine)]).text
    assert not [part for part in OWN_LAYOUTS if part not in text]
    assert "bit mode" not in text + cli.raw(loading(machine)).stderr
    [start] = cli.run(["--format=json", loading(machine)]).of_kind("start")
    assert start.get("machine", "x86_64") == machine
    assert "32 bit mode" not in cli.run(["-c", "-w", loading(machine)]).text


@on_each_sample
@pytest.mark.parametrize("test", ["flags & O_DIRECT", "flags == O_RDONLY|O_DIRECT"])
def test_a_condition_has_the_constants_of_the_runs_machine(cli, machine, test):
    run = cli.run(["-qq", "--signal=none", "-e", "open,openat", "--where", test, loading(machine)])
    [line] = run.lines
    assert "O_RDONLY|O_DIRECT)" in line


def test_a_call_that_the_runs_machine_lacks_is_not_waited_for(cli):
    process = cli.raw("-e", "trace=open", loading("aarch64"))
    assert process.status == 1
    assert process.stderr == "strata: aarch64 has no system call open; trace openat\n"
    assert cli.raw("-e", "trace=open", loading("x86_64")).status == 0


@only_on("aarch64", "x86 has every call that aarch64 has")
def test_another_machines_calls_alone_are_not_traced(cli):
    process = cli.raw("-e", "trace=arch_prctl,read@32", "true")
    assert process.status == 1
    assert "aarch64 has none of the system calls" in process.stderr


def macros(abi, lines):
    command = [*compiler(abi), "-D_GNU_SOURCE", "-E", "-dM", "-xc", "-"]
    listing = subprocess.check_output(command, input="\n".join(lines), text=True)
    return dict(re.findall(r"^#define (\w+)(.*)", listing, re.M))


def is_showing(source):
    return folder_of(source).startswith(("show/", "core/file"))


@pytest.mark.heavy
def test_showing_uses_no_constant_that_differs_between_machines():
    code = "".join(source.read_text() for source in SOURCES if is_showing(source))
    lines = sorted({line for line in SYSTEM_HEADER.findall(code) if not LIBRARIES.search(line)})
    x86, arm = macros("x86_64", lines), macros("aarch64", lines)

    def spelled(name, table, seen=()):
        words = re.findall(r"\w+|\S", table[name]) if name in table and name not in seen else None
        return name if words is None else "".join(spelled(w, table, (*seen, name)) for w in words)

    def differs(name):
        return spelled(name, x86) != spelled(name, arm)

    used = set(re.findall(r"\b[A-Z][A-Z0-9]*_\w+", re.sub(r"(?s)/\*.*?\*/", "", code)))
    assert differs("O_TMPFILE") and not differs("O_CREAT")
    assert not [name for name in sorted(used) if differs(name) and not OWN_BUSINESS.match(name)]
