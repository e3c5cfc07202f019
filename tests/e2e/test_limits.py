"""Past each limit of docs/reliability.md strata says so, within a cap on memory and CPU time."""

import ctypes
import resource
import struct
from itertools import chain, pairwise

import pytest

from harness import ROOT, program
from processes import SLOWNESS

pytestmark = pytest.mark.heavy
SAMPLE = f"--load={ROOT}/tests/samples/version-1.strata"
MIB = 1 << 20
CPU_S = 30 * SLOWNESS


@pytest.fixture
def capped(cli):
    """Runs strata under the caps. ASan reserves terabytes, so there it watches its own memory."""

    def run(*arguments, mib=512):
        limits = {resource.RLIMIT_CPU: CPU_S} | (
            {} if cli.is_sanitized else {resource.RLIMIT_AS: mib * MIB}
        )
        options = cli.processes.environment["ASAN_OPTIONS"]
        options += f":hard_rss_limit_mb={2 * mib}:quarantine_size_mb=16:malloc_context_size=0"

        def cap():
            for limit, value in limits.items():
                resource.setrlimit(limit, (value, value))

        return cli.raw(*arguments, env={"ASAN_OPTIONS": options}, preexec_fn=cap)

    return run


def assert_refused(process, words, lines=1):
    assert process.status == 1, process.stderr
    assert len(process.stderr.splitlines()) == lines and words in process.stderr, process.stderr


def numbers(*values):
    """As LEB128."""
    out = bytearray()
    for value in values:
        while value > 127:
            out.append(value & 127 | 128)
            value >>= 7
        out.append(value)
    return bytes(out)


HEADER = b"\x53\x2a\x4d\x18\x0c\0\0\0strata\r\n\1\0\0\0"
MARKER = b"\x54\x2a\x4d\x18\x04\0\0\0"
START, END = b"\x20\1\1\0", b"\1"
ENTRY, EXIT = b"\2\1\x27\0", b"\3\1\x27\0"


def block(records, first=0):
    """Its events, of which there can be three million, all come at the start of the trace."""
    content = numbers(first, 0, 1, 0, 7, 32) + b"\0" + records
    content = struct.pack("<I", len(content)) + content + bytes(min(len(records), 3 * MIB))
    zstd = ctypes.CDLL("libzstd.so.1")
    frame = ctypes.create_string_buffer(len(content) + 1000)
    sizes = ctypes.c_size_t(len(frame)), ctypes.c_size_t(len(content))
    size = zstd.ZSTD_compress(frame, sizes[0], content, sizes[1], 1)
    return MARKER + struct.pack("<I", size) + frame[:size]


def symbol(number, name=b"f", description=b""):
    return b"\x1f" + numbers(number, 2, 0, 0) + name + b"\0\0" + description + b"\0"


def many_threads():
    return block(START + b"".join(b"\x2a" + numbers(tid, 1, 0) for tid in range(300_000)))


def overlapping_frames():
    """Each claims 64 MiB and yields them, all but the last byte."""
    run = struct.pack("<I", 128 << 10 << 3 | 2)[:3] + b"a"
    frame = b"\x28\xb5\x2f\xfd\xa0" + struct.pack("<I", 64 * MIB) + run * 511 + b"\1\0\0"
    return block(START) + (MARKER + struct.pack("<I", len(frame)) + frame) * 2000


def much_open_data():
    entry = b"\x42\1\x27\0\1\0\0" + numbers(60 * MIB) + bytes(60 * MIB)
    return b"".join(block(entry, first) for first in range(20))


def many_symbols():
    return b"".join(block(symbol(number, b"f" * 60 * MIB)) for number in range(10))


def costly(*values):
    return pytest.param(*values, marks=pytest.mark.costly)


@pytest.mark.parametrize(
    ("forge", "words", "mib"),
    [
        (many_threads, "over 262144 threads at once", 256),
        (overlapping_frames, "cut short or damaged", 256),
        (lambda: block(START + bytes(64 * MIB)), "has no whole block", 256),
        (
            lambda: block(START + b"\x4a" + numbers(MIB + 1) + bytes(4 * MIB) + END),
            "damaged",
            256,
        ),
        costly(lambda: block(START + ENTRY * 2 * MIB), "over 1048576 calls open at once", 1024),
        costly(much_open_data, "over 1 GiB of data in calls", 1536),
        costly(many_symbols, "over 512 MiB of symbols", 1024),
    ],
    ids=["threads", "frames", "block", "chunks", "depth", "data", "symbols"],
)
def test_a_forged_file_is_refused(capped, folder, forge, words, mib):
    (folder / "forged").write_bytes(HEADER + forge())
    assert_refused(capped("--load=forged", "-qq", "-cw", "-o/dev/null", mib=mib), words)


def chained(count, first, link):
    names = [f"t{number}" for number in range(count)]
    return "\n".join([first, *(link.format(inner, outer) for inner, outer in pairwise(names))])


DESCRIPTIONS = {
    "file": (lambda: " " * 17 * MIB, "is over 16 MiB"),
    "tokens": (lambda: ";" * 16 * MIB, "over a million tokens"),
    "name": (lambda: f"func {'f' * 2000}()", "over 1024 bytes long"),
    "brackets": (lambda: f"const a = {'(' * 100_000}", "nested too deeply"),
    "pointers": (lambda: f"type a = {'in ' * 100_000}int", "nested too deeply"),
    "types": (
        lambda: chained(100, "type t0 = int", "struct {1} {{ a: {0} }}"),
        "nested too deeply",
    ),
    "size": (
        lambda: chained(39, "type t0 = int", "struct {1} {{ a: {0}; b: {0} }}"),
        "under 16 MiB",
    ),
    "recursion": (lambda: "struct a { next: in a }", "unknown type 'a'"),
    "members": (lambda: f"struct a {{ {'b: u8 if z; ' * 100_000} z: u8 }}", "over 4096 members"),
    "arguments": (lambda: f"func f({'a: int, ' * 300})", "too many arguments"),
}


@pytest.mark.parametrize("name", DESCRIPTIONS)
def test_an_outsize_description_is_refused(capped, folder, name):
    text, words = DESCRIPTIONS[name]
    (folder / "big.desc").write_text(text())
    assert_refused(capped("--prototypes=big.desc", "true", mib=256), words)


@pytest.mark.costly
@pytest.mark.parametrize("format", ["text", "json", "html"])
def test_a_description_that_doubles_at_each_level_is_shown_in_part(capped, folder, format):
    text = chained(
        18,
        "type t0 = u8",
        "struct {1} {{ " + "; ".join(f"{'x' * 200}{n}: {{0}} @ 0" for n in range(9)) + " }}",
    )
    records = (
        symbol(0, description=f"{text}\nfunc f(a: t17 = 0)".encode())
        + b"\2\0\0\0"
        + b"\3\1\xff\1\0"
    )
    (folder / "forged").write_bytes(HEADER + block(START + records + END))
    assert capped("--load=forged", "-qq", f"--format={format}", "-o", "out").status == 0
    assert 0 < (folder / "out").stat().st_size < 70 * MIB


OPTIONS = {
    "groups": (f"--trace=/{'(' * 100_000}", "nested too deeply", 1),
    "repeats": ("--trace=/((a{1000}){1000}){1000}", "too large", 1),
    "doubling": (f"--func=/a{'+' * 100}", "too large", 1),
    "choices": (f"--lib=/{'a?' * 8000}", "too large", 1),
    "anchors": ("--func=/" + r"(\b|\B)" * 100, "too many anchors", 1),
    "references": (r"--func=/(.*)(.*)(.*)\3\2\1x", "back-references", 1),
    "nesting": (f"--where={'(' * 100_000}", "nested too deeply", 3),
    "tests": (f"--where={'ret || ' * 10_000}ret", "too many tests", 3),
    "glob": (f"--where=path ~ '{'*[' * 10_000}'", "over 1024 bytes", 3),
}


@pytest.mark.parametrize("name", OPTIONS)
def test_an_outsize_option_is_refused(capped, name):
    """A mistake in a condition is also quoted, and pointed at."""
    option, words, lines = OPTIONS[name]
    assert_refused(capped(SAMPLE, option, mib=256), words, lines)


@pytest.mark.parametrize(
    "option",
    [
        f"--func={'(' * 120_000}",
        f"--func={'*a' * 200}b",
        f"--where=name ~ '{'*a' * 200}b'",
        f"--func=/^({'|'.join(f'name_{number}' for number in range(1000))})$",
    ],
    ids=["brackets", "set", "condition", "names"],
)
def test_a_hard_pattern_is_matched_in_good_time(capped, folder, option):
    records = chain.from_iterable([symbol(0, b"a" * 5000), b"\2\0\0\0", b"\3\1\xff\1\0"])
    (folder / "forged").write_bytes(HEADER + block(START + bytes(records) + END))
    assert capped("--load=forged", "-qq", option, "-o", "out", mib=256).status == 0
    assert (folder / "out").read_text() == ""


@pytest.mark.parametrize(
    ("options", "words", "most_mib"),
    [
        ("-v -s 1000000", "...], 1024, ?) = -1 EBADF", 70),
        costly("-v --format=json", '"errno":"EBADF"', 70),
        costly("-e write=all -s 1 -e verbose=none", "bytes were not captured>", 500),
    ],
)
def test_a_terabyte_of_buffers_is_shown_in_part(capped, folder, options, words, most_mib):
    command = [program("bottomless"), "sendmmsg"]
    assert capped("--trace=sendmmsg", *options.split(), "-o", "out", *command, mib=1024).status == 0
    assert words.encode() in (folder / "out").read_bytes()[-1000:]
    assert (folder / "out").stat().st_size < most_mib * MIB


@pytest.mark.parametrize(
    ("call", "words"), [("execve", '"a", "z"], []) = -1 ENOENT'), costly("ppoll", "{fd=100998, ")]
)
def test_a_list_of_100000_is_shown_whole(capped, folder, call, words):
    command = [program("bottomless"), call]
    assert capped(f"--trace={call}", "-vy", "--save=saved", *command).status == 0
    assert capped("--load=saved", "-vy", "-o", "out").status == 0
    assert words in (folder / "out").read_text()
