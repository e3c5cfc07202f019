"""The options that change how a call is shown: styles, dumps, prefixes, colour and pipes."""

import os
import pty
import re

import pytest

from harness import needs_root, program, tool
from native import SYS, native, only_on

ESCAPE = re.compile(r"\x1b\[[\d;]*m")
ADDRESS = re.compile(r"(0x|0000)[7f][0-9a-f]{11}")


def own_lines(tracer, options):
    """What the program did after its libraries were loaded, less what differs between runs."""
    lines = tracer.run(f"-a0 {options}", program("showing")).lines
    start = next(at for at, line in enumerate(lines) if '"start"' in line)
    text = ADDRESS.sub("ADDRESS", "\n".join(lines[start:]))
    return re.sub(r"(?m)^\d+ +", "PID ", text).splitlines()


@pytest.mark.parametrize(
    "options",
    [
        "-X raw",
        "-X verbose -v",
        "-e read=11 -e write=!11 -s2",
        native("-e raw=!access -N"),
        native("-e verbose=access,readv"),
        "-e abbrev=!writev -s1",
        "-i -n --always-show-pid",
        "-e trace-fds=10 -P start",
        "--strings-in-hex=non-ascii-chars",
    ],
)
def test_lines_are_straces(strata, strace, options):
    expected = own_lines(strace, options)
    assert len(expected) > 10
    assert own_lines(strata, options) == expected


@pytest.mark.parametrize("options", ["-X raw", "-e raw=writev", "-e verbose=none", "-in"])
def test_a_style_can_be_chosen_after_saving(cli, options):
    cli.raw("--save=run", program("showing"))
    live = cli.run(options, program("showing")).text
    loaded = cli.run(f"--load=run {options}").text
    [live, loaded] = (re.findall(r"(?m)^.*writev.*", ADDRESS.sub("", t)) for t in (live, loaded))
    assert live
    assert loaded == live


@pytest.mark.parametrize("flags", ["", "-m32"])
def test_json_has_the_dumped_data(strata, flags):
    run = strata.json("-s1 -n -i -X raw -e read=11 -e write=10", program("showing", FLAGS=flags))
    for name in ("writev", "sendmsg", "sendmmsg"):
        assert run.calls(name)[0]["dump"] == ["abcd", "efg"]
    for name in ("readv", "recvmsg"):
        assert run.calls(name)[0]["dump"] == ["abcde", "fg"]
    assert run.calls("write")[0]["number"] == (4 if flags else SYS["write"])
    assert int(run.calls("write")[0]["ip"], 16) > 0
    assert run.calls("socketpair")[0]["args"]["domain"] == 1


def test_a_dump_says_what_was_not_saved(cli):
    cli.raw("--save=run", "-s4", program("showing"))
    text = cli.run("--load=run -s4 -e write=10 -e trace=write").text
    assert "  one.             |\n | <43 bytes were not captured>\n" in text


def test_a_signal_has_its_own_address(strata):
    run = strata.run("-i -e trace=kill", "sh", "-c", "kill -USR1 $$")
    [call, delivery, death] = (line.split()[0] for line in run.lines)
    assert call == delivery
    assert death == "[????????????????]"


@pytest.mark.parametrize(
    ("options", "pattern"),
    [
        ("--timestamps=unix,ns", r"\d{10}\.\d{9} chdir.* = 0"),
        ("--absolute-timestamps=precision:ms", r"\d\d:\d\d:\d\d\.\d{3} chdir.* = 0"),
        ("--timestamps=unix --timestamps=none", r"chdir.* = 0"),
        ("--relative-timestamps=s --syscall-times=ns", r" {5}0 chdir.* = 0 <0\.\d{9}>"),
    ],
)
def test_precisions_are_straces(cli, strace, options, pattern):
    for tracer in (strace, cli):
        assert re.fullmatch(pattern, tracer.run(f"-e chdir {options}", "sh", "-c", "cd /").lines[0])


def test_whole_lines(strata):
    run = strata.run("-f --whole-lines", "sh", "-c", "sleep 0.02 | cat")
    assert not re.search("unfinished|resumed", run.text)
    assert len(re.findall(r"(?m) execve\(.*\) = 0$", run.text)) == 3
    assert re.search(r'(?m) read\(0, "", \d+\) += 0$', run.text)


@needs_root
def test_new_namespaces_are_named(strata, processes):
    command = (tool("unshare"), "-mu", "readlink", "/proc/self/ns/mnt", "/proc/self/ns/uts")
    if (untraced := processes.run(*command)).status:
        pytest.skip(f"can't make namespaces here: {untraced.stderr}")
    run = strata.run("-e unshare -e namespace=new", *command)
    assert run.status == 0
    assert run.lines[0].endswith(f" = 0 ({', '.join(run.stdout.split())})")


def test_frames_can_be_limited(cli):
    lines = cli.run("-k --stack-trace-frame-limit=2 -e chdir", "sh", "-c", "cd /").lines
    assert lines[3] == " > <stack cut short: too many stack frames>"


@pytest.mark.parametrize("options", ["-y -X verbose -e write=10", "--func=main --lib=access"])
def test_colour_adds_only_escapes(cli, options):
    cli.raw("--save=run", "--trace=all", *options.split(), program("showing"))
    plain = cli.run(f"--load=run {options}").text
    painted = cli.run(f"--load=run {options} --color=always").text
    assert painted != plain
    assert ESCAPE.sub("", painted) == plain


def test_colours_can_be_chosen(strata):
    colours = {"STRACE_COLORS": "syscall=1:argval=2:const=3:error=4:retval=\x1b:odd=5"}
    text = strata.run(native("--color=always -e access"), program("showing"), env=colours).text
    for code, token in [
        (1, native("access")),
        (2, '"start"'),
        (3, "F_OK"),
        (4, " ENOENT"),
        (32, "-1"),
    ]:
        assert f"\x1b[{code}m{token}" in text


def on_terminal(cli, *arguments, **environment):
    """What strata writes to a terminal that is its stderr."""
    ours, theirs = pty.openpty()
    try:
        under = ["bash", "-c", f'exec "$@" 2>&{theirs}', "bash"]
        cli.raw(*arguments, under=under, env=environment, pass_fds=[theirs])
        os.write(theirs, b"END")
        text = b""
        while not text.endswith(b"END"):
            text += os.read(ours, 1 << 16)
        return text.decode()
    finally:
        os.close(ours)
        os.close(theirs)


@pytest.mark.parametrize(
    ("option", "environment", "is_painted"),
    [
        ("-q", {"TERM": "xterm"}, True),
        ("-q", {"TERM": "dumb"}, False),
        ("-q", {"TERM": "xterm", "NO_COLOR": "1"}, False),
        ("--color=always", {"NO_COLOR": "1"}, True),
        ("--color=never", {"TERM": "xterm"}, False),
    ],
)
def test_a_terminal_gets_colour(cli, option, environment, is_painted):
    text = on_terminal(cli, option, "-ebrk", "true", **environment)
    assert bool(ESCAPE.search(text)) == is_painted


@only_on("x86_64", "aarch64 has only the successors")
def test_a_terminal_is_told_of_a_successor(cli):
    hint = "there was no call of open, for which programs may use openat"
    assert hint in on_terminal(cli, "-eopen", "true")
    assert "pselect6" in on_terminal(cli, "-o/dev/null", "-eselect,brk", "true")
    assert "no call" not in on_terminal(cli, "-eopen,openat,access", "true")
    assert "no call" not in on_terminal(cli, "-o/dev/null", "-e!openat", "true")
    assert "no call" not in cli.raw("-eopen", "true").stderr


@pytest.mark.parametrize("sign", "|!")
def test_a_command_reads_the_trace_and_is_waited_for(live, sign):
    reader = f"{sign}tac >lines; sleep 0.05; cat lines"
    process = live.raw("-C", "-a0", "-echdir", "-o", reader, "sh", "-c", "cd /; exit 3")
    assert process.status == 3
    assert process.stdout.endswith('+++ exited with 3 +++\nchdir("/") = 0\n')
    assert process.stdout.splitlines()[0].endswith(" total")


def test_a_command_reads_a_loaded_trace(cli):
    cli.raw("--save=run", "-echdir", "sh", "-c", "cd /")
    assert cli.raw("--load=run", "-o", "|wc -l").stdout == "2\n"


def test_a_reader_that_ends_does_no_harm(live):
    script = "until [ -e closed ]; do sleep 0.01; done; echo done"
    process = live.raw("-o", "|exec <&-; touch closed", "sh", "-c", script)
    assert (process.stdout, process.status) == ("done\n", 1)
    assert "cannot write to |exec" in process.stderr
