"""Outputs that strace does not have are for their owner alone, as a saved run is."""

import pytest

FORMATS = ("json", "html", "chrome", "folded", "pprof", "graph")
PRIVATE = [f"--format={name}" for name in FORMATS] + ["--report=env", "--lib"]


def mode_of(path):
    return path.stat().st_mode & 0o777


def write(cli, options):
    assert cli.raw(*options.split(), "-o", "out", "true", umask=0o022).status == 0


@pytest.mark.parametrize("exists", [False, True])
@pytest.mark.parametrize("options", PRIVATE)
def test_file_is_private(cli, folder, options, exists):
    if exists:
        (folder / "out").touch()
        (folder / "out").chmod(0o666)
    write(cli, options)
    assert mode_of(folder / "out") == 0o600


def test_folder_is_private(cli, folder):
    write(cli, "--format=ctf")
    assert mode_of(folder / "out") == 0o700
    assert {mode_of(path) for path in (folder / "out").iterdir()} == {0o600}


def test_file_of_each_thread_is_private(cli, folder):
    write(cli, "-ff --lib")
    assert {mode_of(path) for path in folder.glob("out.*")} == {0o600}


@pytest.mark.parametrize("options", ["", "-c", "-ff"])
def test_what_strace_writes_too_is_left_to_the_umask(cli, folder, options):
    write(cli, options)
    assert {mode_of(path) for path in folder.glob("out*")} == {0o644}
