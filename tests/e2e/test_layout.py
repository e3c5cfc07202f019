"""Folders depend downward only, and showing and capturing meet only in cli."""

import re

from harness import ROOT

# Lowest first. A folder may include those before it on its own side, and those of core.
CORE = ["base", "desc", "event", "stream", "file"]
SIDES = {
    "core": [],
    "capture": [
        "agent",
        "arch",
        "symbols",
        "ptrace",
        "remote",
        "syscall",
        "probe",
        "patch",
        "live",
        "kernel",
        "keeper",
    ],
    "show": ["decode", "query", "filter", "format", "report", "export"],
}

SOURCES = sorted((ROOT / "src").rglob("*.[chS]"))
LINES_LIMIT = 800


def folder_of(source):
    return "/".join(source.relative_to(ROOT / "src").parts[:-1][:2])


def allowed_in(folder):
    side = folder.partition("/")[0]
    ladder = [f"core/{name}" for name in CORE] + [f"{side}/{name}" for name in SIDES[side]]
    return ladder[: ladder.index(folder) + 1]


def test_folders_depend_downward():
    includes = [
        (source, "/".join(included.split("/")[:-1][:2]))
        for source in SOURCES
        if not folder_of(source).startswith("cli")
        for included in re.findall(
            r'^#\s*include "(?:src/)?([^"]+/[^"]+)"', source.read_text(), re.MULTILINE
        )
    ]
    assert includes
    assert not [
        f"{source.relative_to(ROOT)} includes {included}/"
        for source, included in includes
        if included not in allowed_in(folder_of(source))
    ]


def test_only_configure_chooses_the_machine():
    machines = [path.name for path in (ROOT / "src/capture/arch").iterdir() if path.is_dir()]
    assert machines
    assert all((ROOT / "src/capture/arch" / name / "machine.h").exists() for name in machines)
    choice = re.compile(
        rf'^#\s*(if.*__(x86_64|aarch64)__|include "[\w/]+/({"|".join(machines)})/)', re.MULTILINE
    )
    assert not [
        source.name
        for source in SOURCES
        if source.parent.name not in machines and choice.search(source.read_text())
    ]


def test_decoders_never_touch_the_live_system():
    live = re.compile(
        r'(?<![\w>])(ptrace|process_vm_readv|readlink|proc_\w+|f?open|f?printf|f?puts)\(|"/proc/'
    )
    decoders = [source for source in SOURCES if folder_of(source) == "show/decode"]
    assert decoders
    assert not [
        f"{source.name}: {line.strip()}"
        for source in decoders
        for line in re.sub(r"(?s)/\*.*?\*/", "", source.read_text()).splitlines()
        if live.search(line)
    ]


def test_files_are_short():
    assert not [path.name for path in SOURCES if path.read_text().count("\n") >= LINES_LIMIT]
