"""No option is dropped silently: it has its effect, or strata says that it has none."""

import os
import re

import pytest

from harness import words

CD = ["sh", "-c", "cd /"]

REFUSED = {
    "--load=a --load=b": "--load is given twice",
    "--save=a --save=b true": "--save is given twice",
    "-A --save=a true": "can't be appended to",
    "-o a --save=a true": "both name a",
    "-e inject=chdir:delay_enter=1:delay_enter=2 true": "only one delay_enter",
}

WARNED = {
    "-A": "-A/--output-append-mode has no effect without -o",
    "--output-separately": "without -o",
    "-A -o log --save=run": "on the file of --save",
    "-z -Z": "Only the last of -z",
    "--seccomp-bpf --no-seccomp": "--seccomp-bpf has no effect",
    "--lib=malloc -e lib=free": "only the last counts; join",
    "--since=1s --since=2s": "only the last counts",
    "--format=json --format=text": "only the last counts",
    "-k --report=files": "-k has no effect on this report",
    "-tt -T -x --report=procs": "-t, -T and -x have no effect on a --report",
    "--report=files --format=json --top=3": "--top has no effect",
    "--top=3": "--top has no effect",
    "-c -Y": "-Y has no effect",
    "-c --color=always": "--color has no effect",
    "-xx --format=json": "-x has no effect",
    "-o page --format=html -i": "-i has no effect",
    "--unwinder=libdw": "add -k",
    "--count-by=name -T": "-T has no effect on a table",
    "-c -X raw": "-X has no effect with -c",
    "-c -U calls --format=json": "-U has no effect",
    "-a 20 --format=json": "-a has no effect",
    "-o log --format=folded -s 99": "-s has no effect",
    "--lib=malloc -P /etc/passwd": "-P has no effect without system calls",
    "-e trace=chdir -e inject=mkdirat:error=EIO": "calls that are not traced",
    "-e inject=chdir:delay_enter=1:syscall=getpid": "syscall= has no effect alone",
    "-e inject=chdir:error=EIO --since=1s": "--since has no effect on which calls are tampered",
    "--list=syscall -c -Z": "-c and -Z have no effect with --list",
}


@pytest.fixture
def saved(cli, folder):
    assert cli.raw("-e", "trace=chdir", "--save=run", *CD).status == 0
    return folder / "run"


@pytest.mark.parametrize("arguments", REFUSED)
def test_what_would_be_lost_is_refused(cli, folder, arguments):
    (folder / "a").write_text("kept")
    process = cli.raw(*words(arguments))
    [line] = process.stderr.splitlines()
    assert (process.status, (folder / "a").read_text()) == (1, "kept")
    assert REFUSED[arguments] in line


@pytest.mark.parametrize("options", WARNED)
def test_an_option_with_no_effect_is_named(cli, options):
    process = cli.raw(*words(options), "true")
    assert process.status == 0
    assert WARNED[options] in process.stderr


@pytest.mark.parametrize(
    "options",
    [
        "-k --report=leaks",
        "-k --report=files --save=run",
        "--top=3 --count-by=name",
        "-C -T",
        "--format=json --format=json",
        "-e trace=read -e trace=write",
    ],
)
def test_an_option_with_an_effect_is_not(cli, options):
    assert cli.run(options, "true").stderr == ""


@pytest.mark.parametrize(
    "option", ["--no-fast", "--seccomp-bpf", "--stats", "-b execve", "-I 1", "--kill-on-exit"]
)
def test_a_way_of_tracing_is_named_with_load(cli, saved, option):
    assert (
        f"{option.split()[0]} has no effect with --load" in cli.run(f"--load=run {option}").stderr
    )


def test_a_filter_is_named_with_an_attach(cli, processes, may_attach):
    run = cli.attach("--seccomp-bpf", processes.start("cat").pid).interrupt()
    assert "--seccomp-bpf is not enabled for processes attached with -p" in run.stderr


def test_a_form_is_named_with_save_on_a_terminal(cli):
    master, slave = os.openpty()
    with open(master, "rb", buffering=0) as screen, open(slave, "wb"):
        cli.raw("-T", "--save=run", "true", under=["sh", "-c", f'"$@" 2>{os.ttyname(slave)}', "sh"])
        os.write(slave, b"\n")
        assert b"-T has no effect on what --save writes" in screen.read(4096)


@pytest.mark.parametrize(
    "options",
    [
        "--absolute-timestamps=unix --absolute-timestamps=ms",
        "--timestamps=ms --timestamps=unix",
        "--timestamps=unix,ns --timestamps",
        "--timestamps --timestamps",
        "--quiet --quiet",
        "--follow-forks --follow-forks",
        "--decode-fds --decode-fds",
        "-t --timestamps=unix",
        "--decode-fds=socket -y",
        "-q -e quiet=exit",
        "--strings-in-hex -x",
        "-c -C",
    ],
)
def test_a_repeat_means_what_it_does_in_strace(cli, strace, options):
    def outcome(tracer):
        run = tracer.run(f"-a0 -e trace=dup3,dup2 {options}", "sh", "-c", "exec 5</dev/null")
        return run.status, re.sub(r"\d", "0", re.sub(r"(?m)^\d{1,7} +", "", run.text))

    assert outcome(cli) == outcome(strace)


@pytest.mark.parametrize("second", ["run", "other"])
@pytest.mark.parametrize("source", ["both", "-"])
def test_two_runs_in_one_file_are_not_taken_for_one(cli, folder, saved, second, source):
    cli.raw("-e", "trace=chdir", "--save=other", "sh", "-c", "cd /tmp")
    (folder / "both").write_bytes(saved.read_bytes() + (folder / second).read_bytes())
    run = cli.run(f"--load={source}", under=["sh", "-c", 'cat both | "$@"', "sh"])
    assert (run.status, run.text.count("chdir(")) == (1, 1)
    assert "more than one run" in run.stderr


def test_where_limits_injection_and_its_turns(live):
    script = "for to in /tmp /usr /tmp /usr /usr; do cd $to 2>/dev/null && echo $to; done"
    options = """-e trace=chdir --where 'path ~ "*usr"' --inject chdir:error=EIO:when=2"""
    run = live.run(options, "sh", "-c", script)
    assert run.stdout.split() == ["/tmp", "/usr", "/tmp", "/usr"]
    assert ["INJECTED" in line for line in run.lines[:-1]] == [False, True, False]


def test_where_spares_the_loader(live):
    options = """--where 'pathname ~ "*passwd"' -e trace=openat --inject openat:error=EACCES"""
    run = live.run(options, "cat", "/etc/passwd")
    assert re.search("passwd.*INJECTED", run.text)
    assert "cat: /etc/passwd: Permission denied" in run.stderr


def test_where_that_needs_the_result_injects_nothing(live):
    run = live.run("-e trace=chdir --where 'ret < 0' --inject chdir:error=EIO", *CD)
    assert run.status == 0
    assert "can't be decided before chdir is made" in run.stderr
