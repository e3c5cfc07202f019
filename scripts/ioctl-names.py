#!/usr/bin/env python3
"""Prints syscalls/ioctl_names.desc: the name of every ioctl in the kernel's headers.

usage: scripts/ioctl-names.py X86-FOLDER ARM64-FOLDER > syscalls/ioctl_names.desc

The folders are what `make headers_install` fills, with ARCH=x86 and ARCH=arm64. The compilers do
the reading: a request is a macro or an enumerator made by _IOC(...), and its number is what that
compiles to on each ABI.
"""

import re
import subprocess
import sys
import textwrap
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

Members = set[tuple[int, str]]

COMPILERS = {
    "x86_64": ["x86_64-linux-gnu-gcc"],
    "i386": ["x86_64-linux-gnu-gcc", "-m32"],
    "aarch64": ["aarch64-linux-gnu-gcc"],
}

# The marks of the description language, and their ABIs. A name goes under the first that it can.
MARKS = {
    "*": {*COMPILERS},
    "lp64": {"x86_64", "aarch64"},
    "x86": {"x86_64", "i386"},
    **{abi: {abi} for abi in COMPILERS},
}

# Requests older than _IOC are plain numbers, known by their first byte.
PLAIN_NUMBERS = {
    "asm-generic/ioctls.h": "0x54..",
    "asm-generic/sockios.h": "0x89..",
    "linux/cdrom.h": "0x53..",
    "linux/fb.h": "0x46..",
    "linux/hdreg.h": "0x03..",
    "linux/kd.h": "0x4B..",
    "linux/loop.h": "0x4C..",
    "linux/sockios.h": "0x89..",
    "linux/vt.h": "0x56..",
    "linux/wireless.h": "0x8B..",
}

# Many headers count on others having been included.
PRELUDE = """
#include <stddef.h>
#include <stdint.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <linux/types.h>
#include <linux/ioctl.h>
#include <linux/if.h>
#include <asm/termbits.h>
#include <linux/serial.h>
#include <stdbool.h>
#include <linux/atmioc.h>
#include <linux/blktrace_api.h>
#include <linux/fiemap.h>
#include <linux/filter.h>
#include <linux/major.h>
#define __user
typedef uint16_t domid_t;
typedef uint32_t grant_ref_t;
"""

# Requests for other processors.
FOREIGN = {
    "x86_64": "KVM_(ARM|PPC|S390)_",
    "i386": "KVM_(ARM|PPC|S390)_",
    "aarch64": "KVM_(X86|PPC|S390)_",
}

AMENDMENTS = Path(__file__).with_name("ioctl-amendments.tbl")


class Target(NamedTuple):
    abi: str
    include: Path


def compiler(target: Target, source: str, *options: str) -> subprocess.CompletedProcess[str]:
    command = [*COMPILERS[target.abi], "-w", f"-I{target.include}", *options, "-xc", "-", "-o", "-"]
    return subprocess.run(command, input=source, text=True, capture_output=True, check=False)


def requests_of(target: Target, header: str) -> list[str]:
    text = (target.include / header).read_text(errors="replace").replace("\\\n", " ")
    macros = re.findall(r"^\s*#\s*define\s+([A-Z]\w*)[ \t]+(\S.*)", text, re.MULTILINE)
    plain = PLAIN_NUMBERS.get(header)
    names = {name for name, body in macros if plain and re.match(rf"(?i){plain}\b", body)}
    names.update(re.findall(r"^\s+([A-Z]\w+)\s*=\s*_IO[RW]*\(", text, re.MULTILINE))
    if calls := [name for name, body in macros if re.match(r"\(?\s*\w*IO\w*\s*\(", body)]:
        source = f"{PRELUDE}#include <{header}>\n#undef _IOC\n#define _IOC(...) @\n"
        source += "".join(f'"{name}" {name}\n' for name in calls)
        expanded = compiler(target, source, "-E", "-P").stdout
        names.update(re.findall(r'^"(\w+)" [( ]*@[ )]*$', expanded, re.MULTILINE))
    return sorted(name for name in names if not re.match(FOREIGN[target.abi], name))


def numbers_of(target: Target, header: str, names: list[str]) -> dict[str, int]:
    """Leaves out, aloud, the requests whose structs the headers do not define."""
    source = f'{PRELUDE}#include <{header}>\n#line 1 "requests"\n'
    source += "".join(f"unsigned of_{name} = {name};\n" for name in names)
    run = compiler(target, source, "-S", "-ftrack-macro-expansion=0")
    if run.returncode == 0:
        found = re.findall(r"^of_(\w+):\s+\.(?:long|word)\s+(\S+)", run.stdout, re.MULTILINE)
        return {name: int(number) & 0xFFFFFFFF for name, number in found}
    lines = re.findall(r"^requests:(\d+):", run.stderr, re.MULTILINE)
    broken = {names[int(line) - 1] for line in lines} or set(names)
    print(f"{header} ({target.abi}): can't compile {' '.join(sorted(broken))}", file=sys.stderr)
    rest = [name for name in names if name not in broken]
    return numbers_of(target, header, rest) if rest else {}


def amendments_of(abi: str) -> dict[int, list[str]]:
    rows = [line.split() for line in AMENDMENTS.read_text().splitlines() if line[:1] != "#"]
    return {int(number, 16): names for where, number, *names in rows if abi in MARKS[where]}


def members_of(abi: str, numbers: dict[str, int]) -> tuple[Members, Members]:
    """What each number is shown as, and the other names, by which descriptions know it."""
    amendments = amendments_of(abi)
    # A request whose struct has grown is known by its newer number.
    numbers = numbers | {name: number for number, names in amendments.items() for name in names}
    sharers = defaultdict(list)
    for name, number in sorted(numbers.items()):
        sharers[number].append(name)
    named = {number: names for number, names in (sharers | amendments).items() if names}
    shown = {(number, " or ".join(names)) for number, names in named.items()}
    others = {(n, name) for name, n in numbers.items() if name.isidentifier() and n in named}
    return shown, others - shown


def enum_lines(prefix: str, members: Members) -> Iterator[str]:
    yield f"{prefix}enum ioctl_op += {{"
    by_type = defaultdict(list)
    for number, name in sorted(members, key=lambda member: (member[0] & 0xFFFF, member)):
        quoted = name if name.isidentifier() else f'"{name}"'
        by_type[number >> 8 & 0xFF].append(f"{quoted} {number:#x}".replace(" ", "~"))
    for items in by_type.values():
        for line in textwrap.wrap("; ".join(items), 92, break_long_words=False):
            yield "\t" + line.replace("~", " ").removesuffix(";")
    yield "}"


def description_lines(version: str, numbers: dict[str, dict[str, int]]) -> Iterator[str]:
    members = {abi: members_of(abi, numbers[abi]) for abi in COMPILERS}
    yield f"# Written by scripts/ioctl-names.py from the headers of Linux {version}. Do not edit."
    yield "use ioctl_request"
    for index, title in enumerate(["What is shown.", "Other names, for descriptions to use."]):
        part = {abi: members[abi][index] for abi in COMPILERS}
        yield f"\n# {title}"
        for mark, abis in MARKS.items():
            shared = set.intersection(*(part[abi] for abi in abis))
            part |= {abi: part[abi] - shared for abi in abis}
            if shared:
                yield from enum_lines("" if mark == "*" else f"[{mark}] ", shared)


def main() -> None:
    folders = [Path(name) for name in sys.argv[1:]]
    if len(folders) != 2 or not all((folder / "linux/version.h").exists() for folder in folders):
        sys.exit("usage: ioctl-names.py X86-FOLDER ARM64-FOLDER, each with linux/version.h")
    x86, arm64 = folders
    numbers: dict[str, dict[str, int]] = {abi: {} for abi in COMPILERS}
    for target in Target("x86_64", x86), Target("i386", x86), Target("aarch64", arm64):
        for path in sorted(target.include.rglob("*.h")):
            header = str(path.relative_to(target.include))
            if names := requests_of(target, header):
                numbers[target.abi] |= numbers_of(target, header, names)
    version = re.findall(r"(?:MAJOR|PATCHLEVEL) (\d+)", (x86 / "linux/version.h").read_text())
    print(*description_lines(".".join(version), numbers), sep="\n")


if __name__ == "__main__":
    main()
