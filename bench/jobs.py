"""Builds and scripts, and how many times their untraced time strata may take over them.

Most are made of many short processes, so they also bound the stops of each. That count is much
the same on every machine, while the cost of a stop is not.
"""

import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

from rows import FIND, UNSELECTED_WRITES, fixed
from trials import Work

CONFIGURE = Path(__file__).resolve().parents[1] / "configure"
STOPS_MAX = 20


@dataclass(frozen=True)
class Job:
    """`required` and `goal` are the most of strata's time over the untraced time."""

    name: str
    work: Work
    options: str
    required: float
    goal: float
    stops_max: int | None = STOPS_MAX  # For each process.
    has_strace: bool = True  # Whether strace takes the same options.


def fresh_folder(name: str, sources: int = 0) -> Path:
    folder = Path(name)
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    for number in range(sources):
        text = f'#include <stdio.h>\nint part{number}(void) {{ return puts("{number}"); }}\n'
        (folder / f"part{number}.c").write_text(text)
    return folder


def make(_: int) -> list[str]:
    folder = fresh_folder("project", sources=20)
    (folder / "Makefile").write_text("all: $(patsubst %.c,%.o,$(wildcard *.c))\n")
    return ["make", "-j2", "-C", str(folder)]


def configure(_: int) -> list[str]:
    return ["env", "-C", str(fresh_folder("configured")), str(CONFIGURE)]


def repeated(count: int, command: str) -> list[str]:
    return ["sh", "-ec", f"i=0; while [ $i -lt {count} ]; do {command}; i=$((i + 1)); done"]


def git_status(_: int) -> list[str]:
    if not Path("repository").exists():
        folder = fresh_folder("repository", sources=500)
        # git reads again each file that is as new as its index.
        script = (
            "export GIT_CONFIG_GLOBAL=/dev/null; touch -d yesterday *.c; git init -q; git add .; "
            "git -c user.name=bench -c user.email=bench@invalid commit -qm first"
        )
        subprocess.run(["sh", "-ec", script], cwd=folder, check=True)
    return repeated(10, "git -C repository status")


MAKE = Work(make, size=1)
JOBS = [
    Job("job-make", MAKE, "-f", 1.6, 1.2),
    Job("job-configure", Work(configure, size=1), "-f", 2, 1.3),
    Job("job-shell", fixed(*repeated(300, "/bin/true")), "-f", 2.8, 1.6),
    Job("job-git", Work(git_status, size=1), "-f", 2, 1.3),
    Job("job-find", FIND, "-f", 1.8, 1.3, stops_max=None),
    Job("job-execve", MAKE, "-f -e trace=execve", 1.4, 1.05),
    Job("job-execve-bpf", MAKE, "-f -e trace=execve --seccomp-bpf", 1.2, 1.05),
    Job("job-lib", MAKE, "-f --lib", 4, 2, stops_max=None, has_strace=False),
    Job("job-unselected", UNSELECTED_WRITES, "-f -e trace=openat", 1.35, 1.05, stops_max=None),
]
