"""The built-in prototypes and their constants agree with the libraries' headers, on each ABI.

gcc's -aux-info lists what the headers declare. Each fact of a prototype then becomes a static
assertion about those types, and the compiler's complaints are the test's failures.
"""

import json
import os
import re
import subprocess
from pathlib import Path

import pytest

from compilers import compiler
from harness import ROOT
from needs import missing
from tables import ABIS

HEADERS = ROOT / "tests/programs/declarations.h"

# No C header of Debian 12 declares these: probes, runtimes' internals, and older or newer functions.
UNDECLARED = re.compile(
    r".*:.*|operator .*|__cxa_.*|__dynamic_cast|__libc_start_main|__register_atfork|__stack_chk_fail"
    r"|__tls_get_addr|__xpg_strerror_r|__[fl]?xstat(64)?|strlc(py|at)"
)

# What the C type must be for each class, in terms of __builtin_classify_type.
INTEGER, POINTER, FLOAT, STRUCT = 1, 5, 8, 12
# These took the place of padding after Linux 6.1.
NEWER_MEMBERS = re.compile(r"stx_(subvol|atomic_write_|dio_read_offset_align)")

C_CLASSES = {
    "signed": [INTEGER],
    "unsigned": [INTEGER],
    "integer": [INTEGER, POINTER],
    "pointer": [POINTER],
    "float": [FLOAT],
    "struct": [STRUCT],
}


def described(abi):
    lister = Path(os.environ.get("STRATA", ROOT / "build/strata")).parent / "tests/tools"
    lister /= "list-prototypes"
    if not lister.exists():
        missing(f"{lister}, which is built with strata")
    lines = subprocess.run([lister], capture_output=True, check=True).stdout.splitlines()
    return [item for item in map(json.loads, lines) if item["abi"] == abi]


def complaints(abi, folder, lines, *options):
    (folder / "check.c").write_text("\n".join([f'#include "{HEADERS}"', *lines, ""]))
    flags = ["-O2", "-D_GNU_SOURCE", "-D_FORTIFY_SOURCE=2", "-fsyntax-only"]
    command = [*compiler(abi), *flags, *options, "check.c"]
    run = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    errors = [line for line in run.stderr.splitlines() if "error" in line]
    assert bool(errors) == bool(run.returncode), run.stderr
    return errors


def split_parameters(text):
    parameters = [""]
    for piece in text.split(", "):
        parameters[-1] += piece
        if parameters[-1].count("(") == parameters[-1].count(")"):
            parameters.append("")
        else:
            parameters[-1] += ", "
    return [parameter for parameter in parameters if parameter not in ("", "void")]


def declared(abi, folder, names):
    """The C types of each function's result and parameters, for the names that are declared."""
    copies = [f"#undef {name}\nLIKE(copy_of_{name}, {name});" for name in names]
    assert complaints(abi, folder, copies, "-aux-info", "declared") == []
    listing = (folder / "declared").read_text()
    # Socket addresses (transparent unions), a va_list and a returned function pass as pointers.
    listing = re.sub(r"__(CONST_)?SOCKADDR_ARG", "struct sockaddr *", listing)
    listing = re.sub(r"__va_list_tag \*|\b(__gnuc_|__)?va_list", "void *", listing)
    listing = re.sub(r"extern [\w ]+\(\*(copy_of_\w+ \(.*?\))\).*", r"extern void *\1;", listing)
    found = re.findall(r"extern (.*?)copy_of_(\w+) \((.*)\);", listing)
    return {name: (result, split_parameters(parameters)) for result, name, parameters in found}


def conditions(ours, value):
    """What must hold if the C expression `value` has the type `ours`."""
    if ours["class"] not in C_CLASSES:
        return
    yield " || ".join(
        f"__builtin_classify_type({value}) == {number}" for number in C_CLASSES[ours["class"]]
    )
    if ours["class"] == "struct":
        yield f"sizeof({value}) >= {ours['size']}"
        for member, offset in ours["members"].items():
            if not NEWER_MEMBERS.match(member):
                yield f"__builtin_offsetof(__typeof__({value}), {member}) == {offset}"
    else:
        yield f"sizeof({value}) == {ours['size']}"
    if ours["class"] == "unsigned":
        yield f"(__typeof__({value}))-1 > 0"
    if "target" in ours:
        yield from conditions(ours["target"], f"*{value}")
    # What a const iovec points to is written.
    if ours.get("is_written") and "iovec" not in value:
        yield f"!__builtin_types_compatible_p(__typeof__({value}), const __typeof__(*{value}) *)"


def assertions(function, result, parameters):
    name, arguments = function["name"], function["arguments"]
    if parameters[-1:] == ["..."]:
        yield f'_Static_assert({len(arguments)} >= {len(parameters)}, "{name}: too few");'
        parameters = parameters[:-1]
    else:
        yield f'_Static_assert({len(arguments)} == {len(parameters)}, "{name}: count");'
    is_void = int(function["result"]["class"] == "void")
    yield f'_Static_assert(__builtin_types_compatible_p({result}, void) == {is_void}, "{name}");'
    for ours, theirs in zip([function["result"], *arguments], [result, *parameters], strict=False):
        if re.fullmatch(r"(const )?void \*", theirs.strip()):
            ours.pop("target", None)
        for condition in conditions(ours, f"(*(__typeof__({theirs}) *)0)"):
            yield f'_Static_assert({condition}, "{name}: {condition}");'


on_each_abi = pytest.mark.parametrize("abi", ABIS)


@on_each_abi
@pytest.mark.heavy
def test_prototypes_agree_with_the_headers(folder, abi):
    functions = {
        item["name"]: item
        for item in described(abi)
        if "arguments" in item and not UNDECLARED.fullmatch(item["name"])
    }
    theirs = declared(abi, folder, functions)
    assert len(functions) > 1000
    assert set(theirs) == set(functions)
    lines = [line for name in functions for line in assertions(functions[name], *theirs[name])]
    errors = complaints(abi, folder, lines)
    assert not errors, "\n".join(errors)


@on_each_abi
@pytest.mark.heavy
def test_constants_agree_with_the_headers(folder, abi):
    text = "".join(path.read_text() for path in (ROOT / "syscalls/lib").glob("*.desc"))
    lists = re.findall(r"^(?:enum|flags) [^{]*{([^}]*)}", text, re.MULTILINE)
    names = set(re.findall(r"\b[A-Z_]\w+", " ".join(lists)))
    lines = [
        f'_Static_assert((long)({item["name"]}) == (long){item["value"]}, "{item["name"]}");'
        for item in described(abi)
        if item["name"] in names
    ]
    assert len(lines) > 250
    errors = complaints(abi, folder, lines)
    assert not errors, "\n".join(errors)
