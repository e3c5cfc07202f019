"""The descriptions' constants and struct layouts agree with the kernel's headers, on each ABI.

Every header under linux/ and asm/ that compiles is asked. gcc reduces each fact to a number in its
assembly output, so nothing is run. A struct is held against the C struct of its name, and a field
against the member of its name. What the installed headers lack is counted, and not failed: it is
newer than they are, internal to the kernel, or named otherwise here. Run with -s for the counts.
"""

import os
import re
import subprocess

import pytest

import tables
from compilers import compiler, header_folders
from harness import ROOT
from needs import missing
from tables import C

BASICS = ["stddef.h", "stdint.h", "asm/posix_types.h", "asm/unistd.h", "linux/types.h"]

# What the kernel's headers take from libc's, whose own would clash with them.
PRELUDE = """
#define _SYS_SOCKET_H
#define _SYS_TIME_H
#define _SYS_TYPES_H
#define _TIME_H
#define _STDLIB_H
typedef int pid_t;
struct sockaddr { unsigned short sa_family; char sa_data[14]; };
struct sockaddr_storage { unsigned short ss_family; long rest[128 / sizeof(long) - 1]; };
"""

# The headers keep these names for older layouts, which the calls no longer use.
C_NAMES = {
    "ipc_perm": "ipc64_perm",
    "msqid_ds": "msqid64_ds",
    "semid_ds": "semid64_ds",
    "shmid_ds": "shmid64_ds",
    "shminfo": "shminfo64",
}

# Reserved space shrinks as newer kernels use it.
RESERVED = re.compile(r"_*(pad|padding|resv|rsv|reserved)\d*")

# Where a description departs from the headers on purpose, and on which ABIs.
EXCEPTIONS = {
    "x86_64 i386 aarch64": [
        r"ptrace_syscall_info\.(entry|seccomp)",  # These overlay the whole struct.
        r"io_uring_sqe\.cmd",  # Only the part beyond the first 64 bytes.
        # Without the padding at their ends, which strace does not require.
        r"bpf_prog_info|gnet_stats_basic|if_dqblk|ndtmsg|rtnl_link_ifmap|tc_stats|tcamsg",
        r"file_clone_range\.src_fd",  # The kernel takes the low half.
        r"btrfs_ioctl_(vol|send)_args(_v2)?\.(send_)?fd",  # Likewise.
        r"AMDKFD_IOC_CREATE_QUEUE|DRM_IOCTL_SYNCOBJ_.*",  # Their structs have grown since.
    ],
    "i386": [
        r"sigaction(\..*)?",  # The header has only the layout of the old sigaction call.
        r"VIDIOC_(DQEVENT|QUERYBUF|D?QBUF|PREPARE_BUF)",  # With a 64-bit time_t, as in the kernel.
        r"clone_args\.set_tid|rseq\.rseq_cs",  # A pointer, in the low half of 64 bits.
    ],
}


def compile_c(abi, folder, lines, *options):
    """The output, and the numbers of the lines that the compiler refused."""
    (folder / "facts.c").write_text("\n".join([*lines, ""]))
    command = [*compiler(abi), "-ftrack-macro-expansion=0", *options, "-o-", "facts.c"]
    run = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    refused = set()
    # An error in a header follows a chain of inclusions that ends at our line.
    for line in re.findall(r"facts\.c:(\d+):(?:$|\d+: (?:fatal )?error)", run.stderr, re.MULTILINE):
        refused.add(int(line) - 1)
    assert bool(refused) == bool(run.returncode), run.stderr[-2000:]
    return run.stdout, refused


def compile_what_compiles(abi, folder, start, lines, *options):
    """The output for `start` and those of `lines` that compile, and which these are."""
    while True:
        output, refused = compile_c(abi, folder, [*start, *lines], *options)
        if not refused:
            return output, lines
        kept = [line for at, line in enumerate(lines, len(start)) if at not in refused]
        assert len(kept) < len(lines), "the headers themselves do not compile"
        lines = kept


def kernel_headers(abi, names):
    """The lines that include each header that mentions one of `names`, the richest first."""
    scores = {}
    for root in header_folders(abi):
        for path in [*root.glob("linux/**/*.h"), *root.glob("asm/*.h")]:
            text = path.read_text("latin-1")
            if generic := re.search(r"#include <(asm-generic/.*)>", text):
                text += (header_folders(abi)[0] / generic[1]).read_text("latin-1")
            found = re.findall(r"^\s*(?:#\s*define\s+|struct\s+(?=\w+\s*{))?(\w+)", text, re.M)
            scores[str(path.relative_to(root))] = len(names.intersection(found))
    # These come only by way of another, which picks the ABI's own.
    wanted = [name for name in sorted(scores) if not re.search(r"_(32|64|x32)\.h|big_end", name)]
    return [
        f"#include <{name}>" for name in sorted(wanted, key=lambda n: -scores[n]) if scores[name]
    ]


def members(described, type, start=0):
    """(name, offset, type) of the fields that have a place, those of inline structs too."""
    for field in described.fields_of(type):
        inner = described.types[field.type]
        if field.site != C.SITE_OFFSET:
            continue
        if field.traits & C.FIELD_INLINE and inner.kind == C.TYPE_STRUCT:
            yield from members(described, inner, start + field.location)
        elif not field.traits & C.FIELD_INLINE and re.fullmatch(r"\w\w+|[a-z]", field.name):
            yield field.name, start + field.location, inner


def facts_of(described, names):
    """{(kind, what): (a C expression, its value by the descriptions)}"""
    facts = {}
    for name, value in described.constants.items():
        for alias in name.split(" or "):
            if name in names and re.fullmatch(r"\w+", alias):
                facts["constants", alias] = alias, value
    for name, type in described.named_types.items():
        if type.kind != C.TYPE_STRUCT or name not in names:
            continue
        struct = f"struct {C_NAMES.get(name, name)}"
        # The description of a socket address starts after its family.
        start = 2 if name.startswith("sockaddr_") else 0
        if not type.traits & C.TRAIT_FLEXIBLE:
            facts["struct sizes", name] = f"sizeof({struct})", start + type.size
        for member, offset, inner in members(described, type, start):
            if RESERVED.fullmatch(member):
                continue
            facts["field offsets", f"{name}.{member}"] = f"offsetof({struct}, {member})", offset
            if not inner.traits & C.TRAIT_FLEXIBLE:
                size = f"sizeof((({struct} *)0)->{member})"
                facts["field sizes", f"{name}.{member}"] = size, inner.size
    return facts


def values_in_headers(abi, folder, facts):
    start = [*(f"#include <{name}>" for name in BASICS), *PRELUDE.splitlines()]
    includes = kernel_headers(abi, {what for _, what in facts})
    start += compile_what_compiles(abi, folder, start, includes, "-fsyntax-only")[1]
    # Asking only for what the text has saves the compiler from looking for near misses.
    known = set(re.findall(r"\w+", compile_c(abi, folder, start, "-E", "-dD")[0]))
    keys = [key for key in facts if known.issuperset(key[1].split("."))]
    lines = [f"long long fact_{i}[] = {{ 1, {facts[key][0]} }};" for i, key in enumerate(keys)]
    assembly, _ = compile_what_compiles(abi, folder, start, lines, "-S")
    values, bits = {}, 32 if abi == "i386" else 64
    for index, data in re.findall(
        r"^fact_(\d+):\n((?:\t\.(?:quad|xword|long)\t-?\d+\n)+)", assembly, re.M
    ):
        words = [int(word) % (1 << bits) for word in re.findall(r"-?\d+", data)]
        values[keys[int(index)]] = words[1] if bits == 64 else words[2] | words[3] << 32
    return values


def are_equal(ours, theirs):
    """C gives some constants the sign of an int."""
    return (ours - theirs) % (1 << 64) in (0, 1 << 32, (1 << 64) - (1 << 32))


@pytest.mark.parametrize("abi", tables.ABIS)
@pytest.mark.heavy
def test_descriptions_agree_with_the_kernels_headers(folder, abi):
    lister = tables.lister_beside(os.environ.get("STRATA", ROOT / "build/strata"))
    if not lister.exists():
        missing(f"{lister}, which is built with strata")
    described = tables.load(lister)[abi]
    text = "".join(path.read_text() for path in (ROOT / "syscalls").glob("*.desc"))
    facts = facts_of(described, {*re.findall(r"\w+", text), *re.findall(r'"(\w+ or .*?)"', text)})
    for name, number in described.calls.items():
        facts["call numbers", f"__NR_{name}"] = f"__NR_{name}", number
    theirs = values_in_headers(abi, folder, facts)
    for kind in dict.fromkeys(kind for kind, _ in facts):
        checked, total = (sum(key[0] == kind for key in each) for each in (theirs, facts))
        print(f"{abi}: {checked} {kind} checked, {total - checked} not in the installed headers")
        assert checked > total / 4
    # A struct with fields that the headers lack may have grown.
    for name in {what.split(".")[0] for kind, what in facts.keys() - theirs if "." in what}:
        if theirs.get(size := ("struct sizes", name), 0) < facts.get(size, ("", 0))[1]:
            theirs.pop(size, None)
    excepted = "|".join(each for abis in EXCEPTIONS if abi in abis for each in EXCEPTIONS[abis])
    wrong = [
        f"{kind}: {what} is {facts[kind, what][1]:#x}, and in the headers {value:#x}"
        for (kind, what), value in theirs.items()
        if not are_equal(facts[kind, what][1], value) and not re.fullmatch(excepted, what)
    ]
    assert not wrong, "\n".join(wrong)
