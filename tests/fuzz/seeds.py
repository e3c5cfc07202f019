"""The first inputs and the dictionary of each target, made from what the repository has.

They are the same on every run, but for those of `traced`, which only the long round takes.
"""

import ctypes
import re
import struct
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
VIEWS = 37
SYSCALL_LIMIT = 512


def sources(*patterns):
    return "\n".join(path.read_text() for each in patterns for path in sorted(ROOT.glob(each)))


def literals(*patterns):
    return set(re.findall(r'(?<![\'\\])"([^"\\\n]{1,24})"', sources(*patterns)))


def strings_with(mark, *patterns):
    """The C strings that match `mark`."""
    found = re.findall(r'"((?:[^"\\\n]|\\.)*)"', re.sub(r'"\s+"', "", sources(*patterns)))
    return [
        each.replace("\\n", "\n").replace('\\"', '"') for each in found if re.search(mark, each)
    ]


def words(*numbers):
    return struct.pack(f"<{len(numbers)}Q", *numbers)


def unpacked(file):
    """The contents of a saved file's first block."""
    zstd = ctypes.CDLL("libzstd.so.1")
    zstd.ZSTD_decompress.restype = ctypes.c_ssize_t
    frame = file[32 : 32 + int.from_bytes(file[28:32], "little")]
    room = ctypes.create_string_buffer(1 << 20)
    size = zstd.ZSTD_decompress(room, len(room), frame, len(frame))
    return room.raw[: max(size, 0)]


def saved(_folder):
    for path in sorted(ROOT.glob("tests/samples/*.strata")):
        file = path.read_bytes()
        yield b"\0" + file
        yield from (bytes([view]) + unpacked(file) for view in range(VIEWS))


def traced(strata, folder):
    """Short saved runs of the tests' programs, each with the views that suit it."""
    shell = ["sh", "-c", "echo $HOME | cat >/dev/null; ls /nowhere; kill -USR1 $$"]
    runs = [
        ("-f -yy -Y -e trace=!%memory,%%stat", shell, range(VIEWS)),
        ("-f -k -e trace=%process,write", shell, (8, 9, 10, 20, 22, 23, 24, 30)),
        ("--report=files,procs,env", shell, (26, 27, 29, 32, 33)),
        ("--report=net,time", ["traffic"], (28, 30, 32)),
        ("--report=leaks", ["leaks"], (31, 33)),
        ("-f -e trace=!%memory,%file", ["facilities"], (2, 3, 4)),
        ("--func --lib", ["coroutines"], range(0, VIEWS, 3)),
        ("--func --lib", ["longjmp"], range(1, VIEWS, 3)),
        ("-f --func -e trace=%process", ["exec-from-thread"], range(2, VIEWS, 3)),
        ("--func", ["arguments"], (0, 1, 2, 7)),
    ]
    for options, command, views in runs:
        for source in ROOT.glob(f"tests/[pc]*/{command[0]}.c"):
            command = [folder / command[0]]
            compile_c(["cc", "-D_GNU_SOURCE", "-g", "-pthread", source, "-o", *command])
        path = folder / "run.strata"
        line = [strata, f"--save={path}", "--duration=5s", *options.split(), *command]
        subprocess.run(line, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, timeout=300)
        yield from (bytes([view]) + unpacked(path.read_bytes())[:12000] for view in views)


def compile_c(command):
    subprocess.run(command, check=True)


# Pointers, small counts and text.
MEMORY = words(0x1010, 2, 0x1020, 16, 1 << 32 | 16, 0x1000, 3, 0) + b"/a %s %d\0\n\xff\x1b"
ARGUMENTS = [(3, 0x1000, 16, 0x1008, 0x1018, 0x1030), (0x1040, 2, 0x1000, 0x1010, 8, 1)]


def decoders(_folder):
    callees = [*range(480), *range(SYSCALL_LIMIT, SYSCALL_LIMIT + 1200, 10)]
    for callee in callees:
        for variant, arguments in enumerate(ARGUMENTS):
            count = 1 if callee < SYSCALL_LIMIT else 4
            head = struct.pack(
                "<BBHHH", 2 + variant, callee + variant & 255, callee, 1 + variant, 0
            )
            yield head + words(*arguments * count, *[16] * count) + MEMORY


def descriptions(_folder):
    """The examples of the docs and the tests, and each file of prototypes in pieces."""
    texts = re.findall(r"(?:^    .*\n)+", sources("docs/descriptions.md"), re.MULTILINE)
    texts += strings_with("func ", "tests/unit/planner.c", "tests/unit/descriptions.c")
    texts += re.findall(r"^func .*", sources("syscalls/lib/*.desc"), re.MULTILINE)[::12]
    declarations = r"^((?:struct|enum|flags|type) (\w+)(?:.*\{\n(?:\t.*\n)+\}|.*[^{\n])$)"
    for text, name in re.findall(declarations, sources("syscalls/*.desc"), re.MULTILINE)[::3]:
        if len(text) < 600:
            texts.append(f"{text}\nfunc f(n: int, p: in {name}[2], q: out {name}) -> int")
    for index, text in enumerate(texts):
        head = bytes([0, index % 8, index % 5 == 0])
        yield text.encode() + head + words(*ARGUMENTS[0] * 4, 1, 2, 3, 4) + MEMORY


def options(_folder):
    """The options in the docs and the tests, alone."""
    text = sources("README.md", "docs/*.md", "tests/e2e/test_*.py")
    value = r"""(?:'([^'\n]{1,200})'|([^\s'"`{]{1,80}))"""
    found = {(name, a + b) for name, a, b in re.findall(rf"--([a-z-]+)={value}", text)}
    found |= {("e", a + b) for a, b in re.findall(rf" -e {value}", text)}
    conditions = strings_with("[=~<>] ", "tests/unit/condition.c")
    found |= {("where", each) for each in conditions}
    yield from (f"{name}={value}".encode() for name, value in sorted(found))


def record(kind, address, sp, word, registers=(), results=(), chunk=b""):
    body = words(*results, *registers)
    if chunk:
        body += struct.pack("<QIHH", 0x2000, len(chunk), 0, bool(results)) + chunk
    reads = (1 << len(registers)) - 1
    head = struct.pack("<IHHIi", 48 + len(body), kind, 5 if results else 0, reads, 2)
    return head + words(0, address, sp, word) + body


def ring(_folder):
    text = b"%s and %d\0......"
    syscall = record(1, 0x4000, 0x8000, 1, (1, 0x2000, 9, 0, 0, 0), chunk=text) + record(2, 0, 0, 9)
    back = record(3, 0x1004, 0x8008, 0, results=(3, 0, 0, 0), chunk=text)
    for site in range(9):
        call = record(3, 0x1000 + site, 0x8000, 0x1004, (0x2000,) * 6, chunk=text)
        for view in (site, 8, 9):
            yield bytes([view, 247 + site]) + call + back + call + back + call + syscall + back
        inner = record(3, 0x1001, 0x7000, 0x1000, (0x2000,), chunk=text)
        inner += record(3, 0x1000, 0x7008, 0, results=(3, 0, 0, 0))
        yield b"\x08\0" + call + back + call + inner + inner + back + call + inner


def go_table(text_start):
    """Go's table of functions in the layout of 1.18, with one function."""
    pieces = [b"main.main\0\0\0", bytes(4), b"main.go\0", b"\0\2\4\x10\4\0\0\0"]
    offsets = [72 + len(b"".join(pieces[:count])) for count in range(5)]
    head = struct.pack("<IHBB", 0xFFFFFFF0, 0, 1, 8) + words(1, 1, text_start, *offsets)
    functions = struct.pack("<4I", 0, 16, 32, 0) + struct.pack("<10I", 0, 0, 8, 0, 1, 1, 1, 0, 0, 0)
    return head + b"".join(pieces) + functions


def elf(folder):
    table, path = folder / "table.s", folder / "specimen"
    numbers = ",".join(map(str, go_table(0x10000)))
    table.write_text(f'.section .gopclntab,"a"\n.byte {numbers}\n.section .note.GNU-stack\n')
    common = "-shared -fPIC -nostdlib -Wl,-z,noseparate-code,-z,norelro,-z,max-page-size=16"
    for way in (
        "gcc -g -O2",
        "gcc -gdwarf-4 -m32 -idirafter /usr/include/x86_64-linux-gnu -Wl,--hash-style=sysv",
        "gcc -g -O1 -fno-asynchronous-unwind-tables -xc++",
        "clang -g -O2 -fno-plt",
        f"gcc -O1 -s -Wl,--section-start=.text=0x10000 {table}",
    ):
        command = [*way.split(), *common.split(), f"-ffile-prefix-map={ROOT}=.", "-o", path]
        compile_c([*command, f"-fdebug-prefix-map={Path.cwd()}=.", ROOT / "tests/fuzz/specimen.c"])
        yield path.read_bytes()
    # No section headers.
    file = path.read_bytes()
    yield file[:40] + bytes(8) + file[48:60] + bytes(4) + file[64:]


NUMBERS = {words(number) for number in (0, 1, 16, 0x1000, 0x1004, 0xEFF8, 1 << 63, (1 << 64) - 1)}
TEXTS = {b"\x1b[2J", b"\xc2\x9b", b"\xed\xa0\x80", b'"\\', b"%*.*s%n", b"/proc/self/", b"socket:["}


def dictionary(target):
    texts = {
        "descriptions": [
            "src/core/desc/parse*.c",
            "src/core/desc/lexer.c",
            "src/core/desc/primitives.c",
        ],
        "elf": ["src/capture/symbols/**/*.c"],
        "options": ["src/cli/*.c", "src/show/query/*.c", "src/core/desc/syscall_set.c"],
        "saved": ["src/show/report/**/*.c"],
    }.get(target, [])
    found = {text.encode() for text in literals(*texts) if not re.search(r"[ %]..|\.h$", text)}
    found |= {b"9223372036854775808", b"4294967295", b"[[:alpha:]]", b"{9,}"} | TEXTS
    if target != "options":
        found |= NUMBERS | {b"BLOCK", b"\xff" * 9 + b"\1", b"\xff" * 4 + b"\x0f"}
    return "".join(
        '"' + "".join(f"\\x{byte:02x}" for byte in each) + '"\n' for each in sorted(found)
    )


SEEDS = {each.__name__: each for each in (decoders, descriptions, elf, options, ring, saved)}
