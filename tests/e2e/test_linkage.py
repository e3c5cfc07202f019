"""Library calls and functions are found however a program was compiled, linked and stripped."""

import re
import subprocess
from pathlib import Path

import pytest

from harness import program, tool
from native import IS_X86
from needs import missing
from processes import SLOWNESS

DYNAMIC = {
    "lazy": {"FLAGS": "-Wl,-z,lazy"},
    "bind-now": {"FLAGS": "-Wl,-z,now,-z,relro"},
    "no-pie": {"FLAGS": "-fno-pie -no-pie"},
    "no-plt": {"FLAGS": "-fno-plt"},
    "cet": {
        "FLAGS": "-fcf-protection=full -Wl,-z,ibtplt" if IS_X86 else "-mbranch-protection=standard"
    },
    "gold": {"FLAGS": "-fuse-ld=gold"},
    "lld": {"FLAGS": "-fuse-ld=lld"},
    "clang": {"CC": "clang"},
    "clang-no-plt": {"CC": "clang", "FLAGS": "-fno-plt -fuse-ld=lld"},
    "musl": {"CC": "musl-gcc"},
    "i386": {"FLAGS": "-m32"},
    "i386-no-pie": {"FLAGS": "-m32 -fno-pie -no-pie"},
    "i386-no-plt": {"FLAGS": "-m32 -fno-plt"},
}
if IS_X86:
    DYNAMIC |= {
        "retpolines": {"FLAGS": "-fno-plt -mindirect-branch=thunk -fcf-protection=none"},
        "retpolines-in-plt": {"FLAGS": "-fuse-ld=lld -Wl,-z,retpolineplt"},
    }
STATIC = {
    "static": {"FLAGS": "-static"},
    "static-pie": {"FLAGS": "-static-pie"},
    "musl-static": {"CC": "musl-gcc", "FLAGS": "-static"},
    "i386-static": {"FLAGS": "-m32 -static"},
}
SYMBOLS_ELSEWHERE = {
    "debuglink": "objcopy --only-keep-debug $OUT $OUT.debug && strip $OUT && objcopy --add-gnu-debuglink=$OUT.debug $OUT",
    "minidebuginfo": "objcopy --only-keep-debug $OUT mini && strip -g mini && xz mini && strip $OUT && objcopy --add-section .gnu_debugdata=mini.xz $OUT",
}


def outline(run):
    return [(call["kind"], call["name"], call["depth"]) for call in run.events if "name" in call]


def address_of(binary, name):
    symbols = subprocess.run([tool("nm"), binary], capture_output=True, text=True, check=True)
    return int(re.search(rf"^(\w+) . {name}$", symbols.stdout, re.MULTILINE)[1], 16)


@pytest.mark.parametrize("linkage", DYNAMIC)
def test_dynamic_program(strata, linkage):
    options = "-e func=main,parse_twice -e lib=getppid,strtol -e trace=getppid"
    run = strata.json(options, program("linkage", **DYNAMIC[linkage]))
    assert run.status == 0
    assert outline(run) == [
        *[("syscall", "getppid", 2), ("lib", "getppid", 1)] * 5,
        *[("lib", "strtol", 2), ("func", "parse_twice", 1)] * 3,
        ("func", "main", 0),
    ]
    assert [call["ret"] for call in run.calls("strtol")] == [0x15] * 3


@pytest.mark.parametrize("linkage", STATIC)
def test_static_program(strata, linkage):
    run = strata.json(
        "-e func=parse_twice,getppid -e trace=getppid", program("linkage", **STATIC[linkage])
    )
    assert run.status == 0
    assert outline(run) == [
        *[("syscall", "getppid", 1), ("func", "getppid", 0)] * 5,
        *[("func", "parse_twice", 0)] * 3,
    ]


@pytest.mark.parametrize("linkage", [*DYNAMIC, *STATIC])
def test_everything_traced(strata, linkage):
    run = strata.json("--func --lib --trace=all", program("linkage", **(DYNAMIC | STATIC)[linkage]))
    assert (run.status, run.counts["func", "parse_twice"]) == (0, 3)


def test_static_program_is_said_to_have_no_library_calls(strata):
    run = strata.json("--lib", program("linkage", **STATIC["static"]))
    assert (run.status, outline(run)) == (0, [])
    assert "static" in run.stderr


@pytest.mark.parametrize("place", SYMBOLS_ELSEWHERE)
def test_symbols_outside_the_symbol_table(strata, place):
    run = strata.json(
        "-e func=parse_*", program("linkage", FLAGS="-g", AFTER=SYMBOLS_ELSEWHERE[place])
    )
    assert (run.status, outline(run)) == (0, [("func", "parse_twice", 0)] * 3)


def test_debug_file_found_by_build_id(strata):
    if not Path("/usr/share/doc/libc6-dbg").exists():
        missing("libc6-dbg")
    run = strata.json("-e func=_int_malloc@libc.so*", program("nesting"))
    assert run.calls("_int_malloc")[0]["args"]["bytes"] > 0


def test_stripped_functions_are_named_by_offset(strata):
    stripped = program("linkage", AFTER="cp $OUT unstripped && strip $OUT")
    offset = address_of(stripped.with_name("unstripped"), "parse_twice")
    run = strata.json("--func", stripped)
    assert (run.status, run.counts["func", f"linkage+{offset:#x}"]) == (0, 3)


def test_each_version_of_a_symbol_is_called_as_linked(strata):
    run = strata.json("-e lib=answer", program("versions"))
    assert (run.status, run.counts["lib", "answer"]) == (0, 2)


def test_functions_of_a_plugin_at_each_load(strata):
    run = strata.json("-e func=plugin_*@libplugin.so", program("plugin"))
    assert outline(run) == [("func", "plugin_start", 0), ("func", "plugin_add", 0)] * 3
    assert [call["ret"] for call in run.calls("plugin_add")] == [100, 101, 102]
    assert (run.status, run.stderr) == (0, "")


def test_library_calls_from_a_plugin(strata):
    run = strata.json("-e lib=access,strtol,dlopen --lib-from=libplugin.so", program("plugin"))
    assert (run.status, outline(run)) == (0, [("lib", "access", 0), ("lib", "strtol", 0)] * 3)


def test_library_calls_come_from_the_executable_alone(strata):
    run = strata.json("-e lib=access,strtol,dlopen,malloc", program("plugin"))
    assert (run.status, outline(run)) == (0, [("lib", "dlopen", 0)] * 3)


def test_module_picks_among_library_calls(strata):
    run = strata.json("-e lib=*@libversions*", program("versions"))
    assert outline(run) == [("lib", "answer", 0)] * 2


def test_probes_follow_exec(strata):
    run = strata.json("-e func=parse_twice", "env", program("linkage"))
    assert (run.status, run.counts["func", "parse_twice"]) == (0, 3)


@pytest.mark.parametrize(
    ("option", "meant"), [("func=parse_twise", "parse_twice"), ("lib=strtoll_", "strtol")]
)
def test_name_that_matches_nothing_is_reported(strata, option, meant):
    run = strata.json(f"-e {option}", program("linkage"))
    assert (run.status, outline(run)) == (0, [])
    assert re.search(rf"{option.split('=')[1]}.*\b{meant}\b", run.stderr)


def results(run, pattern):
    calls = [call for call in run.of_kind("func") if re.match(pattern, call["name"])]
    return [call.get("end", call.get("ret")) for call in calls]


def test_cxx_names_are_demangled_and_matched(strata):
    run = strata.json("-e func=shapes::Square::area,*twice*", program("shapes"))
    assert (run.status, len(outline(run))) == (0, 2)
    assert results(run, "shapes::Square::area") == [9]
    assert results(run, "shapes::twice<int>") == [18]


@pytest.mark.parametrize("flags", ["", "-C symbol-mangling-version=v0"], ids=["legacy", "v0"])
def test_rust_names_are_demangled_and_matched(strata, flags):
    run = strata.json("-e func=orchard::trees::harvest", program("orchard", FLAGS=flags))
    assert (run.status, run.stdout) == (0, "42\n")
    assert results(run, "orchard::trees::harvest$") == ["unwound", 42]
    assert run.of_kind("func")[1]["args"] == {"rows": 6, "each": 7}


def test_go_results_survive_a_moving_stack(strata):
    run = strata.json("-f -e func=main.descend,main.*Add", program("ledger"))
    assert (run.status, run.stdout) == (0, "42 200\n")
    assert results(run, re.escape("main.(*Ledger).Add")) == [40, 42]
    assert results(run, "main.descend") == list(range(201))
    assert [call["args"]["depth"] for call in run.calls("main.descend")] == list(range(201))


def test_stripped_go_program_has_its_own_table(strata):
    run = strata.json("-f -e func=main.descend", program("ledger", FLAGS="-ldflags=-s"))
    assert (run.stdout, run.counts["func", "main.descend"]) == ("42 200\n", 201)


@pytest.mark.parametrize("name", ["shapes", "orchard", "ledger"])
@pytest.mark.heavy
def test_every_function_traced(strata, processes, name):
    untraced = processes.run(program(name))
    # Emulated, stops make Go's handler outlast the 10 ms between its signals, and nothing else runs.
    env = {"GODEBUG": f"asyncpreemptoff={int(SLOWNESS > 1)}"}
    run = strata.json("-f --func", program(name), env=env)
    assert (run.status, run.stdout) == (0, untraced.stdout)
    assert run.calls("main") or run.calls("main.main")


def test_program_that_the_loader_is_told_to_run(strata):
    command = program("linkage", **DYNAMIC["clang-no-plt"])
    headers = subprocess.run([tool("readelf"), "-l", command], capture_output=True, check=True)
    loader = re.search(r"interpreter: (.*)]", headers.stdout.decode())[1]
    run = strata.json("-e func=parse_twice -e lib=getppid", loader, command)
    assert (run.status, run.stderr) == (0, "")
    assert outline(run) == [("lib", "getppid", 0)] * 5 + [("func", "parse_twice", 0)] * 3


def test_tail_call_through_a_pointer(strata):
    run = strata.json("--lib", program("tail-pointer"))
    assert run.status == 0
    assert outline(run) == [("lib", "getppid", 0), ("lib", "getpid", 0), ("lib", "getppid", 0)] * 9
