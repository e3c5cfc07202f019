"""Paths are the kernel's: in --report=files, under -P, and under -y."""

import os
import re
import shutil
from pathlib import Path

import pytest

from harness import needs_root, program, tool

PYTHON = "/usr/bin/python3"


def files_of(run):
    return {each["path"]: each for each in run.of_kind("file")}


def script(path, text):
    path.write_text(text)
    path.chmod(0o755)
    return path


@pytest.fixture
def linked(folder):
    (folder / "a/deep").mkdir(parents=True)
    (folder / "link").symlink_to("a/deep")


THROUGH_LINK = "echo >link/../one; mv link/../one link/../two; rm link/../two"


@pytest.mark.usefixtures("linked")
def test_dot_dot_after_a_link_is_the_parent_of_its_target(strata, folder):
    run = strata.json("--report=files", "sh", "-c", THROUGH_LINK)
    files = files_of(run)
    assert files[f"{folder}/a/one"]["renamed_to"] == f"{folder}/a/two"
    assert "removed" in files[f"{folder}/a/two"]["uses"]
    assert files[f"{folder}/link"]["link"] == "a/deep"
    assert files[f"{folder}/a/deep"]["uses"] == ["traversed"]
    assert f"{folder}/two" not in run.text
    assert not run.of_kind("note")


@pytest.mark.usefixtures("linked")
def test_a_run_saved_without_lookups_does_not_guess(cli, folder):
    cli.raw("-f", "--save=run", "sh", "-c", THROUGH_LINK)
    text = cli.run("--report=files --top=all --load=run").text
    assert f"{folder}/link/../two" in text
    assert f"{folder}/two" not in text
    assert re.search(r"\d+ paths could not be looked up.*give --report=files to --save", text)


def test_a_last_link_is_followed_only_by_calls_that_do(strata, folder):
    (folder / "target").touch()
    for name in ("changed", "removed"):
        (folder / name).symlink_to("target")
    (folder / "loop").symlink_to("loop")
    commands = "chmod 600 changed; rm removed; ln -s only-text new; cat loop /proc/self/comm"
    run = strata.json("--report=files", "sh", "-c", commands)
    files = files_of(run)
    assert files[f"{folder}/target"]["uses"] == ["examined", "changed"]
    assert "removed" in files[f"{folder}/removed"]["uses"]
    assert files[f"{folder}/loop"]["errors"][0]["errno"] == "ELOOP"
    assert "read" in files[f"/proc/{files['/proc/self']['link']}/comm"]["uses"]
    assert "only-text" not in files.keys() | {Path(path).name for path in files}


MOVING = """
import os
for number in range(50):
    os.makedirs(f"in{number}/deep")
    os.symlink(f"in{number}", "link")
    folder = os.open("link/deep", os.O_PATH)
    os.close(os.open("../file", os.O_CREAT, dir_fd=folder))
    os.stat("../../link/file", dir_fd=folder)
    os.close(folder)
    os.unlink("link")
"""


def test_a_path_leads_where_it_did_at_the_time_of_its_call(strata, folder):
    run = strata.json("--report=files", tool("python3"), "-c", MOVING)
    files = files_of(run)
    assert all("examined" in files[f"{folder}/in{number}/file"]["uses"] for number in range(50))
    assert not run.of_kind("note")


def test_interpreters_and_loaders_are_listed(strata, folder):
    script(folder / "inner", "#!/bin/sh\n")
    outer = script(folder / "outer", f"#! {folder}/inner -x\n")
    files = files_of(strata.json("--report=files", outer))
    inner, shell, loader = (path for path in files if "interpreter" in files[path]["uses"])
    assert (inner, shell) == (f"{folder}/inner", os.path.realpath("/bin/sh"))
    assert Path(loader).name.startswith("ld-")
    assert files[str(outer)]["runs"] == 1


def test_a_missing_interpreter_is_what_was_not_found(strata, folder):
    orphan = script(folder / "orphan", "#!/nowhere/sh\n")
    run = strata.json("--report=files", "sh", "-c", orphan)
    assert "/nowhere/sh" in [search["sought"] for search in run.of_kind("search")]
    assert files_of(run)[str(orphan)]["errors"][0]["errno"] == "ENOENT"


def copy_listed(run, root):
    for path in map(Path, files_of(run)):
        copy = root / path.relative_to("/")
        if path.parts[1:2] in (("proc",), ("sys",), ("dev",)) or not os.path.lexists(path):
            continue
        copy.parent.mkdir(parents=True, exist_ok=True)
        if path.is_dir() and not path.is_symlink():
            copy.mkdir(exist_ok=True)
        else:
            shutil.copy(path, copy, follow_symlinks=False)


COMMANDS = {
    "script": "#!/usr/bin/env sh\necho b a | awk '{ print $2 }' | sort\n",
    "python": f"#!{PYTHON}\nimport json, sqlite3\nprint(json.dumps([1]))\n",
    "perl": "#!/usr/bin/perl\nuse POSIX; print floor(2.5);\n",
    "compiler": "#!/bin/sh\ncd ${0%/*}; cc -o hello hello.c && ./hello && rm hello\n",
}


@needs_root
@pytest.mark.parametrize("name", COMMANDS)
def test_the_listed_files_make_a_chroot_in_which_the_command_runs(cli, processes, folder, name):
    (folder / "hello.c").write_text('#include <stdio.h>\nint main(void) { puts("hello"); }\n')
    command = script(folder / "command", COMMANDS[name])
    tool(Path(COMMANDS[name].split()[0]).name)
    run = cli.json("--report=files --save=run", command)
    assert run.status == 0
    assert cli.json("--report=files --load=run").events == run.events
    text = cli.run("--report=files --top=all --load=run").text
    assert [path for path in files_of(run) if f" {path}" not in text] == []
    copy_listed(run, folder / "root")
    jailed = processes.run(tool("chroot"), folder / "root", command)
    assert (jailed.status, jailed.stdout) == (0, run.stdout)


@needs_root
def test_paths_in_a_chroot_start_at_its_root(strata, cli, folder):
    root = folder / "root"
    copy_listed(cli.json("--report=files", "/bin/sh", "-c", ":"), root)
    (root / "proc").mkdir()
    (root / "data").write_text("line\n" * 100)
    (root / "absolute").symlink_to("/data")
    inside = "test -e /../absolute; test -e /nothing; while read -r x; do :; done </absolute"
    commands = f"mount -t proc proc root/proc && exec {tool('chroot')} root /bin/sh -c '{inside}'"
    run = strata.json("--report=files", tool("unshare"), "-m", "sh", "-c", commands)
    if "Operation not permitted" in run.stderr:
        pytest.skip("needs a mount namespace")
    files = files_of(run)
    assert files[f"{root}/data"]["uses"] == ["examined", "opened", "read"]
    assert files[f"{root}/data"]["read"] == 500
    assert files[f"{root}/absolute"]["link"] == "/data"
    assert "executed" in files[f"{root}{os.path.realpath('/bin/sh')}"]["uses"]
    assert "/data" not in files
    assert [f"{root}/nothing"] in [search["tried"] for search in run.of_kind("search")]


@needs_root
def test_a_traced_fuse_server_is_never_waited_for(cli, folder):
    (folder / "real").mkdir()
    (folder / "real/file").write_text("served\n")
    (folder / "mount").mkdir()
    commands = f"{tool('bindfs')} real mount || exit; cat mount/file; umount mount"
    command = tool("unshare"), "-m", "sh", "-c", commands
    if cli.processes.run(*command).status:
        pytest.skip("needs to mount a FUSE file system")
    run = cli.run("--report=files", *command)
    assert run.stdout == "served\n"
    assert "could not be looked up" in run.text


def test_a_path_filter_does_not_match_the_text_of_a_link(strata, folder):
    run = strata.run(f"-f -P {folder}/x -e trace=/symlink", "sh", "-c", "ln -s x y; ln -s z x")
    assert re.findall(r'symlink\w*\("(.)"', run.text) == ["z"]


MARKED = """
exec 3>'x (deleted)' 4>gone 5>twin 6>'twin (deleted)'; ln twin other; rm gone twin
for i in 1 2 3; do echo x >&3; echo g >&4; echo t >&5; done
"""


def test_a_name_that_ends_like_the_mark_of_a_removed_file(strata, folder):
    text = strata.run("-y -e trace=write", "sh", "-c", MARKED).text
    assert text.count(f'<{folder}/x (deleted)>, "x') == 3
    assert text.count(f'<{folder}/gone>(deleted), "g') == 3
    assert text.count(f'<{folder}/twin>(deleted), "t') == 3
    files = files_of(strata.json("--report=files", "sh", "-c", f"rm other\n{MARKED}"))
    written = [files[f"{folder}/{name}"]["written"] for name in ("x (deleted)", "gone", "twin")]
    assert written == [6, 6, 6]
    run = strata.json(["-y", "-e", "trace=write", "-P", "x (deleted)"], "sh", "-c", MARKED)
    assert len(run.calls("write")) == run.text.count('"deleted":false') == 3


def test_a_module_whose_name_ends_like_that_mark(strata, folder):
    name = "app (deleted)"
    run = strata.json("-k -e func=level_one", shutil.copy(program("stacks"), folder / name))
    call = run.calls("level_one")[0]
    assert (call["module"], call["stack"][0]["module"]) == (name, f"{folder}/{name}")
