"""Tab is pressed in real shells, on a terminal, and a key of ours then writes the line to a file."""

import os
import re
import shlex
import signal
import threading
from contextlib import suppress
from pathlib import Path

import pytest

from harness import ROOT, needs_root, program, tool
from needs import missing
from processes import read_text, wait_for

REPORT, INSERT_ALL, LEFT = "\x0f", "\x18a", "\x02"

BASH_COMPLETION = Path("/usr/share/bash-completion/bash_completion")
BASHRC = rf"""
. {BASH_COMPLETION}
. {shlex.quote(str(ROOT))}/completion/strata
complete -W 'ripe' fruit
report() {{ printf '%s\0' "$READLINE_LINE" >>lines; READLINE_LINE=; }}
bind -x '"\C-o": report'
bind '"\C-xa": insert-completions'
bind 'set completion-query-items 0'
bind 'set page-completions off'
"""
# compinit would read the first line of a thousand files.
ZSHRC = rf"""
autoload -Uz compinit compaudit compdump compinstall
standard=($fpath)
fpath=({shlex.quote(str(ROOT))}/completion ${{(M)fpath:#*/Completion(|/Base|/Zsh)}})
compinit -u -D
fpath+=($standard)
autoload -Uz _files _path_files _list_files _have_glob_qual _users _path_commands
_fruit() {{ compadd ripe }}
compdef _fruit fruit
report() {{ printf '%s\0' "$BUFFER" >>lines; BUFFER= }}
zle -N report
LISTMAX=1000000
zle -C insert-all complete-word _generic
zstyle ':completion:insert-all::::' completer _all_matches _complete
zstyle ':completion:insert-all:*' insert true
bindkey -e '^O' report '^Xa' insert-all
"""

# What is typed after "strata ", and what Tab adds to it.
ENDINGS = {
    "--forma": "t=",
    "--follow-f": "orks ",
    "--format=js": "on ",
    "--format ch": "rome ",
    "--report=files,le": "aks ",
    "--list=us": "dt ",
    "-X verb": "ose ",
    "-fXr": "aw ",
    "-e inj": "ect=",
    "-e openat": "",
    "-e read,getpp": "id ",
    "-e trace=read,%mem": "ory ",
    "-etrace=%%statf": "s ",
    r"-e trace=\!getpp": "id ",
    "-e 'trace=!futex,getpp": "id' ",
    "--trace=non": "e ",
    "-e signal=INT,SIGWI": "NCH ",
    "-e status=fa": "iled ",
    "-e inject=read:err": "or=",
    "-e inject=read:when=2:error=ENOSP": "C ",
    "--timestamps=unix,m": "s ",
    "-u nobod": "y ",
    "-o saved-r": "un ",
    "--load=saved-r": "un ",
    "-e event=page-f": "aults ",
    "--secont": "",
    "--no-such=x": "",
    "-f -e trace=read -o log frui": "t ",
    "-e inject=read:error=EIO --format=json fruit r": "ipe ",
    "-- fruit r": "ipe ",
    "fruit --forma": "",
}


class Shell:
    def __init__(self, processes, command, env):
        self.lines = processes.folder / "lines"
        self.terminal, inside = os.openpty()
        name = os.ttyname(inside)
        # The leader of a session takes as its own the first terminal that it opens.
        script = f'exec "$@" <>{name} >&0 2>&0'
        self.process = processes.start("sh", "-c", script, "sh", *command, env=env)
        self.inside, self.screen = inside, b""
        self.reader = threading.Thread(target=self._read, daemon=True)
        self.reader.start()
        wait_for(lambda: b"ready>" in self.screen, "the prompt")

    def _read(self):
        with suppress(OSError):
            while more := os.read(self.terminal, 65536):
                self.screen += more

    def line_after(self, keys):
        self.lines.unlink(missing_ok=True)
        os.write(self.terminal, f"{keys}{REPORT}".encode())
        wait_for(lambda: read_text(self.lines).endswith("\0"), f"the line after {keys!r}")
        return read_text(self.lines)[:-1]

    def close(self):
        self.process.signal(signal.SIGKILL)
        self.process.wait()
        os.close(self.inside)
        self.reader.join()
        os.close(self.terminal)


@pytest.fixture(params=["bash", "zsh"])
def shell(request, binary, processes, folder):
    if request.param == "bash" and not BASH_COMPLETION.exists():
        missing("bash-completion")
    (folder / "bin").mkdir()
    (folder / "bin/strata").symlink_to(binary)
    (folder / "bin/fruit").symlink_to(tool("true"))
    (folder / ".bashrc").write_text(f"{BASHRC}PS1='ready>'")
    (folder / ".zshrc").write_text(f"{ZSHRC}PS1='ready>'")
    command = [tool(request.param), "-di" if request.param == "zsh" else "-i"]
    env = {"PATH": f"{folder}/bin:/usr/bin:/bin", "TERM": "vt100", "INPUTRC": "/dev/null"}
    shell = Shell(processes, command, env)
    yield shell
    shell.close()


def test_tab_completes_options_values_and_the_command(shell, folder):
    (folder / "saved-run").touch()
    found = {typed: shell.line_after(f"strata {typed}\t") for typed in ENDINGS}
    assert found == {typed: f"strata {typed}{ending}" for typed, ending in ENDINGS.items()}


@pytest.mark.parametrize(
    ("typed", "ending"),
    [
        ("--func=become_anoth", "er "),
        ("-e func=main,become_anoth", "er "),
        ("--within become_anoth", "er "),
        ("--lib=pthread_cre", "ate "),
        ("--func=strverscm", "p@libc.so.6 "),
        ("--func=strverscmp@li", "bc.so.6 "),
    ],
)
def test_tab_completes_the_functions_of_the_command(shell, typed, ending):
    rest = f" -f {program('manners')} exec"
    line = shell.line_after(f"strata {typed}{rest}{LEFT * len(rest)}\t")
    assert line.split() == f"strata {typed}{ending}{rest}".split()


@needs_root
def test_tab_completes_tracepoints(shell, cli):
    if "sched:sched_switch" not in cli.raw("--list=event", "-e", "event=sched:*").stdout:
        pytest.skip("this kernel has no tracepoints")
    for typed in ("-e event=sched:sched_swit", "--event=page-faults,sched_swit"):
        assert shell.line_after(f"strata {typed}\t") == f"strata {typed}ch "


def test_every_option_of_the_manual_is_offered(shell):
    manual = (ROOT / "man/strata.1").read_text()
    tags = "\n".join(re.findall(r"(?m)^\.It Fl .*", manual))
    documented = {f"-{name}" for name in re.findall(r"\bFl (-\w[\w-]*|\w\b)", tags)}
    offered = shell.line_after(f"strata -{INSERT_ALL}").split()[1:]
    assert len(documented) > 100
    assert {option.rstrip("\\=") for option in offered} == documented


def test_names_of_files_and_processes_stay_text(shell, processes, folder):
    name = "z$(:>x)\x1b[9m\n:'"
    (folder / name).symlink_to(tool("cat"))
    pid = str(processes.start(folder / name).pid)
    (folder / "q `:>x` $(:>x);'").touch()

    assert pid in re.findall(r"\d+", shell.line_after(f"strata -p 1,{pid[:-1]}{INSERT_ALL}"))
    shell.line_after("strata -p \t\t")
    wait_for(lambda: b"z$(:>x)" in shell.screen, "the list of processes")
    shell.line_after("strata -o $(:>x) -E `:>x` -e '$(:>x)\t")
    line = shell.line_after("strata --save=q\t")
    assert processes.run("bash", "-c", f"printf '%s|' {line}").stdout == (
        "strata|--save=q `:>x` $(:>x);'|"
    )
    assert b"\x1b[9m" not in shell.screen
    assert not (folder / "x").exists()
