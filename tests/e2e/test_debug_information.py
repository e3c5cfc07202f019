"""Debug information in every form is read, or is said to be unreadable."""

import re
import shutil
import subprocess

import pytest

from harness import line_of, program, tool

TYPED, UNTYPED = "halve(whole=8) = 4", "halve(...) = 0x4 (raw)"
LLD = "-linkmode=external -extldflags=-fuse-ld=lld"


def make(folder, name, *arguments):
    subprocess.run([tool(name), *arguments], cwd=folder, check=True)


def shown_and_said(cli, path):
    run = cli.run("-e func=halve", path)
    return run.lines[0], run.stderr


def assert_unreadable(cli, path, reason):
    shown, said = shown_and_said(cli, path)
    assert shown == UNTYPED
    assert re.fullmatch(f"strata: the debug information of .*{reason}.*\n", said)


def share_by_dwz(folder, *options, flags=""):
    """Makes `one` and `two`, whose common entries are in `common`."""
    for name in ("one", "two"):
        shutil.copy(program("inlined", FLAGS=flags), folder / name)
    make(folder, "dwz", *options, "-m", "common", "one", "two")


@pytest.mark.parametrize("flags", ["-m64", "-m32"])
@pytest.mark.parametrize("method", ["zlib", "zstd"])
def test_compressed_sections_are_read(cli, folder, method, flags):
    built = program("inlined", FLAGS=flags)
    make(folder, "objcopy", f"--compress-debug-sections={method}", built, "packed")
    assert shown_and_said(cli, folder / "packed") == (TYPED, "")


def test_damaged_zstd_section(cli, folder):
    make(folder, "objcopy", "--compress-debug-sections=zstd", program("inlined"), "packed")
    packed = folder / "packed"
    packed.write_bytes(packed.read_bytes().replace(b"\x28\xb5\x2f\xfd", b"oops"))
    assert_unreadable(cli, packed, "damaged")


def test_split_dwarf(cli):
    assert_unreadable(cli, program("inlined", FLAGS="-gsplit-dwarf"), r"\.dwo files")


def test_debug_sup(cli, folder):
    share_by_dwz(folder, "--dwarf-5")
    assert_unreadable(cli, folder / "one", r"\.debug_sup")


def test_dwz_file_that_is_there_missing_or_another(cli, folder):
    share_by_dwz(folder, flags="-gdwarf-4")
    shutil.move(folder / "common", folder / "older")
    share_by_dwz(folder)
    assert shown_and_said(cli, folder / "one") == (TYPED, "")
    (folder / "common").unlink()
    assert_unreadable(cli, folder / "one", "common is missing")
    shutil.move(folder / "older", folder / "common")
    assert_unreadable(cli, folder / "one", "common is from another build")


def test_debug_file_of_another_build(cli, folder):
    make(folder, "objcopy", "--only-keep-debug", program("inlined", FLAGS="-O1"), "app.debug")
    make(folder, "objcopy", "-g", "--add-gnu-debuglink=app.debug", program("inlined"), "app")
    assert_unreadable(cli, folder / "app", "app.debug is from another build")


@pytest.mark.parametrize(
    ("mode", "flags"), [("exe", ""), ("exe", "-s -w"), ("pie", f"-s -w {LLD}")]
)
def test_go_frames_have_their_own_lines(cli, mode, flags):
    run = cli.run("-f -kk -e trace=chdir", program("inlined-go", MODE=mode, FLAGS=flags))
    found = re.findall(r"\(main\.(\w+).*inlined-go\.go:(\d+)( \(inlined\))?", run.text)
    assert found[:4] == [
        (name, str(line_of("inlined-go", f"In {name}.")), mark)
        for name, mark in [
            ("leaf", ""),
            ("inner", " (inlined)"),
            ("middle", " (inlined)"),
            ("outer", ""),
        ]
    ]
